//! The active scene of the detection paper (section 5.1): a chirp scattered by a shell in a tank.
//!
//! The paper gives the chirp and the times of the echoes. Their strengths, the band of the elastic
//! waves and the range of the shell are our choices.

use echosift_io::{Audio, Channel, Event};
use serde::{Deserialize, Serialize};

use super::scene::{Arrival, require_snr};
use super::{Noise, NoiseKind, Scene, Wave};
use crate::{Error, Result, Span};

const RATE: f64 = 100e3;
const CHIRP: Span = Span { low: 500.0, high: 25e3 };
/// Waves that run round a shell are excited in part of the band only, so they compress less.
const ELASTIC_BAND: Span = Span { low: 8e3, high: 22e3 };
/// For each hydrophone, each elastic wave's delay after the specular echo, in seconds, and its
/// compressed peak against the specular echo's, in dB.
const ELASTIC_WAVES: [[(f64, f64); 2]; 2] =
    [[(0.3e-3, -10.0), (0.8e-3, -13.0)], [(0.12e-3, -13.0), (0.93e-3, -15.0)]];
/// How long the recording goes on after the specular echo ends.
const TAIL_S: f64 = 0.05;

/// Two hydrophones at 100 kHz hear a 0.5 to 25 kHz chirp come back from a shell: a specular echo,
/// then two weak elastic waves that differ between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct TankOptions {
    /// After pulse compression, the specular peak squared over the variance of the noise.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true, default_value_t = Self::default().snr))]
    pub snr: f64,

    /// The length of the chirp.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t = Self::default().chirp_seconds))]
    pub chirp_seconds: f64,

    /// The distance to the shell.
    #[cfg_attr(feature = "clap", arg(long, value_name = "METRES", default_value_t = Self::default().range))]
    pub range: f64,

    /// The speed of sound.
    #[cfg_attr(feature = "clap", arg(long, value_name = "M_PER_S", default_value_t = Self::default().sound_speed))]
    pub sound_speed: f64,

    /// How many pings.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().pings))]
    pub pings: usize,

    /// The time from one ping to the next.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t = Self::default().ping_interval))]
    pub ping_interval: f64,

    /// The seed of the noise.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for TankOptions {
    fn default() -> Self {
        Self {
            snr: 26.0,
            chirp_seconds: 1.0,
            range: 7.5,
            sound_speed: 1500.0,
            pings: 1,
            ping_interval: 1.25,
            seed: 0,
        }
    }
}

impl TankOptions {
    /// The range gate of the paper's 150 samples, in metres: from 0.5 ms before the specular echo
    /// to 1 ms after it.
    pub fn gate(&self) -> Span {
        let metres = |seconds: f64| self.range + self.sound_speed * seconds / 2.0;
        Span { low: metres(-0.5e-3), high: metres(1e-3) }
    }

    /// Plans the scene. Its truth covers each echo's main lobe after pulse compression.
    pub fn scene(&self) -> Result<Scene> {
        self.validate()?;
        let (chirp_s, travel_s) = (self.chirp_seconds, 2.0 * self.range / self.sound_speed);
        let seconds = (self.pings - 1) as f64 * self.ping_interval + travel_s + chirp_s + TAIL_S;
        let mut scene = Scene::noise(NoiseKind::White, RATE, 2, seconds, self.seed)?;

        // The part of the chirp that lies in `band`, were the whole to start at `start_s`.
        let part = |band: Span, taper: f64, start_s: f64, amplitude: f64| Arrival {
            wave: Wave::Sweep { from_hz: band.low, to_hz: band.high, taper },
            start_s: start_s + chirp_s * (band.low - CHIRP.low) / CHIRP.width(),
            duration_s: chirp_s * band.width() / CHIRP.width(),
            amplitude,
            phase: 0.0,
        };
        let mut replica = vec![0.0; (chirp_s * RATE).round() as usize];
        part(CHIRP, 0.0, 0.0, 1.0).add_to(&mut replica, 0, RATE);
        // Compression raises a copy of the chirp over white noise by the chirp's energy.
        let gain = echosift_simd::sum_of_squares(&replica);
        let specular = Noise::LEVEL * (10f64.powf(self.snr / 10.0) / gain).sqrt();
        scene.replica = Some(Audio::real(RATE, vec![replica]));

        for ping in 0..self.pings {
            for (channel, waves) in ELASTIC_WAVES.iter().enumerate() {
                let elastic =
                    waves.iter().map(|&(late_s, db)| ("elastic", ELASTIC_BAND, 1.0, late_s, db));
                for (label, band, taper, late_s, db) in
                    [("specular", CHIRP, 0.0, 0.0, 0.0)].into_iter().chain(elastic)
                {
                    let peak_s = ping as f64 * self.ping_interval + travel_s + late_s;
                    let share = (1.0 - taper / 2.0) * band.width() / CHIRP.width();
                    let amplitude = specular * 10f64.powf(db / 20.0) / share;
                    scene.arrive(channel, part(band, taper, peak_s, amplitude));
                    scene.truth.push(Event {
                        channel: Channel::Number(channel + 1),
                        start_s: ((peak_s - 1.0 / band.width()) * RATE).ceil().max(0.0) / RATE,
                        end_s: ((peak_s + 1.0 / band.width()) * RATE).ceil() / RATE,
                        low_hz: Some(band.low),
                        high_hz: Some(band.high),
                        range_m: Some(self.range + self.sound_speed * late_s / 2.0),
                        label: Some(label.into()),
                        ..Event::default()
                    });
                }
            }
        }
        Ok(scene)
    }

    fn validate(&self) -> Result<()> {
        require_snr(self.snr)?;
        Error::require(&[
            (
                (1e-3..=60.0).contains(&self.chirp_seconds),
                "`chirp_seconds` must lie between 0.001 and 60",
            ),
            (
                (1.0..=1e5).contains(&self.sound_speed),
                "`sound_speed` must lie between 1 and 100000",
            ),
            ((0.0..=1e5).contains(&self.range), "`range` must lie between 0 and 100000"),
            ((1..=100_000).contains(&self.pings), "`pings` must lie between 1 and 100000"),
            (
                self.ping_interval.is_finite()
                    && self.ping_interval > 2.0 * self.range / self.sound_speed,
                "`ping_interval` must be longer than an echo takes to come back",
            ),
        ])
    }
}
