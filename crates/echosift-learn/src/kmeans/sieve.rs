//! The nearest centre by products of 16-bit integers, which run at nearly twice the speed of floats.
//!
//! The nearest centre has the least `|c|^2 / 2 - c.x`. For any `h`, that is the product of `(x, h)`
//! and `(-c, |c|^2 / 2h)`. Both are scaled to a fixed length and rounded, which moves the product
//! by no more than a known margin. A centre that leads by more than that is certainly the nearest.

use std::ops::RangeInclusive;

use echosift_simd::prelude::*;
use fearless_simd::{i16x32, i32x16};

use super::block::LANES;
use crate::ROUNDER;

/// A tile of 16 points by 4 centres keeps its sums and products in registers.
const TILE: usize = 4;
/// The length of a rounded vector. The difference of two products fits in 31 bits.
const LENGTH: f32 = 32_000.0;
/// With fewer centres, rounding the points costs more than it saves.
const FEWEST_CENTRES: usize = 24;
/// With fewer columns the same holds; with more, rounding could make the products overflow.
const COLUMNS: RangeInclusive<usize> = 8..=1 << 16;

/// The pairs of columns in a rounded vector.
pub fn depth(width: usize) -> usize {
    width / 2 + 1
}

/// The rounded centres.
pub struct Sieve {
    /// `h`: half the length of the longest centre, which makes the margin least.
    height: f32,
    /// Two 16-bit values in each, by tile and pair of columns.
    pairs: Vec<[i32; TILE]>,
    /// The low bits of a product, which are replaced by the index of its centre.
    index_bits: i32,
    /// The lead that leaves no doubt.
    margin: i32,
}

impl Sieve {
    /// The sieve for centres that lie around zero, if one is of use.
    pub fn new(centres: &[f32], width: usize) -> Option<Self> {
        let (count, depth) = (centres.len() / width, depth(width));
        let norms: Vec<_> =
            centres.chunks_exact(width).map(|centre| echosift_simd::dot(centre, centre)).collect();
        let longest = norms.iter().copied().fold(0.0, f32::max).sqrt();
        // Outside this range of lengths, squares may overflow or lose their precision.
        if count < FEWEST_CENTRES || !COLUMNS.contains(&width) || !(1e-12..1e12).contains(&longest)
        {
            return None;
        }
        let scale = LENGTH / (std::f32::consts::SQRT_2 * longest);
        let round = |value: f32| i32::from((value * scale + ROUNDER).to_bits() as u16);
        // The padding is `(0, LENGTH)`, whose product is positive and above that of some centre.
        let mut pairs = vec![[0; TILE]; count.div_ceil(TILE) * depth];
        let last = pairs.len() - 1;
        pairs[last][(count - 1) % TILE + 1..].fill((LENGTH as i32) << (16 * (width % 2)));
        for (index, (centre, norm)) in centres.chunks_exact(width).zip(norms).enumerate() {
            let values = centre.iter().map(|value| -value).chain([norm / longest]);
            for (column, value) in values.enumerate() {
                pairs[index / TILE * depth + column / 2][index % TILE] |=
                    round(value) << (16 * (column % 2));
            }
        }
        // In each of two products, rounding moves each of two vectors by up to 1/2 a column.
        let columns = width as f32 + 1.0;
        let rounding = 2.05 * columns.sqrt() * LENGTH;
        // What the search in floats may be out by, so that it would always agree.
        let float_error = 4.0 * (columns + 2.0) * f32::EPSILON * LENGTH * LENGTH;
        let index_bits = i32::try_from(count.next_power_of_two() - 1).ok()?;
        let margin = ((rounding + float_error) as i32).checked_add(index_bits)?;
        Some(Self { height: longest / 2.0, pairs, index_bits, margin })
    }

    /// Each rounded point's likely centre, and a bit for each point of which that is in doubt.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, simd: S, rounded: &[i16x32<S>]) -> ([i32; LANES], u64) {
        let mut least = i32x16::splat(simd, i32::MAX);
        let (mut second, mut index) = (least, i32x8::splat(simd, 0));
        for tile in self.pairs.chunks_exact(rounded.len()) {
            let mut sums = products(rounded[0], tile[0]);
            for (&columns, &pairs) in rounded[1..].iter().zip(&tile[1..]) {
                for (sum, product) in sums.iter_mut().zip(products(columns, pairs)) {
                    *sum += product;
                }
            }
            for sum in sums {
                let marked = (sum & !self.index_bits) | index.combine(index);
                second = second.min(least.max(marked));
                least = least.min(marked);
                index += 1;
            }
        }
        ((least & self.index_bits).to_array(), (second - least).simd_le(self.margin).to_bitmask())
    }

    /// Scales each `(x, h)` to [`LENGTH`], and packs its columns in pairs.
    #[inline(always)]
    pub fn round<S: Simd>(&self, simd: S, columns: &[f32x16<S>], rounded: &mut [i16x32<S>]) {
        let (zero, height) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, self.height));
        let (pairs, odd) = columns.as_chunks();
        let last = if let [odd] = *odd { [odd, height] } else { [height, zero] };
        let mut squares = [last[0] * last[0], last[1] * last[1]];
        for &[low, high] in pairs {
            squares = [low.mul_add(low, squares[0]), high.mul_add(high, squares[1])];
        }
        let scale = f32x16::splat(simd, LENGTH) / (squares[0] + squares[1]).sqrt();
        for (rounded, &pair) in rounded.iter_mut().zip(pairs) {
            *rounded = pack(pair, scale);
        }
        rounded[pairs.len()] = pack(last, scale);
    }
}

#[inline(always)]
fn pack<S: Simd>([low, high]: [f32x16<S>; 2], scale: f32x16<S>) -> i16x32<S> {
    let low = low.mul_add(scale, ROUNDER).to_bits() & 0xffff;
    (low | high.mul_add(scale, ROUNDER).to_bits() << 16).bitcast()
}

/// The share of a pair of columns in the products with a tile of centres.
#[inline(always)]
fn products<S: Simd>(columns: i16x32<S>, pairs: [i32; TILE]) -> [i32x16<S>; TILE] {
    let mut products = [i32x16::splat(columns.simd, 0); TILE];
    for (product, pair) in products.iter_mut().zip(pairs) {
        *product =
            columns.pairwise_dot_product(i32x16::splat(columns.simd, pair).bitcast::<i16x32<S>>());
    }
    products
}
