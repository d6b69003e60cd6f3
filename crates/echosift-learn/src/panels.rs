//! Points stored so that one other point can be compared with all of them, a point a vector lane.

use echosift_simd::prelude::*;

/// Points a panel: enough independent sums to hide the latency of an addition.
const PANEL: usize = 64;

/// One column of a panel.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Column([f32; PANEL]);

/// What is summed over the columns of two points.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    Product,
    SquaredDifference,
    Minimum,
}

/// Points in panels of 64, each stored column by column.
#[derive(Clone, Debug)]
pub struct Panels {
    count: usize,
    width: usize,
    columns: Vec<Column>,
}

impl Panels {
    pub fn new<'a>(points: impl ExactSizeIterator<Item = &'a [f32]>, width: usize) -> Self {
        let count = points.len();
        let mut columns = vec![Column([0.0; PANEL]); count.div_ceil(PANEL) * width];
        for (index, point) in points.enumerate() {
            for (column, &value) in columns[index / PANEL * width..].iter_mut().zip(point) {
                column.0[index % PANEL] = value;
            }
        }
        Self { count, width, columns }
    }

    /// Sets `sums` to the sum of `term` between `point` and each stored point.
    pub fn compare(&self, point: &[f32], term: Term, sums: &mut Vec<f32>) {
        sums.resize(self.count.next_multiple_of(PANEL), 0.0);
        dispatch!(Level::new(), simd => match term {
            Term::Product => self.sum(simd, point, sums, #[inline(always)] |sum, a, b| a.mul_add(b, sum)),
            Term::SquaredDifference => {
                self.sum(simd, point, sums, #[inline(always)] |sum, a, b| (a - b).mul_add(a - b, sum));
            }
            Term::Minimum => self.sum(simd, point, sums, #[inline(always)] |sum, a, b| sum + a.min(b)),
        });
        sums.truncate(self.count);
    }

    #[inline(always)]
    fn sum<S: Simd>(
        &self,
        simd: S,
        point: &[f32],
        sums: &mut [f32],
        add: impl Fn(f32x16<S>, f32x16<S>, f32x16<S>) -> f32x16<S>,
    ) {
        for (panel, sums) in self.columns.chunks_exact(self.width).zip(sums.chunks_exact_mut(PANEL))
        {
            let mut totals = [f32x16::splat(simd, 0.0); PANEL / 16];
            for (column, &value) in panel.iter().zip(point) {
                let value = f32x16::splat(simd, value);
                for (total, lanes) in totals.iter_mut().zip(column.0.chunks_exact(16)) {
                    *total = add(*total, value, f32x16::from_slice(simd, lanes));
                }
            }
            for (total, sums) in totals.iter().zip(sums.chunks_exact_mut(16)) {
                total.store_slice(sums);
            }
        }
    }
}
