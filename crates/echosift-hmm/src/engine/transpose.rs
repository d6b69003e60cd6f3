//! Turning sixteen frames, each a row of values, into a tile with a vector for each value and a lane
//! for each frame, and back.

use echosift_simd::prelude::*;

use super::float::LANES;

/// Fills the tile from the first values of each lane's row.
#[inline(always)]
pub fn gather<S: Simd>(simd: S, rows: &[&[f32]; LANES], tile: &mut [f32x16<S>]) {
    for (half, rows) in rows.as_chunks::<8>().0.iter().enumerate() {
        gather_eight(
            simd,
            rows,
            tile,
            #[inline(always)]
            |vector| &mut vector.as_mut_slice().as_chunks_mut().0[half],
        );
    }
}

/// Puts value `i` of the eight rows in the `lanes` of `columns[i]`. Rows that run on to at least
/// eight values are quicker.
#[inline(always)]
pub fn gather_eight<S: Simd, T>(
    simd: S,
    rows: &[&[f32]; 8],
    columns: &mut [T],
    lanes: impl Fn(&mut T) -> &mut [f32; 8],
) {
    let count = columns.len();
    if let Some(last) = count.checked_sub(8) {
        let mut rows = *rows;
        for row in &mut rows {
            *row = &row[..count];
        }
        // The last square overlaps the one before.
        for first in (0..count).step_by(8).map(|first| first.min(last)) {
            for (column, values) in columns[first..][..8].iter_mut().zip(square(simd, &rows, first))
            {
                values.store_array(lanes(column));
            }
        }
    } else if count > 2 && rows.iter().all(|row| row.len() >= 8) {
        for (column, values) in columns.iter_mut().zip(square(simd, rows, 0)) {
            values.store_array(lanes(column));
        }
    } else {
        for (index, column) in columns.iter_mut().enumerate() {
            for (lane, row) in lanes(column).iter_mut().zip(rows) {
                *lane = row[index];
            }
        }
    }
}

/// The eight columns from `first` on.
#[inline(always)]
fn square<S: Simd>(simd: S, rows: &[&[f32]; 8], first: usize) -> [f32x8<S>; 8] {
    let mut square = [f32x8::splat(simd, 0.0); 8];
    for (vector, row) in square.iter_mut().zip(rows) {
        *vector = f32x8::from_slice(simd, &row[first..][..8]);
    }
    vector::transpose(square)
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
