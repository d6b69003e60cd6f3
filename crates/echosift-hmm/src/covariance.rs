//! The kinds of covariance, and the algebra of their matrices.

use serde::{Deserialize, Serialize};

/// What the others leave unexplained of a dimension's variance is at least this share of it.
/// Frames in `f32` resolve little that is narrower.
const LEAST_UNEXPLAINED: f64 = 1e-9;

/// What a Gaussian's covariance may be, and which Gaussians training gives the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Covariance {
    /// A variance for each dimension.
    #[default]
    Diagonal,
    /// One variance for all dimensions.
    Spherical,
    /// A matrix.
    Full,
    /// One matrix for the Gaussians of each state.
    TiedInState,
    /// One matrix for all states.
    Tied,
}

impl Covariance {
    /// Whether a Gaussian has a whole matrix, and not just its diagonal.
    pub fn is_matrix(self) -> bool {
        !matches!(self, Self::Diagonal | Self::Spherical)
    }

    pub(crate) fn is_diagonal(&self) -> bool {
        *self == Self::Diagonal
    }
}

/// The lower triangular `L` with `L L' = matrix`, unless the square of one of its pivots would be
/// under `least`. That square is the variance of a dimension given those before it.
pub(crate) fn cholesky(matrix: &[f64], least: &[f64]) -> Option<Vec<f64>> {
    let size = least.len();
    let mut factor = vec![0.0; size * size];
    for i in 0..size {
        for j in 0..=i {
            let (row, other) = (&factor[i * size..][..j], &factor[j * size..][..j]);
            let rest =
                matrix[i * size + j] - row.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
            factor[i * size + j] = match j < i {
                true => rest / factor[j * size + j],
                false => (rest >= least[i]).then(|| rest.sqrt())?,
            };
        }
    }
    Some(factor)
}

/// Makes a finite matrix symmetric, and loads its diagonal if it must until no dimension's
/// variance, given those before it, is under its floor. The floors are positive.
pub(crate) fn regularise(matrix: &mut [f64], floors: &[f64]) {
    let size = floors.len();
    for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
        matrix[i * size + j] = matrix[i * size + j].midpoint(matrix[j * size + i]);
        matrix[j * size + i] = matrix[i * size + j];
    }
    let floor = |d: usize| floors[d].max(LEAST_UNEXPLAINED * matrix[d * (size + 1)]);
    let least: Vec<_> = (0..size).map(floor).collect();
    let mut load = 2.0;
    while cholesky(matrix, &least).is_none() {
        let diagonal = matrix.iter_mut().step_by(size + 1);
        diagonal.zip(&least).for_each(|(variance, least)| *variance += load * least);
        load *= 10.0;
    }
}
