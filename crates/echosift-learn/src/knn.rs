//! Nearest neighbours by Euclidean distance.

use std::collections::BinaryHeap;
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::panels::{Panels, Term};

/// The queries of a task share each block of points while it is in the cache.
const TASK: usize = 64;
const BLOCK: usize = 256;

/// Classifies by a vote among the nearest training points.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Knn {
    neighbours: usize,
    classes: usize,
    width: usize,
    points: Vec<f32>,
    labels: Vec<usize>,
    #[serde(skip)]
    blocks: OnceLock<Vec<Panels>>,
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
            blocks: OnceLock::new(),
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
        let (width, k) = (self.width, self.neighbours);
        let blocks = self.blocks.get_or_init(|| {
            let blocks = self.points.chunks(BLOCK * width);
            blocks.map(|points| Panels::new(points.chunks_exact(width), width)).collect()
        });
        let search = |queries: &[f32]| {
            let mut heaps = vec![BinaryHeap::with_capacity(k); queries.len() / width];
            let mut distances = Vec::new();
            for (number, block) in blocks.iter().enumerate() {
                for (query, heap) in queries.chunks_exact(width).zip(&mut heaps) {
                    distances.clear();
                    block.compare(query, Term::SquaredDifference, &mut distances);
                    keep_least(heap, k, &distances, number * BLOCK);
                }
            }
            heaps.into_iter().flat_map(BinaryHeap::into_sorted_vec).map(|(_, index)| index)
        };
        queries.par_chunks(TASK * width).flat_map_iter(search).collect()
    }
}

/// Keeps the `k` least distances with their points, which count from `first`. The bits of a
/// squared distance sort as it does.
fn keep_least(heap: &mut BinaryHeap<(u32, usize)>, k: usize, distances: &[f32], first: usize) {
    let mut entries = distances.iter().map(|distance| distance.to_bits()).zip(first..);
    heap.extend(entries.by_ref().take(k - heap.len()));
    let Some(&(mut limit, _)) = heap.peek() else { return };
    for entry in entries {
        if entry.0 < limit {
            *heap.peek_mut().expect("it is full") = entry;
            limit = heap.peek().expect("it is full").0;
        }
    }
}
