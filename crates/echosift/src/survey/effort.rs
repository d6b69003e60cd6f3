//! The account of a survey: what was analysed, what was not, and why.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use crate::Message;
use echosift_io::{Cell, Column, Kind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Batch;
use super::catalogue::File;
use crate::levels::Distribution;

/// What became of a stretch of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It was analysed.
    Analysed,
    /// It could not be read, or does not suit the settings.
    Failed,
    /// It is a copy, in another format, of a file that was analysed.
    Duplicate,
    /// The file ends before `--start`.
    Outside,
    /// Nothing was recorded: the samples are missing, or filled with zeros.
    Gap,
}

/// One row of the effort table: a stretch of one file with one outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    /// The file's place among the inputs.
    pub index: usize,
    /// The file.
    pub file: String,
    /// The start of the stretch in the file.
    pub start_s: f64,
    /// Its end; 0 if the file could not be opened.
    pub end_s: f64,
    /// Its start by the recorder's clock.
    pub start_utc: Option<Timestamp>,
    /// Whether nothing named the clock's zone, so that UTC was assumed.
    pub zone_assumed: bool,
    /// The length of the whole file.
    pub duration_s: Option<f64>,
    /// What became of it.
    pub outcome: Outcome,
    /// The cause of a failure, or a warning.
    pub note: Message,
}

impl Effort {
    /// The row for some `frames` of the file at `index` in the catalogue.
    pub(super) fn new(
        files: &[File],
        index: usize,
        frames: Range<u64>,
        outcome: Outcome,
        note: Message,
    ) -> Self {
        let file = &files[index];
        let rate = file.info.as_ref().map_or(1.0, |info| info.rate);
        let clock = file.info.as_ref().and_then(|info| info.clock.as_ref());
        Self {
            index,
            file: file.name(),
            start_s: frames.start as f64 / rate,
            end_s: frames.end as f64 / rate,
            start_utc: clock.map(|clock| clock.at(frames.start, rate)),
            zone_assumed: clock.is_some_and(|clock| clock.zone_assumed),
            duration_s: file.seconds(),
            outcome,
            note,
        }
    }

    /// The seconds that were analysed.
    pub fn analysed_s(&self) -> f64 {
        if self.outcome == Outcome::Analysed { self.end_s - self.start_s } else { 0.0 }
    }

    /// Takes `next` in if it carries on this stretch, and says whether it did.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let no_gap = self.start_utc.zip(next.start_utc).is_none_or(|(start, next_start)| {
            let elapsed = start.duration_until(next_start).as_secs_f64();
            (elapsed - (next.start_s - self.start_s)).abs() < 1e-3
        });
        let carries_on = no_gap
            && (self.index, self.outcome, self.end_s) == (next.index, next.outcome, next.start_s);
        if carries_on {
            self.end_s = next.end_s;
        }
        carries_on
    }

    pub(super) fn columns() -> Vec<Column> {
        let columns = [
            ("file", Kind::Text),
            ("start_s", Kind::Seconds),
            ("end_s", Kind::Seconds),
            ("start_utc", Kind::Time),
            ("zone", Kind::Text),
            ("outcome", Kind::Text),
            ("analysed_s", Kind::Seconds),
            ("note", Kind::Text),
        ];
        columns.into_iter().map(|(name, kind)| Column::new(name, kind)).collect()
    }

    pub(super) fn cells(&self) -> [Cell<'_>; 8] {
        [
            (&self.file).into(),
            self.start_s.into(),
            self.end_s.into(),
            self.start_utc.into(),
            self.start_utc.map(|_| if self.zone_assumed { "assumed" } else { "stated" }).into(),
            format!("{:?}", self.outcome).to_lowercase().into(),
            self.analysed_s().into(),
            self.note.with_flags().into(),
        ]
    }
}

/// A survey in a few numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The inputs, whatever became of them.
    pub files: usize,
    /// Those of which all or some failed.
    pub failed: usize,
    /// The length of all that was analysed.
    pub analysed_s: f64,
    /// The length of the gaps inside the files.
    #[serde(default)]
    pub gap_s: f64,
    /// The rows of the table: events, labels or levels.
    pub rows: usize,
    /// The events that a model took for background, which the table leaves out.
    pub background: usize,
    /// How the levels are spread, if the rows are those.
    #[serde(skip)]
    pub levels: Distribution,
}

/// Adds batches up to a [`Summary`].
#[derive(Default)]
pub(super) struct Tally {
    pub summary: Summary,
    seen: HashSet<usize>,
    failed: HashSet<usize>,
}

impl Tally {
    pub fn add(&mut self, batch: &Batch) {
        self.summary.rows += batch.events.len() + batch.labels.len() + batch.points.len();
        for levels in &batch.levels {
            self.summary.rows += levels.levels_db.len();
            self.summary.levels.add(levels);
        }
        self.summary.background += batch.background;
        for row in &batch.effort {
            self.summary.analysed_s += row.analysed_s();
            if row.outcome == Outcome::Gap {
                self.summary.gap_s += row.end_s - row.start_s;
            }
            self.summary.files += usize::from(self.seen.insert(row.index));
            let failed = row.outcome == Outcome::Failed && self.failed.insert(row.index);
            self.summary.failed += usize::from(failed);
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        let length = |seconds: f64| match seconds {
            ..1.0 => format!("{:.1} ms", seconds * 1e3),
            ..120.0 => format!("{seconds:.1} s"),
            ..7200.0 => format!("{:.1} min", seconds / 60.0),
            _ => format!("{:.1} h", seconds / 3600.0),
        };
        write!(f, "{} row{} from {}", self.rows, plural(self.rows), length(self.analysed_s))?;
        write!(f, " of sound in {} file{}", self.files, plural(self.files))?;
        if self.gap_s > 0.0 {
            write!(f, "; {} of gaps left out", length(self.gap_s))?;
        }
        if self.background > 0 {
            write!(f, "; {} more left out as background", self.background)?;
        }
        if self.failed > 0 {
            write!(f, "; {} file{} failed", self.failed, plural(self.failed))?;
        }
        Ok(())
    }
}
