//! A discrete emission as the kernels read it: by symbol, so that a frame is one short row.

use super::cache::Cache;
use super::plain;
use crate::{Discrete, Emission};

/// How many values a symbol's row has, with its padding.
pub fn row_length(states: usize) -> usize {
    if states <= 2 { 2 } else { states.next_multiple_of(8) }
}

/// The rows, made when first needed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tables {
    probabilities: Cache<Vec<f32>>,
    logs: Cache<Vec<f32>>,
}

impl Tables {
    pub fn get(&self, emission: &Discrete, logs: bool) -> &[f32] {
        if logs {
            self.logs.get(|| by_symbol(emission, |p| p.ln() as f32))
        } else {
            self.probabilities.get(|| by_symbol(emission, plain::narrow))
        }
    }
}

fn by_symbol(emission: &Discrete, convert: impl Fn(f64) -> f32) -> Vec<f32> {
    let length = row_length(emission.states());
    let mut rows = vec![0.0; emission.symbols() * length];
    for (state, probabilities) in emission.probabilities().chunks(emission.symbols()).enumerate() {
        for (row, &probability) in rows.chunks_exact_mut(length).zip(probabilities) {
            row[state] = convert(probability);
        }
    }
    rows
}

/// Counts that were gathered in rows by symbol, laid out by state.
pub fn by_state(rows: &[f64], states: usize) -> Vec<f64> {
    let length = row_length(states);
    let mut counts = Vec::with_capacity(rows.len() / length * states);
    for state in 0..states {
        counts.extend(rows.chunks_exact(length).map(|row| row[state]));
    }
    counts
}
