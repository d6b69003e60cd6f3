//! Gaussians with full covariance matrices, `L L'`.
//!
//! Densities and sums both work on whitened frames, `y = L^-1 (x - mean)`. The sums of `y y'` are
//! near a multiple of the identity, so `f32` holds every direction of them. Sums of
//! `(x - mean) (x - mean)'` would lose the narrow directions of features that are much alike.

use std::f32::consts::LOG2_E;

use echosift_simd::prelude::*;

use super::tile::{COLUMNS, Tile, Weighted, below_peak, log2_peak};
use crate::engine::statistics::Statistics;

/// A whitened value counts for no more than this, so that sums of products stay finite.
const FURTHEST: f32 = 1e15;

/// See the module.
pub struct Full {
    dimensions: usize,
    /// Each mean as a rounded part and the rest.
    means: Vec<[f32; 2]>,
    /// Each `L`, row after row up to the diagonal: `-L[i][j]`, and last `1 / L[i][i]`.
    triangles: Vec<f32>,
    /// Each `L`, whole.
    factors: Vec<f64>,
    /// The binary logarithm of each weighted density at its mean.
    peaks: Vec<f32>,
}

/// The entries up to the diagonal in so many rows.
fn triangle(rows: usize) -> usize {
    rows * (rows + 1) / 2
}

impl Full {
    pub fn new(weights: &[f64], means: &[f64], factors: &[f64]) -> Self {
        let dimensions = means.len() / weights.len();
        let (mut triangles, mut peaks) = (Vec::new(), Vec::new());
        for (&weight, factor) in weights.iter().zip(factors.chunks(dimensions * dimensions)) {
            let mut pivots = Vec::with_capacity(dimensions);
            for (i, row) in factor.chunks(dimensions).enumerate() {
                triangles.extend(row[..i].iter().map(|&value| -value as f32));
                triangles.push(row[i].recip() as f32);
                pivots.push(row[i] * row[i]);
            }
            peaks.push(log2_peak(weight, &pivots));
        }
        let parts = |&mean: &f64| [mean as f32, (mean - f64::from(mean as f32)) as f32];
        let means = means.iter().map(parts).collect();
        Self { dimensions, means, triangles, factors: factors.into(), peaks }
    }

    /// Solves `L y = x - mean` by forward substitution.
    #[inline(always)]
    fn whiten<S: Simd>(&self, gaussian: usize, values: &[Tile<S>], white: &mut [Tile<S>]) {
        let rows = &self.triangles[gaussian * triangle(self.dimensions)..];
        let means = &self.means[gaussian * self.dimensions..];
        for (i, (tile, &[mean, rest])) in values.iter().zip(means).enumerate() {
            let (row, mut left) = (&rows[triangle(i)..][..=i], *tile);
            for x in &mut left {
                *x = (*x - mean) - rest;
            }
            for (earlier, &weight) in white[..i].iter().zip(row) {
                for (x, y) in left.iter_mut().zip(earlier) {
                    *x = y.mul_add(weight, *x);
                }
            }
            for (y, x) in white[i].iter_mut().zip(left) {
                *y = (x * row[i]).max(-FURTHEST).min(FURTHEST);
            }
        }
    }

    /// The binary logarithm of each weighted density.
    #[simd]
    pub fn log2_densities<S: Simd>(&self, simd: S, values: &[Tile<S>], terms: &mut [Tile<S>]) {
        let zeros = [f32x8::splat(simd, 0.0); COLUMNS];
        let mut white = vec![zeros; self.dimensions];
        for (gaussian, (terms, &peak)) in terms.iter_mut().zip(&self.peaks).enumerate() {
            self.whiten(gaussian, values, &mut white);
            let mut costs = zeros;
            for tile in white.iter() {
                for (cost, &y) in costs.iter_mut().zip(tile) {
                    *cost = y.mul_add(y, *cost);
                }
            }
            for cost in &mut costs {
                *cost *= 0.5 * LOG2_E;
            }
            below_peak(simd, peak, costs, terms);
        }
    }

    /// Adds to each member's `sums`, after its first, the weighted sums of `y`, and then of `y y'`
    /// up to the diagonal.
    #[simd]
    pub fn add_moments<S: Simd>(&self, simd: S, frames: Weighted<S>, sums: &mut [f64]) {
        let (dimensions, zero) = (self.dimensions, f32x8::splat(simd, 0.0));
        let mut white = vec![[zero; COLUMNS]; dimensions];
        let mut moments = vec![zero; dimensions + triangle(dimensions)];
        for (member, sums) in sums.chunks_exact_mut(1 + moments.len()).enumerate() {
            moments.fill(zero);
            let (firsts, seconds) = moments.split_at_mut(dimensions);
            for (values, weights) in frames.values.chunks_exact(dimensions).zip(frames.weights) {
                self.whiten(frames.members[member], values, &mut white);
                for (i, first) in firsts.iter_mut().enumerate() {
                    let mut weighted = white[i];
                    for (y, &weight) in weighted.iter_mut().zip(&weights[member]) {
                        *y *= weight;
                        *first += *y;
                    }
                    for (second, other) in seconds[triangle(i)..].iter_mut().zip(&white[..=i]) {
                        let mut halves = [*second, zero];
                        for column in 0..COLUMNS {
                            let half = &mut halves[column % 2];
                            *half = weighted[column].mul_add(other[column], *half);
                        }
                        *second = halves[0] + halves[1];
                    }
                }
            }
            for (sum, moment) in sums[1..].iter_mut().zip(moments.iter()) {
                *sum += f64::from(moment.reduce_sum());
            }
        }
    }

    /// Appends a Gaussian's moments about its mean: `L sum(y)` and `L sum(y y') L'`.
    pub fn statistics(&self, gaussian: usize, sums: &[f64], found: &mut Statistics) {
        let size = self.dimensions;
        let factor = &self.factors[gaussian * size * size..][..size * size];
        let (firsts, seconds) = sums[1..].split_at(size);
        let row = |i: usize| &factor[i * size..][..=i];
        found
            .sums
            .extend((0..size).map(|i| row(i).iter().zip(firsts).map(|(l, y)| l * y).sum::<f64>()));
        let times_factor = |matrix: &[f64]| {
            let mut product = vec![0.0; size * size];
            for (i, sums) in product.chunks_exact_mut(size).enumerate() {
                for (l, other) in row(i).iter().zip(matrix.chunks_exact(size)) {
                    sums.iter_mut().zip(other).for_each(|(sum, value)| *sum += l * value);
                }
            }
            product
        };
        let square = |entry: &dyn Fn(usize, usize) -> f64| -> Vec<f64> {
            (0..size).flat_map(|i| (0..size).map(move |j| entry(i, j))).collect()
        };
        let half = times_factor(&square(&|i, j| seconds[triangle(i.max(j)) + i.min(j)]));
        found.squares.extend(times_factor(&square(&|i, j| half[j * size + i])));
    }
}
