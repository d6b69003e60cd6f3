//! Each channel's samples, with the state that the detector gives them.

use std::ops::Range;

use echosift::detect::{Format, Method, Samples, State, mark_audio};
use echosift::io::{Audio, message};
use echosift::{Progress, Result};
use rayon::prelude::*;

use super::axis::Axis;
use super::drawing::{Area, Drawing, Pen, TRACE};
use super::input::Boxes;
use super::marks::{Marks, is_on};
use super::scene::Scene;
use crate::grid::Part;
use crate::scale::Scale;

/// The most channels that are drawn, and the most that get an axis of amplitude each.
const MOST_LANES: usize = 64;
const MOST_TALL_LANES: usize = 8;
/// The least height of a lane that has room for that axis and its name, in points.
const LEAST_TALL: f64 = 60.0;
/// Past this many samples the path is drawn from the detector's events, which need less memory.
const MOST_MARKED_SAMPLES: u64 = 1 << 24;
/// About how many samples, over all lanes, are read at a time.
const BLOCK_SAMPLES: usize = 1 << 20;
/// The share of a lane's height that its path takes, above the samples.
const PATH_SHARE: f64 = 0.27;
const PATH: Pen = Pen { name: "state path", colour: "#e8590c", dashed: false };

/// The least and greatest sample in a column.
type Extremes = (f32, f32);
const NONE: Extremes = (f32::INFINITY, f32::NEG_INFINITY);

fn widen(a: Extremes, b: Extremes) -> Extremes {
    (if b.0 < a.0 { b.0 } else { a.0 }, if b.1 > a.1 { b.1 } else { a.1 })
}

pub(super) fn draw(scene: &Scene<'_>, boxes: &Boxes, progress: &dyn Progress) -> Result<Drawing> {
    let lanes = &scene.channels[..scene.channels.len().min(MOST_LANES)];
    if lanes.len() < scene.channels.len() {
        progress.advise(message![
            format!("only the first {MOST_LANES} channels are drawn; "),
            "choose others with `channels`"
        ]);
    }
    let few = lanes.len() <= MOST_TALL_LANES;
    let mut drawing = scene.drawing((100 + lanes.len() * if few { 105 } else { 22 }).max(380));
    let room = drawing.room(60.0);
    let tall = few && room.height / lanes.len() as f64 >= LEAST_TALL;
    let format = scene.inputs[0].source.format;
    let columns = room.cells().0.min((scene.time.width() * format.rate).round() as usize).max(1);

    let marked = marked_states(scene, lanes, columns, progress)?;
    let marks = Marks::gather(scene, boxes, scene.options.detects() && marked.is_none(), progress)?;
    let paths = marked.or_else(|| {
        let events = marks.events.as_ref()?;
        let spans = |lane: usize| {
            let own = events.iter().filter(move |event| is_on(event.channel, &[lane]));
            own.map(|event| (event.start_s..event.end_s, State::Signal))
        };
        Some(lanes.iter().map(|&lane| path(scene.time, columns, spans(lane))).collect())
    });
    let extremes = extremes(scene, lanes, columns, progress)?;

    let time_axis = scene.time_axis(room.ticks().0);
    let areas = room.stack(lanes.len(), if tall { 12.0 } else { 0.0 });
    for (index, (&area, &lane)) in areas.iter().zip(lanes).enumerate() {
        let (low, high) = extremes[index].iter().copied().fold(NONE, widen);
        let (low, high) = if low < high { (f64::from(low), f64::from(high)) } else { (-1.0, 1.0) };
        let amplitude = Scale::linear(low - 0.08 * (high - low), high + 0.08 * (high - low));
        let strip =
            Area { height: paths.as_ref().map_or(0.0, |_| PATH_SHARE * area.height), ..area };
        let below = Area { top: strip.bottom(), height: area.height - strip.height, ..area };
        drawing.within(area, |drawing| {
            for event in marks.annotations.iter().filter(|event| is_on(event.channel, &[lane])) {
                let [left, right] =
                    [event.start_s, event.end_s].map(|seconds| area.x(scene.time, seconds));
                let fill = format!(r#"fill="{}" fill-opacity="0.22""#, Pen::ANNOTATED.colour);
                drawing.rectangle(Area { left, width: (right - left).max(0.5), ..area }, &fill);
            }
            trace(drawing, below, &extremes[index], amplitude);
        });
        if let Some(paths) = &paths {
            steps(&mut drawing, strip, &paths[index], tall);
        }
        if tall {
            let unit = 10_f64.powi((amplitude.width().log10().floor() as i32 + 2).min(0) / 3 * 3);
            let axis = Axis::in_units(String::new(), amplitude, unit, below.ticks().1.max(5.0));
            drawing.left_ticks(below, amplitude, &axis.ticks);
            let factor = if unit < 1.0 { format!("× {unit:e}") } else { String::new() };
            let words = [scene.channel_words(&[lane]), factor].join(" ");
            drawing.label((area.left + 2.0, area.top - 2.0), 0.0, 10.0, "", words.trim());
            drawing.frame(area);
            drawing.bottom_axis(area, &time_axis, index + 1 == lanes.len());
        } else {
            drawing.left_ticks(below, Scale::linear(-1.0, 1.0), &[(0.0, (lane + 1).to_string())]);
        }
    }
    if !tall {
        drawing.frame(room);
        drawing.bottom_axis(room, &time_axis, true);
    }
    let title =
        if format.complex { "Magnitude (full scale 1)" } else { "Amplitude (full scale 1)" };
    drawing.left_title(room, if tall { title } else { "Channel, each to its own peak" });
    drawing.seams(room, scene.time, &scene.seams);
    if !marks.annotations.is_empty() {
        drawing.legend(Some(Pen { dashed: false, ..Pen::ANNOTATED }), Pen::ANNOTATED.name);
    }
    if paths.is_some() {
        drawing.legend(Some(PATH), if tall { PATH.name } else { "state path, high for signal" });
    }
    Ok(drawing)
}

/// A recording of which only the part that is analysed is held. Its frames keep their numbers, so
/// the detector draws the same random numbers as it does on the file.
struct Excerpt {
    audio: Audio,
    first: usize,
}

impl Samples for Excerpt {
    fn format(&self) -> Format {
        self.audio.format()
    }

    fn frames(&self) -> usize {
        self.first + self.audio.frames()
    }

    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>) {
        self.audio.append(channel, frames.start - self.first..frames.end - self.first, into);
    }
}

