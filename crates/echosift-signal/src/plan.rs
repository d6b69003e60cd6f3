//! Plans for single Fourier transforms of any length, unscaled.
//!
//! rustfft's planner is generic, so every crate that names it compiles all its algorithms again.
//! These functions are compiled once.

use std::sync::Arc;

use realfft::RealFftPlanner;
pub use realfft::{ComplexToReal, RealToComplex};
pub use rustfft::Fft;
use rustfft::FftPlanner;

/// `X[k] = sum_n x[n] exp(-2 pi i k n / length)`.
#[inline(never)]
pub fn forward(length: usize) -> Arc<dyn Fft<f32>> {
    FftPlanner::new().plan_fft_forward(length)
}

/// `x[n] = sum_k X[k] exp(2 pi i k n / length)`.
#[inline(never)]
pub fn inverse(length: usize) -> Arc<dyn Fft<f32>> {
    FftPlanner::new().plan_fft_inverse(length)
}

/// [`forward`] of real samples, up to half the rate.
#[inline(never)]
pub fn real_forward(length: usize) -> Arc<dyn RealToComplex<f32>> {
    RealFftPlanner::new().plan_fft_forward(length)
}

/// [`inverse`] to real samples.
#[inline(never)]
pub fn real_inverse(length: usize) -> Arc<dyn ComplexToReal<f32>> {
    RealFftPlanner::new().plan_fft_inverse(length)
}
