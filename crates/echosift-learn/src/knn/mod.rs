//! Nearest neighbours by Euclidean distance.
//!
//! The search is exact, in two passes. Products of 8-bit integers, which run at three times the
//! speed of floats, bound every distance from below; the few points that their bounds cannot rule
//! out are then measured in full.

mod bounds;
mod shortlist;

use std::sync::OnceLock;

use echosift_simd::prelude::*;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::bounds::{Index, PANEL, TILE};
use self::shortlist::{Scratch, Shortlist};

/// The most queries of a task. They share each block of panels while it is in the second cache.
const TASK: usize = 256 * TILE;
const BLOCK_PANELS: usize = 64;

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
        let index = self.index.get_or_init(
            || dispatch!(Level::new(), simd => Index::new(simd, &self.points, self.width)),
        );
        let mut nearest = vec![0; queries.len() / self.width * self.neighbours];
        let share = (queries.len() / self.width).div_ceil(4 * rayon::current_num_threads());
        let task = share.next_multiple_of(TILE).clamp(8 * TILE, TASK);
        let tasks = queries.par_chunks(task * self.width);
        tasks.zip(nearest.par_chunks_mut(task * self.neighbours)).for_each(|(queries, nearest)| {
            dispatch!(Level::new(), simd => self.search(simd, index, queries, nearest));
        });
        nearest
    }

    #[simd]
    fn search<S: Simd>(&self, simd: S, index: &Index, queries: &[f32], nearest: &mut [usize]) {
        let (mut tiles, mut shortlists) = (Vec::new(), Vec::new());
        for queries in queries.chunks(TILE * self.width) {
            tiles.push(index.round(simd, queries));
        }
        for query in queries.chunks_exact(self.width) {
            let half_norm = index.half_norm(simd, query);
            shortlists.push(Shortlist::new(&self.points, query, half_norm, self.neighbours));
        }
        let mut bounds = vec![[0.0; PANEL]; TILE * index.panels().min(BLOCK_PANELS)];
        let mut scratch = Scratch::default();
        for first in (0..index.panels()).step_by(BLOCK_PANELS) {
            let block = first..index.panels().min(first + BLOCK_PANELS);
            for (tiles, shortlists) in tiles.iter().zip(shortlists.chunks_mut(TILE)) {
                index.bound(simd, block.clone(), tiles, &mut bounds);
                for (shortlist, bounds) in shortlists.iter_mut().zip(bounds.chunks(block.len())) {
                    shortlist.see(simd, first * PANEL, bounds, &mut scratch);
                }
            }
        }
        for (shortlist, nearest) in shortlists.into_iter().zip(nearest.chunks_mut(self.neighbours))
        {
            shortlist.finish(nearest);
        }
    }
}
