//! Uncompressed samples in a [`Store`], whatever the format around them.

use std::io;

use super::opened::Source;
use super::pcm::{Encoding, deinterleave};
use super::store::Store;

/// Values converted at a time, so that the bytes and the values stay in the cache.
const BLOCK_VALUES: usize = 1 << 15;

/// Numbers of one encoding that follow each other.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub offset: u64,
    pub encoding: Encoding,
}

/// Where the imaginary parts are.
#[derive(Clone, Copy, Debug)]
pub(super) enum Imaginary {
    None,
    /// Each after its real part.
    Paired,
    /// All together, in the order of the real parts.
    Apart(Run),
}

/// Reads frames from stored numbers.
pub(super) struct Samples {
    store: Box<dyn Store>,
    real: Run,
    imaginary: Imaginary,
    /// The frames of a channel, where one whole channel follows another; `None` if interleaved.
    planar: Option<u64>,
    bytes: Vec<u8>,
    values: Vec<f32>,
}

impl Samples {
    pub fn new(
        store: Box<dyn Store>,
        real: Run,
        imaginary: Imaginary,
        planar: Option<u64>,
    ) -> Self {
        Self { store, real, imaginary, planar, bytes: Vec::new(), values: Vec::new() }
    }

    pub fn interleaved(store: impl Store + 'static, run: Run) -> Self {
        Self::new(Box::new(store), run, Imaginary::None, None)
    }

    /// Appends `count` numbers of `run`, from its number `first`, in whole groups of `group`.
    fn numbers(
        &mut self,
        run: Run,
        first: u64,
        count: usize,
        group: usize,
        out: &mut Vec<f32>,
    ) -> io::Result<usize> {
        let width = run.encoding.bytes();
        self.bytes.resize(count * width, 0);
        let filled = self.store.read_at(run.offset + first * width as u64, &mut self.bytes)?;
        let groups = filled / (width * group);
        run.encoding.decode(&self.bytes[..groups * group * width], out);
        Ok(groups)
    }

    /// Appends `frames` frames of `channels` interleaved samples, from the sample `first`.
    fn frames(
        &mut self,
        first: u64,
        frames: usize,
        channels: usize,
        out: &mut Vec<f32>,
    ) -> io::Result<usize> {
        let count = frames * channels;
        match self.imaginary {
            Imaginary::None => self.numbers(self.real, first, count, channels, out),
            Imaginary::Paired => self.numbers(self.real, 2 * first, 2 * count, 2 * channels, out),
            Imaginary::Apart(imaginary) => {
                let mut parts = [Vec::new(), Vec::new()];
                self.numbers(self.real, first, count, channels, &mut parts[0])?;
                self.numbers(imaginary, first, count, channels, &mut parts[1])?;
                out.extend(parts[0].iter().zip(&parts[1]).flat_map(|(re, im)| [*re, *im]));
                Ok(parts[0].len().min(parts[1].len()) / channels)
            }
        }
    }

    /// Appends frames of the channels that are interleaved from the sample `first`.
    fn read_together(
        &mut self,
        first: u64,
        frames: usize,
        into: &mut [Vec<f32>],
    ) -> io::Result<usize> {
        let channels = into.len();
        let mut done = 0;
        while done < frames {
            let wanted = (BLOCK_VALUES / channels).max(16).min(frames - done);
            let first = first + (done * channels) as u64;
            let got = if let [only] = into {
                self.frames(first, wanted, 1, only)?
            } else {
                let mut values = std::mem::take(&mut self.values);
                values.clear();
                let got = self.frames(first, wanted, channels, &mut values)?;
                deinterleave(&values, !matches!(self.imaginary, Imaginary::None), into);
                self.values = values;
                got
            };
            done += got;
            if got < wanted {
                break;
            }
        }
        Ok(done)
    }
}

impl Source for Samples {
    fn read(&mut self, first: u64, frames: usize, into: &mut [Vec<f32>]) -> io::Result<usize> {
        let Some(length) = self.planar else {
            return self.read_together(first * into.len() as u64, frames, into);
        };
        let mut fewest = frames;
        for (index, channel) in into.chunks_mut(1).enumerate() {
            fewest =
                fewest.min(self.read_together(index as u64 * length + first, frames, channel)?);
        }
        Ok(fewest)
    }
}
