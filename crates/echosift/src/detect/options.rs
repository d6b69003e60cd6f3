//! The one description of a detection job, shared by the command line, Python and resume.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Span;

/// A method of detection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Sounds of any shape against the running background, at a set false alarm rate.
    #[default]
    Auto,
    /// A two-state HMM on quantised samples, started by a genetic search.
    GaHmm,
    /// The same HMM from a random start.
    RandomHmm,
    /// A two-state HMM on one channel, started by k-means and pre-grouping.
    EmVa,
    /// Energy in a band over its running floor.
    Energy,
    /// Each sample against its neighbours, at a set false alarm probability.
    Cfar,
}

/// What to look for, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct DetectOptions {
    /// The method of detection.
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub method: Method,

    /// Look only between these frequencies, in Hz.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LO:HI", allow_hyphen_values = true))]
    pub band: Option<Span>,

    /// Look for sounds of this length, in seconds.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MIN:MAX"))]
    pub duration: Option<Span>,

    /// How many events an hour of background alone may give.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().false_alarms_per_hour))]
    pub false_alarms_per_hour: f64,

    /// The frequency that zero stands for in complex baseband samples.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t))]
    pub centre_frequency: f64,

    /// The speed of sound, for ranges and bearings.
    #[cfg_attr(feature = "clap", arg(long, value_name = "M_PER_S", default_value_t = Self::default().sound_speed))]
    pub sound_speed: f64,

    /// Hydrophone positions (channel,x_m,y_m,z_m), to form beams and report bearings.
    #[cfg_attr(feature = "clap", arg(long, value_name = "GEOMETRY.csv"))]
    pub array: Option<PathBuf>,

    /// Analyse only these channels, counted from 1.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ','))]
    pub channels: Vec<usize>,

    /// The seed of the randomised methods.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for DetectOptions {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            band: None,
            duration: None,
            false_alarms_per_hour: 1.0,
            centre_frequency: 0.0,
            sound_speed: 1500.0,
            array: None,
            channels: Vec::new(),
            seed: 0,
        }
    }
}
