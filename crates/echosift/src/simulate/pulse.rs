//! The passive scene of the detection paper (section 4.1): a few cycles of a sine in white noise.

use std::f64::consts::TAU;

use echosift_io::Event;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::scene::{Arrival, MAX_ARRIVALS, require_snr};
use super::{Noise, NoiseKind, Scene, Sound, Wave};
use crate::{Error, Result, generator};

/// A short record with one sine pulse on every channel. The defaults are the paper's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct PulseOptions {
    /// The pulse's peak amplitude squared, over the variance of the noise.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true, default_value_t = Self::default().snr))]
    pub snr: f64,

    /// How many measurements, each with noise of its own.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().channels))]
    pub channels: usize,

    /// Frames a second.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t = Self::default().rate))]
    pub rate: f64,

    /// The length of a record, in samples.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().samples))]
    pub samples: usize,

    /// How many samples come before the pulse.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().pulse_start))]
    pub pulse_start: usize,

    /// The length of the pulse, in samples; 0 gives noise alone.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().pulse_samples))]
    pub pulse_samples: usize,

    /// The frequency of the pulse.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t = Self::default().frequency))]
    pub frequency: f64,

    /// Give the pulse an unrelated phase on each channel.
    #[cfg_attr(feature = "clap", arg(long))]
    pub random_phases: bool,

    /// How many records follow one another.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().records))]
    pub records: usize,

    /// The seed of the noise and the phases.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for PulseOptions {
    fn default() -> Self {
        Self {
            snr: 8.0,
            channels: 30,
            rate: 500.0,
            samples: 150,
            pulse_start: 50,
            pulse_samples: 30,
            frequency: 50.0,
            random_phases: false,
            records: 1,
            seed: 0,
        }
    }
}

impl PulseOptions {
    /// Plans the scene.
    pub fn scene(&self) -> Result<Scene> {
        let Self { rate, channels, frequency, .. } = *self;
        let seconds = self.records as f64 * self.samples as f64 / rate;
        let mut scene = Scene::noise(NoiseKind::White, rate, channels, seconds, self.seed)?;
        if self.pulse_samples == 0 {
            return Ok(scene);
        }
        require_snr(self.snr)?;
        Error::require(&[
            (
                self.pulse_start.saturating_add(self.pulse_samples) <= self.samples,
                "`pulse_start` plus `pulse_samples` may be at most `samples`",
            ),
            (
                frequency > 0.0 && frequency < rate / 2.0,
                "`frequency` must lie between 0 and half the rate",
            ),
            (
                (self.records * channels) as f64 <= MAX_ARRIVALS,
                "`records` times `channels` may be at most 10 million",
            ),
        ])?;
        let wave = Wave::Sweep { from_hz: frequency, to_hz: frequency, taper: 0.0 };
        let amplitude = Noise::LEVEL * 10f64.powf(self.snr / 20.0);
        let duration_s = self.pulse_samples as f64 / rate;
        let mut random = generator(self.seed, u64::MAX);
        for record in 0..self.records {
            let start_s = (record * self.samples + self.pulse_start) as f64 / rate;
            for channel in 0..channels {
                let phase = if self.random_phases { random.random_range(0.0..TAU) } else { 0.0 };
                scene.arrive(channel, Arrival { wave, start_s, duration_s, amplitude, phase });
            }
            let event = Sound::new(wave, start_s, duration_s, self.snr).event(rate);
            scene.truth.push(Event { label: Some("pulse".into()), snr_db: None, ..event });
        }
        Ok(scene)
    }
}
