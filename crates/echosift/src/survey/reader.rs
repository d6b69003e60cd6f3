//! Reads a stream from its files. What is missing or cannot be read becomes a hole, and the rest goes on.

use std::ops::Range;

use crate::{Message, Result};

use super::catalogue::File;
use super::streams::{Piece, Stream};
use crate::detect::{Source, overlap, touching};

use echosift_io::{Audio, Error, ReadOptions, Recording};

/// The samples that are asked of a file at once, and so the most that one damaged sample costs.
const BLOCK_SAMPLES: usize = 1 << 20;

pub(super) struct Reader<'a> {
    files: &'a [File],
    stream: &'a Stream,
    options: &'a ReadOptions,
    /// The index of each channel to keep.
    channels: &'a [usize],
    /// The last file read, by its place in the catalogue.
    open: Option<(usize, Recording)>,
    /// Every channel of a block, when only some are kept.
    block: Audio,
    holes: Vec<Range<u64>>,
    /// For each hole, why it could not be read; `None` if its file does not hold it.
    causes: Vec<Option<Message>>,
}

impl<'a> Reader<'a> {
    pub fn new(
        files: &'a [File],
        stream: &'a Stream,
        options: &'a ReadOptions,
        channels: &'a [usize],
    ) -> Self {
        let (block, holes, causes) = (Audio::empty(1.0, 0, false), Vec::new(), Vec::new());
        Self { files, stream, options, channels, open: None, block, holes, causes }
    }

    /// The holes, each with the cause if it could not be read.
    pub fn faults(self) -> impl Iterator<Item = (Range<u64>, Option<Message>)> {
        self.holes.into_iter().zip(self.causes)
    }

    /// Appends `frames` of the stream, all within `piece`. Returns how many there were.
    fn read(
        &mut self,
        piece: &Piece,
        frames: &Range<u64>,
        into: &mut Audio,
    ) -> echosift_io::Result<usize> {
        let recording = match &mut self.open {
            Some((file, recording)) if *file == piece.file => recording,
            open => {
                let mut recording = self.files[piece.file].open(self.options)?;
                recording.check_only(self.channels);
                &mut open.insert((piece.file, recording)).1
            }
        };
        let own = frames.start - piece.origin..frames.end - piece.origin;
        recording.seek(own.start)?;
        let count = (frames.end - frames.start) as usize;
        let read = if self.channels.iter().copied().eq(0..recording.info().channels) {
            recording.read(count, into)?
        } else {
            self.block.channels.iter_mut().for_each(Vec::clear);
            let read = recording.read(count, &mut self.block)?;
            for (kept, &channel) in into.channels.iter_mut().zip(self.channels) {
                kept.extend_from_slice(&self.block.channels[channel]);
            }
            read
        };
        for gap in touching(recording.gaps(), &own).iter().map(|gap| overlap(gap, &own)) {
            self.holes.push(piece.origin + gap.start..piece.origin + gap.end);
            self.causes.push(None);
        }
        Ok(read)
    }
}

impl Source for Reader<'_> {
    fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()> {
        for (piece, share) in self.stream.split(frames) {
            let info = self.files[piece.file].usable().expect("streams are made of usable files");
            let step = BLOCK_SAMPLES / info.channels;
            for start in share.clone().step_by(step) {
                let block = start..share.end.min(start + step as u64);
                let count = (block.end - block.start) as usize;
                match self.read(piece, &block, into) {
                    Ok(read) if read == count => {}
                    Ok(_) => return Ok(()),
                    Err(error) => {
                        self.holes.push(block);
                        self.causes.push(Some(error.cause()));
                        match (info.frames, error) {
                            // A decoder that has failed is not trusted with the next block.
                            (Some(_), _) => self.open = None,
                            // A pipe goes on after bad samples, but not once it is broken.
                            (None, Error::Content { .. }) => {}
                            (None, Error::System { .. }) => return Ok(()),
                        }
                        let values = (into.frames() + count) * into.values_per_frame();
                        into.channels.iter_mut().for_each(|channel| channel.resize(values, 0.0));
                    }
                }
            }
        }
        Ok(())
    }

    fn holes(&self) -> &[Range<u64>] {
        &self.holes
    }

    fn cause(&self, hole: usize) -> Option<Message> {
        self.causes[hole].clone()
    }
}
