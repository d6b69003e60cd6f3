//! Filtering before detection: pulse compression for active sonar, or a band-pass filter.
//!
//! Either way the recording is correlated with a [`kernel`], and the result goes to an inner
//! detector as complex [`baseband`], a ping at a time if there are [`pings`].
//!
//! The default method has its own way. A [`sonar`] maps each ping in range and Doppler, judges it
//! against its [`background`] and the pulse's [`ambiguity`], and so finds [`echoes`].

mod ambiguity;
mod background;
mod baseband;
mod echoes;
mod kernel;
mod options;
mod pings;
mod sonar;

use std::ops::Range;

use echosift_io::{Audio, Channel, Event};

use self::baseband::Baseband;
pub(super) use self::echoes::EchoFinder;
pub use self::echoes::{RangeDoppler, range_doppler};
pub use self::options::{Chirp, SonarOptions};
use self::pings::{Pings, View};
pub(crate) use self::sonar::{Map, Sonar, vertex};
use super::schemes::Input;
use super::{
    Chosen, DetectOptions, Detector, Format, Grid, Marks, Method, Part, Samples, Source, Steering,
    Tile, Tiling, method,
};
use crate::{Error, Result, subseed};

/// A detector behind a filter.
pub(super) struct Filtered {
    baseband: Baseband,
    pings: Pings,
    inner: Box<dyn Detector>,
    sonar: SonarOptions,
}

impl Filtered {
    pub fn new(options: &DetectOptions, format: Format) -> Result<Self> {
        let mut baseband = Baseband::new(options, format)?;
        baseband.steady = options.method == Method::Auto;
        let pings = Pings::new(options, format, baseband.step)?;
        let input = Input {
            format: baseband.format,
            cell: Some(baseband.cell),
            ping: pings.gate_length(baseband.step),
        };
        let (band, centre_frequency) = (Some(baseband.band), baseband.centre_hz);
        let inner = method(&DetectOptions { band, centre_frequency, ..options.clone() }, input)?;
        Ok(Self { baseband, pings, inner, sonar: options.sonar.clone() })
    }

    /// Visits the inner detector's tiles, each with its view and the time of its first sample.
    fn visit(
        &self,
        tile: &Tile<'_>,
        visit: &mut dyn FnMut(&Tile<'_>, &View, f64) -> Result<()>,
    ) -> Result<()> {
        self.pings.check_reached(tile)?;
        let (format, tiling) = (self.baseband.format, self.inner.tiling());
        for (view, number) in self.pings.views(tile, &self.baseband, tiling).iter().zip(0..) {
            let audio = self.baseband.apply(tile, view.seen.clone());
            let frames = view.index..view.index + audio.frames() as u64;
            let grid = Grid {
                format,
                tiling,
                frames,
                live: false,
                seed: subseed(tile.seed, number),
                reach: 0,
                dropouts: false,
            };
            grid.visit(view.tiles.clone(), &mut Held { audio, first: view.index }, |part| {
                let Part::Sound(part) = part else { return Ok(()) };
                let offset = (part.first_frame - view.index) as usize * self.baseband.step;
                visit(part, view, (view.seen.start + offset) as f64 / tile.audio.rate)
            })?;
        }
        Ok(())
    }
}

impl Detector for Filtered {
    fn tiling(&self) -> Tiling {
        self.pings.tiling(&self.baseband, self.inner.tiling())
    }

    fn columns(&self) -> Vec<&'static str> {
        [self.inner.columns(), self.sonar.columns()].concat()
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        let (rate, mut events) = (tile.audio.rate, Vec::new());
        self.visit(tile, &mut |part, view, offset_s| {
            for mut event in self.inner.detect(part)? {
                event.start_s = (event.start_s + offset_s).max(view.kept.start as f64 / rate);
                event.end_s = (event.end_s + offset_s).min(view.kept.end as f64 / rate);
                if event.end_s - event.start_s < 0.5 / rate {
                    continue;
                }
                if self.sonar.is_active() {
                    let frame =
                        |time_s: f64| ((time_s - offset_s) * part.audio.rate).round() as usize;
                    // A sample more on each side shows the skirt of an echo from beyond the gate.
                    let frames = frame(event.start_s).saturating_sub(1)..frame(event.end_s) + 2;
                    let peak = peak(part.audio, event.channel, frames);
                    let range_m =
                        self.pings.range_m(view, (offset_s + peak / part.audio.rate) * rate);
                    if !self.sonar.place(&mut event, range_m, view.number) {
                        continue;
                    }
                }
                events.push(event);
            }
            Ok(())
        })?;
        Ok(events)
    }

