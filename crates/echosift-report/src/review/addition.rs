//! The row of a call that the reviewer draws or splits off, spelled as the table's other rows are.

use std::path::Path;

use echosift::io::{Channel, Event, SELECTION, SEQUENCE_OFFSET, TableFormat};
use echosift::{Error, Result};
use jiff::Timestamp;

use super::edit::{Addition, Shape, set_extra};
use super::reviewed;
use crate::page::rows::{Rows, length};

/// The new row before its edit, and its recording's place. It is a copy of its `parent`, if it has
/// one. `made` are the rows that were added before, and `reviewed` is where the table is saved.
pub(super) fn new_event<'a>(
    rows: &Rows,
    reviewed: &Path,
    add: Addition,
    shape: Shape,
    parent: Option<(Event, usize)>,
    made: impl Iterator<Item = &'a Event>,
) -> Result<(Event, usize)> {
    let (mut event, place) = parent.map_or_else(|| drawn(rows, reviewed, add, shape), Ok)?;
    if rows.table().columns().iter().any(|name| name == SELECTION) {
        let number = |event: &Event| event.extra(SELECTION)?.parse::<u64>().ok();
        // Numbers only rise, so the table need be searched only for the first new row.
        let last = made.filter_map(number).max();
        let last =
            last.or_else(|| rows.table().events().flatten().filter_map(|it| number(&it)).max());
        set_extra(&mut event, SELECTION, &last.unwrap_or(0).saturating_add(1).to_string());
    }
    Ok((event, place))
}

fn drawn(rows: &Rows, path: &Path, add: Addition, shape: Shape) -> Result<(Event, usize)> {
    let (table, place) = (rows.table(), add.recording);
    let (listed, columns) = (rows.timeline.recordings(), table.columns());
    rows.recordings.path(place)?;
    let has = |column: &str| columns.iter().any(|name| name == column);
    // The last row that is of this recording or of one before it.
    let earlier =
        (0..rows.len()).filter(|row| rows.place(*row) <= place).max_by_key(|row| rows.place(*row));
    let earlier = earlier.and_then(|row| Some((table.get(row)?.ok()?, rows.place(row))));
    let sibling = earlier.as_ref().filter(|(_, own)| *own == place).map(|(event, _)| event);
    let is_raven = reviewed::format(table, path)? == TableFormat::Raven;
    if sibling.is_none() && is_raven && !has(SEQUENCE_OFFSET) && listed.len() > 1 {
        let cause = "this Raven table is of one recording, and the box is in another";
        return Err(Error::Usage(cause.into()));
    }
    let time = rows.timeline.time(place, shape.start, None);
    let time = time.or(rows.timeline.origin(place).map(|origin| origin + shape.start * 1e6));
    let mut event = Event {
        file: sibling.map_or(&listed[place].name, |event| &event.file).clone(),
        channel: if add.channel == 0 { Channel::All } else { Channel::Number(add.channel) },
        start_s: shape.start,
        end_s: shape.end,
        start_utc: time.and_then(|time| Timestamp::from_microsecond(time as i64).ok()),
        ..Event::default()
    };
    if has(SEQUENCE_OFFSET) {
        let offset = |event: &Event| event.extra(SEQUENCE_OFFSET)?.parse::<f64>().ok();
        let (known, from) =
            earlier.map_or((0.0, 0), |(event, at)| (offset(&event).unwrap_or(0.0), at));
        let offset = known + listed[from..place].iter().map(length).sum::<f64>();
        set_extra(&mut event, SEQUENCE_OFFSET, &offset.to_string());
    }
    Ok((event, place))
}
