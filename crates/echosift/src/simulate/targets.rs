//! A sonar's pings, with moving targets in reverberation.

use std::sync::Arc;

use echosift_io::{Audio, Event};
use echosift_signal::MatchedFilter;
use serde::{Deserialize, Serialize};

use super::scene::{Arrival, MAX_ARRIVALS, require_snr};
use super::{Noise, NoiseKind, Scene, Wave};
use crate::{Error, Result, subseed};

const SOUND_SPEED: f64 = 1500.0;
/// The range at which `reverberation` holds, and that within which it grows no more, in metres.
const REVERBERATION_M: [f64; 2] = [1000.0, 50.0];
/// How much longer the path by the surface is, in seconds.
const SURFACE_S: f64 = 0.012;

/// One hydrophone hears the echoes of targets that close or open at steady speeds, and of scatterers at
/// rest whose power falls with the cube of range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct TargetsOptions {
    /// Each target's range at the first ping, in metres.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ',', default_values_t = Self::default().ranges))]
    pub ranges: Vec<f64>,

    /// Each target's speed in m/s, positive when closing.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, default_values_t = Self::default().speeds))]
    pub speeds: Vec<f64>,

    /// After pulse compression, an echo's peak power over the noise's mean, in dB.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true, default_value_t = Self::default().snr))]
    pub snr: f64,

    /// After pulse compression, the reverberation at 1 km over the noise, in dB.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true, default_value_t = Self::default().reverberation))]
    pub reverberation: f64,

    /// The amplitude of a second echo, by the surface, against the direct one.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", default_value_t))]
    pub multipath: f64,

    /// The frequency of the pulse's middle.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t = Self::default().frequency))]
    pub frequency: f64,

    /// How far the pulse sweeps up; 0 for a tone under a Hann window.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t = Self::default().sweep))]
    pub sweep: f64,

    /// The length of the pulse.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t = Self::default().pulse_seconds))]
    pub pulse_seconds: f64,

    /// How many pings there are.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().pings))]
    pub pings: usize,

    /// The time from one ping to the next.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t = Self::default().ping_interval))]
    pub ping_interval: f64,

    /// The sample rate.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t = Self::default().rate))]
    pub rate: f64,

    /// The seed of the noise and the reverberation.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for TargetsOptions {
    fn default() -> Self {
        Self {
            ranges: vec![1200.0, 900.0],
            speeds: vec![5.0, -3.0],
            snr: 20.0,
            reverberation: 6.0,
            multipath: 0.0,
            frequency: 2500.0,
            sweep: 500.0,
            pulse_seconds: 0.2,
            pings: 30,
            ping_interval: 2.0,
            rate: 8000.0,
            seed: 0,
        }
    }
}

