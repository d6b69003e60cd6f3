//! The cells of a card's spectrogram that its event covers.

use std::ops::RangeInclusive;

use echosift::io::Event;

use crate::gram::Gram;
use crate::grid::Grid;
use crate::scale::Scale;

/// The cells of a picture that an event covers.
pub(super) struct Cells {
    pub columns: RangeInclusive<usize>,
    pub rows: RangeInclusive<usize>,
}

impl Cells {
    pub(super) fn of(event: &Event, grid: &Grid) -> Self {
        let cells = |scale: Scale, count: usize, low: f64, high: f64| {
            let cell = |value| ((scale.share(value) * count as f64) as usize).min(count - 1);
            cell(low)..=cell(high).max(cell(low))
        };
        let (low, high) = (event.low_hz.unwrap_or(f64::MIN), event.high_hz.unwrap_or(f64::MAX));
        Self {
            columns: cells(grid.time, grid.columns, event.start_s, event.end_s),
            rows: cells(grid.band, grid.rows, low, high),
        }
    }

    /// The levels of its rows in one column.
    pub fn in_column<'a>(&self, gram: &'a Gram, column: usize) -> &'a [f32] {
        &gram.levels[column * gram.rows..][self.rows.clone()]
    }
}
