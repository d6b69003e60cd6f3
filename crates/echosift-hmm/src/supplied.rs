//! An emission that the caller works out.

use rand::Rng;

use crate::emission::{Emission, Sealed};
use crate::engine::{LARGEST_LOG, Source, Statistics};
use crate::error::ensure;
use crate::{Result, Training};

/// Each frame is its own row of `ln p(frame | state)`, from a model of your own. Training changes
/// only the chain, and samples have only states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Supplied {
    /// How many states there are.
    pub states: usize,
}

pub(crate) fn check_log_likelihoods(log_likelihoods: &[f32], states: usize) -> Result<()> {
    let found = log_likelihoods.len();
    ensure!(found.is_multiple_of(states), Data, "{found} log-likelihoods make no rows of {states}");
    let valid = log_likelihoods.iter().fold(true, |valid, &b| valid & (b <= LARGEST_LOG));
    ensure!(valid, Data, "a log-likelihood is NaN or above {LARGEST_LOG:e}");
    Ok(())
}

impl Emission for Supplied {
    type Value = f32;

    fn states(&self) -> usize {
        self.states
    }
}

impl Sealed<f32> for Supplied {
    fn source<'a>(&'a self, sequences: &'a [&'a [f32]]) -> Source<'a> {
        Source::Logs(sequences)
    }

    fn check(&self, sequence: &[f32]) -> Result<()> {
        check_log_likelihoods(sequence, self.states)
    }

    fn check_training(&self, _: &Training) -> Result<()> {
        Ok(())
    }

    fn maximise(&mut self, _: &mut Statistics, _: &Training) {}

    fn emit(&self, _: usize, _: &mut dyn Rng, _: &mut Vec<f32>) {}
}
