//! How large a model and its observations may be.

use echosift_simd::prelude::*;

use crate::Result;
use crate::error::ensure;

/// The most states that a chain may have.
pub const MAX_STATES: usize = 4096;
/// The most parameters that a start is made for, so that a mistyped size fails before it allocates.
pub(crate) const MAX_PARAMETERS: usize = 1 << 26;
/// The largest size of a value or a mean. Sums of their squares stay within `f32`.
pub(crate) const LARGEST: f64 = 1e15;

pub(crate) fn check_states(states: usize) -> Result<()> {
    ensure!(
        (1..=MAX_STATES).contains(&states),
        Option,
        "a model has 1 to {MAX_STATES} states, not {states}"
    );
    Ok(())
}

/// Fails unless the sequence is whole frames of finite values.
pub(crate) fn check_frames(sequence: &[f32], dimensions: usize) -> Result<()> {
    let found = sequence.len();
    ensure!(
        found.is_multiple_of(dimensions),
        Data,
        "{found} values make no frames of {dimensions}"
    );
    // The bits of a size rise with it, and on to those of NaN.
    let largest = dispatch!(Level::new(), _simd => {
        sequence.iter().fold(0, |top, x| x.abs().to_bits().max(top))
    });
    ensure!(
        largest <= (LARGEST as f32).to_bits(),
        Data,
        "a value is NaN, infinite or beyond {LARGEST:e}"
    );
    Ok(())
}

pub(crate) fn check_not_empty<V>(sequences: &[&[V]]) -> Result<()> {
    ensure!(
        sequences.iter().any(|values| !values.is_empty()),
        Data,
        "there is nothing to train on"
    );
    Ok(())
}
