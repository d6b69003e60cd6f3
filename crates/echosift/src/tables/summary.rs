//! Presence by period and label, against the effort.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use echosift_io::{
    Cell, Column, Kind, Output, ReadOptions, TableFormat, TableWriter, Target, Verdict,
    find_recordings, microseconds, name_of, time_zone,
};
use serde::{Deserialize, Serialize};

use super::collection::{Collection, Listed};
use super::periods::{Period, Periods};
use crate::error::failure;
use crate::intervals::Union;
use crate::{Error, Progress, Result};

/// The most rows of a summary.
const MOST_ROWS: usize = 20_000_000;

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
        let format = TableFormat::of(path).map_err(|error| Error::Usage(error.to_string()))?;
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

/// Searched seconds of a recording, with the microsecond since 1970 at which they start.
struct Stretch {
    start_s: f64,
    end_s: f64,
    time: f64,
}

impl Stretch {
    fn at(&self, seconds: f64) -> f64 {
        self.time + ((seconds - self.start_s) * 1e6).round()
    }
}

/// The microsecond at which a recording's header puts `seconds` of it.
fn by_header(listed: &Listed, seconds: f64) -> Option<f64> {
    let info = listed.info.as_ref()?;
    let frame = (seconds * info.rate).round() as u64;
    Some(microseconds(info.clock.as_ref()?.at(frame, info.rate)) as f64)
}

/// The dated stretches of a recording: those of its effort or, if the tables have none, all of it.
fn stretches(listed: &Listed, whole: bool) -> Vec<Stretch> {
    let by_event = |at: f64| {
        listed
            .dated
            .map(|(start_s, time)| microseconds(time) as f64 + ((at - start_s) * 1e6).round())
    };
    let dated = |start_s, end_s, time: Option<f64>| {
        let time = time.or_else(|| by_event(start_s)).or_else(|| by_header(listed, start_s))?;
        Some(Stretch { start_s, end_s, time })
    };
    let (true, Some(info), Some(seconds)) = (whole, &listed.info, listed.seconds()) else {
        let rows = listed.effort.iter().map(|row| (&row.stretch, row.start_utc));
        let time = |time| microseconds(time) as f64;
        return rows.filter_map(|(it, utc)| dated(it.start_s, it.end_s, utc.map(time))).collect();
    };
    let later = info.clock.iter().flat_map(|clock| &clock.stretches[1..]);
    let starts: Vec<f64> =
        [0.0].into_iter().chain(later.map(|it| it.first_frame as f64 / info.rate)).collect();
    let ends = starts[1..].iter().chain([&seconds]);
    let own_time = |start_s| by_header(listed, start_s).filter(|_| starts.len() > 1);
    starts
        .iter()
        .zip(ends)
        .filter_map(|(&start, &end)| dated(start, end, own_time(start)))
        .collect()
}

/// Sums up the events of `tables`, each a file or a folder of them.
pub fn summary(
    tables: &[PathBuf],
    options: &SummaryOptions,
    progress: &dyn Progress,
) -> Result<Presence> {
    let zone =
        time_zone(options.read.time_zone.as_deref().unwrap_or("UTC")).map_err(Error::Usage)?;
    let read = ReadOptions { time_zone: options.recorder_zone.clone(), ..options.read.clone() };
    read.validate().map_err(Error::Usage)?;
    Error::require(&[(
        options.min_score.is_none_or(f64::is_finite),
        "--min-score must be a finite number",
    )])?;
    let (effort, audio) = (options.effort.as_deref(), options.audio.as_deref());
    let mut all = Collection::read(tables, effort, audio, progress, |_| ())?;
    let searched =
        searched(&mut all, options, &read, progress).map_err(|it| it.in_file(&tables[0]))?;

    // One recording counts once, however often it is listed, and two recorders count twice.
    let spans =
        |own: &Vec<Stretch>| own.iter().map(|it| (it.time, it.at(it.end_s))).collect::<Union>();
    let each: Vec<_> = searched.iter().flat_map(|own| spans(own).into_intervals()).collect();
    let any = each.iter().copied().collect::<Union>().into_intervals();
    let (Some(&(first, _)), Some(&(_, last))) = (any.first(), any.last()) else {
        let cause = "no searched sound has a date. Give the recordings with --audio, and \
                     --clock-pattern if their names spell the time in their own way";
        return Err(Error::Data(cause.into()).in_file(&tables[0]));
    };
    let periods =
        Periods::new(options.by, &zone, first, last).map_err(|it| it.in_file(&tables[0]))?;
    let [effort, covered] = [each, any].map(|intervals| {
        let mut totals = vec![0.0; periods.names.len()];
        intervals.into_iter().for_each(|interval| periods.spread(interval, &mut totals));
        totals
    });
    // Files of one recorder overlap a little, since their names give whole seconds.
    let overlap = effort.iter().zip(&covered).any(|(effort, covered)| *effort > 1.01 * covered);

    let (mut counts, mut outside) = (BTreeMap::<String, HashMap<_, [usize; 3]>>::new(), 0);
    for event in all.events() {
        let (event, place) = event?;
        let is_faint =
            event.score.zip(options.min_score).is_some_and(|(score, least)| score < least);
        let by_row = counts.entry(event.label.unwrap_or_default()).or_default();
        if is_faint && event.verdict.is_none() {
            continue;
        }
        let own = &searched[place];
        let earlier = &own[..own.partition_point(|it| it.start_s <= event.start_s)];
        let stretch = earlier.iter().rfind(|it| event.start_s < it.end_s);
        let time = |it: &Stretch| {
            event.start_utc.map_or(it.at(event.start_s), |at| microseconds(at) as f64)
        };
        let Some(row) =
            stretch.and_then(|it| periods.row(time(it))).filter(|row| effort[*row] > 0.0)
        else {
            outside += 1;
            continue;
        };
        let [standing, accepted, rejected] = by_row.entry(row).or_default();
        *(if event.verdict == Some(Verdict::Rejected) { rejected } else { standing }) += 1;
        *accepted += usize::from(event.verdict == Some(Verdict::Accepted));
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
        return Err(Error::Data(cause).in_file(&tables[0]));
    }
    let inputs = all.inputs().map(PathBuf::from).collect();
    Ok(Presence { periods, effort, covered: overlap.then_some(covered), counts, inputs })
}

