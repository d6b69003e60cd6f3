//! Columns of numbers as a recording: a channel a column, perhaps after one of times or row numbers.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use super::array::Array;
use super::lines::Lines;
use super::pcm::Encoding;
use super::samples::{Imaginary, Run};
use super::unpack::{Cache, Key, Spool, check_unpacked};
use super::variables::{names_rate, time_unit};
use super::{Format, Opened, ReadOptions, SampleFormat, TimeAxis};
use crate::error::refuse;
use crate::table::{MINUS, TITLE_LINES, key};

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

    fn cells(self, line: &str) -> impl Iterator<Item = &str> {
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

fn is_comment(line: &str) -> bool {
    const SPREADSHEET_ERRORS: [&str; 6] =
        ["#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"];
    line.starts_with(['#', '%']) && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error))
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

/// What the top of the file tells.
struct Layout {
    separator: Separator,
    first_line: u64,
    width: usize,
    headings: Vec<String>,
    stated_rate: Option<f64>,
    /// Whether the first column rises evenly, and so is no signal.
    counts: bool,
}

impl Layout {
    fn find(mut lines: Lines, wanted: Option<&str>) -> io::Result<Self> {
        let (mut titles, mut rows, mut first_line) = (Vec::new(), Vec::new(), 0);
        let mut bytes = 0;
        // Under a header that has the wanted columns, the others may hold anything.
        let heads_wanted = |title: &String| {
            let has = |name: &str| {
                number(name).is_none()
                    && Separator::of(title).cells(title).any(|cell| key(cell) == key(name))
            };
            wanted.is_some_and(|names| names.split(',').all(has))
        };
        while let Some((line_number, line)) = lines.next()? {
            let mut cells = Separator::of(line).cells(line).peekable();
            if cells.peek().is_none() && line_number <= 100 * TITLE_LINES as u64 {
                continue;
            }
            if rows.is_empty()
                && !titles.last().is_some_and(heads_wanted)
                && !cells.all(|cell| cell.is_empty() || number(cell).is_some())
            {
                titles.push(line.to_owned());
            } else if !is_comment(line) {
                first_line = if rows.is_empty() { line_number } else { first_line };
                rows.push(line.to_owned());
            }
            bytes += line.len();
            if titles.len().max(rows.len()) > TITLE_LINES || bytes > 1 << 22 {
                break;
            }
        }
        // pandas heads columns that have no names with their numbers.
        let numbered = |row: &String| {
            let mut cells = Separator::of(row)
                .cells(row)
                .skip_while(|cell| cell.is_empty())
                .zip(0u64..)
                .peekable();
            cells.peek().is_some() && cells.all(|(cell, index)| cell.parse() == Ok(index))
        };
        let header_row = match &rows[..] {
            [first, second, ..] if titles.is_empty() && numbered(first) => {
                first.starts_with([',', ';', '\t']) || first.len() > 1 && second.contains('.')
            }
            _ => false,
        };
        if header_row {
            titles.push(rows.remove(0));
            first_line += 1;
        }
        let Some(first) = rows.first() else {
            refuse!(
                "this is not a recording: no line near its top holds only numbers; if some of its \
                 columns are samples, name them with --variable"
            )
        };
        let mut separator =
            Separator::of(rows.iter().find(|row| Separator::of(row).0.is_some()).unwrap_or(first));
        // No whole number is written `-0` or `012`, so there the comma is a decimal mark.
        let decimal = |row: &String| {
            row.starts_with("-0,")
                || row
                    .split_once(",0")
                    .is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        if separator.0 == Some(b',')
            && rows.iter().all(|row| number(row.trim_matches('"')).is_some())
            && rows.iter().any(|row| decimal(row) || row.starts_with('"'))
        {
            separator = Separator(None);
        }
        let width = separator.cells(first).count();
        // A line between a header and the numbers that has some numbers itself is a damaged first row.
        if let [.., header, last] = &titles[..] {
            let counts = |line| {
                (separator.cells(line).count(), separator.cells(line).filter_map(number).count())
            };
            let note = is_comment(last) || separator.cells(last).next().is_some_and(names_rate);
            if counts(header) == (width, 0)
                && counts(last).0 == width
                && counts(last).1 > 0
                && !note
            {
                titles.pop();
                first_line -= 1;
            }
        }
        let header = titles.last().map_or("", |title| title.trim_start_matches(['#', '%', ' ']));
        let mut headings: Vec<String> = separator.cells(header).map(String::from).collect();
        headings.truncate(if headings.len() == width { width } else { 0 });
        let stated_rate = titles.iter().find_map(|title| {
            let (name, value) = title.split_once(['=', ':', ',', ';', '\t'])?;
            let value =
                value.trim_matches([' ', ',', ';', '\t', '"']).trim_end_matches("Hz").trim();
            names_rate(name).then(|| value.parse().ok())?
        });
        let mut steps = Steps::default();
        rows.iter()
            .filter_map(|row| number(separator.cells(row).next()?))
            .for_each(|value| steps.push(value));
        // A slow sine rises evenly too, but its steps are not the same to the last digit.
        let digits = |row: &String| {
            Some(
                separator
                    .cells(row)
                    .next()?
                    .split_once(['.', ','])?
                    .1
                    .bytes()
                    .take_while(u8::is_ascii_digit)
                    .count(),
            )
        };
        let precision =
            1.5 * 0.1f64.powi(rows.iter().filter_map(digits).max().unwrap_or(0).min(12) as i32);
        let counts = width > 1
            && steps.count >= 16
            && steps.rate().is_some()
            && steps.greatest - steps.least < precision;
        Ok(Self { separator, first_line, width, headings, stated_rate, counts })
    }

    /// The columns that `--variable` lists by heading or number, or else all but the `axis`.
    fn channels(&self, axis: Option<usize>, options: &ReadOptions) -> io::Result<Vec<usize>> {
        let Some(names) = &options.variable else {
            return Ok((usize::from(self.counts)..self.width)
                .filter(|column| Some(*column) != axis)
                .collect());
        };
        let column = |name: &str| {
            let numbered = || {
                name.trim()
                    .parse::<usize>()
                    .ok()?
                    .checked_sub(1)
                    .filter(|column| *column < self.width)
            };
            match self
                .headings
                .iter()
                .position(|heading| key(heading) == key(name))
                .or_else(numbered)
            {
                Some(column) => Ok(column),
                None => refuse!(
                    "none of its {} columns is {name}; its header reads {:?}",
                    self.width,
                    self.headings.join(", ")
                ),
            }
        };
        names.split(',').map(column).collect()
    }
}

/// What parsing found.
struct Parsed {
    array: Array,
    bytes: u64,
    rate: Option<f64>,
    /// Whether a header or a column of times shows that time runs down the rows.
    down_rows: bool,
    warning: Option<String>,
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
    while let Some((line_number, line)) = lines.next()? {
        if line_number < layout.first_line || is_comment(line) {
            continue;
        }
        row.clear();
        for cell in layout.separator.cells(line) {
            let needed = || {
                channels.contains(&row.len()) || axis == Some(row.len()) && options.rate.is_none()
            };
            let Some(value) = number(cell).or_else(|| (!needed()).then_some(f64::NAN)) else {
                refuse!(
                    "line {line_number}: {:?} is not a number",
                    cell.chars().take(80).collect::<String>()
                );
            };
            row.push(value);
        }
        if row.is_empty() {
            continue;
        } else if row.len() != layout.width {
            refuse!(
                "line {line_number} has {} cells, and line {} has {}",
                row.len(),
                layout.first_line,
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

    let mut warning = None;
    let rate = match (steps.rate(), named) {
        (Some(rate), Some((_, unit))) => Some(rate * unit.recip().round()),
        (None, _) if axis.is_some() && options.rate.is_none() => {
            refuse!("its times are not evenly spaced; give --rate to read the rows as if they were")
        }
        (Some(rate), None)
            if rate != 1.0 && layout.stated_rate.is_none() && options.rate.is_none() =>
        {
            warning = Some("its first column is taken for the time in seconds".into());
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
        warning,
    })
}

pub(super) fn open(path: &Path, file: File, options: &ReadOptions) -> io::Result<Opened> {
    static PARSED: Cache<Spool<Parsed>> = Cache::new();
    let key = Key::new(path, format!("{:?} {:?}", options.variable, options.rate))?;
    let store = PARSED.get(&key, || Spool::new(|output| parse(&file, options, output)))?;
    let spool = store.value.clone();
    let Parsed { array, bytes, rate, down_rows, warning } = &spool.notes;
    let time_axis = options.time_axis.or(down_rows.then_some(TimeAxis::Rows));
    let mut opened = array.open(
        Box::new(store),
        *bytes,
        Format::Text,
        *rate,
        &ReadOptions { time_axis, ..options.clone() },
    )?;
    opened.info.warnings.extend(warning.clone());
    Ok(opened)
}
