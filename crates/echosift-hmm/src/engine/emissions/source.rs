//! Sequences, with what turns them into likelihoods.

use super::densities::Densities;
use super::symbols::{Symbols, by_state, row_length};
use crate::engine::statistics::Statistics;

/// See the module.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Symbols and their table.
    Symbols(Symbols<'a>, &'a [&'a [u32]]),
    /// Frames and their distributions.
    Frames(&'a Densities, &'a [&'a [f32]]),
    /// Log-likelihoods, a row of states a frame.
    Logs(&'a [&'a [f32]]),
}

impl Source<'_> {
    /// How many frames each sequence has.
    pub fn lengths(self, states: usize) -> Vec<usize> {
        let frames =
            |sequences: &[&[f32]], width| sequences.iter().map(|s| s.len() / width).collect();
        match self {
            Self::Symbols(_, sequences) => sequences.iter().map(|symbols| symbols.len()).collect(),
            Self::Frames(densities, sequences) => frames(sequences, densities.dimensions),
            Self::Logs(sequences) => frames(sequences, states),
        }
    }

    /// How many sums a batch keeps for the emission.
    pub fn sums(self, states: usize) -> usize {
        match self {
            Self::Symbols(table, _) => table.symbols * row_length(states),
            Self::Frames(densities, _) => densities.len() * densities.sums_each(),
            Self::Logs(_) => 0,
        }
    }

    /// The emission's statistics, from those sums.
    pub fn statistics(self, sums: &[f64]) -> Statistics {
        match self {
            Self::Symbols(table, _) => {
                Statistics { sums: by_state(sums, table.states()), ..Statistics::default() }
            }
            Self::Frames(densities, _) => densities.statistics(sums),
            Self::Logs(_) => Statistics::default(),
        }
    }
}
