//! Events against annotations, by event and by sample.
//!
//! ```
//! use echosift::io::Event;
//! use echosift::score::{ScoreOptions, Tables, score};
//!
//! let at = |start_s, end_s| Event { start_s, end_s, ..Event::default() };
//! let (events, truth) = ([at(1.0, 2.0), at(5.0, 6.0)], [at(1.5, 2.5)]);
//! let tables = Tables { events: &events, truth: &truth, ..Tables::default() };
//! let result = score(&tables, &ScoreOptions::default())?;
//! assert_eq!((result.precision, result.recall), (Some(0.5), Some(1.0)));
//! # Ok::<(), echosift::Error>(())
//! ```

mod load;
mod matching;
mod options;
mod samples;
mod sheets;

use std::collections::BTreeMap;

use echosift_io::{Effort, Event, Verdict};
use serde::Serialize;

pub use self::load::{TableFiles, score_files};
pub use self::matching::Outcome;
pub use self::options::{Duplicates, Rule, ScoreOptions};
pub use self::samples::BySample;
use self::sheets::Sheet;
use crate::Result;

/// How much a recording holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    /// The recording, as the events or the annotations name it.
    pub file: String,
    /// Its length.
    pub seconds: f64,
    /// How many channels were analysed.
    pub channels: usize,
}

/// What is to be compared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tables<'a> {
    /// The detections.
    pub events: &'a [Event],
    /// The annotations, or a reviewed table.
    pub truth: &'a [Event],
    /// The stretches that are fully annotated, if not all of every recording is.
    pub effort: Option<&'a [Effort]>,
    /// The recordings. False alarm rates need these or the effort.
    pub recordings: &'a [Extent],
}

/// How well events agree with annotations. A ratio with nothing to count is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// Hits over hits and false alarms.
    pub precision: Option<f64>,
    /// Hits over annotations.
    pub recall: Option<f64>,
    /// The precision at each hit, down the ranking by score, summed and divided by the annotations.
    pub average_precision: Option<f64>,
    /// The harmonic mean of precision and recall.
    pub f1: Option<f64>,
    /// False alarms over `hours`.
    pub false_alarms_per_hour: Option<f64>,
    /// The annotations that were there to be found.
    pub annotations: usize,
    /// Events that claimed an annotation.
    pub hits: usize,
    /// Annotations that no event claimed.
    pub misses: usize,
    /// Events on no annotation, and duplicates unless those are ignored.
    pub false_alarms: usize,
    /// Events on an annotation that a surer event had claimed.
    pub duplicates: usize,
    /// Events that count neither way.
    pub ignored: usize,
    /// How many recordings have both events and annotations.
    pub shared_recordings: usize,
    /// The time that was scored.
    pub hours: Option<f64>,
    /// The mean over the hits of the time shared with the annotation, over the time in either.
    pub mean_overlap: Option<f64>,
    /// The detection paper's measures.
    pub by_sample: BySample,
    /// The recall of each label.
    pub recall_by_label: BTreeMap<String, f64>,
    /// What became of each event, in the order of the table.
    #[serde(skip)]
    pub outcomes: Vec<Outcome>,
    /// What each threshold on the score would give, from the highest down.
    #[serde(skip)]
    pub curve: Vec<Threshold>,
}

/// The result of keeping only the events of at least one score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Threshold {
    /// The lowest score kept.
    pub score: Option<f64>,
    /// Hits over hits and false alarms.
    pub precision: f64,
    /// Hits over annotations.
    pub recall: Option<f64>,
    /// False alarms over the hours scored.
    pub false_alarms_per_hour: Option<f64>,
}

/// The part that a row of the truth plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Wanted,
    DontCare,
    Rejected,
}

/// Scores events against annotations.
pub fn score(tables: &Tables<'_>, options: &ScoreOptions) -> Result<Score> {
    score_searched(tables, &[], options)
}

