//! An event table as a page holds it: a column of numbers for each thing that it filters or counts.
//!
//! Times and effort come from the [`Timeline`] that `summary` counts by, so the two agree.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use bytemuck::cast_slice;
use echosift::io::{
    Channel, Event, EventTable, LONGEST_S, Locator, UNKNOWN, Verdict, microseconds,
    read_effort_rows,
};
use echosift::tables::{KIND, Listed, SummaryOptions, Timeline};
use echosift::{Error, Progress, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::options::PageOptions;
use super::recordings::Recordings;

/// The columns for a reviewer's note, and for the mark on a verdict that was given to many at once.
pub(crate) const NOTE: &str = "note";
pub(crate) const BULK: &str = "bulk";
/// A file carries on from another if it starts within this many seconds of that one's end.
const SEAM_S: f64 = 1.0;
/// The failed files that the page names.
const NAMED_FAILURES: usize = 200;

/// Numbers texts in the order in which they first come.
#[derive(Default)]
struct Texts {
    list: Vec<String>,
    numbers: HashMap<String, u32>,
}

impl Texts {
    fn number(&mut self, text: &str) -> u32 {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            self.numbers.insert(text.into(), self.list.len() as u32);
            self.list.push(text.into());
            self.list.len() as u32 - 1
        })
    }
}

/// An entry for each row, in the table's order. NaN or 0 is an empty cell.
#[derive(Default)]
struct Columns {
    start: Vec<f64>,
    end: Vec<f64>,
    low: Vec<f64>,
    high: Vec<f64>,
    score: Vec<f64>,
    /// Seconds since 1970 if the table is dated, or else along its recordings laid end to end.
    time: Vec<f64>,
    recording: Vec<u32>,
    channel: Vec<u32>,
    label: Vec<u32>,
    nearest: Vec<u32>,
    kind: Vec<u32>,
    verdict: Vec<u8>,
    bulk: Vec<u8>,
    /// Whether a summary leaves it out, since it lies outside the dated effort.
    outside: Vec<u8>,
    /// The rows from the highest score down.
    ranking: Vec<u32>,
}

impl Columns {
    fn push(&mut self, event: &Event, files: &mut Texts, labels: &mut Texts) {
        let mut label = |text: &Option<String>| text.as_ref().map_or(0, |it| labels.number(it));
        self.start.push(event.start_s);
        self.end.push(event.end_s);
        self.low.push(event.low_hz.unwrap_or(f64::NAN));
        self.high.push(event.high_hz.unwrap_or(f64::NAN));
        self.score.push(event.score.unwrap_or(f64::NAN));
        self.time.push(event.start_utc.map_or(f64::NAN, |time| microseconds(time) as f64));
        self.recording.push(files.number(&event.file));
        self.channel.push(if let Channel::Number(number) = event.channel {
            number as u32
        } else {
            0
        });
        self.label.push(label(&event.label));
        // A search by unlabelled examples has named no class that a reviewer could correct.
        self.nearest.push(label(&event.nearest.clone().filter(|it| it != UNKNOWN)));
        self.kind.push(event.extra(KIND).and_then(|text| text.parse().ok()).unwrap_or(0));
        self.verdict.push(match event.verdict {
            None => 0,
            Some(Verdict::Accepted) => 1,
            Some(Verdict::Rejected) => 2,
            Some(Verdict::Unsure) => 3,
        });
        self.bulk.push(event.extra(BULK).is_some_and(|text| text != "0").into());
    }
}

/// A table, ready for a page.
pub(crate) struct Rows {
    pub timeline: Timeline,
    pub recordings: Recordings,
    /// What the page must know besides the columns. `web/types.d.ts` describes it as `Table`.
    pub about: Value,
    columns: Columns,
}

