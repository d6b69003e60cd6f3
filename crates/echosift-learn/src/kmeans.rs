//! Lloyd's algorithm from a k-means++ start.

use echosift_simd::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::panels::{Panels, Term};
use crate::scaler::column_means;

/// Points a task. It is fixed so that sums are added in one order at any thread count.
const CHUNK: usize = 4096;
/// The start is drawn from a sample of this many points a centre.
const SAMPLE_PER_CENTRE: usize = 64;
/// A tile of 16 points by 6 centres keeps its sums in the registers of every instruction set.
const LANES: usize = 16;
const TILE: usize = 6;

/// How to cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KMeansOptions {
    /// How many centres to look for.
    pub centres: usize,
    /// The most iterations; fewer are run if the centres stop moving.
    pub iterations: usize,
    /// The seed of the start.
    pub seed: u64,
}

/// Centres, each standing for the points that are nearest to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KMeans {
    width: usize,
    centres: Vec<f32>,
}

impl KMeans {
    /// Clusters `points`. If fewer of them are distinct than centres are asked for, each distinct
    /// point becomes a centre, so see [`len`](Self::len). Panics if there are no points.
    pub fn fit(points: &[f32], width: usize, options: KMeansOptions) -> Self {
        let count = points.len() / width;
        assert!(count > 0, "there is nothing to cluster");
        let wanted = options.centres.clamp(1, count);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(options.seed);
        let drawn =
            rand::seq::index::sample(&mut random, count, count.min(wanted * SAMPLE_PER_CENTRE));
        let sample: Vec<_> = drawn.iter().map(|index| &points[index * width..][..width]).collect();
        let mut centres = spread(&sample, wanted, &mut random);
        if centres.len() < wanted * width && sample.len() < count {
            // The sample may have missed the few points that differ from the rest.
            centres = spread(&points.chunks_exact(width).collect::<Vec<_>>(), wanted, &mut random);
        }
        let mut model = Self { width, centres };
        for _ in 0..options.iterations {
            if !model.iterate(points) {
                break;
            }
        }
        model
    }

    /// Given centres. Panics if there are none.
    pub fn from_centres(centres: Vec<f32>, width: usize) -> Self {
        assert!(!centres.is_empty() && centres.len().is_multiple_of(width));
        Self { width, centres }
    }

    /// The centres, a row each.
    pub fn centres(&self) -> &[f32] {
        &self.centres
    }

    /// How many centres there are.
    #[expect(clippy::len_without_is_empty, reason = "there is always a centre")]
    pub fn len(&self) -> usize {
        self.centres.len() / self.width
    }

    /// The index of each point's nearest centre.
    pub fn assign(&self, points: &[f32]) -> Vec<u32> {
        let search = Search::new(self);
        let mut nearest = vec![0; points.len() / self.width];
        let tasks = points.par_chunks(CHUNK * self.width).zip(nearest.par_chunks_mut(CHUNK));
        tasks.for_each(|(points, nearest)| search.run(points, nearest));
        nearest
    }

    /// Moves each centre to the mean of its points, if it has any. Returns whether any moved.
    pub fn iterate(&mut self, points: &[f32]) -> bool {
        let (width, search) = (self.width, Search::new(self));
        // With many centres, longer tasks keep the partial sums smaller than the points.
        let tasks = points.par_chunks(CHUNK.max(32 * self.len()) * width);
        let parts: Vec<_> = tasks
            .map(|points| {
                let mut nearest = vec![0; points.len() / width];
                search.run(points, &mut nearest);
                let mut part = Totals::new(self.len(), width);
                dispatch!(Level::new(), _ => part.add_points(points, &nearest));
                part
            })
            .collect();
        let mut totals = Totals::new(self.len(), width);
        parts.iter().for_each(|part| totals.add(part));

        let before = self.centres.clone();
        let clusters = totals.sums.chunks_exact(width).zip(&totals.counts);
        for (centre, (sums, &count)) in self.centres.chunks_exact_mut(width).zip(clusters) {
            if count > 0 {
                centre
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(mean, sum)| *mean = (sum / count as f64) as f32);
            }
        }
        self.centres != before
    }
}

/// Each cluster's size and the sum of its points.
struct Totals {
    counts: Vec<u64>,
    sums: Vec<f64>,
}

