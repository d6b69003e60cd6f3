//! The hidden states: where they start, how they follow each other, and inference from
//! log-likelihoods that the caller supplies.

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::engine::{self, Graphs, Source, Statistics, Transitions};
use crate::error::ensure;
use crate::limits::check_states;
use crate::stochastic::{self, Zeros};
use crate::supplied::check_log_likelihoods;
use crate::{Error, Path, Posteriors, Result, Training, inference};

/// Which transitions are possible. Training never opens one that is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topology {
    /// Any state may come first, and follow any other.
    Ergodic,
    /// State 0 comes first, and `j` may follow `i` if `0 <= j - i <= jumps`.
    LeftRight {
        /// How many states ahead a step may land.
        jumps: usize,
    },
    /// Any state may come first, and `j` may follow `i` if `(j - i) mod states <= jumps`.
    Circular {
        /// How many states ahead a step may land.
        jumps: usize,
    },
}

impl Topology {
    /// Whether state `to` may follow state `from`.
    pub fn allows(self, states: usize, from: usize, to: usize) -> bool {
        match self {
            Self::Ergodic => true,
            Self::LeftRight { jumps } => to >= from && to - from <= jumps,
            Self::Circular { jumps } => (to + states - from) % states <= jumps,
        }
    }

    /// Whether a sequence may start in `state`.
    pub fn allows_start(self, state: usize) -> bool {
        state == 0 || !matches!(self, Self::LeftRight { .. })
    }
}

/// A Markov chain. Recursions skip the stretches of its transition matrix that are
/// zero, so any banded chain is cheap, whether or not a [`Topology`] made it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Chain {
    start: Vec<f64>,
    transitions: Vec<f64>,
    #[serde(skip)]
    graphs: Graphs,
}

#[derive(Deserialize)]
struct Unchecked {
    start: Vec<f64>,
    transitions: Vec<f64>,
}

impl TryFrom<Unchecked> for Chain {
    type Error = Error;

    fn try_from(chain: Unchecked) -> Result<Self> {
        Self::new(chain.start, chain.transitions)
    }
}

pub(crate) fn check_min_stay(min_stay: f64) -> Result<()> {
    ensure!(
        (0.0..1.0).contains(&min_stay),
        Option,
        "the least self-transition must be from 0 to below 1, not {min_stay}"
    );
    Ok(())
}

/// Makes each state stay where it is with probability `min_stay`, and otherwise act as before.
#[inline]
pub(crate) fn make_stay(transitions: &mut [f64], states: usize, min_stay: f64) {
    for (state, row) in transitions.chunks_mut(states).enumerate() {
        row.iter_mut().for_each(|p| *p *= 1.0 - min_stay);
        row[state] += min_stay;
    }
}

impl Chain {
    /// A chain from the probability of starting in each state, and of going from state `i` to
    /// state `j` at `transitions[i * states + j]`.
    pub fn new(start: Vec<f64>, transitions: Vec<f64>) -> Result<Self> {
        let states = start.len();
        check_states(states)?;
        stochastic::check("start probabilities", &start, 1, states)?;
        stochastic::check("transition probabilities", &transitions, states, states)?;
        Ok(Self { start, transitions, graphs: Graphs::default() })
    }

    /// Equal probabilities for all that the topology allows.
    pub fn uniform(states: usize, topology: Topology) -> Result<Self> {
        Self::weighted(states, topology, &mut || 1.0)
    }

    /// Random probabilities for all that the topology allows. Each state stays with probability at
    /// least `min_stay`: 0 is a plain random start, and 0.5 the bound of the genetic search.
    pub fn random(
        states: usize,
        topology: Topology,
        min_stay: f64,
        random: &mut dyn Rng,
    ) -> Result<Self> {
        check_min_stay(min_stay)?;
        let mut chain = Self::weighted(states, topology, &mut || stochastic::positive(random))?;
        make_stay(&mut chain.transitions, states, min_stay);
        Ok(chain)
    }

