//! The intersection kernel between histograms that all count in one unit, as those of pieces of one
//! length do. In 16-bit integers it is exact, and reads half as much memory as in floats.

use echosift_simd::prelude::*;
use fearless_simd::u16x16;

use crate::ROUNDER;

/// Points a panel.
const PANEL: usize = 64;

/// One column of a panel.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Column([u16; PANEL]);

/// A column in which a point's count is not zero.
#[derive(Clone, Copy, Default)]
struct Bin {
    column: u16,
    count: u16,
}

/// The training points as counts.
pub struct Counts {
    unit: f32,
    width: usize,
    /// Each point's bins.
    bins: Vec<Vec<Bin>>,
    /// For each class, its size and its points in panels, each stored column by column.
    classes: Vec<(usize, Vec<Column>)>,
}

impl Counts {
    /// `None` unless all values are whole multiples of the least positive one, and no point has
    /// more than 65,535 of those. `members` lists the points of each class.
    #[simd]
    pub fn new<S: Simd>(
        _simd: S,
        points: &[f32],
        width: usize,
        members: &[Vec<usize>],
    ) -> Option<Self> {
        // Less one, the bits of positive floats sort as the floats do, and below all others.
        let least = points.iter().map(|value| value.to_bits().wrapping_sub(1)).min()?;
        let unit = f32::from_bits(least.wrapping_add(1));
        if !(unit > 0.0 && unit.is_normal()) || width > usize::from(u16::MAX) {
            return None;
        }
        let (mut bins, mut classes) = (vec![Vec::new(); points.len() / width], Vec::new());
        let (mut counts, mut found) = (vec![0; width], vec![Bin::default(); width]);
        for members in members {
            let mut columns = vec![Column([0; PANEL]); members.len().div_ceil(PANEL) * width];
            for (place, &point) in members.iter().enumerate() {
                count(&points[point * width..][..width], unit, &mut counts)?;
                let mut used = 0;
                for (column, &count) in counts.iter().enumerate() {
                    found[used] = Bin { column: column as u16, count };
                    used += usize::from(count > 0);
                }
                let panel = &mut columns[place / PANEL * width..][..width];
                for bin in &found[..used] {
                    panel[usize::from(bin.column)].0[place % PANEL] = bin.count;
                }
                bins[point] = found[..used].to_vec();
            }
            classes.push((members.len(), columns));
        }
        Some(Self { unit, width, bins, classes })
    }

    /// Appends to `row` the kernel between a point and each point of a class.
    #[simd]
    pub fn append<S: Simd>(&self, simd: S, point: usize, class: usize, row: &mut Vec<f32>) {
        let (size, columns) = &self.classes[class];
        let end = row.len() + size;
        row.reserve(size.next_multiple_of(PANEL));
        for panel in columns.chunks_exact(self.width) {
            let mut sums = [u16x16::splat(simd, 0); PANEL / 16];
            for bin in &self.bins[point] {
                let others = panel[usize::from(bin.column)].0.chunks_exact(16);
                for (sum, others) in sums.iter_mut().zip(others) {
                    *sum += u16x16::from_slice(simd, others).min(bin.count);
                }
            }
            for sum in sums {
                row.extend_from_slice(&sum.to_array().map(|sum| f32::from(sum) * self.unit));
            }
        }
        row.truncate(end);
    }
}

/// Divides a point by `unit`, if that leaves whole numbers whose sum fits in 16 bits.
#[inline(always)]
fn count(point: &[f32], unit: f32, counts: &mut [u16]) -> Option<()> {
    let (mut whole, mut total) = (true, 0);
    for (count, value) in counts.iter_mut().zip(point) {
        let ratio = value / unit;
        *count = (ratio + ROUNDER).to_bits() as u16;
        // The value, the unit and their ratio have each been rounded once.
        whole &= (ratio - f32::from(*count)).abs() <= 2.0 * f32::EPSILON * ratio;
        total += u32::from(*count);
    }
    (whole && total <= u32::from(u16::MAX)).then_some(())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn counts(points: &[f32], width: usize, members: &[Vec<usize>]) -> Option<Counts> {
        dispatch!(Level::new(), simd => Counts::new(simd, points, width, members))
    }

    #[test]
    fn kernels_are_sums_of_minima() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let members = [(0..70).rev().collect(), vec![70, 71, 72]];
        for (width, total) in [(1, 1.0), (19, 197.0), (130, 3.0)] {
            let mut draw = || (2f32.powf(random.random_range(-9.0..9.0))).floor() / total;
            let points: Vec<_> = (0..73 * width).map(|_| draw()).collect();
            let counts = counts(&points, width, &members).unwrap();
            let points: Vec<_> = points.chunks(width).collect();
            for (index, point) in points.iter().enumerate() {
                let mut row = Vec::new();
                for class in 0..2 {
                    dispatch!(Level::new(), simd => counts.append(simd, index, class, &mut row));
                }
                assert_eq!(row.len(), 73);
                for (kernel, other) in row.into_iter().zip(members.concat()) {
                    let minima = point.iter().zip(points[other]).map(|(a, &b)| f64::from(a.min(b)));
                    assert!(
                        (f64::from(kernel) - minima.sum::<f64>()).abs() <= 3e-7 * f64::from(kernel)
                    );
                }
            }
        }
    }

    #[test]
    fn other_values_are_not_taken_for_counts() {
        assert!(counts(&[1.0, 0.0, 65_534.0], 3, &[vec![0]]).is_some());
        for point in [
            [1.0, 1.0, 65_534.0],
            [1.0, 0.0, 65_537.0],
            [1.0, 2.00001, 3.0],
            [1.0, -1.0, 3.0],
            [0.0, -1.0, -3.0],
            [0.0; 3],
        ] {
            assert!(counts(&point, 3, &[vec![0]]).is_none(), "{point:?}");
        }
    }
}
