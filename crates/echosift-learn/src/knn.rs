//! Nearest neighbours by Euclidean distance.
//!
//! The search is exact, in two passes. Products of 16-bit integers, which run at twice the speed of
//! floats, estimate every distance to within a known margin; the few points that the margin cannot
//! rule out are then measured in full.

use std::ops::Range;
use std::sync::OnceLock;

use echosift_simd::prelude::*;
use fearless_simd::{i16x32, i32x16};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::scaler::column_means;

/// A tile of 16 points by 4 queries keeps its sums and products in registers.
const LANES: usize = 16;
const TILE: usize = 4;
/// Queries that share each panel of points while it is in the first cache.
const BATCH: usize = 4 * TILE;
/// The queries of a task, which share each block of panels while it is in the second.
const TASK: usize = 8 * BATCH;
const BLOCK_PANELS: usize = 64;
/// The length of a rounded vector. Its square, and so any dot product, fits in 31 bits.
const ROUNDED_LENGTH: f32 = 32_000.0;

/// Classifies by a vote among the nearest training points.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Knn {
    neighbours: usize,
    classes: usize,
    width: usize,
    points: Vec<f32>,
    labels: Vec<usize>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

impl Knn {
    /// Keeps the training points. All of them vote if there are fewer than `neighbours`.
    pub fn fit(points: &[f32], width: usize, labels: &[usize], neighbours: usize) -> Self {
        Self {
            classes: crate::class_count(points, width, labels),
            neighbours: neighbours.clamp(1, labels.len()),
            width,
            points: points.to_vec(),
            labels: labels.to_vec(),
            index: OnceLock::new(),
        }
    }

    /// For each query, the share of its neighbours in each class.
    pub fn scores(&self, queries: &[f32]) -> Vec<f32> {
        let mut scores = vec![0.0; queries.len() / self.width * self.classes];
        let nearest = self.nearest(queries);
        for (votes, nearest) in scores.chunks_mut(self.classes).zip(nearest.chunks(self.neighbours))
        {
            nearest.iter().for_each(|&point| votes[self.labels[point]] += 1.0);
            votes.iter_mut().for_each(|votes| *votes /= self.neighbours as f32);
        }
        scores
    }

    /// For each query, the indices of its neighbours, nearest first; of equals, the earlier first.
    pub fn nearest(&self, queries: &[f32]) -> Vec<usize> {
        let index = self.index.get_or_init(|| Index::new(&self.points, self.width));
        let mut nearest = vec![0; queries.len() / self.width * self.neighbours];
        let batches = queries.par_chunks(TASK * self.width);
        batches.zip(nearest.par_chunks_mut(TASK * self.neighbours)).for_each_init(
            Vec::new,
            |estimates, (queries, nearest)| {
                dispatch!(Level::new(), simd => self.search(simd, index, queries, estimates, nearest));
            },
        );
        nearest
    }

    #[simd]
    fn search<S: Simd>(
        &self,
        simd: S,
        index: &Index,
        queries: &[f32],
        estimates: &mut Vec<[f32; LANES]>,
        nearest: &mut [usize],
    ) {
        let queries = queries.chunks_exact(self.width);
        let rounded: Vec<_> =
            queries.clone().map(|query| Rounded::new(query, &index.origin)).collect();
        let shortlist = |query| Shortlist {
            k: self.neighbours,
            slack: 2.0 * index.margin(query),
            limit: f32::INFINITY,
            points: Vec::new(),
        };
        let mut shortlists: Vec<_> = rounded.iter().map(shortlist).collect();
        for first in (0..index.half_norms.len()).step_by(BLOCK_PANELS) {
            let block = first..index.half_norms.len().min(first + BLOCK_PANELS);
            for (rounded, shortlists) in rounded.chunks(BATCH).zip(shortlists.chunks_mut(BATCH)) {
                index.estimate(simd, block.clone(), rounded, estimates);
                for (shortlist, estimates) in
                    shortlists.iter_mut().zip(estimates.chunks(block.len()))
                {
                    shortlist.see(simd, first * LANES..self.labels.len(), estimates);
                }
            }
        }
        let mut measured = Vec::new();
        for ((query, shortlist), nearest) in
            queries.zip(shortlists).zip(nearest.chunks_exact_mut(self.neighbours))
        {
            measured.clear();
            for (_, point) in shortlist.points {
                let distance = vector::squared_distance(
                    simd,
                    query,
                    &self.points[point * self.width..][..self.width],
                );
                // The bits of floats that are not negative sort as the floats do.
                measured.push((distance.to_bits(), point));
            }
            measured.sort_unstable();
            nearest.iter_mut().zip(&measured).for_each(|(slot, &(_, point))| *slot = point);
        }
    }
}

