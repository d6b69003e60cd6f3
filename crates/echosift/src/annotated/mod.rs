//! Training clips from an event table and its recordings.
//!
//! Background comes from rows that a reviewer rejected and from stretches declared fully
//! annotated, never from what nobody has looked at. It runs the detector, so it stands above both
//! `detect` and `recognize`.

mod background;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use echosift_io::{
    Channel, Event, Locator, ReadOptions, Recording, Table, Verdict, read_effort, read_events,
    read_manifest,
};

use self::background::{Sheet, gather, search};
use crate::error::failure;
use crate::recognize::{AnnotationOptions, BACKGROUND, Clip, Dataset, Hints, UNKNOWN, quantile};
use crate::{Error, Progress, Result, Span};

/// The class of a sound that was marked or accepted, but not named.
const UNNAMED: &str = "signal";
/// The length of a clip where the table has only points in time.
const POINT_S: f64 = 1.0;

impl Dataset {
    /// The clips of a folder of class folders, of a manifest, or of an event table or a folder of
    /// those. A table with a `path`, `group` or `fold` column is a manifest, unless it is Raven's or
    /// has verdicts.
    pub fn open_annotated(
        path: &Path,
        options: &AnnotationOptions,
        read: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        read.validate().map_err(Error::Usage)?;
        let has = |names: &[&str]| Table::read(path, &[names]).is_ok();
        let is_manifest = match path.is_dir() {
            true => {
                read_manifest(path).is_ok_and(|all| all.iter().any(|it| it.label != all[0].label))
            }
            false => has(&["path", "group", "fold"]) && !has(&["verdict", "Begin Time (s)"]),
        };
        let declared = *options != AnnotationOptions::default();
        if is_manifest
            && !declared
            && path.is_dir()
            && read_events(path).is_ok_and(|it| !it.is_empty())
        {
            let folder = path.display();
            progress.warn(&format!(
                "the folders in {folder} are taken for classes; to learn from its event tables, add --audio {folder}"
            ));
        }
        let events = match (!is_manifest || declared).then(|| read_events(path)) {
            Some(Ok(events)) if !events.is_empty() => events,
            Some(Err(cause)) if declared || has(&["start_s", "Begin Time (s)"]) => {
                return Err(cause.into());
            }
            Some(Err(cause)) if path.is_dir() && cause.path() != path => return Err(cause.into()),
            _ if declared => {
                return Err(Error::Usage(
                    "--audio, --effort and --fully-annotated need a table with events".into(),
                ));
            }
            _ => return Self::from_manifest(path, read, progress),
        };
        from_events(&events, path, options, read, progress).map_err(|error| error.in_file(path))
    }
}

