//! Panels, axes, pictures and text, written as SVG.

use std::fmt::Write;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Figure;
use super::axis::Axis;
use super::figure::PIXELS_A_POINT;
use crate::Palette;
use crate::contrast::Limits;
use crate::scale::Scale;

pub(super) const INK: &str = "#1c2430";
pub(super) const TRACE: &str = "#27548f";
/// The colours of a figure's pictures.
pub(super) const SHADES: u8 = 128;
/// The usual size of letters, in points.
const SIZE: f64 = 12.0;
/// About the width of a letter of the usual size.
pub(super) const LETTER: f64 = 7.0;

/// A rectangle, in points from the top left.
#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn right(self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(self) -> f64 {
        self.top + self.height
    }

    pub fn overlaps(self, other: Self) -> bool {
        let across = self.left < other.right() && other.left < self.right();
        across && self.top < other.bottom() && other.top < self.bottom()
    }

    /// Where a value lies along the bottom, kept near enough to be drawn.
    pub fn x(self, scale: Scale, value: f64) -> f64 {
        self.left + scale.share(value).clamp(-1.0, 2.0) * self.width
    }

    pub fn y(self, scale: Scale, value: f64) -> f64 {
        self.bottom() - scale.share(value).clamp(-1.0, 2.0) * self.height
    }

    /// Equal areas from the top down, with up to `gap` between them.
    pub fn stack(self, count: usize, gap: f64) -> Vec<Self> {
        let gap = gap.min(0.2 * self.height / count as f64);
        let pitch = (self.height + gap) / count as f64;
        (0..count)
            .map(|index| Self { top: self.top + index as f64 * pitch, height: pitch - gap, ..self })
            .collect()
    }

    /// How many ticks fit along the bottom, and up the side.
    pub fn ticks(self) -> (f64, f64) {
        (self.width / 80.0, self.height / 36.0)
    }

    /// How many cells of a picture fit across, and up.
    pub fn cells(self) -> (usize, usize) {
        let cells = |points: f64| ((points * PIXELS_A_POINT) as usize).max(1);
        (cells(self.width), cells(self.height))
    }
}

/// How a kind of mark is drawn, and what the legend calls it.
#[derive(Clone, Copy)]
pub(super) struct Pen {
    pub name: &'static str,
    pub colour: &'static str,
    pub dashed: bool,
}

impl Pen {
    pub const DETECTED: Self = Self { name: "detected", colour: "#12c4e8", dashed: false };
    pub const ANNOTATED: Self = Self { name: "annotated", colour: "#3ccf4e", dashed: true };

