//! Noise of which any stretch can be made on its own.
//!
//! Randomness is drawn block by block, each block from a seed made of its position.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use num_complex::Complex32;
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Generator, Span, generator, subseed};

/// A kind of background noise. Each channel's Gaussian part is independent of the others'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum NoiseKind {
    /// Gaussian, with a flat spectrum.
    #[default]
    White,
    /// Gaussian, falling 3 dB an octave.
    Pink,
    /// Gaussian, falling 6 dB an octave.
    Brown,
    /// Pink noise whose level wanders by up to 6 dB either way, over minutes.
    Drifting,
    /// Pink noise with eight steady tones, as from a ship.
    Tonal,
    /// White noise with snaps of heavy-tailed strength, 20 a second, as from shrimp.
    Impulsive,
}

/// Simulated background noise.
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    /// Its kind.
    pub kind: NoiseKind,
    /// Frames a second.
    pub rate: f64,
    /// How many channels it has.
    pub channels: usize,
    /// Its length.
    pub frames: u64,
    /// The seed that fixes every sample.
    pub seed: u64,
}

/// The frames that share a random generator, and the hop between blocks of coloured noise.
const BLOCK: u64 = 4096;
/// Coloured spectra are flat below this share of the rate, which bounds their power.
const CORNER: f64 = 1.0 / 1024.0;
const SNAPS_PER_SECOND: f64 = 20.0;
const SNAP_FRAMES: usize = 16;

/// The independent random streams of a noise.
#[derive(Clone, Copy)]
enum Stream {
    Gaussian,
    Drift,
    Tones,
    Snaps,
}

impl Noise {
    /// The root mean square of the Gaussian part, before any drift.
    pub const LEVEL: f64 = 0.01;

    /// Some frames of one channel, counted from 0.
    pub fn render(&self, channel: usize, frames: Range<u64>) -> Vec<f32> {
        let mut samples = match self.slope() {
            0 => self.white(channel, &frames),
            _ => self.coloured(channel, &frames),
        };
        match self.kind {
            NoiseKind::White | NoiseKind::Pink | NoiseKind::Brown => {}
            NoiseKind::Drifting => self.apply_drift(&mut samples, frames.start),
            NoiseKind::Tonal => self.add_tones(channel, &mut samples, frames.start),
            NoiseKind::Impulsive => self.add_snaps(channel, &mut samples, frames.start),
        }
        samples
    }

    /// The expected power of the Gaussian part within a band, at a time.
    pub fn power_in(&self, band: Span, time_s: f64) -> f64 {
        let below = |hz: f64| self.power_below((hz / self.rate).clamp(0.0, 0.5));
        let share = (below(band.high) - below(band.low)) / self.power_below(0.5);
        let gain = if self.kind == NoiseKind::Drifting { self.drift()(time_s) } else { 1.0 };
        share * (Self::LEVEL * gain).powi(2)
    }

    /// The power of frequency by which the spectrum falls.
    fn slope(&self) -> i32 {
        match self.kind {
            NoiseKind::White | NoiseKind::Impulsive => 0,
            NoiseKind::Pink | NoiseKind::Drifting | NoiseKind::Tonal => 1,
            NoiseKind::Brown => 2,
        }
    }

    /// The shape of the spectrum, at `frequency` cycles a sample.
    fn density(&self, frequency: f64) -> f64 {
        (frequency / CORNER).max(1.0).powi(-self.slope())
    }

    /// The integral of [`Self::density`] from zero.
    fn power_below(&self, frequency: f64) -> f64 {
        let ratio = frequency / CORNER;
        let corners = match self.slope() {
            1 if ratio > 1.0 => 1.0 + ratio.ln(),
            2 if ratio > 1.0 => 2.0 - 1.0 / ratio,
            _ => ratio,
        };
        CORNER * corners
    }

    fn random(&self, stream: Stream, channel: usize, block: u64) -> Generator {
        generator(subseed(subseed(self.seed, stream as u64), channel as u64), block)
    }

    fn white(&self, channel: usize, frames: &Range<u64>) -> Vec<f32> {
        let first = frames.start / BLOCK;
        let mut samples = vec![0.0; (frames.end - first * BLOCK) as usize];
        samples.par_chunks_mut(BLOCK as usize).enumerate().for_each(|(index, block)| {
            let mut random = self.random(Stream::Gaussian, channel, first + index as u64);
            block.fill_with(|| Self::LEVEL as f32 * random.sample::<f32, _>(StandardNormal));
        });
        samples.drain(..(frames.start % BLOCK) as usize);
        samples
    }

