//! Scores, paths and posteriors, from the engine.

use crate::engine::{Inference, Source, Task, Transitions, infer};
use crate::{Error, Result};

/// The most probable states of a sequence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    /// `ln p(sequence, states)`.
    pub log_probability: f64,
    /// The state of each frame.
    pub states: Vec<u32>,
}

/// How probable each state is in each frame, given the whole sequence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Posteriors {
    /// `ln p(sequence)`.
    pub log_likelihood: f64,
    /// A row of states a frame. Each sums to 1.
    pub probabilities: Vec<f32>,
}

pub(crate) fn possible(log_likelihood: f64) -> Result<f64> {
    if log_likelihood.is_finite() { Ok(log_likelihood) } else { Err(Error::Impossible) }
}

pub(crate) fn score(chain: Transitions, source: Source) -> Vec<f64> {
    infer(chain, source, Task::Score).iter().map(|found| found.log_likelihood).collect()
}

pub(crate) fn decode(chain: Transitions, source: Source) -> Result<Vec<Path>> {
    let path = |found: Inference| {
        Ok(Path { log_probability: possible(found.log_likelihood)?, states: found.states })
    };
    infer(chain, source, Task::Decode).into_iter().map(path).collect()
}

pub(crate) fn posteriors(chain: Transitions, source: Source) -> Result<Vec<Posteriors>> {
    let posteriors = |found: Inference| {
        let log_likelihood = possible(found.log_likelihood)?;
        Ok(Posteriors { log_likelihood, probabilities: found.posteriors })
    };
    infer(chain, source, Task::Posteriors).into_iter().map(posteriors).collect()
}
