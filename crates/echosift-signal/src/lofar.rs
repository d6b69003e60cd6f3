//! LOFAR: narrow lines over the local background, as a picture in time or as one long-term spectrum.

use std::f32::consts::LOG10_E;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, check_rate};
use crate::{FrameFeatures, Frames, Framing, Stft, StftOptions, Window};

/// The bins on each side from which a bin's background is judged, before padding.
const REACH: usize = 24;
/// A bin counts towards its neighbours' background only up to this much above a first estimate.
const LINE_DB: f32 = 3.0;
/// Frames transformed at a time, which bounds the memory of a long recording's spectrum.
const BATCH: usize = 64;

/// All that defines a [`Lofar`], apart from the sample rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LofarOptions {
    /// A frame's length. Lines closer than about 2 over this run together. Frames overlap by half.
    pub frame_s: f64,
    /// The highest frequency, unless half the sample rate is lower.
    pub high_hz: f64,
}

impl Default for LofarOptions {
    fn default() -> Self {
        Self { frame_s: 2.0, high_hz: 2000.0 }
    }
}

/// A plan for narrow-band analysis. As [`FrameFeatures`] it gives the LOFARgram: each bin's level
/// in decibels over that of its neighbours, from 0 Hz up.
#[derive(Clone, Debug)]
pub struct Lofar {
    stft: Stft,
    bins: Range<usize>,
    rate: f64,
}

impl Lofar {
    /// Plans for a sample rate. A frame is at least 16 samples, and at most [`Framing::LONGEST`].
    pub fn new(rate: f64, options: &LofarOptions) -> Result<Self> {
        check_rate(rate)?;
        if !(options.frame_s > 0.0 && options.high_hz > 0.0) {
            return Err(Error::Options(
                "a LOFAR frame and its top frequency must be positive".into(),
            ));
        }
        let length = ((options.frame_s * rate) as usize).clamp(16, Framing::LONGEST);
        let plain = StftOptions::new(Framing::new(length, length / 2), Window::Hann);
        let stft = Stft::with(StftOptions { remove_dc: true, ..plain });
        Ok(Self { bins: stft.bins_within(0.0, options.high_hz.min(rate), rate), stft, rate })
    }

    /// The step from bin to bin, in hertz.
    pub fn bin_hz(&self) -> f64 {
        self.stft.frequency(1, self.rate)
    }

    /// The lines in the mean spectrum of a clip. There are none if it is shorter than a frame.
    pub fn lines(&self, samples: &[f32]) -> Lines {
        let averages = self.stft.count(samples);
        let mut levels_db = vec![0.0; self.width()];
        for first in (0..averages).step_by(BATCH) {
            let batch = &samples[self.framing().span(first..averages.min(first + BATCH))];
            for row in self.stft.power(batch, self.bins.clone()).rows() {
                echosift_simd::add_scaled(&mut levels_db, 1.0 / averages as f32, row);
            }
        }
        self.lines_in(levels_db, averages)
    }

    /// Each frame's power in each bin, unscaled and with its background.
    pub fn power(&self, samples: &[f32]) -> Frames {
        self.stft.power(samples, self.bins.clone())
    }

    /// The lines in the mean of so many rows of [`power`](Self::power).
    pub fn lines_in(&self, mut mean: Vec<f32>, averages: usize) -> Lines {
        self.whiten(&mut mean);
        Lines { levels_db: mean, bin_hz: self.bin_hz(), averages }
    }

    /// Turns powers into decibels over the background. A second pass keeps strong lines from
    /// raising their own background and so digging a trench beside them.
    fn whiten(&self, bins: &mut [f32]) {
        bins.iter_mut().for_each(|power| *power = power.clamp(1e-30, f32::MAX));
        echosift_simd::ln_in_place(bins);
        bins.iter_mut().for_each(|level| *level *= 10.0 * LOG10_E);
        let reach = REACH * self.stft.fft_length() / self.framing().length();
        let first = running_mean(bins, reach);
        let clipped: Vec<_> =
            bins.iter().zip(first).map(|(level, mean)| level.min(mean + LINE_DB)).collect();
        bins.iter_mut().zip(running_mean(&clipped, reach)).for_each(|(level, mean)| *level -= mean);
        // Removing each frame's mean leaves nothing of note at the bottom.
        bins.iter_mut().take(2).for_each(|level| *level = 0.0);
    }
}

