//! Hours of sea with passing vessels, and with what a search for those must not report: a changing
//! wind, squalls, rain, calls and choruses.

mod transit;

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::transit::Transit;
use super::fleet::CLASSES;
use super::scene::Arrival;
use super::{Kind, Noise, NoiseKind, Scene, Wave};
use crate::{Error, Generator, Result, Span, generator, subseed};

/// How many squalls, showers, calls and choruses an hour has on average.
const SQUALLS: f64 = 0.7;
const SHOWERS: f64 = 0.4;
const CALLS: f64 = 90.0;
const CHORUSES: f64 = 0.15;

/// A scene of passing vessels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct TrafficOptions {
    /// The length of the recording.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t = Self::default().seconds))]
    pub seconds: f64,

    /// Samples a second.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", default_value_t = Self::default().rate))]
    pub rate: u32,

    /// How many vessels pass, each at a random time in its own share of the recording.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().passages))]
    pub passages: usize,

    /// How far a vessel at its closest raises the broadband level over the usual one, in dB.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LO:HI", default_value_t = Self::default().rise))]
    pub rise: Span,

    /// The vessels take the first so many classes of the fleet in turn, up to 12.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().classes))]
    pub classes: usize,

    /// Leave out the weather and the animals.
    #[cfg_attr(feature = "clap", arg(long))]
    pub calm: bool,

    /// The seed of all that is random.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for TrafficOptions {
    fn default() -> Self {
        let rise = Span { low: 6.0, high: 30.0 };
        Self { seconds: 3600.0, rate: 4000, passages: 3, rise, classes: 12, calm: false, seed: 0 }
    }
}

impl TrafficOptions {
    /// Plans the scene. Its truth lists the vessels alone.
    pub fn scene(&self) -> Result<Scene> {
        Span::check("rise", self.rise)?;
        Error::require(&[
            ((2_000..=96_000).contains(&self.rate), "`rate` must be from 2000 to 96000"),
            ((20.0..=1e6).contains(&self.seconds), "`seconds` must be from 20 to 1e6"),
            (
                self.passages as f64 <= self.seconds / 20.0,
                "`passages` allows one in 20 seconds at most",
            ),
            (self.rise.low >= 1.0 && self.rise.high <= 60.0, "`rise` must lie from 1 to 60 dB"),
            ((1..=CLASSES.len()).contains(&self.classes), "`classes` must be from 1 to 12"),
        ])?;
        let (rate, kind) =
            (f64::from(self.rate), if self.calm { NoiseKind::Pink } else { NoiseKind::Drifting });
        let mut scene = Scene::noise(kind, rate, 1, self.seconds, self.seed)?;
        let transit = |index: usize| {
            let seed = subseed(subseed(self.seed, 100), index as u64);
            let mut random = generator(seed, 3);
            let share = (index as f64 + random.random_range(0.2..0.8)) / self.passages as f64;
            let rise_db = self.rise.low + self.rise.width() * random.random::<f64>();
            Transit::new(index % self.classes, share * self.seconds, rise_db, rate, seed)
        };
        let transits: Vec<_> = (0..self.passages).into_par_iter().map(transit).collect();
        scene.truth = transits.iter().map(|transit| transit.truth(self.seconds)).collect();
        scene.traffic.transits = transits;
        if !self.calm {
            self.add_weather(&mut scene, &mut generator(self.seed, 101));
            self.add_animals(&mut scene, &mut generator(self.seed, 102));
        }
        Ok(scene)
    }

    /// The times of what happens so often an hour.
    fn times(&self, an_hour: f64, random: &mut Generator) -> Vec<f64> {
        let count = (an_hour * self.seconds / 3600.0 + random.random::<f64>()) as usize;
        (0..count).map(|_| self.seconds * random.random::<f64>()).collect()
    }