/// Each lane's path from the state of each sample, if the method gives that.
fn marked_states(
    scene: &Scene<'_>,
    lanes: &[usize],
    columns: usize,
    progress: &dyn Progress,
) -> Result<Option<Vec<Vec<State>>>> {
    let options = scene.options;
    if !options.detects() || options.detection.method == Method::Auto {
        return Ok(None);
    }
    let Some((audio, first)) = scene.excerpt(MOST_MARKED_SAMPLES)? else { return Ok(None) };
    let all = mark_audio(&Excerpt { audio, first: first as usize }, &options.detection, progress)?;
    let lane_path = |&lane: &usize| {
        let own = all.iter().filter(|marks| is_on(marks.channel, &[lane]));
        let spans = own.flat_map(|marks| {
            let states =
                marks.states.iter().enumerate().filter(|(_, state)| **state != State::Noise);
            states.map(|(index, state)| (marks.time_s(index)..marks.time_s(index + 1), *state))
        });
        path(scene.time, columns, spans)
    };
    Ok(Some(lanes.par_iter().map(lane_path).collect()))
}

/// For each column, the highest state of the `spans` that touch it.
fn path(
    time: Scale,
    columns: usize,
    spans: impl Iterator<Item = (Range<f64>, State)>,
) -> Vec<State> {
    let mut states = vec![State::Noise; columns];
    for (span, state) in spans {
        // The margin keeps rounding from spilling a span into the next column.
        let [start, end] = [(span.start, 1e-6), (span.end, -1e-6)]
            .map(|(at, margin)| time.share(at) * columns as f64 + margin);
        let touched = states.iter_mut().take(end.ceil() as usize).skip(start as usize);
        touched.filter(|old| **old != State::Signal).for_each(|old| *old = state);
    }
    states
}

