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
mod id3;
mod lines;
mod matlab;
mod mp3;
mod mp4;
mod numpy;
mod octave;
mod ogg;
mod opened;
mod options;
mod pcm;
mod pings;
mod pipe;
mod samples;
mod sniff;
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

pub use self::opened::Info;
use self::opened::Opened;
use crate::clock::{self};
use crate::error::refuse;
use crate::{Audio, Error, Result, limits};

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
            let opened = audiomoth::expand(path, sniff::open(path, options)?)?;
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
