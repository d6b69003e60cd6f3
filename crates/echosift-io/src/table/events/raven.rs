//! What is particular to Raven's selection tables: views, numbers, and times that run along a
//! sequence of files.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use crate::table::{Row, Table, key};
use crate::{Error, Result};

/// The column that keeps a selection's number.
pub const SELECTION: &str = "Selection";
/// The column that keeps where an event's file starts in Raven's sequence of files, in seconds.
pub const SEQUENCE_OFFSET: &str = "sequence_offset_s";
/// The view that a selection has unless its table says another.
pub(super) const VIEW: &str = "Spectrogram 1";
/// The annotation of an event that has no label, since some readers refuse an empty one.
pub(super) const UNLABELLED: &str = "unlabelled";

/// Raven's own columns in a table.
pub(super) struct Raven {
    pub selection: Option<usize>,
    pub view: Option<usize>,
    /// The start within the file.
    pub offset: Option<usize>,
    /// Whether echosift wrote the table.
    pub ours: bool,
}

impl Raven {
    /// `None` for another kind of table, even one that borrows Raven's heading for its `start`.
    pub fn of(table: &Table, start: usize) -> Option<Self> {
        let own = table.column(&[SELECTION, "Begin Path", "Begin File", "File Offset (s)"]);
        (key(&table.headings()[start]) == "begintimes" && own.is_some()).then(|| Self {
            selection: table.column(&[SELECTION]),
            view: table.column(&["View"]),
            offset: table.column(&["File Offset (s)"]),
            ours: table.column(&["Heard On"]).is_some(),
        })
    }

    /// Fails if the rows are of several files, and one does not say where in its own it is.
    pub fn check_offsets(&self, table: &Table, file: Option<usize>) -> Result<()> {
        if is_uniform(table, file) {
            return Ok(());
        }
        let cause =
            "times run along several recordings; add the File Offset (s) measurement in Raven";
        match table.rows().find(|row| row.text(self.offset).is_none()) {
            Some(row) if self.offset.is_some() => Err(row.error(cause)),
            Some(_) => Err(Error::content(table.path(), format!("its {cause}"))),
            None => Ok(()),
        }
    }

    /// Where the file of a row that begins at `begin_s` starts in the sequence, and where the row
    /// does in the file, unless that file is the first.
    pub fn in_later_file(&self, row: Row<'_>, begin_s: f64) -> Result<Option<(f64, f64)>> {
        // Raven rounds the offset more than the begin time, which in a first file is the same.
        let rounding = if self.ours { 0.0 } else { 0.001 };
        let offset = row.number(self.offset)?.filter(|offset| (begin_s - offset).abs() > rounding);
        Ok(offset.map(|offset| (begin_s - offset, offset)))
    }

    /// Raven repeats a selection for each view. This gives each selection's rows, the spectrogram's
    /// first; or nothing if each has one. The rows of one are equal in the columns of `identity`.
    pub fn views(&self, table: &Table, identity: [Option<usize>; 3]) -> Option<Views> {
        if self.selection.is_none() || is_uniform(table, self.view) {
            return None;
        }
        let (hasher, mut places) = (RandomState::new(), HashMap::new());
        let mut views = Views { first: Vec::new(), next: vec![None; table.rows().len()] };
        let is_spectrogram =
            |row| table.row(row).text(self.view).is_some_and(|it| it.starts_with("Spectrogram"));
        for (index, row) in table.rows().enumerate() {
            let identity = (row.text(self.selection), identity.map(|column| row.text(column)));
            let place = *places.entry(hasher.hash_one(identity)).or_insert(views.first.len());
            match views.first.get(place).map(|&first| first as usize) {
                None => views.first.push(index as u32),
                Some(first) if is_spectrogram(index) && !is_spectrogram(first) => {
                    (views.next[index], views.first[place]) = (Some(first as u32), index as u32)
                }
                Some(first) => views.next[index] = views.next[first].replace(index as u32),
            }
        }
        Some(views)
    }
}

fn is_uniform(table: &Table, column: Option<usize>) -> bool {
    table.rows().all(|row| row.text(column) == table.row(0).text(column))
}

/// The rows of each selection, as linked lists.
pub(super) struct Views {
    pub first: Vec<u32>,
    pub next: Vec<Option<u32>>,
}
