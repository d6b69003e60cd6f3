//! The one description of a plot, shared by the command line and Python.

use std::path::PathBuf;
use std::str::FromStr;

use echosift::detect::{DetectOptions, Method};
use echosift::io::ReadOptions;
use echosift::{Error, Result, Span};
use serde::{Deserialize, Serialize};

use crate::Palette;
use crate::source::centre_rule;

/// A kind of plot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Level by time and frequency, with boxes for events and annotations.
    Spectrogram,
    /// Each channel's samples, with the detector's state path.
    #[value(alias = "states")]
    Waveform,
    /// Echo level against range, after pulse compression.
    Echo,
    /// One ping's level by range and speed.
    RangeDoppler,
    /// The bearing-time record: the level of each beam of --array.
    Btr,
    /// Narrow lines over the background, as of a ship's machinery.
    Lofar,
    /// The spectrum of the envelope, with a propeller's shaft rate and blades.
    Demon,
    /// The long-term spectral average of hours or days, by the clock.
    Ltsa,
}

/// What a spectrogram's colours stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Contrast {
    /// Relative where a steep spectrum would hide the sounds, unless levels are calibrated or given.
    #[default]
    Auto,
    /// Spectral density.
    Absolute,
    /// Decibels over the background at each frequency.
    Relative,
}

/// A figure's width and height in points of 1/96 inch. A PNG has two pixels to each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size(pub u32, pub u32);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sides = text.split_once(['x', 'X', '×', ':']);
        let size =
            sides.and_then(|(width, height)| Some(Self(width.parse().ok()?, height.parse().ok()?)));
        size.ok_or("expected a width and a height, such as 1000x500")
    }
}

/// What to draw, and how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[command(about = None, long_about = None)]
#[serde(default)]
pub struct PlotOptions {
    /// The kind of plot [default: echo with a replica, ltsa of several files, else spectrogram]
    #[arg(long, value_enum)]
    pub kind: Option<Kind>,

    /// Draw the detections in this table.
    #[arg(long, value_name = "TABLE")]
    pub events: Option<PathBuf>,

    /// Draw the annotations in this table.
    #[arg(long, value_name = "TABLE", visible_alias = "annotations")]
    pub truth: Option<PathBuf>,

    /// Run the detector, and draw what it finds. Naming a method other than auto does so too.
    #[arg(long)]
    pub detect: bool,

    /// Run the tracker, and draw its tracks over echoes or a bearing-time record.
    #[arg(long)]
    pub tracks: bool,

    /// Form the beams of a bearing-time record by delay and sum, in place of MVDR.
    #[arg(long)]
    pub conventional: bool,

    /// The time from one of its rows to the next [default: to suit the array]
    #[arg(long, value_name = "SECONDS")]
    pub step: Option<f64>,

    /// The heading; "" for none [default: the recording's name]
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,

    /// The size in points of 1/96 inch; a PNG has twice as many pixels [default: 1000 wide]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,

    /// The length of each spectrum's frame [default: to suit the time and band shown]
    #[arg(long, value_name = "SECONDS")]
    pub frame_length: Option<f64>,

    /// Put a spectrogram's frequencies on a logarithmic axis.
    #[arg(long)]
    pub log_frequency: bool,

    /// What a spectrogram's colours stand for.
    #[arg(long, value_enum, default_value_t)]
    pub contrast: Contrast,

    /// The levels of the first and last colour, in dB [default: to suit the recording]
    #[arg(long, value_name = "LO:HI", alias = "color-range", allow_hyphen_values = true)]
    pub colour_range: Option<Span>,

    /// The colour map.
    #[arg(long, value_enum, default_value_t, alias = "colors")]
    pub colours: Palette,

    /// The band, time and channels to show, the calibration and replica, and the detector's options.
    #[command(flatten, next_help_heading = "What is shown, and detected")]
    #[serde(flatten)]
    pub detection: DetectOptions,

    /// How to read the recordings.
    #[command(flatten)]
    #[serde(flatten)]
    pub read: ReadOptions,
}

impl PlotOptions {
    /// Fails on options that are wrong whatever the recording.
    pub fn validate(&self) -> Result<()> {
        let fits =
            |Size(width, height)| (320..=2500).contains(&width) && (200..=2500).contains(&height);
        let is_level =
            |span: Span| span.low >= -1000.0 && span.high <= 1000.0 && span.width() >= 0.01;
        Error::require(&[
            (self.size.is_none_or(fits), "`size` must be from 320x200 to 2500x2500"),
            (
                self.frame_length.is_none_or(|s| s > 0.0 && s.is_finite()),
                "`frame_length` must be above 0",
            ),
            (
                self.colour_range.is_none_or(is_level),
                "`colour_range` must span at least 0.01 dB, within ±1000 dB",
            ),
            (
                self.kind != Some(Kind::Echo) || self.detection.sonar.is_active(),
                "an echo plot needs `replica` or `chirp`",
            ),
            centre_rule(self.detection.centre_frequency),
            (
                self.detection.calibration.full_scale_db().is_none_or(|db| db.abs() <= 1000.0),
                "the level of full scale must be within ±1000 dB",
            ),
            (!self.detect || self.events.is_none(), "give `events` or `detect`, not both"),
        ])?;
        self.read.validate().map_err(Error::Usage)?;
        self.detection.validate()
    }

    pub(super) fn detects(&self) -> bool {
        self.detect || (self.detection.method != Method::Auto && self.events.is_none())
    }

    pub(super) fn kind_for(&self, recordings: usize) -> Kind {
        self.kind.unwrap_or(match recordings {
            _ if self.detection.sonar.is_active() => Kind::Echo,
            1 => Kind::Spectrogram,
            _ => Kind::Ltsa,
        })
    }
}
