//! Lloyd's algorithm from a k-means++ start.

mod block;
mod search;

use echosift_simd::prelude::*;
use fearless_simd::f64x8;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::search::Search;
use crate::panels::{Panels, Term};

/// Points a task. It is fixed so that sums are added in one order at any thread count.
const CHUNK: usize = 4096;
/// The start is drawn from a sample of this many points a centre.
const SAMPLE_PER_CENTRE: usize = 64;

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
        let search = Search::new(&self.centres, self.width);
        let mut nearest = vec![0; points.len() / self.width];
        let tasks = points.par_chunks(CHUNK * self.width).zip(nearest.par_chunks_mut(CHUNK));
        tasks.for_each(|(points, nearest)| search.run(points, nearest));
        nearest
    }

    /// Moves each centre to the mean of its points, if it has any. Returns whether any moved.
    pub fn iterate(&mut self, points: &[f32]) -> bool {
        let (width, search) = (self.width, Search::new(&self.centres, self.width));
        // With many centres, longer tasks keep the partial sums smaller than the points.
        let tasks = points.par_chunks(CHUNK.max(32 * self.len()) * width);
        let parts: Vec<_> = tasks
            .map(|points| {
                let mut nearest = vec![0; points.len() / width];
                search.run(points, &mut nearest);
                let mut part = Totals::new(self.len(), width);
                dispatch!(Level::new(), simd => part.add_points(simd, points, width, &nearest));
                part
            })
            .collect();
        let mut totals = Totals::new(self.len(), width);
        parts.iter().for_each(|part| totals.add(part));

        let before = self.centres.clone();
        let clusters = totals.sums.chunks_exact(width.div_ceil(8)).zip(&totals.counts);
        for (centre, (sums, &count)) in self.centres.chunks_exact_mut(width).zip(clusters) {
            if count > 0 {
                centre
                    .iter_mut()
                    .zip(sums.iter().flat_map(|sums| sums.0))
                    .for_each(|(mean, sum)| *mean = (sum / count as f64) as f32);
            }
        }
        self.centres != before
    }
}

/// The sums of eight columns, on one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Sums([f64; 8]);

/// Each cluster's size and the sum of its points.
struct Totals {
    counts: Vec<u64>,
    /// Each cluster's row is padded with values that mean nothing.
    sums: Vec<Sums>,
}

impl Totals {
    fn new(centres: usize, width: usize) -> Self {
        Self { counts: vec![0; centres], sums: vec![Sums([0.0; 8]); centres * width.div_ceil(8)] }
    }

    #[inline(always)]
    fn add_points<S: Simd>(&mut self, simd: S, points: &[f32], width: usize, nearest: &[u32]) {
        let (counts, sums, groups) = (&mut self.counts[..], &mut self.sums[..], width.div_ceil(8));
        for (point, &centre) in nearest.iter().enumerate() {
            counts[centre as usize] += 1;
            for (group, Sums(sums)) in
                sums[centre as usize * groups..][..groups].iter_mut().enumerate()
            {
                let start = point * width + 8 * group;
                let (low, high) = match points.get(start..start + 8) {
                    Some(values) => f32x8::from_slice(simd, values).widen(),
                    None => vector::load_padded(simd, &points[start..]).widen(),
                };
                (f64x8::load_array_ref(simd, sums) + low.combine(high)).store_array(sums);
            }
        }
    }

    fn add(&mut self, other: &Self) {
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
        for (sums, more) in self.sums.iter_mut().zip(&other.sums) {
            sums.0.iter_mut().zip(more.0).for_each(|(sum, more)| *sum += more);
        }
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
