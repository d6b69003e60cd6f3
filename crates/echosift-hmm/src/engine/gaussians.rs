//! Densities of diagonal Gaussians, and the sums that re-estimate them, on tiles of sixteen frames.
//!
//! Both work on `x - mean`. Expanding the square into terms in `x` and `x^2` would take as many
//! multiplications, and cancel for a Gaussian that is far from the origin.

use std::f32::consts::LOG2_E;
use std::f64::consts::TAU;

use echosift_simd::prelude::*;

use super::cache::Scratch;
use super::layout::{OCTAVE, exp2_near_zero};
use super::wide::{LARGEST_LOG, LEAST_POSTERIOR};
use crate::Mixture;

/// Gaussians whose sums share the registers.
const GROUP: usize = 4;

/// Dimensions whose frames stay in the first-level cache while every Gaussian counts them.
const SLAB: usize = 7;

/// `e^x` for `x <= 0`, or `e^-50` if that is more: half the work of a general `exp`.
#[inline(always)]
fn exp_below_zero<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 1.5 * OCTAVE;
    let x = x.max(-50.0);
    let octaves = x.mul_add(LOG2_E, ROUNDER);
    let mantissa = exp2_near_zero(x.mul_sub(LOG2_E, octaves - ROUNDER));
    f32x16::from_bits(mantissa.to_bits() + (octaves.to_bits() << 23))
}

/// One dimension of a Gaussian: `(x - mean) * scale + rest`, squared, is its cost in nats.
#[derive(Clone, Copy, Default)]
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
    /// By group, then dimension.
    axes: Vec<[Axis; GROUP]>,
    /// The logarithm of each weighted density at its mean.
    peaks: Vec<[f32; GROUP]>,
}

impl Gaussians {
    pub fn new(mixture: &Mixture) -> Self {
        let (dimensions, groups) = (mixture.dimensions(), mixture.weights().len().div_ceil(GROUP));
        let mut axes = vec![[Axis::default(); GROUP]; groups * dimensions];
        let mut peaks = vec![[0.0; GROUP]; groups];
        let moments =
            mixture.means().chunks(dimensions).zip(mixture.variances().chunks(dimensions));
        for (index, (weight, (means, variances))) in
            mixture.weights().iter().zip(moments).enumerate()
        {
            let (group, member) = (index / GROUP, index % GROUP);
            let spread: f64 = variances.iter().map(|variance| variance.ln() + TAU.ln()).sum();
            peaks[group][member] = (weight.ln() - 0.5 * spread) as f32;
            for (d, (&exact, variance)) in means.iter().zip(variances).enumerate() {
                let (mean, scale) = (exact as f32, (0.5 / variance).sqrt());
                let rest = ((f64::from(mean) - exact) * scale) as f32;
                axes[group * dimensions + d][member] = Axis { mean, scale: scale as f32, rest };
            }
        }
        Self { components: mixture.components(), dimensions, axes, peaks }
    }

    /// How many vectors the shares of one tile take.
    pub fn padded(&self) -> usize {
        self.peaks.len() * GROUP
    }

    /// Each state's log-density in `logs`. If `sharing` is set, each Gaussian's share of its state's density is
    /// left in `shares`.
    #[simd]
    pub fn densities<S: Simd>(
        &self,
        simd: S,
        tile: &[f32x16<S>],
        shares: &mut [f32x16<S>],
        logs: &mut [f32x16<S>],
        sharing: bool,
    ) {
        let groups = self.axes.chunks_exact(self.dimensions).zip(&self.peaks);
        for ((axes, peaks), logs) in groups.zip(shares.as_chunks_mut::<GROUP>().0) {
            let mut costs = [f32x16::splat(simd, 0.0); GROUP];
            for (&x, axes) in tile.iter().zip(axes) {
                for (cost, axis) in costs.iter_mut().zip(axes) {
                    let distance = (x - axis.mean).mul_add(axis.scale, axis.rest);
                    *cost = distance.mul_add(distance, *cost);
                }
            }
            for member in 0..GROUP {
                logs[member] = f32x16::splat(simd, peaks[member]) - costs[member].min(LARGEST_LOG);
            }
        }
        for (log, terms) in logs.iter_mut().zip(shares.chunks_exact_mut(self.components)) {
            if let [only] = terms {
                *log = std::mem::replace(only, f32x16::splat(simd, 1.0));
                continue;
            }
            let mut top = terms[0];
            for &term in &terms[1..] {
                top = top.max(term);
            }
            let mut total = f32x16::splat(simd, 0.0);
            for term in terms.iter_mut() {
                *term = exp_below_zero(*term - top);
                total += *term;
            }
            *log = top + vector::ln(total);
            if sharing {
                let scale = total.recip();
                for term in terms {
                    *term *= scale;
                }
            }
        }
    }