impl TargetsOptions {
    /// Plans the scene. Its truth has each direct echo, with the target's range when the ping left.
    pub fn scene(&self) -> Result<Scene> {
        let Self { frequency, sweep, pulse_seconds, ping_interval, rate, .. } = *self;
        [self.snr, self.reverberation].into_iter().try_for_each(require_snr)?;
        Error::require(&[
            (
                self.ranges.len() == self.speeds.len(),
                "`ranges` and `speeds` need a value for each target",
            ),
            (
                self.speeds.iter().all(|speed| speed.abs() <= 150.0),
                "`speeds` must lie between -150 and 150",
            ),
            ((0.0..=1.0).contains(&self.multipath), "`multipath` must lie between 0 and 1"),
            (
                sweep >= 0.0 && frequency > sweep / 2.0 && frequency + sweep / 2.0 < rate / 2.0,
                "the pulse must lie between 0 Hz and half the rate",
            ),
            (
                (8.0..=1e6).contains(&(pulse_seconds * rate)) && pulse_seconds < ping_interval,
                "the pulse must have 8 to a million samples, and be shorter than `ping_interval`",
            ),
            (
                self.pings as f64 * self.ranges.len() as f64 <= MAX_ARRIVALS,
                "there are too many echoes",
            ),
        ])?;
        let mut scene =
            Scene::noise(NoiseKind::White, rate, 1, self.pings as f64 * ping_interval, self.seed)?;
        let echo = |start_s: f64, scale: f64, amplitude: f64| {
            let [from_hz, to_hz] = [-0.5, 0.5].map(|side| scale * (frequency + side * sweep));
            let wave = Wave::Sweep { from_hz, to_hz, taper: if sweep > 0.0 { 0.1 } else { 1.0 } };
            Arrival { wave, start_s, duration_s: pulse_seconds / scale, amplitude, phase: 0.0 }
        };
        let mut replica = vec![0.0; (pulse_seconds * rate).round() as usize];
        echo(0.0, 1.0, 1.0).add_to(&mut replica, 0, rate);
        // The envelope of compressed noise has twice the variance of its real part.
        let energy = echosift_simd::sum_of_squares(&replica);
        let amplitude = Noise::LEVEL * (2.0 * 10_f64.powf(self.snr / 10.0) / energy).sqrt();
        for ping_s in (0..self.pings).map(|ping| ping as f64 * ping_interval) {
            for ((first_m, &speed), number) in self.ranges.iter().zip(&self.speeds).zip(1..) {
                let (range_m, scale) =
                    (first_m - speed * ping_s, (SOUND_SPEED + speed) / (SOUND_SPEED - speed));
                let delay_s = 2.0 * range_m / (SOUND_SPEED + speed);
                if !(0.0..ping_interval).contains(&delay_s) {
                    continue;
                }
                let (start_s, lobe_s) = (ping_s + delay_s, sweep.max(2.0 / pulse_seconds).recip());
                scene.arrive(0, echo(start_s, scale, amplitude));
                scene.arrive(0, echo(start_s + SURFACE_S, scale, -self.multipath * amplitude));
                scene.truth.push(Event {
                    start_s: (start_s - lobe_s).max(0.0),
                    end_s: start_s + lobe_s,
                    range_m: Some(range_m),
                    label: Some(format!("target {number}")),
                    extra: vec![("speed_m_s".into(), speed.to_string())],
                    ..Event::default()
                });
            }
        }
        scene.layer = Some(self.scatter(&replica)?);
        scene.replica = Some(Audio::real(rate, vec![replica]));
        Ok(scene)
    }

    /// Reverberation: white noise that fades from each ping on, convolved with the pulse.
    fn scatter(&self, replica: &[f32]) -> Result<super::scene::Layer> {
        let reversed: Vec<f32> = replica.iter().rev().copied().collect();
        let (filter, length) = (MatchedFilter::new(&reversed, false)?, replica.len());
        // Compressed, such noise has the power of the pulse's autocorrelation, and plain noise 1 / energy.
        let compressed = filter.apply(&[&vec![0.0; length], &reversed[..]].concat());
        let spread: f64 = compressed.iter().map(|it| f64::from(it.re).powi(2)).sum();
        let gain = (10_f64.powf(self.reverberation / 10.0)
            * echosift_simd::sum_of_squares(replica)
            / spread)
            .sqrt();
        let Self { rate, ping_interval, seed, .. } = *self;
        let noise = Noise {
            kind: NoiseKind::White,
            rate,
            channels: 1,
            frames: u64::MAX,
            seed: subseed(seed, 1),
        };
        Ok(Arc::new(move |_, first, samples| {
            // Scatterer `n` answers from frame `n + 1 - length` on.
            let mut scatterers = noise.render(0, first..first + (samples.len() + length) as u64);
            for (scatterer, index) in scatterers.iter_mut().zip(first + 1..) {
                let time_s = (index as f64 - length as f64) / rate;
                let range_m = (time_s % ping_interval * SOUND_SPEED / 2.0).max(REVERBERATION_M[1]);
                *scatterer *= if time_s < 0.0 {
                    0.0
                } else {
                    (gain * (REVERBERATION_M[0] / range_m).powf(1.5)) as f32
                };
            }
            samples
                .iter_mut()
                .zip(filter.apply(&scatterers))
                .for_each(|(sample, echo)| *sample += echo.re);
        }))
    }
}
