//! The sounds of a scene, and how each kind is drawn at random.

use std::f64::consts::TAU;

use echosift_io::Event;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::wave::{FADE, Wave};
use crate::{Generator, Span};

/// A kind of sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// One steady frequency.
    Tone,
    /// A linear sweep, up or down.
    Sweep,
    /// Two to five harmonics of a pitch that rises and falls, or falls and rises.
    Call,
    /// A broadband pulse of a few cycles.
    Click,
    /// A struck resonance of some ten cycles.
    Knock,
    /// Eight to twenty evenly spaced pulses.
    Train,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 6] =
        [Self::Tone, Self::Sweep, Self::Call, Self::Click, Self::Knock, Self::Train];

    /// Its label in a truth table.
    pub fn label(self) -> &'static str {
        ["tone", "sweep", "call", "click", "knock", "train"][self as usize]
    }

    /// A sound of this kind within `band`, at time zero and 0 dB. Clicks and knocks take their
    /// length from their frequency; the other kinds last `seconds`.
    pub fn draw(self, band: Span, seconds: f64, random: &mut Generator) -> Sound {
        let mut between = |low: f64, high: f64| low + (high - low) * random.random::<f64>();
        // A frequency, `place` of the way across the band, that leaves `margin` free either side.
        let within = |margin: f64, place: f64| {
            let margin = margin.min(band.width() / 2.0);
            band.low + margin + (band.width() - 2.0 * margin) * place
        };
        let spread = (1.0 + FADE) / seconds;
        let (mut duration_s, mut pulses) = (seconds, 1);
        let wave = match self {
            Self::Tone => {
                let hz = within(spread, between(0.0, 1.0));
                Wave::Sweep { from_hz: hz, to_hz: hz, taper: FADE }
            }
            Self::Sweep => {
                let share = between(0.15, 0.6);
                let low = between(0.0, 1.0 - share);
                let mut ends = [within(spread, low), within(spread, low + share)];
                ends.rotate_left(between(0.0, 2.0) as usize);
                Wave::Sweep { from_hz: ends[0], to_hz: ends[1], taper: FADE }
            }
            Self::Call => {
                let (bottom, top) = (within(spread, 0.0), within(spread, 1.0));
                let bend = between(1.1, 1.4).min(top / bottom);
                let room = top / (bottom * bend);
                let count = between(2.0, 6.0).min(room).max(1.0) as usize;
                let pitch = bottom * (room / count as f64).powf(between(0.0, 1.0));
                let mut ends = [pitch, pitch * bend];
                ends.rotate_left(between(0.0, 2.0) as usize);
                Wave::Harmonics { from_hz: ends[0], middle_hz: ends[1], count }
            }
            Self::Click => {
                duration_s = 4.0 / (between(0.5, 1.0) * band.width());
                Wave::Click { hz: within(2.0 / duration_s, between(0.0, 1.0)) }
            }
            Self::Knock => {
                let hz = within(0.1 * band.width(), between(0.0, 0.5));
                duration_s = (between(8.0, 16.0) / hz).max(2.0 / (hz - band.low));
                Wave::Knock { hz }
            }
            Self::Train => {
                duration_s = (4.0 / (between(0.15, 0.5) * band.width())).min(seconds / 4.0);
                pulses = between(8.0, 21.0).min(seconds / (2.0 * duration_s)) as usize;
                Wave::Click { hz: within(2.0 / duration_s, between(0.0, 1.0)) }
            }
        };
        let interval_s =
            if pulses > 1 { (seconds - duration_s) / (pulses - 1) as f64 } else { 0.0 };
        let (label, phase) = (self.label().into(), between(0.0, TAU));
        Sound { pulses, interval_s, label, phase, ..Sound::new(wave, 0.0, duration_s, 0.0) }
    }
}

/// A sound to add to a [`Scene`](super::Scene).
#[derive(Clone, Debug, PartialEq)]
pub struct Sound {
    /// The shape of each pulse.
    pub wave: Wave,
    /// When it starts, before any delay.
    pub start_s: f64,
    /// The length of each pulse.
    pub duration_s: f64,
    /// A pulse's mean power over its length, against the background's power within its band.
    pub snr_db: f64,
    /// The phase at the start of each pulse, in radians.
    pub phase: f64,
    /// How many pulses there are: 1 unless it is a train.
    pub pulses: usize,
    /// The time from the start of one pulse to that of the next.
    pub interval_s: f64,
    /// Its delay on each channel, `None` where it is not heard. Empty for no delay on any.
    pub delays_s: Vec<Option<f64>>,
    /// The bearing that gave the delays.
    pub bearing_deg: Option<f64>,
    /// Its label in the truth.
    pub label: String,
}

impl Sound {
    /// One pulse, heard at once on all channels.
    pub fn new(wave: Wave, start_s: f64, duration_s: f64, snr_db: f64) -> Self {
        Self {
            wave,
            start_s,
            duration_s,
            snr_db,
            phase: 0.0,
            pulses: 1,
            interval_s: 0.0,
            delays_s: Vec::new(),
            bearing_deg: None,
            label: "sound".into(),
        }
    }

    /// The time from its first arrival on any channel to its end on the last.
    pub fn length_s(&self) -> f64 {
        let latest = self.delays_s.iter().flatten().copied().fold(0.0, f64::max);
        self.pulses.saturating_sub(1) as f64 * self.interval_s + self.duration_s + latest
    }

    /// Its pulses, as sounds of their own.
    pub fn each_pulse(&self) -> impl Iterator<Item = Self> {
        (0..self.pulses).map(|index| {
            let start_s = self.start_s + index as f64 * self.interval_s;
            Self { start_s, pulses: 1, ..self.clone() }
        })
    }

    pub(super) fn band(&self, rate: f64) -> Span {
        let band = self.wave.band(self.duration_s);
        Span { high: band.high.min(rate / 2.0), ..band }
    }

    pub(super) fn event(&self, rate: f64) -> Event {
        let on_sample = |time_s: f64| (time_s * rate - 1e-6).ceil().max(0.0) / rate;
        let band = self.band(rate);
        Event {
            start_s: on_sample(self.start_s),
            end_s: on_sample(self.start_s + self.length_s()),
            low_hz: Some(band.low),
            high_hz: Some(band.high),
            snr_db: Some(self.snr_db),
            bearing_deg: self.bearing_deg,
            delays_s: self.delays_s.clone(),
            label: Some(self.label.clone()),
            ..Event::default()
        }
    }
}
