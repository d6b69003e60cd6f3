//! The one owner of framing arithmetic: which samples make which frame.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, check_rate};

/// Frame `k` is samples `k * hop..k * hop + length`. Only whole frames count: nothing is padded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    length: usize,
    hop: usize,
}

impl Framing {
    /// The most samples that options may ask for in a frame.
    pub const LONGEST: usize = 1 << 20;

    /// Frames of `length` samples, one every `hop`. Panics if either is zero.
    pub fn new(length: usize, hop: usize) -> Self {
        assert!(length > 0 && hop > 0, "a frame and a hop need at least one sample");
        Self { length, hop }
    }

    /// The samples in a frame.
    pub fn length(&self) -> usize {
        self.length
    }

    /// The samples from one frame's start to the next one's.
    pub fn hop(&self) -> usize {
        self.hop
    }

    /// How many frames fit into so many samples.
    pub fn count(&self, samples: usize) -> usize {
        samples.checked_sub(self.length).map_or(0, |spare| spare / self.hop + 1)
    }

    /// A frame's first sample.
    pub fn start(&self, frame: usize) -> usize {
        frame * self.hop
    }

    /// A frame's middle, in samples.
    pub fn centre(&self, frame: usize) -> f64 {
        self.start(frame) as f64 + self.length as f64 / 2.0
    }

    /// The samples that some frames cover.
    pub fn span(&self, frames: Range<usize>) -> Range<usize> {
        let start = self.start(frames.start);
        start..if frames.is_empty() { start } else { self.start(frames.end - 1) + self.length }
    }

    /// The frames that lie wholly inside some samples.
    pub fn frames_within(&self, samples: Range<usize>) -> Range<usize> {
        let first = samples.start.div_ceil(self.hop);
        first..self.count(samples.end).max(first)
    }
}

/// A framing in seconds, to suit any sample rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FrameOptions {
    /// A frame's length. By default 25 ms, or 128 samples at rates where that is longer.
    pub frame_s: Option<f64>,
    /// The step between frames. By default 10 ms, growing in step with a default frame.
    pub hop_s: Option<f64>,
}

impl FrameOptions {
    const USUAL_FRAME_S: f64 = 0.025;
    const USUAL_HOP_S: f64 = 0.010;
    const FEWEST_SAMPLES: f64 = 128.0;

    /// The framing at a sample rate.
    pub fn at(&self, rate: f64) -> Result<Framing> {
        self.resolving(rate, rate)
    }

    /// The framing at a sample rate, with a default frame long enough to resolve `detail_hz`.
    pub(crate) fn resolving(&self, rate: f64, detail_hz: f64) -> Result<Framing> {
        check_rate(rate)?;
        let grown_s = Self::USUAL_FRAME_S.max(Self::FEWEST_SAMPLES / rate).max(1.0 / detail_hz);
        let frame_s = self.frame_s.unwrap_or(grown_s);
        let length = samples("frame", frame_s, rate, 2)?;
        let hop = match self.hop_s {
            Some(hop_s) => samples("hop", hop_s, rate, 1)?,
            None => {
                let growth = frame_s.min(grown_s) / Self::USUAL_FRAME_S;
                (Self::USUAL_HOP_S * growth * rate).round().max(1.0) as usize
            }
        };
        Ok(Framing::new(length, hop))
    }
}

fn samples(name: &str, seconds: f64, rate: f64, fewest: usize) -> Result<usize> {
    if !(seconds.is_finite() && seconds > 0.0) {
        return Err(Error::Options(format!(
            "the {name} must last a positive time, not {seconds} s"
        )));
    }
    let count = (seconds * rate).round() as usize;
    if !(fewest..=Framing::LONGEST).contains(&count) {
        return Err(Error::Data(format!(
            "a {name} of {seconds} s is {count} samples at {rate} Hz; it must be from {fewest} to {}",
            Framing::LONGEST
        )));
    }
    Ok(count)
}