    fn marks(&self, tile: &Tile<'_>) -> Result<Vec<Marks>> {
        let (rate, mut all) = (tile.audio.rate, Vec::new());
        self.visit(tile, &mut |part, view, offset_s| {
            for mut marks in self.inner.marks(part)? {
                marks.start_s += offset_s;
                all.push(
                    marks.within(&(view.kept.start as f64 / rate..view.kept.end as f64 / rate)),
                );
            }
            Ok(())
        })?;
        Ok(all)
    }
}

/// Filtered samples, as the stream of the inner detector.
struct Held {
    audio: Audio,
    first: u64,
}

impl Source for Held {
    fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()> {
        let value = |frame: u64| 2 * (frame - self.first) as usize;
        for (channel, values) in self.audio.channels.iter().zip(&mut into.channels) {
            values.extend_from_slice(&channel[value(frames.start)..value(frames.end)]);
        }
        Ok(())
    }
}

/// The mean power of complex channels at a frame.
fn power(channels: &[Vec<f32>], frame: usize) -> f64 {
    let values = channels.iter().flat_map(|channel| &channel[2 * frame..][..2]);
    values.map(|&value| f64::from(value).powi(2)).sum::<f64>() / channels.len() as f64
}

/// Where the envelope is highest among some frames, to part of a frame.
fn peak(audio: &Audio, channel: Channel, frames: Range<usize>) -> f64 {
    let channels = match channel {
        Channel::Number(number) => &audio.channels[number - 1..number],
        Channel::All => &audio.channels[..],
    };
    let (last, height) = (audio.frames() - 1, |frame| power(channels, frame).sqrt());
    let heights = (frames.start..frames.end.min(last + 1)).map(|frame| (height(frame), frame));
    let (middle, top) =
        heights.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, frames.start.min(last)));
    let (left, right) = (height(top.saturating_sub(1)), height((top + 1).min(last)));
    top as f64 + vertex([left, middle, right])
}

/// One compressed ping: the level of its echoes against range.
#[derive(Clone, Debug, PartialEq)]
pub struct Echoes {
    /// When the ping started.
    pub ping_s: f64,
    /// The range of the first level.
    pub first_m: f64,
    /// The distance from one level to the next.
    pub step_m: f64,
    /// The mean power of the channels, in dB against an echo as strong as the replica.
    pub levels_db: Vec<f32>,
}

/// The channels or the beam that the options select, in the frames that they select; those frames; and the
/// options that then hold.
fn selected(
    samples: &dyn Samples,
    options: &DetectOptions,
) -> Result<(Audio, Range<u64>, DetectOptions)> {
    let format = samples.format().checked()?;
    let chosen = super::search::chosen_channels(&options.channels, format.channels)?;
    let frames = super::cutter::overlap(
        &options.selected_frames(format.rate),
        &(0..samples.frames() as u64),
    );
    if frames.is_empty() {
        return Err(Error::Data("there are no samples to analyse".into()));
    }
    let mut part = Audio::empty(format.rate, chosen.len(), format.complex);
    Chosen { samples, channels: &chosen, holes: &[] }.append(frames.clone(), &mut part)?;
    Ok(match Steering::new(options, Format::of(&part))? {
        Some((steering, behind, _)) => (steering.beam(&part), frames, behind),
        None => (part, frames, options.clone()),
    })
}

/// Each ping's echo level against range, as the detectors see it.
pub fn echo_levels(audio: &Audio, options: &DetectOptions) -> Result<Vec<Echoes>> {
    options.validate()?;
    Error::require(&[(options.sonar.is_active(), "echo levels need `replica` or `chirp`")])?;
    let (part, frames, options) = &selected(audio, options)?;
    let baseband = Baseband::new(options, Format::of(part))?;
    let pings = Pings::new(options, Format::of(part), baseband.step)?;
    let tile = Tile { audio: part, first_frame: frames.start, core: 0..part.frames(), seed: 0 };
    pings.check_reached(&tile)?;
    let echoes = |view: &View| {
        let ping = baseband.apply(&tile, view.seen.clone());
        let level = |frame| (10.0 * power(&ping.channels, frame).max(1e-60).log10()) as f32;
        let range_m = |frame: usize| pings.range_m(view, frame as f64);
        Echoes {
            ping_s: (view.ping + frames.start as f64) / audio.rate,
            first_m: range_m(view.seen.start),
            step_m: range_m(baseband.step) - range_m(0),
            levels_db: (0..ping.frames()).map(level).collect(),
        }
    };
    let whole = Tiling { core: part.frames(), before: 0, after: 0 };
    Ok(pings.views(&tile, &baseband, whole).iter().map(echoes).collect())
}
