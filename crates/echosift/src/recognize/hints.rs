//! What a model remembers of where its sounds lie, so that detection can look there.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Span;

/// The extent of the sounds that a model was trained on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hints {
    /// Their band, if an event table gave one.
    pub band: Option<Span>,
    /// The range of their lengths, if they came from an event table.
    pub duration: Option<Span>,
    /// The usual length of a training clip.
    pub clip_s: f64,
}

impl Hints {
    /// The stretch by which an event is judged, within a recording of so many seconds. It is at
    /// least as long as a usual clip, so that how tightly a box was drawn cannot give its class away.
    pub fn window(&self, event: Range<f64>, seconds: f64) -> Range<f64> {
        let length = (event.end - event.start).max(self.clip_s).min(seconds);
        let start = ((event.start + event.end - length) / 2.0).clamp(0.0, seconds - length);
        start..start + length
    }
}
