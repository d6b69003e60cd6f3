//! Emission of real frames from Gaussians, one or several a state.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::covariance::{cholesky, regularise};
use crate::emission::{Emission, Sealed};
use crate::engine::{Cache, Densities, Source, Statistics};
use crate::error::ensure;
use crate::limits::{LARGEST, check_frames};
use crate::stochastic::{self, NO_DATA, Zeros, prior_at};
use crate::training::check_prior;
use crate::{Covariance, Error, Priors, Result, Training};

/// The smallest variance. The largest value, in its standard deviations, stays within `f32`.
const LEAST_VARIANCE: f64 = 1e-30;
/// The largest entry of a covariance matrix. Its products with whitened frames stay within `f32`.
const LARGEST_COVARIANCE: f64 = 1e36;

/// A mixture of Gaussians for each state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Mixture {
    components: usize,
    dimensions: usize,
    weights: Vec<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
    #[serde(skip_serializing_if = "Covariance::is_diagonal")]
    covariance: Covariance,
    #[serde(skip)]
    factors: Cache<Vec<f64>>,
    #[serde(skip)]
    densities: Cache<Densities>,
}

#[derive(Deserialize)]
struct Unchecked {
    components: usize,
    dimensions: usize,
    weights: Vec<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
    #[serde(default)]
    covariance: Covariance,
}

impl TryFrom<Unchecked> for Mixture {
    type Error = Error;

    fn try_from(found: Unchecked) -> Result<Self> {
        let Unchecked { components, dimensions, weights, means, variances, covariance } = found;
        Self::with_covariance(covariance, components, dimensions, weights, means, variances)
    }
}

fn check_matrix(matrix: &[f64], size: usize) -> Result<()> {
    let valid = |at: usize| {
        let (i, j) = (at / size, at % size);
        let scale = (matrix[i * (size + 1)] * matrix[j * (size + 1)]).sqrt();
        matrix[at].abs() <= LARGEST_COVARIANCE
            && (matrix[at] - matrix[j * size + i]).abs() <= 1e-5 * scale
    };
    ensure!(
        (0..matrix.len()).all(valid) && cholesky(matrix, &vec![LEAST_VARIANCE; size]).is_some(),
        Model,
        "a covariance matrix must be symmetric, positive definite and within {LARGEST_COVARIANCE:e}"
    );
    Ok(())
}

impl Mixture {
    /// Diagonal Gaussians. `weights` are indexed by state, then component; `means` and `variances`
    /// by state, then component, then dimension.
    pub fn new(
        components: usize,
        dimensions: usize,
        weights: Vec<f64>,
        means: Vec<f64>,
        variances: Vec<f64>,
    ) -> Result<Self> {
        Self::with_covariance(
            Covariance::Diagonal,
            components,
            dimensions,
            weights,
            means,
            variances,
        )
    }

    /// As [`new`](Self::new), for any kind of covariance. Each Gaussian has its own row of
    /// `variances`, or its own matrix, even where training will make them the same.
    pub fn with_covariance(
        covariance: Covariance,
        components: usize,
        dimensions: usize,
        weights: Vec<f64>,
        means: Vec<f64>,
        variances: Vec<f64>,
    ) -> Result<Self> {
        let (gaussians, rows) =
            (weights.len(), if covariance.is_matrix() { dimensions } else { 1 });
        stochastic::check("mixture weights", &weights, gaussians / components.max(1), components)?;
        for (name, found, rows) in [("means", means.len(), 1), ("variances", variances.len(), rows)]
        {
            ensure!(
                found > 0 && gaussians.saturating_mul(dimensions).checked_mul(rows) == Some(found),
                Model,
                "there are {found} {name} for {gaussians} Gaussians of {dimensions} dimensions"
            );
        }
        ensure!(
            means.iter().all(|mean| mean.abs() <= 2.0 * LARGEST),
            Model,
            "a mean is NaN, infinite or beyond {LARGEST:e}"
        );
        if covariance.is_matrix() {
            let check = |matrix| check_matrix(matrix, dimensions);
            variances.chunks(dimensions * dimensions).try_for_each(check)?;
        } else {
            ensure!(
                variances.iter().all(|variance| (LEAST_VARIANCE..f64::INFINITY).contains(variance)),
                Model,
                "variances must be finite and at least {LEAST_VARIANCE:e}"
            );
        }
        let (factors, densities) = Default::default();
        Ok(Self {
            components,
            dimensions,
            weights,
            means,
            variances,
            covariance,
            factors,
            densities,
        })
    }

