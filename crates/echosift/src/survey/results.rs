//! What units of work give, and the tables that are made of it.

use std::io::Write;
use std::path::{Path, PathBuf};

use echosift_io::{Event, EventWriter, RavenStyle, TableFormat, TableWriter};
use serde::{Deserialize, Serialize};

use super::Effort;
use crate::error::failure;
use crate::levels::Levels;
use crate::recognize::Label;
use crate::track::Point;
use crate::{Error, Result};

/// The results of one unit of work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// The unit's number.
    pub unit: usize,
    /// What a detection found.
    pub events: Vec<Event>,
    /// How many more events a model took for background.
    pub background: usize,
    /// What a classification found.
    pub labels: Vec<Label>,
    /// What was measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<Levels>,
    /// Where the tracks were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub points: Vec<Point>,
    /// What was analysed, and what could not be.
    pub effort: Vec<Effort>,
}

/// The kind of a survey's table, with its optional columns. A journal tells the kinds apart by the
/// name of the field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Columns {
    /// [`Batch::events`].
    Events {
        /// Those that not every event table has.
        event_columns: Vec<String>,
    },
    /// [`Batch::levels`].
    Levels {
        /// Those that not every table of levels has.
        level_columns: Vec<String>,
    },
    /// [`Batch::points`].
    Tracks {
        /// Those that not every table of tracks has.
        track_columns: Vec<String>,
    },
    /// [`Batch::labels`].
    Labels {},
}

impl Columns {
    /// What messages call the table.
    pub(super) fn content(&self) -> &'static str {
        match self {
            Self::Events { .. } => "a table of detections",
            Self::Levels { .. } => "a table of levels",
            Self::Tracks { .. } => "a table of tracks",
            Self::Labels {} => "a table of labels",
        }
    }
}

/// `table` with `suffix` after its extension, so that two tables never share a file beside them.
pub(super) fn beside(table: &Path, suffix: &str) -> PathBuf {
    let mut name = table.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Whether a table's times depend on which files it covers.
pub(super) fn needs_layout(format: TableFormat) -> bool {
    matches!(format, TableFormat::Raven | TableFormat::Audacity)
}

/// How a survey whose inputs were named from `folder` is written for Raven.
pub(super) fn raven_style(folder: Option<&str>) -> RavenStyle {
    RavenStyle { folder: folder.map(PathBuf::from), ..RavenStyle::default() }
}

/// The current folder, from which the inputs are named.
pub(super) fn working_folder() -> Option<String> {
    std::env::current_dir().ok().map(|folder| echosift_io::name_of(&folder))
}

enum Table<W: Write> {
    Events(EventWriter<W>),
    /// Labels as Raven's selections or Audacity's labels.
    Regions(EventWriter<W>),
    Labels(TableWriter<W>),
    /// With its optional columns.
    Levels(TableWriter<W>, Vec<String>),
    Tracks(TableWriter<W>, Vec<String>),
}

/// A table of events, labels or levels that is being written.
pub(super) struct Rows<W: Write> {
    table: Table<W>,
    /// What errors call the destination.
    name: PathBuf,
}

impl<W: Write> Rows<W> {
    pub fn new(
        writer: W,
        name: impl Into<PathBuf>,
        format: TableFormat,
        columns: &Columns,
        layout: &[(String, f64)],
        style: RavenStyle,
    ) -> Result<Self> {
        let table = match columns {
            Columns::Levels { .. } | Columns::Tracks { .. } if needs_layout(format) => {
                let advice = "holds no selections; write it as .csv, .tsv, .jsonl or .parquet";
                return Err(Error::Usage(format!("{} {advice}", columns.content()).into()));
            }
            Columns::Tracks { track_columns: names } => {
                let table = TableWriter::new(writer, format, Point::columns(names));
                table.map(|table| Table::Tracks(table, names.clone()))
            }
            Columns::Levels { level_columns: names } => {
                let table = TableWriter::new(writer, format, Levels::columns(names));
                table.map(|table| Table::Levels(table, names.clone()))
            }
            Columns::Events { event_columns: names } => {
                EventWriter::styled(writer, format, names, layout, style).map(Table::Events)
            }
            Columns::Labels {} if needs_layout(format) => {
                let names = ["label", "nearest", "probability"];
                EventWriter::styled(writer, format, &names, layout, style).map(Table::Regions)
            }
            Columns::Labels {} => {
                TableWriter::new(writer, format, Label::columns()).map(Table::Labels)
            }
        };
        let name = name.into();
        Ok(Self { table: table.map_err(failure(&name))?, name })
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        let mut labels = batch.labels.iter();
        match &mut self.table {
            Table::Events(table) => batch.events.iter().try_for_each(|event| table.write(event)),
            Table::Regions(table) => labels.try_for_each(|label| table.write(&region(label))),
            Table::Labels(table) => labels.try_for_each(|label| table.write(&label.cells())),
            Table::Tracks(table, columns) => {
                batch.points.iter().try_for_each(|it| table.write(&it.cells(columns)))
            }
            Table::Levels(table, columns) => batch
                .levels
                .iter()
                .flat_map(|it| it.rows(columns))
                .try_for_each(|row| table.write(&row)),
        }
        .map_err(failure(&self.name))
    }

    pub fn flush(&mut self) -> Result<()> {
        match &mut self.table {
            Table::Events(table) | Table::Regions(table) => table.flush(),
            Table::Labels(table) | Table::Levels(table, _) | Table::Tracks(table, _) => {
                table.flush()
            }
        }
        .map_err(failure(&self.name))
    }

    pub fn finish(self) -> Result<W> {
        match self.table {
            Table::Events(table) | Table::Regions(table) => table.finish(),
            Table::Labels(table) | Table::Levels(table, _) | Table::Tracks(table, _) => {
                table.finish()
            }
        }
        .map_err(failure(&self.name))
    }
}

fn region(label: &Label) -> Event {
    let Label { file, start_s, end_s, label, nearest, probability } = label.clone();
    let (label, nearest, probability) = (Some(label), Some(nearest), Some(probability));
    Event { file, start_s, end_s, label, nearest, probability, ..Event::default() }
}
