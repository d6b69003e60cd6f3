//! The rows of the tables, a recording at a time.

use echosift_io::{Effort, Event};

use super::Tables;
use crate::Result;
use crate::intervals::{Interval, Union};
use crate::namesakes::Names;

/// All that the tables say of one recording.
#[derive(Default)]
pub(super) struct Sheet {
    /// Rows of the events, surest first.
    pub events: Vec<usize>,
    /// Rows of the truth.
    pub truth: Vec<usize>,
    /// The annotated stretches, if only some are.
    pub effort: Option<Union>,
    pub length_s: Option<f64>,
    pub channels: usize,
}

impl Sheet {
    /// Whether a row's midpoint lies in the annotated stretches.
    pub fn covers(&self, row: &Event) -> bool {
        self.effort.as_ref().is_none_or(|effort| effort.contains(row.start_s.midpoint(row.end_s)))
    }

    /// The time that is scored, if it is known.
    pub fn scored(&self) -> Option<Union> {
        let whole = self.length_s.map(|length_s| Union::from_iter([(0.0, length_s)]));
        match (&self.effort, whole) {
            (Some(effort), Some(whole)) => Some(effort.and(&whole)),
            (effort, whole) => whole.or_else(|| effort.clone()),
        }
    }

    pub fn seconds(&self) -> Option<f64> {
        self.scored().as_ref().map(Union::seconds)
    }
}

/// One sheet a recording. `ranking` lists the rows of the events that take part. Where no effort is
/// given, a recording of which some stretches were `searched` is scored in those alone.
pub(super) fn sheets(
    tables: &Tables<'_>,
    searched: &[Effort],
    ranking: &[usize],
) -> Result<Vec<Sheet>> {
    let effort = tables.effort.unwrap_or(searched);
    let mut names = Names::default();
    let events = names.number(tables.events.iter().map(|row| &*row.file))?;
    let truth = names.number(tables.truth.iter().map(|row| &*row.file))?;
    let windows = names.number(effort.iter().map(|row| &*row.file))?;
    let recordings = names.number(tables.recordings.iter().map(|extent| &*extent.file))?;

    let mut sheets: Vec<Sheet> = names.known.iter().map(|_| Sheet::default()).collect();
    ranking.iter().for_each(|&row| sheets[events[row]].events.push(row));
    truth.iter().enumerate().for_each(|(row, &file)| sheets[file].truth.push(row));
    for (extent, &file) in tables.recordings.iter().zip(&recordings) {
        (sheets[file].length_s, sheets[file].channels) = (Some(extent.seconds), extent.channels);
    }
    let mut stretches = vec![Vec::<Interval>::new(); sheets.len()];
    for (row, &file) in effort.iter().zip(&windows) {
        stretches[file].push((row.start_s, row.end_s));
    }
    for (sheet, stretches) in sheets.iter_mut().zip(stretches) {
        sheet.effort = match (tables.effort, sheet.length_s) {
            (Some(_), _) => Some(stretches.into_iter().collect()),
            // A sound may run on into the next file, which takes its midpoint past the end.
            (None, Some(end_s)) if !stretches.is_empty() => {
                Some(stretches.into_iter().chain([(end_s, f64::MAX)]).collect())
            }
            (None, _) => None,
        };
    }
    Ok(sheets)
}
