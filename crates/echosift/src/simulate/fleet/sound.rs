//! The parts from which the fleet's sounds are put together. Frequencies are in cycles a sample.

use std::f64::consts::TAU;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::Generator;

/// Samples for which a slowly changing quantity is held.
pub const STEP: usize = 64;

/// A factor around 1, whose logarithm has the standard deviation `spread`.
pub fn scatter(spread: f64, random: &mut Generator) -> f64 {
    (spread * random.sample::<f64, _>(StandardNormal)).exp()
}

pub fn white(length: usize, random: &mut Generator) -> Vec<f32> {
    (0..length).map(|_| random.sample(StandardNormal)).collect()
}

/// Falls by 6 dB an octave above `corner`, until the gain is down to `shelf`.
pub fn low_pass(samples: &mut [f32], corner: f64, shelf: f32) {
    one_pole(samples, corner, shelf, 1.0 - shelf);
}

/// Falls by 6 dB an octave below `corner`.
pub fn high_pass(samples: &mut [f32], corner: f64) {
    one_pole(samples, corner, 1.0, -1.0);
}

/// Replaces the samples with a mix of themselves and their exponentially weighted mean.
fn one_pole(samples: &mut [f32], corner: f64, direct: f32, smoothed: f32) {
    let keep = (-TAU * corner).exp() as f32;
    let mut mean = 0.0;
    for sample in samples {
        mean = keep * mean + (1.0 - keep) * *sample;
        *sample = direct * *sample + smoothed * mean;
    }
}

/// Adds `part`, scaled to a power of `level_db`.
pub fn add_at_level(sound: &mut [f32], part: &[f32], level_db: f64) {
    let power = echosift_simd::sum_of_squares(part) / part.len() as f64;
    if power > 0.0 {
        echosift_simd::add_scaled(sound, (10f64.powf(level_db / 10.0) / power).sqrt() as f32, part);
    }
}

/// One period of a wave, with its first point repeated at the end.
pub struct Cycle(Vec<f32>);

impl Cycle {
    const POINTS: usize = 1 << 13;
    /// With 16 points to the shortest period, interpolation errs by less than -40 dB.
    const MOST_HARMONICS: usize = Self::POINTS / 16;

    /// The wave with this value at each share of its period.
    pub fn of(wave: impl Fn(f64) -> f64) -> Self {
        Self((0..=Self::POINTS).map(|at| wave(at as f64 / Self::POINTS as f64) as f32).collect())
    }

    /// Up to `count` harmonics of random phase, whose amplitudes scatter around `shape`.
    pub fn of_harmonics(count: usize, shape: &dyn Fn(usize) -> f64, build: &mut Generator) -> Self {
        let sine = Self::of(|share| (TAU * share).sin()).0;
        let mut wave = vec![0.0; Self::POINTS + 1];
        // All are drawn, so that a vessel keeps its harmonics when its speed changes the count.
        for harmonic in 1..=Self::MOST_HARMONICS {
            let amplitude = (shape(harmonic) * scatter(0.5, build)) as f32;
            let phase = usize::from(build.random::<u16>());
            if harmonic <= count {
                for (at, value) in wave.iter_mut().enumerate() {
                    *value += amplitude * sine[(phase + harmonic * at) % Self::POINTS];
                }
            }
        }
        Self(wave)
    }

    /// The wave repeated at `frequency` times `wander(sample)`.
    pub fn play(&self, frequency: f64, length: usize, wander: impl Fn(f64) -> f64) -> Vec<f32> {
        const FRACTION_BITS: u32 = u32::BITS - Cycle::POINTS.ilog2();
        let mut samples = vec![0.0; length];
        let mut phase = 0u32;
        for (index, block) in samples.chunks_mut(STEP).enumerate() {
            let advance = (frequency * wander((index * STEP) as f64) * 2f64.powi(32)) as u32;
            for sample in block {
                let at = (phase >> FRACTION_BITS) as usize;
                let fraction = (phase % (1 << FRACTION_BITS)) as f32 / (1 << FRACTION_BITS) as f32;
                *sample = self.0[at] + fraction * (self.0[at + 1] - self.0[at]);
                phase = phase.wrapping_add(advance);
            }
        }
        samples
    }
}
