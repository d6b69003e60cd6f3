//! OpenSoundscape's tables of clips: `file,start_time,end_time`, and then a column for each class.

use super::columns::{Columns, is_filled, is_numeric};
use crate::table::{Row, Table};
use crate::{Event, Result};

/// The columns of the classes.
pub(super) struct Classes {
    pub columns: Vec<(usize, String)>,
    /// Whether they hold a model's scores, and not 1 where the class is in the clip and 0 elsewhere.
    scored: bool,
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
        let [file, start, end] = ["file", "start_time", "end_time"].map(|it| table.column(&[it]));
        let (Some(_), Some(_), Some(_), None, None, [(None, _), (None, _)]) =
            (file, start, end, columns.label, columns.score, columns.band)
        else {
            return None;
        };
        let times =
            |row: Row<'_>| [start, end].map(|at| row.number(at).ok().flatten().unwrap_or(0.0));
        let length = |row: Row<'_>| times(row)[1] - times(row)[0];
        let pairs = || table.rows().zip(table.rows().skip(1));
        // A file's last clip may be shorter, and sampled rows need not follow each other.
        let alike = pairs().filter(|(a, b)| (length(*a) - length(*b)).abs() < 1e-6).count();
        let tiled = |(a, b): (Row<'_>, Row<'_>)| match a.text(file) == b.text(file) {
            true => (times(a)[0]..=times(a)[1] + 1e-6).contains(&times(b)[0]),
            false => times(b)[0] == 0.0,
        };
        let is_grid = table.rows().len() > 1 && pairs().all(tiled);
        let is_flag = |&(column, _): &(usize, String)| {
            table.rows().all(|row| row.text(column).is_none_or(|it| presence(it).is_some()))
        };
        // A column of remarks is no class.
        let holds_values = |it: &&(usize, String)| {
            is_filled(table, it.0) && (is_flag(it) || is_numeric(table, it.0))
        };
        let columns: Vec<_> = columns.extra.iter().filter(holds_values).cloned().collect();
        let scored = !columns.iter().all(is_flag);
        let is_regular = is_grid || !scored && 2 * alike >= table.rows().len();
        (is_regular && !columns.is_empty()).then_some(Self { columns, scored })
    }

    /// An event for each class that the `clip` in `row` has, or has a score for.
    pub fn events(&self, clip: &Event, row: Row<'_>) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        let is_class = |name: &String| self.columns.iter().any(|(_, class)| class == name);
        for (column, class) in &self.columns {
            let score = if self.scored { row.number(*column)? } else { None };
            if score.is_some() || row.text(*column).and_then(presence) == Some(true) {
                let mut event = Event { label: Some(class.clone()), score, ..clip.clone() };
                event.extra.retain(|(name, _)| !is_class(name));
                events.push(event);
            }
        }
        Ok(events)
    }
}
