//! A folder with a table for each recording.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;
use walkdir::WalkDir;

use super::{EventTable, columns};
use crate::find::is_hidden;
use crate::{Error, Event, Result, TableFormat, name_of};

/// The name of the recording that a table is named after, perhaps without its extension.
pub(super) fn recording_name(table: &Path) -> String {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        let added = r"\.Table\.\d+|\.BirdNET\.[a-z.]+|\.selections|\.labels|\.audacity|\.reviewed";
        Regex::new(&format!(r"(?i)(?:{added})*\.[a-z]+$")).expect("it is valid")
    });
    ENDING.replace(&name_of(table.file_name().unwrap_or_default().as_ref()), "").into()
}

/// Whether a file's name is that of a table, and not of an effort table or a manifest.
fn may_hold_events(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    TableFormat::of(path).is_ok() && !name.ends_with("effort.csv") && name != "manifest.csv"
}

/// The event tables under `root`, by name. Notes and other files with no times are passed over.
pub(super) fn read(root: &Path) -> Result<Vec<EventTable>> {
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let mut tables = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
        let entry = entry.map_err(|error| Error::system(root, error.into()))?;
        if !entry.file_type().is_file() || !may_hold_events(entry.path()) {
            continue;
        }
        super::refuse_stale(entry.path())?;
        let [start, end] = columns::telling();
        if let Some(table) = super::parse(entry.path(), [&start, &end], true)? {
            let within = entry.path().strip_prefix(root).ok().and_then(Path::parent);
            tables.push(EventTable::new(table)?.named_within(within.unwrap_or(Path::new(""))));
        }
    }
    refuse_repeats(&tables)?;
    Ok(tables)
}

/// Fails if two tables hold one event, as a table and its copy in another format do.
fn refuse_repeats(tables: &[EventTable]) -> Result<()> {
    let (hasher, mut holders) = (RandomState::new(), HashMap::new());
    for (index, table) in tables.iter().enumerate() {
        for event in table.events() {
            let Event { file, start_s, end_s, label, .. } = event?;
            let identity = hasher.hash_one((&file, start_s.to_bits(), end_s.to_bits(), label));
            let first = *holders.entry(identity).or_insert(index);
            if first != index {
                let other = tables[first].path().display();
                let cause = format!(
                    "the event at {start_s} s of {file} is in {other} too, and would count twice; \
                     move one of the two tables out of the folder"
                );
                return Err(Error::content(table.path(), cause));
            }
        }
    }
    Ok(())
}
