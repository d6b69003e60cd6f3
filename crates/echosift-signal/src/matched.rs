//! Pulse compression: correlation with a replica, by overlap-save.

use std::sync::Arc;

use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use crate::analytic;
use crate::error::{Error, Result};

/// Samples kept on each side of a real replica for the tails of its Hilbert transform.
const HILBERT_TAIL: usize = 64;

/// A plan for `y[n] = sum_k x[n + k] conj(replica[k]) / sum_k |replica[k]|^2`.
///
/// A copy of the replica that starts at sample `n`, times `a`, gives `y[n] = a`. For real samples
/// the result is analytic: its real part is the correlation and its magnitude the envelope.
#[derive(Clone)]
pub struct MatchedFilter {
    complex: bool,
    /// The kernel's length, and how many of its samples come before the replica's first.
    taps: usize,
    lead: usize,
    response: Vec<Complex32>,
    fft: Arc<dyn Fft<f32>>,
}

impl MatchedFilter {
    /// Plans for a replica. If `complex`, it and all input are (real, imaginary) pairs.
    pub fn new(replica: &[f32], complex: bool) -> Result<Self> {
        let energy = echosift_simd::sum_of_squares(replica);
        if !energy.is_normal() {
            return Err(Error::Data("the replica is empty, silent or not finite".into()));
        }
        let (mut response, lead) = if complex {
            (replica.as_chunks().0.iter().map(|&[re, im]| Complex32::new(re, im)).collect(), 0)
        } else {
            let tail = vec![0.0; HILBERT_TAIL.max(replica.len() / 8)];
            (analytic(&[&tail, replica, &tail].concat()), tail.len())
        };
        let taps = response.len();
        let length = (4 * taps).next_power_of_two().max(1024);
        let fft = FftPlanner::new().plan_fft_forward(length);
        response.resize(length, Complex32::ZERO);
        fft.process(&mut response);
        let scale = (energy * length as f64).recip() as f32;
        response.iter_mut().for_each(|bin| *bin *= scale);
        Ok(Self { complex, taps, lead, response, fft })
    }

    /// How many samples before and after its own an output depends on.
    pub fn reach(&self) -> (usize, usize) {
        (self.lead, self.taps - self.lead - 1)
    }

    /// One output for each sample. Beyond their ends the samples are taken as zero.
    pub fn apply(&self, samples: &[f32]) -> Vec<Complex32> {
        if self.complex {
            self.correlate(samples.as_chunks().0, |[re, im]| Complex32::new(re, im))
        } else {
            self.correlate(samples, Complex32::from)
        }
    }

    fn correlate<T: Copy>(
        &self,
        samples: &[T],
        convert: impl Fn(T) -> Complex32,
    ) -> Vec<Complex32> {
        let length = self.response.len();
        let valid = length - self.taps + 1;
        let mut output = Vec::with_capacity(samples.len());
        let mut block = Vec::with_capacity(length);
        let mut scratch = vec![Complex32::ZERO; self.fft.get_inplace_scratch_len()];
        for first in (0..samples.len()).step_by(valid) {
            block.clear();
            block.resize(self.lead.saturating_sub(first), Complex32::ZERO);
            let present =
                samples[first.saturating_sub(self.lead)..].iter().take(length - block.len());
            block.extend(present.map(|&sample| convert(sample)));
            block.resize(length, Complex32::ZERO);

            // The inverse transform is the forward one between two conjugations.
            self.fft.process_with_scratch(&mut block, &mut scratch);
            block.iter_mut().zip(&self.response).for_each(|(bin, gain)| *bin = bin.conj() * gain);
            self.fft.process_with_scratch(&mut block, &mut scratch);
            output.extend(block[..valid.min(samples.len() - first)].iter().map(Complex32::conj));
        }
        output
    }
}
