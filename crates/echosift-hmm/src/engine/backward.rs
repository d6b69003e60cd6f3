//! The way back through the frames, which turns what the forward recursion kept into posteriors
//! and expected transitions:
//!
//! ```text
//! xi[t][i][j] = alpha[t][i] * a[i][j] * gamma[t + 1][j] / predicted[t + 1][j]
//! gamma[t][i] = sum over j of xi[t][i][j]
//! ```
//!
//! Every term is a share of 1, so nothing that the forward recursion held can be lost here.

use echosift_simd::prelude::*;

use super::forward::{Arithmetic, Mask};
use super::layout::Layout;
use super::transitions::{Edges, Tap};

/// Expected transitions are summed in `f32` over about this many frames, then moved to `f64`.
const FRAMES_PER_SUM: usize = 512;

/// An arithmetic that can go back. It passes each state's posterior along as a weight, from which
/// [`posterior`](Self::posterior) gives it.
pub trait Smoothing<S: Simd, L: Layout<S>>: Arithmetic<S, L> {
    /// The weights of a sequence's last frame, times any factor.
    fn last(simd: S, kept: &[Self::Kept], weights: &mut [L::V]);

    /// `gamma`.
    fn posterior(kept: &Self::Kept, weight: L::V) -> L::V;

    /// `gamma / predicted`, for the frame before.
    fn ratio(kept: &Self::Kept, weight: L::V) -> Self::Number;

    /// The weights of a block, from the next frame's ratios. Adds each tap's flow, times `counted`,
    /// to its sums.
    fn pull(
        taps: &[Tap<L::Weights>],
        kept: &[Self::Kept],
        ratios: &[Self::Number],
        counted: L::V,
        sums: &mut [f32x8<S>],
    ) -> [L::V; 2];

    /// The expected number of transitions, from the sum of their flows and their probability.
    fn count(sum: f64, probability: f64) -> f64;
}

/// The recursion, between two frames.
pub struct Backward<'a, S: Simd, L: Layout<S>, A: Smoothing<S, L>> {
    edges: &'a Edges<L::Weights>,
    ratios: L::Row<A::Number>,
    /// The flows along each tap, a vector for each of its block's.
    sums: Vec<f32x8<S>>,
    summed_frames: usize,
    /// Whether `ratios` are those of a frame.
    started: bool,
}

impl<'a, S: Simd, L: Layout<S>, A: Smoothing<S, L>> Backward<'a, S, L, A> {
    /// After the last frame. `edges` are the outgoing ones.
    #[simd]
    pub fn new(simd: S, edges: &'a Edges<L::Weights>) -> Self {
        let zero = f32x8::splat(simd, 0.0);
        let sums = vec![zero; edges.taps.len() * L::BLOCK];
        let ratios = L::row(edges.start.len() * L::BLOCK, A::weight(simd, &edges.real[0], 0));
        Self { edges, ratios, sums, summed_frames: 0, started: false }
    }

    /// Goes back over some frames, and writes their posteriors. Lanes whose bit is set in `ending`
    /// have no frame after these, and only those in `counted` add to the transitions.
    #[simd]
    pub fn retreat(
        &mut self,
        simd: S,
        kept: &[A::Kept],
        ending: u64,
        counted: u64,
        posteriors: &mut [L::V],
    ) {
        let (zero, one) = (L::V::splat(simd, 0.0), L::V::splat(simd, 1.0));
        let ending = Mask::<S, L>::from_bitmask(simd, ending);
        let counted = Mask::<S, L>::from_bitmask(simd, counted).select(one, zero);
        let mut ratio_row = self.ratios.clone();
        let (ratios, edges, sums) = (ratio_row.as_mut(), self.edges, &mut *self.sums);
        let width = ratios.len();
        let (mut weight_row, mut last_row) = (L::row(width, zero), L::row(width, zero));
        let (weights, last) = (&mut weight_row.as_mut()[..width], last_row.as_mut());
        self.summed_frames += kept.len() / width;

        let frames = kept.chunks_exact(width).zip(posteriors.chunks_exact_mut(width));
        let mut counting = ending.select(zero, counted);
        for (step, (kept, posteriors)) in frames.rev().enumerate() {
            for (block, weights) in weights.chunks_exact_mut(L::BLOCK).enumerate() {
                if step == 0 && !self.started {
                    break;
                }
                let taps = L::taps(edges, block);
                let sums = &mut sums[taps.start * L::BLOCK..taps.end * L::BLOCK];
                let kept = &kept[block * L::BLOCK..][..L::BLOCK];
                let pulled = A::pull(&edges.taps[taps], kept, ratios, counting, sums);
                weights.copy_from_slice(&pulled[..L::BLOCK]);
            }
            if step == 0 {
                // Scaling to a sum of 1 starts the lanes that end here, and stops the others' drift.
                A::last(simd, kept, last);
                let mut total = L::V::splat(simd, f32::MIN_POSITIVE);
                for index in 0..width {
                    weights[index] = ending.select(last[index], weights[index]);
                    total += A::posterior(&kept[index], weights[index]);
                }
                let scale = one / L::sum(total);
                for weight in weights.iter_mut() {
                    *weight *= scale;
                }
                counting = counted;
            }
            for index in 0..width {
                posteriors[index] = A::posterior(&kept[index], weights[index]);
                ratios[index] = A::ratio(&kept[index], weights[index]);
            }
        }
        (self.ratios, self.started) = (ratio_row, true);
    }

    /// Whether it is time to call [`count`](Self::count).
    pub fn is_full(&self) -> bool {
        self.summed_frames >= FRAMES_PER_SUM
    }

    /// Moves the expected transitions so far to `counts`, which is laid out as `transitions` is.
    #[simd]
    pub fn count(&mut self, simd: S, transitions: &[f64], counts: &mut [f64]) {
        let (edges, states) = (self.edges, self.edges.states);
        for from in 0..states {
            let (vector, lane) = (from / L::STATES, from % L::STATES);
            for tap in L::taps(edges, vector / L::BLOCK) {
                let sums = self.sums[tap * L::BLOCK + vector % L::BLOCK];
                let sum = if L::STATES == 1 { sums.reduce_sum() } else { sums[lane] };
                let index = from * states + edges.taps[tap].other as usize;
                // A tap that only makes the number even carries nothing.
                let open =
                    L::weight(simd, &edges.taps[tap].mantissa, vector % L::BLOCK)[lane] > 0.0;
                if open {
                    counts[index] += A::count(sum.into(), transitions[index]);
                }
            }
        }
        self.sums.fill(f32x8::splat(simd, 0.0));
        self.summed_frames = 0;
    }
}
