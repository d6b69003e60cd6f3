//! The one description of a tracking job, shared by the command line, Python and resume.

use std::path::PathBuf;

use echosift_io::ReadOptions;
use serde::{Deserialize, Serialize};

use crate::detect::{DetectOptions, SonarOptions};
use crate::{Error, Result, Scope, Span};

/// What listens, and how sure a track must be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct TrackOptions {
    /// Hydrophone positions (channel,x_m,y_m,z_m), to follow sources in bearing.
    #[cfg_attr(feature = "clap", arg(long, value_name = "GEOMETRY.csv"))]
    pub array: Option<PathBuf>,

    /// How many tracks an hour of background alone may give.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().false_tracks_per_hour))]
    pub false_tracks_per_hour: f64,

    /// Listen only between these frequencies, in Hz [default: to suit the array or the pulse]
    #[cfg_attr(feature = "clap", arg(long, value_name = "LO:HI", allow_hyphen_values = true))]
    pub band: Option<Span>,

    /// The time from one bearing to the next [default: to suit the array]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub step: Option<f64>,

    /// Form beams by delay and sum, in place of MVDR.
    #[cfg_attr(feature = "clap", arg(long))]
    pub conventional: bool,

    /// With a replica, listen on the one beam of the array that points this way.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DEGREES", allow_negative_numbers = true))]
    pub steer: Option<f64>,

    /// The speed of sound.
    #[cfg_attr(feature = "clap", arg(long, value_name = "M_PER_S", default_value_t = Self::default().sound_speed))]
    pub sound_speed: f64,

    /// The frequency that zero stands for in a sonar's complex baseband samples.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t))]
    pub centre_frequency: f64,

    /// Analyse only these channels, counted from 1.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ','))]
    pub channels: Vec<usize>,

    /// Analyse each file from this time on.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub start: Option<f64>,

    /// Analyse each file up to this time.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub end: Option<f64>,

    /// The transmitted pulse and its pings.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub sonar: SonarOptions,
}

impl Default for TrackOptions {
    fn default() -> Self {
        Self::like(&DetectOptions::default())
    }
}

impl TrackOptions {
    /// Tracking with the array, sonar, band, channels and time of a detection.
    pub fn like(detection: &DetectOptions) -> Self {
        let DetectOptions {
            array,
            band,
            steer,
            sound_speed,
            centre_frequency,
            channels,
            start,
            end,
            sonar,
            ..
        } = detection.clone();
        let (false_tracks_per_hour, step, conventional) = (0.1, None, false);
        Self {
            array,
            false_tracks_per_hour,
            band,
            step,
            conventional,
            steer,
            sound_speed,
            centre_frequency,
            channels,
            start,
            end,
            sonar,
        }
    }

    /// A detection with the same. These options mean there what they do here, under the same rules.
    pub(crate) fn as_detection(&self) -> DetectOptions {
        let Self {
            array,
            band,
            steer,
            sound_speed,
            centre_frequency,
            channels,
            start,
            end,
            sonar,
            ..
        } = self.clone();
        DetectOptions {
            array,
            band,
            steer,
            sound_speed,
            centre_frequency,
            channels,
            start,
            end,
            sonar,
            ..DetectOptions::default()
        }
    }

    pub(super) fn scope(&self) -> Scope {
        Scope { start: self.start, end: self.end, ..Scope::default() }
    }

    /// See [`DetectOptions::arrange_pings`].
    pub fn arrange_pings(&mut self, inputs: &[PathBuf], read: &mut ReadOptions) {
        let mut detection = self.as_detection();
        detection.arrange_pings(inputs, read);
        self.sonar = detection.sonar;
    }

    /// Fails on options that are wrong whatever the recording.
    pub fn validate(&self) -> Result<()> {
        let (is_active, positive) =
            (self.sonar.is_active(), |value: f64| value > 0.0 && value.is_finite());
        Error::require(&[
            (
                is_active || self.array.is_some(),
                "give `array` to track bearings, or `replica` or `chirp` to track ranges",
            ),
            (
                !is_active || self.sonar.ping_interval.is_some(),
                "tracks of echoes need `ping_interval` or `pings`",
            ),
            (
                is_active || self.steer.is_none(),
                "`steer` needs `replica` or `chirp`; bearings are tracked on all beams",
            ),
            (
                !is_active || self.array.is_none() || self.steer.is_some(),
                "echoes are tracked on one beam of `array`; choose it with `steer`",
            ),
            (
                !is_active || self.step.is_none() && !self.conventional,
                "`step` and `conventional` are for bearings, and not for echoes",
            ),
            (self.step.is_none_or(positive), "`step` must be above 0"),
            (positive(self.false_tracks_per_hour), "`false_tracks_per_hour` must be above 0"),
        ])?;
        self.as_detection().validate()
    }

    /// The optional columns of the table, of recordings that are `dated` or not.
    pub fn optional_columns(&self, dated: bool) -> Vec<String> {
        let own: &[&str] =
            if self.sonar.is_active() { &["range_m", "speed_m_s"] } else { &["bearing_deg"] };
        own.iter().copied().chain(dated.then_some("time_utc")).map(String::from).collect()
    }
}
