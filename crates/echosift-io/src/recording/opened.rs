//! What each format's reader gives: a description, and a source of samples.

use std::io;
use std::ops::Range;

use super::format::Format;
use super::options::{ReadOptions, check_rate};
use crate::clock::HeaderClock;
use crate::error::{invalid, refuse};
use crate::{Clock, Message, message};

/// What a recording holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    /// Its format, by its content.
    pub format: Format,
    /// Frames a second.
    pub rate: f64,
    /// Samples a frame.
    pub channels: usize,
    /// Exactly the frames that reading gives; `None` for standard input or another pipe.
    pub frames: Option<u64>,
    /// Whether the samples are complex.
    pub complex: bool,
    /// When it was made, if its name or header says.
    pub clock: Option<Clock>,
    /// What the user should know, such as that the file was cut. They do not name the file.
    pub warnings: Vec<Message>,
}

/// Frames from some format.
pub(super) trait Source: Send {
    /// Appends up to `frames` frames, from the frame `first`, to one buffer a channel.
    fn read(&mut self, first: u64, frames: usize, into: &mut [Vec<f32>]) -> io::Result<usize>;
}

/// A file whose header has been read.
pub(super) struct Opened {
    pub info: Info,
    pub clock: HeaderClock,
    /// Whether the format can hold a NaN or an infinity.
    pub floats: bool,
    /// See [`Recording::gaps`].
    pub gaps: Vec<Range<u64>>,
    pub source: Box<dyn Source>,
}

impl Opened {
    pub(super) fn new(
        format: Format,
        rate: f64,
        channels: usize,
        frames: Option<u64>,
        source: impl Source + 'static,
    ) -> Self {
        let info = Info {
            format,
            rate,
            channels,
            frames,
            complex: false,
            clock: None,
            warnings: Vec::new(),
        };
        Self {
            info,
            clock: HeaderClock::default(),
            floats: true,
            gaps: Vec::new(),
            source: Box::new(source),
        }
    }

    pub(super) fn check(&self, options: &ReadOptions) -> io::Result<Option<Message>> {
        let rate = check_rate(self.info.rate).map_err(invalid)?;
        if self.info.frames == Some(0) {
            refuse!("the file has a header but no samples");
        }
        let other = options.rate.filter(|given| *given != rate);
        Ok(other.map(|given| {
            message![
                format!("its header says {rate} Hz, "),
                "so `rate`",
                format!(" {given} is not used")
            ]
        }))
    }
}
