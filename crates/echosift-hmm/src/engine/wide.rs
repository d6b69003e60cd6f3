//! Probabilities with an exponent of their own, in a second `f32`.
//!
//! Densities of many dimensions put states thousands of nats apart, and in a banded chain the one
//! behind may be the only way on. These numbers have the range of logarithms, but their sums need
//! no `exp`: aligning two of them is an integer addition.

use std::f32::consts::{LN_2, LOG2_E};

use echosift_simd::prelude::*;

use super::backward::Smoothing;
use super::edges::{Edges, Tap};
use super::forward::{Arithmetic, Mask};
use super::layout::{EXPONENT, Layout, OCTAVE, ONE, Vector, exp2_near_zero, halved};

/// Finite log-likelihoods are held within this many nats of 0, so that exponents do not overflow.
pub const LARGEST_LOG: f32 = 1e25;
/// A term further behind the largest of its sum counts as this far behind. The product of two such
/// is still a normal number.
const FURTHEST: f32 = -60.0 * OCTAVE;
/// A smaller posterior is 0. This is well above what [`FURTHEST`] lends to an impossible state.
pub const LEAST_POSTERIOR: f32 = halved(45);

/// See the module.
pub struct Wide;

/// `mantissa * 2^(exponent / OCTAVE)`. Zero has the exponent minus infinity.
#[derive(Clone, Copy)]
pub struct Number<V> {
    mantissa: V,
    exponent: V,
}

/// A state in a frame.
#[derive(Clone, Copy)]
pub struct Kept<V> {
    alpha: Number<V>,
    predicted: Number<V>,
}

/// An exponent that can be subtracted, even from minus infinity.
#[inline(always)]
fn finite<S: Simd, V: Vector<S>>(exponent: V) -> V {
    exponent.max(f32::MIN)
}

/// `mantissa * 2^(exponent - top)` as a plain number, where `top` is finite and no smaller.
#[inline(always)]
fn aligned<S: Simd, V: Vector<S>>(mantissa: V, exponent: V, top: V) -> V {
    mantissa.scaled((exponent - top).max(FURTHEST))
}

/// The same number, with a mantissa from 1 to 2.
#[inline(always)]
fn normalised<S: Simd, V: Vector<S>>(mantissa: V, exponent: V) -> Number<V> {
    let exponent = exponent + mantissa.exponent();
    Number { mantissa: V::from_bits(mantissa.to_bits() & !EXPONENT | ONE), exponent }
}

/// `e^log`, with a mantissa near 1.
#[inline(always)]
fn from_log<S: Simd, V: Vector<S>>(log: V) -> Number<V> {
    let octaves = (log * LOG2_E).round_ties_even();
    // The rest is NaN for minus infinity, and out of range where `log` is no more exact than that.
    let rest = log.mul_sub(LOG2_E, octaves).max_precise(-0.6).min(0.6);
    Number { mantissa: exp2_near_zero(rest), exponent: octaves * OCTAVE }
}

/// Whether a transition is so probable that it can be a plain factor: the terms of a sum over such
/// transitions are aligned by `alpha` alone, once for all the states of a block.
pub fn is_sturdy(probability: f32) -> bool {
    probability >= halved(70)
}

/// The sums over a block's sturdy taps, or nothing if the exponents are so large that they round.
/// The way back must then find the very exponents that the way forward did.
#[inline(always)]
fn sturdy_sums<S: Simd, L: Layout<S>>(
    simd: S,
    taps: &[Tap<L::Weights>],
    alpha: &[Number<L::V>],
) -> Option<[Number<L::V>; 2]> {
    let mut top = L::V::splat(simd, f32::NEG_INFINITY);
    for tap in taps {
        top = top.max(alpha[tap.other as usize].exponent);
    }
    if top.abs().simd_gt(OCTAVE * OCTAVE).any_true() {
        return None;
    }
    let mut sums = [L::V::splat(simd, halved(120)); 2];
    for tap in taps {
        let from = alpha[tap.other as usize];
        let term = from.mantissa.scaled((from.exponent - top).max(-105.0 * OCTAVE));
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = term.mul_add(L::weight(simd, &tap.plain, index), *sum);
        }
    }
    Some([normalised(sums[0], top), normalised(sums[1], top)])
}

impl<S: Simd, L: Layout<S>> Arithmetic<S, L> for Wide {
    type Number = Number<L::V>;
    type Kept = Kept<L::V>;
    const NATS: f64 = std::f64::consts::LN_2 / OCTAVE as f64;

    #[inline(always)]
    fn weight(simd: S, tap: &Tap<L::Weights>, index: usize) -> Number<L::V> {
        let mantissa = L::weight(simd, &tap.mantissa, index).max(1.0);
        Number { mantissa, exponent: L::weight(simd, &tap.exponent, index) }
    }

    #[inline(always)]
    fn choose(mask: Mask<S, L>, yes: Number<L::V>, no: Number<L::V>) -> Number<L::V> {
        let mantissa = mask.select(yes.mantissa, no.mantissa);
        Number { mantissa, exponent: mask.select(yes.exponent, no.exponent) }
    }

    #[inline(always)]
    fn size(alpha: &[Number<L::V>]) -> (L::V, L::V) {
        let top = L::largest(alpha, |number| &number.exponent);
        (top, finite(top))
    }

