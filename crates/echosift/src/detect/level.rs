//! The received level of an event, in dB re 1 µPa.

use std::f64::consts::PI;
use std::ops::Range;

use echosift_io::{Audio, Channel, Event};
use echosift_signal::plan;
use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What turns samples into pressure: the level at full scale, or the parts that it follows from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Levels"))]
#[serde(default)]
pub struct Calibration {
    /// The level of a full-scale sample in dB re 1 µPa, as a SoundTrap states it; adds level_db.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true))]
    pub full_scale: Option<f64>,

    /// The hydrophone's sensitivity in dB re 1 V/µPa, a negative number; adds level_db.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true))]
    pub sensitivity: Option<f64>,

    /// The gain between hydrophone and converter, with --sensitivity [default: 0]
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true))]
    pub gain: Option<f64>,

    /// The voltage of a full-scale sample, with --sensitivity [default: 1]
    #[cfg_attr(feature = "clap", arg(long, value_name = "V"))]
    pub peak_volts: Option<f64>,
}

impl Calibration {
    pub(super) fn validate(&self) -> Result<()> {
        Error::require(&[
            (
                self.full_scale.is_none() || self.sensitivity.is_none(),
                "give --full-scale or --sensitivity, not both",
            ),
            (
                self.sensitivity.is_some() || (self.gain.is_none() && self.peak_volts.is_none()),
                "--gain and --peak-volts go with --sensitivity",
            ),
            (
                self.sensitivity.is_none_or(|db| db < 0.0),
                "--sensitivity is negative; a positive figure, such as a SoundTrap's, is --full-scale",
            ),
            (
                self.full_scale.is_none_or(|db| db > 0.0),
                "--full-scale is positive; a negative figure is --sensitivity",
            ),
            (
                self.full_scale_db().is_none_or(f64::is_finite),
                "the calibration must be finite, and --peak-volts above 0",
            ),
        ])
    }

    /// The level of a sample of 1: `20 log10(peak volts) - sensitivity - gain`.
    pub fn full_scale_db(&self) -> Option<f64> {
        let volts_db = 20.0 * self.peak_volts.unwrap_or(1.0).log10();
        let from_parts = self.sensitivity.map(|db| volts_db - db - self.gain.unwrap_or(0.0));
        self.full_scale.or(from_parts)
    }
}

/// The mean square of `audio` within an event's `frames` and band, averaged over its channels.
///
/// The band is cut out with some context on either side. Only the context is tapered, so loud sound
/// in other bands does not leak in, and the event's own edges keep their weight.
pub(super) fn power(audio: &Audio, frames: Range<usize>, event: &Event, centre_hz: f64) -> f64 {
    /// The context, in units of 1 / bandwidth: the time that the band's filter takes to settle.
    const SETTLING: f64 = 16.0;
    let band = event.low_hz.unwrap_or(f64::MIN)..=event.high_hz.unwrap_or(f64::MAX);
    let context = (SETTLING * audio.rate / (band.end() - band.start()).min(audio.rate)) as usize;
    let seen = frames.start.saturating_sub(context)
        ..frames.end.saturating_add(context).min(audio.frames());
    let inside = frames.start - seen.start..frames.end - seen.start;
    let size = seen.len().next_power_of_two();
    let in_band = |bin: usize| {
        let signed = if 2 * bin > size { bin as f64 - size as f64 } else { bin as f64 };
        let hertz = signed * audio.rate / size as f64;
        band.contains(&if audio.complex { centre_hz + hertz } else { hertz.abs() })
    };
    let taper = |at: usize| {
        let rising = (at + 1) as f64 / (inside.start + 1) as f64;
        let falling = (seen.len() - at) as f64 / (seen.len() - inside.end + 1) as f64;
        0.5 - 0.5 * (PI * rising.min(falling).min(1.0)).cos()
    };

    let (forward, inverse) = (plan::forward(size), plan::inverse(size));
    let channel_power = |channel: &Vec<f32>| {
        let sample = |at: usize| match audio.complex {
            true => Complex64::new(channel[2 * at].into(), channel[2 * at + 1].into()),
            false => f64::from(channel[at]).into(),
        };
        let offset = match audio.complex {
            true => Complex64::ZERO,
            false => seen.clone().map(sample).sum::<Complex64>() / seen.len() as f64,
        };
        let tapered =
            seen.clone().enumerate().map(|(at, frame)| (sample(frame) - offset) * taper(at));
        let mut buffer: Vec<_> =
            tapered.map(|value| Complex32::new(value.re as f32, value.im as f32)).collect();
        buffer.resize(size, Complex32::ZERO);
        forward.process(&mut buffer);
        for (bin, value) in buffer.iter_mut().enumerate() {
            *value *= if in_band(bin) { 1.0 / size as f32 } else { 0.0 };
        }
        inverse.process(&mut buffer);
        buffer[inside.clone()].iter().map(|value| f64::from(value.norm()).powi(2)).sum::<f64>()
            / inside.len() as f64
    };
    let channels = match event.channel {
        Channel::All => &audio.channels[..],
        Channel::Number(number) => &audio.channels[number - 1..number],
    };
    channels.iter().map(channel_power).sum::<f64>() / channels.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_burst_has_its_own_power_beside_an_offset_and_a_loud_hum() {
        let sine = |hertz: f64, n: usize| (2.0 * PI * hertz * n as f64 / 8000.0).sin();
        let burst = |n| if (3000..4000).contains(&n) { 0.001 * sine(1000.0, n) } else { 0.0 };
        let samples = (0..8000).map(|n| (0.3 + 0.5 * sine(53.0, n) + burst(n)) as f32).collect();
        let event = Event { low_hz: Some(800.0), high_hz: Some(1200.0), ..Event::default() };
        let power = power(&Audio::real(8000.0, vec![samples]), 3000..4000, &event, 0.0);
        assert!((power / 0.5e-6 - 1.0).abs() < 0.02, "{power}");
    }

    #[test]
    fn the_full_scale_level_follows_from_its_parts() {
        let parts = Calibration {
            sensitivity: Some(-165.0),
            gain: Some(12.0),
            peak_volts: Some(10.0),
            full_scale: None,
        };
        assert_eq!(parts.full_scale_db(), Some(173.0));
        assert!(Calibration { sensitivity: Some(176.0), ..parts }.validate().is_err());
    }
}
