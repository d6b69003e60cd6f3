//! Finds each point's nearest centre.

use echosift_simd::prelude::*;

use super::block::{Block, LANES};
use crate::scaler::column_means;

/// A tile of 16 points by 6 centres keeps its sums in the registers of every instruction set.
const TILE: usize = 6;

/// Centres laid out to find the least `|c|^2 - 2 c.x`, which is `|x - c|^2` less a constant.
pub struct Search {
    /// The mean centre. Taking it from points and centres keeps an offset from costing precision.
    origin: Vec<f32>,
    /// `|c|^2` by tile; infinite in the padding.
    norms: Vec<[f32; TILE]>,
    /// `-2 c` by tile and column.
    slopes: Vec<[f32; TILE]>,
}

impl Search {
    pub fn new(centres: &[f32], width: usize) -> Self {
        let tiles = (centres.len() / width).div_ceil(TILE);
        let origin = column_means(centres, width);
        let mut norms = vec![[f32::INFINITY; TILE]; tiles];
        let mut slopes = vec![[0.0; TILE]; tiles * width];
        let mut centres = centres.to_vec();
        for (index, centre) in centres.chunks_exact_mut(width).enumerate() {
            let (tile, slot) = (index / TILE, index % TILE);
            centre.iter_mut().zip(&origin).for_each(|(value, origin)| *value -= origin);
            norms[tile][slot] = echosift_simd::dot(centre, centre);
            for (slope, value) in slopes[tile * width..].iter_mut().zip(&*centre) {
                slope[slot] = -2.0 * value;
            }
        }
        Self { origin, norms, slopes }
    }

    pub fn run(&self, points: &[f32], nearest: &mut [u32]) {
        dispatch!(Level::new(), simd => self.measure(simd, points, nearest));
    }

    #[simd]
    fn measure<S: Simd>(&self, simd: S, points: &[f32], nearest: &mut [u32]) {
        let mut block = Block::new(simd, points, &self.origin);
        let mut tiles = vec![[f32x16::splat(simd, 0.0); TILE]; self.norms.len()];
        for (number, nearest) in nearest.chunks_mut(LANES).enumerate() {
            let columns = block.load(|lane| number * LANES + lane.min(nearest.len() - 1));
            // Comparing costs as much as multiplying, so only the best tile is tracked in the lanes.
            let mut least = f32x16::splat(simd, f32::INFINITY);
            let mut best = fearless_simd::u32x16::splat(simd, 0);
            let centres = self.norms.iter().zip(self.slopes.chunks_exact(columns.len()));
            for (index, ((norms, slopes), tile)) in centres.zip(&mut tiles).enumerate() {
                let mut sums = [least; TILE];
                for (sum, &norm) in sums.iter_mut().zip(norms) {
                    *sum = f32x16::splat(simd, norm);
                }
                for (column, slopes) in columns.iter().zip(slopes) {
                    for (sum, &slope) in sums.iter_mut().zip(slopes) {
                        *sum = column.mul_add(slope, *sum);
                    }
                }
                let mut lowest = sums[0];
                for (kept, sum) in tile.iter_mut().zip(sums) {
                    *kept = sum;
                    lowest = lowest.min(sum);
                }
                best = lowest
                    .simd_lt(least)
                    .select(fearless_simd::u32x16::splat(simd, index as u32), best);
                least = least.min(lowest);
            }
            for (lane, nearest) in nearest.iter_mut().enumerate().take(LANES) {
                let sums = tiles[best[lane] as usize].iter().enumerate();
                let equal = sums.fold(0u32, |equal, (slot, sum)| {
                    equal | u32::from(sum[lane] == least[lane]) << slot
                });
                // Only a NaN equals nothing; it gets the tile's first centre.
                *nearest = best[lane] * TILE as u32 + equal.trailing_zeros() % u32::BITS;
            }
        }
    }
}
