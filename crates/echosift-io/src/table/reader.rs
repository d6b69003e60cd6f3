//! Reads a table as people save it: any common separator, a title above the header, empty rows,
//! headings in any letter case. JSON Lines are read as a table too.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::formula::unguard;
use super::numbers::Marks;
use crate::{Error, Result, limits};

/// Lines that may stand above the header.
pub(crate) const TITLE_LINES: usize = 100;
const SEPARATORS: [u8; 4] = *b",\t;|";

/// The text of a table, in UTF-8 or in what its byte order mark says.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| match file.metadata()?.len() {
        length if length > limits::TABLE_BYTES => Ok(length),
        _ => Ok(file.take(limits::TABLE_BYTES + 1).read_to_end(&mut bytes)? as u64),
    });
    if read.map_err(|cause| Error::system(path, cause))? > limits::TABLE_BYTES {
        return Err(Error::content(
            path,
            format!("the table is larger than the limit of {} bytes", limits::TABLE_BYTES),
        ));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.starts_with(b"PAR1") => {
            Err(Error::content(path, "Parquet is written but not read; use CSV or JSON Lines"))
        }
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::content(path, "this is not UTF-8 text; save the table as \"CSV UTF-8\"")),
    }
}

/// The lines of `text` with their numbers, whether they end in LF, CRLF or CR.
pub(super) fn numbered_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    (1..).zip(text.split('\n').flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r')))
}

/// A heading without its letter case, spaces and punctuation.
pub(crate) fn key(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// One spelling for names that look the same: macOS stores accents apart from their letters, and
/// text from web pages has no-break spaces.
pub(super) fn normal_name(name: &str) -> String {
    if name.is_ascii() { name.into() } else { name.replace('\u{a0}', " ").nfc().collect() }
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    // Text in memory, with rows of any length, cannot fail to parse.
    builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
}

/// A table in memory.
pub struct Table {
    path: PathBuf,
    headings: Vec<String>,
    keys: Vec<String>,
    /// Each row with its line in the file.
    rows: Vec<(u64, StringRecord)>,
    /// Whether cells are as they were meant, as in JSON, with no padding or guard to take off.
    exact: bool,
    marks: Vec<Marks>,
}

impl Table {
    /// Reads a table that has each of the `required` columns, under any one of its names. They tell
    /// the header from the lines above it.
    pub fn read(path: impl AsRef<Path>, required: &[&[&str]]) -> Result<Self> {
        Self::parse(path.as_ref(), &read_text(path.as_ref())?, required)
    }

    pub(super) fn parse(path: &Path, text: &str, required: &[&[&str]]) -> Result<Self> {
        let table = match text.trim_start().chars().next() {
            None => return Err(Error::content(path, "the file is empty")),
            Some('{') => Self::json_lines(path, text)?,
            _ => Self::delimited(path, text, required)?,
        };
        for names in required {
            table.require(names)?;
        }
        Ok(table)
    }

    pub(super) fn new(
        path: &Path,
        headings: Vec<String>,
        rows: Vec<(u64, StringRecord)>,
        separator: Option<u8>,
    ) -> Self {
        // Without a comma in any cell, there is nothing to decide.
        let commas = rows.iter().any(|(_, row)| row.as_slice().contains(','));
        let marks = match separator.filter(|_| commas) {
            Some(separator) => {
                Marks::of_columns(rows.iter().map(|(_, row)| row), headings.len(), separator)
            }
            None => vec![Marks::default(); headings.len()],
        };
        let keys = headings.iter().map(|heading| key(heading)).collect();
        Self { path: path.into(), headings, keys, rows, exact: separator.is_none(), marks }
    }

    fn delimited(path: &Path, text: &str, required: &[&[&str]]) -> Result<Self> {
        // The header is the first line that names the most required columns, and then has the most cells.
        let mut best = (0, 0, 1, text, b',');
        for (number, line) in numbered_lines(text).take(TITLE_LINES) {
            let rest = &text[line.as_ptr() as usize - text.as_ptr() as usize..];
            for separator in SEPARATORS {
                let cells = records(line, separator).next().unwrap_or_default();
                let keys: Vec<String> = cells
                    .iter()
                    .take(limits::TABLE_COLUMNS)
                    .map(key)
                    .filter(|key| !key.is_empty())
                    .collect();
                let named = required
                    .iter()
                    .filter(|names| names.iter().any(|name| keys.contains(&key(name))))
                    .count();
                if (named, keys.len()) > (best.0, best.1) {
                    best = (named, keys.len(), number, rest, separator);
                }
            }
            if best.0 == required.len() && best.1 > 0 {
                break;
            }
        }
        let (.., first_line, body, separator) = best;
        let mut records = records(body, separator);
        let header = records.next().unwrap_or_default();
        check_width(path, header.len())?;
        let headings: Vec<String> =
            header.iter().map(|heading| unguard(heading.trim()).into()).collect();
        let mut lines = numbered_lines(body)
            .map(|(number, line)| (number, line.as_ptr() as usize - body.as_ptr() as usize))
            .peekable();
        let mut rows = Vec::new();
        for record in records {
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let start = body.len() - body[start..].trim_start_matches(['\r', '\n']).len();
            while lines.next_if(|(_, offset)| *offset < start).is_some() {}
            let line = first_line - 1 + lines.peek().map_or(1, |(number, _)| *number);
            // A quote that is never closed swallows every row after it.
            if record
                .iter()
                .next_back()
                .is_some_and(|cell| cell.contains(['\n', '\r']) && body.ends_with(cell))
            {
                return Err(Error::content(
                    path,
                    format!("line {line} opens a quote and never closes it"),
                ));
            }
            let filled = |cell: &str| !cell.trim().is_empty();
            if record.iter().skip(header.len()).any(filled) {
                let cause = format!(
                    "line {line} has more cells than the header; a value with a {:?} in it needs quotes",
                    char::from(separator)
                );
                return Err(Error::content(path, cause));
            }
            // Tables that were joined end to end repeat their header.
            if record.iter().any(filled) && record != header {
                rows.push((line, record));
            }
        }
        rows.pop_if(|(_, last)| matches!(key(&last[0]).as_str(), "total" | "totals" | "sum"));
        Ok(Self::new(path, headings, rows, Some(separator)))
    }

    fn json_lines(path: &Path, text: &str) -> Result<Self> {
        fn spelled(value: Value) -> String {
            match value {
                Value::Null => String::new(),
                Value::String(text) => text,
                Value::Array(items)
                    if items.iter().all(|item| item.is_number() || item.is_null()) =>
                {
                    items.iter().map(Value::to_string).collect::<Vec<_>>().join(" ")
                }
                other => other.to_string(),
            }
        }
        let (mut headings, mut places, mut rows) = (Vec::new(), HashMap::new(), Vec::new());
        for (line, text) in numbered_lines(text).filter(|(_, text)| !text.trim().is_empty()) {
            let object: serde_json::Map<String, Value> =
                serde_json::from_str(text).map_err(|cause| {
                    Error::content(
                        path,
                        format!("line {line} is not a JSON object (at column {})", cause.column()),
                    )
                })?;
            let mut cells = Vec::new();
            for (name, value) in object {
                let place = *places.entry(name).or_insert_with_key(|name| {
                    headings.push(name.clone());
                    headings.len() - 1
                });
                cells.resize(cells.len().max(place + 1), String::new());
                cells[place] = spelled(value);
            }
            check_width(path, headings.len())?;
            rows.push((line, cells.into()));
        }
        Ok(Self::new(path, headings, rows, None))
    }

    /// The headings, as the file spells them.
    pub fn headings(&self) -> &[String] {
        &self.headings
    }

    /// The column under the first of `names` that the table has, in any case and punctuation.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| {
            let (exact, wanted) =
                (self.headings.iter().position(|heading| heading == name), key(name));
            exact.or_else(|| self.keys.iter().position(|key| *key == wanted))
        })
    }

    /// Like [`column`](Self::column), for a column that must be there, and only once.
    pub fn require(&self, names: &[&str]) -> Result<usize> {
        let cause = match self.column(names) {
            Some(column) if self.headings[column + 1..].contains(&self.headings[column]) => {
                format!("two columns are named {}", self.headings[column])
            }
            Some(column) => return Ok(column),
            None => {
                let found: String = self.headings.join(", ").chars().take(200).collect();
                format!("the table has no column {}; its header reads {found:?}", names[0])
            }
        };
        Err(Error::content(&self.path, cause))
    }

    /// The rows that are not empty.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.rows.iter().map(|(line, cells)| Row { table: self, line: *line, cells })
    }
}

