//! The long-term average of a recorder that sleeps between recordings.
//!
//! By the clock alone it would be stripes of sound and of no data. Here each recording's mean
//! stands for its whole cycle, and only a cycle that was missed stays empty.

use echosift::{Progress, Result};

use super::scene::SEAM_S;
use crate::gram::{Gram, grams};
use crate::grid::{Grid, Part};
use crate::scale::Scale;

/// With fewer cycles than this in view, each is wide enough to be shown as it is.
const FEWEST: usize = 13;
/// A recording that starts more than this many cycles after the last follows an outage.
const LATE: f64 = 1.5;

/// Sound with no gap: its time, and its parts.
struct Run<'a> {
    time: Scale,
    parts: Vec<Part<'a>>,
}

pub(super) struct Cycles<'a> {
    /// From the start of one recording to that of the next, as a rule.
    pub seconds: f64,
    runs: Vec<Run<'a>>,
}

impl<'a> Cycles<'a> {
    /// The cycles of `parts`, which are in order, if they would show as stripes on `grid`.
    pub fn find(parts: Vec<Part<'a>>, grid: &Grid) -> Option<Self> {
        let mut runs = Vec::<Run<'a>>::new();
        for part in
            parts.into_iter().filter(|it| it.end_s() > grid.time.low && it.start_s < grid.time.high)
        {
            match runs.last_mut().filter(|run| part.start_s <= run.time.high + SEAM_S) {
                Some(run) => {
                    run.time.high = run.time.high.max(part.end_s());
                    run.parts.push(part);
                }
                None => runs.push(Run {
                    time: Scale::linear(part.start_s, part.end_s()),
                    parts: vec![part],
                }),
            }
        }
        (runs.len() >= FEWEST).then_some(())?;
        let mut steps: Vec<f64> =
            runs.windows(2).map(|pair| pair[1].time.low - pair[0].time.low).collect();
        steps.sort_by(f64::total_cmp);
        let seconds = steps[steps.len() / 2];
        let is_striped = seconds > grid.time.width() / grid.columns as f64;
        // A stretch that was recorded without a break must not be averaged into one column.
        let is_cyclic = runs.iter().all(|run| run.time.width() <= seconds);
        (is_striped && is_cyclic).then_some(Self { seconds, runs })
    }

    /// The levels on `grid`, from one mean for each cycle.
    pub fn grams(
        &self,
        panels: &[Vec<usize>],
        grid: &Grid,
        progress: &dyn Progress,
    ) -> Result<Vec<Gram>> {
        // Each run goes in the middle of a column of its own, two cycles wide.
        let (width, mut parts) = (2.0 * self.seconds, Vec::new());
        for (column, run) in self.runs.iter().enumerate() {
            let shift = (column as f64 + 0.25) * width - run.time.low;
            parts.extend(
                run.parts.iter().map(|it| Part { start_s: it.start_s + shift, ..it.clone() }),
            );
        }
        let (columns, rows) = (self.runs.len(), grid.rows);
        let time = Scale::linear(0.0, width * columns as f64);
        let means = grams(&parts, panels, &Grid { time, columns, ..*grid }, progress)?;

        let run_at = |column: usize| {
            let time = grid.time.at((column as f64 + 0.5) / grid.columns as f64);
            let at = self.runs.partition_point(|run| run.time.low <= time).checked_sub(1)?;
            let start = self.runs[at].time.low;
            let is_on_time = self
                .runs
                .get(at + 1)
                .is_some_and(|next| next.time.low - start < LATE * self.seconds);
            (is_on_time || time < start + self.seconds).then_some(at)
        };
        let spread = |means: Gram| {
            let mut levels = vec![f32::NAN; grid.columns * rows];
            for (column, levels) in levels.chunks_mut(rows).enumerate() {
                if let Some(run) = run_at(column) {
                    levels.copy_from_slice(&means.levels[run * rows..][..rows]);
                }
            }
            Gram { rows, levels }
        };
        Ok(means.into_iter().map(spread).collect())
    }
}