    /// Blocks of two hops are drawn as spectra, and joined by sine windows, whose squares add to 1.
    fn coloured(&self, channel: usize, frames: &Range<u64>) -> Vec<f32> {
        let (hop, size) = (BLOCK as usize, 2 * BLOCK as usize);
        let inverse = echosift_signal::plan::real_inverse(size);
        let unit = Self::LEVEL / (4.0 * size as f64 * self.power_below(0.5)).sqrt();
        let deviations: Vec<f32> = (1..hop)
            .map(|bin| (unit * self.density(bin as f64 / size as f64).sqrt()) as f32)
            .collect();
        let window: Vec<f32> =
            (0..size).map(|at| (PI * (at as f64 + 0.5) / size as f64).sin() as f32).collect();
        let draw = |block: u64| {
            let mut random = self.random(Stream::Gaussian, channel, block);
            let (mut spectrum, mut samples) = (inverse.make_input_vec(), inverse.make_output_vec());
            for (bin, deviation) in spectrum[1..].iter_mut().zip(&deviations) {
                *bin = Complex32::new(random.sample(StandardNormal), random.sample(StandardNormal))
                    * deviation;
            }
            inverse.process(&mut spectrum, &mut samples).expect("the plan sized both buffers");
            samples.iter_mut().zip(&window).for_each(|(sample, weight)| *sample *= weight);
            samples
        };
        let blocks = frames.start / BLOCK..frames.end.div_ceil(BLOCK) + 1;
        let blocks: Vec<Vec<f32>> = blocks.into_par_iter().map(draw).collect();
        let mut samples = Vec::with_capacity(blocks.len() * hop);
        for pair in blocks.windows(2) {
            samples.extend(pair[0][hop..].iter().zip(&pair[1]).map(|(old, new)| old + new));
        }
        samples.drain(..(frames.start % BLOCK) as usize);
        samples.truncate((frames.end - frames.start) as usize);
        samples
    }

    /// The gain against time: three swings of 2 dB each, with periods of 1 to 20 minutes.
    fn drift(&self) -> impl Fn(f64) -> f64 + use<> {
        let mut random = self.random(Stream::Drift, 0, 0);
        let swings: [(f64, f64); 3] =
            std::array::from_fn(|_| (60.0 * 20f64.powf(random.random()), random.random()));
        move |time_s| {
            let swing = |&(period_s, phase): &(f64, f64)| (TAU * (time_s / period_s + phase)).sin();
            10f64.powf(0.1 * swings.iter().map(swing).sum::<f64>())
        }
    }

    fn apply_drift(&self, samples: &mut [f32], first: u64) {
        // The gain moves by under 0.01 dB between updates.
        let (drift, hold) = (self.drift(), (self.rate / 100.0).ceil() as u64);
        let mut at = 0;
        while at < samples.len() {
            let step = (first + at as u64) / hold;
            let end = (((step + 1) * hold - first) as usize).min(samples.len());
            let gain = drift((step * hold) as f64 / self.rate) as f32;
            samples[at..end].iter_mut().for_each(|sample| *sample *= gain);
            at = end;
        }
    }

    /// Each tone stands 10 to 30 dB over the noise in a thousandth of the whole band.
    fn add_tones(&self, channel: usize, samples: &mut [f32], first: u64) {
        let mut shared = self.random(Stream::Tones, 0, 0);
        let mut own = self.random(Stream::Tones, channel, 1);
        for _ in 0..8 {
            let frequency = 0.01 * 40f64.powf(shared.random());
            let noise = self.density(frequency) * 0.0005 / self.power_below(0.5);
            let amplitude =
                Self::LEVEL * (2.0 * noise * 10f64.powf(shared.random_range(1.0..3.0))).sqrt();
            let phase: f64 = own.random();
            // sin(a + b), with a the phase at a block's start and b from a table.
            let table: Vec<(f32, f32)> =
                (0..BLOCK).map(|at| scaled_sin_cos(amplitude, frequency * at as f64)).collect();
            let mut at = 0;
            while at < samples.len() {
                let (block, offset) = ((first + at as u64) / BLOCK, (first + at as u64) % BLOCK);
                let (sin, cos) = scaled_sin_cos(1.0, phase + frequency * (block * BLOCK) as f64);
                for (sample, step) in samples[at..].iter_mut().zip(&table[offset as usize..]) {
                    *sample += sin * step.1 + cos * step.0;
                }
                at += (BLOCK - offset) as usize;
            }
        }
    }

    /// Snaps come as a Poisson process, with Pareto strengths from 3 to 60 times the level.
    fn add_snaps(&self, channel: usize, samples: &mut [f32], first: u64) {
        let spacing = (self.rate / SNAPS_PER_SECOND).max(SNAP_FRAMES as f64);
        let end = first + samples.len() as u64;
        for block in first.saturating_sub(SNAP_FRAMES as u64) / BLOCK..end.div_ceil(BLOCK) {
            let mut random = self.random(Stream::Snaps, channel, block);
            let mut offset = spacing * random.sample::<f64, _>(Exp1);
            while offset < BLOCK as f64 {
                let strength = (3.0 * (1.0 - random.random::<f64>()).powf(-1.0 / 1.5)).min(60.0);
                for age in 0..SNAP_FRAMES {
                    let swing: f64 = random.sample(StandardNormal);
                    let frame = block * BLOCK + offset as u64 + age as u64;
                    if (first..end).contains(&frame) {
                        let value = Self::LEVEL * strength * swing * (age as f64 / -3.0).exp();
                        samples[(frame - first) as usize] += value as f32;
                    }
                }
                offset += spacing * random.sample::<f64, _>(Exp1);
            }
        }
    }
}

fn scaled_sin_cos(amplitude: f64, cycles: f64) -> (f32, f32) {
    let (sin, cos) = (TAU * cycles.fract()).sin_cos();
    ((amplitude * sin) as f32, (amplitude * cos) as f32)
}
