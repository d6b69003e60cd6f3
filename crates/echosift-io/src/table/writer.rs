//! Writes typed rows in any [`TableFormat`], as they come.

use std::io::{self, Write};

use serde::Serialize;

use super::cell::kept;
use super::delimited::spreadsheet_quoted;
use super::formula::needs_guard;
use super::parquet::Parquet;
use super::{Cell, Column, Kind, TableFormat};
use crate::error::refuse;

/// Text that is gathered before it is handed to the writer.
const BUFFER_BYTES: usize = 1 << 16;
/// Rows that are gathered to find the widths of aligned columns.
const ALIGNED_ROWS: usize = 2000;

enum Style {
    /// Commas or tabs, with quotes around a value that needs them.
    Quoted(char),
    /// Tabs, for programs that know no quotes: a tab or line break in a value becomes a space.
    /// Only a value that `reads_as_quoted` gets them.
    Tabbed {
        reads_as_quoted: fn(&str) -> bool,
    },
    JsonLines,
    Parquet(Box<Parquet>),
    Aligned {
        widths: Vec<usize>,
        rows: Vec<Vec<String>>,
    },
}

/// A table that is being written. It is whole only after [`finish`](Self::finish).
pub struct TableWriter<W: Write> {
    writer: W,
    columns: Vec<Column>,
    style: Style,
    pending: String,
}

impl<W: Write> TableWriter<W> {
    /// Starts a table with these columns.
    pub fn new(writer: W, format: TableFormat, columns: Vec<Column>) -> io::Result<Self> {
        let mut table = Self::headless(writer, format, columns)?;
        if !matches!(table.style, Style::JsonLines | Style::Parquet(_)) {
            let names: Vec<Cell> =
                table.columns.iter().map(|column| column.name.clone().into()).collect();
            table.write(&names)?;
        }
        Ok(table)
    }

    pub(super) fn headless(
        writer: W,
        format: TableFormat,
        columns: Vec<Column>,
    ) -> io::Result<Self> {
        let style = match format {
            TableFormat::Csv => Style::Quoted(','),
            TableFormat::Tsv => Style::Quoted('\t'),
            TableFormat::Raven => {
                Style::Tabbed { reads_as_quoted: |text| spreadsheet_quoted(text).is_some() }
            }
            TableFormat::Audacity => {
                Style::Tabbed { reads_as_quoted: |text| text.starts_with('"') }
            }
            TableFormat::JsonLines => Style::JsonLines,
            TableFormat::Parquet => Style::Parquet(Box::new(Parquet::new(&columns)?)),
            TableFormat::Aligned => {
                Style::Aligned { widths: vec![0; columns.len()], rows: Vec::new() }
            }
        };
        Ok(Self { writer, columns, style, pending: String::new() })
    }

