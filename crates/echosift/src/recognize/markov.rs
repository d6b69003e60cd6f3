//! One hidden Markov model a class. A piece's score is its log-likelihood a frame.

use std::ops::ControlFlow;

use echosift_hmm::{self as hmm, Discrete, Hmm, Mixture, Priors};
use echosift_learn::Scaler;
use echosift_signal::Frames;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::markov_start::{Reorder, from_stretches, in_ring_order, sticky_chain};
use super::words::sample_frames;
use super::{BagOfWords, Emission, Topology, Training};
use crate::{Generator, Result, generator};

/// The frames from which the cepstra's means and deviations are taken.
const SCALING_FRAMES: usize = 20_000;
/// The least variance of a Gaussian, as a share of the variance over all classes.
const MIN_VARIANCE: f64 = 0.01;
/// Imagined counts of each transition, word and component, so that none becomes impossible.
const PRIOR_COUNT: f64 = 0.1;

/// The models of all classes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Markov {
    /// States emit standardised cepstra.
    Gmm {
        /// The orders of deltas that join the cepstra.
        deltas: usize,
        /// What standardises them.
        scaler: Scaler,
        /// A model for each class.
        models: Vec<Hmm<Mixture>>,
    },
    /// States emit words.
    Discrete {
        /// The words.
        vocabulary: BagOfWords,
        /// A model for each class.
        models: Vec<Hmm<Discrete>>,
    },
}

impl Markov {
    /// Trains a model on the pieces of each class.
    pub fn fit(training: &Training<'_>) -> Result<Self> {
        let options = training.options;
        let (states, ordered) = (options.states, options.topology == Topology::LeftRight);
        match options.emission {
            Emission::Gmm => {
                let deltas = options.deltas();
                let width = training.examples[0].piece.cepstra.width * (deltas + 1);
                let scaler = Scaler::fit(
                    &sample_frames(&training.cepstra(), deltas, SCALING_FRAMES, options.seed),
                    width,
                );
                let models = fit_each(training, |pieces, random| {
                    let sequences = standardise(pieces, deltas, &scaler);
                    let start = match ordered {
                        true => {
                            Mixture::segmental(states, options.mixtures, width, &sequences, random)?
                        }
                        false => {
                            Mixture::kmeans(states, options.mixtures, width, &sequences, random)?
                        }
                    };
                    Ok((sequences, start))
                })?;
                Ok(Self::Gmm { deltas, scaler, models })
            }
            Emission::Discrete => {
                let vocabulary = training.vocabulary()?;
                let models = fit_each(training, |pieces, random| {
                    let sequences = vocabulary.spell(pieces)?;
                    let start = match ordered {
                        true => Discrete::segmental(states, vocabulary.size(), &sequences)?,
                        false => from_stretches(states, vocabulary.size(), &sequences, random)?,
                    };
                    Ok((sequences, start))
                })?;
                Ok(Self::Discrete { vocabulary, models })
            }
        }
    }

    /// For each piece, each class's log-likelihood a frame.
    pub fn scores(&self, pieces: &[&Frames]) -> Result<Vec<f32>> {
        let by_class: hmm::Result<Vec<_>> = match self {
            Self::Gmm { deltas, scaler, models } => {
                let sequences = standardise(pieces, *deltas, scaler);
                models.par_iter().map(|model| model.score_each(&sequences)).collect()
            }
            Self::Discrete { vocabulary, models } => {
                let sequences = vocabulary.spell(pieces)?;
                models.par_iter().map(|model| model.score_each(&sequences)).collect()
            }
        };
        let by_class = &by_class?;
        let row = |(piece, frames): (usize, &&Frames)| {
            let frames = frames.len() as f64;
            by_class.iter().map(move |scores| (scores[piece] / frames).max(-1e30) as f32)
        };
        Ok(pieces.iter().enumerate().flat_map(row).collect())
    }
}

fn standardise(pieces: &[&Frames], deltas: usize, scaler: &Scaler) -> Vec<Vec<f32>> {
    let standardise = |frames: &&Frames| {
        let mut values = frames.with_deltas(deltas).values;
        scaler.apply(&mut values);
        values
    };
    pieces.par_iter().map(standardise).collect()
}

/// Trains each class's model. `start` turns its pieces into sequences and a first emission.
fn fit_each<E: Reorder + Send>(
    training: &Training<'_>,
    start: impl Fn(&[&Frames], &mut Generator) -> Result<(Vec<Vec<E::Value>>, E)> + Sync,
) -> Result<Vec<Hmm<E>>> {
    let Training { options, progress, .. } = *training;
    let topology = match options.topology {
        Topology::Circular => hmm::Topology::Circular { jumps: options.jumps },
        Topology::Ergodic => hmm::Topology::Ergodic,
        Topology::LeftRight => hmm::Topology::LeftRight { jumps: options.jumps },
    };
    let schedule = hmm::Training {
        iterations: options.iterations,
        tolerance: f64::NEG_INFINITY,
        min_variance: MIN_VARIANCE,
        priors: Priors {
            transitions: vec![PRIOR_COUNT],
            weights: vec![PRIOR_COUNT],
            // The cepstra are standardised, so each imagined frame adds 1.
            scatter: vec![options.variance_prior],
            scatter_frames: vec![options.variance_prior],
            ..Priors::default()
        },
        // A piece may be cut anywhere, so the start stays uniform, or on the first state.
        update: hmm::Update { start: false, ..hmm::Update::default() },
        ..hmm::Training::default()
    };
    progress.begin("Training", (training.classes * options.iterations) as u64);
    let fit = |class: usize| {
        let examples = training.examples.iter().filter(|example| example.class == class);
        let pieces: Vec<_> = examples.map(|example| &example.piece.cepstra).collect();
        let (sequences, mut emission) = start(&pieces, &mut generator(options.seed, class as u64))?;
        if options.topology == Topology::Circular {
            emission = in_ring_order(emission, &sequences, options.jumps)?;
        }
        let mut model = Hmm::new(sticky_chain(options.states, topology)?, emission)?;
        let mut observe =
            |_| progress.step(1).map_or(ControlFlow::Break(()), ControlFlow::Continue);
        model.fit_observed(&sequences, &schedule, &mut observe)?;
        progress.step(0).map(|()| model)
    };
    (0..training.classes).into_par_iter().with_max_len(1).map(fit).collect()
}
