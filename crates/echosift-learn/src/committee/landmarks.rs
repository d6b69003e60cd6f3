//! The training points that an expert keeps, to measure new points against.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};

/// Standardised values are kept as bytes, in steps of one over this.
const STEPS_PER_DEVIATION: f32 = 25.0;
/// A matrix product first rearranges all the landmarks, which fewer points than this do not repay.
const FEW_POINTS: usize = 4;

/// A standardised value as it would be kept. One wild value then cannot outweigh all the others.
pub fn rounded(value: f32) -> f32 {
    f32::from(to_byte(value)) / STEPS_PER_DEVIATION
}

fn to_byte(value: f32) -> i8 {
    (value * STEPS_PER_DEVIATION + 0.5f32.copysign(value)) as i8
}

/// Standardised, [`rounded`] points and their classes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Landmarks {
    pub classes: Vec<usize>,
    points: Array2<f32>,
    squares: Array1<f32>,
}

impl Landmarks {
    pub fn new(points: Array2<f32>, classes: Vec<usize>) -> Self {
        Self { classes, squares: squared_lengths(&points), points }
    }

    pub fn width(&self) -> usize {
        self.points.ncols()
    }

    /// The mean squared difference between each point (a row) and each landmark (a column).
    pub fn distances(&self, points: &Array2<f32>) -> Array2<f32> {
        let mut distances = self.products(points);
        let per_column = 1.0 / self.width() as f32;
        for (mut row, own) in distances.rows_mut().into_iter().zip(squared_lengths(points)) {
            row.zip_mut_with(&self.squares, |product, other| {
                *product = (own + other - 2.0 * *product).max(0.0) * per_column;
            });
        }
        distances
    }

    /// The dot product of each point with each landmark.
    fn products(&self, points: &Array2<f32>) -> Array2<f32> {
        let (Some(own), Some(kept), ..FEW_POINTS) =
            (points.as_slice(), self.points.as_slice(), points.nrows())
        else {
            return points.dot(&self.points.t());
        };
        let width = self.width();
        Array2::from_shape_fn((points.nrows(), self.points.nrows()), |(point, landmark)| {
            echosift_simd::dot(&own[point * width..][..width], &kept[landmark * width..][..width])
        })
    }
}

fn squared_lengths(points: &Array2<f32>) -> Array1<f32> {
    points.map_axis(Axis(1), |point| point.dot(&point))
}

#[derive(Serialize, Deserialize)]
struct Stored {
    classes: Vec<usize>,
    /// Signed bytes in base 64, point by point.
    points: String,
}

impl From<Landmarks> for Stored {
    fn from(landmarks: Landmarks) -> Self {
        let bytes: Vec<_> = landmarks.points.iter().map(|&value| to_byte(value) as u8).collect();
        Self { classes: landmarks.classes, points: STANDARD.encode(bytes) }
    }
}

impl TryFrom<Stored> for Landmarks {
    type Error = Box<dyn std::error::Error>;

    fn try_from(Stored { classes, points }: Stored) -> Result<Self, Self::Error> {
        let bytes = STANDARD.decode(points)?;
        let shape = (classes.len(), bytes.len() / classes.len().max(1));
        let values = bytes.iter().map(|&byte| f32::from(byte as i8) / STEPS_PER_DEVIATION);
        Ok(Self::new(Array2::from_shape_vec(shape, values.collect())?, classes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_are_mean_squared_differences_for_few_points_and_many() {
        let points = |count, step: f32| {
            Array2::from_shape_fn((count, 37), |(row, at)| (step * (37 * row + at) as f32).sin())
        };
        let landmarks = Landmarks::new(points(9, 0.7), vec![0; 9]);
        for points in (0..2 * FEW_POINTS).map(|count| points(count, 1.9)) {
            let distances = landmarks.distances(&points);
            assert_eq!(distances.dim(), (points.nrows(), 9));
            for ((point, landmark), found) in distances.indexed_iter() {
                let difference = &points.row(point) - &landmarks.points.row(landmark);
                assert!((found - difference.dot(&difference) / 37.0).abs() < 1e-5);
            }
        }
    }
}
