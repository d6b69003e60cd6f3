//! Spectra and filters of short excerpts of complex baseband, at any length.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use echosift_simd::prelude::*;
use num_complex::Complex32;

use crate::plan::{self, Fft};
use crate::{Framing, Interval, Region, Stft, StftOptions, Window};

/// Plans of transforms, by the logarithm of their length, each made when first used.
#[derive(Default)]
pub struct Transforms {
    spectrograms: [OnceLock<Stft>; 32],
    single: [OnceLock<[Arc<dyn Fft<f32>>; 2]>; 32],
}

impl Transforms {
    /// Hann frames of `size` samples at half overlap, in which white noise keeps its power.
    pub fn spectrogram(&self, size: usize) -> &Stft {
        self.spectrograms[size.ilog2() as usize].get_or_init(|| {
            let plain = StftOptions::new(Framing::new(size, size / 2), Window::Hann);
            // The squares of a Hann window add up to 3/8 of its length.
            Stft::with_gain(
                StftOptions { complex: true, ..plain },
                (0.375 * size as f32).sqrt().recip(),
            )
        })
    }

    /// The forward and the inverse transform.
    pub fn single(&self, size: usize) -> &[Arc<dyn Fft<f32>>; 2] {
        self.single[size.ilog2() as usize]
            .get_or_init(|| [plan::forward(size), plan::inverse(size)])
    }

    /// The mean spectrum of some signals over a time, by rising frequency. Its length is a power of two,
    /// and white noise keeps its power.
    pub fn periodogram(&self, signals: &[Vec<Complex32>], time: Interval) -> Vec<f32> {
        let soft = (time.width() / 8.0).max(1.0);
        let (samples, taper) = soft_gate(signals[0].len(), time, soft);
        let size = samples.len().next_power_of_two().max(32);
        let scale =
            (echosift_simd::sum_of_squares(&taper) as f32 * signals.len() as f32).max(1e-3).recip();
        let [forward, _] = self.single(size);
        let mut buffer = vec![Complex32::ZERO; size + forward.get_inplace_scratch_len()];
        let ((values, scratch), mut power) = (buffer.split_at_mut(size), vec![0.0; size]);
        for signal in signals {
            let shaped = signal[samples.clone()].iter().zip(&taper);
            values
                .iter_mut()
                .zip(shaped)
                .for_each(|(value, (sample, weight))| *value = sample * weight);
            values[samples.len()..].fill(Complex32::ZERO);
            forward.process_with_scratch(values, scratch);
            for (power, values) in power.chunks_mut(size / 2).zip(values.chunks(size / 2).rev()) {
                power
                    .iter_mut()
                    .zip(values)
                    .for_each(|(power, value)| *power += scale * value.norm_sqr());
            }
        }
        power
    }

    /// Removes all that lies in a region of some signals.
    pub fn erase(&self, signals: &mut [Vec<Complex32>], Region { time, band }: Region) {
        let length = signals.first().map_or(0, Vec::len);
        if signals.is_empty() || band.width() > 0.9 {
            return signals
                .iter_mut()
                .for_each(|signal| signal[time.indices(length)].fill(Complex32::ZERO));
        }
        // Edges that are soft in both time and frequency keep the filter short.
        let (soft_band, soft_time) =
            (band.width().min(2.0 * (1.0 - band.width())) / 4.0, 1.0 / band.width());
        let samples = time.widened(6.0 * soft_time).indices(length);
        let size = samples.len().next_power_of_two();
        // The band's two ends meet, so bins are counted from a whole turn below.
        let scaled = Interval::new((1.0 + band.low) * size as f64, (1.0 + band.high) * size as f64);
        let (bins, pass) = soft_gate(3 * size, scaled, soft_band * size as f64);
        let (gated, gate) = soft_gate(length, time, soft_time);
        let [forward, inverse] = self.single(size);
        let mut buffer = vec![Complex32::ZERO; 2 * size + forward.get_inplace_scratch_len()];
        let (part, rest) = buffer.split_at_mut(size);
        let (whole, scratch) = rest.split_at_mut(size);
        for signal in signals {
            whole[..samples.len()].copy_from_slice(&signal[samples.clone()]);
            whole[samples.len()..].fill(Complex32::ZERO);
            forward.process_with_scratch(whole, scratch);
            part.fill(Complex32::ZERO);
            for (bin, weight) in bins.clone().zip(&pass) {
                let bin = (bin + size / 2) & (size - 1);
                part[bin] = whole[bin] * (weight / size as f32);
            }
            inverse.process_with_scratch(part, scratch);
            let removed = part[gated.start - samples.start..].iter().zip(&gate);
            signal[gated.clone()]
                .iter_mut()
                .zip(removed)
                .for_each(|(sample, (part, weight))| *sample -= part * weight);
        }
    }
}

/// The indices below `count` that have a weight, and their weights: 1 within `flat`, and falling
/// smoothly to 0 over `soft` on each side.
fn soft_gate(count: usize, flat: Interval, soft: f64) -> (Range<usize>, Vec<f32>) {
    let range = flat.widened(soft).indices(count);
    let [low, high] = [flat.low, flat.high].map(|edge| (edge - range.start as f64 - 0.5) as f32);
    let (slope, mut weights) = (soft.recip() as f32, vec![0.0; range.len()]);
    dispatch!(Level::new(), _simd => for (weight, index) in weights.iter_mut().zip(0..range.len() as i32) {
        let inside = (1.0 + (index as f32 - low).min(high - index as f32) * slope).clamp(0.0, 1.0);
        *weight = inside * inside * (3.0 - 2.0 * inside);
    });
    (range, weights)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn erasing_takes_out_one_tone_for_a_while_and_leaves_another() {
        let tone = |frequency: f64, at: usize| {
            Complex32::cis((std::f64::consts::TAU * ((frequency - 0.5) * at as f64).fract()) as f32)
        };
        let mut signals =
            [(0..3000).map(|at| tone(0.02, at) + tone(0.625, at)).collect::<Vec<_>>()];
        let (transforms, time) = (Transforms::default(), Interval::new(1000.0, 2000.0));
        transforms.erase(&mut signals, Region { time, band: Interval::new(0.0, 0.1) });
        let left = |at: usize| (signals[0][at] - tone(0.625, at)).norm();
        assert!((1000..2000).all(|at| left(at) < 0.02) && (left(900) - 1.0).abs() < 1e-3);
        let power = transforms.periodogram(&signals, time.widened(-200.0));
        let mean = echosift_simd::sum(&power) / power.len() as f64;
        assert!((mean - 1.0).abs() < 0.01 && power[power.len() * 5 / 8] > 500.0, "{mean}");
    }
}