/// The points so far that may be among a query's `k` nearest.
struct Shortlist {
    k: usize,
    /// How far an estimate may exceed the `k`-th least and still be of a nearer point.
    slack: f32,
    /// The highest estimate that is kept.
    limit: f32,
    /// Each point's estimate and index.
    points: Vec<(f32, usize)>,
}

impl Shortlist {
    /// Takes in the estimates for the first of `points`, and any padding after the last.
    #[inline(always)]
    fn see<S: Simd>(&mut self, simd: S, points: Range<usize>, estimates: &[[f32; LANES]]) {
        if self.limit == f32::INFINITY {
            self.limit = bound_on_kth(simd, estimates, self.k) + self.slack;
        }
        let before = self.points.len();
        for (panel, estimates) in estimates.iter().enumerate() {
            let mut near =
                !f32x16::from_slice(simd, estimates).simd_gt(self.limit).to_bitmask() as u16;
            while near != 0 {
                let lane = near.trailing_zeros() as usize;
                let point = points.start + panel * LANES + lane;
                self.points.extend((point < points.end).then_some((estimates[lane], point)));
                near &= near - 1;
            }
        }
        if self.points.len() > before.max(self.k) {
            let kth =
                self.points.select_nth_unstable_by(self.k - 1, |a, b| a.0.total_cmp(&b.0)).1.0;
            self.limit = kth + self.slack;
            self.points.retain(|point| point.0 <= self.limit);
        }
    }
}

/// A value that at least `k` estimates do not exceed: the `k`-th least of the minima of several
/// times `k` disjoint sets of them.
#[inline(always)]
fn bound_on_kth<S: Simd>(simd: S, estimates: &[[f32; LANES]], k: usize) -> f32 {
    let mut minima = vec![[f32::INFINITY; LANES]; (3 * k).div_ceil(LANES)];
    for estimates in estimates.chunks(minima.len()) {
        for (least, estimates) in minima.iter_mut().zip(estimates) {
            f32x16::from_slice(simd, least)
                .min(f32x16::from_slice(simd, estimates))
                .store_slice(least);
        }
    }
    *minima.as_flattened_mut().select_nth_unstable_by(k - 1, f32::total_cmp).1
}

/// A vector from the index's origin, in whole multiples of `unit`.
struct Rounded {
    /// Two 16-bit values in each.
    pairs: Vec<i32>,
    unit: f32,
    length: f32,
}

impl Rounded {
    #[inline(always)]
    fn new(point: &[f32], origin: &[f32]) -> Self {
        let length = echosift_simd::squared_distance(point, origin).sqrt();
        let unit = length.max(1e-18) / ROUNDED_LENGTH;
        // Adding 1.5 x 2^23 rounds to a whole number, and leaves it in the low bits.
        let round = |(value, origin): (&f32, &f32)| {
            ((value - origin) / unit + 12_582_912.0).to_bits() as u16
        };
        let mut values: Vec<_> = point.iter().zip(origin).map(round).collect();
        values.push(0);
        let pairs =
            values.chunks_exact(2).map(|pair| i32::from(pair[0]) | i32::from(pair[1]) << 16);
        Self { pairs: pairs.collect(), unit, length }
    }
}

