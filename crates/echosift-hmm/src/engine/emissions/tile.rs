//! Frames in blocks of 64, as the kernels of the densities take them.

use std::f32::consts::LOG2_E;
use std::f64::consts::TAU;

use echosift_simd::prelude::*;

use crate::engine::float::LARGEST_LOG;

/// Vectors in a [`Tile`]: enough sums at once to keep the multipliers busy.
pub const COLUMNS: usize = 8;
/// One value of each of 64 frames.
pub type Tile<S> = [f32x8<S>; COLUMNS];
/// Components whose moments share the registers.
pub const GROUP: usize = 4;

/// Frames, with their posteriors under a group of components.
#[derive(Clone, Copy)]
pub struct Weighted<'a, S: Simd> {
    /// The components. A last group that is short repeats its last.
    pub members: [usize; GROUP],
    pub dimensions: usize,
    /// For each block of frames, a tile a dimension.
    pub values: &'a [Tile<S>],
    /// For each block, a tile a member.
    pub weights: &'a [[Tile<S>; GROUP]],
}

/// The binary logarithm of a weighted Gaussian at its mean. The product of `variances` is the
/// determinant of its covariance.
pub fn log2_peak(weight: f64, variances: &[f64]) -> f32 {
    let spread = log2_of_product(variances) + variances.len() as f64 * TAU.log2();
    (weight.log2() - 0.5 * spread) as f32
}

/// The binary logarithm of a product, with few calls to `log2`.
fn log2_of_product(factors: &[f64]) -> f64 {
    let of_chunk = |chunk: &[f64]| match chunk.iter().product::<f64>() {
        product if product.is_normal() => product.log2(),
        _ => chunk.iter().map(|factor| factor.log2()).sum(),
    };
    factors.chunks(8).map(of_chunk).sum()
}

/// `peak - cost`, where a cost counts for no more than [`LARGEST_LOG`].
#[inline(always)]
pub fn below_peak<S: Simd>(simd: S, peak: f32, costs: Tile<S>, terms: &mut Tile<S>) {
    for (term, cost) in terms.iter_mut().zip(costs) {
        let cost = f32x8::from_bits(cost.to_bits().min((LARGEST_LOG * LOG2_E).to_bits()));
        *term = f32x8::splat(simd, peak) - cost;
    }
}

/// Adds to each member's `sums`, after its first, the weighted sums of `x - centre` and of its
/// square, for each dimension in turn. `centre` is given a component and a dimension.
#[inline(always)]
pub fn add_moments<S: Simd>(
    simd: S,
    frames: Weighted<S>,
    centre: impl Fn(usize, usize) -> f32,
    sums: &mut [f64],
) {
    let dimensions = frames.dimensions;
    for d in 0..dimensions {
        let mut centres = [0.0; GROUP];
        for (value, component) in centres.iter_mut().zip(frames.members) {
            *value = centre(component, d);
        }
        let found = moments(simd, frames, d, centres);
        for (sums, found) in sums.chunks_exact_mut(1 + 2 * dimensions).zip(found.chunks_exact(2)) {
            sums[1 + 2 * d] += f64::from(found[0]);
            sums[2 + 2 * d] += f64::from(found[1]);
        }
    }
}

/// The two sums of each member in one dimension.
#[inline(always)]
fn moments<S: Simd>(
    simd: S,
    frames: Weighted<S>,
    dimension: usize,
    means: [f32; GROUP],
) -> [f32; 2 * GROUP] {
    let mut sums = [f32x8::splat(simd, 0.0); 2 * GROUP];
    for (values, weights) in frames.values.chunks_exact(frames.dimensions).zip(frames.weights) {
        for (column, &x) in values[dimension].iter().enumerate() {
            for member in 0..GROUP {
                let offset = x - means[member];
                let weighted = offset * weights[member][column];
                sums[2 * member] += weighted;
                sums[2 * member + 1] = weighted.mul_add(offset, sums[2 * member + 1]);
            }
        }
    }
    let [a, b, c, d, e, f, g, h] = vector::transpose(sums);
    (((a + b) + (c + d)) + ((e + f) + (g + h))).to_array()
}
