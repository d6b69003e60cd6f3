//! Presence by period and label, against the effort.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use echosift_io::{
    Cell, Column, Event, Kind, Output, ReadOptions, TableWriter, Target, UNKNOWN, Verdict, message,
    microseconds,
};
use serde::{Deserialize, Serialize};

use super::Timeline;
use super::periods::{Period, Periods};
use crate::error::failure;
use crate::intervals::Union;
use crate::{Error, Progress, Result, output_format};

/// The most rows of a summary.
const MOST_ROWS: usize = 20_000_000;

/// The score from which a row of a search counts under its label without a verdict. A search keeps
/// rows far below it: there were 24 for each right whale call. No other tenth gives a better F1 on
/// either set of those calls, from one example or from five.
const ALIKE: f64 = 0.5;

/// How to sum events up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[cfg_attr(feature = "clap", command(mut_arg("time_zone", |it| it.help(ZONE_HELP).help_heading(None))))]
#[serde(default)]
pub struct SummaryOptions {
    /// What one row covers.
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub by: Period,

    /// Leave out the events that score less, unless a reviewer judged them.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SCORE", allow_negative_numbers = true))]
    pub min_score: Option<f64>,

    /// The stretches that were searched [default: the effort table beside each table]
    #[cfg_attr(feature = "clap", arg(long, value_name = "EFFORT.csv"))]
    pub effort: Option<PathBuf>,

    /// The folder of the recordings, or the only one. With no effort table, all count as searched.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FOLDER"))]
    pub audio: Option<PathBuf>,

    /// The zone of the recorder's clock, for tables that have no times in UTC.
    #[cfg_attr(feature = "clap", arg(long, value_name = "ZONE", allow_hyphen_values = true))]
    pub recorder_zone: Option<String>,

    /// How to read the recordings. Its `time_zone` is that of the summary's hours and days.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub read: ReadOptions,
}

#[cfg(feature = "clap")]
const ZONE_HELP: &str = "The zone of the hours and days: -05:00 or America/Halifax [default: UTC]";

/// Events and effort by period and label.
pub struct Presence {
    periods: Periods,
    /// The microseconds of sound that were searched in each row, over all recordings.
    effort: Vec<f64>,
    /// Those in which any recorder listened, if that is ever less.
    covered: Option<Vec<f64>>,
    /// By label and row: the events that stand, those accepted, and those rejected.
    counts: BTreeMap<String, HashMap<usize, [usize; 3]>>,
    /// The files that were read.
    inputs: Vec<PathBuf>,
}

impl Presence {
    /// Writes the table in the format of its extension, whole or not at all.
    pub fn save(&self, target: impl Into<Target>) -> Result<()> {
        let target = target.into().holding("a summary");
        let path = target.path();
        let format = output_format(path)?;
        let output = Output::create(target.clone(), &self.inputs)?;
        let write = || {
            let mut table = TableWriter::new(output, format, self.columns())?;
            self.rows().try_for_each(|row| table.write(&row))?;
            table.finish()
        };
        Ok(write().map_err(failure(path))?.finish()?)
    }

    /// The table's columns.
    pub fn columns(&self) -> Vec<Column> {
        let counts = ["events", "accepted", "rejected"].map(|name| (name, Kind::Integer));
        let columns = [("start", Kind::Text), ("label", Kind::Text), ("effort_s", Kind::Seconds)];
        let covered = self.covered.as_ref().map(|_| ("covered_s", Kind::Seconds));
        let columns = columns.into_iter().chain(counts).chain(covered);
        columns.map(|(name, kind)| Column::new(name, kind)).collect()
    }

    /// A row for each period and label. Counts are empty where nothing was searched.
    pub fn rows(&self) -> impl Iterator<Item = Vec<Cell<'_>>> {
        self.periods.names.iter().enumerate().flat_map(move |(row, start)| {
            self.counts.iter().map(move |(label, counts)| {
                let effort_s = self.effort[row] / 1e6;
                let counts = counts.get(&row).copied().unwrap_or_default();
                let counts = counts.map(|count| (effort_s > 0.0).then_some(count).into());
                let covered = self.covered.as_ref().map(|covered| (covered[row] / 1e6).into());
                [start.into(), label.into(), effort_s.into()]
                    .into_iter()
                    .chain(counts)
                    .chain(covered)
                    .collect()
            })
        })
    }
}

