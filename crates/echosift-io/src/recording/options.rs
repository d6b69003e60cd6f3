//! What a file cannot always say for itself.

use serde::{Deserialize, Serialize};

use super::SampleFormat;
use crate::{Message, clock, limits};

/// The way in which time runs through a matrix, as NumPy or MATLAB shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum TimeAxis {
    /// Each row is one instant, and each column a channel.
    Rows,
    /// Each column is one instant, and each row a channel.
    Columns,
}

/// The rhythm of an active sonar.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pinging {
    /// The seconds from one ping to the next, if they are known.
    pub interval: Option<f64>,
}

/// How to read recordings. The default suits any file that describes itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(about = None, long_about = None))]
#[serde(default)]
pub struct ReadOptions {
    /// The sample rate of arrays, text columns and raw samples.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", help_heading = "Reading"))]
    #[cfg_attr(feature = "clap", arg(value_parser = parse_rate))]
    pub rate: Option<f64>,

    /// The variable (x, or rec.x in a struct) or the text columns (a,b) that hold the samples.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = "Reading"))]
    pub variable: Option<String>,

    /// How time runs through a matrix [default: along its longer side].
    #[cfg_attr(feature = "clap", arg(long, value_enum, help_heading = "Reading"))]
    pub time_axis: Option<TimeAxis>,

    /// A matrix holds a sonar's pings side by side; or, with `no`, channels.
    #[cfg_attr(feature = "clap", arg(long, value_name = "no", help_heading = "Reading"))]
    #[cfg_attr(feature = "clap", arg(num_args = 0..=1, require_equals = true, default_missing_value = "yes"))]
    #[cfg_attr(feature = "clap", arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true))]
    pub pings: Option<bool>,

    /// What is known of the pings, if the recordings are a sonar's.
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip)]
    pub pinging: Option<Pinging>,

    /// Read input that has no header as little-endian samples of this kind.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FORMAT", help_heading = "Reading"))]
    pub raw: Option<SampleFormat>,

    /// How many channels the raw samples interleave [default: 1].
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Reading"))]
    pub raw_channels: Option<usize>,

    /// How file names spell their start time, as in strftime: %d%m%Y-%H%M%S.
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATTERN", help_heading = "Reading"))]
    #[cfg_attr(feature = "clap", arg(value_parser = parse_pattern))]
    pub clock_pattern: Option<String>,

    /// The zone of clocks that state none: UTC, -05:00, EST or America/Halifax.
    #[cfg_attr(feature = "clap", arg(long, value_name = "ZONE", help_heading = "Reading"))]
    #[cfg_attr(feature = "clap", arg(value_parser = parse_zone, allow_hyphen_values = true))]
    pub time_zone: Option<String>,
}

impl ReadOptions {
    /// Says what is wrong with the options, whatever the file.
    pub fn validate(&self) -> Result<(), Message> {
        self.rate.map(check_rate).transpose()?;
        self.raw_channels.map(|count| check_channels(count as u64)).transpose()?;
        self.clock_pattern.as_deref().map(parse_pattern).transpose()?;
        self.time_zone.as_deref().map(parse_zone).transpose()?;
        Ok(())
    }
}

pub(super) fn check_rate(rate: f64) -> Result<f64, String> {
    let (lowest, highest) = (limits::LOWEST_RATE, limits::HIGHEST_RATE);
    if (lowest..=highest).contains(&rate) {
        return Ok(rate);
    }
    Err(format!("a rate of {rate:?} Hz is outside the limits, {lowest} to {highest} Hz"))
}

pub(super) fn check_channels(count: u64) -> Result<usize, String> {
    if (1..=limits::CHANNELS as u64).contains(&count) {
        return Ok(count as usize);
    }
    Err(format!("{count} channels are outside the limits, 1 to {}", limits::CHANNELS))
}

#[cfg(feature = "clap")]
fn parse_rate(text: &str) -> Result<f64, String> {
    check_rate(text.parse().map_err(|_| "a rate is a number of Hz")?)
}

fn parse_pattern(text: &str) -> Result<String, String> {
    clock::check_pattern(text).map(|()| text.into())
}

fn parse_zone(text: &str) -> Result<String, String> {
    clock::zone(text).map(|_| text.into())
}
