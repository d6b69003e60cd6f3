//! Joins event tables and writes them in any format, with their columns and effort.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use echosift_io::{
    Cell, Channel, Column, Event, EventTable, EventWriter, Kind, Location, Locator, Output,
    RavenStyle, ReadOptions, SELECTION, SEQUENCE_OFFSET, TableFormat, TableWriter, Target,
    effort_path, message, name_of, read_effort_table,
};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::collection::{Collection, Listed};
use crate::error::failure;
use crate::{Error, Progress, Result, output_format};

/// The column that keeps a selection's number when joining gives it a new one.
const FORMER_SELECTION: &str = "Former Selection";

/// How to convert tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default)]
pub struct ConvertOptions {
    /// The table's format, if not by its extension.
    #[cfg_attr(feature = "clap", arg(long, value_enum))]
    pub format: Option<TableFormat>,

    /// The folder of the recordings, or the only one, if the tables do not lead to them.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FOLDER"))]
    pub audio: Option<PathBuf>,

    /// How to read the recordings, whose lengths a Raven table needs.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub read: ReadOptions,
}

/// What a conversion wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Converted {
    /// The table.
    pub path: PathBuf,
    /// Its events.
    pub rows: usize,
    /// The effort table, if the inputs had any.
    pub effort: Option<PathBuf>,
}

impl fmt::Display for Converted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.rows == 1 { "" } else { "s" };
        write!(f, "{}: {} row{plural}", self.path.display(), self.rows)?;
        self.effort.iter().try_for_each(|effort| write!(f, ", with effort in {}", effort.display()))
    }
}

/// What the rows say of their place in Raven, and whether that still holds once they are joined.
#[derive(Default)]
struct Numbering {
    rows: usize,
    /// A hash of each selection's number and channel. One selection has a row for each channel.
    selections: HashSet<u64>,
    /// Each file's start in the sequence, in whole milliseconds, since Raven rounds its times.
    offsets: HashMap<String, i64>,
    offsets_clash: bool,
}

impl Numbering {
    fn note(&mut self, event: &Event) {
        self.rows += 1;
        let channel = if let Channel::Number(number) = event.channel { number } else { 1 };
        let number = event.extra(SELECTION).filter(|text| text.parse::<u64>().is_ok());
        self.selections.extend(number.map(|it| xxh3_64_with_seed(it.as_bytes(), channel as u64)));
        let offset = event.extra(SEQUENCE_OFFSET).map_or(Ok(0.0), str::parse::<f64>);
        self.offsets_clash |= offset.is_err();
        let offset = (offset.unwrap_or(0.0) * 1e3).round() as i64;
        match self.offsets.get(&event.file) {
            Some(known) => self.offsets_clash |= known.abs_diff(offset) > 2,
            None => drop(self.offsets.insert(event.file.clone(), offset)),
        }
    }

    /// Whether some file is not the first, and each has a place of its own.
    fn has_sequence(&self) -> bool {
        let distinct: HashSet<_> = self.offsets.values().collect();
        !self.offsets_clash
            && distinct.len() == self.offsets.len()
            && distinct.iter().any(|it| **it != 0)
    }
}

/// Writes the events of `tables`, each a file or a folder of them, as one table with their effort.
pub fn convert(
    tables: &[PathBuf],
    target: impl Into<Target>,
    options: &ConvertOptions,
    progress: &dyn Progress,
) -> Result<Converted> {
    options.read.validate().map_err(Error::Usage)?;
    let target = target.into().holding("a converted table");
    let format = options.format_for(target.path())?;
    Rewrite::read(tables, options, progress)?.save(target, format, None, progress)
}

impl ConvertOptions {
    pub(super) fn format_for(&self, path: &Path) -> Result<TableFormat> {
        let by_name = || output_format(path);
        self.format.map_or_else(by_name, Ok)
    }
}

/// A column to add or replace, and its text in each row.
pub(super) type Added<'a> = Option<(&'a str, &'a dyn Fn(usize) -> String)>;

/// Tables that have been read, to be written again as one.
pub(super) struct Rewrite {
    pub all: Collection,
    numbering: Numbering,
    read: ReadOptions,
}

impl Rewrite {
    pub fn read(
        tables: &[PathBuf],
        options: &ConvertOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (mut numbering, audio) = (Numbering::default(), options.audio.as_deref());
        let all = Collection::read(tables, None, audio, progress, |event| numbering.note(event))?;
        Ok(Self { all, numbering, read: options.read.clone() })
    }

    /// Writes the rows to `output`, whose recordings are named as from the table at `path`.
    pub fn write<W: Write>(
        &mut self,
        output: W,
        path: &Path,
        format: TableFormat,
        added: Added<'_>,
        progress: &dyn Progress,
    ) -> Result<W> {
        let Self { all, numbering, read } = self;
        let own_sequence = numbering.has_sequence() && each_table(all).count() == 1;
        let joins = format == TableFormat::Raven && all.recordings.len() > 1 && !own_sequence;
        all.open_headers(|_| joins, read, progress)?;
        rename(all, path, format);
        let layout = if joins { layout(all)? } else { Vec::new() };

        let mut seen = HashSet::new();
        let mut columns: Vec<String> = each_table(all).flat_map(EventTable::columns).collect();
        let renumbers = format == TableFormat::Raven && numbering.selections.len() < numbering.rows;
        columns.extend(
            (renumbers && columns.iter().any(|it| it == SELECTION))
                .then(|| FORMER_SELECTION.into()),
        );
        columns.extend(added.map(|(name, _)| name.into()));
        columns
            .retain(|name| (own_sequence || name != SEQUENCE_OFFSET) && seen.insert(name.clone()));
        let writer = EventWriter::styled(output, format, &columns, &layout, raven_style(all));
        let mut writer = writer.map_err(failure(path))?;
        progress.begin("writing", numbering.rows as u64);
        for (row, event) in all.events().enumerate() {
            let (mut event, place) = event?;
            event.file.clone_from(&all.recordings[place].name);
            if renumbers {
                let numbers = event.extra.iter_mut().filter(|(name, _)| name == SELECTION);
                numbers.for_each(|(name, _)| *name = FORMER_SELECTION.into());
            }
            if let Some((column, text)) = added {
                event.extra.retain(|(name, _)| name != column);
                event.extra.push((column.into(), text(row)));
            }
            writer.write(&event).map_err(failure(path))?;
            if row % 4096 == 4095 {
                progress.step(4096)?;
            }
        }
        writer.finish().map_err(failure(path))
    }