    /// Adds a row, which has a cell for each column.
    pub fn write(&mut self, row: &[Cell<'_>]) -> io::Result<()> {
        if row.len() != self.columns.len() {
            refuse!("a row has {} cells for {} columns", row.len(), self.columns.len());
        }
        let cells = row.iter().zip(&self.columns);
        match &mut self.style {
            Style::Quoted(separator) => delimited(cells, *separator, None, &mut self.pending),
            Style::Tabbed { reads_as_quoted } => {
                delimited(cells, '\t', Some(*reads_as_quoted), &mut self.pending)
            }
            Style::JsonLines => json(cells, &mut self.pending),
            Style::Parquet(parquet) => return parquet.push(row, &mut self.writer),
            Style::Aligned { rows, .. } => {
                rows.push(cells.map(|(cell, column)| shortened(cell, column.kind)).collect());
                if rows.len() == ALIGNED_ROWS {
                    return self.hand_over();
                }
            }
        }
        if self.pending.len() >= BUFFER_BYTES { self.hand_over() } else { Ok(()) }
    }

    fn hand_over(&mut self) -> io::Result<()> {
        if let Style::Aligned { widths, rows } = &mut self.style {
            align(&std::mem::take(rows), &self.columns, widths, &mut self.pending);
        }
        self.writer.write_all(self.pending.as_bytes())?;
        self.pending.clear();
        Ok(())
    }

    /// Lets a reader see the rows so far. Parquet can be read only once it is finished.
    pub fn flush(&mut self) -> io::Result<()> {
        self.hand_over()?;
        self.writer.flush()
    }

    /// Ends the table and gives the writer back.
    pub fn finish(mut self) -> io::Result<W> {
        if let Style::Parquet(parquet) = &mut self.style {
            parquet.finish(&mut self.writer)?;
        }
        self.flush()?;
        Ok(self.writer)
    }
}

fn delimited<'a>(
    cells: impl Iterator<Item = (&'a Cell<'a>, &'a Column)>,
    separator: char,
    reads_as_quoted: Option<fn(&str) -> bool>,
    out: &mut String,
) {
    let quotes = reads_as_quoted.is_none();
    for (index, (cell, column)) in cells.enumerate() {
        if index > 0 {
            out.push(separator);
        }
        let start = out.len();
        cell.spell(column.kind, out);
        // crowsetta refuses a Raven column in which every time or frequency looks like an integer.
        if !quotes && matches!(cell, Cell::Number(_)) && out[start..].parse::<i64>().is_ok() {
            out.push_str(".0");
        }
        if !matches!(cell, Cell::Text(_) | Cell::Numbers(_)) {
            continue;
        }
        if needs_guard(&out[start..]) {
            out.insert(start, '\'');
        }
        if !quotes && out[start..].contains(['\t', '\n', '\r']) {
            let text = out.split_off(start);
            out.push_str(&text.replace(['\t', '\n', '\r'], " "));
        }
        // Spreadsheets in many countries split at semicolons, so those are quoted too.
        let text = &out[start..];
        let is_special = |byte| matches!(byte, b';' | b'"' | b'\t' | b'\n' | b'\r');
        let splits = || text.contains(separator) || text.bytes().any(is_special);
        if reads_as_quoted.map_or_else(|| splits() || text.trim() != text, |reads| reads(text)) {
            let text = out.split_off(start);
            out.extend(["\"", &text.replace('"', "\"\""), "\""]);
        }
    }
    out.push('\n');
}

fn json<'a>(cells: impl Iterator<Item = (&'a Cell<'a>, &'a Column)>, out: &mut String) {
    fn add(value: &(impl Serialize + ?Sized), line: &mut Vec<u8>) {
        serde_json::to_writer(line, value).expect("cells are plain data");
    }
    let (mut line, mut text) = (Vec::with_capacity(512), String::new());
    for (cell, column) in cells {
        line.extend(if line.is_empty() { b"" as &[u8] } else { b"," });
        add(&column.name, &mut line);
        line.push(b':');
        match *cell {
            Cell::Empty => add(&(), &mut line),
            Cell::Integer(value) => add(&value, &mut line),
            Cell::Number(value) => add(&kept(value, column.kind), &mut line),
            Cell::Single(value) => add(&value, &mut line),
            Cell::Text(_) | Cell::Time(_) => {
                text.clear();
                cell.spell(column.kind, &mut text);
                add(&text, &mut line);
            }
            Cell::Numbers(values) => {
                let kept = values.iter().map(|it| it.map(|value| kept(value, Kind::Seconds)));
                add(&kept.collect::<Vec<_>>(), &mut line);
            }
        }
    }
    out.extend(["{", str::from_utf8(&line).expect("JSON is UTF-8"), "}\n"]);
}

/// A cell for the eye: fewer digits, and no control character to steer the terminal.
fn shortened(cell: &Cell<'_>, kind: Kind) -> String {
    let short = |value: f64| {
        let spelled =
            if kind == Kind::Seconds { format!("{value:.6}") } else { format!("{value:.5e}") };
        Cell::Number(spelled.parse().unwrap_or(value))
    };
    let mut text = String::new();
    match *cell {
        Cell::Number(value) => short(value).spell(kind, &mut text),
        Cell::Single(value) => short(value.into()).spell(kind, &mut text),
        _ => cell.spell(kind, &mut text),
    }
    text.replace(char::is_control, " ")
}

/// Lays out `rows`, widening `widths` as needed. Numbers line up at their decimal points.
fn align(rows: &[Vec<String>], columns: &[Column], widths: &mut [usize], out: &mut String) {
    let decimals = |text: &str| {
        text.parse::<f64>().is_ok().then(|| text.find('.').map_or(0, |at| text.len() - at))
    };
    let mut lines = vec![String::new(); rows.len()];
    for (index, (column, width)) in columns.iter().zip(widths).enumerate() {
        let numeric = !matches!(column.kind, Kind::Text | Kind::Time);
        let texts = || rows.iter().map(|row| row[index].as_str());
        let most = texts().filter_map(decimals).max().unwrap_or(0);
        let padding = |text: &str| decimals(text).filter(|_| numeric).map_or(0, |own| most - own);
        *width = texts().map(|text| text.chars().count() + padding(text)).fold(*width, usize::max);
        for (line, text) in lines.iter_mut().zip(texts()) {
            let room = *width - text.chars().count();
            let after = if numeric { padding(text) } else { room };
            line.extend([&" ".repeat(room - after), text, &" ".repeat(after + 2)]);
        }
    }
    for line in lines {
        out.extend([line.trim_end(), "\n"]);
    }
}
