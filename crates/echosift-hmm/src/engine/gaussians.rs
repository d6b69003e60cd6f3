//! Densities of diagonal Gaussians, and the sums that re-estimate them, on tiles of 64 frames.
//!
//! Both work on `x - mean`. Expanding the square into terms in `x` and `x^2` would take as many
//! multiplications, and cancel for a Gaussian that is far from the origin.

use std::f32::consts::{LN_2, LOG2_E};
use std::f64::consts::{self, TAU};

use echosift_simd::prelude::*;

use super::cache::Scratch;
use super::layout::{OCTAVE, ONE, exp2_near_zero};
use super::wide::{LARGEST_LOG, LEAST_POSTERIOR};
use crate::Mixture;

/// Vectors in a [`Tile`]: enough sums at once to keep the multipliers busy.
pub const COLUMNS: usize = 8;
/// One value of each of 64 frames.
pub type Tile<S> = [f32x8<S>; COLUMNS];

/// Gaussians whose moments share the registers.
const GROUP: usize = 4;
/// Tiles whose weights stay in the first-level cache, and whose moments are summed in `f32`.
const TILES_PER_SUM: usize = 16;

/// `2^x` for `x <= 0`, or `2^-104` if that is more: half the work of a general `exp`.
#[inline(always)]
fn exp2_below_zero<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    // Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 1.5 * OCTAVE;
    // The bits of negative numbers rise with their size, and this minimum needs no multiplier.
    let x = f32x8::from_bits(x.to_bits().min((-104f32).to_bits()));
    let octaves = x + ROUNDER;
    let mantissa = exp2_near_zero(x - (octaves - ROUNDER));
    f32x8::from_bits(mantissa.to_bits() + (octaves.to_bits() << 23))
}

/// One dimension of a Gaussian: `(mean - x) * scale + rest`, squared, is its cost in octaves.
#[derive(Clone, Copy)]
struct Axis {
    mean: f32,
    scale: f32,
    /// Makes up for the rounding of the mean.
    rest: f32,
}

/// A mixture as the kernels read it.
pub struct Gaussians {
    components: usize,
    pub dimensions: usize,
    /// By Gaussian, then dimension.
    axes: Vec<Axis>,
    /// The binary logarithm of each weighted density at its mean.
    peaks: Vec<f32>,
}

/// What is worked out for a tile of frames.
pub struct Densities<'a, S: Simd> {
    /// Each Gaussian's weighted density, times a factor that those of its state share.
    pub terms: &'a mut [Tile<S>],
    /// The sum of each state's terms.
    pub totals: &'a mut [Tile<S>],
}

/// The binary logarithm of a product, with few calls to `log2`.
fn log2_of_product(factors: &[f64]) -> f64 {
    let of_chunk = |chunk: &[f64]| match chunk.iter().product::<f64>() {
        product if product.is_normal() => product.log2(),
        _ => chunk.iter().map(|factor| factor.log2()).sum(),
    };
    factors.chunks(8).map(of_chunk).sum()
}

impl Gaussians {
    pub fn new(mixture: &Mixture) -> Self {
        let (dimensions, variances) = (mixture.dimensions(), mixture.variances());
        let axis = |(&exact, variance): (&f64, &f64)| {
            let (mean, scale) = (exact as f32, (0.5 * consts::LOG2_E / variance).sqrt());
            Axis { mean, scale: scale as f32, rest: ((exact - f64::from(mean)) * scale) as f32 }
        };
        let peak = |(weight, variances): (&f64, &[f64])| {
            let spread = log2_of_product(variances) + dimensions as f64 * TAU.log2();
            (weight.log2() - 0.5 * spread) as f32
        };
        Self {
            components: mixture.components(),
            dimensions,
            axes: mixture.means().iter().zip(variances).map(axis).collect(),
            peaks: mixture.weights().iter().zip(variances.chunks(dimensions)).map(peak).collect(),
        }
    }

    /// How many there are, over all states.
    pub fn len(&self) -> usize {
        self.peaks.len()
    }

    /// Each state's log-density in `logs`, from a tile for each dimension.
    #[simd]
    pub fn logs<S: Simd>(
        &self,
        simd: S,
        values: &[Tile<S>],
        found: Densities<S>,
        logs: &mut [Tile<S>],
    ) {
        self.log2_terms(simd, values, found.terms);
        let states = found.terms.chunks_exact_mut(self.components).zip(found.totals);
        for ((terms, total), logs) in states.zip(logs) {
            let top = largest(terms);
            if let [only] = terms {
                *only = [f32x8::splat(simd, 1.0); COLUMNS];
                *total = *only;
                for (log, top) in logs.iter_mut().zip(top) {
                    *log = top * LN_2;
                }
                continue;
            }
            *total = exponentiate(simd, terms, &top);
            for column in 0..COLUMNS {
                logs[column] = top[column].mul_add(LN_2, vector::ln(total[column]));
            }
        }
    }

    /// Makes each state's total its density over a power of two, which brings the frame's largest
    /// term to between 1/2 and 1. Returns the exponents. This takes no logarithms.
    #[simd]
    pub fn scaled<S: Simd>(&self, simd: S, values: &[Tile<S>], found: Densities<S>) -> Tile<S> {
        self.log2_terms(simd, values, found.terms);
        let mut top = largest(found.terms);
        for top in &mut top {
            *top = top.ceil();
        }
        for (terms, total) in found.terms.chunks_exact_mut(self.components).zip(found.totals) {
            *total = exponentiate(simd, terms, &top);
        }
        top
    }

