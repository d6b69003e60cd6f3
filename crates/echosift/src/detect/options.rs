//! The one description of a detection job, shared by the command line, Python and resume.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use echosift_io::ReadOptions;
use echosift_signal::Geometry;
use serde::{Deserialize, Serialize};

use super::{Calibration, Examples, SchemeOptions, SharedModel, SonarOptions, Unnamed, applicable};
use crate::{Error, Result, Span};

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

    /// Look for sounds like these, and rank them by likeness: an event table, a clip, or a folder of
    /// clips. Rejected rows count against. It may be given several times.
    #[cfg_attr(feature = "clap", arg(long, value_name = "EXAMPLES"))]
    pub like: Vec<PathBuf>,

    /// The folder of the examples' recordings, or the only one, if their table does not lead to them.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FOLDER"))]
    pub audio: Option<PathBuf>,

    /// With examples to look for, leave out the sounds that score less.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SCORE", allow_negative_numbers = true))]
    pub min_likeness: Option<f64>,

    /// The examples of `like`, once they have been listened to.
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip)]
    pub examples: Option<Arc<Examples>>,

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

    /// Search the one beam of the array that points this way, clockwise from +y.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DEGREES", allow_negative_numbers = true))]
    pub steer: Option<f64>,

    /// Give the position of each sound near the array, with its error.
    #[cfg_attr(feature = "clap", arg(long))]
    pub locate: bool,

    /// Analyse only these channels, counted from 1.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ','))]
    pub channels: Vec<usize>,

    /// Analyse each file from this time on.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub start: Option<f64>,

    /// Analyse each file up to this time.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub end: Option<f64>,

    /// Label and rescore each event with this model, and leave out what it takes for background.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MODEL"))]
    pub model: Option<PathBuf>,

    /// A model in memory, in place of `model`.
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip)]
    pub trained: Option<SharedModel>,

    /// Keep the events that the model takes for background.
    #[cfg_attr(feature = "clap", arg(long))]
    pub keep_background: bool,

    /// The seed of the randomised methods.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,

    /// What turns samples into pressure.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub calibration: Calibration,

    /// The transmitted pulse and its pings.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub sonar: SonarOptions,

    /// The parameters of every method but `auto`.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub schemes: SchemeOptions,
}

impl Default for DetectOptions {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            band: None,
            duration: None,
            like: Vec::new(),
            audio: None,
            min_likeness: None,
            examples: None,
            false_alarms_per_hour: 1.0,
            centre_frequency: 0.0,
            sound_speed: 1500.0,
            array: None,
            steer: None,
            locate: false,
            channels: Vec::new(),
            start: None,
            end: None,
            model: None,
            trained: None,
            keep_background: false,
            seed: 0,
            calibration: Calibration::default(),
            sonar: SonarOptions::default(),
            schemes: SchemeOptions::default(),
        }
    }
}

