//! The small tables that users write: manifests and geometry. And what all tables' rows share.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::reader::normal_name;
use super::{Row, Table};
use crate::find::is_hidden;
use crate::names::unescaped;
use crate::{Error, Result, find_recordings};

// The names under which other tools and people keep these columns, in order of preference.
pub(super) const FILE: &[&str] = &[
    "file",
    "path",
    "Begin Path",
    "Begin File",
    "filename",
    "filepath",
    "sound file",
    "sound.files",
    "audio_file",
    "recording",
];
pub(super) const START: &[&str] = &[
    "start_s",
    "Begin Time (s)",
    "Start Time (s)",
    "start",
    "start_time",
    "begin_time",
    "begin",
    "onset_s",
    "onset",
];
pub(super) const END: &[&str] =
    &["end_s", "End Time (s)", "end", "end_time", "stop", "stop_time", "offset_s"];
pub(super) const LABEL: &[&str] = &[
    "label",
    "Annotation",
    "Species",
    "Class",
    "Tags",
    "tag",
    "Common Name",
    "Species Code",
    "Sound type",
    "Call type",
    "category",
    "labels",
    "annotations",
    "call",
    "type",
];

/// A row's start and end in seconds.
pub(super) fn interval(row: Row<'_>, start: usize, end: usize) -> Result<(f64, f64)> {
    match (row.required_number(start)?, row.required_number(end)?) {
        (start, end) if end < start => {
            Err(row.error(format_args!("it ends at {end} s, before it starts at {start} s")))
        }
        interval => Ok(interval),
    }
}

/// A time whose year comes first. With no offset it is UTC, as its column's name says.
pub(super) fn instant(text: &str) -> Option<Timestamp> {
    // Windows PowerShell spells a time in JSON as `/Date(milliseconds)/`.
    if let Some(count) = text.strip_prefix("/Date(").and_then(|rest| rest.strip_suffix(")/")) {
        return Timestamp::from_millisecond(count.parse().ok()?).ok();
    }
    text.parse().ok().or_else(|| {
        let text = text.trim_end_matches(" UTC").replace('/', "-");
        text.parse()
            .ok()
            .or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
    })
}

pub(super) fn channel_number(row: Row<'_>, column: usize) -> Result<usize> {
    match row.required_number(column)? {
        number @ 1.0..1e9 if number.fract() == 0.0 => Ok(number as usize),
        _ => Err(row.cell_error(column, "is not a channel; channels count from 1")),
    }
}

/// A labelled recording, or a labelled part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// The recording.
    pub path: PathBuf,
    /// Its class.
    pub label: String,
    /// What must not stand on both sides of a split, such as a vessel. By default the file.
    pub group: String,
    /// Its fold, if the manifest gives folds.
    pub fold: Option<String>,
    /// Where the part starts, in seconds.
    pub start_s: Option<f64>,
    /// Where the part ends.
    pub end_s: Option<f64>,
}

/// Reads a manifest with `path,label` and perhaps `group,fold,start_s,end_s`, whose paths are
/// relative to it; or a folder that has a folder of recordings for each class.
pub fn read_manifest(path: impl AsRef<Path>) -> Result<Vec<Example>> {
    let path = path.as_ref();
    let examples = if path.is_dir() { class_folders(path) } else { manifest_rows(path) }?;
    if examples.is_empty() {
        let cause = "there are no examples; give a manifest with path,label rows, or a folder with a folder of recordings for each class";
        return Err(Error::content(path, cause));
    }
    Ok(examples)
}

