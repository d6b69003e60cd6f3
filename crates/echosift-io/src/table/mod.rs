//! Tables in and out: typed rows in several formats, and the kinds of table that are built on them.

mod cell;
mod cells;
mod curve;
mod delimited;
mod effort;
mod events;
mod formula;
mod inputs;
mod json;
mod numbers;
mod parquet;
mod reader;
mod writer;

use std::path::Path;

pub use cell::{Cell, Column, Kind, microseconds};
pub use curve::read_calibration;
pub use effort::{
    EFFORT_TABLE, Effort, EffortRow, LONGEST_S, effort_beside, effort_path, read_effort,
    read_effort_rows, read_effort_table,
};
pub use events::{
    BACKGROUND, CHANNELS, EventTable, EventWriter, RavenStyle, SELECTION, SEQUENCE_OFFSET, UNKNOWN,
    event_columns, event_table, journal_path, read_events,
};
pub use inputs::{Example, Hydrophone, read_geometry, read_manifest};
pub(crate) use numbers::MINUS;
pub use reader::{Row, Table, read_text};
pub(crate) use reader::{TITLE_LINES, key};
use serde::{Deserialize, Serialize};
pub use writer::TableWriter;

use crate::{Error, Result};

/// The format in which a table is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum TableFormat {
    /// Comma-separated values.
    Csv,
    /// Tab-separated values.
    Tsv,
    /// A Raven selection table. Rows that are not events are tab-separated.
    Raven,
    /// An Audacity label track. Rows that are not events are tab-separated.
    Audacity,
    /// One JSON object a line.
    #[cfg_attr(feature = "clap", value(name = "jsonl"))]
    JsonLines,
    /// Apache Parquet.
    Parquet,
    /// Columns lined up for a terminal, with numbers shortened.
    Aligned,
}

impl TableFormat {
    /// The format that the name of an output asks for.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        const ENDINGS: [(&str, TableFormat); 9] = [
            (".csv", TableFormat::Csv),
            (".tsv", TableFormat::Tsv),
            (".audacity.txt", TableFormat::Audacity),
            (".labels.txt", TableFormat::Audacity),
            (".labels", TableFormat::Audacity),
            (".txt", TableFormat::Raven),
            (".jsonl", TableFormat::JsonLines),
            (".ndjson", TableFormat::JsonLines),
            (".parquet", TableFormat::Parquet),
        ];
        let name = path.as_ref().to_string_lossy().to_lowercase();
        let known = ENDINGS.iter().find(|(ending, _)| name.ends_with(ending));
        known.map(|(_, format)| *format).ok_or_else(|| {
            let endings = ".csv, .tsv, .txt (Raven), .labels.txt (Audacity), .jsonl or .parquet";
            Error::content(path, format!("a table's name must end in {endings}"))
        })
    }
}
