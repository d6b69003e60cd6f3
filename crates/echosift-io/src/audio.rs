//! Samples in memory.

use std::ops::Range;

/// Samples as stored, with integers scaled to a full scale of 1, except 64-bit ones in an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Audio {
    /// Frames a second.
    pub rate: f64,
    /// Whether each channel holds (real, imaginary) pairs.
    pub complex: bool,
    /// One buffer a channel, all of one length.
    pub channels: Vec<Vec<f32>>,
}

impl Audio {
    /// Real samples, one buffer a channel.
    pub fn real(rate: f64, channels: Vec<Vec<f32>>) -> Self {
        Self { rate, complex: false, channels }
    }

    /// No frames yet.
    pub fn empty(rate: f64, channels: usize, complex: bool) -> Self {
        Self { rate, complex, channels: vec![Vec::new(); channels] }
    }

    /// How many values of a channel make one frame: 2 if complex, else 1.
    pub fn values_per_frame(&self) -> usize {
        1 + usize::from(self.complex)
    }

    /// The length in frames.
    pub fn frames(&self) -> usize {
        self.channels.first().map_or(0, Vec::len) / self.values_per_frame()
    }

    /// The length in seconds.
    pub fn seconds(&self) -> f64 {
        self.frames() as f64 / self.rate
    }

    /// A copy of some frames.
    pub fn excerpt(&self, frames: Range<usize>) -> Self {
        let values = frames.start * self.values_per_frame()..frames.end * self.values_per_frame();
        let channels = self.channels.iter().map(|channel| channel[values.clone()].to_vec());
        Self { channels: channels.collect(), ..*self }
    }
}
