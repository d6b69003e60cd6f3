//! The text of a table's cells. They are places in the file's own text, which is held once.

use std::ops::Range;

/// Rows of any length.
#[derive(Default)]
pub(super) struct Cells {
    /// The cells that the file does not spell as they are, such as one with an escaped quote.
    spelled_out: String,
    /// Each cell's bytes. Those from [`APART`] on are in `spelled_out`.
    spans: Vec<[u32; 2]>,
    /// Each row's line in the file, and where its cells end in `spans`.
    rows: Vec<[u32; 2]>,
}

/// Past the end of the longest table.
const APART: u32 = 1 << 31;

impl Cells {
    /// Adds a cell, which is a part of `text`, to the open row.
    pub fn push(&mut self, text: &str, cell: &str) {
        let start = cell.as_ptr().addr() - text.as_ptr().addr();
        self.spans.push([start as u32, (start + cell.len()) as u32]);
    }

    /// Adds a cell that `spell` writes.
    pub fn push_with(&mut self, spell: impl FnOnce(&mut String)) {
        let start = self.spelled_out.len();
        spell(&mut self.spelled_out);
        self.spans.push([start, self.spelled_out.len()].map(|at| APART.wrapping_add(at as u32)));
    }

    /// Moves the cell that was added last to `column` of the open row.
    pub fn place_last(&mut self, column: usize) {
        let (span, at) = (self.spans.pop().expect("one was added"), self.open_from() + column);
        self.spans.resize(self.spans.len().max(at + 1), [0, 0]);
        self.spans[at] = span;
    }

    fn open_from(&self) -> usize {
        self.rows.last().map_or(0, |[_, end]| *end as usize)
    }

    /// Closes the open row, which starts on this `line`.
    pub fn end_row(&mut self, line: u64) {
        self.rows.push([line as u32, self.spans.len() as u32]);
    }

    pub fn pop_row(&mut self) {
        self.rows.pop();
        self.spans.truncate(self.open_from());
    }

    /// The memory that they take.
    pub fn bytes(&self) -> u64 {
        (self.spelled_out.len() + size_of_val(&self.spans[..])) as u64
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn line(&self, row: usize) -> u32 {
        self.rows[row][0]
    }

    /// The numbers of a row's cells.
    pub fn of(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |above| self.rows[above][1] as usize)
            ..self.rows[row][1] as usize
    }

    pub fn get<'a>(&'a self, text: &'a str, cell: usize) -> &'a str {
        match self.spans[cell] {
            [start, end] if start >= APART => {
                &self.spelled_out[(start - APART) as usize..(end - APART) as usize]
            }
            [start, end] => &text[start as usize..end as usize],
        }
    }

    /// Whether a cell stood between quotes, so that the spaces at its ends were meant.
    pub fn is_quoted(&self, text: &str, cell: usize) -> bool {
        let [start, _] = self.spans[cell];
        start >= APART || text[..start as usize].ends_with('"')
    }

    pub fn row<'a>(&'a self, text: &'a str, row: usize) -> impl Iterator<Item = &'a str> + Clone {
        self.of(row).map(move |cell| self.get(text, cell))
    }
}
