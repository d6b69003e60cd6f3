//! The short-time Fourier transform, of real samples and of complex baseband.

use std::cell::Cell;
use std::ops::Range;

use num_complex::Complex32;

use crate::fft::LaneFft;
use crate::lanes::{Framer, LANES, Lanes, store_rows};
use crate::{Frames, Framing, Window};

thread_local! {
    /// Kept from one call to the next, since a few short frames take less time than allocating it.
    static ROOM: Cell<Vec<Lanes>> = const { Cell::new(Vec::new()) };
}

/// All that defines an [`Stft`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StftOptions {
    /// The frames, in samples, whether those are real or complex.
    pub framing: Framing,
    /// The taper.
    pub window: Window,
    /// Frames are padded with zeros to a power of two, which is at least this.
    pub pad_to: usize,
    /// Whether the input is (real, imaginary) pairs.
    pub complex: bool,
    /// Whether each frame of real samples loses its mean, so that an offset has no effect.
    /// Complex baseband always keeps its zero frequency.
    pub remove_dc: bool,
}

impl StftOptions {
    /// The plain transform of real samples.
    pub fn new(framing: Framing, window: Window) -> Self {
        Self { framing, window, pad_to: 0, complex: false, remove_dc: false }
    }
}

/// A plan for `X[t][k] = sum_n w[n] x[t hop + n] exp(-2 pi i k n / fft_length)`, unscaled.
///
/// Bins rise in frequency: from zero to half the rate for real samples, and from minus half the
/// rate for complex ones. Each method takes the bins wanted, and runs on the calling thread. A
/// frame's result depends on its own samples alone, to the bit. Frames are transformed eight at a
/// time, so one frame costs as much as eight.
#[derive(Clone, Debug)]
pub struct Stft {
    options: StftOptions,
    fft_length: usize,
    noise_gain: f64,
    framer: Framer,
    fft: LaneFft,
}

impl Stft {
    /// The plain transform of real samples.
    pub fn new(framing: Framing, window: Window) -> Self {
        Self::with(StftOptions::new(framing, window))
    }

    /// The transform that the options describe.
    pub fn with(options: StftOptions) -> Self {
        Self::with_gain(options, 1.0)
    }

    /// The same with its window multiplied by `gain`, which costs nothing.
    pub fn with_gain(options: StftOptions, gain: f32) -> Self {
        let StftOptions { framing, window, pad_to, complex, remove_dc } = options;
        let fft_length = framing.length().max(pad_to).max(2).next_power_of_two();
        let fft = LaneFft::new(fft_length, complex);
        let mut weights = window.weights(framing.length());
        let noise_gain = echosift_simd::sum_of_squares(&weights) * f64::from(gain).powi(2);
        weights.iter_mut().for_each(|weight| *weight *= gain * fft.input_scale());
        let framer = if complex {
            let paired = weights.iter().flat_map(|&weight| [weight; 2]).collect();
            Framer::new(2 * framing.hop(), paired, false)
        } else {
            Framer::new(framing.hop(), weights, remove_dc)
        };
        Self { options, fft_length, noise_gain, framer, fft }
    }

    /// Which samples make which frame.
    pub fn framing(&self) -> Framing {
        self.options.framing
    }

    /// The length of a frame with its padding. Bins are the sample rate over this apart.
    pub fn fft_length(&self) -> usize {
        self.fft_length
    }

    /// The mean power in a bin when the input is white noise of variance 1: `sum(w[n]^2)`.
    pub fn noise_gain(&self) -> f64 {
        self.noise_gain
    }

    /// All the bins.
    pub fn bins(&self) -> Range<usize> {
        0..self.fft.bins()
    }

    /// The frequency of a bin's centre, in hertz.
    pub fn frequency(&self, bin: usize, rate: f64) -> f64 {
        (bin as f64 - self.zero_bin()) * rate / self.fft_length as f64
    }

