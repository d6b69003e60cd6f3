//! Gaussians with diagonal covariances.
//!
//! Densities and sums both work on `x - mean`. Expanding the square into terms in `x` and `x^2`
//! would take as many multiplications, and cancel for a Gaussian that is far from the origin.

use std::f64::consts::LOG2_E;

use echosift_simd::prelude::*;

use super::tile::{self, COLUMNS, Tile, Weighted, below_peak, log2_peak};
use crate::engine::statistics::Statistics;

/// One dimension of a Gaussian: `(mean - x) * scale + rest`, squared, is its cost in octaves.
#[derive(Clone, Copy)]
struct Axis {
    mean: f32,
    scale: f32,
    /// Makes up for the rounding of the mean.
    rest: f32,
}

/// See the module.
pub struct Diagonal {
    dimensions: usize,
    /// By Gaussian, then dimension.
    axes: Vec<Axis>,
    /// What rounding took from each mean.
    roundings: Vec<f64>,
    /// The binary logarithm of each weighted density at its mean.
    peaks: Vec<f32>,
}

impl Diagonal {
    pub fn new(weights: &[f64], means: &[f64], variances: &[f64]) -> Self {
        let dimensions = means.len() / weights.len();
        let roundings: Vec<_> = means.iter().map(|&mean| mean - f64::from(mean as f32)).collect();
        let axis = |at: usize| {
            let scale = (0.5 * LOG2_E / variances[at]).sqrt();
            Axis {
                mean: means[at] as f32,
                scale: scale as f32,
                rest: (roundings[at] * scale) as f32,
            }
        };
        let axes = (0..means.len()).map(axis).collect();
        let rows = weights.iter().zip(variances.chunks(dimensions));
        let peaks = rows.map(|(&weight, variances)| log2_peak(weight, variances)).collect();
        Self { dimensions, axes, roundings, peaks }
    }

    /// The binary logarithm of each weighted density.
    #[simd]
    pub fn log2_densities<S: Simd>(&self, simd: S, values: &[Tile<S>], terms: &mut [Tile<S>]) {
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
            below_peak(simd, peak, costs, terms);
        }
    }

    /// Adds the moments about the rounded means.
    #[simd]
    pub fn add_moments<S: Simd>(&self, simd: S, frames: Weighted<S>, sums: &mut [f64]) {
        let mean = |gaussian: usize, d: usize| self.axes[gaussian * self.dimensions + d].mean;
        tile::add_moments(simd, frames, mean, sums);
    }

    /// Appends a Gaussian's moments about its exact mean.
    pub fn statistics(&self, gaussian: usize, sums: &[f64], found: &mut Statistics) {
        let (frames, roundings) = (sums[0], &self.roundings[gaussian * self.dimensions..]);
        for (&[first, second], shift) in sums[1..].as_chunks().0.iter().zip(roundings) {
            found.sums.push(first - frames * shift);
            found.squares.push(second - 2.0 * shift * first + frames * shift * shift);
        }
    }
}
