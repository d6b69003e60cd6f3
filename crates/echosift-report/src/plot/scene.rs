//! Recordings laid along one axis of time, and the part of them that a plot shows.

use std::ops::Range;
use std::path::PathBuf;

use echosift::detect::Samples;
use echosift::io::{Audio, Found, message};
use echosift::{Error, Progress, Result};
use jiff::Timestamp;
use rayon::prelude::*;

use super::axis::Axis;
use super::drawing::Drawing;
use super::{Kind, PlotOptions, Size};
use crate::grid::Part;
use crate::scale::Scale;
use crate::source::Source;

/// Sound that starts within this many seconds of the last one's end carries on from it.
pub(super) const SEAM_S: f64 = 2.0;
/// Gaps are left out when they would fill this share of the axis, between so few stretches.
const MOSTLY_GAPS: f64 = 0.75;
const FEW_STRETCHES: usize = 12;

/// One recording of a plot.
pub(super) struct Input<'a> {
    pub path: Option<PathBuf>,
    pub samples: Option<&'a dyn Samples>,
    pub source: Source<'a>,
}

impl<'a> Input<'a> {
    pub fn memory(samples: &'a dyn Samples) -> Result<Self> {
        let format = samples.format();
        let rate = echosift::io::ReadOptions { rate: Some(format.rate), ..Default::default() };
        rate.validate().map_err(Error::Usage)?;
        if samples.frames() == 0 || format.channels == 0 {
            return Err(Error::Data("there are no samples to plot".into()));
        }
        Ok(Self { path: None, samples: Some(samples), source: Source::memory(samples) })
    }

    pub fn open(
        found: Found,
        options: &'a PlotOptions,
        progress: &dyn Progress,
    ) -> Result<Vec<Self>> {
        let many = found.files.len() > 1;
        progress.begin("reading headers", found.files.len() as u64);
        let open = |path: PathBuf| {
            progress.step(1)?;
            let source = Source::file(&path, &options.read)?;
            if many {
                source.close();
            }
            Ok(Self { path: Some(path), samples: None, source })
        };
        let opened: Vec<Result<Self>> = found.files.into_par_iter().map(open).collect();
        progress.step(0)?;
        let (mut inputs, mut failures) =
            (Vec::new(), Vec::from_iter(found.failures.into_iter().map(Error::from)));
        opened.into_iter().for_each(|input| {
            input.map_or_else(|error| failures.push(error), |input| inputs.push(input))
        });
        let fatal = inputs
            .is_empty()
            .then(|| failures.pop().unwrap_or(Error::Data("there is no recording to plot".into())));
        failures.iter().for_each(|error| progress.fail(&progress.spell(&error.message())));
        fatal.map_or(Ok(inputs), Err)
    }

    fn name(&self) -> String {
        let name = self.path.as_ref().and_then(|path| path.file_name());
        name.unwrap_or_default().to_string_lossy().into()
    }
}

/// What the axis of time counts.
enum Layout {
    /// Seconds of one recording, or of several end to end.
    Seconds,
    /// Seconds of dated stretches end to end, each under the time of its start.
    Stretches,
    /// Seconds since this instant.
    Clock(Timestamp),
}

/// All that the kinds of plot share.
pub(super) struct Scene<'a> {
    pub options: &'a PlotOptions,
    pub inputs: &'a [Input<'a>],
    /// In order of time, each with the place of its input.
    pub parts: Vec<(usize, Part<'a>)>,
    /// The time that is shown.
    pub time: Scale,
    /// The channels that are shown, counted from 0.
    pub channels: Vec<usize>,
    /// Where stretches that do not follow each other begin, with their names.
    pub seams: Vec<(f64, String)>,
    layout: Layout,
}