    /// The bins whose centres lie from `low_hz` to `high_hz`, both included. There may be none.
    pub fn bins_within(&self, low_hz: f64, high_hz: f64, rate: f64) -> Range<usize> {
        let position = |hz: f64| hz * self.fft_length as f64 / rate + self.zero_bin();
        let end = ((position(high_hz).floor() + 1.0) as usize).min(self.fft.bins());
        (position(low_hz).ceil() as usize).min(end)..end
    }

    fn zero_bin(&self) -> f64 {
        if self.options.complex { (self.fft_length / 2) as f64 } else { 0.0 }
    }

    /// How many frames the samples make.
    pub fn count(&self, samples: &[f32]) -> usize {
        self.framing().count(samples.len() / (1 + usize::from(self.options.complex)))
    }

    /// `X`, a row for each frame.
    pub fn spectrum(&self, samples: &[f32], bins: Range<usize>) -> Frames<Complex32> {
        let width = bins.len();
        let mut values = Vec::with_capacity(self.count(samples) * width);
        let (mut frames, mut parts) = (self.fft.buffer(), Lanes::zeros(2 * width));
        let mut rows = vec![[0.0; 2]; LANES * width];
        for group in self.framer.groups(samples) {
            self.framer.load(samples, group.clone(), &mut frames);
            self.fft.spectrum(&mut frames, bins.clone(), &mut parts);
            store_rows(&parts, 0..group.len(), rows.as_flattened_mut());
            values
                .extend(rows[..group.len() * width].iter().map(|&[re, im]| Complex32::new(re, im)));
        }
        Frames { values, width }
    }

    /// `|X|^2`, a row for each frame.
    pub fn power(&self, samples: &[f32], bins: Range<usize>) -> Frames {
        let mut power = Frames::zeros(self.count(samples), bins.len());
        self.power_into(samples, bins, &mut power.values);
        power
    }

    /// [`power`](Self::power) into a table that the caller owns, which must have room for it.
    pub fn power_into(&self, samples: &[f32], bins: Range<usize>, rows: &mut [f32]) {
        let mut room = ROOM.take();
        let (points, width) = (self.fft.buffer_length(), bins.len());
        room.resize(room.len().max(points + width), Lanes::default());
        let (frames, power) = room[..points + width].split_at_mut(points);
        self.each_power_in(samples, bins, frames, power, |group, power| {
            store_rows(power, group, rows)
        });
        ROOM.set(room);
    }

    /// `|X|^2` summed over the bins, for each frame.
    pub fn band_power(&self, samples: &[f32], bins: Range<usize>) -> Vec<f32> {
        let mut totals = Vec::with_capacity(self.count(samples));
        let mut power = Lanes::zeros(bins.len());
        self.each_power(samples, bins, &mut power, |group, power| {
            let mut sums = [0.0; LANES];
            for bin in power {
                sums.iter_mut().zip(bin.0).for_each(|(sum, power)| *sum += power);
            }
            totals.extend_from_slice(&sums[..group.len()]);
        });
        totals
    }

    /// Calls `take` with each group of frames, and with `power`, whose start then holds their bins.
    pub(crate) fn each_power(
        &self,
        samples: &[f32],
        bins: Range<usize>,
        power: &mut [Lanes],
        take: impl FnMut(Range<usize>, &[Lanes]),
    ) {
        self.each_power_in(samples, bins, &mut self.fft.buffer(), power, take);
    }

    /// The same, with room for a group's `frames` that the caller owns.
    fn each_power_in(
        &self,
        samples: &[f32],
        bins: Range<usize>,
        frames: &mut [Lanes],
        power: &mut [Lanes],
        mut take: impl FnMut(Range<usize>, &[Lanes]),
    ) {
        for group in self.framer.groups(samples) {
            self.framer.load(samples, group.clone(), frames);
            self.fft.power(frames, bins.clone(), power);
            take(group, power);
        }
    }
}
