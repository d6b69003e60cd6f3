//! The examples that `--like` names: rows of event tables, and clips.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use echosift_io::{
    BACKGROUND, Event, EventTable, Location, Locator, ReadOptions, Recording, UNKNOWN, Verdict,
    find_recordings, read_events,
};

use crate::likeness::evenly;
use crate::samples::Samples;
use crate::{Error, Result};

/// The most rows of each label that are listened to, for and against.
const MOST_ROWS: usize = 128;

/// What is searched, which is also the recording of examples whose table names none.
#[derive(Clone, Copy)]
pub(crate) enum Unnamed<'a> {
    Inputs(&'a [PathBuf]),
    Memory(&'a dyn Samples),
}

/// An example, before it is listened to.
pub(super) struct Listed {
    /// `None` for the samples in memory.
    pub path: Option<PathBuf>,
    pub event: Event,
    pub wanted: bool,
}

/// The examples in a table, a folder of tables, a clip or a folder of clips.
pub(super) fn list(
    source: &Path,
    audio: Option<&Path>,
    unnamed: Unnamed<'_>,
    read: &ReadOptions,
) -> Result<Vec<Listed>> {
    let is_table = echosift_io::TableFormat::of(source).is_ok();
    match read_events(source) {
        Ok(events) if !events.is_empty() => rows(events, source, audio, unnamed),
        Ok(_) if is_table => Err(Error::Data("it has no rows to search by".into()).in_file(source)),
        Err(error) if is_table || error.path() != source => Err(error.into()),
        _ => clips(source, read),
    }
}

/// Each recording whole. In a folder, the folder that it is in gives its label.
fn clips(source: &Path, read: &ReadOptions) -> Result<Vec<Listed>> {
    let found = find_recordings(&[source.into()]);
    found.failures.into_iter().next().map_or(Ok(()), Err)?;
    let listed = |path: PathBuf| {
        let recording = Recording::open(&path, read)?;
        let end_s = recording.info().frames.unwrap_or(0) as f64 / recording.info().rate;
        let folder =
            path.strip_prefix(source).ok().and_then(|within| within.parent()?.iter().next());
        let label = folder.map(|folder| folder.to_string_lossy().into_owned());
        let wanted = label.as_deref() != Some(BACKGROUND);
        Ok(Listed { event: Event { end_s, label, ..Event::default() }, path: Some(path), wanted })
    };
    Ok(thinned(found.files.into_iter().map(listed).collect::<Result<_>>()?))
}

fn rows(
    events: Vec<Event>,
    table: &Path,
    audio: Option<&Path>,
    unnamed: Unnamed<'_>,
) -> Result<Vec<Listed>> {
    let reviewed = events.iter().any(|event| event.verdict.is_some());
    let listed = |mut event: Event| {
        let is_background = event.label.as_deref() == Some(BACKGROUND);
        let wanted = match event.verdict {
            Some(Verdict::Rejected) => false,
            Some(Verdict::Accepted) => !is_background,
            None if !reviewed => !is_background,
            _ => return None,
        };
        event.label.take_if(|label| label == UNKNOWN);
        Some(Listed { path: None, event, wanted })
    };
    let mut all = thinned(events.into_iter().filter_map(listed).collect());
    let mut names: Vec<String> = all.iter().map(|listed| listed.event.file.clone()).collect();
    names.sort();
    names.dedup();
    let found =
        Locator::new(table, audio).find_all(&Vec::from_iter(names.iter().map(String::as_str)));
    for (name, location) in names.iter().zip(found) {
        let path = match location {
            Location::Missing(error) if audio.is_none() => {
                elsewhere(name, table, unnamed)?.ok_or(error)?
            }
            location => Some(location.required()?),
        };
        all.iter_mut().filter(|it| it.event.file == *name).for_each(|it| it.path.clone_from(&path));
    }
    Ok(all)
}

/// The recording of a `name` that its table does not lead to, or `Some(None)` for the samples in
/// memory. Examples are often in what is searched, and a table is often named after its recording.
fn elsewhere(name: &str, table: &Path, unnamed: Unnamed<'_>) -> Result<Option<Option<PathBuf>>> {
    let inputs = if let Unnamed::Inputs(inputs) = unnamed { inputs } else { &[] };
    let among_inputs = |name: &str| {
        let mut found = inputs
            .iter()
            .filter_map(|input| Locator::new(table, Some(input)).find(name).required().ok());
        found.next().filter(|_| found.next().is_none())
    };
    if !name.is_empty() {
        return Ok(among_inputs(name).map(Some));
    }
    let namesake = EventTable::read_all(table)?.remove(0).named().recording().unwrap_or_default();
    let own =
        Locator::new(table, None).find(&namesake).optional()?.or_else(|| among_inputs(&namesake));
    Ok(match (own, unnamed) {
        (Some(path), _) => Some(Some(path)),
        (None, Unnamed::Memory(_)) => Some(None),
        (None, Unnamed::Inputs(_)) => among_inputs("").filter(|_| inputs.len() == 1).map(Some),
    })
}

fn thinned(all: Vec<Listed>) -> Vec<Listed> {
    let mut sorts = BTreeMap::<_, Vec<Listed>>::new();
    all.into_iter()
        .for_each(|it| sorts.entry((it.event.label.clone(), it.wanted)).or_default().push(it));
    sorts.into_values().flat_map(|sort| evenly(sort, MOST_ROWS)).collect()
}
