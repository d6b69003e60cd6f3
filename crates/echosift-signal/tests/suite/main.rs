//! Each transform against a slow, obvious twin, against peers' values, and on hard input.

mod features;
mod matched;
mod peers;
mod propeller;
mod resample;
mod stft;
mod texture;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn generator(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// White noise from -1 to 1.
fn noise(length: usize, seed: u64) -> Vec<f32> {
    let mut generator = generator(seed);
    (0..length).map(|_| generator.random_range(-1.0..1.0)).collect()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "at {index}: {actual}, not {expected}");
    }
}
