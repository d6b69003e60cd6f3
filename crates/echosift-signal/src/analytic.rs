//! Whole-clip conditioning: the offset, the analytic signal and the envelope.

use num_complex::Complex32;
use rustfft::FftPlanner;

/// Subtracts the mean of real samples.
pub fn remove_dc(samples: &mut [f32]) {
    let mean = (echosift_simd::sum(samples) / samples.len() as f64) as f32;
    samples.iter_mut().for_each(|sample| *sample -= mean);
}

/// The samples plus `i` times their Hilbert transform, as SciPy's `hilbert` gives them.
///
/// The clip is taken as periodic, so a loud start shows faintly at the end. Lengths with small
/// prime factors are fastest.
pub fn analytic(samples: &[f32]) -> Vec<Complex32> {
    let length = samples.len();
    if length == 0 {
        return Vec::new();
    }
    let mut values: Vec<_> =
        samples.iter().map(|&sample| Complex32::from(sample / length as f32)).collect();
    // The inverse transform is the forward one between two conjugations, which saves a plan.
    let fft = FftPlanner::new().plan_fft_forward(length);
    fft.process(&mut values);
    values[1..length.div_ceil(2)].iter_mut().for_each(|bin| *bin = 2.0 * bin.conj());
    values[length / 2 + 1..].fill(Complex32::ZERO);
    fft.process(&mut values);
    values.iter_mut().zip(samples).for_each(|(value, &re)| *value = Complex32::new(re, -value.im));
    values
}

/// The magnitude of the [`analytic`] signal.
pub fn envelope(samples: &[f32]) -> Vec<f32> {
    analytic(samples).iter().map(|value| value.norm_sqr().sqrt()).collect()
}
