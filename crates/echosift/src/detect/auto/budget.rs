//! Shares the false alarms between all the tests, which puts their results on one scale.
//!
//! A result's surprise is minus the natural logarithm of the number of events an hour that noise
//! would give, were the threshold put at that result. For one kind of test that is its own
//! surprise, less the logarithm of its trials: how often it is made in an hour, over its share.

use super::boxes::{lengths, widths};
use super::piece::Extent;

/// A sound's length may miss the lengths asked for by this factor, and its box keep a full share.
const SLACK: f64 = 2.0;
/// The share of a box whose length was not asked for, against one whose length was.
const UNASKED: f64 = 0.02;
/// No background is known better than this, as a share of its power.
const LEAST_DOUBT: f64 = 0.05;

/// Where samples are many, tracks are sought in so many bins: long windows suit low frequencies.
const TRACK_BINS: usize = 512;
/// Neighbouring tests overlap, so their trials are fewer than their count. These logarithms of the
/// ratio were measured on white noise; that of tracks for windows two octaves apart, then one.
const BOX_OFFSET: f64 = -0.85;
const TRACK_OFFSETS: [f64; 2] = [-2.35, -2.85];

/// The tests of one tile.
pub(super) struct Budget {
    /// The surprise that an event needs.
    pub threshold: f64,
    /// The longest box, and the longest sound, in samples.
    pub longest: usize,
    pub longest_sound: f64,
    pub windows: Vec<usize>,
    pub samples_per_hour: f64,
    /// The lengths asked for, in samples.
    pub duration: Option<Extent>,
    /// The most hits kept of one shape in one view.
    pub most_hits: usize,
    /// Whether the windows are an octave apart, rather than two.
    pub every_octave: bool,
    /// Samples a second.
    pub rate: f64,
    /// The frames and the bins behind the estimate of the background.
    pub background_cells: (usize, usize),
}

impl Budget {
    /// The variance of the background's estimate over a share of the band.
    pub fn doubt(&self, width: f64, channels: usize) -> f64 {
        let (frames, bins) = (self.background_cells.0 as f64, self.background_cells.1 as f64);
        let cells = 0.5 * frames * (width * bins).max((bins / 2.0).min(17.0));
        1.0 / (cells * channels as f64) + LEAST_DOUBT.powi(2)
    }

    fn weight(&self, size: usize, frames: usize) -> f64 {
        let length = (frames * size.div_ceil(2)) as f64;
        if self.duration.is_none_or(|asked| length * SLACK >= asked.low) { 1.0 } else { UNASKED }
    }

    pub fn box_trials(&self, size: usize, frames: usize, bins: usize) -> f64 {
        let weights = |&size: &usize| {
            lengths(size, self.longest).map(|frames| self.weight(size, frames)).sum::<f64>()
                * widths(size).len() as f64
        };
        let share = self.weight(size, frames) / self.windows.iter().map(weights).sum::<f64>();
        let rows = self.samples_per_hour / (size.div_ceil(2) * frames.div_ceil(2)) as f64;
        (rows * (size / bins.div_ceil(2)) as f64 / share).ln() + BOX_OFFSET
    }

    /// The bins in which tracks are sought at a window length, if any: a track takes some frames.
    pub fn tracks(&self, size: usize) -> Option<usize> {
        (size >= if self.every_octave { 32 } else { 128 } && 2 * size <= self.longest)
            .then(|| self.track_bins(size))
    }

    fn track_bins(&self, size: usize) -> usize {
        if self.every_octave { size } else { size.min(TRACK_BINS) }
    }

    pub fn track_trials(&self, size: usize) -> f64 {
        let scans = self.windows.iter().filter(|&&size| self.tracks(size).is_some()).count();
        let cells = self.samples_per_hour / (size / 2) as f64 * self.track_bins(size) as f64;
        (cells * scans as f64).ln() + TRACK_OFFSETS[usize::from(self.every_octave)]
    }
}
