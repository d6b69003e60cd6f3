//! Kernel functions.

use serde::{Deserialize, Serialize};

use crate::panels::{Panels, Term};

/// How alike two points are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kernel {
    /// `sum(min(a[i], b[i]))`, for histograms.
    Intersection,
    /// `exp(-gamma |a - b|^2)`.
    Rbf {
        /// The inverse of the squared distance at which the kernel falls to 1/e.
        gamma: f32,
    },
    /// `a.b`.
    Linear,
}

impl Kernel {
    /// The RBF kernel whose gamma is one over the summed variances of the columns. For standardised
    /// points that is scikit-learn's `gamma="scale"`.
    pub fn rbf_for(points: &[f32], width: usize) -> Self {
        let variance = echosift_simd::sum_of_squares(&crate::Scaler::moments(points, width).1);
        Self::Rbf { gamma: if variance > 1e-30 { variance.recip() as f32 } else { 1.0 } }
    }

    /// Appends to `row` the kernel between `point` and each of `others`.
    pub(super) fn append(self, point: &[f32], others: &Panels, row: &mut Vec<f32>) {
        match self {
            Self::Intersection => others.compare(point, Term::Minimum, row),
            Self::Linear => others.compare(point, Term::Product, row),
            Self::Rbf { gamma } => {
                let start = row.len();
                others.compare(point, Term::SquaredDifference, row);
                row[start..].iter_mut().for_each(|distance| *distance *= -gamma);
                echosift_simd::exp_in_place(&mut row[start..]);
            }
        }
    }

    /// The kernel between a point and itself.
    pub(super) fn diagonal(self, point: &[f32]) -> f64 {
        match self {
            Self::Intersection => echosift_simd::sum(point),
            Self::Linear => echosift_simd::sum_of_squares(point),
            Self::Rbf { .. } => 1.0,
        }
    }
}
