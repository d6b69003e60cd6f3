//! A recording correlated with a kernel, moved to zero frequency and thinned out.

use std::ops::Range;

use echosift_io::Audio;
use echosift_signal::MatchedFilter;
use num_complex::Complex32;
use rayon::prelude::*;

use super::kernel::{Kernel, mix, to_pairs};
use crate::detect::schemes::is_constant;
use crate::detect::{DetectOptions, Format, Tile};
use crate::{Result, Span};

/// The output has at least this many samples for each hertz of the band, so that it follows peaks.
pub(super) const OVERSAMPLING: f64 = 2.5;
/// Near the end of a recording only part of an echo is there. With less than this share of the
/// pulse's energy it cannot be compressed.
pub(super) const LEAST_SHARE: f32 = 0.05;

pub(super) struct Baseband {
    /// The format of the output.
    pub format: Format,
    /// Input frames for each output frame.
    pub step: usize,
    /// The kernel's band, in true frequencies.
    pub band: Span,
    /// The frequency that zero stands for in the output.
    pub centre_hz: f64,
    /// Output frames for each independent value of filtered noise.
    pub cell: f64,
    /// The input frames before and after its own that an output depends on.
    pub reach: (usize, usize),
    /// Whether the output must keep its spectrum nearly all the time. The start of a chirp holds only
    /// a part of its band, so the stretch where an echo is partly there must then be short.
    pub steady: bool,
    filter: MatchedFilter,
    origin: usize,
    /// For each length, the share of the kernel's energy in its start of that length.
    shares: Vec<f32>,
    /// The centre of the band in the input, in cycles an input frame.
    carrier: f64,
}

impl Baseband {
    pub fn new(options: &DetectOptions, input: Format) -> Result<Self> {
        let kernel = Kernel::new(options, input)?;
        let (filter, spectrum) = (kernel.filter()?, kernel.spectrum());
        let zero_hz = if input.complex { options.centre_frequency } else { 0.0 };
        let band = match (options.band, spectrum.band()) {
            (Some(band), _) if !options.sonar.is_active() => band,
            (_, own) => Span { low: own.low + zero_hz, high: own.high + zero_hz },
        };
        let step = (input.rate / (OVERSAMPLING * band.width())).max(1.0) as usize;
        let format = Format { rate: input.rate / step as f64, complex: true, ..input };
        let (centre_hz, (before, after)) = (band.low.midpoint(band.high), filter.reach());
        Ok(Self {
            format,
            step,
            band,
            centre_hz,
            cell: (format.rate / spectrum.independent_hz()).max(1.0),
            reach: (before + kernel.origin, after - kernel.origin),
            steady: false,
            filter,
            origin: kernel.origin,
            shares: kernel.shares(),
            carrier: (centre_hz - zero_hz) / input.rate,
        })
    }

    /// The output at every `step`th of some frames of a tile, less those too near its end.
    pub fn apply(&self, tile: &Tile<'_>, frames: Range<usize>) -> Audio {
        let (length, width) = (tile.audio.frames(), tile.audio.values_per_frame());
        let read =
            frames.start.saturating_sub(self.reach.0)..(frames.end + self.reach.1).min(length);
        // The share of the kernel that meets samples, were its origin at `frame`.
        let share =
            |frame: usize| self.shares.get(length - frame + self.origin).copied().unwrap_or(1.0);
        let whole = (length + self.origin).saturating_sub(self.shares.len());
        let partial = ((tile.first_frame as usize + whole) / 4).max(self.shares.len() / 50);
        let usable = |&frame: &usize| {
            share(frame) >= LEAST_SHARE && (!self.steady || frame < whole + partial)
        };
        let frames = frames.step_by(self.step).take_while(usable);
        let channel = |samples: &Vec<f32>| {
            let samples = &samples[read.start * width..read.end * width];
            if is_constant(samples, tile.audio.complex) {
                // Its ends would ring, and stand out from the nothing between them.
                return vec![0.0; 2 * frames.clone().count()];
            }
            let sum = if tile.audio.complex { 0.0 } else { echosift_simd::sum(samples) };
            let mean = (sum / samples.len() as f64) as f32;
            let mut padded = vec![0.0; self.origin * width];
            padded.extend(samples.iter().map(|sample| sample - mean));
            let filtered = self.filter.apply(&padded);
            // Dividing by the root of the share keeps the noise as strong up to the end.
            let pick = |frame: usize| filtered[frame - read.start] / share(frame).sqrt();
            let mut output: Vec<Complex32> = frames.clone().map(pick).collect();
            let first = tile.first_frame as f64 + frames.clone().next().unwrap_or(0) as f64;
            mix(&mut output, -self.carrier * self.step as f64, first / self.step as f64);
            to_pairs(&output)
        };
        let channels = tile.audio.channels.par_iter().map(channel).collect();
        Audio { rate: self.format.rate, complex: true, channels }
    }
}
