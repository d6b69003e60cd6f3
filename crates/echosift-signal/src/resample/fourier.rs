//! Resampling by overlap-save: transform a block, taper and cut or pad its spectrum, and transform
//! back at another length.

use std::f64::consts::PI;
use std::sync::Arc;

use num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::{KAISER_BETA, Resampler, copy_mirrored};

#[derive(Clone)]
pub(super) struct Fourier {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    /// The gain of each bin that is kept, with the transforms' scaling.
    gains: Vec<f32>,
    /// The samples spoilt by wrapping at each end of a block, in the input and in the output.
    input_margin: usize,
    output_margin: usize,
}

impl Fourier {
    /// Multiplies the rate by `up / down`, and keeps the share `band` of the input's band.
    pub fn new(up: usize, down: usize, band: f64) -> Self {
        // In cycles an input sample.
        let (pass, stop) = (Resampler::PASSBAND * band / 2.0, band / 2.0);
        let reach = KAISER_BETA / (PI * (stop - pass));
        // Blocks and margins are whole periods of `down` inputs and `up` outputs.
        let margin = (reach / down as f64).ceil() as usize;
        let periods = (10 * margin).next_power_of_two();
        let length = periods * down;

        // A windowed sinc's edge is the running sum of its window's transform, whose main lobe is
        // sinh(beta s) / s with s = sqrt(1 - u^2), for u from -1 to 1 across the edge.
        let lobe = |bin: usize| {
            let u = (2.0 * (bin as f64 + 0.5) / length as f64 - pass - stop) / (stop - pass);
            let s = (1.0 - u * u).sqrt();
            if s > 0.0 { (KAISER_BETA * s).sinh() / s } else { 0.0 }
        };
        let mut sums: Vec<f64> = (0..(stop * length as f64).round() as usize).map(lobe).collect();
        for bin in (1..sums.len()).rev() {
            sums[bin - 1] += sums[bin];
        }
        let gains = sums.iter().map(|sum| (sum / sums[0] / length as f64) as f32).collect();

        let mut planner = RealFftPlanner::new();
        Self {
            forward: planner.plan_fft_forward(length),
            inverse: planner.plan_fft_inverse(periods * up),
            gains,
            input_margin: margin * down,
            output_margin: margin * up,
        }
    }

    pub fn reach(&self) -> usize {
        self.input_margin
    }

    /// The first `count` outputs.
    pub fn apply(&self, samples: &[f32], count: usize) -> Vec<f32> {
        let (forward, inverse) = (&self.forward, &self.inverse);
        let (mut block, mut spectrum) = (forward.make_input_vec(), forward.make_output_vec());
        let (mut kept, mut result) = (inverse.make_input_vec(), inverse.make_output_vec());
        let mut scratch =
            vec![Complex32::ZERO; forward.get_scratch_len().max(inverse.get_scratch_len())];
        let mut output = Vec::with_capacity(count);
        let mut first = -(self.input_margin as isize);
        while output.len() < count {
            copy_mirrored(samples, first, &mut block);
            forward
                .process_with_scratch(&mut block, &mut spectrum, &mut scratch)
                .expect("the plan made the buffers");
            for ((kept, bin), gain) in kept.iter_mut().zip(&spectrum).zip(&self.gains) {
                *kept = bin * gain;
            }
            kept[self.gains.len()..].fill(Complex32::ZERO);
            // Not zero if the samples overflowed, and the inverse transform insists.
            kept[0].im = 0.0;
            inverse
                .process_with_scratch(&mut kept, &mut result, &mut scratch)
                .expect("the plan made the buffers, and the end bins are real");
            let valid = (result.len() - 2 * self.output_margin).min(count - output.len());
            output.extend_from_slice(&result[self.output_margin..][..valid]);
            first += (block.len() - 2 * self.input_margin) as isize;
        }
        output
    }
}
