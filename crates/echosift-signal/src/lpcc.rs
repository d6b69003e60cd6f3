//! Cepstral coefficients of a linear predictor (LPCC), by the autocorrelation method.
//!
//! The predictor's equations magnify rounding errors by the ratio of a frame's power to that of its
//! weakest band, which for ship noise can pass 60 dB. So the correlations are summed in `f32`, and
//! again in `f64` for the frames whose solution shows that to be needed.

use echosift_simd::fearless_simd::{f64x8, mask64x8};
use echosift_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, check_count};
use crate::lanes::{Framer, Lanes, store_rows};
use crate::{FrameFeatures, FrameOptions, Framing, Window};

const HIGHEST_ORDER: usize = 256;
/// White noise, relative to a frame's energy, that keeps the predictor of a pure tone stable.
const RELATIVE_FLOOR: f64 = 1e-13;
/// The energy given to a silent frame: about the rounding noise of 24 bits.
const SILENCE: f64 = 1e-14;
/// The most magnification at which `f32` sums still give coefficients to about 1e-4.
const MOST_MAGNIFICATION: f64 = 300.0;
/// Below this energy, products of samples lose bits to underflow in `f32`.
const LEAST_SINGLE_ENERGY: f64 = 1e-25;

/// All that defines an [`Lpcc`], apart from the sample rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LpccOptions {
    /// The frames.
    pub frames: FrameOptions,
    /// The taper.
    pub window: Window,
    /// How many past samples predict the next.
    pub order: usize,
    /// How many coefficients are kept, counting the zeroth.
    pub coefficients: usize,
    /// Whether each frame loses its mean, so that an offset has no effect.
    pub remove_dc: bool,
}

impl Default for LpccOptions {
    fn default() -> Self {
        let frames = FrameOptions::default();
        Self { frames, window: Window::Hamming, order: 12, coefficients: 13, remove_dc: true }
    }
}

/// A plan for the cepstrum of each frame's all-pole model, `K / (1 + sum_k a[k] z^-k)`.
///
/// The zeroth coefficient is `ln K`, and is the only one that gain moves. The values are those of
/// SPTK's `lpc` followed by `lpc2c`, given `remove_dc` off.
#[derive(Clone, Debug)]
pub struct Lpcc {
    framing: Framing,
    framer: Framer,
    order: usize,
    coefficients: usize,
}

impl Lpcc {
    /// Plans for a sample rate.
    pub fn new(rate: f64, options: &LpccOptions) -> Result<Self> {
        let LpccOptions { frames, window, order, coefficients, remove_dc } = *options;
        check_count("the order of the predictor", order, HIGHEST_ORDER)?;
        check_count("the number of coefficients", coefficients, HIGHEST_ORDER + 1)?;
        let framing = frames.at(rate)?;
        let length = framing.length();
        if length <= order {
            return Err(Error::Data(format!(
                "a frame is {length} samples at {rate} Hz, too few for a predictor of order {order}"
            )));
        }
        let framer = Framer::new(framing.hop(), window.weights(length), remove_dc);
        Ok(Self { framing, framer, order, coefficients })
    }
}

impl FrameFeatures for Lpcc {
    fn framing(&self) -> Framing {
        self.framing
    }

    fn width(&self) -> usize {
        self.coefficients
    }

    fn compute_into(&self, samples: &[f32], rows: &mut [f32]) {
        dispatch!(Level::new(), simd => compute(simd, self, samples, rows));
    }
}

/// The lags whose sums stay in registers during one sweep over a frame.
const LAGS: usize = 13;

#[simd]
fn compute<S: Simd>(simd: S, plan: &Lpcc, samples: &[f32], rows: &mut [f32]) {
    let (length, lags) = (plan.framing.length(), (plan.order + 1).next_multiple_of(LAGS));
    let zero = f64x8::splat(simd, 0.0);
    let (mut frames, mut output) = (Lanes::zeros(length + lags), Lanes::zeros(plan.coefficients));
    let mut halves = [Vec::new(), Vec::new()];
    let mut correlation = vec![zero; lags];
    let (mut predictor, mut cepstrum) = (vec![zero; plan.order + 1], vec![zero; plan.coefficients]);

    for group in plan.framer.groups(samples) {
        plan.framer.load(samples, group.clone(), &mut frames);
        for (sweep, correlation) in correlation.chunks_exact_mut(LAGS).enumerate() {
            let sums = correlate(
                simd,
                &frames[..length],
                &frames[sweep * LAGS..],
                #[inline(always)]
                |lanes| lanes.get(simd),
            );
            for (both, sum) in correlation.iter_mut().zip(sums) {
                let (low, high) = sum.widen();
                *both = low.combine(high);
            }
        }
        let mut error = levinson(simd, &correlation, &mut predictor);
        let trusted = is_trusted(simd, correlation[0], error, &predictor);
        if trusted.any_false() {
            correlate_precisely(simd, &frames, length, trusted, &mut halves, &mut correlation);
            error = levinson(simd, &correlation, &mut predictor);
        }
        to_cepstrum(simd, &predictor, &mut cepstrum);
        cepstrum[0] = error.sqrt();
        for (output, coefficient) in output.iter_mut().zip(&cepstrum) {
            let (low, high) = coefficient.split();
            output.set(low.narrow(high));
        }
        let gain = output[0].get(simd).clamp(f32::MIN_POSITIVE, f32::MAX);
        output[0].set(vector::ln(gain));
        store_rows(&output, group, rows);
    }
}

