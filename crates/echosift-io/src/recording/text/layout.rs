//! The top of a text file: its titles, header, separator and columns.

use std::io;

use super::cells::{Separator, Steps, is_comment, is_missing, number};
use crate::error::{invalid, refuse};
use crate::recording::lines::Lines;
use crate::recording::variables::names_rate;
use crate::table::{TITLE_LINES, key};
use crate::{Message, ReadOptions};

/// What the top of the file tells.
pub(super) struct Layout {
    pub separator: Separator,
    /// The line after the last title.
    pub first_line: u64,
    pub width: usize,
    pub headings: Vec<String>,
    pub stated_rate: Option<f64>,
    /// Whether the first column rises evenly, and so is no signal.
    pub counts: bool,
    /// That the last title may be a damaged row.
    pub warning: Option<Message>,
}

impl Layout {
    pub fn find(mut lines: Lines, wanted: Option<&str>) -> io::Result<Self> {
        let (mut titles, mut rows, mut first_line) = (Vec::new(), Vec::new(), 0);
        let (mut title_line, mut bytes) = (0, 0);
        // Under a header that has the wanted columns, the others may hold anything.
        let heads_wanted = |title: &String| {
            let has = |name: &str| {
                number(name).is_none()
                    && Separator::of(title).cells(title).any(|cell| key(cell) == key(name))
            };
            wanted.is_some_and(|names| names.split(',').all(has))
        };
        while let Some((line_number, line)) = lines.next()? {
            let mut cells = Separator::of(line).cells(line);
            if cells.clone().all(str::is_empty) {
                continue;
            }
            if rows.is_empty()
                && !titles.last().is_some_and(heads_wanted)
                && !cells.all(|cell| is_missing(cell) || number(cell).is_some())
            {
                title_line = line_number;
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
            title_line = first_line;
        }
        let Some(first) = rows.first() else {
            return Err(invalid(
                "this is not a recording: no line near its top holds only numbers; if some of its \
                 columns are samples, name them with `variable`",
            ));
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
        let is_number_like =
            |text: &str| text.contains(char::is_numeric) && !text.contains(char::is_alphabetic);
        let mut warning = None;
        if let Some((last, above)) = titles.split_last().filter(|_| !header_row) {
            let cells: Vec<_> = separator.cells(last).collect();
            let note = is_comment(last) || cells.first().is_some_and(|cell| names_rate(cell));
            let under_header = above.last().is_some_and(|header| {
                separator.cells(header).count() == width
                    && !separator.cells(header).any(is_number_like)
            });
            let is_date = |cell: &str| cell.matches(['-', '/', ':']).count() >= 2;
            let has_value = cells
                .iter()
                .any(|cell| number(cell).is_some() || is_number_like(cell) && !is_date(cell));
            let has_figure = cells.iter().any(|cell| cell.split(' ').any(is_number_like));
            match (note || cells.len() != width, under_header, has_value) {
                (true, ..) => {}
                // A line between a header and the numbers that has some itself is a damaged first row.
                (_, true, true) => {
                    titles.pop();
                    title_line -= 1;
                }
                _ if has_value || under_header && has_figure => {
                    warning = Some(
                        format!(
                            "line {title_line}, {last:?}, is taken for a title and not for samples"
                        )
                        .into(),
                    );
                }
                _ => {}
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
        Ok(Self {
            separator,
            first_line: title_line + 1,
            width,
            headings,
            stated_rate,
            counts,
            warning,
        })
    }

    /// The columns that `--variable` lists by heading or number, or else all but the `axis`.
    pub fn channels(&self, axis: Option<usize>, options: &ReadOptions) -> io::Result<Vec<usize>> {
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
