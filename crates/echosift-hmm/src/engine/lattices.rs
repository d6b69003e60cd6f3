//! Whole tables of logarithms, a row of states a frame, for callers that want to see them.

use echosift_simd::prelude::*;

use super::dispatch::vectorised;
use super::emissions::{EmissionRows, Emissions, Source};
use super::extended::Extended;
use super::float::LANES;
use super::forward::Forward;
use super::layout::States;
use super::segment::Segment;
use super::transitions::Edges;

/// `ln p(frame | state)` for the first sequence, a row of states a frame.
pub fn log_likelihoods(states: usize, source: Source) -> Vec<f32> {
    let mut logs = Vec::new();
    vectorised!(simd => each_row(simd, states, source, &mut |row| {
        logs.extend(row.iter().flat_map(|vector| vector.to_array()).take(states));
    }));
    logs
}

/// `ln p(earlier frames, state)` for each frame, from `weight(to, from)` and log-likelihoods.
pub fn predictions(start: &[f64], weight: &dyn Fn(usize, usize) -> f64, logs: &[f32]) -> Vec<f64> {
    let (edges, mut lattice) = (Edges::new(start, weight), Vec::with_capacity(logs.len()));
    vectorised!(simd => {
        let mut forward = Forward::<_, States, Extended>::new(simd, &edges, 0);
        each_row(simd, start.len(), Source::Logs(&[logs]), &mut |row| {
            lattice.extend(forward.prediction(0));
            forward.advance(simd, row.chunks_exact(row.len()), &mut []);
        });
    });
    lattice
}

/// Visits the log-likelihoods of each frame of the first sequence.
#[inline(never)]
fn each_row<S: Simd>(simd: S, states: usize, source: Source, visit: &mut dyn FnMut(&[f32x8<S>])) {
    let (length, width) = (source.lengths(states)[0], states.div_ceil(8));
    let segments = [Segment { sequence: 0, first: 0, length, own: 0..length }];
    let mut feed = Emissions::new(simd, source, states, &segments, false);
    let mut rows = vec![f32x8::splat(simd, 0.0); LANES * width];
    for first in (0..length).step_by(LANES) {
        let span = first..length.min(first + LANES);
        let rows = &mut rows[..span.len() * width];
        f32x8::fill(simd, &mut feed, span, true, rows);
        rows.chunks(width).for_each(&mut *visit);
    }
}
