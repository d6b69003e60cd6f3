//! Logarithms, with a maximum in place of each sum: the arithmetic of the most probable path.

use echosift_simd::prelude::*;

use super::edges::{Edges, Tap};
use super::forward::{Arithmetic, Mask};
use super::layout::{Layout, Vector};

/// See the module.
pub struct Viterbi;

/// The best way into a state.
#[derive(Clone, Copy)]
pub struct Way<V> {
    log: V,
    /// The state that it comes from, as the bits of each lane.
    from: V,
}

impl<S: Simd, L: Layout<S>> Arithmetic<S, L> for Viterbi {
    type Number = Way<L::V>;
    type Kept = L::V;
    const NATS: f64 = 1.0;

    #[inline(always)]
    fn weight(simd: S, tap: &Tap<L::Weights>, index: usize) -> Way<L::V> {
        Way { log: L::weight(simd, &tap.log, index), from: L::V::splat(simd, 0.0) }
    }

    #[inline(always)]
    fn choose(mask: Mask<S, L>, yes: Way<L::V>, no: Way<L::V>) -> Way<L::V> {
        Way { log: mask.select(yes.log, no.log), ..no }
    }

    #[inline(always)]
    fn size(alpha: &[Way<L::V>]) -> (L::V, L::V) {
        let top = L::largest(alpha, |way| &way.log);
        (top, top.max(f32::MIN))
    }

    #[inline(always)]
    fn absorb(way: Way<L::V>, emission: L::V, top: L::V) -> (Way<L::V>, L::V) {
        (Way { log: (way.log - top) + emission, ..way }, way.from)
    }

    /// Of equally good ways, that from the highest state wins, as in hmmlearn.
    #[inline(always)]
    fn predict(
        simd: S,
        edges: &Edges<L::Weights>,
        block: usize,
        alpha: &[Way<L::V>],
    ) -> [Way<L::V>; 2] {
        let mut best =
            [Way { log: L::V::splat(simd, f32::NEG_INFINITY), from: L::V::splat(simd, 0.0) }; 2];
        for (at, tap) in edges.taps[L::taps(edges, block)].iter().enumerate() {
            let state = L::other(tap, at);
            let before = L::state(alpha, state, |way| &way.log);

            for (index, best) in best[..L::BLOCK].iter_mut().enumerate() {
                let log = before + L::weight(simd, &tap.log, index);
                if L::PAIR && at == 0 {
                    best.log = log;
                } else {
                    best.log = best.log.max(log);
                    best.from = best.from.raised(state as u32, best.log, log);
                }
            }
        }
        best
    }

    #[inline(always)]
    fn total(alpha: &[Way<L::V>]) -> L::V {
        L::largest(alpha, |way| &way.log)
    }

    fn log(way: &Way<L::V>, lane: usize) -> f64 {
        way.log[lane].into()
    }
}

/// Follows each path back over frames `frames`, whose last state it must already hold. `ways` has a
/// row of `width` vectors a frame, and `paths` pairs a lane with its states.
pub fn trace<S: Simd, L: Layout<S>>(
    ways: &[L::V],
    width: usize,
    frames: std::ops::Range<usize>,
    paths: &mut [(usize, &mut [u32])],
) {
    let first = frames.start.max(1);
    let rows = &ways[first * width..frames.end * width];
    // Four paths at a time overlap their chains of dependent loads.
    for paths in paths.chunks_mut(4) {
        for (before, row) in rows.chunks_exact(width).enumerate().rev() {
            for (lane, path) in paths.iter_mut() {
                let pair = &mut path[first - 1 + before..][..2];
                let state = pair[1] as usize;
                pair[0] = row[state / L::STATES][*lane + state % L::STATES].to_bits();
            }
        }
    }
}
