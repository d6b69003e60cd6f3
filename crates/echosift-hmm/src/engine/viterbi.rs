//! Logarithms, with a maximum in place of each sum: the arithmetic of the most probable path.
//!
//! No pointers are kept on the way forward. Finding them for every state would more than double the
//! work, and the way back needs only one a frame.

use std::hint::select_unpredictable;
use std::ops::Range;

use echosift_simd::prelude::*;

use super::edges::{Edges, Tap};
use super::forward::{Arithmetic, Mask};
use super::layout::Layout;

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

/// Follows each path back over `frames`, whose last state it must already hold. `alpha` has a row of
/// `width` vectors a frame, and `paths` pairs a lane with its states. Of equally good ways, that from
/// the highest state wins, as in hmmlearn.
pub fn trace<S: Simd, L: Layout<S, Weights = [f32; N]>, const N: usize>(
    edges: &Edges<[f32; N]>,
    alpha: &[L::V],
    width: usize,
    frames: Range<usize>,
    paths: &mut [(usize, &mut [u32])],
) {
    let (first, width) = (frames.start.saturating_sub(1), if L::PAIR { 2 } else { width });
    let rows = alpha[first * width..(frames.end - 1) * width].chunks_exact(width);
    // The paths take turns, so that their chains of dependent loads overlap.
    for (before, row) in rows.enumerate().rev() {
        for (lane, path) in paths.iter_mut() {
            let step = &mut path[first + before..][..2];
            let (to, mut best, mut from) = (step[1] as usize, f32::NEG_INFINITY, 0);
            for (at, tap) in edges.taps[L::taps(edges, to / N)].iter().enumerate() {
                let state = L::other(tap, at);
                let log = row[state / L::STATES][*lane + state % L::STATES] + tap.log[to % N];
                from = select_unpredictable(log >= best, state, from);
                best = if log > best { log } else { best };
            }
            step[0] = from as u32;
        }
    }
}
