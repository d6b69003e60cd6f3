//! The E-step of Baum-Welch.

use echosift_simd::prelude::*;

use super::dispatch::vectorised;
use super::emissions::Source;
use super::forward_backward::Task;
use super::schedule::Schedule;
use super::statistics::Statistics;
use super::transitions::Transitions;
use super::two_state::TwoState;

/// What lasts from one iteration to the next, on one set of sequences.
pub struct EStep {
    schedule: Schedule,
    two_state: Option<TwoState>,
}

impl EStep {
    pub fn new(states: usize, source: Source) -> Self {
        Self { schedule: Schedule::new(states, source), two_state: TwoState::new(source) }
    }

    /// Writes the statistics of all the sequences, and returns their log-likelihood.
    pub fn run(&mut self, chain: Transitions, source: Source, found: &mut Statistics) -> f64 {
        if let (Some(kernel), Source::Symbols(symbols, _)) = (&mut self.two_state, source)
            && let Some(total) = vectorised!(simd => kernel.expect(simd, chain, symbols, found))
        {
            return total;
        }
        let (inferences, sums) = self.schedule.run(chain, source, Task::Count);
        let emission = source.statistics(&sums.emission);
        *found = Statistics { start: sums.start, transitions: sums.transitions, ..emission };
        inferences.iter().map(|inference| inference.log_likelihood).sum()
    }
}
