//! What the lanes of a vector stand for. The recursions are written once, for any [`Layout`].

use echosift_simd::prelude::*;

use super::float::{LANES, Vector};
use super::transitions::{Edges, Tap};

/// An arrangement of one frame's states as a row of vectors. Rows are worked on in blocks, whose
/// vectors share a list of [`Tap`]s.
pub trait Layout<S: Simd>: 'static {
    /// The vector.
    type V: Vector<S>;
    /// A tap's weights for one block.
    type Weights: Copy;
    /// A row. One of fixed size stays in registers.
    type Row<T: Copy>: AsRef<[T]> + AsMut<[T]> + Clone;
    /// Vectors in a block: 1 or 2.
    const BLOCK: usize = 2;
    /// States in a vector.
    const STATES: usize = 1;
    /// Whether there is just one block, with a tap for each of two states.
    const PAIR: bool = false;
    /// How many frames are worked on at a time: few enough for their emissions to stay in the
    /// cache, and for sums over them to be made in `f32`.
    const SPAN: usize;

    /// A row of `length` copies.
    fn row<T: Copy>(length: usize, value: T) -> Self::Row<T>;

    /// The weights for vector `index` of a block.
    fn weight(simd: S, weights: &Self::Weights, index: usize) -> Self::V;

    /// What state `index` of a row holds, in each lane that needs it.
    #[inline(always)]
    fn state<T>(row: &[T], index: usize, part: impl Fn(&T) -> &Self::V) -> Self::V {
        if Self::STATES == 1 {
            return *part(&row[index]);
        }
        let vector = part(&row[index / Self::STATES]);
        Self::V::splat(vector.token(), vector.as_slice()[index % Self::STATES])
    }

    /// Finishes a sum over the vectors of a row, so that it covers all states.
    #[inline(always)]
    fn sum(total: Self::V) -> Self::V {
        if Self::STATES == 1 { total } else { Self::V::splat(total.token(), total.reduce_sum()) }
    }

    /// The largest over all the states of a row.
    #[inline(always)]
    fn largest<T>(row: &[T], part: impl Fn(&T) -> &Self::V) -> Self::V {
        let mut top = *part(&row[0]);
        for value in &row[1..] {
            top = top.max(*part(value));
        }
        if Self::STATES == 1 { top } else { Self::V::splat(top.token(), top.reduce_max()) }
    }

    /// Where the taps of a block are.
    #[inline(always)]
    fn taps(edges: &Edges<Self::Weights>, block: usize) -> std::ops::Range<usize> {
        if Self::PAIR { 0..2 } else { edges.bounds[block]..edges.bounds[block + 1] }
    }

    /// The state at the far end of tap `index` of a block.
    #[inline(always)]
    fn other(tap: &Tap<Self::Weights>, index: usize) -> usize {
        if Self::PAIR { index } else { tap.other as usize }
    }
}

/// A lane a sequence, a vector a state.
pub struct Sequences;

impl<S: Simd> Layout<S> for Sequences {
    type V = f32x16<S>;
    type Weights = [f32; 2];
    type Row<T: Copy> = Vec<T>;
    const SPAN: usize = 32;

    fn row<T: Copy>(length: usize, value: T) -> Vec<T> {
        vec![value; length]
    }

    #[inline(always)]
    fn weight(simd: S, weights: &[f32; 2], index: usize) -> f32x16<S> {
        f32x16::splat(simd, weights[index])
    }
}

/// [`Sequences`] for at most two states.
pub struct Pairs;

impl<S: Simd> Layout<S> for Pairs {
    type V = f32x16<S>;
    type Weights = [f32; 2];
    type Row<T: Copy> = [T; 2];
    const PAIR: bool = true;
    const SPAN: usize = 160;

    #[inline(always)]
    fn row<T: Copy>(_: usize, value: T) -> [T; 2] {
        [value; 2]
    }

    #[inline(always)]
    fn weight(simd: S, weights: &[f32; 2], index: usize) -> f32x16<S> {
        f32x16::splat(simd, weights[index])
    }
}

/// A lane a state, for a sequence that runs alone.
pub struct States;

impl<S: Simd> Layout<S> for States {
    type V = f32x8<S>;
    type Weights = [f32; 8];
    type Row<T: Copy> = Vec<T>;
    const BLOCK: usize = 1;
    const STATES: usize = 8;
    const SPAN: usize = 16 * LANES;

    fn row<T: Copy>(length: usize, value: T) -> Vec<T> {
        vec![value; length]
    }

    #[inline(always)]
    fn weight(simd: S, weights: &[f32; 8], _: usize) -> f32x8<S> {
        f32x8::load_array_ref(simd, weights)
    }
}
