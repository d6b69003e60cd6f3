//! A table with a row for each frame, and its rates of change.

use std::ops::Range;
use std::slice::{ChunksExact, ChunksExactMut};

/// How many frames on each side a delta is fitted to.
pub(crate) const DELTA_REACH: usize = 2;

/// A row of values for each frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frames<T = f32> {
    /// The rows, one after another.
    pub values: Vec<T>,
    /// The values in a row.
    pub width: usize,
}

impl<T: Copy + Default> Frames<T> {
    /// So many rows of zeros.
    pub fn zeros(rows: usize, width: usize) -> Self {
        Self { values: vec![T::default(); rows * width], width }
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// One frame's values.
    pub fn row(&self, frame: usize) -> &[T] {
        &self.values[frame * self.width..][..self.width]
    }

    /// Each frame's values.
    pub fn rows(&self) -> ChunksExact<'_, T> {
        self.values.chunks_exact(self.width.max(1))
    }

    /// Each frame's values, to change.
    pub fn rows_mut(&mut self) -> ChunksExactMut<'_, T> {
        self.values.chunks_exact_mut(self.width.max(1))
    }

    /// A copy of some rows.
    pub fn excerpt(&self, rows: Range<usize>) -> Self {
        let values = self.values[rows.start * self.width..rows.end * self.width].to_vec();
        Self { values, width: self.width }
    }
}

impl Frames {
    /// Each row followed by its deltas (`orders` = 1), the deltas of those (2), and so on.
    ///
    /// A delta is the slope of a line fitted to five frames,
    /// `(x[t+1] - x[t-1] + 2 (x[t+2] - x[t-2])) / 10`, with the first and last rows repeated.
    pub fn with_deltas(&self, orders: usize) -> Self {
        let mut tables = Vec::with_capacity(orders);
        for _ in 0..orders {
            tables.push(Self::deltas(tables.last().unwrap_or(self)));
        }
        let mut values = Vec::with_capacity(self.values.len() * (orders + 1));
        for (frame, row) in self.rows().enumerate() {
            values.extend_from_slice(row);
            tables.iter().for_each(|table| values.extend_from_slice(table.row(frame)));
        }
        Self { values, width: self.width * (orders + 1) }
    }

    fn deltas(&self) -> Self {
        if self.is_empty() {
            return self.clone();
        }
        let (first, last) = (self.row(0), self.row(self.len() - 1));
        let padded =
            [&first.repeat(DELTA_REACH), &self.values[..], &last.repeat(DELTA_REACH)].concat();
        let from = |row: usize| &padded[row * self.width..];
        let (near, far) = (from(3).iter().zip(from(1)), from(4).iter().zip(from(0)));
        let slopes =
            near.zip(far).map(|(near, far)| 0.1 * (near.0 - near.1) + 0.2 * (far.0 - far.1));
        Self { values: slopes.collect(), width: self.width }
    }
}
