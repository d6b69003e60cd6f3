//! Text between separators as people save it: any common separator, a title above the header, empty
//! rows. Cells stay where they are in the text, and remember their quotes.

use super::cells::Cells;
use super::formula::unguard;
use super::reader::{Parsed, TITLE_LINES, check_size, key, numbered_lines};
use crate::limits;

const SEPARATORS: [u8; 4] = *b",\t;|";

/// The text of a cell that a spreadsheet put between quotes, in a table of a program that knows no
/// quotes. A spreadsheet has a reason to quote, so `"gunshot"` keeps its own.
pub(super) fn spreadsheet_quoted(cell: &str) -> Option<String> {
    let inside = cell.strip_prefix('"')?.strip_suffix('"')?;
    let well_formed = !inside.replace("\"\"", "").contains('"');
    (well_formed && inside.contains(['"', ',', ';'])).then(|| inside.replace("\"\"", "\""))
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    line: u64,
    separator: u8,
    /// Whether a quote opens a cell as in RFC 4180. In Raven's tables it is text.
    quotes: bool,
}

impl<'a> Scanner<'a> {
    /// The text up to the next separator or line end.
    fn plain(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let ends = |byte| byte == self.separator || byte == b'\n' || byte == b'\r';
        let length = rest.bytes().position(ends).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Adds a cell that opens with a quote, unless nothing closes it.
    fn quoted(&mut self, cells: &mut Cells) -> Option<()> {
        let start = self.at + 1;
        let mut end = start + self.text[start..].find('"')?;
        while self.text[end + 1..].starts_with('"') {
            end += 2 + self.text[end + 2..].find('"')?;
        }
        let inside = &self.text[start..end];
        self.line += numbered_lines(inside).count() as u64 - 1;
        self.at = end + 1;
        match self.plain() {
            "" if !inside.contains('"') => cells.push(self.text, inside),
            after => cells.push_with(|cell| cell.extend([&inside.replace("\"\"", "\""), after])),
        }
        Some(())
    }

    /// Adds the next row to `cells`.
    fn row(&mut self, cells: &mut Cells) -> Result<(), String> {
        let line = self.line;
        loop {
            let opens_quote = self.text[self.at..].starts_with('"');
            if opens_quote && self.quotes {
                let unclosed = || format!("line {line} opens a quote and never closes it");
                self.quoted(cells).ok_or_else(unclosed)?;
            } else {
                let cell = self.plain();
                match opens_quote.then(|| spreadsheet_quoted(cell)).flatten() {
                    Some(text) => cells.push_with(|cell| cell.push_str(&text)),
                    None => cells.push(self.text, cell),
                }
            }
            let rest = &self.text.as_bytes()[self.at..];
            self.at += if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) };
            if rest.first() != Some(&self.separator) {
                self.line += 1;
                cells.end_row(line);
                return Ok(());
            }
        }
    }

    fn headings(&mut self) -> Result<Vec<String>, String> {
        let mut cells = Cells::default();
        self.row(&mut cells)?;
        let headings = cells.row(self.text, 0).take(limits::TABLE_COLUMNS + 1);
        Ok(headings.map(|heading| unguard(heading.trim()).into()).collect())
    }
}

/// A scanner at the header: the first line that names the most of the `required` columns, and then
/// has the most cells. With it comes how many it names.
fn at_header<'a>(text: &'a str, required: &[&[&str]]) -> (usize, Scanner<'a>) {
    let mut best = ((0, 0), Scanner { text, at: 0, line: 1, separator: b',', quotes: true });
    for (number, line) in numbered_lines(text).take(TITLE_LINES) {
        for separator in SEPARATORS {
            let mut alone = Scanner { text: line, at: 0, line: number, separator, quotes: true };
            let headings = alone.headings().unwrap_or_default();
            let keys: Vec<String> =
                headings.iter().map(|heading| key(heading)).filter(|key| !key.is_empty()).collect();
            let has = |names: &&&[&str]| names.iter().any(|name| keys.contains(&key(name)));
            let merit = (required.iter().filter(has).count(), keys.len());
            if merit > best.0 {
                let at = line.as_ptr().addr() - text.as_ptr().addr();
                best = (merit, Scanner { text, at, line: number, ..alone });
            }
        }
        if best.0.0 == required.len() && best.0.1 > 0 {
            break;
        }
    }
    (best.0.0, best.1)
}

/// Whether a line near the top names each of the `required` columns.
pub(super) fn names(text: &str, required: &[&[&str]]) -> bool {
    at_header(text, required).0 == required.len()
}

pub(super) fn parse(text: &str, required: &[&[&str]]) -> Result<Parsed, String> {
    let (_, mut scanner) = at_header(text, required);
    let (start, separator) = (scanner.at, scanner.separator);
    let headings = scanner.headings()?;
    // R and pandas can quote every text, and then quote the headings too.
    scanner.quotes = separator != b'\t'
        || text[start..scanner.at].contains('"')
        || headings.iter().all(|heading| key(heading) != "begintimes");
    let mut cells = Cells::default();
    check_size(&headings, &cells)?;
    while scanner.at < text.len() {
        let line = scanner.line;
        scanner.row(&mut cells)?;
        check_size(&headings, &cells)?;
        let row = || cells.row(text, cells.rows() - 1).map(str::trim);
        if row().skip(headings.len()).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "line {line} has more cells than the header; a value with a {:?} in it needs quotes",
                char::from(separator)
            ));
        }
        // Tables that were joined end to end repeat their header.
        if row().all(str::is_empty) || row().map(unguard).eq(&headings) {
            cells.pop_row();
        }
    }
    let first_of_last = cells.rows().checked_sub(1).and_then(|last| cells.row(text, last).next());
    if first_of_last.is_some_and(|cell| matches!(key(cell).as_str(), "total" | "totals" | "sum")) {
        cells.pop_row();
    }
    Ok(Parsed { headings, cells, separator: Some(separator) })
}
