//! Columns of numbers as a recording: a channel a column, perhaps after one of times or row numbers.

mod layout;
mod marks;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use self::layout::Layout;
use self::marks::Marks;
use super::array::Array;
use super::lines::Lines;
use super::pcm::Encoding;
use super::samples::{Imaginary, Run};
use super::unpack::{Cache, Key, Spool, check_unpacked};
use super::variables::time_unit;
use super::{Format, Opened, ReadOptions, SampleFormat, TimeAxis};
use crate::Message;
use crate::error::invalid;
use crate::error::refuse;
use crate::table::{MINUS, key};

/// Whether a file starts like text.
pub(super) fn recognises(head: &[u8]) -> bool {
    matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
        || head.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
}

/// What stands between cells; `None` for any run of spaces.
#[derive(Clone, Copy, PartialEq)]
struct Separator(Option<u8>);

impl Separator {
    fn of(line: &str) -> Self {
        // In `0,5 0,25` the commas are decimal marks.
        let spaced = line.split(',').any(|cell| cell.trim().contains(' '))
            && line.split_whitespace().all(|cell| number(cell).is_some());
        Self(
            b"\t;|,"
                .iter()
                .copied()
                .find(|mark| line.as_bytes().contains(mark) && !(*mark == b',' && spaced)),
        )
    }

    fn cells(self, line: &str) -> impl Iterator<Item = &str> + Clone {
        let mark = self.0.unwrap_or(b' ');
        let line = line.trim_end_matches(|c: char| c.is_whitespace() || c == mark.into());
        // Cells are short, so a plain search of their bytes is the quickest.
        let cells =
            line.as_bytes().split(move |byte| *byte == mark).scan(0, move |start, bytes| {
                let cell = &line[*start..][..bytes.len()];
                *start += bytes.len() + 1;
                let padded = |edge: Option<&u8>| matches!(edge, Some(b' ' | b'"'));
                Some(if padded(bytes.first()) || padded(bytes.last()) {
                    cell.trim_matches([' ', '"'])
                } else {
                    cell
                })
            });
        cells.filter(move |cell| !line.is_empty() && (self.0.is_some() || !cell.is_empty()))
    }
}

fn number(cell: &str) -> Option<f64> {
    cell.parse().or_else(|_| cell.trim().replace(',', ".").replace(MINUS, "-").parse()).ok()
}

/// Whether a cell is how some program or person writes that a value is missing.
fn is_missing(cell: &str) -> bool {
    const SPELLINGS: [&str; 15] = [
        "", "NA", "N/A", "<NA>", "n.a.", "null", "None", "nil", "missing", "\\N", "-", "--", "–",
        ".", "?",
    ];
    SPELLINGS.iter().any(|spelling| cell.trim().eq_ignore_ascii_case(spelling)) || is_error(cell)
}

