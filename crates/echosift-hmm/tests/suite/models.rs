//! Random models and sequences for the tests.

use echosift_hmm::{Chain, Discrete, Emission, Hmm, Mixture, Topology};
use rand::{RngExt, SeedableRng};

pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

pub const TOPOLOGIES: [Topology; 3] =
    [Topology::Ergodic, Topology::LeftRight { jumps: 2 }, Topology::Circular { jumps: 1 }];

pub fn generator(seed: u64) -> Generator {
    Generator::seed_from_u64(seed)
}

pub fn discrete(states: usize, topology: Topology, random: &mut Generator) -> Hmm<Discrete> {
    let chain = Chain::random(states, topology, 0.0, random).unwrap();
    Hmm::new(chain, Discrete::random(states, 7, random).unwrap()).unwrap()
}

/// Means lie within `spread` of the origin, and variances are near 1.
pub fn mixture(
    (states, components, dimensions): (usize, usize, usize),
    spread: f64,
    topology: Topology,
    random: &mut Generator,
) -> Hmm<Mixture> {
    let weights = Discrete::random(states, components, random).unwrap().probabilities().to_vec();
    let size = states * components * dimensions;
    let means = (0..size).map(|_| random.random_range(-spread..spread)).collect();
    let variances = (0..size).map(|_| random.random_range(0.5..1.5)).collect();
    let emission = Mixture::new(components, dimensions, weights, means, variances).unwrap();
    Hmm::new(Chain::random(states, topology, 0.0, random).unwrap(), emission).unwrap()
}

pub fn samples<E: Emission>(
    model: &Hmm<E>,
    lengths: impl IntoIterator<Item = usize>,
    random: &mut Generator,
) -> Vec<Vec<E::Value>> {
    lengths.into_iter().map(|length| model.sample(length, None, random).values).collect()
}

/// Enough of like length to share lanes, a long one that runs alone, and some of 0 and 1 frames.
pub fn ragged() -> impl Iterator<Item = usize> {
    (58..75).chain([1, 300, 0, 1, 2])
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (&a, &b)) in found.iter().zip(expected).enumerate() {
        let close = b.is_finite() && (a - b).abs() <= tolerance * b.abs().max(1.0);
        assert!(a == b || close, "value {index} is {a}, not {b}");
    }
}

pub fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}
