//! Finds each point's nearest centre. The [`Sieve`] settles most points, and floats the rest.

use echosift_simd::prelude::*;

use super::block::{Block, LANES};
use super::sieve::{self, Sieve};
use crate::scaler::column_means;

/// A tile of 16 points by 6 centres keeps its sums in the registers of every instruction set.
const TILE: usize = 6;
/// Blocks that are rounded in one go, so that their waits for memory and for square roots overlap.
const BATCH: usize = 16;

/// Centres laid out to find the least `|c|^2 - 2 c.x`, which is `|x - c|^2` less a constant.
pub struct Search {
    /// The mean centre. Taking it from points and centres keeps an offset from costing precision.
    origin: Vec<f32>,
    /// `|c|^2` by tile; infinite in the padding.
    norms: Vec<[f32; TILE]>,
    /// `-2 c` by tile and column.
    slopes: Vec<[f32; TILE]>,
    sieve: Option<Sieve>,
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
        Self { origin, norms, slopes, sieve: Sieve::new(&centres, width) }
    }

    pub fn run(&self, points: &[f32], nearest: &mut [u32]) {
        let open = match &self.sieve {
            Some(sieve) => dispatch!(Level::new(), simd => self.sift(simd, sieve, points, nearest)),
            None => (0..nearest.len()).collect(),
        };
        dispatch!(Level::new(), simd => self.measure(simd, points, &open, nearest));
    }

    /// Settles the points that the sieve can, and returns the others.
    #[simd]
    fn sift<S: Simd>(
        &self,
        simd: S,
        sieve: &Sieve,
        points: &[f32],
        nearest: &mut [u32],
    ) -> Vec<usize> {
        let mut block = Block::new(simd, points, &self.origin);
        let depth = sieve::depth(self.origin.len());
        let mut rounded = vec![fearless_simd::i16x32::splat(simd, 0); BATCH * depth];
        let (mut open, mut done) = (Vec::new(), 0);
        for blocks in nearest.as_chunks_mut::<LANES>().0.chunks_mut(BATCH) {
            for (number, rounded) in rounded.chunks_mut(depth).take(blocks.len()).enumerate() {
                sieve.round(simd, block.load(|lane| done + number * LANES + lane), rounded);
            }
            for (rounded, nearest) in rounded.chunks(depth).zip(blocks) {
                let (centres, mut doubts) = sieve.nearest(simd, rounded);
                // Reading ahead lets the next batch arrive from memory while this one is searched.
                let ahead = points.iter().skip((done + BATCH * LANES) * self.origin.len());
                ahead
                    .step_by(16)
                    .take(self.origin.len())
                    .for_each(|&value| _ = std::hint::black_box(value));
                *nearest = centres.map(i32::cast_unsigned);
                while doubts != 0 {
                    open.push(done + doubts.trailing_zeros() as usize);
                    doubts &= doubts - 1;
                }
                done += LANES;
            }
            // Where a far centre has coarsened the rounding, the sieve costs more than it saves.
            if open.len() > done / 4 {
                break;
            }
        }
        open.extend(done..nearest.len());
        open
    }

    /// Settles the `open` points.
    #[simd]
    fn measure<S: Simd>(&self, simd: S, points: &[f32], open: &[usize], nearest: &mut [u32]) {
        let mut block = Block::new(simd, points, &self.origin);
        let mut tiles = vec![[f32x16::splat(simd, 0.0); TILE]; self.norms.len()];
        for indices in open.chunks(LANES) {
            let columns = block.load(|lane| indices[lane.min(indices.len() - 1)]);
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
            for (lane, &point) in indices.iter().enumerate().take(LANES) {
                let sums = tiles[best[lane] as usize].iter().enumerate();
                let equal = sums.fold(0u32, |equal, (slot, sum)| {
                    equal | u32::from(sum[lane] == least[lane]) << slot
                });
                // Only a NaN equals nothing; it gets the tile's first centre.
                nearest[point] = best[lane] * TILE as u32 + equal.trailing_zeros() % u32::BITS;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn the_sieve_changes_no_answer() {
        let shapes: [fn(f32) -> f32; 7] = [
            |value| value,
            |value| (value * 4.0).floor(),
            |value| (value * 2.0).floor() + 1e-4 * value,
            |value| 1e4 + value,
            |value| (value - 0.5).recip(),
            |value| 1e-11 * value,
            |value| 1e11 * value,
        ];
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        for (width, count) in [(9, 24), (10, 301), (8, 32), (13, 127), (40, 66)] {
            for shape in shapes {
                let mut points: Vec<_> = (0..999 * width).map(|_| shape(random.random())).collect();
                let search = Search::new(&points[..count * width], width);
                // Points halfway between two centres, and points far from all.
                for index in 0..200 * width {
                    points[400 * width + index] = points[index].midpoint(points[index + width]);
                    points[700 * width + index] *= 10f32.powi((index / width % 8) as i32);
                }
                let (mut sifted, mut measured) = ([0; 999], [0; 999]);
                assert!(search.sieve.is_some());
                search.run(&points, &mut sifted);
                Search { sieve: None, ..search }.run(&points, &mut measured);
                assert_eq!(sifted, measured);
            }
        }
    }
}
