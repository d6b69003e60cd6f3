//! The options of training.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;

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
    /// The least probability of a symbol, and the least Poisson rate, so that what was never seen
    /// in training has a finite score.
    pub min_probability: f64,
    /// The least variance.
    pub min_variance: f64,
    /// The least variance, as a share of that dimension's variance over all the training frames.
    pub min_variance_share: f64,
    /// Whether new covariances are taken about the means that the iteration began with, as in
    /// hmmlearn's mixtures. The likelihood still never falls, but may take longer to settle.
    pub about_old_means: bool,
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
            about_old_means: false,
            priors: Priors::default(),
        }
    }
}

impl Training {
    pub(crate) fn check_min_probability(&self, symbols: usize) -> Result<()> {
        let floor = self.min_probability;
        ensure!(
            floor >= 0.0 && floor * (symbols as f64) < 1.0,
            Option,
            "the least symbol probability must be from 0 to below 1/{symbols}, not {floor}"
        );
        Ok(())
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
    /// The Gaussians' means, or the Poisson rates.
    pub means: bool,
    /// The Gaussians' variances and covariances.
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
    /// Added to the count of each state's symbols or components, or to its Poisson counts.
    pub weights: Vec<f64>,
    /// The value that each mean is drawn to.
    pub mean: Vec<f64>,
    /// How many frames that value is worth, or that the Poisson counts are.
    pub mean_frames: Vec<f64>,
    /// Added to the sum of squared deviations behind each of a mixture's
    /// [`variances`](crate::Mixture::variances). Those that are one parameter pool their sums.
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
