//! Welch's estimate of a power spectrum, with frames of any length. A frame of exactly a second puts
//! the bins on whole hertz, as the standards for ambient sound ask.

use std::sync::Arc;

use echosift_simd::prelude::*;
use num_complex::Complex32;

use crate::plan::{self, RealToComplex};
use crate::{Framing, Window};

/// A plan for Hann frames of real samples that overlap by half. Each frame loses its mean.
#[derive(Clone)]
pub struct Welch {
    framing: Framing,
    /// Scaled so that the bins of a frame add up to its mean square.
    window: Vec<f32>,
    fft: Arc<dyn RealToComplex<f32>>,
}

impl Welch {
    /// Plans for frames of so many samples. Panics if they are fewer than 2.
    pub fn new(length: usize) -> Self {
        let mut window = Window::Hann.weights(length);
        let gain = (2.0 / (length as f64 * echosift_simd::sum_of_squares(&window))).sqrt();
        window.iter_mut().for_each(|weight| *weight *= gain as f32);
        Self { framing: Framing::new(length, length / 2), window, fft: plan::real_forward(length) }
    }

    /// Which samples make which frame.
    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// How many bins there are, from zero to half the rate. They are the rate over a frame's length apart.
    pub fn bins(&self) -> usize {
        self.framing.length() / 2 + 1
    }

    /// Adds each frame's power in each bin to `sums`, and returns how many frames there were. The
    /// bins at zero and at half the rate are half as wide as the others, and are not halved.
    pub fn add(&self, samples: &[f32], sums: &mut [f64]) -> usize {
        let count = self.framing.count(samples.len());
        if count == 0 {
            return 0;
        }
        let (mut input, mut scratch) = (self.fft.make_input_vec(), self.fft.make_scratch_vec());
        let mut spectrum: Vec<Complex32> = self.fft.make_output_vec();
        for frame in samples.windows(input.len()).step_by(self.framing.hop()) {
            let mean = (echosift_simd::sum(frame) / frame.len() as f64) as f32;
            dispatch!(Level::new(), _simd => {
                for ((input, sample), weight) in input.iter_mut().zip(frame).zip(&self.window) {
                    *input = (sample - mean) * weight;
                }
            });
            (self.fft.process_with_scratch(&mut input, &mut spectrum, &mut scratch))
                .expect("the plan sized the buffers");
            dispatch!(Level::new(), _simd => {
                for (sum, bin) in sums.iter_mut().zip(&spectrum) {
                    *sum += f64::from(bin.re).powi(2) + f64::from(bin.im).powi(2);
                }
            });
        }
        count
    }
}
