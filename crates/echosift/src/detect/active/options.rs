//! What was transmitted, when, and how far to listen.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use echosift_io::{Audio, Event, Pinging, ReadOptions, Recording, find_recordings};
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

    /// Search for targets at these speeds, in m/s and positive when closing.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LO:HI", allow_hyphen_values = true))]
    pub speeds: Option<Span>,
}

impl SonarOptions {
    /// Whether there is a pulse to compress with.
    pub fn is_active(&self) -> bool {
        self.pulses() > 0
    }

    /// Tells `read` of the pings, so that a matrix of them is laid out in time, and one that could hold
    /// either pings or channels is refused unless it `has_channels`. With no interval, the pings of the
    /// first matrix among `inputs` follow one another at once.
    pub fn arrange_pings(
        &mut self,
        inputs: &[PathBuf],
        read: &mut ReadOptions,
        has_channels: bool,
    ) {
        if self.is_active() && self.ping_interval.is_none() && read.pings == Some(true) {
            let plain = ReadOptions { pings: Some(false), ..read.clone() };
            let files = find_recordings(inputs).files.into_iter().filter(|path| path.is_file());
            self.ping_interval = { files }.find_map(|path| {
                let recording = Recording::open(&path, &plain).ok()?;
                Some(recording.info().frames? as f64 / recording.info().rate)
            });
        }
        let matters = self.is_active() && (read.pings.is_some() || !has_channels);
        read.pinging = matters.then_some(Pinging { interval: self.ping_interval });
    }

    /// The optional columns that echoes have.
    pub(super) fn columns(&self) -> Vec<&'static str> {
        let (speed, ping) = (self.speeds.map(|_| "speed_m_s"), self.ping_interval.map(|_| "ping"));
        [self.is_active().then_some("range_m"), speed, ping].into_iter().flatten().collect()
    }

    /// Gives an echo its range and the number of its ping. Returns whether it lies in the gate.
    pub(super) fn place(&self, event: &mut Event, range_m: f64, earlier_pings: u64) -> bool {
        let range_m = (range_m.max(0.0) * 1e4).round() / 1e4;
        event.range_m = Some(range_m);
        event
            .extra
            .extend(self.ping_interval.map(|_| ("ping".into(), (earlier_pings + 1).to_string())));
        self.gate.is_none_or(|gate| (gate.low..=gate.high).contains(&range_m))
    }

    fn pulses(&self) -> usize {
        [self.replica.is_some(), self.chirp.is_some(), self.pulse.is_some()]
            .map(usize::from)
            .iter()
            .sum()
    }

    pub(in crate::detect) fn validate(&self, sound_speed: f64) -> Result<()> {
        Span::check("gate", self.gate)?;
        Span::check("speeds", self.speeds)?;
        let interval = self.ping_interval.unwrap_or(f64::MAX);
        Error::require(&[
            (self.pulses() <= 1, "give `replica` or `chirp`, not both"),
            (
                self.is_active() || *self == Self::default(),
                "the options of active sonar need `replica` or `chirp`",
            ),
            (
                self.speeds.is_none_or(|it| it.high.max(-it.low) <= sound_speed / 10.0),
                "`speeds` must lie within a tenth of the speed of sound",
            ),
            (interval > 0.0 && interval.is_finite(), "`ping_interval` must be above 0"),
            (
                self.first_ping.is_none_or(|at| at.abs() <= 1e9),
                "`first_ping` must be a time in the recording",
            ),
            (
                self.replica_rate.is_none_or(|hz| hz > 0.0 && hz.is_finite()),
                "`replica_rate` must be above 0",
            ),
            (
                self.gate.is_none_or(|gate| gate.low >= 0.0 && gate.high <= 1e9),
                "`gate` must lie between 0 and 1e9 m",
            ),
            (
                self.gate
                    .is_none_or(|gate| 2.0 * gate.high / sound_speed <= interval * (1.0 + 1e-9)),
                "`gate` reaches further than sound goes and comes back in `ping_interval`",
            ),
        ])
    }
}
