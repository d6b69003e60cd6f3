//! A discrete emission as the kernels read it: by symbol, so that a frame is one short row.

use crate::engine::cache::Cache;
use crate::engine::float::narrow;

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

/// The table, a row of symbols a state, and what is derived from it.
#[derive(Clone, Copy)]
pub struct Symbols<'a> {
    pub symbols: usize,
    pub probabilities: &'a [f64],
    pub tables: &'a Tables,
}

impl<'a> Symbols<'a> {
    pub fn states(self) -> usize {
        self.probabilities.len() / self.symbols
    }

    /// A row of states a symbol.
    pub fn table(self, logs: bool) -> &'a [f32] {
        if logs {
            self.tables.logs.get(|| by_symbol(self, |p| p.ln() as f32))
        } else {
            self.tables.probabilities.get(|| by_symbol(self, narrow))
        }
    }
}

fn by_symbol(emission: Symbols, convert: impl Fn(f64) -> f32) -> Vec<f32> {
    let length = row_length(emission.states());
    let mut rows = vec![0.0; emission.symbols * length];
    for (state, probabilities) in emission.probabilities.chunks(emission.symbols).enumerate() {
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