/// The extremes of each lane in each column. Complex samples give their magnitude.
fn extremes(
    scene: &Scene<'_>,
    lanes: &[usize],
    columns: usize,
    progress: &dyn Progress,
) -> Result<Vec<Vec<Extremes>>> {
    let parts = scene.parts();
    let blank = || vec![vec![NONE; columns]; lanes.len()];
    let add_block = |mut found: Vec<Vec<Extremes>>, part: &Part<'_>, frames: Range<u64>| {
        let mut audio = part.source.empty(lanes.len());
        part.source.append(frames.clone(), lanes, &mut audio)?;
        let start_s = part.start_s + (frames.start - part.frames.start) as f64 / audio.rate;
        let first_in = |column: usize| {
            let frame = (scene.time.at(column as f64 / columns as f64) - start_s) * audio.rate;
            (frame.round() as usize).min(audio.frames())
        };
        for (column, own) in
            (0..columns).map(|column| first_in(column)..first_in(column + 1)).enumerate()
        {
            for (lane, values) in found.iter_mut().zip(&audio.channels) {
                let with = |extremes, sample| widen(extremes, (sample, sample));
                lane[column] = match audio.complex {
                    true => values.as_chunks::<2>().0[own.clone()]
                        .iter()
                        .map(|[re, im]| re.hypot(*im))
                        .fold(lane[column], with),
                    false => values[own.clone()].iter().copied().fold(lane[column], with),
                };
            }
        }
        progress.step(frames.end - frames.start).map(|()| found)
    };
    let merge = |mut all: Vec<Vec<Extremes>>, more: Vec<Vec<Extremes>>| {
        all.iter_mut()
            .flatten()
            .zip(more.into_iter().flatten())
            .for_each(|(all, more)| *all = widen(*all, more));
        Ok(all)
    };
    let of_part = |part: &Part<'_>| {
        let (frames, step) = (scene.shown_frames(part), (BLOCK_SAMPLES / lanes.len()) as u64);
        let blocks = (0..(frames.end - frames.start).div_ceil(step)).into_par_iter();
        let blocks = blocks.map(|block| {
            frames.start + block * step..frames.end.min(frames.start + (block + 1) * step)
        });
        let found = blocks
            .try_fold(blank, |found, frames| add_block(found, part, frames))
            .try_reduce(blank, merge);
        part.source.close();
        found
    };
    progress.begin(
        "drawing",
        parts
            .iter()
            .map(|part| scene.shown_frames(part))
            .map(|frames| frames.end - frames.start)
            .sum(),
    );
    parts.par_iter().map(of_part).try_reduce(blank, merge)
}

/// The outline of the extremes, which is the line through the samples if a column holds only one.
fn trace(drawing: &mut Drawing, area: Area, extremes: &[Extremes], amplitude: Scale) {
    let x = |column: usize| area.left + (column as f64 + 0.5) / extremes.len() as f64 * area.width;
    let columns: Vec<(usize, Extremes)> = extremes.iter().copied().enumerate().collect();
    for run in columns.split(|(_, extremes)| *extremes == NONE).filter(|run| !run.is_empty()) {
        let tops =
            run.iter().map(|&(column, (_, high))| (x(column), area.y(amplitude, high.into())));
        let bottoms =
            run.iter().rev().map(|&(column, (low, _))| (x(column), area.y(amplitude, low.into())));
        let paint = format!(
            r#"fill="{TRACE}" stroke="{TRACE}" stroke-width="0.8" stroke-linejoin="round""#
        );
        drawing.line(tops.chain(bottoms), &paint);
    }
}

/// The path as steps between the bottom of `area` and its top, with the states' names if `named`.
fn steps(drawing: &mut Drawing, area: Area, states: &[State], named: bool) {
    let y = |state: State| area.y(Scale::linear(-0.2, 2.5), f64::from(state as u8));
    let x = |column: usize| area.left + column as f64 / states.len() as f64 * area.width;
    let (mut points, mut column) = (Vec::new(), 0);
    for run in states.chunk_by(PartialEq::eq) {
        points.extend([column, column + run.len()].map(|column| (x(column), y(run[0]))));
        column += run.len();
    }
    drawing.line(points, &format!(r#"{} stroke-width="1.1""#, PATH.stroke()));
    for state in [State::Signal, State::Noise, State::Unclear] {
        if named && (state != State::Unclear || states.contains(&state)) {
            let attributes = format!(r#"fill="{}""#, PATH.colour);
            drawing.label(
                (area.right() + 5.0, y(state) + 3.5),
                0.0,
                10.0,
                &attributes,
                state.name(),
            );
        }
    }
}
