//! Baum-Welch: expectation and maximisation in turn, over any number of sequences.

use std::ops::ControlFlow;

use crate::emission::slices;
use crate::engine::{EStep, Statistics};
use crate::error::ensure;
use crate::inference::possible;
use crate::limits::check_not_empty;
use crate::training::check_prior;
use crate::{Emission, Hmm, Result, Training};

/// Why training ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// An iteration gained less than the tolerance.
    Converged,
    /// All iterations were run.
    Limit,
    /// The observer asked for it.
    Cancelled,
}

/// How training went.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The log-likelihood of all sequences before each iteration's update.
    pub log_likelihoods: Vec<f64>,
    /// Why it ended.
    pub stop: Stop,
}

impl<E: Emission> Hmm<E> {
    /// Trains by Baum-Welch from the present parameters. A state or component that gets no data
    /// keeps its own.
    pub fn fit(
        &mut self,
        sequences: &[impl AsRef<[E::Value]>],
        training: &Training,
    ) -> Result<Fit> {
        self.fit_observed(sequences, training, &mut |_| ControlFlow::Continue(()))
    }

    /// As [`fit`](Self::fit), but after each iteration `observer` is given its log-likelihood, and
    /// may end the training. The model is valid either way.
    pub fn fit_observed(
        &mut self,
        sequences: &[impl AsRef<[E::Value]>],
        training: &Training,
        observer: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Fit> {
        let (sequences, states) = (slices(sequences), self.chain.states());
        ensure!(!training.tolerance.is_nan(), Option, "the tolerance is not a number");
        self.check_training(training)?;
        self.checked(&sequences)?;
        check_not_empty(&sequences)?;

        let mut e_step = EStep::new(states, self.emission.source(&sequences));
        let found = &mut Statistics::default();
        let mut fit = Fit { log_likelihoods: Vec::new(), stop: Stop::Limit };
        while fit.stop == Stop::Limit && fit.log_likelihoods.len() < training.iterations {
            let source = self.emission.source(&sequences);
            let log_likelihood = possible(e_step.run(self.chain.view(), source, found))?;
            self.chain.maximise(found, training);
            self.emission.maximise(found, training);
            let gain = fit.log_likelihoods.last().map(|last| log_likelihood - last);
            fit.log_likelihoods.push(log_likelihood);
            if observer(log_likelihood).is_break() {
                fit.stop = Stop::Cancelled;
            } else if gain.is_some_and(|gain| gain < training.tolerance) {
                fit.stop = Stop::Converged;
            }
        }
        Ok(fit)
    }

    /// The E-step by itself: the log-likelihood of all the sequences, and their statistics.
    pub fn expect(&self, sequences: &[impl AsRef<[E::Value]>]) -> Result<(f64, Statistics)> {
        let sequences = slices(sequences);
        let (source, mut found) = (self.checked(&sequences)?, Statistics::default());
        check_not_empty(&sequences)?;
        let total =
            EStep::new(self.chain.states(), source).run(self.chain.view(), source, &mut found);
        Ok((possible(total)?, found))
    }

    /// The M-step by itself, from statistics as [`expect`](Self::expect) gives them.
    pub fn maximise(&mut self, mut found: Statistics, training: &Training) -> Result<()> {
        self.check_training(training)?;
        let (states, source) = (self.chain.states(), self.emission.source(&[]));
        let like = source.statistics(&vec![0.0; source.sums(states)]);
        // Sums about a mean have either sign, and counts do not.
        let least = if like.squares.is_empty() { 0.0 } else { f64::MIN };
        for (name, values, length, least) in [
            ("starts", &found.start, states, 0.0),
            ("transitions", &found.transitions, states * states, 0.0),
            ("frames", &found.frames, like.frames.len(), 0.0),
            ("sums", &found.sums, like.sums.len(), least),
            ("squares", &found.squares, like.squares.len(), least),
        ] {
            let count = values.len();
            ensure!(count == length, Data, "the statistics have {count} {name}, not {length}");
            let valid = values.iter().all(|value| (least..f64::INFINITY).contains(value));
            ensure!(valid, Data, "the statistics have {name} that are negative or not finite");
        }
        self.chain.maximise(&mut found, training);
        self.emission.maximise(&mut found, training);
        Ok(())
    }

    fn check_training(&self, training: &Training) -> Result<()> {
        let states = self.chain.states();
        check_prior("start", &training.priors.start, states)?;
        check_prior("transition", &training.priors.transitions, states * states)?;
        self.emission.check_training(training)
    }
}