impl<'a> Scene<'a> {
    pub fn new(
        inputs: &'a [Input<'a>],
        kind: Kind,
        options: &'a PlotOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let dated = inputs.iter().filter(|input| input.source.clock.is_some()).count();
        if (1..inputs.len()).contains(&dated) {
            progress.warn("some of the recordings have no date, so all are laid end to end");
        }
        let (parts, seams, layout) =
            match dated == inputs.len() && (dated > 1 || kind == Kind::Ltsa) {
                true => by_clock(inputs, progress),
                false => end_to_end(inputs),
            };
        let seconds = parts.iter().map(|(_, part)| part.end_s()).fold(0.0, f64::max);
        let shown = &options.detection;
        let time =
            Scale::linear(shown.start.unwrap_or(0.0), shown.end.unwrap_or(seconds).min(seconds));
        if time.width() * inputs[0].source.format.rate < 0.999 {
            return Err(Error::Data(message![
                "`start` and `end`",
                format!(" hold no sample; the sound ends at {seconds} s")
            ]));
        }
        let count = inputs.iter().map(|input| input.source.format.channels).min().unwrap_or(1);
        if let Some(number) = shown.channels.iter().find(|&&number| number > count) {
            return Err(Error::Data(
                format!("there is no channel {number}; the last is {count}").into(),
            ));
        }
        let channels = match &shown.channels[..] {
            [] => (0..count).collect(),
            numbers => numbers.iter().map(|number| number - 1).collect(),
        };
        Ok(Self { options, inputs, parts, time, channels, seams, layout })
    }

    pub fn parts(&self) -> Vec<Part<'a>> {
        self.parts.iter().map(|(_, part)| part.clone()).collect()
    }

    /// The frames of a part's source that are shown.
    pub fn shown_frames(&self, part: &Part<'_>) -> Range<u64> {
        let frame = |seconds: f64| {
            let within = ((seconds - part.start_s) * part.source.format.rate).round() as u64;
            part.frames.start + within.min(part.length())
        };
        frame(self.time.low)..frame(self.time.high)
    }

    /// All channels of the shown time of the only recording, and its first frame. There is none if
    /// there are several recordings, or more than `most` samples.
    pub fn excerpt(&self, most: u64) -> Result<Option<(Audio, u64)>> {
        let [(_, part)] = &self.parts[..] else { return Ok(None) };
        let (frames, count) = (self.shown_frames(part), part.source.format.channels);
        if (frames.end - frames.start).saturating_mul(count as u64) > most {
            return Ok(None);
        }
        let mut audio = part.source.empty(count);
        part.source.append(frames.clone(), &Vec::from_iter(0..count), &mut audio)?;
        Ok(Some((audio, frames.start)))
    }

    /// The frequencies that any of the recordings can hold.
    pub fn whole_band(&self) -> Scale {
        let bands = self
            .inputs
            .iter()
            .map(|input| input.source.band(self.options.detection.centre_frequency));
        let (low, high) =
            bands.fold((f64::MAX, f64::MIN), |all, band| (all.0.min(band.0), all.1.max(band.1)));
        Scale::linear(low, high)
    }

    /// The part of `--band` that the recordings hold, if it was given.
    pub fn chosen_band(&self) -> Result<Option<Scale>> {
        let Some(band) = self.options.detection.band else { return Ok(None) };
        let Scale { low, high, .. } = self.whole_band();
        let shown = Scale::linear(band.low.max(low), band.high.min(high));
        match shown.width() > 1e-9 * high.abs().max(high - low) {
            true => Ok(Some(shown)),
            false => Err(Error::Data(message![
                "`band`",
                format!(" {band} holds nothing of the sound's {low} to {high} Hz")
            ])),
        }
    }

    /// The axis of time, with about `ticks` ticks.
    pub fn time_axis(&self, ticks: f64) -> Axis {
        let mut clocks = self.inputs.iter().filter_map(|input| input.source.clock.as_ref());
        let zone = if clocks.any(|clock| clock.zone_assumed) { "UTC assumed" } else { "UTC" };
        match self.layout {
            Layout::Clock(epoch) => Axis::clock(self.time, epoch, zone, ticks),
            Layout::Stretches => Axis::seconds(
                &format!("Starts above are {zone}; time without the gaps"),
                self.time,
                ticks,
            ),
            Layout::Seconds if self.seams.len() > 1 => {
                Axis::seconds("Time, recordings end to end", self.time, ticks)
            }
            Layout::Seconds => Axis::seconds("Time", self.time, ticks),
        }
    }

    /// Which channels a panel shows, in words; nothing if there is only one.
    pub fn channel_words(&self, channels: &[usize]) -> String {
        match channels {
            _ if self.inputs[0].source.format.channels == 1 => String::new(),
            [only] => format!("channel {}", only + 1),
            _ => format!("mean of {} channels", channels.len()),
        }
    }

    /// A drawing under its title, of the user's size or else `height` high.
    pub fn drawing(&self, height: usize) -> Drawing {
        let title = match self.inputs {
            [only] => only.name(),
            many => format!("{} and {} more", many[0].name(), many.len() - 1),
        };
        let Size(width, height) = self.options.size.unwrap_or(Size(1000, height as u32));
        Drawing::new(width.into(), height.into(), self.options.title.as_deref().unwrap_or(&title))
    }
}

