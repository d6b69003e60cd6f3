//! Emission of frames of counts, which are whole numbers held as `f32`.

use echosift_simd::prelude::*;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::emission::{Emission, Sealed};
use crate::engine::{Cache, Densities, Source, Statistics};
use crate::error::ensure;
use crate::limits::check_frames;
use crate::stochastic::{self, NO_DATA, Zeros, prior_at};
use crate::training::check_prior;
use crate::{Error, Result, Training};

/// An `f32` holds every count below this.
const COUNT_LIMIT: f32 = (1 << f32::MANTISSA_DIGITS) as f32;

fn check_counts(sequence: &[f32], dimensions: usize) -> Result<()> {
    check_frames(sequence, dimensions)?;
    let is_count = |x: f32| x == x.trunc().clamp(0.0, COUNT_LIMIT - 1.0);
    let valid = dispatch!(Level::new(), _simd => {
        sequence.iter().fold(true, |valid, &x| valid & is_count(x))
    });
    ensure!(valid, Data, "counts must be whole numbers from 0 to below {COUNT_LIMIT}");
    Ok(())
}

/// Each dimension of a frame is a count with its own rate in each state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedPoisson")]
pub struct Poisson {
    dimensions: usize,
    rates: Vec<f64>,
    #[serde(skip)]
    densities: Cache<Densities>,
}

#[derive(Deserialize)]
struct UncheckedPoisson {
    dimensions: usize,
    rates: Vec<f64>,
}

impl TryFrom<UncheckedPoisson> for Poisson {
    type Error = Error;

    fn try_from(found: UncheckedPoisson) -> Result<Self> {
        Self::new(found.dimensions, found.rates)
    }
}

impl Emission for Poisson {
    type Value = f32;

    fn states(&self) -> usize {
        self.rates.len() / self.dimensions
    }
}

impl Poisson {
    /// From a row of `dimensions` rates for each state.
    pub fn new(dimensions: usize, rates: Vec<f64>) -> Result<Self> {
        let found = rates.len();
        ensure!(
            found > 0 && found.is_multiple_of(dimensions),
            Model,
            "{found} rates make no rows of {dimensions}"
        );
        let valid = rates.iter().all(|rate| (0.0..=COUNT_LIMIT.into()).contains(rate));
        ensure!(valid, Model, "rates must be from 0 to {COUNT_LIMIT}");
        Ok(Self { dimensions, rates, densities: Cache::default() })
    }

    /// How many counts a frame has.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The mean counts, a row a state.
    pub fn rates(&self) -> &[f64] {
        &self.rates
    }
}

impl Sealed<f32> for Poisson {
    fn source<'a>(&'a self, sequences: &'a [&'a [f32]]) -> Source<'a> {
        let make = || Densities::poisson(self.dimensions, &self.rates);
        Source::Frames(self.densities.get(make), sequences)
    }

    fn check(&self, sequence: &[f32]) -> Result<()> {
        check_counts(sequence, self.dimensions)
    }

    fn check_training(&self, training: &Training) -> Result<()> {
        training.check_min_probability(1)?;
        check_prior("count", &training.priors.weights, self.rates.len())?;
        check_prior("frame", &training.priors.mean_frames, self.rates.len())
    }

    /// The prior is weighed against all the frames and not the state's own, as in hmmlearn.
    fn maximise(&mut self, found: &mut Statistics, training: &Training) {
        let (priors, all) = (&training.priors, found.frames.iter().sum::<f64>());
        for (at, rate) in self.rates.iter_mut().enumerate() {
            let frames = found.frames[at / self.dimensions];
            if training.update.means && frames > NO_DATA {
                let counts = all * found.sums[at] / frames + prior_at(&priors.weights, at);
                let estimate = counts / (all + prior_at(&priors.mean_frames, at));
                *rate = estimate.max(training.min_probability).min(COUNT_LIMIT.into());
            }
        }
        self.densities = Cache::default();
    }

    fn emit(&self, state: usize, random: &mut dyn Rng, values: &mut Vec<f32>) {
        // Only a rate of 0 has no distribution.
        let draw = |&rate| {
            rand_distr::Poisson::<f64>::new(rate).map_or(0.0, |it| random.sample(it) as f32)
        };
        values.extend(self.rates[state * self.dimensions..][..self.dimensions].iter().map(draw));
    }
}

/// A frame counts how many of its trials fell on each dimension. Frames may differ in their trials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedMultinomial")]
pub struct Multinomial {
    dimensions: usize,
    probabilities: Vec<f64>,
    trials: u32,
    #[serde(skip)]
    densities: Cache<Densities>,
}

#[derive(Deserialize)]
struct UncheckedMultinomial {
    dimensions: usize,
    probabilities: Vec<f64>,
    trials: u32,
}

impl TryFrom<UncheckedMultinomial> for Multinomial {
    type Error = Error;

    fn try_from(found: UncheckedMultinomial) -> Result<Self> {
        Ok(Self::new(found.dimensions, found.probabilities)?.with_trials(found.trials))
    }
}

impl Emission for Multinomial {
    type Value = f32;

    fn states(&self) -> usize {
        self.probabilities.len() / self.dimensions
    }
}

impl Multinomial {
    /// From a row of `dimensions` probabilities for each state.
    pub fn new(dimensions: usize, probabilities: Vec<f64>) -> Result<Self> {
        let states = probabilities.len() / dimensions.max(1);
        stochastic::check("emission probabilities", &probabilities, states, dimensions)?;
        Ok(Self { dimensions, probabilities, trials: 1, densities: Cache::default() })
    }

    /// Sets the trials in each frame of a sample, which are otherwise 1.
    pub fn with_trials(self, trials: u32) -> Self {
        Self { trials, ..self }
    }

    /// How many counts a frame has.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// Where a trial falls, a row a state.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }
}

impl Sealed<f32> for Multinomial {
    fn source<'a>(&'a self, sequences: &'a [&'a [f32]]) -> Source<'a> {
        let make = || Densities::multinomial(self.dimensions, &self.probabilities);
        Source::Frames(self.densities.get(make), sequences)
    }

    fn check(&self, sequence: &[f32]) -> Result<()> {
        check_counts(sequence, self.dimensions)
    }

    fn check_training(&self, training: &Training) -> Result<()> {
        training.check_min_probability(self.dimensions)?;
        check_prior("count", &training.priors.weights, self.probabilities.len())
    }

    fn maximise(&mut self, found: &mut Statistics, training: &Training) {
        if training.update.weights {
            self.densities = Cache::default();
            let (prior, zeros) = (&training.priors.weights, Zeros::Floor(training.min_probability));
            stochastic::estimate(
                &mut self.probabilities,
                self.dimensions,
                &mut found.sums,
                prior,
                zeros,
            );
        }
    }

    /// From the last dimension back, each takes a binomial share of the trials that are left.
    fn emit(&self, state: usize, random: &mut dyn Rng, values: &mut Vec<f32>) {
        let row = &self.probabilities[state * self.dimensions..][..self.dimensions];
        let shares = row.iter().scan(0.0, |so_far, &p| {
            *so_far += p;
            Some(if p > 0.0 { p / *so_far } else { 0.0 })
        });
        let (shares, mut left): (Vec<f64>, _) = (shares.collect(), u64::from(self.trials));
        values.extend(shares.iter().rev().map(|&share| {
            let count =
                random.sample(rand_distr::Binomial::new(left, share).expect("it is a share"));
            left -= count;
            count as f32
        }));
        let first = values.len() - self.dimensions;
        values[first..].reverse();
    }
}
