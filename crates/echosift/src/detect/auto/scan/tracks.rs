//! The search of a spectrogram for tonal sounds, by the forward algorithm of the track HMM.

use echosift_hmm::Lattice;
use echosift_learn::argmax;
use echosift_simd::prelude::*;

use super::boxes::Cells;
use super::emission::{Emission, Flanks};

/// The search of one spectrogram, which is pushed through it a few frames at a time.
pub struct TrackScan {
    emission: Emission,
    lattice: Lattice,
    threshold: f32,
    ratios: Vec<f32>,
    flanks: Flanks,
    /// The cells at which the sum over all paths has passed the threshold.
    pub found: Vec<Cells>,
}

impl TrackScan {
    /// Searches the lowest `bins`, for a log-likelihood ratio of `threshold`.
    pub fn new(emission: Emission, bins: usize, threshold: f64) -> Self {
        let (lattice, threshold) = (Lattice::new(bins), threshold.clamp(5.0, 70.0).exp() as f32);
        Self {
            emission,
            lattice,
            threshold,
            ratios: Vec::new(),
            flanks: Flanks::default(),
            found: Vec::new(),
        }
    }

    pub fn push(&mut self, power: &[f32], width: usize, first_frame: usize) {
        let bins = self.lattice.totals.len();
        self.ratios.clear();
        match bins == width {
            true => self.ratios.extend_from_slice(power),
            false => {
                power.chunks(width).for_each(|row| self.ratios.extend_from_slice(&row[..bins]))
            }
        }
        dispatch!(Level::new(), simd => forward(simd, self, first_frame));
    }
}

#[simd]
fn forward<S: Simd>(simd: S, scan: &mut TrackScan, first_frame: usize) {
    let TrackScan { emission, lattice, threshold, ratios, flanks, found } = scan;
    let bins = lattice.totals.len();
    emission.apply(simd, ratios, bins, flanks);
    for (frame, ratios) in (first_frame..).zip(ratios.chunks_exact(bins)) {
        if lattice.step(simd, ratios, 1.0, 1.0) < *threshold {
            continue;
        }
        let mut from = 0;
        while let Some(first) = (from..bins).find(|&bin| lattice.totals[bin] >= *threshold) {
            let bin = first + argmax(&lattice.totals[first..bins.min(first + 6)]);
            // Tracks are followed after the clearer boxes and before the fainter ones.
            let mean_power = 1.0 + 4.0 / emission.stretch;
            found.push(Cells {
                frames: frame..frame + 1,
                bins: bin..bin + 1,
                mean_power,
                test: None,
                loud: false,
            });
            from = bins.min(bin + 9);
            lattice.set(bin.saturating_sub(8)..from, 0.0);
        }
    }
}