type Laid<'a> = (Vec<(usize, Part<'a>)>, Vec<(f64, String)>, Layout);

fn end_to_end<'a>(inputs: &'a [Input<'a>]) -> Laid<'a> {
    let (mut parts, mut seams, mut start_s) = (Vec::new(), Vec::new(), 0.0);
    for (place, input) in inputs.iter().enumerate() {
        parts.push((place, Part::whole(&input.source, start_s)));
        seams.push((start_s, input.name()));
        start_s += input.source.seconds();
    }
    (parts, seams, Layout::Seconds)
}

fn by_clock<'a>(inputs: &'a [Input<'a>], progress: &dyn Progress) -> Laid<'a> {
    let mut dated = Vec::new();
    for (place, Input { source, .. }) in inputs.iter().enumerate() {
        let stretches = source.clock.iter().flat_map(|clock| &clock.stretches);
        let ends = stretches.clone().skip(1).map(|next| next.first_frame).chain([source.frames]);
        let frames = stretches
            .zip(ends)
            .map(|(stretch, end)| (stretch.start, stretch.first_frame..end.min(source.frames)));
        dated.extend(
            frames
                .filter(|(_, frames)| !frames.is_empty())
                .map(|(start, frames)| (start, place, source, frames)),
        );
    }
    dated.sort_by_key(|(start, place, ..)| (*start, *place));
    let epoch = dated[0].0;

    let (mut parts, mut closed, mut seams) = (Vec::new(), Vec::new(), Vec::new());
    let (mut end_s, mut gaps_s, mut overlaps) = (0.0_f64, 0.0, false);
    for (start, place, source, frames) in dated {
        let part = Part { source, frames, start_s: epoch.duration_until(start).as_secs_f64() };
        overlaps |= part.start_s < end_s - SEAM_S;
        if parts.is_empty() || part.start_s > end_s + SEAM_S {
            gaps_s += part.start_s - end_s;
            seams.push((part.start_s - gaps_s, start.strftime("%Y-%m-%d %H:%M").to_string()));
        }
        end_s = end_s.max(part.end_s());
        closed.push((place, Part { start_s: part.start_s - gaps_s, ..part.clone() }));
        parts.push((place, part));
    }
    if overlaps {
        progress.warn(
            "some recordings overlap in time, and are drawn together; plot one recorder at a time",
        );
    }
    match seams.len() <= FEW_STRETCHES && gaps_s > MOSTLY_GAPS * end_s {
        true => (closed, seams, Layout::Stretches),
        false => (parts, Vec::new(), Layout::Clock(epoch)),
    }
}