/// Whether `text` starts with a spreadsheet's error.
fn is_error(text: &str) -> bool {
    const ERRORS: [&str; 9] =
        ["#DIV/0!", "#N/A", "#NV", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#WERT!"];
    ERRORS.iter().any(|error| text.starts_with(error))
}

fn refuse_missing<T>(line: u64) -> io::Result<T> {
    refuse!(
        "line {line}: a value is missing, and leaving it out would move every later sample; fill \
         it in or delete the line"
    )
}

fn is_comment(line: &str) -> bool {
    line.starts_with(['#', '%']) && !is_error(line)
}

/// The steps of a column that may count time or rows.
#[derive(Default)]
struct Steps {
    first: f64,
    last: f64,
    count: u64,
    least: f64,
    greatest: f64,
}

impl Steps {
    fn push(&mut self, value: f64) {
        let step = value - self.last;
        match self.count {
            0 => (self.first, self.least) = (value, f64::INFINITY),
            _ => (self.least, self.greatest) = (self.least.min(step), self.greatest.max(step)),
        }
        (self.last, self.count) = (value, self.count + 1);
    }

    /// Rows a unit, if they are even: the roundest figure that the digits of the times allow.
    fn rate(&self) -> Option<f64> {
        let span = self.last - self.first;
        let rate = (self.count as f64 - 1.0) / span;
        // Rounded times step unevenly, but a missing row doubles a step.
        if !(rate.is_finite() && self.least > 0.0 && self.greatest * rate < 1.75) {
            return None;
        }
        let doubt = rate * ((self.greatest - self.least) / span + 1e-12);
        (0..16)
            .filter_map(|digits| format!("{rate:.digits$e}").parse().ok())
            .find(|round: &f64| (round - rate).abs() <= doubt)
    }
}

/// What parsing found.
struct Parsed {
    array: Array,
    bytes: u64,
    rate: Option<f64>,
    /// Whether a header or a column of times shows that time runs down the rows.
    down_rows: bool,
    warnings: Vec<Message>,
}

fn parse(mut file: &File, options: &ReadOptions, output: &mut dyn Write) -> io::Result<Parsed> {
    let mut lines = || file.rewind().and_then(|()| file.try_clone()).map(Lines::new);
    let layout = Layout::find(lines()?, options.variable.as_deref())?;
    let named = layout
        .headings
        .iter()
        .enumerate()
        .find_map(|(column, heading)| Some((column, time_unit(heading)?)));
    let axis = named.map(|(column, _)| column).or(layout.counts.then_some(0));
    let channels = layout.channels(axis, options)?;
    let (mut lines, mut row, mut steps, mut rows) = (lines()?, Vec::new(), Steps::default(), 0);
    let (mut marks, mut warnings) =
        (vec![Marks::default(); layout.width], Vec::from_iter(layout.warning.clone()));
    // The first row with no value since the last that had one, and the first that others follow.
    let (mut empty_since, mut hole) = (None, None);
    let mut first_row = None;
    while let Some((line_number, line)) = lines.next()? {
        if line_number < layout.first_line || is_comment(line) {
            continue;
        }
        if layout.separator.cells(line).all(str::is_empty) {
            // A row of several cells keeps its separators, so there an empty line is only spacing.
            let spacing = line.is_empty()
                || layout.separator.0.is_some() && line.trim_matches(' ').is_empty();
            if line.trim().is_empty() && layout.width == 1 && rows == 0 {
                if warnings.is_empty() && (layout.first_line == 1 || !layout.headings.is_empty()) {
                    warnings.push(
                        format!(
                            "line {line_number} is empty, and is not taken for a missing sample"
                        )
                        .into(),
                    );
                }
            } else if layout.width == 1 || !spacing {
                empty_since.get_or_insert(line_number);
            }
            continue;
        }
        hole = hole.or(empty_since.take());
        if let (Some(line), None) = (hole, axis) {
            return refuse_missing(line);
        }
        row.clear();
        for (column, cell) in layout.separator.cells(line).enumerate() {
            let needed =
                || channels.contains(&column) || axis == Some(column) && options.rate.is_none();
            row.push(match number(cell) {
                Some(value) => {
                    marks.get_mut(column).into_iter().for_each(|it| it.note(line_number, cell));
                    value
                }
                None if !needed() => f64::NAN,
                None if is_missing(cell) => return refuse_missing(line_number),
                None => refuse!(
                    "line {line_number}: {:?} is not a number",
                    cell.chars().take(80).collect::<String>()
                ),
            });
        }
        let first_row = *first_row.get_or_insert(line_number);
        if row.len() != layout.width {
            refuse!(
                "line {line_number} has {} cells, and line {first_row} has {}; a value is missing \
                 or out of place",
                row.len(),
                layout.width
            );
        }
        if let Some(axis) = axis {
            steps.push(row[axis]);
        }
        channels
            .iter()
            .try_for_each(|column| output.write_all(&(row[*column] as f32).to_le_bytes()))?;
        rows += 1;
        check_unpacked(4 * rows * channels.len() as u64)?;
    }

    // Even times show that an empty row took the place of none.
    if let (Some(line), None) = (hole, steps.rate()) {
        return refuse_missing(line);
    }
    let read = |(column, _): &(usize, Marks)| channels.contains(column);
    let marks: Vec<_> = marks.into_iter().enumerate().filter(read).map(|(_, it)| it).collect();
    // Spreadsheets turn from commas to semicolons where the comma is the decimal mark.
    Marks::check(&marks, if layout.separator.0 == Some(b';') { ',' } else { '.' })?;

    let rate = match (steps.rate(), named) {
        (Some(rate), Some((_, unit))) => Some(rate * unit.recip().round()),
        (None, _) if axis.is_some() && options.rate.is_none() => {
            return Err(invalid(
                "its times are not evenly spaced; give `rate` to read the rows as if they were",
            ));
        }
        (Some(rate), None)
            if rate != 1.0 && layout.stated_rate.is_none() && options.rate.is_none() =>
        {
            warnings.push("its first column is taken for the time in seconds".into());
            Some(rate)
        }
        _ => layout.stated_rate,
    };
    let names: Vec<String> = channels
        .iter()
        .filter_map(|column| layout.headings.get(*column))
        .map(|name| key(name))
        .collect();
    let complex =
        matches!(names.join(" ").as_str(), "re im" | "real imag" | "real imaginary" | "i q");
    let array = Array {
        shape: vec![rows, if complex { 1 } else { channels.len() as u64 }],
        column_major: false,
        real: Run { offset: 0, encoding: Encoding::new(SampleFormat::F32, false) },
        imaginary: if complex { Imaginary::Paired } else { Imaginary::None },
    };
    Ok(Parsed {
        array,
        bytes: 4 * rows * channels.len() as u64,
        rate,
        down_rows: axis.is_some() || !names.is_empty(),
        warnings,
    })
}

pub(super) fn open(path: &Path, file: File, options: &ReadOptions) -> io::Result<Opened> {
    static PARSED: Cache<Spool<Parsed>> = Cache::new();
    let key = Key::new(path, format!("{:?} {:?}", options.variable, options.rate))?;
    let store = PARSED.get(&key, || Spool::new(|output| parse(&file, options, output)))?;
    let spool = store.value.clone();
    let Parsed { array, bytes, rate, down_rows, warnings } = &spool.notes;
    let time_axis = options.time_axis.or(down_rows.then_some(TimeAxis::Rows));
    let mut opened = array.open(
        Box::new(store),
        *bytes,
        Format::Text,
        *rate,
        &ReadOptions { time_axis, ..options.clone() },
    )?;
    opened.info.warnings.extend_from_slice(warnings);
    Ok(opened)
}
