//! The ranges and the bits of `f32`, as the kernels use them.

use std::f32::consts::LN_2;

use echosift_simd::prelude::{fearless_simd::i32x16, *};

/// How many sequences, or genes, run side by side.
pub const LANES: usize = 16;
/// Powers of two are counted in the unit of an `f32`'s exponent field, so that adding such a count
/// to the bits of a number scales it.
pub const OCTAVE: f32 = (1 << 23) as f32;
/// The bits of 1.
pub const ONE: u32 = 1f32.to_bits();
/// The exponent field.
pub const EXPONENT: u32 = f32::INFINITY.to_bits();
/// Finite log-likelihoods are held within this many nats of 0, so that exponents do not overflow.
pub const LARGEST_LOG: f32 = 1e25;
/// A smaller posterior is 0.
pub const LEAST_POSTERIOR: f32 = halved(45);
/// A smaller probability is 0 to an `f32`.
pub const NEGLIGIBLE: f32 = halved(100);

/// A probability as an `f32`, which is never subnormal.
#[inline(always)]
pub fn narrow(probability: f64) -> f32 {
    if probability < NEGLIGIBLE.into() { 0.0 } else { probability as f32 }
}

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