/// `sum_n frame[n] later[n + lag]` for each lag.
#[simd]
fn correlate<S: Simd, T, V: SimdFloat<S>>(
    simd: S,
    frame: &[T],
    later: &[T],
    load: impl Fn(&T) -> V,
) -> [V; LAGS] {
    let mut sums = [V::splat(simd, 0u8.into()); LAGS];
    for (sample, later) in frame.iter().zip(later.windows(LAGS)) {
        let sample = load(sample);
        for (sum, later) in sums.iter_mut().zip(later) {
            *sum = sample.mul_add(load(later), *sum);
        }
    }
    sums
}

/// Whether `f32` sums were good enough. The weakest band has about the power `error / sum(a^2)`.
#[simd]
fn is_trusted<S: Simd>(simd: S, energy: f64x8<S>, error: f64x8<S>, a: &[f64x8<S>]) -> mask64x8<S> {
    let mut norm = f64x8::splat(simd, 1.0);
    for a in &a[1..] {
        norm = a.mul_add(*a, norm);
    }
    (energy * norm).simd_lt(error * MOST_MAGNIFICATION) & energy.simd_gt(LEAST_SINGLE_ENERGY)
}

/// Sums the correlations again in `f64`, except in the lanes to `keep`. `halves` is working space.
#[simd]
fn correlate_precisely<S: Simd>(
    simd: S,
    frames: &[Lanes],
    length: usize,
    keep: mask64x8<S>,
    halves: &mut [Vec<f64x4<S>>; 2],
    correlation: &mut [f64x8<S>],
) {
    halves.iter_mut().for_each(|half| half.resize(frames.len(), f64x4::splat(simd, 0.0)));
    let [low, high] = halves;
    for ((sample, low), high) in frames.iter().zip(&mut *low).zip(&mut *high) {
        (*low, *high) = sample.get(simd).widen();
    }
    for (sweep, correlation) in correlation.chunks_exact_mut(LAGS).enumerate() {
        let low = correlate(simd, &low[..length], &low[sweep * LAGS..], Clone::clone);
        let high = correlate(simd, &high[..length], &high[sweep * LAGS..], Clone::clone);
        for ((both, low), high) in correlation.iter_mut().zip(low).zip(high) {
            *both = keep.select(*both, low.combine(high));
        }
    }
}

/// Solves for `a[1..]` by Levinson's recursion, and returns the energy `K^2` left unpredicted.
#[simd]
fn levinson<S: Simd>(simd: S, correlation: &[f64x8<S>], a: &mut [f64x8<S>]) -> f64x8<S> {
    let silent = correlation[0].simd_eq(0.0);
    let mut error =
        silent.select(f64x8::splat(simd, SILENCE), correlation[0] * (1.0 + RELATIVE_FLOOR));
    for order in 1..a.len() {
        let mut residue = correlation[order];
        for k in 1..order {
            residue = a[k].mul_add(correlation[order - k], residue);
        }
        let reflection = -residue / error;
        // Only rounding can bring a reflection to 1; that step then adds nothing.
        let reflection = reflection.abs().simd_lt(1.0).select(reflection, f64x8::splat(simd, 0.0));
        for k in 1..=order / 2 {
            let (front, back) = (a[k], a[order - k]);
            a[k] = reflection.mul_add(back, front);
            a[order - k] = reflection.mul_add(front, back);
        }
        a[order] = reflection;
        error -= error * reflection * reflection;
    }
    error
}

/// `c[m] = -a[m] - sum_k (k / m) c[k] a[m - k]`, for `m` from 1.
#[simd]
fn to_cepstrum<S: Simd>(simd: S, a: &[f64x8<S>], c: &mut [f64x8<S>]) {
    let zero = f64x8::splat(simd, 0.0);
    for m in 1..c.len() {
        let mut sum = zero;
        for k in m.saturating_sub(a.len() - 1).max(1)..m {
            sum = (c[k] * k as f64).mul_add(a[m - k], sum);
        }
        c[m] = sum.mul_sub(-1.0 / m as f64, a.get(m).copied().unwrap_or(zero));
    }
}
