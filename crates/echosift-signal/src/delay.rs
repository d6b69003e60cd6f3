//! Time differences of arrival, by cross-correlation of complex baseband.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};

use crate::fft::{narrow, phasors};
use crate::plan::Fft;

/// Finds where a template lies in other signals.
pub struct DelayFinder<'a> {
    /// The conjugate of the template's spectrum, scaled so that white noise of power 1 correlates
    /// with a power of 1.
    template: Vec<Complex32>,
    inverse: &'a dyn Fft<f32>,
    reach: usize,
    carrier: Option<f64>,
}

impl<'a> DelayFinder<'a> {
    /// `spectrum` is the template's, which starts at sample 0 of the transform. The signals must start
    /// `reach` samples earlier, which is the greatest delay. `carrier` is the true frequency of bin 0
    /// in cycles a sample, if it is known.
    pub fn new(
        spectrum: &[Complex32],
        inverse: &'a dyn Fft<f32>,
        reach: usize,
        carrier: Option<f64>,
    ) -> Self {
        let energy = echosift_simd::sum_of_squares(bytemuck::cast_slice(spectrum));
        let scale = (energy * spectrum.len() as f64).max(1e-30).sqrt().recip() as f32;
        Self {
            template: spectrum.iter().map(|bin| bin.conj() * scale).collect(),
            inverse,
            reach,
            carrier,
        }
    }

    /// The delay, in samples, at which the signal with this spectrum matches best, if the power of the
    /// correlation there is above `least`.
    pub fn delay(&self, spectrum: &[Complex32], least: f64) -> Option<f64> {
        let cross: Vec<Complex32> =
            spectrum.iter().zip(&self.template).map(|(a, b)| a * b).collect();
        let mut matches = cross.clone();
        self.inverse.process(&mut matches);
        // Of matches that are about as good, as a tone's are at every delay, take the nearest.
        let merit = |lag: usize| {
            let distance = (lag.abs_diff(self.reach) as f32 / self.reach as f32).sqrt();
            (matches[lag].norm_sqr().sqrt() * (1.0 - 0.1 * distance) - 2.0 * distance, lag)
        };
        let (_, best) = (0..=2 * self.reach).map(merit).max_by(|a, b| a.0.total_cmp(&b.0))?;
        (f64::from(matches[best].norm_sqr()) > least).then(|| self.refine(&cross, best as f64))
    }

    /// The delay within a sample of `lag`, from a cross-spectrum: first the peak of the correlation's
    /// envelope, then the nearest crest of its carrier.
    fn refine(&self, cross: &[Complex32], mut lag: f64) -> f64 {
        let size = cross.len();
        let rising = || cross[size / 2..].iter().chain(&cross[..size / 2]);
        let at = |lag: f64| -> Complex32 {
            let terms =
                rising().zip(phasors(lag / size as f64)).map(|(bin, turn)| bin * narrow(turn));
            terms.sum::<Complex32>() * narrow(Complex64::cis(-TAU * lag / 2.0))
        };
        let [before, here, after] =
            [-0.5, 0.0, 0.5].map(|offset| f64::from(at(lag + offset).norm()));
        if before + after < 1.999 * here {
            lag += (0.25 * (before - after) / (before - 2.0 * here + after)).clamp(-0.75, 0.75);
        }
        let delay = lag - self.reach as f64;
        let Some(carrier) = self.carrier else { return delay };
        let weights = || rising().map(|bin| f64::from(bin.norm_sqr()));
        let moment: f64 = weights().enumerate().map(|(bin, weight)| bin as f64 * weight).sum();
        let centroid = moment / weights().sum::<f64>() / size as f64 - 0.5;
        let cycles = f64::from(at(lag).arg()) / TAU + carrier * delay;
        delay - (cycles - cycles.round()) / (carrier + centroid).max(1.0 / size as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan;

    #[test]
    fn a_pulse_is_timed_to_a_small_part_of_a_sample() {
        let (carrier, reach) = (0.8, 20);
        let spectrum = |start: f64, delay: f64| {
            let sample = |index: usize| {
                let age = index as f64 - start - delay - 20.0;
                narrow(Complex64::from_polar(
                    (-age * age / 8.0).exp(),
                    TAU * (0.1 * age - carrier * delay),
                ))
            };
            let mut values: Vec<Complex32> = (0..128).map(sample).collect();
            plan::forward(128).process(&mut values);
            values.iter().map(|bin| bin * 100.0).collect::<Vec<_>>()
        };
        let inverse = plan::inverse(128);
        let finder = DelayFinder::new(&spectrum(0.0, 0.0), &*inverse, reach, Some(carrier));
        for delay in [-13.37, 0.0, 0.5, 7.81] {
            let found = finder.delay(&spectrum(reach as f64, delay), 10.0).unwrap();
            assert!((found - delay).abs() < 0.01, "{found} for {delay}");
        }
        assert_eq!(finder.delay(&spectrum(reach as f64, 60.0), 10.0), None);
    }
}