impl Rows {
    /// Reads a table, or a folder of them. `visit` sees every event, in order.
    pub fn read(
        table: &Path,
        options: &PageOptions,
        progress: &dyn Progress,
        mut visit: impl FnMut(&Event),
    ) -> Result<Self> {
        let (mut columns, mut files, mut labels) =
            (Columns::default(), Texts::default(), Texts::default());
        let (mut probabilities, mut notes) = (Vec::new(), BTreeMap::new());
        labels.number("");
        let counting = SummaryOptions {
            effort: options.effort.clone(),
            audio: options.audio.clone(),
            recorder_zone: options.recorder_zone.clone(),
            read: options.read.clone(),
            ..SummaryOptions::default()
        };
        let timeline = Timeline::read(&[table.into()], &counting, progress, |event| {
            notes.extend(event.extra(NOTE).map(|note| (probabilities.len(), note.to_owned())));
            probabilities.push(event.probability.unwrap_or(f64::NAN));
            columns.push(event, &mut files, &mut labels);
            visit(event);
        })?;
        if let Some(start_s) = columns.start.iter().find(|start_s| start_s.abs() > LONGEST_S) {
            let cause = format!(
                "a row starts at {start_s:e} s; times must count from the start of the recording"
            );
            return Err(Error::Data(cause.into()).in_file(table));
        }
        let places: Vec<_> = files.list.iter().map(|name| timeline.place(name)).collect();
        for recording in &mut columns.recording {
            *recording = places[*recording as usize].expect("each name has a recording") as u32;
        }
        let ranked_by = rank(&mut columns, probabilities);
        let axis = Axis::new(&timeline);
        axis.place(&mut columns, &timeline);
        let recordings = recordings(&timeline, table, options);

        let listed = timeline.recordings();
        let has_rows = |place: &usize| listed[*place].latest_s.is_some();
        let lost = (0..listed.len()).filter(has_rows);
        let lost: BTreeMap<_, _> =
            lost.filter_map(|at| Some((at, recordings.paths[at].as_ref().err()?))).collect();
        let mut failures = Vec::new();
        for effort in timeline.effort_tables() {
            let rows = read_effort_rows(effort)?.into_iter();
            failures.extend(
                rows.filter_map(|it| Some(format!("{}: {}", it.stretch.file, it.failure?))),
            );
        }
        let times = columns.time.iter().chain(axis.stretches.iter().flat_map(|it| [&it.0, &it.1]));
        let span = times.fold([f64::NAN; 2], |[first, last], it| [it.min(first), it.max(last)]);
        let mut about = json!({
            "count": columns.start.len(),
            "ranked_by": ranked_by,
            "labels": labels.list,
            "notes": notes,
            "names": recordings.names,
            "lost": lost,
            "dated": axis.dated,
            "origins": axis.origins,
            "stretches": axis.stretches,
            "zone": options.read.time_zone.as_deref().unwrap_or("UTC"),
            "offsets": offsets(&timeline.zone, span.map(|it| if axis.dated { it } else { 0.0 })),
            "zone_assumed": listed.iter().any(assumes_zone),
            "effort_known": timeline.effort_tables().next().is_some(),
            "caveats": if axis.dated { &timeline.caveats[..] } else { &[] },
            "failed": failures.len(),
            "failures": failures[..failures.len().min(NAMED_FAILURES)],
        });
        about["columns"] = columns.filled().into_iter().map(|(name, _)| name).collect();
        Ok(Self { timeline, recordings, about, columns })
    }

    /// The table that the rows are of.
    pub fn table(&self) -> &EventTable {
        self.timeline.tables().next().expect("one table was read")
    }

    pub fn len(&self) -> usize {
        self.columns.start.len()
    }

    /// The place of a row's recording.
    pub fn place(&self, row: usize) -> usize {
        self.columns.recording[row] as usize
    }

    pub fn ranking(&self) -> &[u32] {
        &self.columns.ranking
    }

    /// The name and bytes of each column that is not all zeros.
    pub fn columns(&self) -> Vec<(&'static str, &[u8])> {
        self.columns.filled()
    }
}

impl Columns {
    fn filled(&self) -> Vec<(&'static str, &[u8])> {
        let all: [(_, &[u8]); 15] = [
            ("start", cast_slice(&self.start)),
            ("end", cast_slice(&self.end)),
            ("low", cast_slice(&self.low)),
            ("high", cast_slice(&self.high)),
            ("score", cast_slice(&self.score)),
            ("time", cast_slice(&self.time)),
            ("recording", cast_slice(&self.recording)),
            ("channel", cast_slice(&self.channel)),
            ("label", cast_slice(&self.label)),
            ("nearest", cast_slice(&self.nearest)),
            ("kind", cast_slice(&self.kind)),
            ("ranking", cast_slice(&self.ranking)),
            ("verdict", &self.verdict),
            ("bulk", &self.bulk),
            ("outside", &self.outside),
        ];
        all.into_iter().filter(|(_, bytes)| bytes.iter().any(|byte| *byte != 0)).collect()
    }
}

/// Ranks the rows, and gives the column by which. A table of labels has only probabilities.
fn rank(columns: &mut Columns, probabilities: Vec<f64>) -> Option<&'static str> {
    let is_filled = |values: &[f64]| values.iter().any(|value| !value.is_nan());
    let name = match is_filled(&columns.score) {
        true => Some("score"),
        false => {
            columns.score = probabilities;
            is_filled(&columns.score).then_some("probability")
        }
    };
    let mut ranks: Vec<_> = columns.score.iter().map(|it| it.max(f64::MIN)).zip(0..).collect();
    ranks.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(u32::cmp(&a.1, &b.1)));
    columns.ranking = ranks.iter().map(|(_, row)| *row).collect();
    name
}

