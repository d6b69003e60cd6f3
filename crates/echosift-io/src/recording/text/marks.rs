//! Whether the points and commas in a file's samples are decimal marks. `1,284` alone does not say.

use std::io;

use crate::error::refuse;

const MARKS: [char; 2] = ['.', ','];
/// With so many whole numbers in a column, one such as `1.284` would be the only kind of fraction.
const MANY: u64 = 16;

/// Whether `cell` could be a whole number with `mark` before its last three digits.
fn may_group(cell: &str, mark: char) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = cell.trim_start_matches(|sign: char| !sign.is_ascii_digit() && sign != mark);
    unsigned.split_once(mark).is_some_and(|(first, rest)| {
        matches!(first.as_bytes(), [b'1'..=b'9', ..])
            && first.len() <= 3
            && rest.len() == 3
            && digits(rest)
    })
}

/// What a column's cells have shown of each of the [`MARKS`].
#[derive(Clone, Default)]
pub(super) struct Marks {
    /// Whether it stands where only a decimal mark can.
    decimal: [bool; 2],
    /// The first line and cell in which it may part thousands.
    doubtful: [Option<(u64, String)>; 2],
    whole_numbers: u64,
}

impl Marks {
    pub fn note(&mut self, line: u64, cell: &str) {
        match cell
            .bytes()
            .find(|byte| matches!(byte, b'.' | b','))
            .map(|mark| usize::from(mark == b','))
        {
            None => self.whole_numbers += 1,
            Some(mark) if self.decimal[mark] => {}
            Some(mark) if may_group(cell, MARKS[mark]) => {
                self.doubtful[mark].get_or_insert_with(|| (line, cell.into()));
            }
            Some(mark) => self.decimal[mark] = true,
        }
    }

    /// Refuses a mark that nothing shows to be decimal, unless it is the `usual` one for the file's
    /// separator and nothing speaks against it.
    pub fn check(columns: &[Self], usual: char) -> io::Result<()> {
        let shown = |mark: usize| columns.iter().any(|column| column.decimal[mark]);
        for column in columns {
            for (mark, doubtful) in column.doubtful.iter().enumerate() {
                let Some((line, cell)) = doubtful else { continue };
                let plausible = !shown(1 - mark)
                    && column.doubtful[1 - mark].is_none()
                    && (shown(mark)
                        || column.whole_numbers < MANY && [usual, '.'].contains(&MARKS[mark]));
                if !(column.decimal[mark] || plausible) {
                    refuse!(
                        "line {line}: {cell:?} could have a decimal mark or a thousands mark; save \
                         the file with more decimals and no thousands marks"
                    );
                }
            }
        }
        Ok(())
    }
}
