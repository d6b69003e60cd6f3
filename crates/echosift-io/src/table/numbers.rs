//! Numbers as spreadsheets save them, with a decimal point or comma and perhaps grouped digits.

/// The decimal marks that a table is seen to use in numbers that can be read only one way.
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
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut marks = Self::default();
        let numeric = |cell: &&str| {
            cell.bytes().all(|byte| !byte.is_ascii_alphabetic() || byte | 0x20 == b'e')
        };
        for cell in cells.filter(numeric) {
            let only = |mark, other| {
                cell.contains(mark)
                    && with_decimal(cell, mark).is_some()
                    && with_decimal(cell, other).is_none()
            };
            marks.point = marks.point || only('.', ',');
            marks.comma = marks.comma || only(',', '.');
        }
        marks
    }

    /// Reads a number, or says why it cannot.
    pub fn parse(self, text: &str, separator: u8) -> Result<f64, &'static str> {
        if let (Ok(value), false) = (text.parse(), self.comma) {
            return Ok(value);
        }
        let text = text.replace('\u{2212}', "-");
        match (with_decimal(&text, '.'), with_decimal(&text, ',')) {
            (Some(a), Some(b)) if a != b => match (self.point, self.comma) {
                (true, false) => Ok(a),
                (false, true) => Ok(b),
                // Spreadsheets turn to semicolons where the comma is the decimal mark.
                (false, false) if separator == b';' => Ok(b),
                _ => Err(
                    "could have a decimal mark or a thousands mark; save the table without thousands marks",
                ),
            },
            (a, b) => a.or(b).ok_or("is not a number"),
        }
    }
}
