//! k-means, Ward's clustering, nearest neighbours, support vector machines, linear models and calibration.
//!
//! A set of points is a flat slice, one row of `width` finite values a point. Classes count from 0.
//! The same input and seed give the same bytes at any thread count.
//!
//! ```
//! use echosift_learn::{KMeans, KMeansOptions, Knn, argmax};
//!
//! let points = [0.0, 0.1, 0.2, 0.0, 5.0, 5.1, 5.2, 4.9];
//! let clusters = KMeans::fit(&points, 2, KMeansOptions { centres: 2, iterations: 10, seed: 0 });
//! let found = clusters.assign(&points);
//! assert!(found[0] == found[1] && found[1] != found[2]);
//!
//! let neighbours = Knn::fit(&points, 2, &[0, 0, 1, 1], 1);
//! assert_eq!(argmax(&neighbours.scores(&[4.0, 4.0])), 1);
//! ```

mod calibration;
mod committee;
mod kmeans;
mod knn;
mod panels;
mod ridge;
mod scaler;
mod svm;
mod ward;

pub use calibration::softmax;
pub use committee::{Boundary, Committee, Findings, Item};
pub use kmeans::{KMeans, KMeansOptions};
pub use knn::Knn;
pub use scaler::Scaler;
pub use svm::{Kernel, Multiclass, Svm, SvmOptions};
pub use ward::{Merge, ward};

/// The index of the highest score; of equal ones, the first.
pub fn argmax<T: PartialOrd>(scores: &[T]) -> usize {
    (1..scores.len()).fold(0, |best, index| if scores[index] > scores[best] { index } else { best })
}

/// How many classes the labels imply. Panics unless there is a label for each point.
fn class_count(points: &[f32], width: usize, labels: &[usize]) -> usize {
    assert_eq!(points.len(), labels.len() * width, "each point needs one label");
    labels.iter().max().expect("there is nothing to learn from") + 1
}
