//! Probabilities as plain `f32`, scaled frame by frame (Rabiner): the fastest arithmetic, and a
//! checked one.
//!
//! What underflows changes a prediction by at most about [`NEGLIGIBLE`]. So while every prediction
//! is at least [`TRUSTED`], all are right to rounding. Otherwise the work is redone in
//! [`Extended`](super::extended::Extended).

use std::f64::consts::LN_2;

use echosift_simd::prelude::*;

use super::backward::Smoothing;
use super::float::{EXPONENT, NEGLIGIBLE, OCTAVE, ONE, Vector, halved};
use super::forward::{Arithmetic, Mask};
use super::layout::Layout;
use super::transitions::{Edges, Tap};

/// See the module.
pub const TRUSTED: f32 = halved(72);
/// Two transitions of this probability in a row leave a prediction far above [`TRUSTED`].
pub const WITHIN_REACH: f64 = halved(24) as f64;
/// Added to products so that none is subnormal, which some processors take a hundred cycles over.
pub const FLOOR: f32 = halved(120);

/// [`narrow`](super::float::narrow) in each lane.
#[inline(always)]
pub fn narrow_eight<S: Simd>(simd: S, probabilities: &[f64; 8]) -> f32x8<S> {
    let (low, high) = fearless_simd::f64x8::load_array_ref(simd, probabilities).split();
    let narrowed = low.narrow(high);
    narrowed.simd_lt(NEGLIGIBLE).select(f32x8::splat(simd, 0.0), narrowed)
}

/// One over the power of two at or below a positive number.
#[inline(always)]
pub fn inverse_power<S: Simd, V: Vector<S>>(value: V) -> V {
    V::from_bits(((value.to_bits() & EXPONENT) ^ EXPONENT) - (EXPONENT - 2 * ONE))
}

/// The exponent of that power, as the bits of a signed number.
#[inline(always)]
pub fn octaves<S: Simd, V: Vector<S>>(value: V) -> V::Bits {
    (value.to_bits() >> 23) - (ONE >> 23)
}

/// See the module.
pub struct Scaled;

/// A state in a frame.
#[derive(Clone, Copy)]
pub struct Kept<V> {
    alpha: V,
    /// `alpha / predicted`.
    emission: V,
}

impl<S: Simd, L: Layout<S>> Arithmetic<S, L> for Scaled {
    type Number = L::V;
    type Kept = Kept<L::V>;
    const LOGS: bool = false;
    // With two states, scaling is a third of the work.
    const PERIOD: usize = if L::PAIR { 4 } else { 1 };
    const NATS: f64 = LN_2 / OCTAVE as f64;

    #[inline(always)]
    fn weight(simd: S, tap: &Tap<L::Weights>, index: usize) -> L::V {
        L::weight(simd, &tap.plain, index)
    }

    #[inline(always)]
    fn choose(mask: Mask<S, L>, yes: L::V, no: L::V) -> L::V {
        mask.select(yes, no)
    }

    /// Sizes are powers of two, which need no division and no logarithm.
    #[inline(always)]
    fn size(alpha: &[L::V]) -> (L::V, L::V) {
        let top = L::largest(alpha, |value| value);
        (top.exponent(), inverse_power(top))
    }

    #[inline(always)]
    fn absorb(predicted: L::V, emission: L::V, scale: L::V) -> (L::V, Kept<L::V>) {
        let emission = emission * scale;
        let alpha = predicted.mul_add(emission, FLOOR);
        (alpha, Kept { alpha, emission })
    }

    #[inline(always)]
    fn predict(simd: S, edges: &Edges<L::Weights>, block: usize, alpha: &[L::V]) -> [L::V; 2] {
        // Two sets of sums hide the latency of an addition.
        let mut sums = [[L::V::splat(simd, FLOOR); 2]; 2];
        for pair in edges.taps[L::taps(edges, block)].as_chunks::<2>().0 {
            for (half, tap) in pair.iter().enumerate() {
                let from = L::state(alpha, L::other(tap, half), |value| value);
                let sums = &mut sums[if L::PAIR { 0 } else { half }];
                for (index, sum) in sums[..L::BLOCK].iter_mut().enumerate() {
                    *sum = from.mul_add(L::weight(simd, &tap.plain, index), *sum);
                }
            }
        }
        let [even, odd] = sums;
        if L::PAIR { even } else { [even[0] + odd[0], even[1] + odd[1]] }
    }

    #[inline(always)]
    fn underflows(underflowed: Mask<S, L>, predicted: &[L::V]) -> Mask<S, L> {
        let mut least = predicted[0];
        for &value in &predicted[1..] {
            least = least.min(value);
        }
        underflowed | least.simd_lt(TRUSTED)
    }

    #[inline(always)]
    fn total(alpha: &[L::V]) -> L::V {
        let mut total = alpha[0];
        for &value in &alpha[1..] {
            total += value;
        }
        vector::ln(L::sum(total))
    }

    fn log(number: &L::V, lane: usize) -> f64 {
        f64::from(number[lane]).ln()
    }
}

/// The weight is `gamma / alpha`, the textbook's scaled `beta`.
impl<S: Simd, L: Layout<S>> Smoothing<S, L> for Scaled {
    #[inline(always)]
    fn last(simd: S, _: &[Kept<L::V>], weights: &mut [L::V]) {
        weights.fill(L::V::splat(simd, 1.0));
    }

    #[inline(always)]
    fn posterior(kept: &Kept<L::V>, weight: L::V) -> L::V {
        kept.alpha.mul_add(weight, FLOOR)
    }

    #[inline(always)]
    fn ratio(kept: &Kept<L::V>, weight: L::V) -> L::V {
        kept.emission.mul_add(weight, FLOOR)
    }

    /// Flows leave out the transition's probability, which is the same in every frame.
    #[inline(always)]
    fn pull(
        taps: &[Tap<L::Weights>],
        kept: &[Kept<L::V>],
        ratios: &[L::V],
        counted: L::V,
        sums: &mut [f32x8<S>],
    ) -> [L::V; 2] {
        let simd = counted.token();
        let alpha = [kept[0].alpha * counted, kept[L::BLOCK - 1].alpha * counted];
        let mut weights = [L::V::splat(simd, FLOOR); 2];
        for (at, (tap, sums)) in taps.iter().zip(sums.chunks_exact_mut(L::BLOCK)).enumerate() {
            let ratio = L::state(ratios, L::other(tap, at), |value| value);
            for index in 0..L::BLOCK {
                weights[index] = ratio.mul_add(L::weight(simd, &tap.plain, index), weights[index]);
                sums[index] = ratio.add_products(alpha[index], sums[index]);
            }
        }
        weights
    }

    fn count(sum: f64, probability: f64) -> f64 {
        sum * probability
    }
}
