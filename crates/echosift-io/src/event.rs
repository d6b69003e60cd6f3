//! One row of an event table: a detection or an annotation.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{BACKGROUND, UNKNOWN};

/// Where an event was heard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    /// On the channels together.
    #[default]
    All,
    /// On one channel, counted from 1.
    #[serde(untagged)]
    Number(usize),
}

/// A reviewer's decision on an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// A real sound of interest.
    Accepted,
    /// A false alarm.
    Rejected,
    /// Looked at, and not decided. It never trains a model.
    Unsure,
}

/// A sound that covers `start_s <= t < end_s`, in seconds from the start of `file`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    /// The recording in which the sound starts.
    pub file: String,
    /// Where it was heard.
    pub channel: Channel,
    /// Its start.
    pub start_s: f64,
    /// Its end, which may lie past the end of `file`.
    pub end_s: f64,
    /// The lower edge of its band. Annotations may have none.
    pub low_hz: Option<f64>,
    /// The upper edge of its band.
    pub high_hz: Option<f64>,
    /// Higher is surer. Annotations have none.
    pub score: Option<f64>,
    /// Its start by the recorder's clock.
    pub start_utc: Option<Timestamp>,
    /// The frequency at which it stands highest over the background.
    pub peak_hz: Option<f64>,
    /// Its power over the background's, within its time and band.
    pub snr_db: Option<f64>,
    /// Its root-mean-square level within its time and band, in dB re 1 µPa.
    pub level_db: Option<f64>,
    /// The distance of an echo's peak.
    pub range_m: Option<f64>,
    /// Degrees clockwise from +y.
    pub bearing_deg: Option<f64>,
    /// Its arrival on each analysed channel; `None` where it was not heard.
    pub delays_s: Vec<Option<f64>>,
    /// Its class, or `unknown`.
    pub label: Option<String>,
    /// The best known class.
    pub nearest: Option<String>,
    /// The probability of `nearest`.
    pub probability: Option<f64>,
    /// What a reviewer decided.
    pub verdict: Option<Verdict>,
    /// Other columns of a table that was read, as (name, text), so that none is lost.
    pub extra: Vec<(String, String)>,
}

impl Event {
    /// Whether its label is a model's answer, which no person has judged or changed.
    pub fn is_labelled_by_model(&self) -> bool {
        let is_answer = |nearest: &String| {
            self.label
                .as_deref()
                .is_none_or(|label| [nearest, UNKNOWN, BACKGROUND].contains(&label))
        };
        self.verdict.is_none() && self.nearest.as_ref().is_some_and(is_answer)
    }

    /// The text of one of its other columns.
    pub fn extra(&self, name: &str) -> Option<&str> {
        self.extra.iter().find(|(own, _)| own == name).map(|(_, text)| text.as_str())
    }
}
