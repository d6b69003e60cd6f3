//! Logarithms, with a maximum in place of each sum: the arithmetic of the most probable path.
//!
//! No pointers are kept on the way forward. Inference them for every state would more than double the
//! work, and the way back needs only one a frame.

use echosift_simd::fearless_simd::u32x16;
use echosift_simd::prelude::*;

use super::float::LANES;
use super::forward::{Arithmetic, Mask};
use super::layout::Layout;
use super::transitions::{Arrivals, Edges, Tap};
use super::transpose::gather;

/// See the module.
pub struct Viterbi;

impl<S: Simd, L: Layout<S>> Arithmetic<S, L> for Viterbi {
    type Number = L::V;
    type Kept = L::V;
    const NATS: f64 = 1.0;

    #[inline(always)]
    fn weight(simd: S, tap: &Tap<L::Weights>, index: usize) -> L::V {
        L::weight(simd, &tap.log, index)
    }

    #[inline(always)]
    fn choose(mask: Mask<S, L>, yes: L::V, no: L::V) -> L::V {
        mask.select(yes, no)
    }

    #[inline(always)]
    fn size(alpha: &[L::V]) -> (L::V, L::V) {
        let top = L::largest(alpha, |log| log);
        (top, top.max(f32::MIN))
    }

    #[inline(always)]
    fn absorb(predicted: L::V, emission: L::V, top: L::V) -> (L::V, L::V) {
        let alpha = (predicted - top) + emission;
        (alpha, alpha)
    }

    #[inline(always)]
    fn predict(simd: S, edges: &Edges<L::Weights>, block: usize, alpha: &[L::V]) -> [L::V; 2] {
        let mut best = [L::V::splat(simd, f32::NEG_INFINITY); 2];
        for pair in edges.taps[L::taps(edges, block)].as_chunks::<2>().0 {
            let first = L::state(alpha, L::other(&pair[0], 0), |log| log);
            let second = L::state(alpha, L::other(&pair[1], 1), |log| log);
            for (index, best) in best[..L::BLOCK].iter_mut().enumerate() {
                let better = (first + L::weight(simd, &pair[0].log, index))
                    .max(second + L::weight(simd, &pair[1].log, index));
                *best = if L::PAIR { better } else { best.max(better) };
            }
        }
        best
    }

    #[inline(always)]
    fn total(alpha: &[L::V]) -> L::V {
        L::largest(alpha, |log| log)
    }

    fn log(number: &L::V, lane: usize) -> f64 {
        number[lane].into()
    }
}

/// A vector through whose rows paths can be followed back. Of equally good ways, that from the
/// highest state wins, as in hmmlearn.
pub trait Traced<S: Simd>: Sized {
    /// Fills each path from its last state, which it must hold. `alpha` has a row of `width` vectors
    /// a frame.
    fn trace(simd: S, arrivals: &Arrivals, alpha: &[Self], width: usize, paths: &mut [Vec<u32>]);
}

/// A lane a sequence.
impl<S: Simd> Traced<S> for f32x16<S> {
    #[simd]
    fn trace(simd: S, arrivals: &Arrivals, alpha: &[Self], width: usize, paths: &mut [Vec<u32>]) {
        let states = arrivals.states();
        let mut ways = vec![Self::splat(simd, 0.0); states];
        let mut steps = vec![u32x16::splat(simd, 0); alpha.len() / width];
        let (mut to, mut end) = (u32x16::splat(simd, 0), steps.len());
        while end > 0 {
            for (lane, path) in paths.iter().enumerate().filter(|(_, path)| path.len() == end) {
                to[lane] = path[end - 1];
            }
            steps[end - 1] = to;
            // Back to the last frame of the next shorter path, or to the first of all.
            let shorter = paths.iter().map(Vec::len).filter(|&length| length < end).max();
            let frames = shorter.unwrap_or(1) - 1..end - 1;
            let rows = alpha[frames.start * width..frames.end * width].chunks_exact(width);
            for (row, step) in rows.zip(&mut steps[frames]).rev() {
                to = if states == 2 {
                    let (first, second) = (arrivals.to_state(0), arrivals.to_state(1));
                    let (zero, one) = (u32x16::splat(simd, 0), u32x16::splat(simd, 1));
                    let to_first = (row[1] + first[1]).simd_ge(row[0] + first[0]);
                    let to_second = (row[1] + second[1]).simd_ge(row[0] + second[0]);
                    to.simd_eq(0).select(to_first, to_second).select(one, zero)
                } else {
                    let mut rows = [&[][..]; LANES];
                    for (row, state) in rows.iter_mut().zip(to.to_array()) {
                        *row = arrivals.to_state(state);
                    }
                    gather(simd, &rows, &mut ways);
                    best_ways(simd, row, &ways)
                };
                *step = to;
            }
            end = shorter.unwrap_or(0);
        }
        for (lane, path) in paths.iter_mut().enumerate() {
            path.iter_mut().zip(&steps).for_each(|(state, step)| *state = step[lane]);
        }
    }
}

/// The state that each lane best comes from.
#[inline(always)]
fn best_ways<S: Simd>(simd: S, alpha: &[f32x16<S>], ways: &[f32x16<S>]) -> u32x16<S> {
    let mut best = f32x16::splat(simd, f32::NEG_INFINITY);
    let (mut from, mut state) = (u32x16::splat(simd, 0), u32x16::splat(simd, 0));
    for (&alpha, &way) in alpha.iter().zip(ways) {
        let log = alpha + way;
        from = log.simd_ge(best).select(state, from);
        best = best.max(log);
        state += 1;
    }
    from
}

/// A lane a state.
impl<S: Simd> Traced<S> for f32x8<S> {
    #[simd]
    fn trace(simd: S, arrivals: &Arrivals, alpha: &[Self], width: usize, paths: &mut [Vec<u32>]) {
        let (path, last) = (&mut paths[0], (arrivals.states() - 1) as u32);
        let Some((&mut mut to, earlier)) = path.split_last_mut() else { return };
        for (state, row) in earlier.iter_mut().zip(alpha.chunks_exact(width)).rev() {
            let mut best = Self::splat(simd, f32::NEG_INFINITY);
            let mut states = u32x8::from_fn(simd, |lane| lane as u32);
            let mut from = states;
            for (&alpha, ways) in row.iter().zip(arrivals.to_state(to).as_chunks().0) {
                let log = alpha + Self::load_array_ref(simd, ways);
                from = log.simd_ge(best).select(states, from);
                best = best.max(log);
                states += 8;
            }
            let winners = best.simd_eq(best.reduce_max()).select(from, u32x8::splat(simd, 0));
            // The padding ties with the states only in a sequence that is impossible.
            to = winners.reduce_max().min(last);
            *state = to;
        }
    }
}