    /// Adds some tiles to `counts`: for each Gaussian its frames, then for each dimension the sums
    /// of `x - mean` and of its square, where `mean` is rounded to `f32`. `posteriors` has a row of
    /// `width` vectors a tile.
    #[simd]
    pub fn count<S: Simd>(
        &self,
        simd: S,
        tiles: &[f32x16<S>],
        shares: &[f32x16<S>],
        posteriors: &[f32x16<S>],
        counts: &mut [f64],
    ) {
        let (dimensions, zero) = (self.dimensions, f32x16::splat(simd, 0.0));
        let (length, steps) = (1 + 2 * dimensions, tiles.len() / dimensions);
        let (gaussians, width) = (counts.len() / length, posteriors.len() / steps);
        // Two Gaussians at a time hide the latency of the sums. An odd stride spreads their weights
        // over the sets of the cache.
        let (pairs, stride) = (gaussians.div_ceil(2), steps | 1);
        let mut weights = Scratch::new(pairs * stride, [zero; 2]);
        let mut frames = vec![zero; 2 * pairs];
        let rows = posteriors.chunks_exact(width).zip(shares.chunks_exact(self.padded()));
        for (step, (posteriors, shares)) in rows.enumerate() {
            weights[(pairs - 1) * stride + step][1] = zero;
            let mut gaussian = 0;
            for (&posterior, shares) in
                posteriors.iter().zip(shares[..gaussians].chunks_exact(self.components))
            {
                for &share in shares {
                    let weight = posterior * share;
                    let weight = weight.simd_lt(LEAST_POSTERIOR).select(zero, weight);
                    weights[gaussian / 2 * stride + step][gaussian % 2] = weight;
                    frames[gaussian] += weight;
                    gaussian += 1;
                }
            }
        }
        let mut busy = vec![false; pairs];
        for (gaussian, (counts, frames)) in counts.chunks_exact_mut(length).zip(frames).enumerate()
        {
            counts[0] += f64::from(frames.reduce_sum());
            busy[gaussian / 2] |= frames.reduce_sum() > 0.0;
        }

        let mut slab = Scratch::new(SLAB * steps, zero);
        for first in (0..dimensions).step_by(SLAB) {
            let slab = &mut slab[..SLAB.min(dimensions - first) * steps];
            for (d, values) in (first..).zip(slab.chunks_exact_mut(steps)) {
                for (value, tile) in values.iter_mut().zip(tiles.chunks_exact(dimensions)) {
                    *value = tile[d];
                }
            }
            for (pair, counts) in
                counts.chunks_mut(2 * length).enumerate().filter(|&(pair, _)| busy[pair])
            {
                let weights = &weights[pair * stride..][..steps];
                for (d, values) in (first..).zip(slab.chunks_exact(steps)) {
                    let axes = &self.axes[2 * pair / GROUP * dimensions + d][2 * pair % GROUP..];
                    let sums = moments(simd, values, weights, [axes[0].mean, axes[1].mean]);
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

/// The weighted sums of `x - mean` and of its square, for one Gaussian and then the other.
#[inline(always)]
fn moments<S: Simd>(
    simd: S,
    values: &[f32x16<S>],
    weights: &[[f32x16<S>; 2]],
    means: [f32; 2],
) -> [f32; 4] {
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    for (&x, weights) in values.iter().zip(weights) {
        for member in 0..2 {
            let offset = x - means[member];
            let weighted = offset * weights[member];
            sums[2 * member] += weighted;
            sums[2 * member + 1] = weighted.mul_add(offset, sums[2 * member + 1]);
        }
    }
    let mut quarters = [f32x4::splat(simd, 0.0); 4];
    for (quarter, sum) in quarters.iter_mut().zip(sums) {
        let (low, high) = sum.split();
        let (low, high) = (low + high).split();
        *quarter = low + high;
    }
    let (ab, cd) = (quarters[0].deinterleave(quarters[1]), quarters[2].deinterleave(quarters[3]));
    let (even, odd) = (ab.0 + ab.1).deinterleave(cd.0 + cd.1);
    (even + odd).to_array()
}
