//! An interval as users type it: `LOW:HIGH`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Message};

/// A finite interval with `low < high`: a band, a range of durations, a range gate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "(f64, f64)", into = "(f64, f64)")]
pub struct Span {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Span {
    /// From `low` to `high`. A job refuses ends that are reversed or not finite.
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// `high - low`.
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// Fails as wrong usage of `option` if `span` was built with its ends reversed or not finite.
    pub fn check(option: &str, span: impl Into<Option<Self>>) -> crate::Result<()> {
        let checked = span.into().map(|span| Self::try_from((span.low, span.high))).transpose();
        checked
            .map(drop)
            .map_err(|cause| Error::Usage(Message::option(option).and(format!(" {cause}"))))
    }
}

impl TryFrom<(f64, f64)> for Span {
    type Error = String;

    fn try_from((low, high): (f64, f64)) -> Result<Self, String> {
        if low.is_finite() && high.is_finite() && low < high {
            Ok(Self { low, high })
        } else {
            Err(format!("{low}:{high} must be two finite numbers, the lower first"))
        }
    }
}

impl From<Span> for (f64, f64) {
    fn from(span: Span) -> Self {
        (span.low, span.high)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ends = text
            .split_once(':')
            .and_then(|(low, high)| Some((low.trim().parse().ok()?, high.trim().parse().ok()?)));
        ends.ok_or("expected two numbers with a colon between them, such as 50:350")?.try_into()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.low, self.high)
    }
}
