//! Points stored so that one other point can be compared with all of them, a point a vector lane.

use echosift_simd::prelude::*;

/// Points a panel: enough independent sums to hide the latency of an addition.
const PANEL: usize = 64;

/// One column of a panel.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Column([f32; PANEL]);

/// What is summed over the columns of two points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Product,
    SquaredDifference,
    Minimum,
}

/// Points in panels of 64, each stored column by column.
#[derive(Clone, Debug)]
pub struct Panels {
    count: usize,
    columns: Vec<Column>,
    /// The least value of each column.
    lowest: Vec<f32>,
}

impl Panels {
    pub fn new<'a>(points: impl ExactSizeIterator<Item = &'a [f32]>, width: usize) -> Self {
        let count = points.len();
        let mut columns = vec![Column([0.0; PANEL]); count.div_ceil(PANEL) * width];
        let mut lowest = vec![f32::INFINITY; width];
        for (index, point) in points.enumerate() {
            for (column, &value) in columns[index / PANEL * width..].iter_mut().zip(point) {
                column.0[index % PANEL] = value;
            }
            lowest.iter_mut().zip(point).for_each(|(lowest, &value)| *lowest = lowest.min(value));
        }
        Self { count, columns, lowest }
    }

    /// Appends to `sums` the sum of `term` between `point` and each stored point.
    pub fn compare(&self, point: &[f32], term: Term, sums: &mut Vec<f32>) {
        // Where the point is below all the others, as in the many empty bins of a histogram, the
        // minimum is the point's own value and the column need not be read.
        let (mut read, mut used) = (vec![0; point.len()], 0);
        for (column, (value, lowest)) in point.iter().zip(&self.lowest).enumerate() {
            read[used] = column;
            used += usize::from((term != Term::Minimum) | (value > lowest));
        }
        let constant = if used == point.len() {
            0.0
        } else {
            dispatch!(Level::new(), simd => self.unread(simd, point))
        };
        let (read, start) = (&read[..used], sums.len());
        sums.resize(start + self.count.next_multiple_of(PANEL), constant);
        let fresh = &mut sums[start..];
        // Zen 3 takes minima in its adders, so the sums go to its multipliers.
        let one = std::hint::black_box(1.0);
        dispatch!(Level::new(), simd => match term {
            Term::Product => self.sum(simd, point, read, fresh, #[inline(always)] |sum, a, b| a.mul_add(b, sum)),
            Term::SquaredDifference => {
                self.sum(simd, point, read, fresh, #[inline(always)] |sum, a, b| (a - b).mul_add(a - b, sum));
            }
            Term::Minimum => self.sum(simd, point, read, fresh, #[inline(always)] |sum, a, b| a.min(b).mul_add(one, sum)),
        });
        sums.truncate(start + self.count);
    }

    /// The sum of a point's values in the columns where it is below all the others.
    #[inline(always)]
    fn unread<S: Simd>(&self, simd: S, point: &[f32]) -> f32 {
        vector::sum_pairs(
            simd,
            point,
            &self.lowest,
            #[inline(always)]
            |sum, value, lowest| value.simd_gt(lowest).select(sum, sum + value),
        )
    }

    #[inline(always)]
    fn sum<S: Simd>(
        &self,
        simd: S,
        point: &[f32],
        read: &[usize],
        sums: &mut [f32],
        add: impl Fn(f32x16<S>, f32x16<S>, f32x16<S>) -> f32x16<S>,
    ) {
        for (panel, sums) in
            self.columns.chunks_exact(self.lowest.len()).zip(sums.chunks_exact_mut(PANEL))
        {
            let mut totals = [f32x16::splat(simd, sums[0]); PANEL / 16];
            for &column in read {
                let value = f32x16::splat(simd, point[column]);
                for (total, lanes) in totals.iter_mut().zip(panel[column].0.chunks_exact(16)) {
                    *total = add(*total, value, f32x16::from_slice(simd, lanes));
                }
            }
            for (total, sums) in totals.iter().zip(sums.chunks_exact_mut(16)) {
                total.store_slice(sums);
            }
        }
    }
}
