//! Sixteen points, one in each vector lane.

use echosift_simd::prelude::*;

pub const LANES: usize = 16;

/// Some points less an origin, a vector a column.
pub struct Block<'a, S: Simd> {
    simd: S,
    points: &'a [f32],
    origin: &'a [f32],
    columns: Vec<f32x16<S>>,
}

impl<'a, S: Simd> Block<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, points: &'a [f32], origin: &'a [f32]) -> Self {
        let columns = vec![f32x16::splat(simd, 0.0); origin.len()];
        Self { simd, points, origin, columns }
    }

    /// The columns of the points whose index `point` gives for each lane.
    #[inline(always)]
    pub fn load(&mut self, point: impl Fn(usize) -> usize) -> &[f32x16<S>] {
        let width = self.origin.len();
        if width < 8 {
            for lane in 0..LANES {
                let point = &self.points[point(lane) * width..];
                self.columns
                    .iter_mut()
                    .zip(point)
                    .for_each(|(column, &value)| column[lane] = value);
            }
            self.columns
                .iter_mut()
                .zip(self.origin)
                .for_each(|(column, &origin)| *column -= origin);
            return &self.columns;
        }
        for group in 0..width.div_ceil(8) {
            // The last eight columns may overlap those before.
            let first = (8 * group).min(width - 8);
            let low = self.transposed(first, std::array::from_fn(&point));
            let high = self.transposed(first, std::array::from_fn(|lane| point(8 + lane)));
            for (index, column) in self.columns[first..first + 8].iter_mut().enumerate() {
                *column = low[index].combine(high[index]);
            }
        }
        &self.columns
    }

    /// Eight columns, from `first` on, of eight points.
    #[inline(always)]
    fn transposed(&self, first: usize, points: [usize; 8]) -> [f32x8<S>; 8] {
        let origin = f32x8::from_slice(self.simd, &self.origin[first..first + 8]);
        let (starts, mut rows) = (&self.points[first..], [origin; 8]);
        for lane in 0..8 {
            let start = points[lane] * self.origin.len();
            rows[lane] = f32x8::from_slice(self.simd, &starts[start..start + 8]) - origin;
        }
        vector::transpose(rows)
    }
}
