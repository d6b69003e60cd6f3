//! The fitness of many two-state discrete models at once, a lane each. They all read the same
//! symbol, so with the tables stored by symbol an emission is one load.

use echosift_simd::prelude::*;

use super::edges::{Edges, Tap};
use super::forward::Forward;
use super::layout::{Genes, LANES, Layout};
use super::plain::Plain;
use crate::Chain;

/// The log-likelihood of all the sequences under each of up to [`LANES`] models, or nothing if plain
/// numbers cannot hold one. A model is a chain, and a row of positive weights for each state.
pub fn score_pairs(models: &[(Chain, &[f32])], sequences: &[&[u32]]) -> Option<Vec<f64>> {
    let tap = |other, value: &dyn Fn(&Chain, usize) -> f64| {
        let chain = |lane: usize| &models[lane.min(models.len() - 1)].0;
        Tap::new(other, std::array::from_fn(|at| value(chain(at % LANES), at / LANES)))
    };
    let from = |from| tap(from, &|chain, to| chain.transition(from, to));
    let edges = Edges {
        states: 2,
        bounds: vec![0, 2],
        taps: vec![from(0), from(1)],
        sturdy_first: vec![],
        sturdy: vec![],
        start: vec![tap(0, &|chain, state| chain.start()[state])],
        real: vec![tap(0, &|_, _| 1.0)],
    };
    let totals = vectorised!(simd => score(simd, &edges, models, sequences))?;
    Some(totals[..models.len()].to_vec())
}

#[simd]
fn score<S: Simd>(
    simd: S,
    edges: &Edges<[f32; 2 * LANES]>,
    models: &[(Chain, &[f32])],
    sequences: &[&[u32]],
) -> Option<[f64; LANES]> {
    let (symbols, one) = (models[0].1.len() / 2, f32x16::splat(simd, 1.0));
    let mut table = vec![[one; 2]; symbols];
    for (lane, (_, weights)) in models.iter().enumerate() {
        for (state, weights) in weights.chunks_exact(symbols).enumerate() {
            let scale = vector::sum(simd, weights).recip();
            for (row, weight) in table.iter_mut().zip(weights) {
                row[state][lane] = weight * scale;
            }
        }
    }

    let mut totals = [0.0; LANES];
    for sequence in sequences.iter().filter(|sequence| !sequence.is_empty()) {
        let mut forward = Forward::<S, Genes, Plain>::new(simd, edges, 0);
        for span in sequence.chunks(<Genes as Layout<S>>::SPAN) {
            let emissions = span.iter().map(|&symbol| table[symbol as usize].as_slice());
            if !forward.advance(simd, emissions, &mut []) {
                return None;
            }
        }
        for (total, score) in totals.iter_mut().zip(forward.log_likelihoods(simd)) {
            *total += score;
        }
    }
    Some(totals)
}
