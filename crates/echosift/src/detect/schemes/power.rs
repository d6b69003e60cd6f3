//! The power of each sample, and order statistics of it.

use echosift_io::{Audio, Channel};
use echosift_signal::largest;
use echosift_simd::quantile_of;

use crate::pages;

/// The least power, against the peak, that single-precision filtering can tell from nothing.
pub(super) const ROUNDING: f32 = 1e-16;

/// One channel, scaled to a peak power of 1.
pub(super) struct Scaled<'a> {
    /// Its number, from 1.
    pub number: usize,
    /// The squared magnitude of each sample, less the mean if the samples are real.
    pub power: Vec<f32>,
    samples: &'a [f32],
    mean: f32,
    complex: bool,
}

impl<'a> Scaled<'a> {
    /// The channels that are not constant.
    pub fn live_channels(audio: &'a Audio) -> Vec<Self> {
        let channels = audio.channels.iter().zip(1..);
        channels.filter_map(|(samples, number)| Self::new(samples, number, audio.complex)).collect()
    }

    fn new(samples: &'a [f32], number: usize, complex: bool) -> Option<Self> {
        if is_constant(samples, complex) {
            return None;
        }
        let mean =
            if complex { 0.0 } else { (echosift_simd::sum(samples) / samples.len() as f64) as f32 };
        // Scaling before squaring keeps samples in any unit within range.
        let unit = largest(samples.iter().map(|x| (x - mean).abs())).max(f32::MIN_POSITIVE).recip();
        let square = |x: f32| ((x - mean) * unit).powi(2);
        let mut power = Vec::new();
        pages::reserve(&mut power, samples.len() / (1 + usize::from(complex)));
        if complex {
            power.extend(samples.as_chunks().0.iter().map(|&[re, im]| square(re) + square(im)));
            let scale = largest(power.iter().copied()).max(f32::MIN_POSITIVE).recip();
            power.iter_mut().for_each(|value| *value *= scale);
        } else {
            power.extend(samples.iter().map(|&x| square(x)));
        }
        Some(Self { number, power, samples, mean, complex })
    }

    pub fn channel(&self) -> Channel {
        Channel::Number(self.number)
    }

    /// A sample's phase, or sign, as a point on the unit circle.
    pub fn phasor(&self, frame: usize) -> [f32; 2] {
        let [re, im] = match self.complex {
            true => [self.samples[2 * frame], self.samples[2 * frame + 1]],
            false => [self.samples[frame] - self.mean, 0.0],
        };
        let length = re.hypot(im).max(f32::MIN_POSITIVE);
        [re / length, im / length]
    }
}

/// Whether all of a channel's samples, of which it has at least one, are equal.
pub(in crate::detect) fn is_constant(samples: &[f32], complex: bool) -> bool {
    let width = 1 + usize::from(complex);
    samples[width..] == samples[..samples.len() - width]
}

/// The value below which a share of some values lie, judged from a few thousand of them.
pub(super) fn sampled_quantile(values: &[f32], share: f64) -> f32 {
    // An odd step keeps out of time with the periods that digital signals tend to have.
    quantile_of(values.iter().copied().step_by((values.len() / 4096) | 1), share)
}
