//! Densities of diagonal Gaussians, and the sums that re-estimate them, on tiles of sixteen frames.
//!
//! Both work on `x - mean`. Expanding the square into terms in `x` and `x^2` would take as many
//! multiplications, and cancel for a Gaussian that is far from the origin.

use std::f64::consts::TAU;

use echosift_simd::prelude::*;

use super::wide::{LARGEST_LOG, LEAST_POSTERIOR};
use crate::Mixture;

/// Gaussians whose sums share the registers.
const GROUP: usize = 4;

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

    /// Each state's log-density in `logs`, and each Gaussian's share of its state's in `shares`.
    #[simd]
    pub fn densities<S: Simd>(
        &self,
        simd: S,
        tile: &[f32x16<S>],
        shares: &mut [f32x16<S>],
        logs: &mut [f32x16<S>],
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
                *term = vector::exp((*term - top).max(-50.0));
                total += *term;
            }
            *log = top + vector::ln(total);
            let scale = total.recip();
            for term in terms {
                *term *= scale;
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
        let width = posteriors.len() / steps;
        let mut weights = vec![[zero; 2]; steps];
        // Two Gaussians at a time hide the latency of the sums.
        for (pair, counts) in counts.chunks_mut(2 * length).enumerate() {
            let mut frames = 0.0;
            for (member, counts) in counts.chunks_mut(length).enumerate() {
                let (gaussian, mut total) = (2 * pair + member, zero);
                let state = gaussian / self.components;
                for (step, weights) in weights.iter_mut().enumerate() {
                    let share = shares[step * self.padded() + gaussian];
                    let weight = posteriors[step * width + state] * share;
                    weights[member] = weight.simd_lt(LEAST_POSTERIOR).select(zero, weight);
                    total += weights[member];
                }
                frames += total.reduce_sum();
                counts[0] += f64::from(total.reduce_sum());
            }
            if frames == 0.0 {
                continue;
            }
            let axes = &self.axes[2 * pair / GROUP * dimensions..][..dimensions];
            for (d, axes) in axes.iter().enumerate() {
                let means = [axes[2 * pair % GROUP].mean, axes[2 * pair % GROUP + 1].mean];
                let mut sums = [[zero; 2]; 2];
                for (tile, weights) in tiles.chunks_exact(dimensions).zip(&weights) {
                    for member in 0..2 {
                        let offset = tile[d] - means[member];
                        let weighted = offset * weights[member];
                        sums[member][0] += weighted;
                        sums[member][1] = weighted.mul_add(offset, sums[member][1]);
                    }
                }
                for (member, [first, second]) in sums.into_iter().enumerate() {
                    if let Some([firsts, seconds, ..]) =
                        counts.get_mut(member * length + 1 + 2 * d..)
                    {
                        *firsts += f64::from(first.reduce_sum());
                        *seconds += f64::from(second.reduce_sum());
                    }
                }
            }
        }
    }
}
