//! Training clips from an event table and its recordings.
//!
//! Background comes from rows that a reviewer rejected and from stretches declared fully
//! annotated, never from what nobody has looked at. It runs the detector, so it stands above both
//! `detect` and `recognize`.

mod background;
mod sounds;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use echosift_io::{Channel, Event, Locator, ReadOptions, Recording, Verdict, message, read_effort};
use echosift_simd::quantile_of;

use self::background::{Sheet, gather, search};
use self::sources::{Examples, Rows};
use crate::error::failure;
use crate::likeness::Bounds;
use crate::recognize::{AnnotationOptions, BACKGROUND, Clip, Dataset, Hints, UNKNOWN};
use crate::{Error, Progress, Result, Span};

/// The class of a sound that was marked or accepted, but not named.
const UNNAMED: &str = "signal";
/// The length of a clip where the table has only points in time.
const POINT_S: f64 = 1.0;

impl Dataset<'_> {
    /// The clips of a folder of class folders, of a manifest, or of an event table or a folder of
    /// those. A table with a `path`, `group` or `fold` column is a manifest, unless it is Raven's or
    /// has verdicts.
    pub fn open_annotated(
        path: &Path,
        options: &AnnotationOptions,
        read: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::open_all(&[path.into()], options, read, progress)
    }

    /// The same for several together. Where event tables differ on a sound, the later one holds.
    pub fn open_all(
        paths: &[PathBuf],
        options: &AnnotationOptions,
        read: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        read.validate().map_err(Error::Usage)?;
        let for_tables = *options != AnnotationOptions::default();
        let (mut clips, mut tables) = (Vec::new(), Vec::new());
        for path in paths {
            match sources::read(path, for_tables, progress)? {
                Examples::Clips(more) => clips.extend(more),
                Examples::Rows(rows) => tables.push(rows),
            }
        }
        Error::require(&[
            (!paths.is_empty(), "there is nothing to learn from"),
            (
                !for_tables || !tables.is_empty(),
                "`audio`, `effort` and `fully_annotated` need a table with events",
            ),
        ])?;
        match tables.first() {
            Some(first) => from_events(&tables, clips, options, read, progress)
                .map_err(|error| error.in_file(&first.path)),
            None => Self::new(clips, read, progress).map_err(|error| error.in_file(&paths[0])),
        }
    }
}

/// The rows that a person has given a class, with their recordings. Each row is marked on its sheet.
fn marked_rows<'a>(
    tables: &'a [Rows],
    sheets: &mut Sheets<'_>,
    progress: &dyn Progress,
) -> Result<Vec<(PathBuf, &'a Event, &'a str)>> {
    let mut rows: Vec<(PathBuf, &Event, &str)> = Vec::new();
    for Rows { path: table, events } in tables {
        let labels = labels(events);
        if let unused @ 1.. = labels.iter().filter(|label| label.is_none()).count() {
            let (table, all) = (table.display(), events.len());
            progress.warn(&format!("{table}: {unused} of the {all} rows have not been reviewed or named, and are left out"));
        }
        // Corrections come from recordings of which nobody has said that every sound is marked.
        let is_correction = tables.len() > 1 && events.iter().any(|event| event.verdict.is_some());
        sheets.find(
            events.iter().map(|event| &*event.file),
            table,
            sheets.options.fully_annotated && !is_correction,
        )?;
        let mut own = BTreeMap::<PathBuf, Vec<_>>::new();
        for (event, label) in events.iter().zip(labels) {
            let sheet = sheets.of(&event.file, table);
            if event.start_s >= sheet.seconds {
                let (start_s, file, seconds) = (event.start_s, sheet.path.display(), sheet.seconds);
                return Err(Error::Data(
                    format!("an event starts at {start_s} s, but {file} lasts {seconds} s").into(),
                )
                .in_file(table));
            }
            // A rejected event is background already, and an unreviewed one may be anything.
            sheet.marked.push(event.start_s..event.end_s);
            own.entry(sheet.path.clone()).or_default().extend(label.map(|label| (event, label)));
        }
        rows.retain(|(path, earlier, _)| {
            !own.get(path).into_iter().flatten().any(|(later, _)| is_one_sound(earlier, later))
        });
        rows.extend(own.into_iter().flat_map(|(path, own)| {
            own.into_iter().map(move |(event, label)| (path.clone(), event, label))
        }));
    }
    Ok(rows)
}

/// Whether most of the shorter box lies in the other's time, and their bands meet.
fn is_one_sound(a: &Event, b: &Event) -> bool {
    let [a, b] = [a, b].map(Bounds::from);
    a.shares_time_with(b) && a.low_hz.max(b.low_hz) < a.high_hz.min(b.high_hz)
}

