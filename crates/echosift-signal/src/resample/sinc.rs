//! Resampling with a short Kaiser-windowed sinc, for signals that fill little of their band.

use std::f64::consts::PI;

use echosift_simd::prelude::*;

use super::{KAISER_BETA, copy_mirrored};

/// The kernels between two samples. Blending neighbours errs by under -110 dB.
const PHASES: usize = 256;

#[derive(Clone)]
pub(super) struct Sinc {
    /// Input samples from one output to the next.
    step: f64,
    /// A multiple of the vector width. Tap `taps / 2 - 1` meets the sample at or before the output.
    taps: usize,
    /// One kernel if the step is whole, else `PHASES + 1`.
    kernels: Vec<f32>,
}

impl Sinc {
    /// Keeps every `factor`th sample, with no aliases in the lowest share `band` of the input's band.
    pub fn decimating(factor: usize, band: f64) -> Self {
        let new_rate = 1.0 / factor as f64;
        let taps = taps_for(new_rate - band);
        Self { step: factor as f64, taps, kernels: kernel(taps, new_rate, 0.0).collect() }
    }

    /// Reads a signal that fills at most half of its band at every multiple of `step`.
    pub fn interpolating(step: f64) -> Self {
        let taps = taps_for(0.5);
        let kernels =
            (0..=PHASES).flat_map(|phase| kernel(taps, 1.0, phase as f64 / PHASES as f64));
        Self { step, taps, kernels: kernels.collect() }
    }

    pub fn reach(&self) -> usize {
        self.taps / 2
    }

    /// The first `count` outputs.
    pub fn apply(&self, samples: &[f32], count: usize) -> Vec<f32> {
        let mut output = vec![0.0; count];
        dispatch!(Level::new(), simd => filter(simd, self, samples, &mut output));
        output
    }
}

#[simd]
fn filter<S: Simd>(simd: S, plan: &Sinc, samples: &[f32], output: &mut [f32]) {
    let taps = plan.taps;
    let mut edge = vec![0.0; taps];
    for (index, output) in output.iter_mut().enumerate() {
        let position = index as f64 * plan.step;
        let first = position as isize + 1 - (taps / 2) as isize;
        let inside = usize::try_from(first).ok().and_then(|first| samples.get(first..first + taps));
        let near = inside.unwrap_or_else(|| {
            copy_mirrored(samples, first, &mut edge);
            &edge
        });
        *output = if plan.kernels.len() == taps {
            vector::dot(simd, near, &plan.kernels)
        } else {
            let phase = (position - position as isize as f64) * PHASES as f64;
            let (before, after) = plan.kernels[phase as usize * taps..].split_at(taps);
            let (before, after) =
                (vector::dot(simd, near, before), vector::dot(simd, near, &after[..taps]));
            before + (after - before) * (phase - phase as isize as f64) as f32
        };
    }
}

/// The taps needed to go from passing to stopping within `transition` cycles a sample.
fn taps_for(transition: f64) -> usize {
    ((2.0 * KAISER_BETA / (PI * transition)).ceil() as usize).next_multiple_of(8)
}

/// A low-pass kernel of unit gain, at half amplitude at the share `band` of the band, centred
/// `delay` samples after tap `taps / 2 - 1`.
fn kernel(taps: usize, band: f64, delay: f64) -> impl Iterator<Item = f32> {
    let half = (taps / 2) as f64;
    let weight = |tap: usize| {
        let time = tap as f64 + 1.0 - half - delay;
        let angle = PI * band * time;
        let sinc = if angle == 0.0 { 1.0 } else { angle.sin() / angle };
        sinc * bessel_i0(KAISER_BETA * (1.0 - (time / half).powi(2)).sqrt())
    };
    let weights: Vec<f64> = (0..taps).map(weight).collect();
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(move |weight| (weight / total) as f32)
}

/// `sum_k ((x/2)^k / k!)^2`, with enough terms for `x` up to `KAISER_BETA`.
fn bessel_i0(x: f64) -> f64 {
    (1..=20).rev().fold(1.0, |sum, k| 1.0 + sum * (x * x / f64::from(4 * k * k)))
}
