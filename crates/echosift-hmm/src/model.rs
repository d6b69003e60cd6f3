//! A whole model, and what can be asked of it.

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::emission::slices;
use crate::engine::{self, Source};
use crate::error::ensure;
use crate::{Chain, Emission, Error, Path, Posteriors, Result, inference, stochastic};

/// A hidden Markov model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<E>", bound(deserialize = "E: Emission + Deserialize<'de>"))]
pub struct Hmm<E> {
    pub(crate) chain: Chain,
    pub(crate) emission: E,
}

#[derive(Deserialize)]
struct Unchecked<E> {
    chain: Chain,
    emission: E,
}

impl<E: Emission> TryFrom<Unchecked<E>> for Hmm<E> {
    type Error = Error;

    fn try_from(model: Unchecked<E>) -> Result<Self> {
        Self::new(model.chain, model.emission)
    }
}

/// A sequence drawn from a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample<V> {
    /// The observations.
    pub values: Vec<V>,
    /// The state that made each frame.
    pub states: Vec<u32>,
}

impl<E: Emission> Hmm<E> {
    /// Joins a chain and an emission of as many states.
    pub fn new(chain: Chain, emission: E) -> Result<Self> {
        let (hidden, emitting) = (chain.states(), emission.states());
        ensure!(hidden == emitting, Model, "{hidden} states have emissions for {emitting}");
        Ok(Self { chain, emission })
    }

    /// The hidden chain.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The emission.
    pub fn emission(&self) -> &E {
        &self.emission
    }

    /// `ln p(sequence)`: 0 if it is empty, minus infinity if the model cannot produce it.
    pub fn score(&self, sequence: &[E::Value]) -> Result<f64> {
        Ok(self.score_each(&[sequence])?[0])
    }

    /// The [`score`](Self::score) of each sequence.
    pub fn score_each(&self, sequences: &[impl AsRef<[E::Value]>]) -> Result<Vec<f64>> {
        Ok(inference::score(self.chain.view(), self.checked(&slices(sequences))?))
    }

    /// The most probable path (Viterbi).
    pub fn decode(&self, sequence: &[E::Value]) -> Result<Path> {
        Ok(self.decode_each(&[sequence])?.remove(0))
    }

    /// The most probable path of each sequence.
    pub fn decode_each(&self, sequences: &[impl AsRef<[E::Value]>]) -> Result<Vec<Path>> {
        inference::decode(self.chain.view(), self.checked(&slices(sequences))?)
    }

    /// Each state's probability in each frame (forward-backward).
    pub fn posteriors(&self, sequence: &[E::Value]) -> Result<Posteriors> {
        Ok(self.posteriors_each(&[sequence])?.remove(0))
    }

    /// The [`posteriors`](Self::posteriors) of each sequence.
    pub fn posteriors_each(&self, sequences: &[impl AsRef<[E::Value]>]) -> Result<Vec<Posteriors>> {
        inference::posteriors(self.chain.view(), self.checked(&slices(sequences))?)
    }

    /// `ln p(frame | state)`, a row of states a frame: what [`Chain::forward`] and
    /// [`Chain::backward`] take.
    pub fn log_likelihoods(&self, sequence: &[E::Value]) -> Result<Vec<f32>> {
        Ok(engine::log_likelihoods(self.chain.states(), self.checked(&[sequence])?))
    }

    /// Draws a sequence, from state `first` if one is given. Panics if there is no such state.
    pub fn sample(
        &self,
        frames: usize,
        first: Option<usize>,
        random: &mut dyn Rng,
    ) -> Sample<E::Value> {
        let count = self.chain.states();
        let mut sample = Sample { values: Vec::new(), states: Vec::with_capacity(frames) };
        let mut state = first.unwrap_or_else(|| stochastic::draw(self.chain.start(), random));
        for _ in 0..frames {
            sample.states.push(state as u32);
            self.emission.emit(state, random, &mut sample.values);
            state = stochastic::draw(&self.chain.transitions()[state * count..][..count], random);
        }
        sample
    }

    pub(crate) fn checked<'a>(&'a self, sequences: &'a [&'a [E::Value]]) -> Result<Source<'a>> {
        sequences.iter().try_for_each(|sequence| self.emission.check(sequence))?;
        Ok(self.emission.source(sequences))
    }
}
