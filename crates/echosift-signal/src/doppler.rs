//! Pulse compression with a bank of time-scaled replicas.
//!
//! The samples are transformed once. Each replica then costs a product and a short inverse transform
//! over the pulse's band alone, by overlap-save.

use std::sync::Arc;

use echosift_simd::prelude::*;
use num_complex::Complex32;
use rayon::prelude::*;

use crate::plan::{self, Fft, RealToComplex};

/// A replica and the transforms that compress with it, which all its banks share.
pub struct Replica {
    /// Input frames for each output frame.
    step: usize,
    /// The outputs that a block gives.
    valid: usize,
    forward: Forward,
    inverse: Arc<dyn Fft<f32>>,
    /// Its samples before its time zero, and before its middle.
    lead: usize,
    middle: usize,
    carrier: Option<f64>,
    /// Its spectrum about its middle, which varies slowly and so can be interpolated.
    spectrum: Vec<Complex32>,
    gain: f32,
}

enum Forward {
    Real(Arc<dyn RealToComplex<f32>>),
    Complex(Arc<dyn Fft<f32>>),
}

impl Replica {
    /// For scales down to `slowest`. Every `step`th output is kept, which holds a band of `1 / step` cycles a
    /// frame. `carrier` is the frequency that zero stands for in complex samples; with none, they are real.
    /// `lead` samples come before time zero.
    pub fn new(
        samples: &[Complex32],
        lead: usize,
        slowest: f64,
        step: usize,
        carrier: Option<f64>,
    ) -> Self {
        let taps = (samples.len() as f64 / slowest.min(1.0) / step as f64) as usize + 2;
        let outputs = (3 * taps + 4 * GUARD).next_power_of_two();
        let (length, middle) = (outputs * step, samples.len() / 2);
        // The spectrum's length is whole blocks, so that the faint images which interpolation makes wrap
        // round onto the echo itself.
        let spectrum = || {
            let fine = (8 * samples.len()).next_multiple_of(length);
            let mut spectrum = samples.to_vec();
            spectrum.resize(fine, Complex32::ZERO);
            spectrum.rotate_left(middle);
            plan::forward(fine).process(&mut spectrum);
            spectrum
        };
        let forward = || match carrier {
            None => Forward::Real(plan::real_forward(length)),
            Some(_) => Forward::Complex(plan::forward(length)),
        };
        let (spectrum, (forward, inverse)) =
            rayon::join(spectrum, || (forward(), plan::inverse(outputs)));
        let energy = echosift_simd::sum_of_squares(bytemuck::cast_slice(samples));
        let gain = (if carrier.is_some() { 1.0 } else { 2.0 } / energy / length as f64) as f32;
        let valid = outputs - taps - 2 * GUARD;
        Self { step, valid, forward, inverse, lead, middle, carrier, spectrum, gain }
    }

    /// The spectrum at a frequency in cycles a frame, by the Catmull-Rom cubic.
    fn at(&self, frequency: f64) -> Complex32 {
        let (fine, place) = (self.spectrum.len(), frequency * self.spectrum.len() as f64);
        // Truncation is far quicker than `floor`, and the same above zero.
        let whole = (place + 4.0 * fine as f64) as isize - 4 * fine as isize;
        let t = (place - whole as f64) as f32;
        let [a, b, c, d] =
            match self.spectrum.get((whole - 1) as usize..).and_then(<[_]>::first_chunk) {
                Some(four) => *four,
                None => [-1, 0, 1, 2]
                    .map(|by| self.spectrum[(whole + by).rem_euclid(fine as isize) as usize]),
            };
        b + (c - a + (2.0 * a - 5.0 * b + 4.0 * c - d + (3.0 * (b - c) + d - a) * t) * t)
            * (0.5 * t)
    }
}

/// A plan for the power of the correlation with `replica(scale * t)`, for each of some scales.
pub struct DopplerBank {
    replica: Arc<Replica>,
    /// The input's bin that each scale's response starts at.
    first_bin: isize,
    responses: Vec<Vec<Complex32>>,
}