    /// The same weights, means and variances, to be trained with another kind of covariance.
    /// Diagonal Gaussians, such as those of [`kmeans`](Self::kmeans), start out uncorrelated.
    pub fn converted(&self, covariance: Covariance) -> Result<Self> {
        let size = self.dimensions;
        let variances = match (self.covariance.is_matrix(), covariance.is_matrix()) {
            (true, false) => {
                (0..self.means.len()).map(|at| self.variances[at * size + at % size]).collect()
            }
            (false, true) => {
                let mut matrices = vec![0.0; self.means.len() * size];
                for (at, &variance) in self.variances.iter().enumerate() {
                    matrices[at * size + at % size] = variance;
                }
                matrices
            }
            _ => self.variances.clone(),
        };
        let (weights, means) = (self.weights.clone(), self.means.clone());
        Self::with_covariance(covariance, self.components, size, weights, means, variances)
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

    /// The variances, by state, component and dimension; or else a covariance matrix for each
    /// state and component.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// The kind of covariance.
    pub fn covariance(&self) -> Covariance {
        self.covariance
    }

    /// The lower Cholesky factor of each covariance matrix.
    fn factors(&self) -> &[f64] {
        self.factors.get(|| {
            let least = vec![0.0; self.dimensions];
            let factor = |matrix| cholesky(matrix, &least).expect("it is positive definite");
            self.variances.chunks(self.dimensions.pow(2)).flat_map(factor).collect()
        })
    }

    /// Each dimension's variance over all frames, put together from the Gaussians' statistics.
    fn data_variances(&self, found: &Statistics) -> Vec<f64> {
        let (size, frames) = (self.dimensions, found.frames.iter().sum::<f64>());
        let variance = |d: usize| {
            let parts = || found.frames.iter().zip((d..).step_by(size));
            let centre =
                parts().map(|(n, at)| n * self.means[at] + found.sums[at]).sum::<f64>() / frames;
            let about_centre = |(n, at): (&f64, usize)| {
                let square =
                    found.squares[if self.covariance.is_matrix() { at * size + d } else { at }];
                let shift = centre - self.means[at];
                square - 2.0 * shift * found.sums[at] + n * shift * shift
            };
            parts().map(about_centre).sum::<f64>() / frames
        };
        (0..size).map(variance).collect()
    }

    /// Moves the means, and returns how far each went.
    fn estimate_means(&mut self, found: &Statistics, training: &Training) -> Vec<f64> {
        let (priors, mut shifts) = (&training.priors, vec![0.0; self.means.len()]);
        for (at, (mean, shift)) in self.means.iter_mut().zip(&mut shifts).enumerate() {
            let pull = prior_at(&priors.mean_frames, at);
            let frames = found.frames[at / self.dimensions] + pull;
            if training.update.means && frames > NO_DATA {
                *shift = (found.sums[at] + pull * (prior_at(&priors.mean, at) - *mean)) / frames;
                *mean += *shift;
            }
        }
        shifts
    }

    /// Sets the variances about the means, which have moved by `shifts` since `found` was gathered.
    fn estimate_variances(
        &mut self,
        found: &Statistics,
        shifts: &[f64],
        floors: &[f64],
        priors: &Priors,
    ) {
        let (size, matrices) = (self.dimensions, self.covariance.is_matrix());
        let each = self.variances.len() / self.weights.len();
        let sharers = match self.covariance {
            Covariance::Tied => self.weights.len(),
            Covariance::TiedInState => self.components,
            _ => 1,
        };
        let axes: Vec<_> =
            (0..each).map(|at| (if matrices { at / size } else { at }, at % size)).collect();
        let gap = |at: usize| self.means[at] - prior_at(&priors.mean, at);
        let (mut scatter, mut frames) = (vec![0.0; each], vec![0.0; each]);
        for (pool, variances) in self.variances.chunks_mut(sharers * each).enumerate() {
            scatter.fill(0.0);
            frames.fill(0.0);
            for gaussian in pool * sharers..(pool + 1) * sharers {
                let (n, first) = (found.frames[gaussian], gaussian * size);
                for (entry, &(i, j)) in axes.iter().enumerate() {
                    let (at, i, j) = (gaussian * each + entry, first + i, first + j);
                    let moved =
                        shifts[i] * (found.sums[j] - n * shifts[j]) + shifts[j] * found.sums[i];
                    let prior = prior_at(&priors.mean_frames, i) * gap(i) * gap(j)
                        + prior_at(&priors.scatter, at);
                    scatter[entry] += found.squares[at] - moved + prior;
                    frames[entry] += n + prior_at(&priors.scatter_frames, at);
                }
            }
            if frames.iter().sum::<f64>() <= NO_DATA * each as f64 {
                continue;
            }
            if self.covariance == Covariance::Spherical {
                let variance = scatter.iter().sum::<f64>() / frames.iter().sum::<f64>();
                variances.fill(floors.iter().copied().fold(variance, f64::max));
                continue;
            }
            scatter.iter_mut().zip(&frames).for_each(|(sum, frames)| *sum /= frames.max(NO_DATA));
            if !matrices {
                scatter
                    .iter_mut()
                    .zip(floors)
                    .for_each(|(value, &floor)| *value = value.max(floor));
            } else if scatter.iter().chain(floors).all(|value| value.abs() <= LARGEST_COVARIANCE) {
                regularise(&mut scatter, floors);
            } else {
                continue;
            }
            variances.chunks_mut(each).for_each(|variances| variances.copy_from_slice(&scatter));
        }
    }
}

impl Emission for Mixture {
    type Value = f32;

