//! The reviewed table: its name, and how it is written from the table that was opened and the edits.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use echosift::io::{Event, EventTable, EventWriter, Output, TableFormat, Target, effort_path};
use echosift::{Error, Result};
use xxhash_rust::xxh3::Xxh3;

use super::edit::{Edit, edited};
use super::journal::Checkpoint;
use crate::page::rows::{BULK, NOTE};

const REVIEWED: &str = "reviewed";

/// Where the review of `table` is kept, and whether that is in the table's own format. A folder of
/// tables and Audacity's labels have no place for a verdict, and become CSV.
pub(super) fn name(table: &Path) -> Result<(PathBuf, bool)> {
    let ending = table.extension().unwrap_or_default().to_string_lossy();
    let beside = |ending: &str| table.with_extension(format!("{REVIEWED}.{ending}"));
    if table.is_dir() {
        let folder = table.canonicalize().map_err(failure(table))?;
        let mut name = folder.into_os_string();
        name.push(format!(".{REVIEWED}.csv"));
        return Ok((name.into(), false));
    }
    let is_reviewed = table.with_extension("").extension().is_some_and(|it| it == REVIEWED);
    let own = if is_reviewed { table.into() } else { beside(&ending) };
    let suits = match &*ending.to_lowercase() {
        "csv" | "tsv" | "jsonl" | "ndjson" | "parquet" => true,
        "txt" => own.exists() || EventTable::read_as_it_is(table)?.raven_style().is_some(),
        _ => false,
    };
    Ok(if suits { (own, true) } else { (beside("csv"), false) })
}

/// The format in which `table` is written again as `path`.
pub(super) fn format(table: &EventTable, path: &Path) -> Result<TableFormat> {
    Ok(match TableFormat::of(path)? {
        TableFormat::Tsv if table.raven_style().is_some() => TableFormat::Raven,
        format => format,
    })
}

fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| echosift::io::Error::system(path, cause).into()
}

/// Passes bytes on, and hashes them.
struct Hashing<W>(W, Box<Xxh3>);

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub(super) fn hash(path: &Path) -> Result<u64> {
    let mut hashing = Hashing(io::sink(), Box::default());
    let reader = File::open(path).map(|file| io::BufReader::with_capacity(1 << 16, file));
    reader.and_then(|mut reader| io::copy(&mut reader, &mut hashing)).map_err(failure(path))?;
    Ok(hashing.1.digest())
}

/// The rows of `table`, then those `added`, as `edits` leave them. The file is yet to be finished.
pub(super) fn write(
    table: &EventTable,
    added: &[Event],
    edits: &[Arc<Edit>],
    path: &Path,
) -> Result<(Output, Checkpoint)> {
    let (mut columns, mut style) = (table.columns(), table.raven_style().unwrap_or_default());
    if style.label.is_none() {
        // A column of this name that had anything in it would have been the label.
        let heading = style.label.insert("Annotation".into());
        columns.retain(|name| name != heading);
    }
    let has = |set: fn(&Edit) -> bool| edits.iter().any(|edit| set(edit));
    let notes = has(|edit| edit.note.is_some()).then_some(NOTE);
    let bulk = has(|edit| edit.bulk == Some(true)).then_some(BULK);
    let brought = added.iter().flat_map(|event| &event.extra).map(|(name, _)| name.as_str());
    let brought = brought.filter(|name| [NOTE, BULK].contains(name));
    for name in ["label", "verdict"].into_iter().chain(notes).chain(bulk).chain(brought) {
        columns.extend((!columns.iter().any(|own| own == name)).then(|| name.into()));
    }
    // The book has made sure that the file is the one which it read or wrote.
    let target = Target::from(path).holding("a reviewed table").forced(true);
    let output = Hashing(Output::create(target, [path; 0])?, Box::default());
    let writer = EventWriter::styled(output, format(table, path)?, &columns, &[], style);
    let mut writer = writer.map_err(failure(path))?;

    let pairs = (0..).zip(edits).flat_map(|(at, edit)| edit.rows.iter().map(move |row| (*row, at)));
    let mut pairs: Vec<(u32, u32)> = pairs.collect();
    pairs.sort_unstable();
    let (mut pairs, mut rows, mut absent) = (pairs.into_iter().peekable(), 0, Vec::new());
    for event in table.events().chain(added.iter().cloned().map(Ok)) {
        let own = std::iter::from_fn(|| pairs.next_if(|(row, _)| *row == rows));
        match edited(event?, own.map(|(_, at)| &*edits[at as usize])) {
            (_, true) => absent.push(rows),
            (event, false) => writer.write(&event).map_err(failure(path))?,
        }
        rows += 1;
    }
    let Hashing(output, hash) = writer.finish().map_err(failure(path))?;
    Ok((output, Checkpoint { hash: hash.digest(), edits: edits.len(), rows, absent }))
}

/// Gives the reviewed table at `path` its own copy of the `effort`, which outlives the original's.
pub(super) fn keep_effort(effort: &[u8], path: &Path) -> Result<()> {
    let copy = effort_path(path);
    if copy.exists() {
        return Ok(());
    }
    let target = Target::from(&copy).holding("the effort of a reviewed table");
    let mut output = Output::create(target, [path])?;
    output.write_all(effort).map_err(failure(&copy))?;
    Ok(output.finish()?)
}
