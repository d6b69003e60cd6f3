//! Tables in and out: typed rows in several formats, and the kinds of table that are built on them.

mod cell;
mod columnar;
mod formula;
mod inputs;
mod numbers;
mod read_events;
mod reader;
mod write_events;
mod writer;

use std::path::Path;

pub use cell::{Cell, Column, Kind, microseconds};
pub use inputs::{Effort, Example, Hydrophone, read_effort, read_geometry, read_manifest};
pub(crate) use numbers::MINUS;
pub use read_events::read_events;
pub use reader::{Row, Table};
pub(crate) use reader::{TITLE_LINES, key};
use serde::{Deserialize, Serialize};
pub use write_events::{EventWriter, event_columns, event_table};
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
