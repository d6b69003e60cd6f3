//! Columns of numbers as a recording: a channel a column, perhaps after one of times or row numbers.

mod cells;
mod layout;
mod marks;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use self::cells::{Steps, is_comment, is_missing, number};
use self::layout::Layout;
use self::marks::Marks;
use super::SampleFormat;
use super::array::Array;
use super::format::Format;
use super::lines::Lines;
use super::opened::Opened;
use super::options::{ReadOptions, TimeAxis};
use super::pcm::Encoding;
use super::samples::{Imaginary, Run};
use super::unpack::{Cache, Key, Spool, check_unpacked};
use super::variables::time_unit;
use crate::Message;
use crate::error::{invalid, refuse};
use crate::table::key;

/// Whether a file starts like text.
pub(super) fn recognises(head: &[u8]) -> bool {
    matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
        || head.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
}

fn refuse_missing<T>(line: u64) -> io::Result<T> {
    refuse!(
        "line {line}: a value is missing, and leaving it out would move every later sample; fill \
         it in or delete the line"
    )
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