    /// A squall has the spectrum of the ambient noise, and a shower a flat one.
    fn add_weather(&self, scene: &mut Scene, random: &mut Generator) {
        for (kind, an_hour) in [(NoiseKind::Pink, SQUALLS), (NoiseKind::White, SHOWERS)] {
            for middle_s in self.times(an_hour, random) {
                let noise = Noise {
                    kind,
                    rate: self.rate.into(),
                    channels: 1,
                    frames: u64::MAX,
                    seed: random.random(),
                };
                let (half_s, gain) =
                    (random.random_range(90.0..600.0), 10f64.powf(random.random_range(0.0..0.6)));
                scene.traffic.spells.push(Spell {
                    noise,
                    time_s: middle_s - half_s..middle_s + half_s,
                    gain,
                });
            }
        }
    }

    fn add_animals(&self, scene: &mut Scene, random: &mut Generator) {
        let (mut arrivals, top_hz) = (Vec::new(), (0.4 * f64::from(self.rate)).min(3000.0));
        for start_s in self.times(CALLS, random) {
            let kind = *[Kind::Sweep, Kind::Call, Kind::Tone, Kind::Knock]
                .choose(random)
                .expect("there are some");
            let sound =
                kind.draw(Span { low: 40.0, high: top_hz }, random.random_range(0.4..3.0), random);
            let amplitude = Noise::LEVEL * random.random_range(0.5..8.0);
            arrivals.push(Arrival {
                wave: sound.wave,
                start_s,
                duration_s: sound.duration_s,
                amplitude,
                phase: 0.0,
            });
        }
        // Many fish with nearly one pitch, whose calls overlap, swell and die away.
        for first_s in self.times(CHORUSES, random) {
            let (length_s, pitch_hz) =
                (random.random_range(600.0..1800.0), random.random_range(60.0..top_hz / 5.0));
            for _ in 0..(4.0 * length_s) as usize {
                let (part, from_hz) =
                    (random.random::<f64>(), pitch_hz * random.random_range(0.9..1.1));
                arrivals.push(Arrival {
                    wave: Wave::Harmonics { from_hz, middle_hz: 1.02 * from_hz, count: 3 },
                    start_s: first_s + part * length_s,
                    duration_s: random.random_range(0.3..0.8),
                    amplitude: Noise::LEVEL * (PI * part).sin() * random.random_range(0.5..4.0),
                    phase: random.random_range(0.0..TAU),
                });
            }
        }
        arrivals.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        arrivals.into_iter().for_each(|arrival| scene.arrive(0, arrival));
    }
}

/// Noise that rises and falls once.
#[derive(Clone, Debug)]
struct Spell {
    noise: Noise,
    time_s: Range<f64>,
    gain: f64,
}

/// The long sounds of a scene.
#[derive(Clone, Debug, Default)]
pub(super) struct Traffic {
    transits: Vec<Transit>,
    spells: Vec<Spell>,
}

impl Traffic {
    /// Adds them to samples that begin at frame `first`.
    pub fn add_to(&self, samples: &mut [f32], first: u64) {
        const BLOCK: usize = 1 << 19;
        samples.par_chunks_mut(BLOCK).enumerate().for_each(|(block, samples)| {
            let first = first + (block * BLOCK) as u64;
            self.transits.iter().for_each(|transit| transit.add_to(samples, first));
            for Spell { noise, time_s, gain } in &self.spells {
                let frame =
                    |at: f64| ((at * noise.rate) as u64).clamp(first, first + samples.len() as u64);
                let frames = frame(time_s.start)..frame(time_s.end);
                let own =
                    if frames.is_empty() { Vec::new() } else { noise.render(0, frames.clone()) };
                for (frame, value) in frames.zip(own) {
                    let part =
                        (frame as f64 / noise.rate - time_s.start) / (time_s.end - time_s.start);
                    samples[(frame - first) as usize] +=
                        (gain * (4.0 * part * (1.0 - part)).powi(2)) as f32 * value;
                }
            }
        });
    }
}
