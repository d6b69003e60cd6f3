//! OpenSoundscape's tables of clips: `file,start_time,end_time`, and then a column for each class.

use super::columns::{Columns, is_numeric};
use crate::table::{Row, Table};
use crate::{Event, Result};

/// What the columns of the classes hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Classes {
    /// 1 where the class is in the clip, and 0 where it is not.
    Presence,
    /// A model's score.
    Scores,
}

fn presence(text: &str) -> Option<bool> {
    match text {
        "1" | "1.0" | "True" | "TRUE" => Some(true),
        "0" | "0.0" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

impl Classes {
    /// `None` for any other table, such as one of calls and their measurements.
    pub fn of(table: &Table, columns: &Columns) -> Option<Self> {
        let headings = table.headings();
        if columns.extra.is_empty()
            || columns.extra.len() + 3 != headings.len()
            || headings[..3] != ["file", "start_time", "end_time"]
        {
            return None;
        }
        let times = |row: Row<'_>| [1, 2].map(|at| row.number(at).ok().flatten().unwrap_or(0.0));
        let length = |row: Row<'_>| times(row)[1] - times(row)[0];
        let pairs = || table.rows().zip(table.rows().skip(1));
        // A file's last clip may be shorter, and sampled rows need not follow each other.
        let alike = pairs().filter(|(a, b)| (length(*a) - length(*b)).abs() < 1e-6).count();
        let tiled = |(a, b): (Row<'_>, Row<'_>)| match a.text(0) == b.text(0) {
            true => (times(a)[0]..=times(a)[1] + 1e-6).contains(&times(b)[0]),
            false => times(b)[0] == 0.0,
        };
        let classes = || columns.extra.iter().map(|(column, _)| *column);
        let is_flag =
            |column| table.rows().all(|row| row.text(column).and_then(presence).is_some());
        let is_grid = table.rows().len() > 1 && pairs().all(tiled);
        if (is_grid || 2 * alike >= table.rows().len()) && classes().all(is_flag) {
            return Some(Self::Presence);
        }
        (is_grid && classes().all(|column| is_numeric(table, column))).then_some(Self::Scores)
    }

    /// An event for each class that the `clip` in `row` has, or has a score for.
    pub fn events(self, clip: &Event, row: Row<'_>, columns: &Columns) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for (column, class) in &columns.extra {
            let score = if self == Self::Scores { row.number(*column)? } else { None };
            if score.is_some() || row.text(*column).and_then(presence) == Some(true) {
                let (file, label) = (clip.file.clone(), Some(class.clone()));
                let Event { start_s, end_s, .. } = *clip;
                events.push(Event { file, start_s, end_s, label, score, ..Event::default() });
            }
        }
        Ok(events)
    }
}
