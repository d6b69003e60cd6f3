//! The product of two matrices, for the small dense layers of a network or a filter bank.

use crate::prelude::*;

/// The columns of a product are a multiple of this.
pub const PANEL: usize = 16;
/// Rows that share each load of the weights. Their sums fill half of AVX2's registers.
const ROWS: usize = 4;

/// `inputs` times `weights`, plus `biases` in each row. Matrices are stored row by row, and the
/// weights have a column for each bias. A row's result does not depend on the other rows.
///
/// Panics unless the shapes fit and the columns are a multiple of [`PANEL`].
pub fn product(inputs: &[f32], weights: &[f32], biases: &[f32]) -> Vec<f32> {
    let (width, depth) = (biases.len(), weights.len() / biases.len());
    assert!(width.is_multiple_of(PANEL) && inputs.len().is_multiple_of(depth), "the shapes differ");
    let mut outputs = vec![0.0; inputs.len() / depth * width];
    dispatch!(Level::new(), simd => multiply(simd, inputs, weights, biases, &mut outputs));
    outputs
}

#[simd]
fn multiply<S: Simd>(
    simd: S,
    inputs: &[f32],
    weights: &[f32],
    biases: &[f32],
    outputs: &mut [f32],
) {
    let (width, depth) = (biases.len(), weights.len() / biases.len());
    for first in (0..width).step_by(PANEL) {
        for (inputs, outputs) in inputs.chunks(ROWS * depth).zip(outputs.chunks_mut(ROWS * width)) {
            // A last group that is short repeats its last row.
            let row = |index: usize| &inputs[(index * depth).min(inputs.len() - depth)..][..depth];
            let mut sums = [f32x16::from_slice(simd, &biases[first..][..PANEL]); ROWS];
            let values = row(0).iter().zip(row(1)).zip(row(2)).zip(row(3));
            for ((((a, b), c), d), weights) in values.zip(weights.chunks_exact(width)) {
                let weights = f32x16::from_slice(simd, &weights[first..][..PANEL]);
                for (sum, value) in sums.iter_mut().zip([a, b, c, d]) {
                    *sum = weights.mul_add(f32x16::splat(simd, *value), *sum);
                }
            }
            for (sum, output) in sums.iter().zip(outputs.chunks_exact_mut(width)) {
                sum.store_slice(&mut output[first..][..PANEL]);
            }
        }
    }
}
