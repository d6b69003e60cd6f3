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

/// The optional columns of a table of events, levels or tracks. A table of labels has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Columns {
    pub event_columns: Option<Vec<String>>,
    #[serde(default)]
    pub level_columns: Option<Vec<String>>,
    #[serde(default)]
    pub track_columns: Option<Vec<String>>,
}

impl Columns {
    /// What messages call the table.
    pub fn content(&self) -> &'static str {
        match self {
            Self { event_columns: Some(_), .. } => "a table of detections",
            Self { level_columns: Some(_), .. } => "a table of levels",
            Self { track_columns: Some(_), .. } => "a table of tracks",
            _ => "a table of labels",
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
        let table = match (&columns.event_columns, &columns.level_columns, &columns.track_columns) {
            (.., Some(columns)) => {
                Error::require(&[(
                    !needs_layout(format),
                    "tracks are no selections; write them as .csv, .tsv, .jsonl or .parquet",
                )])?;
                let table = TableWriter::new(writer, format, Point::columns(columns));
                table.map(|table| Table::Tracks(table, columns.clone()))
            }
            (_, Some(columns), _) => {
                Error::require(&[(
                    !needs_layout(format),
                    "levels are no selections; write them as .csv, .tsv, .jsonl or .parquet",
                )])?;
                let table = TableWriter::new(writer, format, Levels::columns(columns));
                table.map(|table| Table::Levels(table, columns.clone()))
            }
            (Some(columns), ..) => {
                EventWriter::styled(writer, format, columns, layout, style).map(Table::Events)
            }
            _ if needs_layout(format) => {
                let columns = ["label", "nearest", "probability"];
                EventWriter::styled(writer, format, &columns, layout, style).map(Table::Regions)
            }
            _ => TableWriter::new(writer, format, Label::columns()).map(Table::Labels),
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
