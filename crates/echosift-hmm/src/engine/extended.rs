//! Extended-range probabilities: each has an exponent of its own, in a second `f32`.
//!
//! Densities of many dimensions put states thousands of nats apart, and in a banded chain the one
//! behind may be the only way on. These numbers have the range of logarithms, but their sums need
//! no `exp`: aligning two of them is an integer addition.

use std::f32::consts::{LN_2, LOG2_E};

use echosift_simd::prelude::*;

use super::backward::Smoothing;
use super::float::{EXPONENT, LEAST_POSTERIOR, OCTAVE, ONE, Vector, exp2_near_zero, halved};
use super::forward::{Arithmetic, Mask};
use super::layout::Layout;
use super::transitions::{Edges, Tap};

/// A term further behind the largest of its sum counts as this far behind. The product of two such
/// is still a normal number, and what it lends to an impossible state is well under
/// [`LEAST_POSTERIOR`].
const FURTHEST: f32 = -60.0 * OCTAVE;

/// See the module.
pub struct Extended;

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

impl<S: Simd, L: Layout<S>> Arithmetic<S, L> for Extended {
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
        let taps = &edges.taps[L::taps(edges, block)];
        let mut tops = [L::V::splat(simd, f32::NEG_INFINITY); 2];
        for (at, tap) in taps.iter().enumerate() {
            let exponent = L::state(alpha, L::other(tap, at), |number| &number.exponent);
            for (index, top) in tops[..L::BLOCK].iter_mut().enumerate() {
                *top = top.max(exponent + L::weight(simd, &tap.exponent, index));
            }
        }
        let finite_tops = [finite(tops[0]), finite(tops[1])];
        // Even a sum of no terms has a mantissa that can be divided by.
        let mut sums = [L::V::splat(simd, halved(60)); 2];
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
impl<S: Simd, L: Layout<S>> Smoothing<S, L> for Extended {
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