/// Two columns of 16 points.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Pairs([i32; LANES]);

/// The training points, rounded, in panels of 16.
#[derive(Clone, Debug)]
struct Index {
    origin: Vec<f32>,
    panels: Vec<Pairs>,
    units: Vec<[f32; LANES]>,
    /// Half the squared length of each point; infinite in the padding.
    half_norms: Vec<[f32; LANES]>,
    longest: f32,
}

impl Index {
    fn new(points: &[f32], width: usize) -> Self {
        let (panels, depth) = ((points.len() / width).div_ceil(LANES), width.div_ceil(2));
        let mut index = Self {
            origin: column_means(points, width),
            panels: vec![Pairs([0; LANES]); panels * depth],
            units: vec![[0.0; LANES]; panels],
            half_norms: vec![[f32::INFINITY; LANES]; panels],
            longest: 0.0,
        };
        for (number, point) in points.chunks_exact(width).enumerate() {
            let (panel, lane) = (number / LANES, number % LANES);
            let rounded = Rounded::new(point, &index.origin);
            for (pairs, &pair) in index.panels[panel * depth..].iter_mut().zip(&rounded.pairs) {
                pairs.0[lane] = pair;
            }
            index.units[panel][lane] = rounded.unit;
            index.half_norms[panel][lane] = rounded.length * rounded.length / 2.0;
            index.longest = index.longest.max(rounded.length);
        }
        index
    }

    /// How far an estimate for `query` can be from the truth.
    fn margin(&self, query: &Rounded) -> f32 {
        let width = self.origin.len() as f32;
        // Rounding moves each of the two vectors by at most half a unit a column.
        let rounding = 1.01 * width.sqrt() / ROUNDED_LENGTH * query.length * self.longest;
        let float_error =
            (8.0 + width / 8.0) * f32::EPSILON * (query.length + self.longest).powi(2);
        rounding + float_error + 1e-30
    }

    /// Estimates `|p|^2 / 2 - p.q`, which orders points as their distance does, for a block of
    /// panels: a row a query.
    #[inline(always)]
    fn estimate<S: Simd>(
        &self,
        simd: S,
        block: Range<usize>,
        queries: &[Rounded],
        estimates: &mut Vec<[f32; LANES]>,
    ) {
        let (panels, depth) = (block.len(), queries[0].pairs.len());
        estimates.resize(BATCH * panels, [0.0; LANES]);
        let mut tiles = vec![[0; TILE]; queries.len().div_ceil(TILE) * depth];
        let mut units = [0.0; BATCH];
        for (number, query) in queries.iter().enumerate() {
            for (tile, &pair) in tiles[number / TILE * depth..].iter_mut().zip(&query.pairs) {
                tile[number % TILE] = pair;
            }
            units[number] = -query.unit;
        }
        for (place, panel) in block.enumerate() {
            let columns = &self.panels[panel * depth..][..depth];
            for (number, tile) in tiles.chunks_exact(depth).enumerate() {
                let mut sums = [i32x16::splat(simd, 0); TILE];
                for (column, pairs) in columns.iter().zip(tile) {
                    let column: i16x32<S> = i32x16::from_slice(simd, &column.0).bitcast();
                    for (sum, &pair) in sums.iter_mut().zip(pairs) {
                        *sum += column
                            .pairwise_dot_product(i32x16::splat(simd, pair).bitcast::<i16x32<S>>());
                    }
                }
                let point_units = f32x16::from_slice(simd, &self.units[panel]);
                let half_norms = f32x16::from_slice(simd, &self.half_norms[panel]);
                for (slot, sum) in sums.into_iter().enumerate() {
                    let query = number * TILE + slot;
                    let product = sum.to_float::<f32x16<S>>() * units[query];
                    product
                        .mul_add(point_units, half_norms)
                        .store_slice(&mut estimates[query * panels + place]);
                }
            }
        }
    }
}