impl Totals {
    fn new(centres: usize, width: usize) -> Self {
        Self { counts: vec![0; centres], sums: vec![0.0; centres * width] }
    }

    #[inline(always)]
    fn add_points(&mut self, points: &[f32], nearest: &[u32]) {
        let width = self.sums.len() / self.counts.len();
        for (point, &centre) in points.chunks_exact(width).zip(nearest) {
            self.counts[centre as usize] += 1;
            let sums = &mut self.sums[centre as usize * width..][..width];
            sums.iter_mut().zip(point).for_each(|(sum, &value)| *sum += f64::from(value));
        }
    }

    fn add(&mut self, other: &Self) {
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, more)| *sum += more);
    }
}

/// The k-means++ start: each next centre is a point drawn with a probability in proportion to its
/// squared distance from the centres so far. It ends early when every point is a centre.
fn spread(points: &[&[f32]], wanted: usize, random: &mut Xoshiro256PlusPlus) -> Vec<f32> {
    let panels = Panels::new(points.iter().copied(), points[0].len());
    let (mut centres, mut distances) = (Vec::new(), Vec::new());
    let mut gaps = vec![f32::MAX; points.len()];
    let mut chosen = random.random_range(0..points.len());
    for _ in 0..wanted {
        centres.extend_from_slice(points[chosen]);
        distances.clear();
        panels.compare(points[chosen], Term::SquaredDifference, &mut distances);
        gaps.iter_mut().zip(&distances).for_each(|(gap, &distance)| *gap = gap.min(distance));
        let Some(last) = gaps.iter().rposition(|&gap| gap > 0.0) else { break };
        let mut left = random.random::<f64>() * echosift_simd::sum(&gaps);
        let passes = |&gap: &f32| {
            left -= f64::from(gap);
            left < 0.0
        };
        chosen = gaps.iter().position(passes).unwrap_or(last);
    }
    centres
}

/// Centres laid out to find the least `|c|^2 - 2 c.x`, which is `|x - c|^2` less a constant.
struct Search {
    /// The mean centre. Taking it from points and centres keeps an offset from costing precision.
    origin: Vec<f32>,
    /// `|c|^2` by tile; infinite in the padding.
    norms: Vec<[f32; TILE]>,
    /// `-2 c` by tile and column.
    slopes: Vec<[f32; TILE]>,
}

impl Search {
    fn new(model: &KMeans) -> Self {
        let (width, tiles) = (model.width, model.len().div_ceil(TILE));
        let origin = column_means(&model.centres, width);
        let mut norms = vec![[f32::INFINITY; TILE]; tiles];
        let mut slopes = vec![[0.0; TILE]; tiles * width];
        for (index, centre) in model.centres.chunks_exact(width).enumerate() {
            let (tile, slot) = (index / TILE, index % TILE);
            norms[tile][slot] = echosift_simd::squared_distance(centre, &origin);
            for ((slope, value), origin) in
                slopes[tile * width..].iter_mut().zip(centre).zip(&origin)
            {
                slope[slot] = -2.0 * (value - origin);
            }
        }
        Self { origin, norms, slopes }
    }

    fn run(&self, points: &[f32], nearest: &mut [u32]) {
        dispatch!(Level::new(), simd => self.run_with(simd, points, nearest));
    }

    #[simd]
    fn run_with<S: Simd>(&self, simd: S, points: &[f32], nearest: &mut [u32]) {
        let width = self.origin.len();
        let mut columns = vec![f32x16::splat(simd, 0.0); width];
        let mut tiles = vec![[f32x16::splat(simd, 0.0); TILE]; self.norms.len()];
        for (block, nearest) in points.chunks(LANES * width).zip(nearest.chunks_mut(LANES)) {
            for (lane, point) in block.chunks_exact(width).enumerate().take(LANES) {
                columns.iter_mut().zip(point).for_each(|(column, &value)| column[lane] = value);
            }
            columns.iter_mut().zip(&self.origin).for_each(|(column, &origin)| *column -= origin);

            // Comparing costs as much as multiplying, so only the best tile is tracked in the lanes.
            let mut least = f32x16::splat(simd, f32::INFINITY);
            let mut best = fearless_simd::u32x16::splat(simd, 0);
            let centres = self.norms.iter().zip(self.slopes.chunks_exact(width));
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
