//! A table in memory, whatever its format, with headings in any letter case.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use unicode_normalization::UnicodeNormalization;

use super::cells::Cells;
use super::formula::unguard;
use super::numbers::Marks;
use super::{delimited, json, parquet};
use crate::error::refuse;
use crate::{Error, Result, limits};

/// Lines that may stand above the header.
pub(crate) const TITLE_LINES: usize = 100;

/// What is in a table's file.
pub(super) enum Content {
    Text(String),
    Parquet(File),
}

impl Content {
    pub fn read(path: &Path) -> Result<Self> {
        File::open(path).and_then(Self::of).map_err(|cause| Error::parsing(path, cause))
    }

    fn of(mut file: File) -> io::Result<Self> {
        let (mut bytes, limit) = (Vec::new(), limits::TABLE_BYTES);
        let length = file.metadata()?.len();
        (&mut file).take(4).read_to_end(&mut bytes)?;
        if bytes == b"PAR1" {
            return Ok(Self::Parquet(file));
        }
        if length > limit || file.take(limit).read_to_end(&mut bytes)? as u64 == limit {
            refuse!("the table is larger than the limit of {limit} bytes");
        }
        let text = match Encoding::for_bom(&bytes) {
            None => String::from_utf8(bytes).ok(),
            Some((encoding, mark)) if encoding == UTF_8 => {
                bytes.drain(..mark);
                String::from_utf8(bytes).ok()
            }
            Some((encoding, mark)) => {
                let text =
                    encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
                text.map(String::from)
            }
        };
        let Some(text) = text else { refuse!("this is not UTF-8 text; save it as \"CSV UTF-8\"") };
        Ok(Self::Text(text))
    }

    /// Whether it may have each of the `required` columns, as far as its header shows.
    pub fn names(&self, required: &[&[&str]]) -> bool {
        match self {
            Self::Text(text) if !json::recognises(text) => delimited::names(text, required),
            _ => true,
        }
    }
}

/// The text of a file, in UTF-8 or in what its byte order mark says.
pub fn read_text(path: &Path) -> Result<String> {
    match Content::read(path)? {
        Content::Text(text) => Ok(text),
        Content::Parquet(_) => Err(Error::content(path, "this is Parquet, and not text")),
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

/// What a format's parser makes of a file.
pub(super) struct Parsed {
    pub headings: Vec<String>,
    pub cells: Cells,
    /// `None` where cells are as they were meant, as in JSON, with no padding or guard to take off.
    pub separator: Option<u8>,
}

/// Fails once a table that is being parsed is past a limit.
pub(super) fn check_size(headings: &[String], cells: &Cells) -> Result<(), String> {
    let (columns, bytes) = (limits::TABLE_COLUMNS, limits::TABLE_BYTES);
    match () {
        () if headings.len() > columns => {
            Err(format!("the table has more columns than the limit of {columns}"))
        }
        () if cells.bytes() > bytes => Err(format!("its cells take more than {bytes} bytes")),
        () => Ok(()),
    }
}

/// A table in memory.
pub struct Table {
    path: PathBuf,
    text: String,
    headings: Vec<String>,
    keys: Vec<String>,
    cells: Cells,
    exact: bool,
    marks: Vec<Marks>,
}

impl Table {
    /// Reads a table that has each of the `required` columns, under any one of its names. They tell
    /// the header from the lines above it.
    pub fn read(path: impl AsRef<Path>, required: &[&[&str]]) -> Result<Self> {
        let table = Self::parse(path.as_ref(), Content::read(path.as_ref())?, required)?;
        for names in required {
            table.require(names)?;
        }
        Ok(table)
    }

    pub(super) fn parse(path: &Path, content: Content, required: &[&[&str]]) -> Result<Self> {
        match content {
            Content::Parquet(file) => Self::of(path, String::new(), |_| parquet::parse(file)),
            Content::Text(text) if text.trim().is_empty() => {
                Err(Error::content(path, "the file is empty"))
            }
            Content::Text(text) if json::recognises(&text) => Self::of(path, text, json::parse),
            Content::Text(text) => Self::of(path, text, |text| delimited::parse(text, required)),
        }
    }

    pub(super) fn of(
        path: &Path,
        text: String,
        parse: impl FnOnce(&str) -> Result<Parsed, String>,
    ) -> Result<Self> {
        let Parsed { headings, cells, separator } =
            parse(&text).map_err(|cause| Error::content(path, cause))?;
        // Without a comma in any cell, there is nothing to decide.
        let commas = |separator: &u8| text.contains(if *separator == b',' { '"' } else { ',' });
        let marks = match separator.filter(commas) {
            Some(separator) => {
                let rows = (0..cells.rows()).map(|row| cells.row(&text, row));
                Marks::of_columns(rows, headings.len(), separator)
            }
            None => vec![Marks::default(); headings.len()],
        };
        let keys = headings.iter().map(|heading| key(heading)).collect();
        Ok(Self {
            path: path.into(),
            text,
            headings,
            keys,
            cells,
            exact: separator.is_none(),
            marks,
        })
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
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
        (0..self.cells.rows()).map(|index| self.row(index))
    }

    pub(super) fn row(&self, index: usize) -> Row<'_> {
        Row { table: self, index }
    }
}

/// One row of a [`Table`]. Its methods take a column, or `None` for one that the table lacks.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    index: usize,
}

impl<'a> Row<'a> {
    /// A cell's text, unless it is empty.
    pub fn text(&self, column: impl Into<Option<usize>>) -> Option<&'a str> {
        let Table { cells, text, exact, .. } = self.table;
        let text = cells.get(text, cells.of(self.index).nth(column.into()?)?);
        Some(if *exact { text } else { unguard(text.trim()) }).filter(|text| !text.is_empty())
    }

    /// A cell's text as the name of a file. Between quotes, the spaces at its ends belong to it.
    pub fn path(&self, column: usize) -> Option<&'a str> {
        let Table { cells, text, exact, .. } = self.table;
        let (cell, trimmed) = (cells.of(self.index).nth(column)?, self.text(column)?);
        let is_whole = !exact && cells.is_quoted(text, cell);
        Some(if is_whole { unguard(cells.get(text, cell)) } else { trimmed })
    }

    /// What `parse` makes of a cell, unless it is empty.
    pub(super) fn parsed<T>(
        &self,
        column: Option<usize>,
        parse: fn(&str) -> Option<T>,
        complaint: &str,
    ) -> Result<Option<T>> {
        let cell = column.zip(self.text(column)).filter(|(_, text)| *text != "NA");
        cell.map(|(column, text)| parse(text).ok_or_else(|| self.cell_error(column, complaint)))
            .transpose()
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
        let line = self.table.cells.line(self.index);
        Error::content(&self.table.path, format!("line {line}: {cause}"))
    }

    pub(super) fn cell_error(&self, column: usize, cause: &str) -> Error {
        let text: String = self.text(column).unwrap_or("").chars().take(80).collect();
        self.error(format_args!("{} {text:?} {cause}", self.table.headings[column]))
    }
}
