//! Broadband sources that move in bearing past a line or a ring of hydrophones.

use std::f64::consts::TAU;
use std::sync::Arc;

use echosift_io::Event;
use echosift_signal::{Geometry, fractional_delay};
use serde::{Deserialize, Serialize};

use super::scene::require_snr;
use super::{Noise, NoiseKind, Scene};
use crate::{Error, Result, subseed};

/// The frames for which a source stands still.
const STILL: u64 = 32;
/// The path by the surface: its elevation in radians, and how much later it arrives, in seconds.
const SURFACE: (f64, f64) = (0.2, 0.02);
const SOUND_SPEED: f64 = 1500.0;

/// Sources of white noise, each turning steadily from one bearing to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct SourcesOptions {
    /// Each source's bearing at the start, in degrees clockwise from +y.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, default_values_t = Self::default().first))]
    pub first: Vec<f64>,

    /// Each source's bearing at the end.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, default_values_t = Self::default().last))]
    pub last: Vec<f64>,

    /// Each source's power over the noise's on one hydrophone, in dB.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, default_values_t = Self::default().snr))]
    pub snr: Vec<f64>,

    /// The amplitude of a second path, by the surface, against the direct one.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", default_value_t))]
    pub multipath: f64,

    /// The length of the recording.
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().seconds))]
    pub seconds: f64,

    /// The sample rate.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t = Self::default().rate))]
    pub rate: f64,

    /// The hydrophones, in a line along x.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().channels))]
    pub channels: usize,

    /// The distance from one to the next.
    #[cfg_attr(feature = "clap", arg(long, value_name = "METRES", default_value_t = Self::default().spacing))]
    pub spacing: f64,

    /// Put them in a ring.
    #[cfg_attr(feature = "clap", arg(long))]
    pub ring: bool,

    /// The seed of the noise and the sources.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for SourcesOptions {
    fn default() -> Self {
        let (first, last, snr) = (vec![-30.0, 45.0], vec![30.0, 0.0], vec![-5.0, -18.0]);
        Self {
            first,
            last,
            snr,
            multipath: 0.0,
            seconds: 180.0,
            rate: 2000.0,
            channels: 16,
            spacing: 1.0,
            ring: false,
            seed: 0,
        }
    }
}

impl SourcesOptions {
    /// Plans the scene. Its truth has a row for each source and second, with the bearing at its middle.
    pub fn scene(&self) -> Result<Scene> {
        self.snr.iter().try_for_each(|snr| require_snr(*snr))?;
        Error::require(&[
            (
                self.first.len() == self.last.len() && self.first.len() == self.snr.len(),
                "`first`, `last` and `snr` need a value for each source",
            ),
            (
                self.first.iter().chain(&self.last).all(|it| it.is_finite()),
                "bearings must be finite",
            ),
            ((0.0..=1.0).contains(&self.multipath), "`multipath` must lie between 0 and 1"),
            ((1e-3..=100.0).contains(&self.spacing), "`spacing` must lie between 0.001 and 100"),
            (
                self.rate <= 1e6 && self.seconds * self.snr.len() as f64 <= 1e6,
                "sources may have up to 1 MHz, and a million seconds in all",
            ),
        ])?;
        let Self { rate, channels, spacing, seconds, .. } = *self;
        let mut scene = Scene::noise(NoiseKind::White, rate, channels, seconds, self.seed)?;
        let place = |index: usize| {
            let (radius, angle) =
                (spacing * channels as f64 / TAU, TAU * index as f64 / channels as f64);
            if self.ring {
                [radius * angle.sin(), radius * angle.cos(), 0.0]
            } else {
                [spacing * index as f64, 0.0, 0.0]
            }
        };
        scene.positions = (0..channels).map(place).collect();
        for (second, source) in
            (0..seconds as usize).flat_map(|at| (0..self.snr.len()).map(move |it| (at as f64, it)))
        {
            scene.truth.push(Event {
                start_s: second,
                end_s: second + 1.0,
                snr_db: Some(self.snr[source]),
                bearing_deg: Some(self.bearing(source, second + 0.5).rem_euclid(360.0)),
                label: Some(format!("source {}", source + 1)),
                ..Event::default()
            });
        }
        let (options, geometry) =
            (self.clone(), Geometry::new(scene.positions.clone(), SOUND_SPEED));
        scene.layer = Some(Arc::new(move |channel, first, samples| {
            options.add_to(&geometry, channel, first, samples)
        }));
        Ok(scene)
    }

    fn bearing(&self, source: usize, time_s: f64) -> f64 {
        self.first[source] + (self.last[source] - self.first[source]) * time_s / self.seconds
    }

    fn add_to(&self, geometry: &Geometry, channel: usize, first: u64, samples: &mut [f32]) {
        let (end, margin) = (
            first + samples.len() as u64,
            ((geometry.aperture() + SURFACE.1) * self.rate) as u64 + 32,
        );
        let paths = [(1.0, (0.0, 0.0)), (-self.multipath, SURFACE)];
        for (source, snr) in self.snr.iter().enumerate() {
            let seed = subseed(self.seed, source as u64 + 1);
            // Its frame `margin` is heard at the array's centre at time zero.
            let noise = Noise {
                kind: NoiseKind::White,
                rate: self.rate,
                channels: 1,
                frames: u64::MAX,
                seed,
            };
            let sound = noise.render(0, first..end + 2 * margin);
            for start in (first / STILL * STILL..end).step_by(STILL as usize) {
                let bearing =
                    self.bearing(source, (start + STILL / 2) as f64 / self.rate).to_radians();
                let own =
                    (start.max(first) - first) as usize..(end.min(start + STILL) - first) as usize;
                for (share, (elevation, late_s)) in paths.into_iter().filter(|path| path.0 != 0.0) {
                    let offset = margin as f64
                        + (geometry.leads(bearing, elevation)[channel] - late_s) * self.rate;
                    let (taps, gain) = (
                        fractional_delay(offset.fract()),
                        (share * 10_f64.powf(snr / 20.0)) as f32,
                    );
                    let heard = sound[own.start + offset as usize + 1 - taps.len() / 2..]
                        .windows(taps.len());
                    samples[own.clone()].iter_mut().zip(heard).for_each(|(sample, near)| {
                        *sample += gain * echosift_simd::dot(near, &taps)
                    });
                }
            }
        }
    }
}
