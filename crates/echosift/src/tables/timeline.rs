//! When events happened, and when anyone was listening. Summaries and pages both count by it.

use std::path::{Path, PathBuf};

use crate::{Error, Message, Progress, Result};
use echosift_io::{
    Event, EventTable, ReadOptions, find_recordings, message, microseconds, name_of, time_zone,
};
use jiff::tz::TimeZone;

use super::SummaryOptions;
use super::collection::{Collection, Listed};
use crate::intervals::Union;

/// Event tables with their recordings and effort, placed in time. Times are microseconds since 1970.
pub struct Timeline {
    /// The zone of hours and days.
    pub zone: TimeZone,
    /// What was assumed about effort and clocks, or left out.
    pub caveats: Vec<Message>,
    all: Collection,
    /// The dated stretches that were searched of each recording, in order.
    searched: Vec<Vec<Stretch>>,
}

impl Timeline {
    /// Reads `tables`, each a file or a folder of them. `visit` sees every event, in order.
    pub fn read(
        tables: &[PathBuf],
        options: &SummaryOptions,
        progress: &dyn Progress,
        visit: impl FnMut(&Event),
    ) -> Result<Self> {
        let zone = time_zone(options.read.time_zone.as_deref().unwrap_or("UTC"))
            .map_err(|cause| Error::Usage(cause.into()))?;
        let read = ReadOptions { time_zone: options.recorder_zone.clone(), ..options.read.clone() };
        read.validate().map_err(Error::Usage)?;
        let (effort, audio) = (options.effort.as_deref(), options.audio.as_deref());
        let mut all = Collection::read(tables, effort, audio, progress, visit)?;
        let mut caveats = Vec::new();
        let searched = searched(&mut all, options, &read, &mut caveats, progress)
            .map_err(|error| error.in_file(&tables[0]))?;
        Ok(Self { zone, caveats, all, searched })
    }

    /// Each recording once, those of the effort first. A recording's place is its index here.
    pub fn recordings(&self) -> &[Listed] {
        &self.all.recordings
    }

    /// The place of the recording that the first of the tables calls `name`.
    pub fn place(&self, name: &str) -> Option<usize> {
        self.all.sources[0].places.get(name).copied()
    }

    /// The tables that were read.
    pub fn tables(&self) -> impl Iterator<Item = &EventTable> {
        self.all.sources.iter().flat_map(|source| &source.tables)
    }

    /// The effort tables that were read.
    pub fn effort_tables(&self) -> impl Iterator<Item = &Path> {
        self.all.sources.iter().flat_map(|source| &source.efforts).map(|(path, _)| &**path)
    }

    /// All that no output may replace.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.all.inputs()
    }

    /// Every event, with the place of its recording.
    pub fn events(&self) -> impl Iterator<Item = Result<(Event, usize)>> {
        self.all.events()
    }

    /// The start and end of each dated stretch of a recording that was searched. None overlap.
    pub fn effort(&self, place: usize) -> Vec<(f64, f64)> {
        let spans = self.searched[place].iter().map(|it| (it.time, it.at(it.end_s)));
        spans.collect::<Union>().into_intervals()
    }

    /// The time of a recording's first sample, if it is dated.
    pub fn origin(&self, place: usize) -> Option<f64> {
        let dated = self.all.recordings[place].dated;
        let by_event = dated.map(|(start_s, time)| microseconds(time) as f64 - start_s * 1e6);
        self.searched[place].first().map(|stretch| stretch.at(0.0)).or(by_event)
    }

    /// The time of an event, which may state its `own`, if it starts within the dated effort.
    pub fn time(&self, place: usize, start_s: f64, own: Option<i64>) -> Option<f64> {
        let stretches = &self.searched[place];
        let earlier = &stretches[..stretches.partition_point(|it| it.start_s <= start_s)];
        let stretch = earlier.iter().rfind(|it| start_s < it.end_s)?;
        Some(own.map_or(stretch.at(start_s), |time| time as f64))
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

/// The searched stretches of each recording, in order.
fn searched(
    all: &mut Collection,
    options: &SummaryOptions,
    read: &ReadOptions,
    caveats: &mut Vec<Message>,
    progress: &dyn Progress,
) -> Result<Vec<Vec<Stretch>>> {
    let lacking: Vec<bool> = all.sources.iter().map(|source| source.efforts.is_empty()).collect();
    let folder = options.audio.clone().filter(|audio| audio.is_dir() && lacking.contains(&true));
    for source in all.sources.iter().filter(|source| source.efforts.is_empty()) {
        let counted = match &folder {
            Some(folder) => {
                format!("every recording in {} counts as searched", folder.display()).into()
            }
            None => Message::from(
                "only the recordings that it names count as searched; see `effort` and `audio`",
            ),
        };
        caveats
            .push(message![format!("{} has no effort table, so ", source.path.display()), counted]);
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
        return Err(Error::Data(message![
            format!("its start_utc disagrees with the clock of {}; ", listed.name),
            "give that clock's zone with `recorder_zone`"
        ]));
    }
    let assumes =
        |it: &Listed| it.info.iter().flat_map(|it| &it.clock).any(|clock| clock.zone_assumed);
    if by_clock().any(assumes) {
        caveats.push("the recorder's clock is taken for UTC; see `recorder_zone`".into());
    }
    if all.recordings.iter().flat_map(|it| &it.effort).any(|row| row.zone_assumed) {
        caveats.push("the survey took the recorder's clock for UTC; if it was not, detect again with `time_zone`".into());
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
        caveats.push(format!("{count} of the recordings are missing or have no date, and are left out; the first is {name:?}").into());
    }
    Ok(searched)
}
