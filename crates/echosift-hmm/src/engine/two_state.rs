//! The E-step of a two-state discrete model on little data, which the detectors repeat hundreds of
//! times a trial. Scheduling batches would take longer than the sums.
//!
//! A vector holds both states of four sequences. Each step waits for the one before, so it is kept
//! to two operations in a row, and symbols are looked up and counted during the wait. With `j` the
//! other state, `e` the emission and `r` the posterior over the prediction `p`:
//!
//! ```text
//! p[t + 1][i] = p[t][i] * (e[t][i] * stay[i]) + p[t][j] * (e[t][j] * leave[j])
//! r[t][i]     = r[t + 1][i] * (e[t][i] * stay[i]) + r[t + 1][j] * (e[t][i] * leave[i])
//! ```

use std::cmp::Reverse;
use std::f64::consts::LN_2;

use echosift_simd::fearless_simd::{f64x2, f64x8, mask32x8};
use echosift_simd::prelude::*;

use super::emissions::{Source, Symbols};
use super::float::narrow;
use super::scaled::{FLOOR, TRUSTED, inverse_power, narrow_eight, octaves};
use super::schedule::{SHORTEST_CUT, THREADED_CELLS};
use super::statistics::Statistics;
use super::transitions::Transitions;

/// Sequences in a vector.
const WIDTH: usize = 4;
/// Frames between two scalings.
const PERIOD: usize = 4;
/// The frame of a period whose emissions are scaled: late enough for the scale, which is taken from
/// the first, to be ready.
const SCALED: usize = 2;
/// On the way back, sums move to `f64` and drift is taken out once in this many frames.
const SPAN: usize = 256;

/// Sequences that run side by side.
struct Group {
    /// From the longest down.
    lengths: [usize; WIDTH],
    /// Whole periods of frames.
    symbols: Vec<[u32; WIDTH]>,
}

/// The sequences, and memory that every iteration uses.
pub struct TwoState {
    groups: Vec<Group>,
    /// Each symbol's two `f32` emissions, in a word that is moved as one. The symbol after
    /// the last pads short sequences, and has emissions of 1.
    table: Vec<f64>,
    /// Their counts.
    sums: Vec<[f64; 2]>,
    lattice: Vec<Frame>,
    /// The octaves that the first so many periods took out.
    taken: Vec<[i32; 2 * WIDTH]>,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Frame {
    predicted: [f32; 2 * WIDTH],
    emission: [f32; 2 * WIDTH],
}

/// Exchanges the states of each sequence.
#[inline(always)]
fn swap<S: Simd>(both: f32x8<S>) -> f32x8<S> {
    let [a, b, c, d, e, f, g, h] = both.to_array();
    f32x8::load_array(both.simd, [b, a, d, c, f, e, h, g])
}

/// One value for each state, in every sequence.
#[inline(always)]
fn for_states<S: Simd>(simd: S, first: f64, second: f64) -> f32x8<S> {
    let (a, b) = (narrow(first), narrow(second));
    f32x8::load_array(simd, [a, b, a, b, a, b, a, b])
}

/// Eight symbols' rows of the table, from each state's probabilities.
#[inline(always)]
fn write_rows<S: Simd>(simd: S, first: &[f64; 8], second: &[f64; 8], rows: &mut [f64]) {
    let (low, high) = narrow_eight(simd, first).interleave(narrow_eight(simd, second));
    low.combine(high).bitcast::<f64x8<S>>().store_slice(rows);
}

/// Adds each state's sum over the sequences to its count.
#[inline(always)]
fn add_by_state<S: Simd>(counts: &mut [f64; 2], values: f32x8<S>) {
    let (low, high) = values.widen();
    let [a, b, c, d] = (low + high).to_array();
    *counts = [counts[0] + (a + c), counts[1] + (b + d)];
}

impl TwoState {
    /// Nothing for other models, or for sequences that are worth cutting or sharing among threads.
    pub fn new(source: Source) -> Option<Self> {
        let Source::Symbols(emission, sequences) = source else { return None };
        let lengths = || sequences.iter().map(|sequence| sequence.len());
        let longest = lengths().max()?;
        let small = longest < SHORTEST_CUT && 2 * lengths().sum::<usize>() < THREADED_CELLS;
        if emission.states() != 2 || !small {
            return None;
        }
        let mut sequences: Vec<_> = sequences.iter().filter(|it| !it.is_empty()).collect();
        sequences.sort_by_key(|sequence| Reverse(sequence.len()));
        let group = |sequences: &[&&[u32]]| {
            let lanes: [&[u32]; WIDTH] =
                std::array::from_fn(|lane| sequences.get(lane).map_or(&[][..], |it| it));
            let frame = |at: usize| {
                let spare = emission.symbols as u32;
                std::array::from_fn(|lane| lanes[lane].get(at).copied().unwrap_or(spare))
            };
            let symbols = (0..lanes[0].len().next_multiple_of(PERIOD)).map(frame).collect();
            Group { lengths: lanes.map(<[u32]>::len), symbols }
        };
        Some(Self {
            groups: sequences.chunks(WIDTH).map(group).collect(),
            table: vec![0.0; (emission.symbols + 1).next_multiple_of(8)],
            sums: vec![[0.0; 2]; emission.symbols],
            lattice: vec![Frame::default(); longest.next_multiple_of(PERIOD)],
            taken: vec![[0; 2 * WIDTH]; longest.div_ceil(PERIOD) + 1],
        })
    }

