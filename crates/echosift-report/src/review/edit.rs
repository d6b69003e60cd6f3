//! A change to some rows. The page, the journal and the reviewed table all follow one list of them.

use echosift::io::{Event, LONGEST_S, Verdict};
use echosift::{Error, Result};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::page::rows::{BULK, NOTE};

/// The most letters of a label or a note.
const LONGEST_TEXT: usize = 10_000;

/// A verdict, or the lack of one.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Standing {
    Open,
    #[serde(untagged)]
    Judged(Verdict),
}

/// A box, in seconds from the start of its recording and in hertz.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Shape {
    pub start: f64,
    pub end: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// Where a new row comes from.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Addition {
    /// Its recording's place.
    pub recording: usize,
    /// Counted from 1; 0 for all.
    pub channel: usize,
    /// The row of which it is a part, and whose other columns it takes.
    pub copy: Option<u32>,
}

/// What is set in each of `rows`. An empty text empties its cell.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Edit {
    /// In rising order. An addition comes with none, and is given the next.
    pub rows: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add: Option<Addition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Standing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bulk: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Shape>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<bool>,
}

impl Edit {
    /// Fails on what would not make a table that can be read again, if there are `count` rows.
    pub fn check(&self, count: usize) -> Result<()> {
        let is_box = |Shape { start, end, low, high }: Shape| {
            (-LONGEST_S..=end).contains(&start)
                && low.zip(high).is_none_or(|(low, high)| low <= high)
        };
        let mut rows = self.rows.iter().copied().chain(self.add.and_then(|add| add.copy));
        let mut texts = self.label.iter().chain(&self.note);
        Error::require(&[
            (rows.all(|row| (row as usize) < count), "the table has no such row"),
            (self.shape.is_none_or(|it| is_box(it) && it.start <= LONGEST_S), "that is no box"),
            (self.add.is_none() || self.shape.is_some(), "a new row needs a box"),
            (texts.all(|text| text.chars().count() <= LONGEST_TEXT), "the text is too long"),
        ])
    }
}

/// What `edits`, in order, make of a row, and whether it is then deleted.
pub(super) fn edited<'a>(mut event: Event, edits: impl Iterator<Item = &'a Edit>) -> (Event, bool) {
    let (mut shape, mut deleted) = (None, false);
    for edit in edits {
        if let Some(standing) = edit.verdict {
            event.verdict =
                if let Standing::Judged(verdict) = standing { Some(verdict) } else { None };
        }
        if let Some(label) = &edit.label {
            event.label = Some(label.clone()).filter(|label| !label.is_empty());
        }
        if let Some(bulk) = edit.bulk {
            set_extra(&mut event, BULK, if bulk { "1" } else { "" });
        }
        if let Some(note) = &edit.note {
            set_extra(&mut event, NOTE, note);
        }
        shape = edit.shape.or(shape);
        deleted = edit.deleted.unwrap_or(deleted);
    }
    let own = (event.start_s, event.end_s, event.low_hz, event.high_hz);
    if let Some(Shape { start, end, low, high }) = shape
        && (start, end, low, high) != own
    {
        let shift = SignedDuration::from_secs_f64(start - event.start_s);
        event.start_utc = event.start_utc.and_then(|time| time.checked_add(shift).ok());
        (event.start_s, event.end_s, event.low_hz, event.high_hz) = (start, end, low, high);
        // These were measured within the old box.
        (event.peak_hz, event.snr_db, event.level_db) = (None, None, None);
    }
    (event, deleted)
}

pub(super) fn set_extra(event: &mut Event, name: &str, text: &str) {
    event.extra.retain(|(own, _)| own != name);
    event.extra.extend((!text.is_empty()).then(|| (name.into(), text.into())));
}
