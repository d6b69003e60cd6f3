//! WAV, with its larger relatives RF64 and Wave64.

use std::fs::File;
use std::io;

use super::chunks::{Chunk, Framing, Walk, recovery_warning};
use super::options::check_channels;
use super::pcm::Encoding;
use super::pipe::Pipe;
use super::samples::{Run, Samples};
use super::store::{Store, integer};
use super::{Format, Opened, SampleFormat, harp};
use crate::clock::HeaderClock;
use crate::error::{invalid, refuse};

pub(super) fn recognises(head: &[u8]) -> bool {
    [b"RIFF", b"RF64", b"BW64", b"riff"].iter().any(|magic| head.starts_with(*magic))
}

/// The content of the `fmt ` chunk.
#[derive(Clone, Copy)]
struct Layout {
    rate: f64,
    channels: usize,
    format: SampleFormat,
}

impl Layout {
    fn parse(bytes: &[u8]) -> io::Result<Self> {
        const EXTENSIBLE: u64 = 0xfffe;
        let field = |offset, length| integer(bytes, offset, length, false);
        let channels = check_channels(field(2, 2)?).map_err(invalid)?;
        let tag = if field(0, 2)? == EXTENSIBLE { field(24, 2)? } else { field(0, 2)? };
        let (frame_bytes, bits) = (field(12, 2)? as usize, field(14, 2)? as usize);
        // A sample stands at the top of its container, so the container alone sets the scale.
        let container = frame_bytes / channels;
        let padded = frame_bytes % channels == 0 && container == 4;
        let width = if padded { container.max(bits.div_ceil(8)) } else { bits.div_ceil(8) };
        let format = match tag {
            1 if width == 1 => Some(SampleFormat::U8),
            1 => SampleFormat::signed(width),
            3 => SampleFormat::float(width),
            _ => refuse!(
                "its samples are compressed (WAV format {tag:#x}); convert it to PCM or FLAC"
            ),
        };
        let Some(format) = format else { refuse!("samples of {bits} bits are not supported") };
        Ok(Self { rate: field(4, 4)? as f64, channels, format })
    }

    fn frame_bytes(self) -> u64 {
        (self.channels * self.format.bytes()) as u64
    }
}

/// What a WAV file's chunks say about its samples. FLAC files can carry these chunks too.
#[derive(Default)]
pub(super) struct Metadata {
    layout: Option<Layout>,
    /// RF64's size of the samples.
    large_size: Option<u64>,
    harp: Vec<u8>,
    clock: HeaderClock,
}

impl Metadata {
    pub fn wants(name: &[u8]) -> bool {
        matches!(name, b"fmt " | b"ds64" | b"harp" | b"bext" | b"LIST")
    }

    pub fn note(&mut self, name: &[u8], content: Vec<u8>) -> io::Result<()> {
        match name {
            b"fmt " if self.layout.is_none() => self.layout = Some(Layout::parse(&content)?),
            b"ds64" => self.large_size = Some(integer(&content, 8, 8, false)?),
            b"harp" => self.harp = content,
            b"bext" => self.clock.broadcast = content,
            b"LIST" if content.starts_with(b"INFO") => {
                self.clock.comment = String::from_utf8_lossy(&content).into()
            }
            _ => {}
        }
        Ok(())
    }

    /// Hands the header's times to `opened`.
    pub fn date(self, opened: &mut Opened) {
        opened.clock = self.clock;
        if let (Some(layout), false) = (self.layout, self.harp.is_empty()) {
            harp::date(&self.harp, layout.frame_bytes(), opened);
        }
    }
}

struct Header {
    format: Format,
    layout: Layout,
    metadata: Metadata,
    samples: Chunk,
    /// The size that the header gave the samples, if that was wrong.
    wrong_size: Option<u64>,
}

impl Header {
    /// Reads a file's chunks, or a pipe's as far as the samples.
    fn read(store: &mut dyn Store, length: Option<u64>) -> io::Result<Self> {
        let head = store.bytes_at(0, 12)?;
        let (format, framing) = match head[..] {
            [b'r', ..] => (Format::W64, Framing::Wave64),
            [.., a, b, c, d] if head.len() == 12 && &[a, b, c, d] != b"WAVE" => {
                refuse!("this RIFF file is not a WAV file")
            }
            [b'R', b'I', ..] => (Format::Wav, Framing::Riff),
            _ => (Format::Rf64, Framing::Riff),
        };
        let mut walk = Walk::new(framing, length.unwrap_or(u64::MAX >> 1));
        let (mut metadata, mut samples, mut wrong_size) = (Metadata::default(), None, None);
        while let Some(mut chunk) = walk.next(store)? {
            if Metadata::wants(&chunk.name) {
                metadata.note(&chunk.name, chunk.content(store)?)?;
            } else if &chunk.name == b"data" && samples.is_none() {
                if chunk.size == u64::from(u32::MAX) {
                    chunk.size = metadata.large_size.unwrap_or(chunk.size);
                }
                let claimed = chunk.size;
                if length.is_some() && walk.settle(store, &mut chunk)? {
                    wrong_size = Some(claimed);
                }
                samples = Some(chunk);
                if length.is_none() {
                    break;
                }
            }
        }
        match (metadata.layout, samples) {
            (Some(layout), Some(samples)) => {
                Ok(Self { format, layout, metadata, samples, wrong_size })
            }
            (None, _) => refuse!("the WAV header is damaged or cut short: it has no format chunk"),
            (_, None) => refuse!("the WAV header is damaged or cut short: it has no data chunk"),
        }
    }

    fn open(self, store: impl Store + 'static, frames: Option<u64>) -> Opened {
        let Layout { rate, channels, format } = self.layout;
        let run = Run { offset: self.samples.start, encoding: Encoding::new(format, false) };
        let mut opened =
            Opened::new(self.format, rate, channels, frames, Samples::interleaved(store, run));
        opened.floats = format.is_float();
        if let (Some(size), Some(frames)) = (self.wrong_size, frames) {
            opened.info.warnings.push(recovery_warning(size / self.layout.frame_bytes(), frames));
        }
        self.metadata.date(&mut opened);
        opened
    }
}

pub(super) fn open(mut file: File, length: u64) -> io::Result<Opened> {
    let header = Header::read(&mut file, Some(length))?;
    let frames = header.samples.size / header.layout.frame_bytes();
    Ok(header.open(file, Some(frames)))
}

pub(super) fn open_pipe(mut pipe: Pipe) -> io::Result<Opened> {
    let header = Header::read(&mut pipe, None)?;
    let Chunk { start, size, .. } = header.samples;
    // The size counts only if the file's own leaves room for padding or a chunk after the samples.
    let file_end = integer(&pipe.bytes_at(4, 4)?, 0, 4, false)? + 8;
    let stop = start
        .checked_add(size)
        .filter(|stop| size > 0 && (header.format != Format::Wav || file_end > *stop));
    Ok(header.open(pipe.samples_from(start, stop), None))
}
