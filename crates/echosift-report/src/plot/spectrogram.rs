//! The spectrogram, and the long-term spectral average: the same picture over a longer time.

use std::collections::BTreeSet;

use echosift::io::Event;
use echosift::{Error, Progress, Result};
use echosift_simd::quantile;

use super::axis::Axis;
use super::cycles::Cycles;
use super::drawing::{Area, Drawing, LETTER, Pen, SHADES};
use super::marks::{Marks, is_on};
use super::scene::Scene;
use super::{Contrast, Kind};
use crate::contrast::{Background, Limits, absolute_limits, relative_limits};
use crate::gram::{Gram, SILENCE_DB, grams};
use crate::grid::Grid;
use crate::scale::Scale;

/// Channels past this many are averaged into one panel, unless the user chose them.
const MOST_PANELS: usize = 8;
const MOST_CHOSEN_PANELS: usize = 32;
/// A background that spans more than this many decibels would take up the colours.
const STEEP_DB: f32 = 6.0;
/// Boxes would cover the picture past this many. They become ticks along its top.
const MOST_BOXES: usize = 400;
/// The same for boxes that are mostly outline.
const MOST_NARROW_BOXES: usize = 40;
/// Past this many boxes, their labels would do the same.
const MOST_LABELS: usize = 24;
/// How far a box stands off its event, in points.
const STAND_OFF: f64 = 2.0;

pub(super) fn draw(
    scene: &Scene<'_>,
    marks: &Marks,
    kind: Kind,
    progress: &dyn Progress,
) -> Result<Drawing> {
    let options = scene.options;
    let most = if options.detection.channels.is_empty() { MOST_PANELS } else { MOST_CHOSEN_PANELS };
    let panels: Vec<Vec<usize>> = match scene.channels.len() > most {
        true => vec![scene.channels.clone()],
        false => scene.channels.iter().map(|&channel| vec![channel]).collect(),
    };
    let mut drawing = scene.drawing((100 + 130 * panels.len()).max(500));
    let room = drawing.room(92.0);
    let areas = room.stack(panels.len(), 14.0);

    let (columns, rows) = areas[0].cells();
    let band = band(scene)?;
    let mut grid = Grid::new(scene.time, columns, band, rows, options.detection.centre_frequency);
    grid.frame_s = options.frame_length.unwrap_or(grid.frame_s);
    let mut grams = match Cycles::find(scene.parts(), &grid).filter(|_| kind == Kind::Ltsa) {
        Some(cycles) => {
            let minutes = (cycles.seconds / 6.0).round() / 10.0;
            drawing.legend(None, &format!("a column each {minutes} min cycle"));
            cycles.grams(&panels, &grid, progress)?
        }
        None => grams(&scene.parts(), &panels, &grid, progress)?,
    };
    let (limits, unit) = shade(scene, &mut grams, band, kind)?;

    let time_axis = scene.time_axis(room.ticks().0);
    let band_axis = Axis::hertz("Frequency", band, areas[0].ticks().1);
    let layers = [(Pen::ANNOTATED, &marks.annotations[..]), (Pen::DETECTED, marks.events())];
    for (index, ((gram, channels), &area)) in grams.iter().zip(&panels).zip(&areas).enumerate() {
        drawing.picture(area, &gram.png(limits, options.colours, SHADES));
        let mut taken = Vec::new();
        for (layer, (pen, events)) in layers.into_iter().enumerate() {
            let events: Vec<&Event> =
                events.iter().filter(|event| is_on(event.channel, channels)).collect();
            let narrow_s = 2.0 * STAND_OFF * scene.time.width() / area.width;
            let narrow = events.iter().filter(|event| event.end_s - event.start_s < narrow_s);
            if events.len() > MOST_BOXES || narrow.count() > MOST_NARROW_BOXES {
                let strip = Area { top: area.top - 4.0 - 4.0 * layer as f64, height: 3.5, ..area };
                ticks(&mut drawing, strip, scene.time, &events, pen);
            } else {
                drawing
                    .within(area, |drawing| boxes(drawing, area, &grid, &events, pen, &mut taken));
            }
        }
        drawing.tag(area.left + 5.0, area.top + 13.0, "#fff", &scene.channel_words(channels));
        drawing.frame(area);
        drawing.bottom_axis(area, &time_axis, index + 1 == areas.len());
        drawing.left_ticks(area, band, &band_axis.ticks);
    }
    drawing.seams(room, scene.time, &scene.seams);
    drawing.left_title(room, &band_axis.title);
    drawing.colour_bar(room, limits, options.colours, unit);
    marks.explain(&mut drawing);
    Ok(drawing)
}

