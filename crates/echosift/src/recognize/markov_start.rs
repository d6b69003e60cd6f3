//! Where the training of a class's HMM starts. Baum-Welch only climbs to the nearest optimum.

use echosift_hmm::{self as hmm, Chain, Discrete, Hmm, Mixture};
use rand::RngExt;

use crate::Generator;

/// A discrete state starts from the words of a stretch of this many frames.
const START_FRAMES: usize = 16;
/// About how many sequences show the order of the states.
const ORDERING_SEQUENCES: usize = 16;

/// The chain that stays half of the time, and otherwise takes any step that the topology allows.
pub fn sticky_chain(states: usize, topology: hmm::Topology) -> hmm::Result<Chain> {
    let uniform = Chain::uniform(states, topology)?;
    let mut transitions: Vec<_> = uniform.transitions().iter().map(|step| step / 2.0).collect();
    transitions.iter_mut().step_by(states + 1).for_each(|stay| *stay += 0.5);
    Chain::new(uniform.start().to_vec(), transitions)
}

/// A start in which each state emits half from a random stretch of the data and half from all of
/// it. States that start unlike each other part in a few iterations; random ones take dozens.
pub fn from_stretches(
    states: usize,
    words: usize,
    sequences: &[Vec<u32>],
    random: &mut Generator,
) -> hmm::Result<Discrete> {
    let all = sequences.concat();
    let mut overall = vec![1.0; words];
    all.iter().for_each(|&word| overall[word as usize] += 1.0);
    overall.iter_mut().for_each(|count| *count /= 2.0 * (all.len() + words) as f64);
    let mut probabilities = overall.repeat(states);
    let length = START_FRAMES.min(all.len());
    for row in probabilities.chunks_mut(words) {
        let stretch = &all[random.random_range(0..=all.len() - length)..][..length];
        stretch.iter().for_each(|&word| row[word as usize] += 0.5 / length as f64);
    }
    Discrete::new(words, probabilities)
}

/// An emission whose states can be renumbered.
pub trait Reorder: hmm::Emission + Sized {
    /// The emission whose state `i` is this one's `order[i]`.
    fn reordered(&self, order: &[usize]) -> hmm::Result<Self>;
}

impl Reorder for Discrete {
    fn reordered(&self, order: &[usize]) -> hmm::Result<Self> {
        Self::new(self.symbols(), rows(self.probabilities(), order))
    }
}

impl Reorder for Mixture {
    fn reordered(&self, order: &[usize]) -> hmm::Result<Self> {
        let [weights, means, variances] =
            [self.weights(), self.means(), self.variances()].map(|table| rows(table, order));
        Self::new(self.components(), self.dimensions(), weights, means, variances)
    }
}

fn rows(table: &[f64], order: &[usize]) -> Vec<f64> {
    let width = table.len() / order.len();
    order.iter().flat_map(|row| &table[row * width..][..width]).copied().collect()
}

/// Lays the states round the ring in the order in which the sound passes through them. Clustering
/// numbers them at random, and a ring can only be walked forwards, `jumps` states at a time.
pub fn in_ring_order<E: Reorder>(
    emission: E,
    sequences: &[Vec<E::Value>],
    jumps: usize,
) -> hmm::Result<E> {
    let states = emission.states();
    let free = Hmm::new(sticky_chain(states, hmm::Topology::Ergodic)?, emission)?;
    let sample: Vec<_> =
        sequences.iter().step_by(sequences.len().div_ceil(ORDERING_SEQUENCES)).collect();
    let mut steps = vec![vec![0.0; states]; states];
    for path in free.decode_each(&sample)? {
        path.states.windows(2).for_each(|step| steps[step[0] as usize][step[1] as usize] += 1.0);
    }
    let (mut order, mut left) = (vec![0], Vec::from_iter(1..states));
    while !left.is_empty() {
        // Next comes the state most often entered from those that will reach it, the nearest first.
        let reaching = order.iter().rev().take(jumps).zip(1..);
        let pull = |&to: &usize| {
            reaching.clone().map(|(&from, distance)| steps[from][to] / f64::from(distance)).sum()
        };
        let pulls: Vec<f64> = left.iter().map(pull).collect();
        order.push(left.remove(echosift_learn::argmax(&pulls)));
    }
    free.emission().reordered(&order)
}
