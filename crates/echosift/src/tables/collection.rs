//! Several event tables with their effort, and the recordings that they speak of, each once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use echosift_io::{
    EffortRow, Event, EventTable, Info, Location, Locator, NameParts, ReadOptions, Recording,
    message, name_of, read_effort_rows,
};
use jiff::Timestamp;
use rayon::prelude::*;

use super::warn_past_end;
use crate::namesakes::Names;
use crate::{Error, Progress, Result};

/// One recording, and what the tables say of it.
#[derive(Default)]
pub struct Listed {
    /// As a table spells it, or a longer name if another recording has that.
    pub name: String,
    /// Its file, if that was found.
    pub path: Option<PathBuf>,
    /// Its header, if that was needed and could be read.
    pub info: Option<Box<Info>>,
    /// The place of the first source that names it.
    pub(super) source: usize,
    /// Its rows of effort that were analysed.
    pub effort: Vec<EffortRow>,
    /// The start of its last event.
    pub latest_s: Option<f64>,
    /// The start of one of its events, in the file and by the clock.
    pub dated: Option<(f64, Timestamp)>,
}

impl Listed {
    /// Its length, if its header was read.
    pub fn seconds(&self) -> Option<f64> {
        self.info.as_ref().and_then(|info| Some(info.frames? as f64 / info.rate))
    }

    /// How far its effort reaches.
    pub fn analysed_to_s(&self) -> Option<f64> {
        self.effort.iter().map(|row| row.stretch.end_s).reduce(f64::max)
    }
}

/// A table that the user named, or a folder of them.
pub(super) struct Source {
    pub path: PathBuf,
    pub tables: Vec<EventTable>,
    /// The effort tables, each with what goes before its names.
    pub efforts: Vec<(PathBuf, String)>,
    /// The recording of each name in the tables and the effort.
    pub places: HashMap<String, usize>,
}

#[derive(Default)]
pub(super) struct Collection {
    pub sources: Vec<Source>,
    /// Those of the effort first, in its order.
    pub recordings: Vec<Listed>,
    /// Each recording's true path or, if it is missing, its name from its table's folder.
    identities: HashMap<PathBuf, usize>,
}

/// A name in a table's events, with what is noted of it.
type Mention = (String, Option<f64>, Option<(f64, Timestamp)>);

impl Collection {
    /// Reads the tables, with `effort` or else the effort beside each. `visit` sees every event.
    pub fn read(
        paths: &[PathBuf],
        effort: Option<&Path>,
        audio: Option<&Path>,
        progress: &dyn Progress,
        mut visit: impl FnMut(&Event),
    ) -> Result<Self> {
        Error::require(&[(!paths.is_empty(), "no table is given")])?;
        let mut collection = Self::default();
        for path in paths {
            let mut tables = EventTable::read_all(path)?;
            if paths.len() > 1 {
                tables = tables.into_iter().map(EventTable::named).collect();
            }
            let beside = |it: &EventTable| Some((it.effort()?, it.prefix().into()));
            let mut efforts: Vec<_> = match effort {
                Some(effort) => vec![(effort.into(), String::new())],
                None => tables.iter().filter_map(beside).collect(),
            };
            efforts.dedup();
            let mentions = mentions(&tables, &mut visit)?;
            let source = Source { path: path.clone(), tables, efforts, places: HashMap::new() };
            collection.add(source, mentions, audio).map_err(|error| error.in_file(path))?;
            progress.step(0)?;
        }
        collection.part_namesakes(progress);
        Ok(collection)
    }

    fn add(
        &mut self,
        mut source: Source,
        mentions: Vec<Mention>,
        audio: Option<&Path>,
    ) -> Result<()> {
        let mut rows = Vec::new();
        for (effort, prefix) in &source.efforts {
            for mut row in read_effort_rows(effort)?.into_iter().filter(|row| row.analysed) {
                row.stretch.file.insert_str(0, prefix);
                rows.push(row);
            }
        }
        let spellings: Vec<String> = rows.iter().map(|row| row.stretch.file.clone()).collect();
        let mut names = Names::default();
        let of_effort = names.number(spellings.iter().map(String::as_str))?;
        let of_events = names.number(mentions.iter().map(|(name, ..)| name.as_str()))?;

        let locator = Locator::new(&source.path, audio);
        let mut found = locator.find_all(&names.known);
        // A table that has left its effort's folder may spell a name in full.
        for ((name, ..), &number) in mentions.iter().zip(&of_events) {
            if matches!(found[number], Location::Missing(_)) && name != names.known[number] {
                found[number] = locator.find(name);
            }
        }
        let mut found: Vec<_> = found.into_iter().map(Some).collect();
        let mut places = vec![0; found.len()];
        for &number in of_effort.iter().chain(&of_events) {
            if let Some(location) = found[number].take() {
                places[number] =
                    self.place(names.known[number], location.optional()?, &source.path);
            }
        }
        for (row, number) in rows.into_iter().zip(of_effort) {
            source.places.insert(row.stretch.file.clone(), places[number]);
            self.recordings[places[number]].effort.push(row);
        }
        for ((name, latest_s, dated), number) in mentions.into_iter().zip(of_events) {
            let listed = &mut self.recordings[places[number]];
            listed.latest_s = listed.latest_s.into_iter().chain(latest_s).reduce(f64::max);
            listed.dated = listed.dated.or(dated);
            source.places.insert(name, places[number]);
        }
        self.sources.push(source);
        Ok(())
    }

