//! Numbers as spreadsheets save them, with a decimal point or comma and perhaps grouped digits.

/// The minus sign of word processors.
pub(crate) const MINUS: char = '\u{2212}';

/// The decimal marks that a column is seen to use in numbers that can be read only one way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Marks {
    point: bool,
    comma: bool,
}

/// Whether `text` could be a whole number with `mark` between its thousands.
fn is_grouped(text: &str, mark: char) -> bool {
    let mut groups = text.trim_start_matches(['-', '+']).split(mark);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups.next().unwrap_or("");
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && digits(first)
        && text.contains(mark)
        && groups.all(|group| group.len() == 3 && digits(group))
}

/// `text` read with `decimal` as its decimal mark, and the other mark or a space between thousands.
fn with_decimal(text: &str, decimal: char) -> Option<f64> {
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let other = if decimal == '.' { ',' } else { '.' };
    let grouping =
        [other, ' ', '\u{a0}', '\u{202f}', '\''].into_iter().find(|mark| whole.contains(*mark));
    match grouping {
        Some(mark) if is_grouped(whole, mark) => {
            format!("{}.{fraction}", whole.replace(mark, "")).parse().ok()
        }
        Some(_) => None,
        None if text.contains(decimal) => format!("{whole}.{fraction}").parse().ok(),
        None => text.parse().ok(),
    }
}

impl Marks {
    /// The marks that settle each column's doubtful numbers: its own, or else the table's.
    pub fn of_columns<'a>(
        rows: impl Iterator<Item: Iterator<Item = &'a str>>,
        width: usize,
        separator: u8,
    ) -> Vec<Self> {
        let (mut columns, mut wordy) = (vec![Self::default(); width], vec![false; width]);
        for row in rows {
            for ((cell, marks), wordy) in row.map(str::trim).zip(&mut columns).zip(&mut wordy) {
                if *wordy || !cell.contains(['.', ',']) || marks.point && !cell.contains(',') {
                    continue;
                }
                let cell = cell.replace(MINUS, "-");
                match (with_decimal(&cell, '.'), with_decimal(&cell, ',')) {
                    (Some(_), None) => marks.point = true,
                    (None, Some(_)) => marks.comma = true,
                    (None, None) => (*wordy, *marks) = (true, Self::default()),
                    (Some(_), Some(_)) => {}
                }
            }
        }
        let (point, comma) =
            (columns.iter().any(|marks| marks.point), columns.iter().any(|marks| marks.comma));
        // Spreadsheets turn from commas to semicolons where the comma is the decimal mark.
        let table = match separator {
            b',' if point || !comma => Self { point, comma: false },
            b';' if !point => Self { point, comma: true },
            _ => Self { point, comma },
        };
        columns.into_iter().map(|own| if own.point || own.comma { own } else { table }).collect()
    }

    /// Reads a number, or says why it cannot.
    pub fn parse(self, text: &str) -> Result<f64, &'static str> {
        if let (Ok(value), true) = (text.parse(), self.point || !self.comma) {
            return Ok(value);
        }
        let text = text.replace(MINUS, "-");
        match (with_decimal(&text, '.'), with_decimal(&text, ',')) {
            (Some(a), Some(b)) if a != b => match (self.point, self.comma) {
                (true, false) => Ok(a),
                (false, true) => Ok(b),
                _ if text.contains('.') => Ok(a),
                _ => Err(
                    "could have a decimal mark or a thousands mark; save the table with decimal points and no thousands marks",
                ),
            },
            (a, b) => a.or(b).ok_or("is not a number"),
        }
    }
}