    /// The log-likelihood of all the sequences, with their `counts`, or nothing if scaled numbers
    /// cannot hold them.
    #[simd]
    pub fn expect<S: Simd>(
        &mut self,
        simd: S,
        chain: Transitions,
        emission: Symbols,
        counts: &mut Statistics,
    ) -> Option<f64> {
        let Self { groups, table, sums, lattice, taken } = self;
        let (first, second) = emission.probabilities.split_at(emission.symbols);
        let (firsts, seconds) = (first.as_chunks::<8>(), second.as_chunks::<8>());
        for ((rows, first), second) in table.chunks_exact_mut(8).zip(firsts.0).zip(seconds.0) {
            write_rows(simd, first, second, rows);
        }
        let mut rest = [[1.0; 8]; 2];
        for (at, (&first, &second)) in firsts.1.iter().zip(seconds.1).enumerate() {
            (rest[0][at], rest[1][at]) = (first, second);
        }
        write_rows(simd, &rest[0], &rest[1], &mut table[8 * firsts.0.len()..][..8]);
        sums.fill([0.0; 2]);
        let (start, transitions) = (chain.start, chain.matrix);
        let weights = Weights {
            start: for_states(simd, start[0], start[1]),
            stay: for_states(simd, transitions[0], transitions[3]),
            leave: for_states(simd, transitions[1], transitions[2]),
        };
        let (mut log_likelihood, mut chain_counts) = (0.0, [[0.0; 2]; 3]);
        for group in groups {
            log_likelihood += weights.forward(simd, group, table, lattice, taken)?;
            weights.backward(simd, group, lattice, &mut chain_counts, sums);
        }

        let [starts, stays, leaves] = chain_counts;
        counts.start.clear();
        counts.start.extend(starts);
        counts.transitions.clear();
        let flows = [stays[0], leaves[0], leaves[1], stays[1]];
        counts.transitions.extend(flows.iter().zip(transitions).map(|(flow, p)| flow * p));
        counts.sums.resize(2 * emission.symbols, 0.0);
        let (first, second) = counts.sums.split_at_mut(emission.symbols);
        for ((first, second), sums) in first.iter_mut().zip(second).zip(&*sums) {
            [*first, *second] = *sums;
        }
        Some(log_likelihood)
    }
}

/// The chain.
#[derive(Clone, Copy)]
struct Weights<S: Simd> {
    start: f32x8<S>,
    stay: f32x8<S>,
    leave: f32x8<S>,
}

impl<S: Simd> Weights<S> {
    /// The group's log-likelihood. Only a scaling adds to the total probability, so nothing that
    /// underflows matters if the predictions that are scaled, and the last total, are [`TRUSTED`].
    #[simd]
    fn forward(
        self,
        simd: S,
        group: &Group,
        table: &[f64],
        lattice: &mut [Frame],
        taken: &mut [[i32; 2 * WIDTH]],
    ) -> Option<f64> {
        let (mut predicted, mut least) = (self.start, f32x8::splat(simd, 1.0));
        let (mut so_far, enter) = (i32x8::splat(simd, 0), swap(self.leave));
        let periods = group.symbols.as_chunks::<PERIOD>().0.iter();
        let frames = lattice.as_chunks_mut::<PERIOD>().0;
        for ((symbols, frames), taken) in periods.zip(frames).zip(&mut taken[1..]) {
            let top = predicted.max(swap(predicted));
            so_far += octaves(top).bitcast::<i32x8<S>>();
            so_far.store_array(taken);
            for step in 0..PERIOD {
                let row = |lane: usize| table[symbols[step][lane] as usize];
                let mut emission: f32x8<S> =
                    f64x4::load_array(simd, [row(0), row(1), row(2), row(3)]).bitcast();
                if step == SCALED {
                    least = least.min(predicted);
                    emission *= inverse_power(top);
                }
                predicted.store_array(&mut frames[step].predicted);
                emission.store_array(&mut frames[step].emission);
                let stayed = predicted * (emission * self.stay);
                predicted = swap(predicted).mul_add(swap(emission) * enter, stayed);
            }
        }
        let (mut product, mut total_octaves) = (1.0, 0);
        for (lane, &length) in group.lengths.iter().enumerate().filter(|(_, length)| **length > 0) {
            let last = &lattice[length - 1];
            let alpha = |at: usize| last.predicted[at] * last.emission[at];
            let total = alpha(2 * lane) + alpha(2 * lane + 1);
            if total.min(least[2 * lane]).min(least[2 * lane + 1]) < TRUSTED {
                return None;
            }
            product *= f64::from(total);
            total_octaves += taken[(length + PERIOD - 1 - SCALED) / PERIOD][2 * lane];
        }
        Some(product.ln() + f64::from(total_octaves) * LN_2)
    }