/// Sums up the events of `tables`, each a file or a folder of them.
pub fn summary(
    tables: &[PathBuf],
    options: &SummaryOptions,
    progress: &dyn Progress,
) -> Result<Presence> {
    Error::require(&[(
        options.min_score.is_none_or(f64::is_finite),
        "`min_score` must be a finite number",
    )])?;
    let timeline = Timeline::read(tables, options, progress, |_| ())?;
    timeline.caveats.iter().for_each(|caveat| progress.advise(caveat.clone()));

    // One recording counts once, however often it is listed, and two recorders count twice.
    let places = 0..timeline.recordings().len();
    let each: Vec<_> = places.flat_map(|place| timeline.effort(place)).collect();
    let any = each.iter().copied().collect::<Union>().into_intervals();
    let (Some(&(first, _)), Some(&(_, last))) = (any.first(), any.last()) else {
        let cause = "no searched sound has a date. Give the recordings with `audio`, and \
                     `clock_pattern` if their names spell the time in their own way";
        return Err(Error::Data(cause.into()).in_file(&tables[0]));
    };
    let periods = Periods::new(options.by, &timeline.zone, first, last)
        .map_err(|it| it.in_file(&tables[0]))?;
    let [effort, covered] = [each, any].map(|intervals| {
        let mut totals = vec![0.0; periods.names.len()];
        intervals.into_iter().for_each(|interval| periods.spread(interval, &mut totals));
        totals
    });
    // Files of one recorder overlap a little, since their names give whole seconds.
    let overlap = effort.iter().zip(&covered).any(|(effort, covered)| *effort > 1.01 * covered);

    let (mut counts, mut outside) = (BTreeMap::<String, HashMap<_, [usize; 3]>>::new(), 0);
    let mut unlike = 0;
    for event in timeline.events() {
        let (mut event, place) = event?;
        if options.min_score.is_none() && is_poor_match(&event) {
            // What was sought has its rows, even if nothing is like it.
            counts.entry(event.label.replace(UNKNOWN.into()).unwrap_or_default()).or_default();
            unlike += 1;
        }
        let is_faint =
            event.score.zip(options.min_score).is_some_and(|(score, least)| score < least);
        let by_row = counts.entry(event.label.unwrap_or_default()).or_default();
        if is_faint && event.verdict.is_none() {
            continue;
        }
        let time = timeline.time(place, event.start_s, event.start_utc.map(microseconds));
        let Some(row) = time.and_then(|time| periods.row(time)).filter(|row| effort[*row] > 0.0)
        else {
            outside += 1;
            continue;
        };
        let [standing, accepted, rejected] = by_row.entry(row).or_default();
        *(if event.verdict == Some(Verdict::Rejected) { rejected } else { standing }) += 1;
        *accepted += usize::from(event.verdict == Some(Verdict::Accepted));
    }
    if unlike > 0 {
        progress.advise(message![
            format!("{unlike} rows of a search have no verdict and score under {ALIKE}, so they"),
            " count as unknown; `min_score` sets a threshold of your own"
        ]);
    }
    if outside > 0 {
        progress.warn(&format!(
            "{outside} of the events are not counted, since they lie outside the dated effort"
        ));
    }
    if counts.is_empty() {
        counts.insert(String::new(), HashMap::new());
    }
    if counts.len() * effort.len() > MOST_ROWS {
        let (labels, periods) = (counts.len(), effort.len());
        let cause = format!("{labels} labels in {periods} periods are more than {MOST_ROWS} rows");
        return Err(Error::Data(cause.into()).in_file(&tables[0]));
    }
    let inputs = timeline.inputs().map(PathBuf::from).collect();
    Ok(Presence { periods, effort, covered: overlap.then_some(covered), counts, inputs })
}

/// Whether it is a search's guess, and hardly like the examples. A model's rows have a probability.
fn is_poor_match(event: &Event) -> bool {
    let is_of_search = event.is_labelled_by_model() && event.probability.is_none();
    is_of_search && event.score.is_some_and(|score| score < ALIKE)
}
