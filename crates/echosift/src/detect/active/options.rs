//! What was transmitted, when, and how far to listen.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use echosift_io::Audio;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Span};

/// A linear sweep, as users type it: `FROM_HZ:TO_HZ:SECONDS`, and perhaps `:TAPER`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct Chirp {
    /// The frequency at its start.
    pub from_hz: f64,
    /// The frequency at its end.
    pub to_hz: f64,
    /// Its length.
    pub seconds: f64,
    /// The share of its length spent fading in or out: 0 is abrupt, 1 is a Hann window.
    pub taper: f64,
}

const CHIRP_FORM: &str = "a chirp is FROM_HZ:TO_HZ:SECONDS, such as 500:25000:1, and perhaps a \
    taper from 0 to 1";

impl TryFrom<Vec<f64>> for Chirp {
    type Error = &'static str;

    fn try_from(mut values: Vec<f64>) -> Result<Self, Self::Error> {
        values.extend((values.len() == 3).then_some(0.0));
        match values[..] {
            [from_hz, to_hz, seconds, taper @ 0.0..=1.0]
                if seconds > 0.0 && values.iter().all(|value| value.is_finite()) =>
            {
                Ok(Self { from_hz, to_hz, seconds, taper })
            }
            _ => Err(CHIRP_FORM),
        }
    }
}

impl From<Chirp> for Vec<f64> {
    fn from(chirp: Chirp) -> Self {
        vec![chirp.from_hz, chirp.to_hz, chirp.seconds, chirp.taper]
    }
}

impl FromStr for Chirp {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let values: Result<Vec<f64>, _> = text.split(':').map(|part| part.trim().parse()).collect();
        values.map_err(|_| CHIRP_FORM)?.try_into()
    }
}

/// Active sonar. Any method can search the compressed pings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Active sonar"))]
#[serde(default)]
pub struct SonarOptions {
    /// The transmitted pulse: compress with it, then detect echoes and give their ranges.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub replica: Option<PathBuf>,

    /// The transmitted pulse, described as a linear sweep.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "FROM_HZ:TO_HZ:SECONDS[:TAPER]", allow_hyphen_values = true)
    )]
    pub chirp: Option<Chirp>,

    /// The transmitted pulse, in memory.
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip)]
    pub pulse: Option<Arc<Audio>>,

    /// The rate of a replica that states none [default: the recording's]
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ"))]
    pub replica_rate: Option<f64>,

    /// The variable that holds the replica, in a file of several.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub replica_variable: Option<String>,

    /// Look for echoes only between these ranges, in metres.
    #[cfg_attr(feature = "clap", arg(long, visible_alias = "range-gate", value_name = "NEAR:FAR"))]
    pub gate: Option<Span>,

    /// The time from one ping to the next [default: there is one ping]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub ping_interval: Option<f64>,

    /// When the first ping starts [default: with the recording]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", allow_negative_numbers = true))]
    pub first_ping: Option<f64>,
}

impl SonarOptions {
    /// Whether there is a pulse to compress with.
    pub fn is_active(&self) -> bool {
        self.pulses() > 0
    }

    fn pulses(&self) -> usize {
        [self.replica.is_some(), self.chirp.is_some(), self.pulse.is_some()]
            .map(usize::from)
            .iter()
            .sum()
    }

    pub(in crate::detect) fn validate(&self, sound_speed: f64) -> Result<()> {
        Span::check("--gate", self.gate)?;
        let interval = self.ping_interval.unwrap_or(f64::MAX);
        Error::require(&[
            (self.pulses() <= 1, "give --replica or --chirp, not both"),
            (
                self.is_active() || *self == Self::default(),
                "the options of active sonar need --replica or --chirp",
            ),
            (interval > 0.0 && interval.is_finite(), "--ping-interval must be above 0"),
            (
                self.first_ping.is_none_or(|at| at.abs() <= 1e9),
                "--first-ping must be a time in the recording",
            ),
            (
                self.replica_rate.is_none_or(|hz| hz > 0.0 && hz.is_finite()),
                "--replica-rate must be above 0",
            ),
            (
                self.gate.is_none_or(|gate| gate.low >= 0.0 && gate.high <= 1e9),
                "--gate must lie between 0 and 1e9 m",
            ),
            (
                self.gate
                    .is_none_or(|gate| 2.0 * gate.high / sound_speed <= interval * (1.0 + 1e-9)),
                "--gate reaches further than sound goes and comes back in --ping-interval",
            ),
        ])
    }
}