/// How far a recording is known to reach, in seconds.
pub(crate) fn length(listed: &Listed) -> f64 {
    listed.seconds().or(listed.analysed_to_s()).or(listed.latest_s).unwrap_or(0.0)
}

fn assumes_zone(listed: &Listed) -> bool {
    let clock = listed.info.as_ref().and_then(|info| info.clock.as_ref());
    listed.effort.iter().any(|row| row.zone_assumed) || clock.is_some_and(|it| it.zone_assumed)
}

/// The page's axis of time.
struct Axis {
    /// Whether it counts from 1970, as it does if most recordings have a date.
    dated: bool,
    /// Where each recording starts; NaN if it is undated among dated ones.
    origins: Vec<f64>,
    /// The start, end and recording of each stretch that was searched.
    stretches: Vec<(f64, f64, usize)>,
}

impl Axis {
    fn new(timeline: &Timeline) -> Self {
        let listed = timeline.recordings();
        let origins: Vec<_> = (0..listed.len()).map(|place| timeline.origin(place)).collect();
        let mut axis = Self {
            dated: 2 * origins.iter().flatten().count() > listed.len(),
            origins: Vec::new(),
            stretches: Vec::new(),
        };
        let (surveyed, mut joined) = (timeline.effort_tables().next().is_some(), 0.0);
        for (place, listed) in listed.iter().enumerate() {
            if axis.dated {
                axis.origins.push(origins[place].map_or(f64::NAN, |origin| origin / 1e6));
                let effort = timeline.effort(place).into_iter();
                axis.stretches.extend(effort.map(|(start, end)| (start / 1e6, end / 1e6, place)));
                continue;
            }
            let effort = listed.effort.iter().map(|row| (row.stretch.start_s, row.stretch.end_s));
            let effort = effort.chain((!surveyed).then(|| (0.0, length(listed))));
            axis.stretches.extend(effort.map(|(start, end)| (joined + start, joined + end, place)));
            axis.origins.push(joined);
            joined += length(listed).max(listed.latest_s.unwrap_or(0.0));
        }
        axis
    }

    /// Turns the microseconds that rows state into times on the axis.
    fn place(&self, columns: &mut Columns, timeline: &Timeline) {
        let Columns { time, start, recording, outside, .. } = columns;
        for ((time, &start_s), &place) in time.iter_mut().zip(&*start).zip(&*recording) {
            let own = (self.dated && !time.is_nan()).then_some(*time);
            let counted = timeline.time(place as usize, start_s, own.map(|time| time as i64));
            let known = counted.filter(|_| self.dated).or(own).map(|time| time / 1e6);
            *time = known.unwrap_or(self.origins[place as usize] + start_s);
            outside.push((self.dated && counted.is_none() && !self.stretches.is_empty()).into());
        }
    }
}

/// The timeline's recordings, each linked to the next by name if that starts where it ends.
fn recordings(timeline: &Timeline, table: &Path, options: &PageOptions) -> Recordings {
    let (listed, locator) = (timeline.recordings(), Locator::new(table, options.audio.as_deref()));
    let path = |listed: &Listed| match (&listed.path, listed.latest_s) {
        (Some(path), _) => Ok(path.clone()),
        (None, Some(_)) => locator.find(&listed.name).required().map_err(|error| error.cause()),
        (None, None) => Err(format!("the recording {} is not here", listed.name).into()),
    };
    let names = listed.iter().map(|listed| listed.name.clone()).collect();
    let mut recordings = Recordings::new(names, listed.iter().map(path).collect(), options);
    let mut order: Vec<usize> = (0..listed.len()).collect();
    order.sort_by_key(|place| &listed[*place].name);
    for pair in order.windows(2) {
        let (origins, seconds) =
            (timeline.origin(pair[0]).zip(timeline.origin(pair[1])), length(&listed[pair[0]]));
        let gap = origins.map(|(first, second)| (second - first) / 1e6 - seconds);
        if gap.is_some_and(|gap| gap.abs() < SEAM_S.min(0.1 * seconds)) {
            recordings.link(pair[0], pair[1]);
        }
    }
    recordings
}

/// From when each of a zone's offsets holds within a span of time, and that offset, in seconds.
fn offsets(zone: &TimeZone, [first, last]: [f64; 2]) -> Vec<(i64, i32)> {
    let first = Timestamp::from_second(first as i64 - 86_400).unwrap_or(Timestamp::UNIX_EPOCH);
    let changes = zone.following(first).map(|change| change.timestamp());
    let times = [first]
        .into_iter()
        .chain(changes.take_while(|it| it.as_second() as f64 <= last + 86_400.0));
    times.map(|time| (time.as_second(), zone.to_offset(time).seconds())).collect()
}