    #[inline(always)]
    fn absorb(predicted: Number<L::V>, log: L::V, top: L::V) -> (Number<L::V>, Kept<L::V>) {
        let emission = from_log(log);
        let exponent = (predicted.exponent - top) + emission.exponent;
        let alpha = normalised(predicted.mantissa * emission.mantissa, exponent);
        (alpha, Kept { alpha, predicted })
    }

    #[inline(always)]
    fn predict(
        simd: S,
        edges: &Edges<L::Weights>,
        block: usize,
        alpha: &[Number<L::V>],
    ) -> [Number<L::V>; 2] {
        let mut taps = &edges.taps[L::taps(edges, block)];
        // Even a sum of no terms has a mantissa that can be divided by.
        let mut first = [Number {
            mantissa: L::V::splat(simd, 1.0),
            exponent: L::V::splat(simd, f32::NEG_INFINITY),
        }; 2];
        if !L::PAIR && L::STATES == 1 {
            let (sturdy, frail) =
                edges.sturdy_first[L::taps(edges, block)].split_at(edges.sturdy[block]);
            match sturdy_sums::<S, L>(simd, sturdy, alpha) {
                Some(sums) if frail.is_empty() => return sums,
                Some(sums) => (first, taps) = (sums, frail),
                None => {}
            }
        }
        let mut tops = [first[0].exponent, first[1].exponent];
        for (at, tap) in taps.iter().enumerate() {
            let exponent = L::state(alpha, L::other(tap, at), |number| &number.exponent);
            for (index, top) in tops[..L::BLOCK].iter_mut().enumerate() {
                *top = top.max(exponent + L::weight(simd, &tap.exponent, index));
            }
        }
        let finite_tops = [finite(tops[0]), finite(tops[1])];
        let mut sums = [
            aligned(first[0].mantissa, first[0].exponent, finite_tops[0]),
            aligned(first[1].mantissa, first[1].exponent, finite_tops[1]),
        ];
        for (at, tap) in taps.iter().enumerate() {
            let mantissa = L::state(alpha, L::other(tap, at), |number| &number.mantissa);
            let exponent = L::state(alpha, L::other(tap, at), |number| &number.exponent);
            for index in 0..L::BLOCK {
                let exponent = exponent + L::weight(simd, &tap.exponent, index);
                let term = aligned(mantissa, exponent, finite_tops[index]);
                sums[index] = term.mul_add(L::weight(simd, &tap.mantissa, index), sums[index]);
            }
        }
        [
            Number { mantissa: sums[0], exponent: tops[0] },
            Number { mantissa: sums[1], exponent: tops[1] },
        ]
    }

    #[inline(always)]
    fn total(alpha: &[Number<L::V>]) -> L::V {
        let top = L::largest(alpha, |number| &number.exponent);
        let mut total = L::V::splat(top.token(), 0.0);
        for number in alpha {
            total += aligned(number.mantissa, number.exponent, finite(top));
        }
        top.mul_add(LN_2 / OCTAVE, vector::ln(L::sum(total)))
    }

    fn log(number: &Number<L::V>, lane: usize) -> f64 {
        let nats = f64::from(number.exponent[lane]) * <Self as Arithmetic<S, L>>::NATS;
        nats + f64::from(number.mantissa[lane]).ln()
    }
}

/// The weight is `gamma` itself.
impl<S: Simd, L: Layout<S>> Smoothing<S, L> for Wide {
    #[inline(always)]
    fn last(_: S, kept: &[Kept<L::V>], weights: &mut [L::V]) {
        let top = finite(L::largest(kept, |kept| &kept.alpha.exponent));
        for (weight, Kept { alpha, .. }) in weights.iter_mut().zip(kept) {
            *weight = aligned(alpha.mantissa, alpha.exponent, top);
        }
    }

    #[inline(always)]
    fn posterior(_: &Kept<L::V>, weight: L::V) -> L::V {
        weight.simd_lt(LEAST_POSTERIOR).select(L::V::splat(weight.token(), 0.0), weight)
    }

    /// The exponent is that of `predicted`, to be subtracted.
    #[inline(always)]
    fn ratio(kept: &Kept<L::V>, weight: L::V) -> Number<L::V> {
        let mantissa = <Self as Smoothing<S, L>>::posterior(kept, weight) / kept.predicted.mantissa;
        Number { mantissa, exponent: finite(kept.predicted.exponent) }
    }

    #[inline(always)]
    fn pull(
        taps: &[Tap<L::Weights>],
        kept: &[Kept<L::V>],
        ratios: &[Number<L::V>],
        counted: L::V,
        sums: &mut [f32x8<S>],
    ) -> [L::V; 2] {
        let simd = counted.token();
        let mut weights = [L::V::splat(simd, 0.0); 2];
        for (at, (tap, sums)) in taps.iter().zip(sums.chunks_exact_mut(L::BLOCK)).enumerate() {
            let ratio = L::state(ratios, L::other(tap, at), |number| &number.mantissa);
            let top = L::state(ratios, L::other(tap, at), |number| &number.exponent);
            for index in 0..L::BLOCK {
                let alpha = kept[index].alpha;
                let exponent = alpha.exponent + L::weight(simd, &tap.exponent, index);
                let share = ratio * L::weight(simd, &tap.mantissa, index);
                let flow = share * aligned(alpha.mantissa, exponent, top);
                weights[index] += flow;
                sums[index] = flow.add_products(counted, sums[index]);
            }
        }
        weights
    }

    fn count(sum: f64, _: f64) -> f64 {
        sum
    }
}
