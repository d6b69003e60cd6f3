//! Emission of symbols from a finite alphabet.

use echosift_simd::prelude::*;
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::emission::{Emission, Sealed};
use crate::engine::{Source, Statistics, Symbols, Tables};
use crate::error::ensure;
use crate::limits::{MAX_PARAMETERS, check_states};
use crate::stochastic::{self, Zeros};
use crate::training::check_prior;
use crate::{Error, Result, Training};

/// A table of each symbol's probability in each state. Symbols count from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Discrete {
    symbols: usize,
    probabilities: Vec<f64>,
    #[serde(skip)]
    tables: Tables,
}

#[derive(Deserialize)]
struct Unchecked {
    symbols: usize,
    probabilities: Vec<f64>,
}

impl TryFrom<Unchecked> for Discrete {
    type Error = Error;

    fn try_from(table: Unchecked) -> Result<Self> {
        Self::new(table.symbols, table.probabilities)
    }
}

impl Discrete {
    /// A table with a row of `symbols` probabilities for each state.
    pub fn new(symbols: usize, probabilities: Vec<f64>) -> Result<Self> {
        let states = probabilities.len() / symbols.max(1);
        stochastic::check("emission probabilities", &probabilities, states, symbols)?;
        Ok(Self { symbols, probabilities, tables: Tables::default() })
    }

    /// Uniform random numbers, scaled so that each state's sum to 1.
    pub fn random(states: usize, symbols: usize, random: &mut dyn Rng) -> Result<Self> {
        Self::weighted(states, symbols, &mut || stochastic::positive(random))
    }

    pub(crate) fn weighted(
        states: usize,
        symbols: usize,
        weight: &mut dyn FnMut() -> f64,
    ) -> Result<Self> {
        check_states(states)?;
        let most = MAX_PARAMETERS / states;
        ensure!(
            (1..=most).contains(&symbols),
            Option,
            "a model of {states} states has 1 to {most} symbols, not {symbols}"
        );
        let mut probabilities: Vec<_> = (0..states * symbols).map(|_| weight()).collect();
        probabilities.chunks_mut(symbols).for_each(stochastic::normalise);
        Ok(Self { symbols, probabilities, tables: Tables::default() })
    }

    /// The size of the alphabet.
    pub fn symbols(&self) -> usize {
        self.symbols
    }

    /// The table, a row of symbols a state.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }
}

impl Emission for Discrete {
    type Value = u32;

    fn states(&self) -> usize {
        self.probabilities.len() / self.symbols
    }
}

impl Sealed<u32> for Discrete {
    fn source<'a>(&'a self, sequences: &'a [&'a [u32]]) -> Source<'a> {
        let Self { symbols, probabilities, tables } = self;
        Source::Symbols(Symbols { symbols: *symbols, probabilities, tables }, sequences)
    }

    fn check(&self, sequence: &[u32]) -> Result<()> {
        let largest = dispatch!(Level::new(), _simd => sequence.iter().fold(0, |a, &b| a.max(b)));
        let last = self.symbols - 1;
        ensure!(largest as usize <= last, Data, "symbol {largest} is past the last one, {last}");
        Ok(())
    }

    fn check_training(&self, training: &Training) -> Result<()> {
        training.check_min_probability(self.symbols)?;
        check_prior("symbol", &training.priors.weights, self.probabilities.len())
    }

    fn maximise(&mut self, found: &mut Statistics, training: &Training) {
        if training.update.weights {
            self.tables = Tables::default();
            let (prior, zeros) = (&training.priors.weights, Zeros::Floor(training.min_probability));
            stochastic::estimate(
                &mut self.probabilities,
                self.symbols,
                &mut found.sums,
                prior,
                zeros,
            );
        }
    }

    fn emit(&self, state: usize, random: &mut dyn Rng, values: &mut Vec<u32>) {
        let row = &self.probabilities[state * self.symbols..][..self.symbols];
        values.push(stochastic::draw(row, random) as u32);
    }
}
