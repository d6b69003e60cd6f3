//! Runs units on all threads, and hands their results over in order.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use echosift_io::TableFormat;
use rayon::prelude::*;

use super::effort::Tally;
use super::plan::{Unit, Work};
use super::results::{Rows, raven_style, working_folder};
use super::{Batch, Outcome, Summary, Survey, Task};
use crate::{Progress, Result};

/// Takes results, in order.
type Sink<'a> = &'a mut (dyn FnMut(Batch) -> Result<()> + Send);

/// Holds back the results that are ready before their turn.
struct Queue<'a> {
    next: usize,
    waiting: BTreeMap<usize, Batch>,
    sink: Sink<'a>,
    progress: &'a dyn Progress,
    /// The file and outcome of the last note, so that a long file's is told once.
    told: Option<(usize, Outcome)>,
}

impl Queue<'_> {
    fn hand_over(&mut self, mut batch: Batch) -> Result<()> {
        for row in batch.effort.iter().filter(|row| !row.note.is_empty()) {
            if self.told.replace((row.index, row.outcome)) != Some((row.index, row.outcome)) {
                let message = self.progress.spell(&row.note.clone().about(&row.file));
                match row.outcome {
                    Outcome::Failed => self.progress.fail(&message),
                    _ => self.progress.warn(&message),
                }
            }
        }
        batch.unit = self.next;
        (self.sink)(batch)
    }

    fn finish(&mut self, unit: usize, batch: Batch) -> Result<()> {
        self.waiting.insert(unit, batch);
        while let Some(batch) = self.waiting.remove(&self.next) {
            self.hand_over(batch)?;
            self.next += 1;
        }
        Ok(())
    }
}

impl Survey {
    /// Runs the survey, and hands its results to `sink` in the order of the inputs.
    pub fn run(
        &self,
        progress: &dyn Progress,
        mut sink: impl FnMut(Batch) -> Result<()> + Send,
    ) -> Result<Summary> {
        let mut tally = Tally::default();
        self.run_units(0..usize::MAX, progress, &mut |batch| {
            tally.add(&batch);
            sink(batch)
        })?;
        Ok(tally.summary)
    }

    /// Runs the survey, and writes its table to standard output or the like as the rows come. If
    /// nothing can be analysed, nothing is written.
    pub fn print(
        &self,
        writer: impl Write + Send,
        format: TableFormat,
        progress: &dyn Progress,
    ) -> Result<Summary> {
        /// How long rows may wait to be written, so that aligned columns keep their widths.
        const PATIENCE: Duration = Duration::from_secs(2);
        let columns = self.columns();
        let (layout, style) = (self.layout(format), raven_style(working_folder().as_deref()));
        let mut rows = Rows::new(writer, "standard output", format, &columns, &layout, style)?;
        let (mut flushed, live, mut analysed) = (Instant::now(), self.is_live(), false);
        let summary = self.run(progress, |batch| {
            rows.write(&batch)?;
            analysed |= batch.effort.iter().any(|row| row.outcome == Outcome::Analysed);
            if analysed && (live || flushed.elapsed() > PATIENCE) {
                rows.flush()?;
                flushed = Instant::now();
            }
            Ok(())
        })?;
        if analysed {
            rows.finish()?;
        }
        Ok(summary)
    }

    /// Each file that could be opened with its length, if `format` runs along the joined audio.
    pub(super) fn layout(&self, format: TableFormat) -> Vec<(String, f64)> {
        let files = self.files.iter().filter(|_| super::results::needs_layout(format));
        let analysed = files.filter(|file| file.usable().is_some());
        analysed.map(|file| (file.name(), file.seconds().unwrap_or(0.0))).collect()
    }

    pub(super) fn run_units(
        &self,
        numbers: Range<usize>,
        progress: &dyn Progress,
        sink: Sink<'_>,
    ) -> Result<()> {
        let units = || self.units().enumerate().take(numbers.end).skip(numbers.start);
        let stage = match self.settings.task {
            Task::Detect { .. } => "detecting",
            Task::Classify { .. } => "classifying",
            Task::Passages { .. } => "finding passages",
            Task::Levels { .. } => "measuring",
            Task::Track { .. } => "tracking",
        };
        progress.begin(stage, units().map(|(_, unit)| unit.weight).sum());
        let waiting = BTreeMap::new();
        let queue = Mutex::new(Queue { next: numbers.start, waiting, sink, progress, told: None });
        let queue = || queue.lock().expect("a panic in the sink has ended the run");
        let work = |(number, unit): (usize, Unit<'_>)| {
            let batch = self.work(&unit, progress, &|early| queue().hand_over(early))?;
            queue().finish(number, batch)?;
            // Hours of sound take long, and tell of their own steps.
            progress.step(if matches!(unit.work, Work::Hours(..) | Work::Tracks(..)) {
                0
            } else {
                unit.weight
            })
        };
        // Live results cannot wait for their turn, so it must always be theirs.
        match self.is_live() {
            true => units().try_for_each(work),
            false => units().par_bridge().try_for_each(work),
        }
    }
}