/// The same, where the detector's own account says what it `searched`.
fn score_searched(
    tables: &Tables<'_>,
    searched: &[Effort],
    options: &ScoreOptions,
) -> Result<Score> {
    options.validate()?;
    let Tables { events, truth, .. } = *tables;
    let reviewed = truth.iter().any(|row| row.verdict.is_some());
    // Events of one score keep the order of their table.
    let rank = |&row: &usize| events[row].score.unwrap_or(f64::NEG_INFINITY);
    let mut ranking: Vec<usize> = (0..events.len())
        .filter(|&row| reviewed || events[row].verdict != Some(Verdict::Rejected))
        .filter(|row| options.min_score.is_none_or(|least| rank(row) >= least))
        .collect();
    ranking.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    let sheets = sheets::sheets(tables, searched, &ranking)?;

    let mut roles: Vec<Role> = truth.iter().map(|row| options.role(row, reviewed)).collect();
    for sheet in &sheets {
        for &row in sheet.truth.iter().filter(|&&row| !sheet.covers(&truth[row])) {
            roles[row] = Role::DontCare;
        }
    }
    // A review says nothing of the time between its rows, unless that is declared annotated.
    let rows_only = reviewed && tables.effort.is_none();
    let judge = Judge { events, truth, roles: &roles, options, rows_only };
    let mut outcomes = vec![Outcome::Ignored; events.len()];
    sheets.iter().for_each(|sheet| judge.match_events(sheet, &mut outcomes));
    Ok(judge.summarise(&sheets, &ranking, outcomes))
}

/// The tables, with the rules by which they are compared.
struct Judge<'a> {
    events: &'a [Event],
    truth: &'a [Event],
    roles: &'a [Role],
    options: &'a ScoreOptions,
    /// Whether only rejected rows are known to be background.
    rows_only: bool,
}

impl Judge<'_> {
    fn summarise(&self, sheets: &[Sheet], ranking: &[usize], outcomes: Vec<Outcome>) -> Score {
        let seconds: Option<f64> = sheets.iter().map(Sheet::seconds).sum();
        let hours = seconds.filter(|&seconds| seconds > 0.0).map(|seconds| seconds / 3600.0);
        let wanted = || (0..self.truth.len()).filter(|&row| self.roles[row] == Role::Wanted);
        let annotations = wanted().count();
        let mut found = vec![false; self.truth.len()];
        let (mut hits, mut false_alarms, mut precisions, mut overlaps) = (0, 0, 0.0, 0.0);
        let mut curve: Vec<Threshold> = Vec::new();
        for &row in ranking {
            match outcomes[row] {
                Outcome::Hit { annotation, overlap } => {
                    found[annotation] = true;
                    hits += 1;
                    precisions += hits as f64 / (hits + false_alarms) as f64;
                    overlaps += overlap;
                }
                Outcome::Duplicate { .. } if self.options.duplicates == Duplicates::Ignore => {
                    continue;
                }
                Outcome::Duplicate { .. } | Outcome::FalseAlarm => false_alarms += 1,
                Outcome::Ignored => continue,
            }
            let score = self.events[row].score;
            curve.pop_if(|last| last.score == score);
            curve.push(Threshold {
                score,
                precision: hits as f64 / (hits + false_alarms) as f64,
                recall: ratio(hits as f64, annotations as f64),
                false_alarms_per_hour: hours.map(|hours| false_alarms as f64 / hours),
            });
        }
        let mut labels = BTreeMap::<&String, (f64, f64)>::new();
        for (label, row) in wanted().filter_map(|row| Some((self.truth[row].label.as_ref()?, row)))
        {
            let (hits, all) = labels.entry(label).or_default();
            (*hits, *all) = (*hits + f64::from(found[row]), *all + 1.0);
        }
        Score {
            precision: ratio(hits as f64, (hits + false_alarms) as f64),
            recall: ratio(hits as f64, annotations as f64),
            average_precision: ratio(precisions, annotations as f64),
            f1: ratio(2.0 * hits as f64, (hits + false_alarms + annotations) as f64),
            false_alarms_per_hour: hours.map(|hours| false_alarms as f64 / hours),
            annotations,
            hits,
            misses: annotations - hits,
            false_alarms,
            duplicates: outcomes.iter().filter(|o| matches!(o, Outcome::Duplicate { .. })).count(),
            ignored: outcomes.len() - hits - false_alarms,
            shared_recordings: (sheets.iter())
                .filter(|sheet| !sheet.events.is_empty() && !sheet.truth.is_empty())
                .count(),
            hours,
            mean_overlap: ratio(overlaps, hits as f64),
            by_sample: self.by_sample(sheets),
            recall_by_label: (labels.into_iter())
                .map(|(label, (hits, all))| (label.clone(), hits / all))
                .collect(),
            outcomes,
            curve,
        }
    }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
