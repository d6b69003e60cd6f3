//! A background, the waves that arrive on its channels, and the truth about them.

use std::ops::Range;
use std::sync::Arc;

use echosift_io::{Audio, Event};
use rayon::prelude::*;

use super::traffic::Traffic;
use super::{Background, Noise, NoiseKind, Sound, Wave};
use crate::{Error, Result};

/// The most arrivals that a scene may hold: sounds, or pulses, times channels.
pub(super) const MAX_ARRIVALS: f64 = 1e7;

/// Adds a sound that never stops to the samples of a channel, which begin at a frame.
pub(super) type Layer = Arc<dyn Fn(usize, u64, &mut [f32]) + Send + Sync>;

/// A wave on one channel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    pub wave: Wave,
    pub start_s: f64,
    pub duration_s: f64,
    pub amplitude: f64,
    pub phase: f64,
}

impl Arrival {
    /// Adds itself to samples that begin at frame `first`.
    pub fn add_to(&self, samples: &mut [f32], first: u64, rate: f64) {
        // The slack keeps a time that is meant to fall on a sample from rounding past it.
        let index = |time_s: f64| {
            let frame = (time_s * rate - 1e-6).ceil().max(0.0) as u64;
            (frame.saturating_sub(first) as usize).min(samples.len())
        };
        let (start, end) = (index(self.start_s), index(self.start_s + self.duration_s));
        for (sample, frame) in samples[start..end].iter_mut().zip(first + start as u64..) {
            let t = (frame as f64 / rate - self.start_s).max(0.0);
            *sample += (self.amplitude * self.wave.value(t, self.duration_s, self.phase)) as f32;
        }
    }
}

/// A simulated recording.
#[derive(Clone)]
pub struct Scene {
    /// What the sounds are added to.
    pub background: Background,
    /// One annotation a sound, with `file` left empty.
    pub truth: Vec<Event>,
    /// Each channel's position in metres, if the scene has an array.
    pub positions: Vec<[f64; 3]>,
    /// The transmitted pulse, if the scene has one.
    pub replica: Option<Audio>,
    /// By channel, in order of their starts.
    arrivals: Vec<Vec<Arrival>>,
    longest_s: f64,
    pub(super) traffic: Traffic,
    pub(super) layer: Option<Layer>,
}

impl Scene {
    /// A background with no sounds yet.
    pub fn new(background: Background) -> Result<Self> {
        let format = background.format();
        if format.complex || background.frames() < 8 {
            return Err(Error::Data("a background needs at least 8 frames of real samples".into()));
        }
        let arrivals = vec![Vec::new(); format.channels];
        Ok(Self {
            background,
            truth: Vec::new(),
            positions: Vec::new(),
            replica: None,
            arrivals,
            longest_s: 0.0,
            traffic: Traffic::default(),
            layer: None,
        })
    }

    /// Simulated noise with no sounds yet.
    pub fn noise(
        kind: NoiseKind,
        rate: f64,
        channels: usize,
        seconds: f64,
        seed: u64,
    ) -> Result<Self> {
        Error::require(&[
            ((1.0..=1e8).contains(&rate), "`rate` must lie between 1 Hz and 100 MHz"),
            ((1..=256).contains(&channels), "`channels` must lie between 1 and 256"),
        ])?;
        let frames = (seconds * rate).round();
        Error::require(&[(
            frames >= 8.0 && frames * channels as f64 <= 1e11,
            "a scene needs at least 8 frames, and may hold at most 1e11 samples",
        )])?;
        Self::new(Background::Noise(Noise { kind, rate, channels, frames: frames as u64, seed }))
    }

    /// Adds a sound and its annotation. Its SNR holds on each channel that hears it.
    pub fn add(&mut self, sound: &Sound) -> Result<()> {
        let format = self.background.format();
        Error::require(&[(
            sound.delays_s.is_empty() || sound.delays_s.len() == format.channels,
            "a sound needs one delay a channel, or none",
        )])?;
        let event = sound.event(format.rate);
        let band = sound.band(format.rate);
        Error::require(&[(band.width() > 0.0, "a sound must lie below half the rate")])?;
        let powers = self.background.powers_in(band, event.start_s.midpoint(event.end_s))?;
        let gain = 10f64.powf(sound.snr_db / 10.0) / sound.wave.power(sound.duration_s);
        for (channel, power) in powers.into_iter().enumerate() {
            let Some(delay_s) = sound.delays_s.get(channel).copied().unwrap_or(Some(0.0)) else {
                continue;
            };
            for pulse in sound.each_pulse() {
                let Sound { wave, duration_s, phase, .. } = pulse;
                let (start_s, amplitude) = (pulse.start_s + delay_s, (gain * power).sqrt());
                self.arrive(channel, Arrival { wave, start_s, duration_s, amplitude, phase });
            }
        }
        self.truth.push(event);
        Ok(())
    }

    pub(super) fn arrive(&mut self, channel: usize, arrival: Arrival) {
        let arrivals = &mut self.arrivals[channel];
        let place = arrivals.partition_point(|other| other.start_s <= arrival.start_s);
        arrivals.insert(place, arrival);
        self.longest_s = self.longest_s.max(arrival.duration_s);
    }

    /// Some frames of the recording. Those past its end are left out.
    pub fn render(&self, frames: Range<u64>) -> Result<Audio> {
        let end = frames.end.min(self.background.frames());
        let first = frames.start.min(end);
        let mut audio = self.background.read(first..end)?;
        let rate = audio.rate;
        audio.channels.par_iter_mut().zip(&self.arrivals).for_each(|(samples, arrivals)| {
            let before = |time_s: f64| arrivals.partition_point(|arrival| arrival.start_s < time_s);
            let near = before(first as f64 / rate - self.longest_s)..before(end as f64 / rate);
            arrivals[near].iter().for_each(|arrival| arrival.add_to(samples, first, rate));
            self.traffic.add_to(samples, first);
        });
        if let Some(layer) = &self.layer {
            audio
                .channels
                .par_iter_mut()
                .enumerate()
                .for_each(|(channel, samples)| layer(channel, first, samples));
        }
        Ok(audio)
    }

    /// The whole recording.
    pub fn audio(&self) -> Result<Audio> {
        self.render(0..self.background.frames())
    }
}

/// Refuses an SNR that single-precision samples could not hold.
pub(super) fn require_snr(snr_db: f64) -> Result<()> {
    Error::require(&[(snr_db.abs() <= 120.0, "`snr` must lie between -120 and 120 dB")])
}
