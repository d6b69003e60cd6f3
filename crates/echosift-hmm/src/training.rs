//! Baum-Welch: expectation and maximisation in turn, over any number of sequences.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::emission::slices;
use crate::error::ensure;
use crate::{Emission, Hmm, Result, engine};

/// How to train.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Training {
    /// The most iterations.
    pub iterations: usize,
    /// Training ends when an iteration gains less log-likelihood than this, over all sequences.
    /// Minus infinity runs every iteration.
    pub tolerance: f64,
    /// Which parameters change.
    pub update: Update,
    /// The least probability of a symbol, so that one never seen in training has a finite score.
    pub min_probability: f64,
    /// The least variance.
    pub min_variance: f64,
    /// The least variance, as a share of that dimension's variance over all the training frames.
    pub min_variance_share: f64,
    /// What is believed before the data are seen.
    pub priors: Priors,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            iterations: 100,
            tolerance: 0.01,
            update: Update::default(),
            min_probability: 1e-12,
            min_variance: 1e-20,
            min_variance_share: 1e-6,
            priors: Priors::default(),
        }
    }
}

/// Which parameters training changes. By default, all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Update {
    /// The start probabilities.
    pub start: bool,
    /// The transition probabilities.
    pub transitions: bool,
    /// The symbols' probabilities, or the weights of a mixture's components.
    pub weights: bool,
    /// The Gaussians' means.
    pub means: bool,
    /// The Gaussians' variances.
    pub variances: bool,
}

impl Default for Update {
    fn default() -> Self {
        Self { start: true, transitions: true, weights: true, means: true, variances: true }
    }
}

/// Conjugate priors, as imagined observations that join the real ones. Each field is empty (zero),
/// has one value for all its parameters, or has one for each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Priors {
    /// Added to the count of starts in each state: a Dirichlet parameter less 1.
    pub start: Vec<f64>,
    /// Added to the count of each open transition.
    pub transitions: Vec<f64>,
    /// Added to the count of each state's symbols, or components.
    pub weights: Vec<f64>,
    /// The value that each mean is drawn to.
    pub mean: Vec<f64>,
    /// How many frames that value is worth.
    pub mean_frames: Vec<f64>,
    /// Added to the sum of squared deviations behind each variance.
    pub scatter: Vec<f64>,
    /// Added to the number of frames that this sum is divided by.
    pub scatter_frames: Vec<f64>,
}

pub(crate) fn check_prior(name: &str, prior: &[f64], parameters: usize) -> Result<()> {
    let found = prior.len();
    ensure!(
        found <= 1 || found == parameters,
        Option,
        "the {name} prior has {found} values, not 1 or {parameters}"
    );
    ensure!(prior.iter().all(|value| value.is_finite()), Option, "the {name} prior is not finite");
    Ok(())
}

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
        check_prior("start", &training.priors.start, states)?;
        check_prior("transition", &training.priors.transitions, states * states)?;
        self.emission.check_training(training)?;
        self.checked(&sequences)?;
        check_not_empty(&sequences)?;

        let mut expectation = engine::Expectation::new(states, self.emission.source(&sequences));
        let mut fit = Fit { log_likelihoods: Vec::new(), stop: Stop::Limit };
        while fit.stop == Stop::Limit && fit.log_likelihoods.len() < training.iterations {
            let source = self.emission.source(&sequences);
            let (log_likelihood, counts) = expectation.run(&self.chain, source)?;
            self.chain.maximise(counts, training);
            self.emission.maximise(&mut counts.emission, training);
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
}

pub(crate) fn check_not_empty<V>(sequences: &[&[V]]) -> Result<()> {
    ensure!(
        sequences.iter().any(|values| !values.is_empty()),
        Data,
        "there is nothing to train on"
    );
    Ok(())
}
