//! The rules by which events are compared with annotations.

use echosift_io::{Event, Verdict};
use serde::{Deserialize, Serialize};

use super::Role;
use crate::{Error, Result};

/// When an event is on an annotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// They share some time. The event claims the free annotation that it overlaps best.
    #[default]
    Overlap,
    /// The annotation holds the event's midpoint. The event claims the first free one in the table.
    Midpoint,
}

/// What a further event on a claimed annotation counts as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Duplicates {
    /// A false alarm.
    #[default]
    FalseAlarm,
    /// Nothing.
    Ignore,
}

/// How events are matched to annotations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct ScoreOptions {
    /// When an event is on an annotation.
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub rule: Rule,

    /// Widen each annotation by this much at both ends, for matching.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t))]
    pub tolerance: f64,

    /// Match only if the time in both, over the time in either (IoU), is at least this.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", default_value_t))]
    pub min_overlap: f64,

    /// Match only if the bands overlap too, where both have one.
    #[cfg_attr(feature = "clap", arg(long))]
    pub same_band: bool,

    /// Match only if the labels are equal.
    #[cfg_attr(feature = "clap", arg(long))]
    pub same_label: bool,

    /// What a further event on a claimed annotation counts as.
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub duplicates: Duplicates,

    /// Annotations whose label holds one of these texts need not be found, and may be.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ','))]
    pub dont_care: Vec<String>,

    /// Leave out the events that score less.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SCORE", allow_negative_numbers = true))]
    pub min_score: Option<f64>,
}

impl ScoreOptions {
    pub(super) fn validate(&self) -> Result<()> {
        Error::require(&[
            ((0.0..f64::INFINITY).contains(&self.tolerance), "`tolerance` must be 0 or more"),
            ((0.0..=1.0).contains(&self.min_overlap), "`min_overlap` must lie between 0 and 1"),
            (self.min_score.is_none_or(f64::is_finite), "`min_score` must be a finite number"),
            (!self.dont_care.contains(&String::new()), "`dont_care` may not hold an empty text"),
        ])
    }

    pub(super) fn role(&self, row: &Event, reviewed: bool) -> Role {
        let label = row.label.as_deref().unwrap_or_default().to_lowercase();
        match row.verdict {
            Some(Verdict::Rejected) => Role::Rejected,
            Some(Verdict::Unsure) => Role::DontCare,
            None if reviewed => Role::DontCare,
            _ if self.dont_care.iter().any(|text| label.contains(&text.to_lowercase())) => {
                Role::DontCare
            }
            _ => Role::Wanted,
        }
    }
}