fn check_width(path: &Path, columns: usize) -> Result<()> {
    if columns <= limits::TABLE_COLUMNS {
        return Ok(());
    }
    Err(Error::content(
        path,
        format!("the table has more columns than the limit of {}", limits::TABLE_COLUMNS),
    ))
}

/// One row of a [`Table`]. Its methods take a column, or `None` for one that the table lacks.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    line: u64,
    cells: &'a StringRecord,
}

impl<'a> Row<'a> {
    /// A cell's text, unless it is empty.
    pub fn text(&self, column: impl Into<Option<usize>>) -> Option<&'a str> {
        let text = self.cells.get(column.into()?)?;
        let text = if self.table.exact { text } else { unguard(text.trim()) };
        Some(text).filter(|text| !text.is_empty())
    }

    /// A cell's text as the name of a class or group, unless it is empty.
    pub fn name(&self, column: impl Into<Option<usize>>) -> Option<String> {
        self.text(column).map(normal_name)
    }

    /// A cell's number, unless it is empty or marked as missing.
    pub fn number(&self, column: impl Into<Option<usize>>) -> Result<Option<f64>> {
        let missing = |text: &str| {
            ["NA", "N/A", "NaN", "null", "None"].iter().any(|mark| text.eq_ignore_ascii_case(mark))
        };
        let column = column.into();
        let (Some(column), Some(text)) = (column, self.text(column).filter(|text| !missing(text)))
        else {
            return Ok(None);
        };
        match self.table.marks[column].parse(text.trim()) {
            Ok(value) if value.is_finite() => Ok(Some(value)),
            Ok(_) => Err(self.cell_error(column, "is not a finite number")),
            Err(cause) => Err(self.cell_error(column, cause)),
        }
    }

    /// The text of a cell that must have some.
    pub fn required_text(&self, column: usize) -> Result<&'a str> {
        self.text(column)
            .ok_or_else(|| self.error(format_args!("{} is empty", self.table.headings[column])))
    }

    /// The number in a cell that must have one.
    pub fn required_number(&self, column: usize) -> Result<f64> {
        self.required_text(column)?;
        self.number(column)?.ok_or_else(|| self.cell_error(column, "is not a number"))
    }

    /// A complaint about this row, which names the file and the line.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::content(&self.table.path, format!("line {}: {cause}", self.line))
    }

    pub(super) fn cell_error(&self, column: usize, cause: &str) -> Error {
        let text: String = self.text(column).unwrap_or("").chars().take(80).collect();
        self.error(format_args!("{} {text:?} {cause}", self.table.headings[column]))
    }
}
