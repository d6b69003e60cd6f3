//! Samples that stay in the caller's slices.

use std::ops::Range;

use crate::samples::{Format, Samples};

/// Real samples in borrowed slices, with a full scale of 1. Nothing is copied when it is made, and
/// a job takes only a tile or piece at a time out of it.
#[derive(Clone, Copy, Debug)]
pub struct Waveform<'a> {
    layout: Layout<'a>,
    rate: f64,
}

#[derive(Clone, Copy, Debug)]
enum Layout<'a> {
    Interleaved { values: &'a [f32], channels: usize },
    Planar(&'a [&'a [f32]]),
}

impl<'a> Waveform<'a> {
    /// One channel at `rate` samples a second.
    pub fn mono(samples: &'a [f32], rate: f64) -> Self {
        Self::interleaved(samples, 1, rate)
    }

    /// Frames of one value for each channel, as in a WAV file. A job refuses values that do not
    /// make whole frames.
    pub fn interleaved(values: &'a [f32], channels: usize, rate: f64) -> Self {
        Self { layout: Layout::Interleaved { values, channels }, rate }
    }

    /// A slice for each channel. A job refuses channels that differ in length.
    pub fn planar(channels: &'a [&'a [f32]], rate: f64) -> Self {
        Self { layout: Layout::Planar(channels), rate }
    }
}

impl Samples for Waveform<'_> {
    fn format(&self) -> Format {
        let channels = match self.layout {
            Layout::Interleaved { channels, .. } => channels,
            Layout::Planar(channels) => channels.len(),
        };
        Format { rate: self.rate, channels, complex: false }
    }

    /// Those of the longest channel, so that a job comes to the end of a shorter one.
    fn frames(&self) -> usize {
        match self.layout {
            Layout::Interleaved { channels: 0, .. } => 0,
            Layout::Interleaved { values, channels } => values.len().div_ceil(channels),
            Layout::Planar(channels) => channels.iter().map(|it| it.len()).max().unwrap_or(0),
        }
    }

    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>) {
        let (values, step) = match self.layout {
            Layout::Interleaved { values, channels } => (values.get(channel..), channels),
            Layout::Planar(channels) => (Some(channels[channel]), 1),
        };
        let values = values.and_then(|it| it.get(frames.start * step..)).unwrap_or_default();
        into.extend(values.iter().step_by(step).take(frames.len()));
    }
}