    /// The place of the recording that `table` calls `name`, and that is at `path`.
    pub fn place(&mut self, name: &str, path: Option<PathBuf>, table: &Path) -> usize {
        let identity = match &path {
            Some(path) => path.canonicalize().unwrap_or_else(|_| path.clone()),
            None => from_table(name, table),
        };
        *self.identities.entry(identity).or_insert_with(|| {
            let source = self.sources.len();
            self.recordings.push(Listed { name: name.into(), path, source, ..Listed::default() });
            self.recordings.len() - 1
        })
    }

    /// Gives longer names to different recordings that their tables call by one.
    fn part_namesakes(&mut self, progress: &dyn Progress) {
        let mut counts = HashMap::<String, usize>::new();
        self.recordings.iter().for_each(|it| *counts.entry(it.name.clone()).or_default() += 1);
        let mut guessed = None;
        for listed in self.recordings.iter_mut().filter(|it| counts[&it.name] > 1) {
            guessed = guessed.or_else(|| listed.path.is_none().then(|| listed.name.clone()));
            let table = &self.sources[listed.source].path;
            let path = listed.path.clone().unwrap_or_else(|| from_table(&listed.name, table));
            listed.name = name_of(&path);
        }
        if let Some(name) = guessed {
            progress.advise(message![
                format!("tables in different folders name {name}, "),
                "which is not found; it is taken for a different recording in each. \
                 Give `audio` if they are the same"
            ]);
        }
    }

    /// Reads the headers that are `needed`, and those that can show a row to be past its file's end.
    pub fn open_headers(
        &mut self,
        needed: impl Fn(&Listed) -> bool + Sync,
        read: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<()> {
        progress.begin("reading headers", self.recordings.len() as u64);
        self.recordings.par_iter_mut().try_for_each(|listed| {
            let is_needed = needed(listed);
            if let Some(path) = &listed.path
                && (is_needed
                    || listed.latest_s.is_some() && listed.latest_s >= listed.analysed_to_s())
            {
                match Recording::open(path, read) {
                    Ok(recording) => listed.info = Some(recording.info().clone().into()),
                    Err(error) if is_needed => progress.advise(error.message()),
                    Err(_) => {}
                }
            }
            progress.step(1)
        })?;
        for (place, source) in self.sources.iter().enumerate() {
            let own = self.recordings.iter().filter(|listed| listed.source == place);
            let rows = own.filter_map(|it| Some((it.name.as_str(), it.latest_s?, it.seconds()?)));
            warn_past_end(&source.path, rows, progress);
        }
        Ok(())
    }

    /// Every event, with the place of its recording.
    pub fn events(&self) -> impl Iterator<Item = Result<(Event, usize)>> {
        self.sources.iter().flat_map(|source| {
            source.tables.iter().flat_map(EventTable::events).map(|event| {
                let event = event?;
                let place = source.places[&event.file];
                Ok((event, place))
            })
        })
    }

    /// All that no output may replace.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let tables = self.sources.iter().flat_map(|source| {
            let efforts = source.efforts.iter().map(|(path, _)| path.as_path());
            source.tables.iter().map(EventTable::path).chain(efforts)
        });
        tables.chain(self.recordings.iter().filter_map(|listed| listed.path.as_deref()))
    }
}

/// Where a missing recording would be.
fn from_table(name: &str, table: &Path) -> PathBuf {
    let folder = if table.is_dir() { Some(table) } else { table.parent() };
    let folder = folder.filter(|_| !NameParts::of(name).absolute).unwrap_or(Path::new(""));
    folder.join(name).components().filter(|part| *part != std::path::Component::CurDir).collect()
}

/// The names in `tables`, in the order in which they first come.
fn mentions(tables: &[EventTable], visit: &mut impl FnMut(&Event)) -> Result<Vec<Mention>> {
    let (mut mentions, mut places) = (Vec::<Mention>::new(), HashMap::new());
    let mut note = |name: String, start_s: Option<f64>, time: Option<Timestamp>| {
        let place = *places.entry(name).or_insert_with_key(|name: &String| {
            mentions.push((name.clone(), None, None));
            mentions.len() - 1
        });
        let (_, latest_s, dated) = &mut mentions[place];
        *latest_s = latest_s.iter().copied().chain(start_s).reduce(f64::max);
        *dated = dated.or(start_s.zip(time));
    };
    for table in tables {
        table.recording().into_iter().for_each(|name| note(name, None, None));
        for event in table.events() {
            let event = event?;
            visit(&event);
            note(event.file, Some(event.start_s), event.start_utc);
        }
    }
    Ok(mentions)
}