    /// Adds to each state's count of starts, stays and leavings, and to the symbols' `sums`. Stays
    /// and leavings lack the transition's probability, which may be too small for `f32`.
    #[simd]
    fn backward(
        self,
        simd: S,
        group: &Group,
        lattice: &[Frame],
        chain_counts: &mut [[f64; 2]; 3],
        sums: &mut [[f64; 2]],
    ) {
        let zero = f32x8::splat(simd, 0.0);
        // The ratio is zero after a sequence's end, so its padding counts for nothing.
        let (mut ratio, mut posterior, mut end) = (zero, zero, group.lengths[0]);
        while end > 0 {
            let shorter = group.lengths.into_iter().find(|&length| length < end).unwrap_or(0);
            let span = shorter.max(end.saturating_sub(SPAN))..end;
            let (mut stays, mut leaves) = (zero, zero);
            let ending = |bits, &length| bits << 2 | (3 * u64::from(length == end));
            let ending = mask32x8::from_bitmask(simd, group.lengths.iter().rev().fold(0, ending));
            let running = group.lengths.iter().filter(|&&length| length >= end).count();
            let frames = lattice[span.clone()].iter().zip(&group.symbols[span.clone()]);
            for (step, (frame, symbols)) in frames.rev().enumerate() {
                let predicted = f32x8::load_array_ref(simd, &frame.predicted);
                let emission = f32x8::load_array_ref(simd, &frame.emission);
                let (alpha, other) = (predicted * emission, swap(ratio));
                stays = alpha.mul_add(ratio, stays);
                leaves = alpha.mul_add(other, leaves);
                ratio = other.mul_add(emission * self.leave, ratio * (emission * self.stay));
                if step == 0 {
                    ratio = ending.select(emission, ratio);
                    let both = predicted * ratio;
                    ratio /= (both + swap(both)).max(f32::MIN_POSITIVE);
                }
                posterior = predicted * ratio;
                let (low, high) = posterior.widen();
                let ((a, b), (c, d)) = (low.split(), high.split());
                for (&symbol, shares) in symbols.iter().zip([a, b, c, d]).take(running) {
                    let sums = &mut sums[symbol as usize];
                    (shares + f64x2::load_array_ref(simd, sums)).store_array(sums);
                }
            }
            add_by_state(&mut chain_counts[1], stays);
            add_by_state(&mut chain_counts[2], leaves);
            end = span.start;
        }
        add_by_state(&mut chain_counts[0], posterior + FLOOR);
    }
}
