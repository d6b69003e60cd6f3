//! The stretches of sound in a picture, and its grid of time and frequency.

use std::ops::Range;

use crate::scale::Scale;
use crate::source::Source;

/// A stretch of a source with no gap, and where it lies on the axis of time.
#[derive(Clone)]
pub(crate) struct Part<'a> {
    pub source: &'a Source<'a>,
    pub frames: Range<u64>,
    pub start_s: f64,
}

impl<'a> Part<'a> {
    pub fn whole(source: &'a Source<'a>, start_s: f64) -> Self {
        Self { source, frames: 0..source.frames, start_s }
    }

    pub fn length(&self) -> u64 {
        self.frames.end - self.frames.start
    }

    pub fn end_s(&self) -> f64 {
        self.start_s + self.length() as f64 / self.source.format.rate
    }
}

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    /// Spectral density, in dB re full scale squared a hertz.
    Density,
    /// The level of the highest line over its neighbours, as in LOFAR.
    Lines,
}

/// The cells of a picture, and the analysis that fills them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub time: Scale,
    pub columns: usize,
    pub band: Scale,
    pub rows: usize,
    /// What zero stands for in complex samples.
    pub centre_hz: f64,
    pub frame_s: f64,
    pub measure: Measure,
}

impl Grid {
    /// A grid whose frames blur as many cells in time as in frequency. A Hann frame of length `L`
    /// blurs over about `L / 2` and `1.5 / L`. Where that would resolve under two rows or so, the
    /// frames stay shorter, and their mean calms the noise.
    pub fn new(time: Scale, columns: usize, band: Scale, rows: usize, centre_hz: f64) -> Self {
        let column_s = time.width() / columns as f64;
        // A logarithmic axis is served by the rows a quarter of the way up.
        let row_hz = band.at(0.25 + 1.0 / rows as f64) - band.at(0.25);
        let frame_s = (3.0 * column_s / row_hz).sqrt().min(0.6 / row_hz);
        Self { time, columns, band, rows, centre_hz, frame_s, measure: Measure::Density }
    }
}
