//! Turning sixteen frames, each a row of values, into a tile with a vector for each value and a lane
//! for each frame, and back.

use echosift_simd::prelude::*;

use super::layout::LANES;

/// Fills the tile from the first values of each lane's row. Rows that run on to a multiple of eight
/// values are quicker.
#[inline(always)]
pub fn gather<S: Simd>(simd: S, rows: &[&[f32]; LANES], tile: &mut [f32x16<S>]) {
    for (block, tile) in tile.chunks_mut(8).enumerate() {
        let first = 8 * block;
        if tile.len() <= 2 || rows.iter().any(|row| row.len() < first + 8) {
            for (index, vector) in tile.iter_mut().enumerate() {
                for (lane, row) in rows.iter().enumerate() {
                    vector[lane] = row[first + index];
                }
            }
            continue;
        }
        for (half, rows) in rows.as_chunks::<8>().0.iter().enumerate() {
            let mut square = [f32x8::splat(simd, 0.0); 8];
            for (vector, row) in square.iter_mut().zip(rows) {
                *vector = f32x8::from_slice(simd, &row[first..first + 8]);
            }
            for (index, column) in vector::transpose(square).iter().enumerate() {
                if let Some(vector) = tile.get_mut(index) {
                    column.store_slice(&mut vector.as_mut_slice()[8 * half..][..8]);
                }
            }
        }
    }
}

/// Writes the tile as sixteen rows, each padded with zeros to whole vectors.
#[simd]
pub fn scatter<S: Simd>(simd: S, tile: &[f32x16<S>], rows: &mut [f32x8<S>]) {
    let width = tile.len().div_ceil(8);
    for (block, tile) in tile.chunks(8).enumerate() {
        for half in 0..2 {
            let mut square = [f32x8::splat(simd, 0.0); 8];
            for (index, column) in square.iter_mut().enumerate() {
                if let Some(vector) = tile.get(index) {
                    *column = f32x8::from_slice(simd, &vector.as_slice()[8 * half..][..8]);
                }
            }
            for (lane, row) in vector::transpose(square).into_iter().enumerate() {
                rows[(8 * half + lane) * width + block] = row;
            }
        }
    }
}
