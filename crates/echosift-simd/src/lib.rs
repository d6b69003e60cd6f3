//! Run-time SIMD dispatch and the vector arithmetic that echosift's kernels share.
//!
//! A kernel is a function generic over [`Simd`](fearless_simd::Simd), marked `#[simd]`, and entered
//! through [`dispatch!`], which picks the best instruction set of the machine at hand:
//!
//! ```
//! use echosift_simd::prelude::*;
//!
//! #[simd]
//! fn softplus<S: Simd>(simd: S, values: &mut [f32]) {
//!     vector::map_in_place(simd, values, #[inline(always)] |x| vector::ln(vector::exp(x) + 1.0));
//! }
//!
//! let mut values = [0.0; 11];
//! dispatch!(Level::new(), simd => softplus(simd, &mut values));
//! assert!((values[10] - 2f32.ln()).abs() < 1e-6);
//! ```
//!
//! The functions at the crate's root take slices and dispatch by themselves, at a cost of a few
//! nanoseconds a call. Inside a kernel, use their twins in [`vector`], which inline.

mod level;
mod order;
mod product;
pub mod vector;

pub use fearless_simd;
pub use fearless_simd_macros::simd;
pub use level::Level;
pub use order::{Real, largest, median, quantile, quantile_of, ranked};
pub use product::{PANEL, product};

/// All that a module of kernels needs in scope.
pub mod prelude {
    pub use fearless_simd::prelude::*;
    pub use fearless_simd::{self, f32x4, f32x8, f32x16, f64x4, i32x8, u32x8};

    pub use crate::{Level, dispatch, simd, vector};
}

/// Replaces each value with its exponential, as [`vector::exp`] defines it.
#[expect(
    clippy::redundant_closure,
    reason = "a bare function is called through a shim that does not inline"
)]
pub fn exp_in_place(values: &mut [f32]) {
    dispatch!(Level::new(), simd => vector::map_in_place(simd, values, #[inline(always)] |x| vector::exp(x)));
}

/// Replaces each value with its natural logarithm, as [`vector::ln`] defines it.
#[expect(
    clippy::redundant_closure,
    reason = "a bare function is called through a shim that does not inline"
)]
pub fn ln_in_place(values: &mut [f32]) {
    dispatch!(Level::new(), simd => vector::map_in_place(simd, values, #[inline(always)] |x| vector::ln(x)));
}

/// `sum(a[i] * b[i])`. Panics if the lengths differ.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    dispatch!(Level::new(), simd => vector::dot(simd, a, b))
}

/// `sum((a[i] - b[i])^2)`. Panics if the lengths differ.
pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    dispatch!(Level::new(), simd => vector::squared_distance(simd, a, b))
}

/// `target[i] += scale * values[i]`. Panics if the lengths differ.
pub fn add_scaled(target: &mut [f32], scale: f32, values: &[f32]) {
    dispatch!(Level::new(), simd => vector::add_scaled(simd, target, scale, values));
}

/// Values summed in `f32` before their total moves to `f64`, so that the error does not grow with
/// the length.
const BLOCK: usize = 1024;

/// The sum, to about `f32` precision however many values there are.
pub fn sum(values: &[f32]) -> f64 {
    let blocks = values.chunks(BLOCK);
    blocks.map(|block| f64::from(dispatch!(Level::new(), simd => vector::sum(simd, block)))).sum()
}

/// The sum of squares, to about `f32` precision however many values there are.
pub fn sum_of_squares(values: &[f32]) -> f64 {
    values.chunks(BLOCK).map(|block| f64::from(dot(block, block))).sum()
}

#[cfg(test)]
mod tests;