    fn states(&self) -> usize {
        self.weights.len() / self.components
    }
}

impl Sealed<f32> for Mixture {
    fn source<'a>(&'a self, sequences: &'a [&'a [f32]]) -> Source<'a> {
        let Self { components, weights, means, .. } = self;
        let densities = self.densities.get(|| match self.covariance.is_matrix() {
            true => Densities::full(*components, weights, means, self.factors()),
            false => Densities::diagonal(*components, weights, means, &self.variances),
        });
        Source::Frames(densities, sequences)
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
        check_prior("mean", &priors.mean, self.means.len())?;
        check_prior("mean", &priors.mean_frames, self.means.len())?;
        check_prior("variance", &priors.scatter, self.variances.len())?;
        check_prior("variance", &priors.scatter_frames, self.variances.len())
    }

    fn maximise(&mut self, found: &mut Statistics, training: &Training) {
        let least = training.min_variance.max(LEAST_VARIANCE);
        let floor = |variance: f64| least.max(training.min_variance_share * variance);
        let floors: Vec<_> = self.data_variances(found).into_iter().map(floor).collect();
        let mut shifts = self.estimate_means(found, training);
        if training.about_old_means {
            shifts.fill(0.0);
        }
        if training.update.variances {
            self.estimate_variances(found, &shifts, &floors, &training.priors);
        }
        if training.update.weights {
            let (prior, zeros) = (&training.priors.weights, Zeros::Floor(0.0));
            stochastic::estimate(
                &mut self.weights,
                self.components,
                &mut found.frames,
                prior,
                zeros,
            );
        }
        (self.factors, self.densities) = Default::default();
    }

    fn emit(&self, state: usize, random: &mut dyn Rng, values: &mut Vec<f32>) {
        let (first, size) = (state * self.components, self.dimensions);
        let gaussian = first + stochastic::draw(&self.weights[first..][..self.components], random);
        let deviates: Vec<f64> = (0..size).map(|_| random.sample(StandardNormal)).collect();
        values.extend((gaussian * size..).zip(&deviates).map(|(at, deviate)| {
            let offset = match self.covariance.is_matrix() {
                true => self.factors()[at * size..].iter().zip(&deviates).map(|(l, z)| l * z).sum(),
                false => self.variances[at].sqrt() * deviate,
            };
            (self.means[at] + offset) as f32
        }));
    }
}
