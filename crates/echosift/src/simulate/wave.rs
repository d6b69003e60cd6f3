//! Waveforms as functions of continuous time, so that a delay of part of a sample is exact.

use std::f64::consts::{PI, TAU};

use crate::Span;

/// The shape of a sound that lasts `duration_s`, given apart. Its amplitude is about 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wave {
    /// A linear sweep, or a tone if its ends are equal.
    Sweep {
        /// The frequency at the start.
        from_hz: f64,
        /// The frequency at the end.
        to_hz: f64,
        /// The share of the duration spent fading in or out: 0 is abrupt, 1 is a Hann window.
        taper: f64,
    },
    /// A stack of harmonics, the `k`th of amplitude `1 / k`, whose pitch follows an arch.
    Harmonics {
        /// The pitch at both ends.
        from_hz: f64,
        /// The pitch halfway.
        middle_hz: f64,
        /// How many harmonics there are, the fundamental included.
        count: usize,
    },
    /// A tone under a Gaussian envelope whose standard deviation is a sixth of the duration.
    Click {
        /// The centre frequency.
        hz: f64,
    },
    /// A resonance that is struck, and dies away with a time constant of a seventh of the duration.
    Knock {
        /// The resonant frequency.
        hz: f64,
    },
}

/// The share of a tone, sweep or call that is spent fading.
pub(super) const FADE: f64 = 0.2;

impl Wave {
    /// The value `t` seconds after the start, for `0 <= t < duration_s`. `phase` is in radians.
    pub fn value(self, t: f64, duration_s: f64, phase: f64) -> f64 {
        let part = t / duration_s;
        match self {
            Self::Sweep { from_hz, to_hz, taper } => {
                let cycles = t * (from_hz + 0.5 * (to_hz - from_hz) * part);
                tukey(part, taper) * (TAU * cycles + phase).sin()
            }
            Self::Harmonics { from_hz, middle_hz, count } => {
                // The integral of the pitch, from + (middle - from) sin(pi part).
                let arch = (middle_hz - from_hz) * duration_s * (1.0 - (PI * part).cos()) / PI;
                let angle = TAU * (from_hz * t + arch);
                let stack = (1..=count).map(|k| (k as f64 * angle + phase).sin() / k as f64);
                tukey(part, FADE) * stack.sum::<f64>()
            }
            Self::Click { hz } => {
                (-18.0 * (part - 0.5).powi(2)).exp() * (TAU * hz * t + phase).sin()
            }
            Self::Knock { hz } => {
                let age = 7.0 * part;
                age * (1.0 - age).exp() * (TAU * hz * t + phase).sin()
            }
        }
    }

    /// The band that holds at least nine tenths of the energy: the frequencies passed through,
    /// widened by what the envelope spreads.
    pub fn band(self, duration_s: f64) -> Span {
        let (low, high, spread) = match self {
            Self::Sweep { from_hz: a, to_hz: b, taper } => (a.min(b), a.max(b), 1.0 + taper),
            Self::Harmonics { from_hz: a, middle_hz: b, count } => {
                (a.min(b), a.max(b) * count as f64, 1.0 + FADE)
            }
            Self::Click { hz } | Self::Knock { hz } => (hz, hz, 2.0),
        };
        Span { low: (low - spread / duration_s).max(0.0), high: high + spread / duration_s }
    }

    /// The mean square over the duration.
    pub fn power(self, duration_s: f64) -> f64 {
        // A quarter cycle apart, the squares of two carriers add up to a smooth envelope.
        const STEPS: usize = 2048;
        let squares = (0..STEPS).map(|step| {
            // Golden-ratio steps cannot keep time with the beats between harmonics.
            let t = ((step as f64 + 0.5) * 0.618_033_988_749_895).fract() * duration_s;
            self.value(t, duration_s, 0.0).powi(2) + self.value(t, duration_s, PI / 2.0).powi(2)
        });
        squares.sum::<f64>() / (2 * STEPS) as f64
    }
}

/// A flat window whose two raised-cosine ends together take the share `taper`.
fn tukey(part: f64, taper: f64) -> f64 {
    let from_edge = 2.0 * part.min(1.0 - part);
    if from_edge >= taper { 1.0 } else { 0.5 - 0.5 * (PI * from_edge / taper).cos() }
}