    fn weighted(
        states: usize,
        topology: Topology,
        weight: &mut dyn FnMut() -> f64,
    ) -> Result<Self> {
        check_states(states)?;
        let mut open = |allowed| if allowed { weight() } else { 0.0 };
        let mut start: Vec<_> = (0..states).map(|to| open(topology.allows_start(to))).collect();
        let mut transitions: Vec<_> = (0..states * states)
            .map(|index| open(topology.allows(states, index / states, index % states)))
            .collect();
        stochastic::normalise(&mut start);
        transitions.chunks_mut(states).for_each(stochastic::normalise);
        Ok(Self { start, transitions, graphs: Graphs::default() })
    }

    /// How many states there are.
    pub fn states(&self) -> usize {
        self.start.len()
    }

    /// The probability of starting in each state.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// The transition matrix, a row for each state that is left.
    pub fn transitions(&self) -> &[f64] {
        &self.transitions
    }

    /// The log-likelihood of a sequence, given `ln p(frame | state)` as a row of states a frame.
    /// Log-likelihood ratios serve as well, and minus infinity rules a state out.
    pub fn score(&self, log_likelihoods: &[f32]) -> Result<f64> {
        self.check(log_likelihoods)?;
        Ok(inference::score(self.view(), Source::Logs(&[log_likelihoods]))[0])
    }

    /// The most probable path (Viterbi), from log-likelihoods as for [`score`](Self::score).
    pub fn decode(&self, log_likelihoods: &[f32]) -> Result<Path> {
        self.check(log_likelihoods)?;
        Ok(inference::decode(self.view(), Source::Logs(&[log_likelihoods]))?.remove(0))
    }

    /// Each state's probability in each frame, from log-likelihoods as for [`score`](Self::score).
    pub fn posteriors(&self, log_likelihoods: &[f32]) -> Result<Posteriors> {
        self.check(log_likelihoods)?;
        Ok(inference::posteriors(self.view(), Source::Logs(&[log_likelihoods]))?.remove(0))
    }

    /// `ln p(frames 0..=t, state at t)`, a row a frame, from log-likelihoods as for
    /// [`score`](Self::score).
    pub fn forward(&self, log_likelihoods: &[f32]) -> Result<Vec<f64>> {
        self.check(log_likelihoods)?;
        let weight = |to, from| self.view().probability(from, to);
        let mut lattice = engine::predictions(&self.start, &weight, log_likelihoods);
        lattice.iter_mut().zip(log_likelihoods).for_each(|(p, &b)| *p += f64::from(b));
        Ok(lattice)
    }

    /// `ln p(frames after t | state at t)`, a row a frame, from log-likelihoods as for
    /// [`score`](Self::score).
    pub fn backward(&self, log_likelihoods: &[f32]) -> Result<Vec<f64>> {
        self.check(log_likelihoods)?;
        // This is the forward recursion with time and every transition reversed.
        let states = self.states();
        let reversed: Vec<_> = log_likelihoods.rchunks(states).flatten().copied().collect();
        let weight = |from, to| self.view().probability(from, to);
        let lattice = engine::predictions(&vec![1.0; states], &weight, &reversed);
        Ok(lattice.rchunks(states).flatten().copied().collect())
    }

    fn check(&self, log_likelihoods: &[f32]) -> Result<()> {
        check_log_likelihoods(log_likelihoods, self.states())
    }

    pub(crate) fn view(&self) -> Transitions<'_> {
        Transitions { start: &self.start, matrix: &self.transitions, graphs: &self.graphs }
    }

    pub(crate) fn maximise(&mut self, counts: &mut Statistics, training: &Training) {
        self.graphs = Graphs::default();
        let (states, priors) = (self.states(), &training.priors);
        if training.update.start {
            stochastic::estimate(
                &mut self.start,
                states,
                &mut counts.start,
                &priors.start,
                Zeros::Keep,
            );
        }
        if training.update.transitions {
            let (counts, prior) = (&mut counts.transitions, &priors.transitions);
            stochastic::estimate(&mut self.transitions, states, counts, prior, Zeros::Keep);
        }
    }
}