impl DopplerBank {
    /// For the band around `centre`, in cycles a frame. A copy of the replica has a power of 1.
    pub fn new(replica: &Arc<Replica>, scales: &[f64], centre: f64) -> Self {
        let Replica { step, lead, middle, carrier, gain, .. } = **replica;
        let (outputs, shift) = (replica.inverse.len(), carrier.unwrap_or(0.0));
        let length = (outputs * step) as f64;
        let first_bin = (centre * length).round() as isize - outputs as isize / 2;
        let bin = |index: usize| {
            let frequency = (first_bin + index as isize) as f64 / length;
            let is_held = carrier.is_some() || (0.0..0.5).contains(&frequency);
            // The band's edges fade, so that a loud echo does not ring.
            let fade = (5.0 * index.min(outputs - index) as f32 / outputs as f32).min(1.0);
            let fade = if step > 1 { fade * fade * (3.0 - 2.0 * fade) } else { 1.0 };
            (frequency + shift, if is_held { fade * gain } else { 0.0 })
        };
        let bins = Vec::from_iter((0..outputs).map(bin));
        let response = |&scale: &f64| {
            // The guard and the lead come before the first output that is kept.
            let delay = (GUARD * step + lead) as f64 + (middle as f64 - lead as f64) / scale;
            let (stretch, weight) = (scale.recip(), scale.sqrt().recip() as f32);
            let value = |(&(frequency, gain), turn): (&(f64, f32), _)| {
                replica.at(frequency * stretch - shift).conj()
                    * crate::fft::narrow(turn)
                    * (gain * weight)
            };
            bins.iter().zip(crate::fft::phasors(delay / length)).map(value).collect()
        };
        Self {
            replica: replica.clone(),
            first_bin,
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
        let Replica { step, valid, lead, ref inverse, .. } = *self.replica;
        let start = |at: usize| first + (at * step) as isize - (GUARD * step + lead) as isize;
        let blocks = Vec::from_iter((0..count).step_by(valid).map(start));
        let bands = blocks.par_iter().map_init(Buffers::default, |buffers, &start| {
            Vec::from_iter(channels.iter().map(|samples| self.band(samples, start, buffers)))
        });
        let bands: Vec<Vec<Vec<Complex32>>> = bands.collect();
        let zeros = |length: usize| vec![Complex32::ZERO; length];
        let buffers = || [inverse.len(), inverse.get_inplace_scratch_len()].map(zeros);
        let rows = self.responses.par_iter().map_init(buffers, |[block, scratch], response| {
            let mut powers = vec![0.0; count];
            for (powers, bands) in powers.chunks_mut(valid).zip(&bands) {
                for (band, share) in bands.iter().zip(weights) {
                    dispatch!(Level::new(), _simd => {
                        for ((product, bin), gain) in block.iter_mut().zip(band).zip(response) {
                            *product = bin * gain;
                        }
                    });
                    inverse.process_with_scratch(block, scratch);
                    dispatch!(Level::new(), _simd => {
                        for (power, value) in powers.iter_mut().zip(&*block) {
                            *power += share * value.norm_sqr();
                        }
                    });
                }
            }
            powers
        });
        rows.collect()
    }

    /// The bins under the responses, of the block that starts at a frame.
    fn band(&self, samples: &[f32], start: isize, buffers: &mut Buffers) -> Vec<Complex32> {
        let (Replica { step, forward, inverse, .. }, Buffers { block, bins, scratch }) =
            (&*self.replica, buffers);
        let length = inverse.len() * step;
        let width = if matches!(forward, Forward::Real(_)) { 1 } else { 2 };
        let held = |frame: isize| (frame.max(0) as usize * width).min(samples.len());
        let before = ((-start).max(0) as usize).min(length) * width;
        block.clear();
        block.resize(before, 0.0);
        block.extend_from_slice(&samples[held(start)..held(start + length as isize)]);
        if width == 1 {
            crate::remove_dc(&mut block[before..]);
        }
        block.resize(length * width, 0.0);
        let bins: &[Complex32] = match forward {
            Forward::Real(fft) => {
                bins.resize(fft.complex_len(), Complex32::ZERO);
                scratch.resize(fft.get_scratch_len(), Complex32::ZERO);
                fft.process_with_scratch(block, bins, scratch).expect("the buffers are the plan's");
                bins
            }
            Forward::Complex(fft) => {
                scratch.resize(fft.get_inplace_scratch_len(), Complex32::ZERO);
                fft.process_with_scratch(bytemuck::cast_slice_mut(block), scratch);
                bytemuck::cast_slice(block)
            }
        };
        let first = self.first_bin.rem_euclid(length as isize) as usize;
        let bin = |index: usize| bins.get(index).copied().unwrap_or_default();
        (first..length).chain(0..first).take(inverse.len()).map(bin).collect()
    }
}

/// What one thread's forward transforms work in.
#[derive(Default)]
struct Buffers {
    block: Vec<f32>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

/// Outputs on each side of a block that are spoilt by cutting the band out.
const GUARD: usize = 16;