    /// The binary logarithm of each weighted density.
    #[simd]
    fn log2_terms<S: Simd>(&self, simd: S, values: &[Tile<S>], terms: &mut [Tile<S>]) {
        let gaussians = self.axes.chunks_exact(self.dimensions).zip(&self.peaks);
        for ((axes, &peak), terms) in gaussians.zip(terms) {
            let mut costs = [f32x8::splat(simd, 0.0); COLUMNS];
            for (tile, axis) in values.iter().zip(axes) {
                let mean = f32x8::splat(simd, axis.mean);
                for (cost, &x) in costs.iter_mut().zip(tile) {
                    let distance = (mean - x).mul_add(axis.scale, axis.rest);
                    *cost = distance.mul_add(distance, *cost);
                }
            }
            for (term, cost) in terms.iter_mut().zip(costs) {
                let cost = f32x8::from_bits(cost.to_bits().min((LARGEST_LOG * LOG2_E).to_bits()));
                *term = f32x8::splat(simd, peak) - cost;
            }
        }
    }

    /// Adds tiles of frames to `counts`: for each Gaussian its frames, then for each dimension the
    /// sums of `x - mean` and of its square, where `mean` is rounded to `f32`. A term times its
    /// state's ratio is the Gaussian's posterior.
    #[simd]
    pub fn count<S: Simd>(
        &self,
        simd: S,
        values: &[Tile<S>],
        terms: &[Tile<S>],
        ratios: &[Tile<S>],
        counts: &mut [f64],
    ) {
        let (dimensions, gaussians, zero) = (self.dimensions, self.len(), f32x8::splat(simd, 0.0));
        let (length, tiles) = (1 + 2 * dimensions, values.len() / dimensions);
        let states = gaussians / self.components;
        let mut weights = Scratch::new(TILES_PER_SUM, [[zero; COLUMNS]; GROUP]);
        let mut busy = Vec::with_capacity(TILES_PER_SUM);
        let stride = tiles.div_ceil(tiles.div_ceil(TILES_PER_SUM));
        for first in (0..tiles).step_by(stride) {
            for (group, counts) in counts.chunks_mut(GROUP * length).enumerate() {
                let members: [usize; GROUP] =
                    std::array::from_fn(|member| (group * GROUP + member).min(gaussians - 1));
                let owners = members.map(|gaussian| gaussian / self.components);
                // A state is often absent from a whole tile.
                busy.clear();
                let mut frames = [zero; GROUP];
                for tile in first..tiles.min(first + stride) {
                    let mut any = zero;
                    for (member, weights) in weights[busy.len()].iter_mut().enumerate() {
                        let terms = &terms[tile * gaussians + members[member]];
                        let sum =
                            weigh(simd, terms, &ratios[tile * states + owners[member]], weights);
                        frames[member] += sum;
                        any += sum;
                    }
                    if any.simd_gt(0.0).any_true() {
                        busy.push(&values[tile * dimensions..][..dimensions]);
                    }
                }
                if busy.is_empty() {
                    continue;
                }
                for (counts, frames) in counts.chunks_exact_mut(length).zip(frames) {
                    counts[0] += f64::from(frames.reduce_sum());
                }
                for d in 0..dimensions {
                    let mut means = [0.0; GROUP];
                    for (mean, gaussian) in means.iter_mut().zip(members) {
                        *mean = self.axes[gaussian * dimensions + d].mean;
                    }
                    let sums = moments(simd, &busy, d, &weights, means);
                    for (member, sums) in sums.as_chunks::<2>().0.iter().enumerate() {
                        if let Some([first, second, ..]) =
                            counts.get_mut(member * length + 1 + 2 * d..)
                        {
                            *first += f64::from(sums[0]);
                            *second += f64::from(sums[1]);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn largest<S: Simd>(tiles: &[Tile<S>]) -> Tile<S> {
    let mut top = tiles[0];
    for tile in &tiles[1..] {
        for (top, &value) in top.iter_mut().zip(tile) {
            *top = top.max(value);
        }
    }
    top
}

/// Turns each binary logarithm into its number over `2^top`, and returns their sum.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, terms: &mut [Tile<S>], top: &Tile<S>) -> Tile<S> {
    let mut total = [f32x8::splat(simd, 0.0); COLUMNS];
    for terms in terms {
        for column in 0..COLUMNS {
            terms[column] = exp2_below_zero(terms[column] - top[column]);
            total[column] += terms[column];
        }
    }
    total
}

/// Writes the products of terms and ratios, or zero for those below about [`LEAST_POSTERIOR`], and
/// returns their sum. Bits are rough logarithms, so no subnormal product need be made to find out.
#[inline(always)]
fn weigh<S: Simd>(simd: S, terms: &Tile<S>, ratios: &Tile<S>, weights: &mut Tile<S>) -> f32x8<S> {
    let (zero, least) = (f32x8::splat(simd, 0.0), (LEAST_POSTERIOR.to_bits() + ONE) as i32);
    let mut sums = [zero; 2];
    for column in 0..COLUMNS {
        let (term, ratio) = (terms[column], ratios[column]);
        let enough = i32x8::splat(simd, least) - ratio.bitcast::<i32x8<S>>();
        weights[column] = term.bitcast::<i32x8<S>>().simd_gt(enough).select(term, zero) * ratio;
        sums[column % 2] += weights[column];
    }
    sums[0] + sums[1]
}

/// For each Gaussian of a group, the weighted sums of `x - mean` and of its square in one dimension.
#[inline(always)]
fn moments<S: Simd>(
    simd: S,
    tiles: &[&[Tile<S>]],
    dimension: usize,
    weights: &[[Tile<S>; GROUP]],
    means: [f32; GROUP],
) -> [f32; 2 * GROUP] {
    let mut sums = [f32x8::splat(simd, 0.0); 2 * GROUP];
    for (values, weights) in tiles.iter().zip(weights) {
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
