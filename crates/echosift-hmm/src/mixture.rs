//! Emission of real frames from diagonal Gaussians, one or several a state.

use echosift_simd::prelude::*;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::emission::{Emission, Sealed};
use crate::engine::{Cache, Gaussians, Source};
use crate::error::ensure;
use crate::stochastic::{self, NO_DATA, Zeros, prior_at};
use crate::training::check_prior;
use crate::{Error, Result, Training};

/// The largest size of a value or a mean. Sums of their squares stay within `f32`.
const LARGEST: f64 = 1e15;
/// The smallest variance. The largest value, in its standard deviations, stays within `f32`.
const LEAST_VARIANCE: f64 = 1e-30;

/// A mixture of diagonal Gaussians for each state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Mixture {
    components: usize,
    dimensions: usize,
    weights: Vec<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
    #[serde(skip)]
    gaussians: Cache<Gaussians>,
}

#[derive(Deserialize)]
struct Unchecked {
    components: usize,
    dimensions: usize,
    weights: Vec<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
}

impl TryFrom<Unchecked> for Mixture {
    type Error = Error;

    fn try_from(found: Unchecked) -> Result<Self> {
        Self::new(found.components, found.dimensions, found.weights, found.means, found.variances)
    }
}

/// Fails unless the sequence is whole frames of finite values.
pub(crate) fn check_frames(sequence: &[f32], dimensions: usize) -> Result<()> {
    let found = sequence.len();
    ensure!(
        found.is_multiple_of(dimensions),
        Data,
        "{found} values make no frames of {dimensions}"
    );
    // The bits of a size rise with it, and on to those of NaN.
    let largest = dispatch!(Level::new(), _simd => {
        sequence.iter().fold(0, |top, x| x.abs().to_bits().max(top))
    });
    ensure!(
        largest <= (LARGEST as f32).to_bits(),
        Data,
        "a value is NaN, infinite or beyond {LARGEST:e}"
    );
    Ok(())
}

impl Mixture {
    /// `weights` are indexed by state, then component; `means` and `variances` by state, then
    /// component, then dimension.
    pub fn new(
        components: usize,
        dimensions: usize,
        weights: Vec<f64>,
        means: Vec<f64>,
        variances: Vec<f64>,
    ) -> Result<Self> {
        let gaussians = weights.len();
        stochastic::check("mixture weights", &weights, gaussians / components.max(1), components)?;
        for (name, found) in [("means", means.len()), ("variances", variances.len())] {
            ensure!(
                found > 0 && gaussians.checked_mul(dimensions) == Some(found),
                Model,
                "there are {found} {name} for {gaussians} Gaussians of {dimensions} dimensions"
            );
        }
        ensure!(
            means.iter().all(|mean| mean.abs() <= 2.0 * LARGEST),
            Model,
            "a mean is NaN, infinite or beyond {LARGEST:e}"
        );
        ensure!(
            variances.iter().all(|variance| (LEAST_VARIANCE..f64::INFINITY).contains(variance)),
            Model,
            "variances must be finite and at least {LEAST_VARIANCE:e}"
        );
        Ok(Self { components, dimensions, weights, means, variances, gaussians: Cache::default() })
    }

    /// One Gaussian a state. `means` and `variances` have a row of `dimensions` for each.
    pub fn gaussian(dimensions: usize, means: Vec<f64>, variances: Vec<f64>) -> Result<Self> {
        Self::new(1, dimensions, vec![1.0; means.len() / dimensions.max(1)], means, variances)
    }

    /// How many Gaussians each state has.
    pub fn components(&self) -> usize {
        self.components
    }

    /// How many values a frame has.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The weights, by state and component.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The means, by state, component and dimension.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The variances, by state, component and dimension.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    pub(crate) fn gaussians(&self) -> &Gaussians {
        self.gaussians.get(|| Gaussians::new(self))
    }

    /// Each dimension's variance over all frames, put together from the Gaussians' counts.
    fn data_variances(&self, counts: &[f64]) -> Vec<f64> {
        let dimensions = self.dimensions;
        let gaussians = || counts.chunks(1 + 2 * dimensions).zip(self.means.chunks(dimensions));
        let frames: f64 = gaussians().map(|(counts, _)| counts[0]).sum();
        let variance = |d: usize| {
            let parts = || {
                gaussians().map(|(c, means)| (c[0], c[1 + 2 * d], c[2 + 2 * d], rounded(means[d])))
            };
            let centre = parts().map(|(n, first, _, mean)| n * mean + first).sum::<f64>() / frames;
            let about_centre = |(n, first, second, mean)| scatter(n, first, second, centre - mean);
            parts().map(about_centre).sum::<f64>() / frames
        };
        (0..dimensions).map(variance).collect()
    }
}