    /// The attributes of its line.
    pub fn stroke(self) -> String {
        let dashes = if self.dashed { r#" stroke-dasharray="4 2.5""# } else { "" };
        format!(r#"fill="none" stroke="{}"{dashes}"#, self.colour)
    }
}

/// A figure that is being drawn.
pub(super) struct Drawing {
    width: f64,
    height: f64,
    title: String,
    /// Where the legend starts. It grows leftwards, and the title gets what is left.
    legend_left: f64,
    /// Where there are [labels](Self::label).
    taken: Vec<Area>,
    body: String,
}

impl Drawing {
    pub fn new(width: f64, height: f64, title: &str) -> Self {
        Self {
            width,
            height,
            title: title.into(),
            legend_left: width - 12.0,
            taken: Vec::new(),
            body: String::new(),
        }
    }

    /// The room for panels, with `right` kept free for a colour bar or labels.
    pub fn room(&self, right: f64) -> Area {
        Area {
            left: 74.0,
            top: 44.0,
            width: self.width - 74.0 - right,
            height: self.height - 44.0 - 48.0,
        }
    }

    fn add(&mut self, markup: std::fmt::Arguments<'_>) {
        writeln!(self.body, "{markup}").expect("a string takes any text");
    }

    pub fn text(&mut self, x: f64, y: f64, attributes: &str, text: &str) {
        // XML has no way to spell most control characters.
        let text =
            text.replace(|it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}'), " ");
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.add(format_args!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{text}</text>"#));
    }

    /// Text of a font `size`, unless it would touch an earlier label or the figure's edge. `anchor`
    /// is the share of its width that lies left of `x`: 0, a half or 1.
    pub fn label(
        &mut self,
        (x, y): (f64, f64),
        anchor: f64,
        size: f64,
        attributes: &str,
        text: &str,
    ) {
        let width = text_width(text, size);
        let place = Area {
            left: x - anchor * width - 2.0,
            top: y - 0.85 * size,
            width: width + 4.0,
            height: size,
        };
        if place.right() > self.width + 2.0 || self.taken.iter().any(|other| other.overlaps(place))
        {
            return;
        }
        self.taken.push(place);
        let anchor = ["start", "middle", "end"][(2.0 * anchor) as usize];
        self.text(
            x,
            y,
            &format!(r#"text-anchor="{anchor}" font-size="{size}" {attributes}"#),
            text,
        );
    }

    /// Text that reads on any picture.
    pub fn tag(&mut self, x: f64, y: f64, colour: &str, text: &str) {
        let halo = r##"font-size="10" stroke="#000" stroke-opacity="0.7" stroke-width="2.5" stroke-linejoin="round""##;
        self.text(x, y, &format!(r#"{halo} paint-order="stroke" fill="{colour}""#), text);
    }

    /// Text that runs upwards at `x`, beside `area`. It takes two lines, and then smaller letters,
    /// rather than reach the next panel's or leave the figure.
    pub fn upright(&mut self, x: f64, area: Area, text: &str) {
        let (y, room) = (area.top + area.height / 2.0, area.height + 12.0);
        let spaces =
            text.match_indices(' ').map(|(at, _)| at).filter(|_| text_width(text, SIZE) > room);
        let lines = match spaces.min_by_key(|at| at.abs_diff(text.len() / 2)) {
            Some(at) => vec![&text[..at], &text[at + 1..]],
            None => vec![text],
        };
        let widest = lines.iter().map(|line| text_width(line, SIZE)).fold(0.0, f64::max);
        let largest = if lines.len() > 1 { 11.0 } else { SIZE };
        let size = (SIZE * room / widest).clamp(7.0, largest);
        for (index, line) in lines.iter().enumerate() {
            let x = x + size * (index as f64 - 0.5 * (lines.len() - 1) as f64);
            let turn = format!(r#"transform="rotate(-90 {x:.1} {y:.1})""#);
            self.text(x, y, &format!(r#"text-anchor="middle" font-size="{size:.1}" {turn}"#), line);
        }
    }

    pub fn line(&mut self, points: impl IntoIterator<Item = (f64, f64)>, attributes: &str) {
        let points: Vec<String> =
            points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        self.add(format_args!(r#"<polyline points="{}" {attributes}/>"#, points.join(" ")));
    }

    pub fn rectangle(&mut self, area: Area, attributes: &str) {
        self.add(format_args!("<rect {} {attributes}/>", place(area)));
    }

    pub fn picture(&mut self, area: Area, png: &[u8]) {
        let (place, data) = (place(area), BASE64_STANDARD.encode(png));
        self.add(format_args!(r#"<image {place} preserveAspectRatio="none" xlink:href="data:image/png;base64,{data}"/>"#));
    }

    /// Draws what is cut off at the edges of `area`. A nested picture needs no id, which two
    /// figures in one notebook would share.
    pub fn within(&mut self, area: Area, draw: impl FnOnce(&mut Self)) {
        let Area { left, top, width, height } = area;
        self.add(format_args!(
            r#"<svg {} viewBox="{left:.2} {top:.2} {width:.2} {height:.2}">"#,
            place(area)
        ));
        draw(self);
        self.add(format_args!("</svg>"));
    }

    fn rule(&mut self, from: (f64, f64), to: (f64, f64)) {
        self.line([from, to], &format!(r#"stroke="{INK}" stroke-width="0.8""#));
    }

    pub fn frame(&mut self, area: Area) {
        self.rectangle(area, &format!(r#"fill="none" stroke="{INK}" stroke-width="0.8""#));
    }

    /// Ticks under `area`, with their words and the title if it is the lowest panel.
    pub fn bottom_axis(&mut self, area: Area, axis: &Axis, lowest: bool) {
        for (value, words) in &axis.ticks {
            let x = area.x(axis.scale, *value);
            self.rule((x, area.bottom()), (x, area.bottom() + 4.0));
            if lowest {
                self.label((x, area.bottom() + 18.0), 0.5, SIZE, "", words);
            }
        }
        if lowest {
            self.text(
                area.left + area.width / 2.0,
                area.bottom() + 38.0,
                r#"text-anchor="middle""#,
                &axis.title,
            );
        }
    }

    /// Ticks and their words at the left of `area`. Stacked panels share one [title](Self::left_title).
    pub fn left_ticks(&mut self, area: Area, scale: Scale, ticks: &[(f64, String)]) {
        for (value, words) in ticks {
            let y = area.y(scale, *value);
            self.rule((area.left - 4.0, y), (area.left, y));
            self.label((area.left - 7.0, y + 4.0), 1.0, SIZE, "", words);
        }
    }

    pub fn left_title(&mut self, area: Area, title: &str) {
        self.upright(17.0, area, title);
    }

    /// The key to a picture's colours, at the right of `beside`.
    pub fn colour_bar(&mut self, beside: Area, [low, high]: Limits, palette: Palette, title: &str) {
        let bar = Area { left: beside.right() + 12.0, width: 12.0, ..beside };
        let shares = (0..SHADES).rev().map(|shade| f32::from(shade) / f32::from(SHADES - 1));
        self.picture(bar, &palette.png(shares, 1, SHADES));
        self.frame(bar);
        let axis =
            Axis::plain(title, Scale::linear(low.into(), high.into()), bar.ticks().1.min(8.0));
        for (value, words) in &axis.ticks {
            let y = bar.y(axis.scale, *value);
            self.rule((bar.right(), y), (bar.right() + 3.0, y));
            self.label((bar.right() + 6.0, y + 4.0), 0.0, SIZE, "", words);
        }
        self.upright(bar.right() + 56.0, bar, title);
    }

    /// Adds words to the top right, with a sample of the `pen` that they explain.
    pub fn legend(&mut self, pen: Option<Pen>, words: &str) {
        self.text(self.legend_left, 20.0, r#"text-anchor="end""#, words);
        self.legend_left -= text_width(words, SIZE) + 6.0;
        if let Some(pen) = pen {
            let sample = [(self.legend_left - 18.0, 16.0), (self.legend_left, 16.0)];
            self.line(sample, &format!(r#"{} stroke-width="2""#, pen.stroke()));
            self.legend_left -= 18.0;
        }
        self.legend_left -= 12.0;
    }

    /// Marks where stretches that do not follow each other begin, and names those that have room.
    pub fn seams(&mut self, area: Area, time: Scale, seams: &[(f64, String)]) {
        let shown = seams.iter().filter(|(start, _)| (time.low..time.high).contains(start));
        let shown: Vec<_> = shown.map(|(start, name)| (area.x(time, *start), name)).collect();
        if seams.len() < 2 || shown.len() as f64 > area.width / 10.0 {
            return;
        }
        for (x, name) in shown {
            self.line([(x, area.top), (x, area.bottom())], r##"stroke="#9aa3ad""##);
            self.label((x + 1.0, area.top - 10.0), 0.0, 10.0, "", name);
        }
    }

    /// The figure, which will refuse to be saved over `inputs`.
    pub fn finish(mut self, inputs: Vec<PathBuf>) -> Figure {
        let (left, title) = (self.room(0.0).left, std::mem::take(&mut self.title));
        // Recorders' names differ at their ends, so it is the middle that goes.
        let (letters, room) = (Vec::from_iter(title.chars()), self.legend_left - left);
        let cut = |kept: usize| {
            let (head, tail) =
                (&letters[..kept / 3], &letters[letters.len() - (kept - kept / 3)..]);
            head.iter().chain(&['…']).chain(tail).collect::<String>()
        };
        let mut versions =
            [title.clone()].into_iter().chain((1..letters.len().min(500)).rev().map(cut));
        let shown = versions.find(|text| text_width(text, 13.0) <= room).unwrap_or_default();
        self.text(left, 20.0, r#"font-size="13""#, &shown);
        let Self { width, height, body, .. } = self;
        let svg = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="'DejaVu Sans', Verdana, sans-serif" font-size="12" fill="{INK}">
<rect width="{width}" height="{height}" fill="#fff"/>
{body}</svg>
"##
        );
        Figure { svg, inputs }
    }
}

/// About how wide `text` is in DejaVu Sans.
fn text_width(text: &str, size: f64) -> f64 {
    let ems = |letter: char| match letter {
        ' ' | '.' | ',' | ':' | '-' | '(' | ')' | '/' | 'f' | 'i' | 'j' | 'l' | 'r' | 't' => 0.35,
        'm' | 'w' | 'M' | 'W' | '−' | '…' | '\u{2e80}'.. => 0.95,
        'A'..='Z' => 0.72,
        _ => 0.63,
    };
    size * text.chars().map(ems).sum::<f64>()
}

fn place(Area { left, top, width, height }: Area) -> String {
    format!(r#"x="{left:.2}" y="{top:.2}" width="{width:.2}" height="{height:.2}""#)
}