impl DetectOptions {
    /// Fails on options that are wrong whatever the recording.
    pub fn validate(&self) -> Result<()> {
        let positive = |value: f64| value.is_finite() && value > 0.0;
        Span::check("band", self.band)?;
        Span::check("duration", self.duration)?;
        let start = self.start.unwrap_or(0.0);
        let mut channels = self.channels.clone();
        channels.sort_unstable();
        channels.dedup();
        Error::require(&[
            (positive(self.false_alarms_per_hour), "`false_alarms_per_hour` must be above 0"),
            (positive(self.sound_speed), "`sound_speed` must be above 0"),
            (self.centre_frequency.is_finite(), "`centre_frequency` must be finite"),
            (self.duration.is_none_or(|span| span.low >= 0.0), "`duration` cannot be negative"),
            (start.is_finite() && start >= 0.0, "`start` must be 0 or more"),
            (self.end.is_none_or(|end| end > start), "`end` must come after `start`"),
            (
                !self.keep_background || self.model.is_some() || self.trained.is_some(),
                "`keep_background` needs `model`",
            ),
            (self.min_likeness.is_none_or(f64::is_finite), "`min_likeness` must be finite"),
            (
                !self.like.is_empty() || self.audio.is_none() && self.min_likeness.is_none(),
                "`audio` and `min_likeness` need `like`",
            ),
            (
                self.like.is_empty()
                    || self.method == Method::Auto
                        && !self.sonar.is_active()
                        && self.model.is_none()
                        && self.trained.is_none(),
                "`like` works with the default method, and not with `model` or a replica",
            ),
            (self.steer.is_none_or(f64::is_finite), "`steer` must be finite"),
            (
                self.array.is_some() || self.steer.is_none() && !self.locate,
                "`steer` and `locate` need `array`",
            ),
            (
                self.steer.is_none() || !self.locate && self.like.is_empty(),
                "`steer` does not go with `locate` or `like`",
            ),
            (
                self.sonar.speeds.is_none() || self.array.is_none() || self.steer.is_some(),
                "`speeds` searches one beam of `array`; choose it with `steer`",
            ),
            (
                self.sonar.speeds.is_none()
                    || matches!(self.method, Method::Auto | Method::Cfar)
                        && self.schemes == SchemeOptions::default(),
                "`speeds` has its own CFAR test, and takes no other method or its options",
            ),
            (!channels.contains(&0), "`channels` counts from 1"),
            (channels.len() == self.channels.len(), "`channels` names a channel twice"),
            (
                !self.sonar.is_active() || self.calibration == Calibration::default(),
                "levels in dB re 1 µPa are not defined for compressed echoes",
            ),
        ])?;
        applicable::check(self)?;
        self.sonar.validate(self.sound_speed)?;
        self.schemes.validate()?;
        self.calibration.validate()
    }

    /// These options, with the examples of `like` listened to.
    pub(crate) fn with_examples(&self, unnamed: Unnamed<'_>, read: &ReadOptions) -> Result<Self> {
        let is_due = self.examples.is_none() && !self.like.is_empty();
        let loaded =
            is_due.then(|| Examples::load(self, unnamed, read).map(Arc::new)).transpose()?;
        Ok(Self { examples: loaded.or(self.examples.clone()), ..self.clone() })
    }

    /// [`SonarOptions::arrange_pings`], where naming channels or their places says that there are some.
    pub fn arrange_pings(&mut self, inputs: &[PathBuf], read: &mut ReadOptions) {
        self.sonar.arrange_pings(inputs, read, self.array.is_some() || !self.channels.is_empty());
    }

    /// The files that these options name, on which the events depend too.
    pub fn files(&self) -> Vec<PathBuf> {
        [&self.sonar.replica, &self.array, &self.model, &self.calibration.calibration]
            .into_iter()
            .flatten()
            .cloned()
            .collect()
    }

    /// The positions of the `count` channels that are analysed, if `array` gives them.
    pub(crate) fn geometry(&self, count: usize) -> Result<Option<Geometry>> {
        Ok(self.positions(count)?.map(|positions| Geometry::new(positions, self.sound_speed)))
    }

    /// The same in metres, as the file has them.
    pub(crate) fn positions(&self, count: usize) -> Result<Option<Vec<[f64; 3]>>> {
        let Some(path) = &self.array else { return Ok(None) };
        let hydrophones = echosift_io::read_geometry(path)?;
        let place = |index: usize| {
            let number = self.channels.get(index).copied().unwrap_or(index + 1);
            let found = hydrophones.iter().find(|hydrophone| hydrophone.channel == number);
            let missing = || {
                Error::Data(format!("{} does not place channel {number}", path.display()).into())
            };
            found.map(|hydrophone| hydrophone.position).ok_or_else(missing)
        };
        (0..count).map(place).collect::<Result<_>>().map(Some)
    }

    /// The frames that `start` and `end` select, before they are cut to a recording's length.
    pub(crate) fn selected_frames(&self, rate: f64) -> Range<u64> {
        let frame = |seconds: f64| (seconds * rate).round() as u64;
        self.start.map_or(0, frame)..self.end.map_or(u64::MAX, frame)
    }
}
