//! What the lanes of a vector stand for. The recursions are written once, for any [`Layout`].

use std::f32::consts::LN_2;

use echosift_simd::prelude::{fearless_simd::i32x16, *};

use super::edges::{Edges, Tap};

/// How many sequences, or genes, run side by side.
pub const LANES: usize = 16;
/// Powers of two are counted in the unit of an `f32`'s exponent field, so that adding such a count
/// to the bits of a number scales it.
pub const OCTAVE: f32 = (1 << 23) as f32;
/// The bits of 1.
pub const ONE: u32 = 1f32.to_bits();
/// The exponent field.
pub const EXPONENT: u32 = f32::INFINITY.to_bits();

/// `2^-octaves`.
pub const fn halved(octaves: u32) -> f32 {
    f32::from_bits(ONE - (octaves << 23))
}

/// A vector of `f32`.
pub trait Vector<S: Simd>: SimdFloat<S, Element = f32> {
    /// Multiplies by a power of two, in [`OCTAVE`]s. The product must be a normal number.
    fn scaled(self, exponent: Self) -> Self;

    /// The power of two at or below a positive number, in [`OCTAVE`]s.
    fn exponent(self) -> Self;

    /// Adds the products of the lanes to eight sums.
    fn add_products(self, other: Self, sums: f32x8<S>) -> f32x8<S>;
}

/// `2^x` for `|x| <= 1/2`, within 2e-7: the minimax polynomial of degree 5.
#[inline(always)]
pub fn exp2_near_zero<S: Simd, V: Vector<S>>(x: V) -> V {
    let mut series = x.mul_add(0.001_326_472_7, 0.009_671_513);
    for coefficient in [0.055_507_336, 0.240_222_42, LN_2 - 1.8e-7, 1.0] {
        series = series.mul_add(x, coefficient);
    }
    series
}

macro_rules! vector {
    ($float:ident, $integer:ident, |$a:ident, $b:ident, $sums:ident| $add_products:expr) => {
        impl<S: Simd> Vector<S> for $float<S> {
            #[inline(always)]
            fn scaled(self, exponent: Self) -> Self {
                (self.bitcast::<$integer<S>>() + exponent.to_int::<$integer<S>>()).bitcast()
            }

            #[inline(always)]
            fn exponent(self) -> Self {
                ((self.bitcast::<$integer<S>>() & EXPONENT as i32) - ONE as i32).to_float()
            }

            #[inline(always)]
            fn add_products(self, other: Self, sums: f32x8<S>) -> f32x8<S> {
                let ($a, $b, $sums) = (self, other, sums);
                $add_products
            }
        }
    };
}
vector!(f32x8, i32x8, |a, b, sums| a.mul_add(b, sums));
vector!(f32x16, i32x16, |a, b, sums| {
    let (a, b) = (a.split(), b.split());
    a.1.mul_add(b.1, a.0.mul_add(b.0, sums))
});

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