    /// Saves the rows, with their effort beside them.
    pub fn save(
        &mut self,
        target: Target,
        format: TableFormat,
        added: Added<'_>,
        progress: &dyn Progress,
    ) -> Result<Converted> {
        let path = target.path().to_owned();
        let output = Output::create(target.clone(), self.all.inputs())?;
        let table = self.write(output, &path, format, added, progress)?;

        let beside = target.at(effort_path(&path)).holding("the effort of a converted table");
        let effort = write_effort(&self.all, beside.clone(), progress)?;
        let written = effort.as_ref().map(|effort| effort.path().to_owned());
        // The effort of an earlier table must not pass for this one's.
        let is_stale = effort.is_none() && beside.path().is_file();
        if is_stale {
            Output::create(beside.clone(), self.all.inputs())?;
        }
        Output::finish_all(effort.into_iter().chain([table]))?;
        if is_stale {
            fs::remove_file(beside.path()).map_err(failure(beside.path()))?;
        }
        Ok(Converted { path, rows: self.numbering.rows, effort: written })
    }
}

fn each_table(all: &Collection) -> impl Iterator<Item = &EventTable> {
    all.sources.iter().flat_map(|source| &source.tables)
}

/// That of the tables, if all came from Raven and are alike.
fn raven_style(all: &Collection) -> RavenStyle {
    let names_files = all.recordings.iter().any(|listed| !listed.name.is_empty());
    let mut styles = each_table(all).map(EventTable::raven_style);
    let first = styles.next().flatten().filter(|first| styles.all(|it| it.as_ref() == Some(first)));
    RavenStyle { names_files, ..first.unwrap_or_default() }
}

/// Gives its whole path to each recording whose name would not lead to it from the new `table`.
fn rename(all: &mut Collection, table: &Path, format: TableFormat) {
    let locator = Locator::new(table, None);
    for listed in &mut all.recordings {
        let Some(path) = &listed.path else { continue };
        let leads_there = || match locator.find(&listed.name) {
            Location::Found(found) => {
                found.canonicalize().ok() == path.canonicalize().ok()
                    && found.file_name() == Path::new(&listed.name).file_name()
            }
            _ => false,
        };
        if format == TableFormat::Raven || !leads_there() {
            listed.name = name_of(&std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        }
    }
}

/// Each recording with its length: those of the effort in its order, and then the others by name.
fn layout(all: &Collection) -> Result<Vec<(String, f64)>> {
    let mut order: Vec<&Listed> = all.recordings.iter().collect();
    order.sort_by_key(|listed| (listed.source, listed.effort.is_empty().then_some(&listed.name)));
    let entry = |listed: &Listed| {
        let seconds = listed.seconds().or(listed.analysed_to_s()).ok_or_else(|| {
            let cause = message![
                format!(
                    "Raven's times run along the recordings, so it needs the length of \
                 {}; ",
                    listed.name
                ),
                "name its folder with `audio`"
            ];
            Error::Data(cause).in_file(&all.sources[listed.source].path)
        })?;
        Ok((listed.name.clone(), seconds))
    };
    order.into_iter().map(entry).collect()
}

/// The effort tables as one, with every column and row, unless there are none.
fn write_effort(
    all: &Collection,
    target: Target,
    progress: &dyn Progress,
) -> Result<Option<Output>> {
    let mut efforts = Vec::new();
    for source in &all.sources {
        for (path, prefix) in &source.efforts {
            efforts.push((read_effort_table(path)?, prefix, source));
        }
    }
    if efforts.is_empty() {
        return Ok(None);
    }
    for source in all.sources.iter().filter(|source| source.efforts.is_empty()) {
        let table = source.path.display();
        progress
            .warn(&format!("{table} has no effort beside it, so the joined effort lacks its part"));
    }
    let mut headings = vec!["file"];
    for ((table, file), ..) in &efforts {
        for (column, heading) in table.headings().iter().enumerate() {
            let is_new = column != *file && !headings.contains(&heading.as_str());
            headings.extend(is_new.then_some(heading.as_str()));
        }
    }
    let path = target.path().to_owned();
    let columns = headings.iter().map(|heading| Column::new(*heading, Kind::Text)).collect();
    let writer = TableWriter::new(Output::create(target, all.inputs())?, TableFormat::Csv, columns);
    let mut writer = writer.map_err(failure(&path))?;
    for ((table, file), prefix, source) in &efforts {
        let columns: Vec<_> =
            headings[1..].iter().map(|heading| table.column(&[heading])).collect();
        for row in table.rows() {
            let name = format!("{prefix}{}", row.path(*file).unwrap_or_default());
            let name = source.places.get(&name).map_or(&name, |at| &all.recordings[*at].name);
            let cells =
                [name.into()].into_iter().chain(columns.iter().map(|at| row.text(*at).into()));
            writer.write(&Vec::<Cell>::from_iter(cells)).map_err(failure(&path))?;
        }
    }
    Ok(Some(writer.finish().map_err(failure(&path))?))
}
