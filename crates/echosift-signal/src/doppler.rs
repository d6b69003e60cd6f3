//! Pulse compression with a bank of time-scaled replicas.
//!
//! The samples are transformed once. Each replica then costs a product and a short inverse transform
//! over the pulse's band alone, by overlap-save.

use std::sync::Arc;

use num_complex::Complex32;
use rayon::prelude::*;

use crate::plan::{self, Fft, RealToComplex};

/// A plan for the power of the correlation with `replica(scale * t)`, for each of some scales.
pub struct DopplerBank {
    /// Input frames for each output frame.
    step: usize,
    /// The outputs that a block gives.
    valid: usize,
    /// The input frames of a block that come before its first output.
    before: isize,
    forward: Forward,
    inverse: Arc<dyn Fft<f32>>,
    /// The input's bin that each replica's response starts at.
    first_bin: isize,
    responses: Vec<Vec<Complex32>>,
}

enum Forward {
    Real(Arc<dyn RealToComplex<f32>>),
    Complex(Arc<dyn Fft<f32>>),
}

impl DopplerBank {
    /// Frequencies are in cycles a frame. Every `step`th output is kept, which holds a band of `1 / step`
    /// around `centre`. `carrier` is what zero stands for in complex samples; with none, they are real.
    /// `lead` samples of the replica come before its time zero. A copy of a replica has a power of 1.
    pub fn new(
        replica: &[Complex32],
        lead: usize,
        scales: &[f64],
        step: usize,
        centre: f64,
        carrier: Option<f64>,
    ) -> Self {
        let slowest = scales.iter().fold(1.0, |least: f64, scale| least.min(*scale));
        let taps = (replica.len() as f64 / slowest / step as f64) as usize + 2;
        let outputs = (3 * taps + 4 * GUARD).next_power_of_two();
        let length = outputs * step;
        // The replica's spectrum about its middle varies slowly, and so can be interpolated. Its length is
        // whole blocks, so that the faint images which that makes wrap round onto the echo itself.
        let (fine, middle) = ((8 * replica.len()).next_multiple_of(length), replica.len() / 2);
        let mut spectrum = replica.to_vec();
        spectrum.resize(fine, Complex32::ZERO);
        spectrum.rotate_left(middle);
        plan::forward(fine).process(&mut spectrum);
        let at = |frequency: f64| {
            let place = frequency * fine as f64;
            let (whole, t) = (place.floor() as isize, (place - place.floor()) as f32);
            let [a, b, c, d] = [-1, 0, 1, 2]
                .map(|offset| spectrum[(whole + offset).rem_euclid(fine as isize) as usize]);
            // The Catmull-Rom cubic.
            b + (c - a + (2.0 * a - 5.0 * b + 4.0 * c - d + (3.0 * (b - c) + d - a) * t) * t)
                * (0.5 * t)
        };

        let first_bin = (centre * length as f64).round() as isize - outputs as isize / 2;
        let energy = echosift_simd::sum_of_squares(bytemuck::cast_slice(replica));
        let gain = (if carrier.is_some() { 1.0 } else { 2.0 } / energy / length as f64) as f32;
        // The guard and the lead come before the first output that is kept.
        let early = (GUARD * step) as f64;
        let response = |&scale: &f64| {
            let shift = carrier.unwrap_or(0.0);
            let delay = early + lead as f64 + (middle as f64 - lead as f64) / scale;
            let turns = crate::fft::phasors(delay / length as f64);
            let bins = (first_bin..).zip(turns).take(outputs).map(|(bin, turn)| {
                let frequency = bin as f64 / length as f64;
                let is_held = carrier.is_some() || (0.0..0.5).contains(&frequency);
                let value =
                    at((frequency + shift) / scale - shift).conj() * crate::fft::narrow(turn);
                // The band's edges fade, so that a loud echo does not ring.
                let inside = (bin - first_bin).min(first_bin + outputs as isize - bin) as f32;
                let fade = (5.0 * inside / outputs as f32).min(1.0);
                let fade = if step > 1 { fade * fade * (3.0 - 2.0 * fade) } else { 1.0 };
                if is_held { value * (fade * gain / scale.sqrt() as f32) } else { Complex32::ZERO }
            });
            bins.collect()
        };
        Self {
            step,
            valid: outputs - taps - 2 * GUARD,
            forward: match carrier {
                None => Forward::Real(plan::real_forward(length)),
                Some(_) => Forward::Complex(plan::forward(length)),
            },
            inverse: plan::inverse(outputs),
            first_bin,
            before: (GUARD * step + lead) as isize,
            responses: scales.par_iter().map(response).collect(),
        }
    }

    /// For each scale, the power at `count` frames, `step` apart from frame `first`, as a weighted sum of
    /// the channels. Beyond their ends the samples are taken as zero, and the offset of real ones is removed.
    pub fn powers(
        &self,
        channels: &[Vec<f32>],
        weights: &[f32],
        first: isize,
        count: usize,
    ) -> Vec<Vec<f32>> {
        let starts = (0..count)
            .step_by(self.valid)
            .map(|at| first + (at * self.step) as isize - self.before);
        let blocks: Vec<isize> = starts.collect();
        let bands: Vec<Vec<Vec<Complex32>>> = blocks
            .par_iter()
            .map(|&start| channels.iter().map(|it| self.band(it, start)).collect())
            .collect();
        let buffers =
            || (Vec::new(), vec![Complex32::ZERO; self.inverse.get_inplace_scratch_len()]);
        let rows = self.responses.par_iter().map_init(buffers, |(block, scratch), response| {
            let mut powers = vec![0.0; count];
            for (powers, bands) in powers.chunks_mut(self.valid).zip(&bands) {
                for (band, share) in bands.iter().zip(weights) {
                    block.clear();
                    block.extend(band.iter().zip(response).map(|(bin, gain)| bin * gain));
                    self.inverse.process_with_scratch(block, scratch);
                    powers.iter_mut().zip(&*block).for_each(|(power, value): (_, &Complex32)| {
                        *power += share * value.norm_sqr()
                    });
                }
            }
            powers
        });
        rows.collect()
    }

    /// The bins under the responses, of the block that starts at a frame.
    fn band(&self, samples: &[f32], start: isize) -> Vec<Complex32> {
        let (outputs, length) = (self.inverse.len(), self.inverse.len() * self.step);
        let width = if matches!(self.forward, Forward::Real(_)) { 1 } else { 2 };
        let held = |frame: isize| (frame.max(0) as usize * width).min(samples.len());
        let present = &samples[held(start)..held(start + length as isize)];
        let mut block = vec![0.0; length * width];
        let place = &mut block[((-start).max(0) as usize).min(length) * width..][..present.len()];
        place.copy_from_slice(present);
        let bins: Vec<Complex32> = match &self.forward {
            Forward::Real(fft) => {
                crate::remove_dc(place);
                let mut bins = fft.make_output_vec();
                fft.process(&mut block, &mut bins).expect("the buffers are the plan's");
                bins
            }
            Forward::Complex(fft) => {
                let mut bins = bytemuck::cast_slice(&block).to_vec();
                fft.process(&mut bins);
                bins
            }
        };
        let bin = |index: isize| {
            bins.get(index.rem_euclid(length as isize) as usize).copied().unwrap_or_default()
        };
        (self.first_bin..).take(outputs).map(bin).collect()
    }
}

/// Outputs on each side of a block that are spoilt by cutting the band out.
const GUARD: usize = 16;
