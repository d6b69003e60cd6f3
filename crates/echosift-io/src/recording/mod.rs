//! Recordings in any format, behind one reader.
//!
//! Each format's module turns a header into an [`Opened`]: a description and a [`Source`] of
//! frames. [`Recording`] adds what all formats share: limits, the clock and the check of samples.

mod adpcm;
mod aiff;
mod array;
mod audiomoth;
mod chunks;
mod codec;
mod flac;
pub(crate) mod foreign;
mod format;
mod guano;
mod harp;
mod hdf5;
mod lines;
mod matlab;
mod mp3;
mod mp4;
mod numpy;
mod octave;
mod ogg;
mod options;
mod pcm;
mod pings;
mod pipe;
mod samples;
mod store;
mod text;
mod unpack;
mod variables;
mod wave;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use format::Format;
pub use options::{Pinging, ReadOptions, TimeAxis};
pub use pcm::SampleFormat;

use crate::Message;
use crate::clock::{self, HeaderClock};
use crate::error::{invalid, refuse};
use crate::message;
use crate::{Audio, Clock, Error, Result, limits};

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
trait Source: Send {
    /// Appends up to `frames` frames, from the frame `first`, to one buffer a channel.
    fn read(&mut self, first: u64, frames: usize, into: &mut [Vec<f32>]) -> io::Result<usize>;
}

/// A file whose header has been read.
struct Opened {
    info: Info,
    clock: HeaderClock,
    /// Whether the format can hold a NaN or an infinity.
    floats: bool,
    /// See [`Recording::gaps`].
    gaps: Vec<Range<u64>>,
    source: Box<dyn Source>,
}

impl Opened {
    fn new(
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

    fn check(&self, options: &ReadOptions) -> io::Result<Option<Message>> {
        let rate = options::check_rate(self.info.rate).map_err(invalid)?;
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

/// An open recording, read a block at a time.
pub struct Recording {
    path: PathBuf,
    opened: Opened,
    position: u64,
    /// The indices of the channels in which a NaN is an error, if not all.
    checked: Option<Vec<usize>>,
}

impl Recording {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        options.validate().map_err(|cause| Error::content(path, cause))?;
        let open = || {
            let opened = audiomoth::expand(path, format::open(path, options)?)?;
            let warning = opened.check(options)?;
            let mut opened = pings::arrange(opened, options)?;
            let info = &mut opened.info;
            info.warnings.extend(warning);
            info.clock = clock::find(path, &opened.clock, info.rate, options, &mut info.warnings);
            Ok(opened)
        };
        let opened = open().map_err(|cause| Error::parsing(path, cause))?;
        Ok(Self { path: path.into(), opened, position: 0, checked: None })
    }

    /// What the recording holds.
    pub fn info(&self) -> &Info {
        &self.opened.info
    }

    /// The frames, in order, that the file itself shows to be missing. They are read as zeros.
    pub fn gaps(&self) -> &[Range<u64>] {
        &self.opened.gaps
    }

    /// Lets NaN and infinite samples pass in all but these channels, counted from 0: a dead
    /// hydrophone that is left out must not fail the others.
    pub fn check_only(&mut self, channels: &[usize]) {
        self.checked = Some(channels.into());
    }

    /// Makes `frame` the next to be read. A pipe can only skip forwards.
    pub fn seek(&mut self, frame: u64) -> Result<()> {
        if self.info().frames.is_none() && frame < self.position {
            return Err(Error::content(&self.path, "a pipe cannot be read twice"));
        }
        // Far past any real end, and low enough for byte offsets not to overflow.
        self.position = frame.min(self.info().frames.unwrap_or(1 << 48));
        Ok(())
    }

    /// Appends the next `frames` frames to `into`, and gives fewer only at the end.
    ///
    /// An `into` that has no frames takes on the recording's rate and channels. After an error it
    /// is as long as it was before.
    pub fn read(&mut self, frames: usize, into: &mut Audio) -> Result<usize> {
        let Info { rate, channels, complex, .. } = *self.info();
        if into.frames() == 0 {
            (into.rate, into.complex) = (rate, complex);
            into.channels.resize(channels, Vec::new());
        }
        if (into.channels.len(), into.complex) != (channels, complex) {
            return Err(Error::content(&self.path, "its channels differ from those read before"));
        }
        let before = into.channels[0].len();
        self.append(frames, into, before).map_err(|cause| {
            into.channels.iter_mut().for_each(|channel| channel.truncate(before));
            Error::parsing(&self.path, cause)
        })
    }

    fn append(&mut self, frames: usize, into: &mut Audio, before: usize) -> io::Result<usize> {
        let width = into.values_per_frame();
        let left = self.info().frames.map(|total| total - self.position);
        let wanted = left.map_or(frames, |left| left.min(frames as u64) as usize);
        // A compressed file's length is only a claim until it is decoded.
        let room = (wanted.saturating_mul(width)).min((1 << 24) / into.channels.len());
        into.channels.iter_mut().for_each(|channel| channel.reserve(room));
        let got = self.opened.source.read(self.position, wanted, &mut into.channels)?;
        if left.is_some() && got < wanted {
            refuse!("the samples break off at frame {}", self.position + got as u64);
        }
        if self.opened.floats {
            let matters = |number: usize| {
                self.checked.as_ref().is_none_or(|only| only.contains(&(number - 1)))
            };
            let checked = into.channels.iter().zip(1..).filter(|(_, number)| matters(*number));
            let faults = checked.filter_map(|(channel, number)| {
                Some((pcm::first_non_finite(&channel[before..])? / width, number))
            });
            if let Some((index, channel)) = faults.min() {
                let frame = self.position + index as u64;
                let seconds = frame as f64 / self.info().rate;
                refuse!(
                    "the sample at frame {frame} ({seconds:.3} s) of channel {channel} is NaN or infinite"
                );
            }
        }
        self.position += got as u64;
        Ok(got)
    }
}

/// Reads a whole recording into memory.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Audio> {
    let path = path.as_ref();
    let mut recording = Recording::open(path, options)?;
    let Info { rate, channels, complex, frames, .. } = *recording.info();
    let most = limits::SAMPLES_IN_MEMORY / channels as u64;
    let mut audio = Audio::empty(rate, channels, complex);
    if frames.is_some_and(|frames| frames > most)
        || recording.read(usize::try_from(most + 1).unwrap_or(usize::MAX), &mut audio)? as u64
            > most
    {
        let limit = limits::SAMPLES_IN_MEMORY;
        return Err(Error::content(
            path,
            format!("more than {limit} samples cannot be read at once"),
        ));
    }
    Ok(audio)
}
