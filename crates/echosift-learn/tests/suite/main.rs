//! Tests through the public interface: against scikit-learn's answers and slow, obvious twins.

mod committee;
mod kmeans;
mod knn;
mod svm;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// The width of the points that scikit-learn was given.
const WIDTH: usize = 7;

/// An input or answer from `fixtures/make_scikit_learn.py`.
fn scikit_learn<T: serde::de::DeserializeOwned>(name: &str) -> Vec<T> {
    let mut answers: serde_json::Value =
        serde_json::from_str(include_str!("../fixtures/scikit-learn.json")).unwrap();
    serde_json::from_value(answers[name].take()).unwrap()
}

fn uniform(count: usize, seed: u64) -> Vec<f32> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| random.random()).collect()
}

#[track_caller]
fn assert_close(ours: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(ours.len(), expected.len());
    for (ours, expected) in ours.iter().zip(expected) {
        assert!((ours - expected).abs() <= tolerance, "{ours} is not {expected}");
    }
}