fn band(scene: &Scene<'_>) -> Result<Scale> {
    let band = scene.chosen_band()?.unwrap_or(scene.whole_band());
    match (scene.options.log_frequency, band.low) {
        (false, _) => Ok(band),
        (true, ..0.0) => Err(Error::Data("a logarithmic axis cannot show negative frequencies; give `centre_frequency` or `band`".into())),
        (true, 0.0) => Ok(Scale { low: band.high / 1000.0, log: true, ..band }),
        (true, _) => Ok(Scale { log: true, ..band }),
    }
}

/// Turns the levels into those that are shown, and gives the ends of the colours and their unit.
fn shade(
    scene: &Scene<'_>,
    grams: &mut [Gram],
    band: Scale,
    kind: Kind,
) -> Result<(Limits, &'static str)> {
    let options = scene.options;
    let full_scale = options.detection.calibration.response()?;
    for gram in grams.iter_mut() {
        let row_hz = |row: usize| band.at((row as f64 + 0.5) / gram.rows as f64);
        let gain = |row| full_scale.as_ref().map_or(0.0, |it| it.full_scale_db(row_hz(row)) as f32);
        let gains: Vec<f32> = (0..gram.rows).map(gain).collect();
        let sounds =
            gram.levels.iter_mut().zip(gains.iter().cycle()).filter(|it| *it.0 > SILENCE_DB);
        sounds.for_each(|(level, gain)| *level += gain);
    }
    let backgrounds: Vec<Background> = grams.iter().map(Background::of).collect();
    let wants_levels = kind == Kind::Ltsa || full_scale.is_some() || options.colour_range.is_some();
    let relative = match options.contrast {
        Contrast::Auto => {
            !wants_levels && backgrounds.iter().any(|background| background.span_db() > STEEP_DB)
        }
        other => other == Contrast::Relative,
    };
    let mut sample = Vec::new();
    for (gram, background) in grams.iter_mut().zip(&backgrounds) {
        if relative {
            background.remove(gram);
        }
        sample.extend(background.sample(gram));
    }
    let given = options.colour_range.map(|span| [span.low as f32, span.high as f32]);
    if relative {
        let peak = quantile(&mut sample, 0.9995);
        return Ok((
            given.unwrap_or(relative_limits(&mut sample, peak)),
            "Level over background (dB)",
        ));
    }
    let limits = given.unwrap_or(absolute_limits(&mut sample));
    Ok((
        limits,
        if full_scale.is_some() {
            "Level (dB re 1 µPa²/Hz)"
        } else {
            "Level (dB re full scale²/Hz)"
        },
    ))
}

/// Outlines, with each label above its box unless that place is `taken`.
fn boxes(
    drawing: &mut Drawing,
    area: Area,
    grid: &Grid,
    events: &[&Event],
    pen: Pen,
    taken: &mut Vec<Area>,
) {
    for event in events {
        let [left, right] = [event.start_s, event.end_s].map(|seconds| area.x(grid.time, seconds));
        let (low, high) = (event.low_hz.unwrap_or(f64::MIN), event.high_hz.unwrap_or(f64::MAX));
        let [top, bottom] = [high, low].map(|hz| area.y(grid.band, hz));
        let (left, top) = (left - STAND_OFF, top - STAND_OFF);
        let outline =
            Area { left, top, width: right + STAND_OFF - left, height: bottom + STAND_OFF - top };
        drawing.rectangle(outline, &format!(r#"{} stroke-width="0.9""#, pen.stroke()));

        let is_seen = top < area.bottom() && bottom > area.top;
        let Some(label) = event.label.as_deref().filter(|_| is_seen && events.len() <= MOST_LABELS)
        else {
            continue;
        };
        let label: String = label.chars().take(40).collect();
        let width = 0.82 * LETTER * label.chars().count() as f64;
        let left = left.min(area.right() - width).max(area.left + 2.0);
        let place = Area { left, top: (top - 13.0).max(area.top + 2.0), width, height: 11.0 };
        if !taken.iter().any(|other| other.overlaps(place)) {
            drawing.tag(place.left, place.bottom() - 1.0, pen.colour, &label);
            taken.push(place);
        }
    }
}

/// A mark in `strip` for each point of the axis at which an event starts.
fn ticks(drawing: &mut Drawing, strip: Area, time: Scale, events: &[&Event], pen: Pen) {
    let place =
        |event: &&Event| strip.x(time, event.start_s).clamp(strip.left, strip.right() - 1.0) as u32;
    for left in events.iter().map(place).collect::<BTreeSet<_>>() {
        drawing.rectangle(
            Area { left: left.into(), width: 1.0, ..strip },
            &format!(r#"fill="{}""#, pen.colour),
        );
    }
}
