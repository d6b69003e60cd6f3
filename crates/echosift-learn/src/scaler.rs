//! Puts columns of different units on one scale.

use serde::{Deserialize, Serialize};

/// Shifts and scales each column to a mean of 0 and a standard deviation of 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    /// Each column's mean.
    pub means: Vec<f32>,
    /// Each column's standard deviation, or 1 if it is constant.
    pub deviations: Vec<f32>,
}

impl Scaler {
    /// Measures the columns of `points`.
    pub fn fit(points: &[f32], width: usize) -> Self {
        let (means, mut deviations) = Self::moments(points, width);
        for (deviation, mean) in deviations.iter_mut().zip(&means) {
            // What varies by rounding alone must not be blown up into a feature.
            if *deviation <= 1e-6 * mean.abs() + 1e-20 {
                *deviation = 1.0;
            }
        }
        Self { means, deviations }
    }

    /// Each column's mean and standard deviation (divided by the count, not by one less).
    pub fn moments(points: &[f32], width: usize) -> (Vec<f32>, Vec<f32>) {
        let means = column_means(points, width);
        let mut squares = vec![0.0; width];
        for point in points.chunks_exact(width) {
            for ((square, &value), &mean) in squares.iter_mut().zip(point).zip(&means) {
                *square += f64::from(value - mean).powi(2);
            }
        }
        let count = (points.len() / width).max(1) as f64;
        (means, squares.iter().map(|square| (square / count).sqrt() as f32).collect())
    }

    /// Scales points in place.
    pub fn apply(&self, points: &mut [f32]) {
        for point in points.chunks_exact_mut(self.means.len()) {
            for ((value, mean), deviation) in
                point.iter_mut().zip(&self.means).zip(&self.deviations)
            {
                *value = (*value - mean) / deviation;
            }
        }
    }
}

/// The mean point; zeros if there are no points.
pub(crate) fn column_means(points: &[f32], width: usize) -> Vec<f32> {
    let mut sums = vec![0.0; width];
    for point in points.chunks_exact(width) {
        sums.iter_mut().zip(point).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    let count = (points.len() / width).max(1) as f64;
    sums.iter().map(|sum| (sum / count) as f32).collect()
}