/// The searched stretches of each recording, in order.
fn searched(
    all: &mut Collection,
    options: &SummaryOptions,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Vec<Vec<Stretch>>> {
    let lacking: Vec<bool> = all.sources.iter().map(|source| source.efforts.is_empty()).collect();
    let folder = options.audio.clone().filter(|audio| audio.is_dir() && lacking.contains(&true));
    for source in all.sources.iter().filter(|source| source.efforts.is_empty()) {
        let counted = match &folder {
            Some(folder) => format!("every recording in {} counts as searched", folder.display()),
            None => "only the recordings that it names count as searched; see --effort and --audio"
                .into(),
        };
        progress.warn(&format!("{} has no effort table, so {counted}", source.path.display()));
    }
    for path in folder.iter().flat_map(|folder| find_recordings(std::slice::from_ref(folder)).files)
    {
        all.place(&name_of(&path), Some(path.clone()), &path);
    }
    let is_whole =
        |it: &Listed| it.effort.is_empty() && lacking.get(it.source).is_none_or(|it| *it);
    let is_undated =
        |it: &Listed| it.effort.iter().any(|row| row.start_utc.is_none() && !row.surveyed);
    all.open_headers(|listed| is_whole(listed) || is_undated(listed), read, progress)?;

    let by_clock =
        || all.recordings.iter().filter(|it| it.dated.is_none() && by_header(it, 0.0).is_some());
    let disagrees = |it: &&Listed| {
        let difference =
            |(start_s, time)| Some(by_header(it, start_s)? - microseconds(time) as f64);
        it.dated.and_then(difference).is_some_and(|difference| difference.abs() > 1e6)
    };
    if let Some(listed) =
        all.recordings.iter().find(disagrees).filter(|_| by_clock().next().is_some())
    {
        return Err(Error::Data(format!(
            "its start_utc disagrees with the clock of {}; give that clock's zone with --recorder-zone",
            listed.name
        )));
    }
    let assumes =
        |it: &Listed| it.info.iter().flat_map(|it| &it.clock).any(|clock| clock.zone_assumed);
    if by_clock().any(assumes) {
        progress.warn("the recorder's clock is taken for UTC; see --recorder-zone");
    }
    if all.recordings.iter().flat_map(|it| &it.effort).any(|row| row.zone_assumed) {
        progress.warn("the survey took the recorder's clock for UTC; if it was not, detect again with --time-zone");
    }
    let mut searched: Vec<_> =
        all.recordings.iter().map(|it| stretches(it, is_whole(it))).collect();
    searched.iter_mut().for_each(|own| own.sort_by(|a, b| a.start_s.total_cmp(&b.start_s)));
    let mut lost =
        all.recordings.iter().zip(&searched).filter(|(listed, own)| {
            own.is_empty() && (is_whole(listed) || !listed.effort.is_empty())
        });
    if let Some((first, _)) = lost.next() {
        let (name, count) = (&first.name, 1 + lost.count());
        progress.warn(&format!("{count} of the recordings are missing or have no date, and are left out; the first is {name:?}"));
    }
    Ok(searched)
}
