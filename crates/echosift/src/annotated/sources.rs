//! What a path that is trained on holds: labelled clips, or the rows of an event table.

use std::path::{Path, PathBuf};

use echosift_io::{Event, Table, message, read_events, read_manifest};

use crate::recognize::Clip;
use crate::{Progress, Result};

/// An event table.
pub(super) struct Rows {
    pub path: PathBuf,
    pub events: Vec<Event>,
}

pub(super) enum Examples {
    Clips(Vec<Clip<'static>>),
    Rows(Rows),
}

/// A table with a `path`, `group` or `fold` column is a manifest, unless it is Raven's or has verdicts.
/// With `for_tables`, options were given that only event tables have, so it is one if it can be.
pub(super) fn read(path: &Path, for_tables: bool, progress: &dyn Progress) -> Result<Examples> {
    let has = |names: &[&str]| Table::read(path, &[names]).is_ok();
    let is_manifest = match path.is_dir() {
        true => read_manifest(path).is_ok_and(|all| all.iter().any(|it| it.label != all[0].label)),
        false => has(&["path", "group", "fold"]) && !has(&["verdict", "Begin Time (s)"]),
    };
    if is_manifest
        && !for_tables
        && path.is_dir()
        && read_events(path).is_ok_and(|it| !it.is_empty())
    {
        let folder = path.display();
        progress.advise(message![
            format!("the folders in {folder} are taken for classes; "),
            "to learn from its event tables, add `audio`",
            format!(" {folder}")
        ]);
    }
    match (!is_manifest || for_tables).then(|| read_events(path)) {
        Some(Ok(events)) if !events.is_empty() => {
            return Ok(Examples::Rows(Rows { path: path.into(), events }));
        }
        Some(Err(cause)) if for_tables && !is_manifest || has(&["start_s", "Begin Time (s)"]) => {
            return Err(cause.into());
        }
        Some(Err(cause)) if path.is_dir() && cause.path() != path => return Err(cause.into()),
        _ => {}
    }
    let clips = read_manifest(path)?.into_iter().map(|row| {
        let clip = Clip::file(row.path, row.label);
        let group = Some(row.group).filter(|group| *group != clip.name);
        Clip { start_s: row.start_s, end_s: row.end_s, group, fold: row.fold, ..clip }
    });
    Ok(Examples::Clips(clips.collect()))
}
