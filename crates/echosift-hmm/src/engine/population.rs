//! The fitness of many two-state discrete models at once, a lane each. They all read the same
//! symbol, so with the tables stored by symbol an emission is one load.
//!
//! A state's probability of staying is folded into its emissions, which leaves a step of two
//! operations a state. With `j` the other state:
//!
//! ```text
//! x[i] = q[i] * stay[i] * b[i](frame)
//! q[i] = x[i] + coupling[i] * x[j]
//! ```
//!
//! Forward, `q` is `predicted / stay`, and backward it is `beta / stay`. A step waits for the one
//! before, so a sequence is worked from both ends at once.

use std::f64::consts::LN_2;

use echosift_simd::prelude::{fearless_simd::i32x16, *};

use super::dispatch::vectorised;
use super::float::LANES;
use super::scaled::{TRUSTED, inverse_power, octaves};
use super::transpose::gather;

/// Frames between two scalings. Weights are mostly within a few octaves of their row's largest.
const PERIOD: usize = 16;

/// A two-state model.
pub struct Pair<'a> {
    /// The start probabilities, and then the transitions. Each state may stay.
    pub chain: [f64; 6],
    /// A row for each state, of positive weights up to 1.
    pub weights: &'a [f32],
}

/// The log-likelihood of all the sequences under each of up to [`LANES`] models, or nothing if
/// scaled numbers cannot hold one.
pub fn score_pairs(models: &[Pair], sequences: &[&[u32]]) -> Option<Vec<f64>> {
    let totals = vectorised!(simd => score(simd, models, sequences))?;
    Some(totals[..models.len()].to_vec())
}

type Both<S> = [f32x16<S>; 2];

/// The recursion from one end of a sequence.
#[derive(Clone, Copy)]
struct End<S: Simd> {
    q: Both<S>,
    coupling: Both<S>,
}

impl<S: Simd> End<S> {
    #[inline(always)]
    fn step(&mut self, emissions: Both<S>) {
        let x = [self.q[0] * emissions[0], self.q[1] * emissions[1]];
        self.q = [x[1].mul_add(self.coupling[0], x[0]), x[0].mul_add(self.coupling[1], x[1])];
    }

    /// Takes out a power of two, and returns it. No step adds to the total probability, so nothing
    /// that underflowed since the last time matters if `least` stays at or above [`TRUSTED`].
    #[inline(always)]
    fn rescale(&mut self, least: &mut f32x16<S>) -> i32x16<S> {
        *least = least.min(self.q[0].min(self.q[1]));
        let top = self.q[0].max(self.q[1]);
        self.q = [self.q[0] * inverse_power(top), self.q[1] * inverse_power(top)];
        octaves(top).bitcast()
    }
}

#[simd]
fn score<S: Simd>(simd: S, models: &[Pair], sequences: &[&[u32]]) -> Option<[f64; LANES]> {
    let (symbols, one) = (models[0].weights.len() / 2, f32x16::splat(simd, 1.0));
    let (mut chain, mut rows) = ([one; 6], [&[][..]; LANES]);
    for (lane, row) in rows.iter_mut().enumerate() {
        let model = &models[lane.min(models.len() - 1)];
        *row = model.weights;
        chain.iter_mut().zip(model.chain).for_each(|(vector, p)| vector[lane] = p as f32);
    }
    let (start, stay, leave) = ([chain[0], chain[1]], [chain[2], chain[5]], [chain[3], chain[4]]);

    // Emissions are `gain` times too large, and still at most 1.
    let mut table = vec![one; 2 * symbols];
    gather(simd, &rows, &mut table);
    let (first, second) = table.split_at_mut(symbols);
    let sums = [sum(simd, first), sum(simd, second)];
    let gain = sums[0].min(sums[1]);
    let scales = [stay[0] * gain / sums[0], stay[1] * gain / sums[1]];
    for (first, second) in first.iter_mut().zip(&mut *second) {
        (*first, *second) = (*first * scales[0], *second * scales[1]);
    }
    let second = &second[..first.len()];
    let emissions = |symbol: u32| [first[symbol as usize], second[symbol as usize]];

    let per_stay = [one / stay[0], one / stay[1]];
    let coupling = [leave[1] * per_stay[0], leave[0] * per_stay[1]];
    let from_first = End { q: [start[0] * per_stay[0], start[1] * per_stay[1]], coupling };
    let coupling = [leave[0] * per_stay[0], leave[1] * per_stay[1]];
    let from_last = End { q: per_stay, coupling };
    let (mut totals, mut frames) = ([0.0; LANES], 0.0);
    for sequence in sequences.iter().filter(|sequence| !sequence.is_empty()) {
        let (mut forward, mut backward, mut least) = (from_first, from_last, one);
        let (mut rest, mut taken) = (*sequence, i32x16::splat(simd, 0));
        if rest.len() % 2 == 0 {
            forward.step(emissions(rest[0]));
            rest = &rest[1..];
        }
        let half = rest.len() / 2;
        let periods = rest[..half].chunks(PERIOD).zip(rest[half + 1..].rchunks(PERIOD));
        for (period, (early, late)) in periods.enumerate() {
            for (&early, &late) in early.iter().zip(late.iter().rev()) {
                forward.step(emissions(early));
                backward.step(emissions(late));
            }
            taken += forward.rescale(&mut least) + backward.rescale(&mut least);
            // An `f32` holds this many octaves exactly.
            if period % (1 << 14) == (1 << 14) - 1 {
                add(&mut totals, taken.to_float(), LN_2);
                taken = i32x16::splat(simd, 0);
            }
        }
        let (middle, q, beta) = (emissions(rest[half]), forward.q, backward.q);
        let total = q[0] * middle[0] * (beta[0] * stay[0]) + q[1] * middle[1] * (beta[1] * stay[1]);
        if least.min(total).simd_lt(TRUSTED).any_true() {
            return None;
        }
        add(&mut totals, taken.to_float(), LN_2);
        add(&mut totals, vector::ln(total), 1.0);
        frames += sequence.len() as f64;
    }
    for (total, gain) in totals.iter_mut().zip(gain.to_array()) {
        *total -= frames * f64::from(gain).ln();
    }
    Some(totals)
}

#[inline(always)]
fn add<S: Simd>(totals: &mut [f64; LANES], values: f32x16<S>, unit: f64) {
    for (total, value) in totals.iter_mut().zip(values.to_array()) {
        *total += f64::from(value) * unit;
    }
}

/// Sums in blocks, which keeps the error small however many there are.
#[inline(always)]
fn sum<S: Simd>(simd: S, values: &[f32x16<S>]) -> f32x16<S> {
    let mut total = f32x16::splat(simd, 0.0);
    let (blocks, rest) = values.as_chunks::<8>();
    for [a, b, c, d, e, f, g, h] in blocks {
        total += ((*a + *b) + (*c + *d)) + ((*e + *f) + (*g + *h));
    }
    for &value in rest {
        total += value;
    }
    total
}
