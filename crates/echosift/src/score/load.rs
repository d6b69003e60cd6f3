//! Scoring tables that are on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use echosift_io::{Event, ReadOptions, Recording, locate, read_effort, read_events};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Extent, Score, ScoreOptions, Tables, score};
use crate::{Progress, Result};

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

/// Reads the tables, looks up the length of each recording that they name, and scores them.
pub fn score_files(
    files: &TableFiles,
    options: &ScoreOptions,
    reading: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Score> {
    options.validate()?;
    let (events, truth) = (read_events(&files.events)?, read_events(&files.truth)?);
    let effort = files.effort.as_ref().map(read_effort).transpose()?;
    let audio = files.audio.as_deref();

    // Keyed by where each really is, since the two tables may name one recording differently,
    // even in two formats.
    let mut paths = BTreeMap::new();
    let mut note = |name: &str, path: PathBuf| {
        let place = path.canonicalize().unwrap_or_else(|_| path.clone()).with_extension("");
        paths.entry(place).or_insert_with(|| (path, name.to_owned()));
    };
    match audio.filter(|audio| audio.is_file()) {
        Some(only) => note(&only.to_string_lossy(), only.into()),
        None => {
            for (rows, table) in [(&events, &files.events), (&truth, &files.truth)] {
                for name in names(rows) {
                    locate(name, table, audio).into_iter().for_each(|path| note(name, path));
                }
            }
        }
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
    let result = score(&tables, options).map_err(|error| error.in_file(&files.truth))?;
    if result.hours.is_none() {
        progress
            .warn("false alarm rates need the length of every recording: give --audio or --effort");
    }
    if result.shared_recordings == 0 && !events.is_empty() && !truth.is_empty() {
        progress.warn(&format!(
            "the tables have no recording in common: one names {}, the other {}",
            events[0].file, truth[0].file
        ));
    }
    Ok(result)
}

fn names(rows: &[Event]) -> BTreeSet<&str> {
    rows.iter().map(|row| row.file.as_str()).collect()
}

fn extent(
    path: &Path,
    file: String,
    reading: &ReadOptions,
    progress: &dyn Progress,
) -> Option<Extent> {
    let opened = Recording::open(path, reading);
    let recording = opened.inspect_err(|error| progress.warn(&error.to_string())).ok()?;
    let info = recording.info();
    Some(Extent { file, seconds: info.frames? as f64 / info.rate, channels: info.channels })
}
