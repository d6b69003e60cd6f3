//! Changing the sample rate without aliases.
//!
//! The sharp filter is applied by FFT ([`fourier`]), which needs rates in a ratio of small whole
//! numbers. Short windowed sincs ([`sinc`]) do the rest: they bring a much higher rate down
//! beforehand, and reach an awkward rate afterwards.

mod fourier;
mod sinc;

use fourier::Fourier;
use sinc::Sinc;

use crate::error::{Error, Result, check_rate};

/// The shape of the Kaiser window behind every filter here. It puts aliases near -115 dB.
const KAISER_BETA: f64 = 12.0;
/// The most that a rate may be multiplied or divided by.
const LARGEST_RISE: f64 = 1e4;
const LARGEST_FALL: f64 = 1e6;
/// The largest term of a ratio that the FFT takes directly. From 11,025 to 32,000 Hz needs 1,280.
const LARGEST_TERM: usize = 2048;

#[derive(Clone)]
enum Stage {
    Sinc(Sinc),
    Fourier(Fourier),
}

/// A plan for one pair of rates, whole numbers or not.
///
/// Output `k` is the signal at the time `k / to`, with no delay. Frequencies up to
/// [`PASSBAND`](Self::PASSBAND) of the lower Nyquist frequency pass unchanged, and aliases and
/// images are at least 100 dB down. The signal is mirrored at its ends, so an offset stays an offset.
#[derive(Clone)]
pub struct Resampler {
    from: f64,
    to: f64,
    /// Each stage, and the rate of its output.
    stages: Vec<(Stage, f64)>,
}

impl Resampler {
    /// The share of the lower rate's band that passes unchanged.
    pub const PASSBAND: f64 = 0.92;

    /// Plans for input at `from` and output at `to` samples a second.
    pub fn new(from: f64, to: f64) -> Result<Self> {
        check_rate(from)?;
        check_rate(to)?;
        if to / from > LARGEST_RISE || from / to > LARGEST_FALL {
            return Err(Error::Data(format!("{from} Hz is too far from {to} Hz to be resampled")));
        }
        let mut stages = Vec::new();
        let mut rate = from;
        // Only what would fold into the final band must go, so these filters can be gentle.
        while rate >= 12.0 * to {
            let factor = 1 << ((rate / (3.0 * to)) as usize).ilog2().min(6);
            let stage = Sinc::decimating(factor, to / rate);
            rate /= factor as f64;
            stages.push((Stage::Sinc(stage), rate));
        }
        let lower = rate.min(to);
        match small_ratio(to / rate) {
            Some((1, 1)) => {}
            Some((up, down)) => {
                stages.push((Stage::Fourier(Fourier::new(up, down, lower / rate)), to))
            }
            None => {
                // To the lowest multiple of a quarter of the rate that oversamples twice.
                let up = (8.0 * lower / rate).ceil() as usize;
                let between = rate * up as f64 / 4.0;
                stages.push((Stage::Fourier(Fourier::new(up, 4, lower / rate)), between));
                stages.push((Stage::Sinc(Sinc::interpolating(between / to)), to));
            }
        }
        Ok(Self { from, to, stages })
    }

    /// How many samples come out for so many that go in: all whose time is before the input's end.
    pub fn output_length(&self, samples: usize) -> usize {
        self.length_at(self.to, samples)
    }

    fn length_at(&self, rate: f64, samples: usize) -> usize {
        // The factor keeps rounding from adding a sample when the product is whole.
        (samples as f64 * rate / self.from * (1.0 - 1e-14)).ceil() as usize
    }

    /// How far, in input samples, the ends of a clip make themselves felt.
    pub fn reach(&self) -> usize {
        let mut rate = self.from;
        let mut seconds = 0.0;
        for (stage, output_rate) in &self.stages {
            let samples = match stage {
                Stage::Sinc(stage) => stage.reach(),
                Stage::Fourier(stage) => stage.reach(),
            };
            seconds += samples as f64 / std::mem::replace(&mut rate, *output_rate);
        }
        (seconds * self.from).ceil() as usize
    }

    /// Resamples real samples, on the calling thread.
    pub fn apply(&self, samples: &[f32]) -> Vec<f32> {
        let mut latest: Option<Vec<f32>> = None;
        for (stage, rate) in &self.stages {
            let input = latest.as_deref().unwrap_or(samples);
            let count = self.length_at(*rate, samples.len());
            latest = Some(match stage {
                Stage::Sinc(stage) => stage.apply(input, count),
                Stage::Fourier(stage) => stage.apply(input, count),
            });
        }
        latest.unwrap_or_else(|| samples.to_vec())
    }

    /// Resamples (real, imaginary) pairs, keeping the band around zero frequency.
    pub fn apply_complex(&self, pairs: &[f32]) -> Vec<f32> {
        let [re, im] = [0, 1].map(|part| {
            self.apply(&pairs.as_chunks::<2>().0.iter().map(|pair| pair[part]).collect::<Vec<_>>())
        });
        re.into_iter().zip(im).flat_map(<[f32; 2]>::from).collect()
    }
}

/// `(up, down)` such that `ratio = up / down`, if both can be small.
fn small_ratio(ratio: f64) -> Option<(usize, usize)> {
    // Beyond this, blocks of output outgrow the cache and interpolating is cheaper.
    if ratio > 32.0 {
        return None;
    }
    let candidates = (1..=LARGEST_TERM).map(|down| ((ratio * down as f64 + 0.5) as usize, down));
    candidates
        .take_while(|&(up, _)| up <= LARGEST_TERM)
        .find(|&(up, down)| (up as f64 - ratio * down as f64).abs() <= 1e-14 * up as f64)
}

/// Fills `target` with the samples from index `first` on, mirrored wherever they run out.
fn copy_mirrored(samples: &[f32], first: isize, target: &mut [f32]) {
    let length = samples.len();
    let mut place = first.rem_euclid(2 * length as isize) as usize;
    let mut target = target;
    while !target.is_empty() {
        let run = (length - place % length).min(target.len());
        let (head, rest) = target.split_at_mut(run);
        if place < length {
            head.copy_from_slice(&samples[place..place + run]);
        } else {
            head.copy_from_slice(&samples[2 * length - place - run..2 * length - place]);
            head.reverse();
        }
        (place, target) = ((place + run) % (2 * length), rest);
    }
}
