//! The cells of a line of text, and what each may hold.

use crate::table::MINUS;

/// What stands between cells; `None` for any run of spaces.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Separator(pub Option<u8>);

impl Separator {
    pub(super) fn of(line: &str) -> Self {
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

    pub(super) fn cells(self, line: &str) -> impl Iterator<Item = &str> + Clone {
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

pub(super) fn number(cell: &str) -> Option<f64> {
    cell.parse().or_else(|_| cell.trim().replace(',', ".").replace(MINUS, "-").parse()).ok()
}

/// Whether a cell is how some program or person writes that a value is missing.
pub(super) fn is_missing(cell: &str) -> bool {
    const SPELLINGS: [&str; 15] = [
        "", "NA", "N/A", "<NA>", "n.a.", "null", "None", "nil", "missing", "\\N", "-", "--", "–",
        ".", "?",
    ];
    SPELLINGS.iter().any(|spelling| cell.trim().eq_ignore_ascii_case(spelling)) || is_error(cell)
}

/// Whether `text` starts with a spreadsheet's error.
pub(super) fn is_error(text: &str) -> bool {
    const ERRORS: [&str; 9] =
        ["#DIV/0!", "#N/A", "#NV", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#WERT!"];
    ERRORS.iter().any(|error| text.starts_with(error))
}

pub(super) fn is_comment(line: &str) -> bool {
    line.starts_with(['#', '%']) && !is_error(line)
}

/// The steps of a column that may count time or rows.
#[derive(Default)]
pub(super) struct Steps {
    pub first: f64,
    pub last: f64,
    pub count: u64,
    pub least: f64,
    pub greatest: f64,
}

impl Steps {
    pub(super) fn push(&mut self, value: f64) {
        let step = value - self.last;
        match self.count {
            0 => (self.first, self.least) = (value, f64::INFINITY),
            _ => (self.least, self.greatest) = (self.least.min(step), self.greatest.max(step)),
        }
        (self.last, self.count) = (value, self.count + 1);
    }

    /// Rows a unit, if they are even: the roundest figure that the digits of the times allow.
    pub(super) fn rate(&self) -> Option<f64> {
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