/// The mean that counts are taken about.
fn rounded(mean: f64) -> f64 {
    f64::from(mean as f32)
}

/// `sum (x - shift)^2`, from the number of `x`, their sum and the sum of their squares.
fn scatter(count: f64, first: f64, second: f64, shift: f64) -> f64 {
    second - 2.0 * shift * first + shift * shift * count
}

impl Emission for Mixture {
    type Value = f32;

    fn states(&self) -> usize {
        self.weights.len() / self.components
    }
}

impl Sealed<f32> for Mixture {
    fn source<'a>(&'a self, sequences: &'a [&'a [f32]]) -> Source<'a> {
        Source::Frames(self, sequences)
    }

    fn check(&self, sequence: &[f32]) -> Result<()> {
        check_frames(sequence, self.dimensions)
    }

    fn check_training(&self, training: &Training) -> Result<()> {
        let (floor, share) = (training.min_variance, training.min_variance_share);
        ensure!(floor >= 0.0 && floor.is_finite(), Option, "the least variance cannot be {floor}");
        ensure!(
            (0.0..=1.0).contains(&share),
            Option,
            "the least share of the variance must be from 0 to 1, not {share}"
        );
        let priors = &training.priors;
        check_prior("weight", &priors.weights, self.weights.len())?;
        for prior in [&priors.mean, &priors.mean_frames, &priors.scatter, &priors.scatter_frames] {
            check_prior("mean or variance", prior, self.means.len())?;
        }
        Ok(())
    }

    /// For each Gaussian the counts hold its expected number of frames, then for each dimension the
    /// sums of `x - rounded(mean)` and of its square. Sums about zero would cancel far from it.
    fn maximise(&mut self, counts: &mut [f64], training: &Training) {
        self.gaussians = Cache::default();
        let (dimensions, priors) = (self.dimensions, &training.priors);
        let least = training.min_variance.max(LEAST_VARIANCE);
        let floor = |variance: f64| least.max(training.min_variance_share * variance);
        let floors: Vec<_> = self.data_variances(counts).into_iter().map(floor).collect();
        let gaussians = counts.chunks(1 + 2 * dimensions);
        if training.update.weights {
            let mut frames: Vec<_> = gaussians.clone().map(|counts| counts[0]).collect();
            let (weights, zeros) = (&mut self.weights, Zeros::Floor(0.0));
            stochastic::estimate(weights, self.components, &mut frames, &priors.weights, zeros);
        }
        for (gaussian, counts) in gaussians.enumerate() {
            let frames = counts[0];
            for (d, &[first, second]) in counts[1..].as_chunks().0.iter().enumerate() {
                let index = gaussian * dimensions + d;
                let pull = prior_at(&priors.mean_frames, index);
                let origin = rounded(self.means[index]);
                let target = prior_at(&priors.mean, index) - origin;
                let mut shift = self.means[index] - origin;
                if training.update.means && frames + pull > NO_DATA {
                    shift = (first + pull * target) / (frames + pull);
                    self.means[index] = origin + shift;
                }
                let weight = frames + prior_at(&priors.scatter_frames, index);
                if training.update.variances && weight > NO_DATA {
                    let prior = pull * (target - shift).powi(2) + prior_at(&priors.scatter, index);
                    let variance = (scatter(frames, first, second, shift) + prior) / weight;
                    self.variances[index] = variance.max(floors[d]);
                }
            }
        }
    }

    fn emit(&self, state: usize, random: &mut dyn Rng, values: &mut Vec<f32>) {
        let first = state * self.components;
        let gaussian = first + stochastic::draw(&self.weights[first..][..self.components], random);
        values.extend((gaussian * self.dimensions..).take(self.dimensions).map(|index| {
            let deviate: f64 = random.sample(StandardNormal);
            (self.means[index] + self.variances[index].sqrt() * deviate) as f32
        }));
    }
}
