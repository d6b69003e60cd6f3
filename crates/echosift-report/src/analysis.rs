//! How the samples of one recording become frames, and a frame's bins the rows of a picture.

use std::ops::Range;

use echosift::Result;
use echosift::signal::{FrameFeatures, Framing, Lofar, LofarOptions, Stft, StftOptions, Window};

use crate::grid::{Grid, Measure, Part};
use crate::source::to_real;

enum Transform {
    /// `gain` turns a bin's power into power a hertz.
    Density { stft: Stft, bins: Range<usize>, gain: f32 },
    /// Complex samples are first made real.
    Lines { lofar: Lofar, complex: bool },
}

/// A plan for one part on one grid.
pub(crate) struct Analysis {
    pub framing: Framing,
    /// The values of a frame.
    pub bins: usize,
    transform: Transform,
    rows: Vec<Option<Row>>,
}

impl Analysis {
    pub fn new(part: &Part<'_>, grid: &Grid) -> Result<Self> {
        let (rate, complex) = (part.source.format.rate, part.source.format.complex);
        let longest = part.length().min(Framing::LONGEST as u64 / 2) as usize;
        let length = ((grid.frame_s * rate).round() as usize).max(16).min(longest);
        let rows = |first_hz: f64, bin_hz: f64, bins: usize| {
            let edge = |row| (grid.band.at(row as f64 / grid.rows as f64) - first_hz) / bin_hz;
            (0..grid.rows).map(|row| Row::new([edge(row), edge(row + 1)], bins)).collect()
        };
        if grid.measure == Measure::Lines {
            let (bottom, top) = part.source.band(grid.centre_hz);
            let length = length / 2 * 2;
            // The quarter keeps rounding from dropping a sample. Lines are judged by their
            // neighbours, so some are needed past the top of the picture.
            let frame_s = (length as f64 + 0.25) / rate;
            let high_hz = (grid.band.high - bottom).max(0.0) + 50.0 / frame_s;
            let lofar = Lofar::new(2.0 * (top - bottom), &LofarOptions { frame_s, high_hz })?;
            return Ok(Self {
                framing: Framing::new(length, length / 2),
                bins: lofar.width(),
                rows: rows(bottom, lofar.bin_hz(), lofar.width()),
                transform: Transform::Lines { lofar, complex },
            });
        }
        let per_column = grid.time.width() * rate / grid.columns as f64;
        // A sixteenth of a frame apart, frames are too alike for more of them to show.
        let hop = (per_column as usize).max(length / 16).min(length / 2).max(1);
        let framing = Framing::new(length, hop);
        // Padding draws the spectrum between the bins, where the rows are finer than they.
        let row_hz = grid.band.at(1.0 / grid.rows as f64) - grid.band.low;
        let stft = Stft::with(StftOptions {
            pad_to: ((0.5 * rate / row_hz) as usize).min(2 * length),
            complex,
            remove_dc: true,
            ..StftOptions::new(framing, Window::Hann)
        });
        let zero_hz = if complex { grid.centre_hz } else { 0.0 };
        let bin_hz = rate / stft.fft_length() as f64;
        let [low, high] = [grid.band.low - bin_hz, grid.band.high + bin_hz].map(|hz| hz - zero_hz);
        let bins = stft.bins_within(low, high, rate);
        let sides = if complex { 1.0 } else { 2.0 };
        let gain = (sides / (rate * stft.noise_gain().max(1e-9))) as f32;
        let rows = rows(zero_hz + stft.frequency(bins.start, rate), bin_hz, bins.len());
        Ok(Self {
            framing,
            bins: bins.len(),
            transform: Transform::Density { stft, bins, gain },
            rows,
        })
    }

    /// The bins of each frame in turn.
    pub fn frames(&self, samples: &[f32]) -> Vec<f32> {
        match &self.transform {
            Transform::Density { bins, .. } if bins.is_empty() => Vec::new(),
            Transform::Density { stft, bins, .. } => stft.power(samples, bins.clone()).values,
            Transform::Lines { lofar, complex: false } => lofar.compute(samples).values,
            Transform::Lines { lofar, complex: true } => lofar.compute(&to_real(samples)).values,
        }
    }

    /// Appends each row, times `scale`: from its bins, or from between two if it is finer than they.
    pub fn append_rows(&self, bins: &[f32], scale: f32, into: &mut Vec<f32>) {
        into.extend(self.rows.iter().map(|row| {
            let Some(Row { inside, around: [below, above], share }) = row else { return f32::NAN };
            let between = bins[*below] + share * (bins[*above] - bins[*below]);
            scale
                * match (&self.transform, &bins[inside.clone()]) {
                    (Transform::Lines { .. }, inside) => {
                        inside.iter().copied().fold(between, f32::max)
                    }
                    (Transform::Density { gain, .. }, [] | [_]) => gain * between,
                    (Transform::Density { gain, .. }, inside) => {
                        gain * inside.iter().sum::<f32>() / inside.len() as f32
                    }
                }
        }));
    }
}

/// Where a row of the picture lies among the bins.
struct Row {
    /// The bins between its edges.
    inside: Range<usize>,
    /// The bins on either side of its middle.
    around: [usize; 2],
    /// How far its middle is from the first of them to the second.
    share: f32,
}

impl Row {
    /// `None` if the `edges`, in bins, lie outside all `bins`.
    fn new(edges: [f64; 2], bins: usize) -> Option<Self> {
        let (middle, last) = ((edges[0] + edges[1]) / 2.0, bins.checked_sub(1)? as f64);
        let between = middle.clamp(0.0, last);
        let [first, end] = edges.map(|edge| (edge.ceil() as usize).min(bins));
        (-0.5..last + 1.0).contains(&middle).then(|| Self {
            inside: first..end.max(first),
            around: [between as usize, between.ceil() as usize],
            share: between.fract() as f32,
        })
    }
}
