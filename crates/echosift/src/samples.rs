//! Samples in memory, and their format.

use std::fmt;
use std::ops::Range;

use echosift_io::Audio;

use crate::{Error, Result, Span};

/// The kind of samples in a stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    /// Frames a second.
    pub rate: f64,
    /// How many channels are analysed.
    pub channels: usize,
    /// Whether the samples are complex baseband.
    pub complex: bool,
}

impl Format {
    /// The format of samples in memory.
    pub fn of(audio: &Audio) -> Self {
        Self { rate: audio.rate, channels: audio.channels.len(), complex: audio.complex }
    }

    /// Itself, unless no sound can have it.
    pub(crate) fn checked(self) -> Result<Self> {
        Error::require(&[(self.rate.is_finite() && self.rate > 0.0, "the rate must be above 0")])?;
        if self.channels == 0 {
            return Err(Error::Data("there are no samples".into()));
        }
        Ok(self)
    }

    /// The frequencies that such samples hold, in Hz. `centre_hz` places complex baseband.
    pub fn frequencies(self, centre_hz: f64) -> Span {
        let nyquist = self.rate / 2.0;
        match self.complex {
            true => Span { low: centre_hz - nyquist, high: centre_hz + nyquist },
            false => Span { low: 0.0, high: nyquist },
        }
    }
}

/// Samples in memory, in any layout. Only a tile at a time is copied out of them.
pub trait Samples: Sync {
    /// Their rate, channels and kind.
    fn format(&self) -> Format;

    /// Their length in frames.
    fn frames(&self) -> usize;

    /// Appends some frames of one channel to `into`; (real, imaginary) pairs if complex.
    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>);

    /// The frames of one channel, in order, whose samples are finite placeholders, as under a mask.
    /// Detection takes them for gaps.
    fn missing(&self, _channel: usize) -> Vec<Range<usize>> {
        Vec::new()
    }
}

impl<T: Samples + ?Sized> Samples for &T {
    fn format(&self) -> Format {
        (**self).format()
    }

    fn frames(&self) -> usize {
        (**self).frames()
    }

    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>) {
        (**self).append(channel, frames, into);
    }

    fn missing(&self, channel: usize) -> Vec<Range<usize>> {
        (**self).missing(channel)
    }
}

impl fmt::Debug for dyn Samples + Send + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} frames of {:?}", self.frames(), self.format())
    }
}

impl Samples for Audio {
    fn format(&self) -> Format {
        Format::of(self)
    }

    fn frames(&self) -> usize {
        Audio::frames(self)
    }

    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>) {
        let width = self.values_per_frame();
        let values = self.channels[channel].get(frames.start * width..frames.end * width);
        into.extend_from_slice(values.unwrap_or_default());
    }
}

/// [`Samples::append`], which fails unless all the frames are there and finite.
pub(crate) fn append_checked(
    samples: &dyn Samples,
    channel: usize,
    frames: Range<usize>,
    into: &mut Vec<f32>,
) -> Result<()> {
    let (held, width) = (into.len(), 1 + usize::from(samples.format().complex));
    samples.append(channel, frames.clone(), into);
    let values = &into[held..];
    if values.len() != frames.len() * width {
        return Err(Error::Data("the channels differ in length".into()));
    }
    // A fold has no early exit, so it vectorises; the search runs only on failure.
    if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
        return Ok(());
    }
    let frame = frames.start + values.iter().take_while(|value| value.is_finite()).count() / width;
    Err(Error::Data(format!("frame {frame} of channel {} is NaN or infinite", channel + 1).into()))
}