impl FrameFeatures for Lofar {
    fn framing(&self) -> Framing {
        self.stft.framing()
    }

    fn width(&self) -> usize {
        self.bins.len()
    }

    fn compute_into(&self, samples: &[f32], rows: &mut [f32]) {
        self.stft.power_into(samples, self.bins.clone(), rows);
        rows.chunks_exact_mut(self.width()).for_each(|row| self.whiten(row));
    }
}

/// The mean within `reach` of each bin, bin 0 apart. Near the bottom the window shrinks on both
/// sides, so that a steep slope is not taken for a line.
fn running_mean(levels: &[f32], reach: usize) -> Vec<f32> {
    let mut sums = vec![0.0; levels.len() + 1];
    for (bin, &level) in levels.iter().enumerate() {
        sums[bin + 1] = sums[bin] + f64::from(level);
    }
    let mean = |bin: usize| {
        let reach = reach.min(bin.max(reach / 3));
        let (start, end) =
            (bin.saturating_sub(reach).max(bin.min(1)), levels.len().min(bin + reach + 1));
        ((sums[end] - sums[start]) / (end - start) as f64) as f32
    };
    (0..levels.len()).map(mean).collect()
}

/// A long-term spectrum with its background removed.
#[derive(Clone, Debug, PartialEq)]
pub struct Lines {
    /// Each bin's level over its neighbours', from 0 Hz up.
    pub levels_db: Vec<f32>,
    /// The step from bin to bin.
    pub bin_hz: f64,
    /// How many frames were averaged.
    pub averages: usize,
}

impl Lines {
    /// The frequency of the last bin.
    pub fn high_hz(&self) -> f64 {
        (self.levels_db.len() - 1) as f64 * self.bin_hz
    }

    /// For each bin, about how many standard deviations of noise it stands out by, or 0. The cube
    /// root of a mean of `n` powers is nearly normal, with a relative deviation of `1 / (3 sqrt n)`.
    pub fn significance(&self) -> Vec<f32> {
        let averages = self.averages.max(1) as f32;
        // The background is a mean of logs, which lies `1 / 2n` below the log of the mean.
        let mut roots: Vec<_> = self
            .levels_db
            .iter()
            .map(|level| (level / (10.0 * LOG10_E) - 0.5 / averages) / 3.0)
            .collect();
        echosift_simd::exp_in_place(&mut roots);
        roots.iter().map(|root| ((root - 1.0) * 3.0 * averages.sqrt()).max(0.0)).collect()
    }

    /// The bins that stand over both their neighbours with at least this
    /// [`significance`](Self::significance), the strongest first.
    pub fn peaks(&self, least: f32) -> Vec<Peak> {
        let (significance, bias) = (self.significance(), 0.5 / self.averages.max(1) as f32);
        let peak = |(bin, levels): (usize, &[f32])| {
            let (below, top, above) = (levels[0], levels[1], levels[2]);
            (top > below && top >= above && significance[bin] >= least).then(|| Peak {
                // The top of the parabola through the three levels.
                hz: (bin as f64 + f64::from(0.5 * (below - above) / (below - 2.0 * top + above)))
                    * self.bin_hz,
                excess: (top / (10.0 * LOG10_E) - bias).min(80.0).exp_m1(),
                significance: significance[bin],
            })
        };
        let mut peaks: Vec<_> = (1..).zip(self.levels_db.windows(3)).filter_map(peak).collect();
        peaks.sort_by(|a, b| b.significance.total_cmp(&a.significance));
        peaks
    }
}

/// One line of a spectrum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    /// Its frequency, to a part of a bin.
    pub hz: f64,
    /// Its power as a multiple of the background's, without that.
    pub excess: f32,
    /// The standard deviations of noise that it stands out by.
    pub significance: f32,
}

/// The value at a fractional bin, or 0 past the end.
pub(crate) fn between_bins(values: &[f32], bin: f64) -> f32 {
    let below = bin as usize;
    match values.get(below..below + 2) {
        Some(&[low, high]) => low + (bin - below as f64) as f32 * (high - low),
        _ => 0.0,
    }
}
