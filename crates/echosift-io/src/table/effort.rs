//! Effort: the stretches of recordings that were annotated or analysed in full.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::inputs::{END, FILE, START, instant, interval};
use super::{Row, Table, key};
use crate::Result;

/// No recording lasts this long, some 30 years. A larger time is a date, or a mistake.
pub const LONGEST_S: f64 = 1e9;

/// The column in which a table that a browser saved, in any folder, names its effort table.
pub const EFFORT_TABLE: &str = "effort_table";

/// A stretch of a recording that was annotated or analysed in full.
#[derive(Clone, Debug, PartialEq)]
pub struct Effort {
    /// The recording.
    pub file: String,
    /// The start of the stretch, in seconds.
    pub start_s: f64,
    /// Its end.
    pub end_s: f64,
}

/// A row of an effort table: a survey's, or a plain `file,start_s,end_s`.
#[derive(Clone, Debug, PartialEq)]
pub struct EffortRow {
    /// Its stretch.
    pub stretch: Effort,
    /// Whether the stretch counts.
    pub analysed: bool,
    /// Its start by the recorder's clock.
    pub start_utc: Option<Timestamp>,
    /// Whether nothing named that clock's zone.
    pub zone_assumed: bool,
    /// Whether a survey wrote the row, so that a missing time means a recording with no clock.
    pub surveyed: bool,
    /// Why it could not be analysed.
    pub failure: Option<String>,
}

/// Where the effort of a survey that was saved as `table` is.
pub fn effort_path(table: &Path) -> PathBuf {
    let mut name = table.as_os_str().to_owned();
    name.push(".effort.csv");
    name.into()
}

/// The effort table beside `table`, or beside the table of which it is the reviewed copy.
pub fn effort_beside(table: &Path) -> Option<PathBuf> {
    let original = table.with_extension("");
    let is_reviewed = original.extension().is_some_and(|it| it == "reviewed");
    let endings =
        ["csv", "tsv", "txt", "jsonl", "ndjson", "parquet"].into_iter().filter(|_| is_reviewed);
    let tables = [table.into()].into_iter().chain(endings.map(|it| original.with_extension(it)));
    tables.map(|table| effort_path(&table)).find(|path| path.is_file())
}

/// Reads an effort table as it is, and gives its column of files.
pub fn read_effort_table(path: impl AsRef<Path>) -> Result<(Table, usize)> {
    let table = Table::read(path, &[FILE, START, END])?;
    let file = table.require(FILE)?;
    Ok((table, file))
}

/// Reads every row of an effort table.
pub fn read_effort_rows(path: impl AsRef<Path>) -> Result<Vec<EffortRow>> {
    let (table, file) = read_effort_table(path)?;
    let (start, end) = (table.require(START)?, table.require(END)?);
    let [utc, zone, outcome, note] =
        ["start_utc", "zone", "outcome", "note"].map(|name| table.column(&[name]));
    let read = |row: Row<'_>| {
        let says = |column, word| row.text(column).is_some_and(|it| key(it) == word);
        let analysed =
            row.text(outcome).is_none() || says(outcome, "analysed") || says(outcome, "analyzed");
        let (start_s, end_s) = match analysed {
            true => interval(row, start, end)?,
            false => (row.number(start)?.unwrap_or(0.0), row.number(end)?.unwrap_or(0.0)),
        };
        if start_s.abs().max(end_s) > LONGEST_S {
            return Err(row.error("times must count seconds from the start of the recording"));
        }
        row.required_text(file)?;
        Ok(EffortRow {
            stretch: Effort { file: row.path(file).unwrap_or_default().into(), start_s, end_s },
            analysed,
            start_utc: row.parsed(utc, instant, "is not a time such as 2024-03-01T12:00:00Z")?,
            zone_assumed: says(zone, "assumed"),
            surveyed: outcome.is_some(),
            failure: says(outcome, "failed").then(|| row.text(note).unwrap_or_default().into()),
        })
    };
    table.rows().map(read).collect()
}

/// Reads `file,start_s,end_s`. In a survey's effort, only rows whose `outcome` is `analysed` count.
pub fn read_effort(path: impl AsRef<Path>) -> Result<Vec<Effort>> {
    let rows = read_effort_rows(path)?.into_iter();
    Ok(rows.filter(|row| row.analysed).map(|row| row.stretch).collect())
}