/// The clips of some event tables, and `others` that were given as clips.
fn from_events(
    tables: &[Rows],
    others: Vec<Clip<'static>>,
    options: &AnnotationOptions,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Dataset<'static>> {
    let mut sheets = Sheets { options, read, found: BTreeMap::new(), sheets: BTreeMap::new() };
    let rows = marked_rows(tables, &mut sheets, progress)?;
    let rows: Vec<_> =
        rows.iter().map(|(path, event, label)| (path.as_path(), *event, *label)).collect();
    let wanted: Vec<_> = rows
        .iter()
        .filter(|row| row.2 != BACKGROUND || !others.is_empty())
        .map(|row| row.1)
        .collect();
    if wanted.is_empty() {
        return Err(Error::Data("no row is an accepted or named sound".into()));
    }
    let hints = hints(&wanted);
    if let Some(effort) = &options.effort {
        let stretches = read_effort(effort)?;
        sheets.find(stretches.iter().map(|stretch| &*stretch.file), effort, false)?;
        for stretch in stretches {
            sheets.of(&stretch.file, effort).complete.push(stretch.start_s..stretch.end_s);
        }
    }
    search(sheets.sheets.values_mut().collect(), hints, read, progress)?;
    let mut clips = Vec::new();
    for &(path, event, label) in &rows {
        let sheet = &sheets.sheets[path];
        let time = sheet.as_detected(event.start_s..event.end_s, hints);
        clips.push(clip(sheet, hints.window(time, sheet.seconds), event.channel, label));
    }
    let sheets: Vec<_> = sheets.sheets.into_values().collect();
    let background = gather(&sheets, hints).into_iter();
    clips.extend(
        background.map(|(sheet, window, channel)| clip(sheet, window, channel, BACKGROUND)),
    );
    if clips.iter().chain(&others).all(|clip| clip.label == clips[0].label) {
        return Err(Error::Data(message![
            format!("every event is of one class, {}, ", clips[0].label),
            "and there is no background to tell it from. To find more like them, \
             give this table to `echosift detect --like`. For a model, reject some \
             events in a review, or say where every sound is marked with \
             `fully_annotated` or `effort`"
        ]));
    }
    // Blocks of time are cut in the order of the clips.
    clips.sort_by(|a, b| {
        (&a.name, a.start_s).partial_cmp(&(&b.name, b.start_s)).expect("times are finite")
    });
    let only_tables = others.is_empty();
    let mut dataset = Dataset::new([clips, others].concat(), read, progress)?;
    // Clips have no boxes, so their sounds may lie anywhere.
    if only_tables {
        dataset.hints = hints;
    }
    dataset.sounds = sounds::of_classes(&rows, read);
    let examples = |label: &str| rows.iter().filter(|row| row.2 == label).count();
    sounds::warn_of_lookalikes(&sheets, &dataset.sounds, examples, read, progress)?;
    Ok(dataset)
}

/// The class of each row, if a person has given it one.
fn labels(events: &[Event]) -> Vec<Option<&str>> {
    let reviewed = events.iter().any(|event| event.verdict.is_some());
    let named = events.iter().any(|event| event.label.is_some());
    let labels = events.iter().map(|event| match (event.verdict, event.label.as_deref()) {
        (Some(Verdict::Rejected), _) => Some(BACKGROUND),
        (Some(Verdict::Unsure), _) => None,
        // `nearest` is a model's guess, which the reviewer has not agreed to.
        (Some(Verdict::Accepted), Some(UNKNOWN)) => None,
        (Some(Verdict::Accepted), label) => label.or(Some(UNNAMED)),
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
            low = low.min(quantile_of(ends.iter().map(|ends| ends.0), 0.1));
            high = high.max(quantile_of(ends.iter().map(|ends| ends.1), 0.9));
        }
        Some((low.max(0.0), high))
    };
    let length = |event: &Event| event.end_s - event.start_s;
    let band = bounds(&|event| event.low_hz.zip(event.high_hz).filter(|(low, high)| low < high));
    let duration = bounds(&|event| (length(event) > 0.0).then(|| (length(event), length(event))));
    let usual_s = quantile_of(events.iter().map(|event| length(event)), 0.5);
    // The detector's boxes are tight, and a sound is judged against what is around it.
    let context = if events.iter().all(|event| event.score.is_some()) { 1.5 } else { 1.0 };
    Hints {
        band: band.and_then(|(low, high)| Span::try_from((low / 1.25, high * 1.25)).ok()),
        // A box is drawn around its sound, often loosely, so the sound may be much shorter.
        duration: duration.map(|(low, high)| Span { low: low / 4.0, high: high * 1.5 }),
        clip_s: if usual_s > 0.0 { context * usual_s } else { POINT_S },
    }
}

fn clip(sheet: &Sheet, window: Range<f64>, channel: Channel, label: &str) -> Clip<'static> {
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
    /// Enters the recordings that `table` names, each under one spelling, as `complete` or not.
    fn find<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
        table: &Path,
        complete: bool,
    ) -> Result<()> {
        let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
        let found = Locator::new(table, self.options.audio.as_deref()).find_all(&names);
        for (name, location) in names.into_iter().zip(found) {
            let path = location.required()?;
            let path = path.canonicalize().map_err(failure(&path))?;
            let info = Recording::open(&path, self.read)?.info().clone();
            let seconds = info.frames.unwrap_or(0) as f64 / info.rate;
            let sheet = self.sheets.entry(path.clone()).or_insert(Sheet {
                path: path.clone(),
                seconds,
                marked: Vec::new(),
                found: Vec::new(),
                complete: Vec::new(),
            });
            if complete {
                sheet.complete = Vec::from_iter(Some(0.0..seconds));
            }
            self.found.insert((table.into(), name.into()), path);
        }
        Ok(())
    }

    fn of(&mut self, file: &str, table: &Path) -> &mut Sheet {
        let path = &self.found[&(table.into(), file.into())];
        self.sheets.get_mut(path).expect("it was entered with its name")
    }
}
