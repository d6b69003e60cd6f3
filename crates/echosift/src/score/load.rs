//! Scoring tables that are on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use echosift_io::{
    Locator, ReadOptions, Recording, effort_beside, message, name_of, read_effort, read_events,
    same_recording,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sheets::sheets;
use super::{Extent, Score, ScoreOptions, Tables, score_searched};
use crate::namesakes::Names;
use crate::tables::warn_past_end;
use crate::{Error, Progress, Result};

/// Where the tables are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct TableFiles {
    /// The detections.
    pub events: PathBuf,

    /// The annotations, or a reviewed table.
    pub truth: PathBuf,

    /// The stretches that are fully annotated (file,start_s,end_s). Nothing outside them counts.
    #[cfg_attr(feature = "clap", arg(long, value_name = "EFFORT.csv"))]
    pub effort: Option<PathBuf>,

    /// The folder of the recordings, or the only one. False alarm rates need their lengths.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FOLDER"))]
    pub audio: Option<PathBuf>,
}

/// The recording of each name in a table, where it is found.
type Found = BTreeMap<String, PathBuf>;

fn find<'a>(
    names: impl Iterator<Item = &'a str>,
    table: &Path,
    audio: Option<&Path>,
) -> Result<Found> {
    let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
    let mut found = Found::new();
    for (name, location) in names.iter().zip(Locator::new(table, audio).find_all(&names)) {
        found.extend(location.optional()?.map(|path| (name.to_string(), path)));
    }
    Ok(found)
}

/// Where a recording really is. Two tables may name it differently, even in two formats.
fn place(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into()).with_extension("")
}

/// Gives the `names` of another table the events' spelling where both lead to one file. It fails
/// where two names look alike, and lead to different recordings.
fn respell<'a>(
    names: impl Iterator<Item = &'a mut String>,
    own: &Found,
    events: &Found,
) -> Result<Found> {
    let spellings: BTreeMap<_, _> = events.iter().map(|(name, path)| (place(path), name)).collect();
    let spelling = |name: &String, path| match events.get(name) {
        Some(same) if place(same) == place(path) => name.clone(),
        _ => spellings.get(&place(path)).copied().unwrap_or(name).clone(),
    };
    let renamed: BTreeMap<_, _> =
        own.iter().map(|(name, path)| (name, spelling(name, path))).collect();
    let found: Found =
        own.iter().map(|(name, path)| (renamed[name].clone(), path.clone())).collect();
    let mut known = Names::default();
    known.number(events.keys().map(String::as_str))?;
    for ((name, path), number) in found.iter().zip(known.number(found.keys().map(String::as_str))?)
    {
        let theirs = events.get(known.known[number]).filter(|_| number < events.len());
        if let Some(theirs) = theirs.filter(|theirs| !same_recording(theirs, path)) {
            return Err(Error::Data(message![
                format!(
                    "its {name} is {}, and that of the events is {}; ",
                    path.display(),
                    theirs.display()
                ),
                "if they are one recording, give its folder with `audio`"
            ]));
        }
    }
    for name in names {
        if let Some(spelling) = renamed.get(name) {
            name.clone_from(spelling);
        }
    }
    Ok(found)
}

/// Reads the tables, looks up the length of each recording that they name, and scores them.
pub fn score_files(
    files: &TableFiles,
    options: &ScoreOptions,
    reading: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Score> {
    options.validate()?;
    let (events, mut truth) = (read_events(&files.events)?, read_events(&files.truth)?);
    let mut effort = files.effort.as_ref().map(read_effort).transpose()?;
    let audio = files.audio.as_deref();
    // A recording that was searched and gave no event counts toward the hours too.
    let are_named = audio.is_none_or(Path::is_dir) && truth.iter().all(|row| !row.file.is_empty());
    let searched = effort_beside(&files.events).filter(|_| effort.is_none() && are_named);
    let searched = searched.map(read_effort).transpose()?.unwrap_or_default();
    let names = events.iter().map(|row| &*row.file).chain(searched.iter().map(|row| &*row.file));
    let of_events = find(names, &files.events, audio)?;
    let of_truth = find(truth.iter().map(|row| &*row.file), &files.truth, audio)?;
    let of_truth = respell(truth.iter_mut().map(|row| &mut row.file), &of_truth, &of_events)
        .map_err(|error| error.in_file(&files.truth))?;
    if let Some((rows, table)) = effort.as_mut().zip(files.effort.as_ref()) {
        let found = find(rows.iter().map(|row| &*row.file), table, audio.filter(|it| it.is_dir()))?;
        respell(rows.iter_mut().map(|row| &mut row.file), &found, &of_events)
            .map_err(|error| error.in_file(table))?;
    }

    let mut paths = BTreeMap::new();
    let only = audio.filter(|audio| audio.is_file()).map(|only| (name_of(only), only.to_owned()));
    for (name, path) in of_events.into_iter().chain(of_truth).chain(only) {
        paths.entry(place(&path)).or_insert((path, name));
    }
    let recordings: Vec<Extent> = (paths.into_par_iter())
        .filter_map(|(_, (path, file))| extent(&path, file, reading, progress))
        .collect();

    let tables = Tables {
        events: &events,
        truth: &truth,
        effort: effort.as_deref(),
        recordings: &recordings,
    };
    let result =
        score_searched(&tables, &searched, options).map_err(|error| error.in_file(&files.truth))?;
    let sheets = sheets(&tables, &[], &Vec::from_iter(0..events.len()))?;
    let measured = || sheets.iter().filter_map(|sheet| Some((sheet, sheet.length_s?)));
    let [of_events, of_truth] = [(&events, false), (&truth, true)].map(|(rows, is_truth)| {
        measured().flat_map(move |(sheet, seconds)| {
            let own = if is_truth { &sheet.truth } else { &sheet.events };
            own.iter().map(move |&row| (&*rows[row].file, rows[row].start_s, seconds))
        })
    });
    warn_past_end(&files.events, of_events, progress);
    warn_past_end(&files.truth, of_truth, progress);
    if result.hours.is_none() {
        progress.advise(
            "false alarm rates need the length of every recording: give `audio` or `effort`".into(),
        );
    }
    if result.shared_recordings == 0 && !events.is_empty() && !truth.is_empty() {
        progress.warn(&format!(
            "the tables have no recording in common: one names {}, the other {}",
            events[0].file, truth[0].file
        ));
    }
    Ok(result)
}

fn extent(
    path: &Path,
    file: String,
    reading: &ReadOptions,
    progress: &dyn Progress,
) -> Option<Extent> {
    let opened = Recording::open(path, reading);
    let recording = opened.inspect_err(|error| progress.advise(error.message())).ok()?;
    let info = recording.info();
    Some(Extent { file, seconds: info.frames? as f64 / info.rate, channels: info.channels })
}
