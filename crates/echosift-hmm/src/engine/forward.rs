//! The forward recursion, in any [`Arithmetic`] and [`Layout`]:
//!
//! ```text
//! alpha[t][j]         = predicted[t][j] * b[j](frame t)
//! predicted[t + 1][j] = sum over i of alpha[t][i] * a[i][j]
//! ```
//!
//! With a maximum for the sum, it is Viterbi's. Each frame takes out the size of the frame before,
//! not its own, so that inference the size does not hold up the next step.

use echosift_simd::prelude::*;

use super::float::LANES;
use super::layout::Layout;
use super::transitions::{Edges, Tap};

/// A way to hold probabilities in vectors.
pub trait Arithmetic<S: Simd, L: Layout<S>> {
    /// A probability in each lane.
    type Number: Copy + 'static;
    /// What the way back needs of each state of each frame.
    type Kept: Copy + 'static;
    /// Whether emissions come as logarithms.
    const LOGS: bool = true;
    /// The size is taken out once in this many frames. In the others the scale is 1.
    const PERIOD: usize = 1;
    /// Nats in one unit of a size.
    const NATS: f64;

    /// The weights of vector `index` of a tap.
    fn weight(simd: S, tap: &Tap<L::Weights>, index: usize) -> Self::Number;

    /// `yes` in the lanes of the mask, and `no` in the others.
    fn choose(mask: Mask<S, L>, yes: Self::Number, no: Self::Number) -> Self::Number;

    /// The logarithm of a row's rough size, and what [`absorb`](Self::absorb) takes it out with.
    fn size(alpha: &[Self::Number]) -> (L::V, L::V);

    /// `alpha` from `predicted`.
    fn absorb(predicted: Self::Number, emission: L::V, scale: L::V) -> (Self::Number, Self::Kept);

    /// A block of `predicted` from `alpha`.
    fn predict(
        simd: S,
        edges: &Edges<L::Weights>,
        block: usize,
        alpha: &[Self::Number],
    ) -> [Self::Number; 2];

    /// Adds to the mask those lanes in which a prediction is too small to be trusted.
    #[inline(always)]
    fn underflows(underflowed: Mask<S, L>, _predicted: &[Self::Number]) -> Mask<S, L> {
        underflowed
    }

    /// The logarithm of a row's total, in nats.
    fn total(alpha: &[Self::Number]) -> L::V;

    /// The logarithm of one lane, in nats.
    fn log(number: &Self::Number, lane: usize) -> f64;
}

/// A choice of lanes.
pub type Mask<S, L> = <<L as Layout<S>>::V as SimdBase<S>>::Mask;

/// The recursion, between two frames.
pub struct Forward<'a, S: Simd, L: Layout<S>, A: Arithmetic<S, L>> {
    edges: &'a Edges<L::Weights>,
    pub alpha: L::Row<A::Number>,
    predicted: L::Row<A::Number>,
    /// The sizes taken out so far, in nats.
    taken: [f64; LANES],
}

impl<'a, S: Simd, L: Layout<S>, A: Arithmetic<S, L>> Forward<'a, S, L, A> {
    /// Before the first frame. Lanes whose bit is set in `midway` may start in any state.
    #[simd]
    pub fn new(simd: S, edges: &'a Edges<L::Weights>, midway: u64) -> Self {
        let midway = Mask::<S, L>::from_bitmask(simd, midway);
        let alpha = L::row(edges.start.len() * L::BLOCK, A::weight(simd, &edges.real[0], 0));
        let mut predicted = alpha.clone();
        for (index, number) in predicted.as_mut().iter_mut().enumerate() {
            let (block, index) = (index / L::BLOCK, index % L::BLOCK);
            let any = A::weight(simd, &edges.real[block], index);
            *number = A::choose(midway, any, A::weight(simd, &edges.start[block], index));
        }
        Self { edges, alpha, predicted, taken: [0.0; LANES] }
    }

    /// Something to fill a new lattice with.
    #[simd]
    pub fn filler(&self, simd: S) -> A::Kept {
        let one = L::V::splat(simd, 1.0);
        A::absorb(self.alpha.as_ref()[0], one, one).1
    }

    /// How many vectors a row has.
    pub fn width(&self) -> usize {
        self.alpha.as_ref().len()
    }

    /// Takes in a row of emissions a frame, and fills `kept` for them unless it is empty. Returns false if the
    /// arithmetic could not hold them.
    #[simd]
    pub fn advance<'e>(
        &mut self,
        simd: S,
        emissions: impl Iterator<Item = &'e [L::V]>,
        kept: &mut [A::Kept],
    ) -> bool {
        let (mut alpha_row, mut predicted_row) = (self.alpha.clone(), self.predicted.clone());
        let (alpha, edges) = (alpha_row.as_mut(), self.edges);
        let width = alpha.len();
        let predicted = &mut predicted_row.as_mut()[..width];
        let mut taken = L::V::splat(simd, 0.0);
        let mut underflowed = Mask::<S, L>::splat(simd, false);
        let mut kept = kept.chunks_exact_mut(width);
        for (step, emissions) in emissions.enumerate() {
            let emissions = &emissions[..width];
            let mut scale = L::V::splat(simd, 1.0);
            if step % A::PERIOD == 0 {
                let size;
                (size, scale) = A::size(alpha);
                taken += size;
            }
            let mut kept = kept.next();
            for index in 0..width {
                let keep;
                (alpha[index], keep) = A::absorb(predicted[index], emissions[index], scale);
                if let Some(kept) = &mut kept {
                    kept[index] = keep;
                }
            }
            for (block, predicted) in predicted.chunks_exact_mut(L::BLOCK).enumerate() {
                let sums = A::predict(simd, edges, block, alpha);
                predicted.copy_from_slice(&sums[..L::BLOCK]);
            }
            underflowed = A::underflows(underflowed, predicted);
        }
        for (total, &taken) in self.taken.iter_mut().zip(taken.as_slice()) {
            *total += f64::from(taken) * A::NATS;
        }
        (self.alpha, self.predicted) = (alpha_row, predicted_row);
        !underflowed.any_true()
    }

    /// Each lane's log-likelihood so far.
    #[simd]
    pub fn log_likelihoods(&self, _simd: S) -> [f64; LANES] {
        let (mut sums, totals) = (self.taken, A::total(self.alpha.as_ref()));
        for (sum, &total) in sums.iter_mut().zip(totals.as_slice()) {
            *sum += f64::from(total);
        }
        sums
    }

    /// The logarithms of one sequence's row, less what has been taken out.
    pub fn logs(&self, row: &L::Row<A::Number>, lane: usize) -> impl Iterator<Item = f64> {
        let log = move |state| A::log(&row.as_ref()[state / L::STATES], lane + state % L::STATES);
        (0..self.edges.states).map(log)
    }

    /// `ln p(frames so far, next state)` of one sequence.
    pub fn prediction(&self, lane: usize) -> impl Iterator<Item = f64> {
        self.logs(&self.predicted, lane).map(move |log| log + self.taken[lane])
    }
}
