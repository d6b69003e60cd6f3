//! The detection paper's schemes and the thresholds that it compares them with.
//!
//! Each scheme marks every sample as signal or noise. [`marks`] turns the marks into events.

mod cfar;
mod em_va;
mod energy;
mod markov;
mod marks;
mod options;
mod power;
pub(super) mod threshold;

use echosift_io::Event;

use self::marks::Joining;
pub use self::marks::{Marks, State};
pub use self::options::{Averaging, CfarOptions, EnergyOptions, HmmOptions, SchemeOptions};
pub(super) use self::power::is_constant;
use super::{DetectOptions, Detector, Format, Tile, Tiling};
use crate::{Result, Span};

/// What a scheme knows of the samples that it will be given.
#[derive(Clone, Copy, Debug)]
pub(super) struct Input {
    pub format: Format,
    /// If the samples have been filtered: how many of them make one independent cell.
    pub cell: Option<f64>,
    /// If they are gated pings: the length of each.
    pub ping: Option<usize>,
}

/// A way of marking samples.
trait Scheme: Send + Sync {
    fn tiling(&self) -> Tiling;

    /// How its marks are joined into events unless the user says otherwise.
    fn joining(&self) -> Joining;

    /// The marks of a tile: those of its core, and as many around it as events may need.
    fn mark(&self, tile: &Tile<'_>) -> Result<Vec<Marks>>;
}

/// A scheme as a detector.
struct Marker {
    scheme: Box<dyn Scheme>,
    joining: Joining,
    duration: Option<Span>,
    band: Span,
}

impl Marker {
    fn boxed(
        scheme: impl Scheme + 'static,
        options: &DetectOptions,
        input: Input,
    ) -> Box<dyn Detector> {
        let mut joining = scheme.joining();
        if let Some(gap_s) = options.schemes.merge_gap {
            joining = Joining { always_s: gap_s, at_most_s: gap_s };
        } else if let Some(duration) = options.duration {
            joining.always_s = joining.always_s.max(duration.low / 4.0);
        }
        let band = options.band.unwrap_or(input.format.frequencies(options.centre_frequency));
        Box::new(Self { scheme: Box::new(scheme), joining, duration: options.duration, band })
    }
}

impl Detector for Marker {
    fn tiling(&self) -> Tiling {
        self.scheme.tiling()
    }

    fn columns(&self) -> Vec<&'static str> {
        vec!["snr_db"]
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        // Half a sample early, so that rounding moves no start across an edge.
        let edge = |frame: usize| (frame as f64 - 0.5) / tile.audio.rate;
        let reach = self.tiling().after / 2;
        // A tile follows an event for `reach` past its core. The next tile reports any remainder.
        let (start, end) = (edge(tile.core.start), edge(tile.core.end));
        let (handed_over, let_go) = (edge(tile.core.start + reach), edge(tile.core.end + reach));
        let half_s = 0.5 / tile.audio.rate;
        let mut events = Vec::new();
        for marks in self.scheme.mark(tile)? {
            for mut event in
                marks.events(self.joining, self.duration.map_or(f64::MAX, |span| span.high))
            {
                if event.start_s < start {
                    event.start_s = handed_over + half_s;
                } else if event.start_s >= end {
                    continue;
                }
                event.end_s = event.end_s.min(let_go + half_s);
                let length_s = event.end_s - event.start_s;
                let fits =
                    |span: Span| length_s > span.low - half_s && length_s < span.high + half_s;
                if length_s > half_s && self.duration.is_none_or(fits) {
                    (event.low_hz, event.high_hz) = (Some(self.band.low), Some(self.band.high));
                    events.push(event);
                }
            }
        }
        Ok(events)
    }

    fn marks(&self, tile: &Tile<'_>) -> Result<Vec<Marks>> {
        let seconds = |frame: usize| frame as f64 / tile.audio.rate;
        let core = seconds(tile.core.start)..seconds(tile.core.end);
        Ok(self.scheme.mark(tile)?.into_iter().map(|marks| marks.within(&core)).collect())
    }
}

/// `ga-hmm`, `random-hmm` or `em-va`, as `options.method` says.
pub(super) fn hmm(options: &DetectOptions, input: Input) -> Result<Box<dyn Detector>> {
    Ok(Marker::boxed(markov::Markov::new(options, input)?, options, input))
}

pub(super) fn cfar(options: &DetectOptions, input: Input) -> Result<Box<dyn Detector>> {
    Ok(Marker::boxed(cfar::Cfar::new(options, input), options, input))
}

pub(super) fn energy(options: &DetectOptions, input: Input) -> Result<Box<dyn Detector>> {
    Ok(Marker::boxed(energy::Energy::new(options, input)?, options, input))
}