fn manifest_rows(path: &Path) -> Result<Vec<Example>> {
    let names = [&["path"], FILE].concat();
    let table = Table::read(path, &[&names, LABEL])?;
    let (file, label) = (table.require(&names)?, table.require(LABEL)?);
    let [group, fold, start, end] =
        [&["group"], &["fold"], START, END].map(|names| table.column(names));
    let folder = path.parent().unwrap_or(Path::new(""));
    // A vessel that is spelled in two letter cases would stand on both sides of a split.
    let mut groups = HashMap::new();
    let example = |row: Row<'_>| {
        row.required_text(file)?;
        let file = row.path(file).unwrap_or_default();
        // A manifest that was made on Windows parts its folders with backslashes.
        let usual = folder.join(file.replace('\\', "/"));
        let spellings = [Some(file.into()), unescaped(file)].into_iter().flatten();
        let mut spellings =
            spellings.filter(|_| file.contains(['\\', '%'])).map(|it| folder.join(it));
        let path = spellings.find(|path| path.exists()).unwrap_or(usual);
        // Two spellings of one file must not become two groups.
        let path: PathBuf = path.components().collect();
        let (start_s, end_s) = (row.number(start)?, row.number(end)?);
        if start_s.is_some_and(|start| start < 0.0)
            || end_s.is_some_and(|end| end <= start_s.unwrap_or(0.0))
        {
            return Err(row.error("a part must start at 0 s or later, and end after it starts"));
        }
        Ok(Example {
            label: normal_name(row.required_text(label)?),
            group: match row.name(group) {
                Some(name) => groups.entry(name.to_lowercase()).or_insert(name).clone(),
                None => path.display().to_string(),
            },
            fold: row.text(fold).map(String::from),
            path,
            start_s,
            end_s,
        })
    };
    table.rows().map(example).collect()
}

fn class_folders(root: &Path) -> Result<Vec<Example>> {
    let entries =
        fs::read_dir(root).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut folders: Vec<PathBuf> = entries.map_err(|cause| Error::system(root, cause))?;
    folders.retain(|folder| folder.is_dir() && !is_hidden(folder));
    folders.sort();
    let mut examples = Vec::new();
    for folder in folders {
        let label = normal_name(&folder.file_name().unwrap_or_default().to_string_lossy());
        let found = find_recordings(&[folder]);
        // A folder of notes or pictures is no class, but one that cannot be read may be.
        if let Some(failure) =
            found.failures.into_iter().find(|failure| matches!(failure, Error::System { .. }))
        {
            return Err(failure);
        }
        examples.extend(found.files.into_iter().map(|path| {
            let group = path.display().to_string();
            Example { path, label: label.clone(), group, fold: None, start_s: None, end_s: None }
        }));
    }
    Ok(examples)
}

/// One element of an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hydrophone {
    /// Its channel, counted from 1.
    pub channel: usize,
    /// Its x, y and z in metres.
    pub position: [f64; 3],
}

/// Reads `channel,x_m,y_m,z_m`, and sorts by channel. A flat array may stop at `y_m`.
pub fn read_geometry(path: impl AsRef<Path>) -> Result<Vec<Hydrophone>> {
    const REQUIRED: [&[&str]; 3] = [&["channel"], &["x_m", "x"], &["y_m", "y"]];
    let table = Table::read(&path, &REQUIRED)?;
    let [channel, x, y] = REQUIRED.map(|names| table.require(names));
    // A fourth column under another name is more likely depth than not.
    let flat = table.headings().iter().filter(|heading| !heading.is_empty()).count() == 3;
    let z = (!flat).then(|| table.require(&["z_m", "z"])).transpose()?;
    let (channel, x, y) = (channel?, x?, y?);
    let mut seen = HashSet::new();
    let mut hydrophones = Vec::new();
    for row in table.rows() {
        let channel = channel_number(row, channel)?;
        if !seen.insert(channel) {
            return Err(row.error(format_args!("channel {channel} is listed twice")));
        }
        let depth = z.map_or(Ok(0.0), |z| row.required_number(z))?;
        hydrophones.push(Hydrophone {
            channel,
            position: [row.required_number(x)?, row.required_number(y)?, depth],
        });
    }
    if hydrophones.is_empty() {
        return Err(Error::content(path, "the table lists no hydrophones"));
    }
    hydrophones.sort_by_key(|hydrophone| hydrophone.channel);
    Ok(hydrophones)
}