fn from_events(
    events: &[Event],
    table: &Path,
    options: &AnnotationOptions,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Dataset> {
    let labels = labels(events);
    let unused = labels.iter().filter(|label| label.is_none()).count();
    if unused > 0 {
        progress.warn(&format!(
            "{unused} of the {} rows have not been reviewed or named, and are left out",
            events.len()
        ));
    }
    let wanted = events
        .iter()
        .zip(&labels)
        .filter(|(_, label)| label.is_some_and(|label| label != BACKGROUND));
    let wanted: Vec<_> = wanted.map(|(event, _)| event).collect();
    if wanted.is_empty() {
        return Err(Error::Data("no row is an accepted or named sound".into()));
    }
    let hints = hints(&wanted);

    let mut sheets = Sheets { options, read, found: BTreeMap::new(), sheets: BTreeMap::new() };
    sheets.find(events.iter().map(|event| &*event.file), table)?;
    for event in events {
        let sheet = sheets.of(&event.file, table);
        let time = event.start_s..event.end_s;
        if time.start >= sheet.seconds {
            let cause = format!(
                "an event starts at {} s, but {} lasts {} s",
                time.start,
                sheet.path.display(),
                sheet.seconds
            );
            return Err(Error::Data(cause));
        }
        // A rejected event is background already, and an unreviewed one may be anything.
        sheet.marked.push(time);
    }
    if let Some(effort) = &options.effort {
        let stretches = read_effort(effort)?;
        sheets.find(stretches.iter().map(|stretch| &*stretch.file), effort)?;
        for stretch in stretches {
            sheets.of(&stretch.file, effort).complete.push(stretch.start_s..stretch.end_s);
        }
    }
    search(sheets.sheets.values_mut().collect(), hints, read, progress)?;
    let mut clips = Vec::new();
    for (event, label) in events.iter().zip(labels) {
        let (sheet, Some(label)) = (sheets.of(&event.file, table), label) else { continue };
        let time = sheet.as_detected(event.start_s..event.end_s, hints);
        clips.push(clip(sheet, hints.window(time, sheet.seconds), event.channel, label));
    }
    let sheets: Vec<_> = sheets.sheets.into_values().collect();
    let background = gather(&sheets, hints);
    clips.extend(
        background
            .into_iter()
            .map(|(sheet, window, channel)| clip(sheet, window, channel, BACKGROUND)),
    );
    if clips.iter().all(|clip| clip.label == clips[0].label) {
        return Err(Error::Data(format!(
            "every event is of one class, {}, and there is no background to tell it from. Reject some \
             events in a review, or say where every sound is marked with --fully-annotated or --effort",
            clips[0].label
        )));
    }
    // Blocks of time are cut in the order of the clips.
    clips.sort_by(|a, b| {
        (&a.name, a.start_s).partial_cmp(&(&b.name, b.start_s)).expect("times are finite")
    });
    let mut dataset = Dataset::new(clips, read, progress)?;
    dataset.hints = hints;
    Ok(dataset)
}

/// The class of each row, if a person has given it one.
fn labels(events: &[Event]) -> Vec<Option<&str>> {
    let reviewed = events.iter().any(|event| event.verdict.is_some());
    let named = events.iter().any(|event| event.label.is_some());
    let labels = events.iter().map(|event| match (event.verdict, event.label.as_deref()) {
        (Some(Verdict::Rejected), _) => Some(BACKGROUND),
        (Some(Verdict::Unsure), _) => None,
        (Some(Verdict::Accepted), label) => {
            let mut names = [label, event.nearest.as_deref()].into_iter().flatten();
            names.find(|name| ![BACKGROUND, UNKNOWN].contains(name)).or(Some(UNNAMED))
        }
        (None, _) if reviewed || event.is_labelled_by_model() => None,
        (None, None) => (!named).then_some(UNNAMED),
        (None, label) => label.filter(|label| *label != UNKNOWN),
    });
    labels.collect()
}

/// Bounds that hold nearly all the boxes of every class, with room to spare.
fn hints(events: &[&Event]) -> Hints {
    let mut classes = BTreeMap::<_, Vec<&Event>>::new();
    events.iter().for_each(|event| classes.entry(&event.label).or_default().push(event));
    let bounds = |ends: &dyn Fn(&Event) -> Option<(f64, f64)>| {
        let (mut low, mut high) = (f64::MAX, 0f64);
        for class in classes.values() {
            let ends: Vec<_> = class.iter().filter_map(|event| ends(event)).collect();
            if 2 * ends.len() < class.len() {
                return None;
            }
            low = low.min(quantile(ends.iter().map(|ends| ends.0), 0.1));
            high = high.max(quantile(ends.iter().map(|ends| ends.1), 0.9));
        }
        Some((low.max(0.0), high))
    };
    let length = |event: &Event| event.end_s - event.start_s;
    let band = bounds(&|event| event.low_hz.zip(event.high_hz).filter(|(low, high)| low < high));
    let duration = bounds(&|event| (length(event) > 0.0).then(|| (length(event), length(event))));
    let usual_s = quantile(events.iter().map(|event| length(event)), 0.5);
    // The detector's boxes are tight, and a sound is judged against what is around it.
    let context = if events.iter().all(|event| event.score.is_some()) { 1.5 } else { 1.0 };
    Hints {
        band: band.and_then(|(low, high)| Span::try_from((low / 1.25, high * 1.25)).ok()),
        // A box is drawn around its sound, often loosely, so the sound may be much shorter.
        duration: duration.map(|(low, high)| Span { low: low / 4.0, high: high * 1.5 }),
        clip_s: if usual_s > 0.0 { context * usual_s } else { POINT_S },
    }
}

fn clip(sheet: &Sheet, window: Range<f64>, channel: Channel, label: &str) -> Clip {
    let channel = if let Channel::Number(number) = channel { Some(number) } else { None };
    Clip {
        start_s: Some(window.start),
        end_s: Some(window.end),
        channel,
        ..Clip::file(&sheet.path, label)
    }
}

/// The recordings met so far.
struct Sheets<'a> {
    options: &'a AnnotationOptions,
    read: &'a ReadOptions,
    /// By the table and the name in it.
    found: BTreeMap<(PathBuf, String), PathBuf>,
    sheets: BTreeMap<PathBuf, Sheet>,
}

impl Sheets<'_> {
    /// Enters the recordings that `table` names, each under one spelling.
    fn find<'a>(&mut self, names: impl Iterator<Item = &'a str>, table: &Path) -> Result<()> {
        let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
        let found = Locator::new(table, self.options.audio.as_deref()).find_all(&names);
        for (name, location) in names.into_iter().zip(found) {
            let path = location.required()?;
            let path = path.canonicalize().map_err(failure(&path))?;
            let info = Recording::open(&path, self.read)?.info().clone();
            let seconds = info.frames.unwrap_or(0) as f64 / info.rate;
            let complete = Vec::from_iter(self.options.fully_annotated.then_some(0.0..seconds));
            self.sheets.entry(path.clone()).or_insert(Sheet {
                path: path.clone(),
                seconds,
                marked: Vec::new(),
                found: Vec::new(),
                complete,
            });
            self.found.insert((table.into(), name.into()), path);
        }
        Ok(())
    }

    fn of(&mut self, file: &str, table: &Path) -> &mut Sheet {
        let path = &self.found[&(table.into(), file.into())];
        self.sheets.get_mut(path).expect("it was entered with its name")
    }
}
