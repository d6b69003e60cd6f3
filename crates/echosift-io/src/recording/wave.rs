//! WAV, with its larger relatives RF64 and Wave64.

use std::io;

use super::adpcm::Blocks;
use super::chunks::{Chunk, Framing, Walk, recovery_warning};
use super::format::Format;
use super::opened::Opened;
use super::options::check_channels;
use super::pcm::Encoding;
use super::pipe::Pipe;
use super::samples::{Run, Samples};
use super::store::{Store, Tail, integer};
use super::{SampleFormat, guano, harp};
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
    coding: Coding,
}

#[derive(Clone, Copy)]
enum Coding {
    Plain(SampleFormat),
    Adpcm(Blocks),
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
        let layout = |coding| Ok(Self { rate: field(4, 4)? as f64, channels, coding });
        let format = match tag {
            1 if width == 1 => Some(SampleFormat::U8),
            1 => SampleFormat::signed(width),
            3 => SampleFormat::float(width),
            6 => Some(SampleFormat::Alaw),
            7 => Some(SampleFormat::Mulaw),
            2 if bits == 4 => {
                return layout(Coding::Adpcm(Blocks::microsoft(channels, frame_bytes)));
            }
            0x11 if bits == 4 => return layout(Coding::Adpcm(Blocks::ima(channels, frame_bytes))),
            _ => refuse!(
                "its samples are compressed (WAV format {tag:#x}); convert it to PCM or FLAC"
            ),
        };
        let Some(format) = format else { refuse!("samples of {bits} bits are not supported") };
        layout(Coding::Plain(format))
    }
}

/// What a WAV file's chunks say about its samples. FLAC files can carry these chunks too.
#[derive(Default)]
pub(super) struct Metadata {
    layout: Option<Layout>,
    /// RF64's size of the samples.
    large_size: Option<u64>,
    /// The frames that a `fact` chunk states.
    stated_frames: Option<u64>,
    /// How many times slower than life the file plays.
    time_expansion: Option<u16>,
    harp: Vec<u8>,
    clock: HeaderClock,
}

impl Metadata {
    pub fn wants(name: &[u8]) -> bool {
        matches!(
            name,
            b"fmt " | b"ds64" | b"harp" | b"bext" | b"LIST" | b"fact" | b"guan" | b"wamd"
        )
    }

    pub fn note(&mut self, name: &[u8], content: Vec<u8>) -> io::Result<()> {
        match name {
            b"fmt " if self.layout.is_none() => self.layout = Some(Layout::parse(&content)?),
            b"ds64" => self.large_size = Some(integer(&content, 8, 8, false)?),
            b"fact" => self.stated_frames = integer(&content, 0, 4, false).ok(),
            b"guan" => {
                let text = String::from_utf8_lossy(&content);
                self.clock.guano = guano::field(&text, "Timestamp").unwrap_or_default().into();
                self.time_expansion = guano::field(&text, "TE").and_then(|it| it.parse().ok());
            }
            b"wamd" => self.clock.wamd = guano::wamd_timestamp(&content).unwrap_or_default(),
            b"harp" => self.harp = content,
            b"bext" => self.clock.broadcast = content,
            b"LIST" if content.starts_with(b"INFO") => {
                self.clock.comment = String::from_utf8_lossy(&content).into()
            }
            _ => {}
        }
        Ok(())
    }

    /// Hands the header's times, true rate and gain to `opened`.
    pub fn apply(self, mut opened: Opened) -> Opened {
        opened.clock = self.clock;
        if let Some(factor @ 2..) = self.time_expansion {
            let info = &mut opened.info;
            info.rate *= f64::from(factor);
            info.warnings.push(
                format!("it is slowed {factor} times, and is read at {} Hz", info.rate).into(),
            );
        }
        match self.layout {
            Some(Layout { channels, coding: Coding::Plain(format), .. })
                if !self.harp.is_empty() =>
            {
                harp::apply(&self.harp, (channels * format.bytes()) as u64, opened)
            }
            _ => opened,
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

    /// Opens samples of `format`, of which a pipe has no known `size`.
    fn open(self, store: impl Store + 'static, format: SampleFormat, size: Option<u64>) -> Opened {
        let Layout { rate, channels, .. } = self.layout;
        let to_frames = |size: u64| size / (channels * format.bytes()) as u64;
        let run = Run { offset: self.samples.start, encoding: Encoding::new(format, false) };
        let source = Samples::interleaved(store, run);
        let mut opened = Opened::new(self.format, rate, channels, size.map(to_frames), source);
        opened.floats = format.is_float();
        if let (Some(claimed), Some(held)) = (self.wrong_size, size) {
            opened.info.warnings.push(recovery_warning(to_frames(claimed), to_frames(held)));
        }
        self.metadata.apply(opened)
    }
}

pub(super) fn open(mut file: Tail, length: u64) -> io::Result<Opened> {
    let header = Header::read(&mut file, Some(length))?;
    let Chunk { start, size, .. } = header.samples;
    let blocks = match header.layout.coding {
        Coding::Plain(format) => return Ok(header.open(file, format, Some(size))),
        Coding::Adpcm(blocks) => blocks,
    };
    let Header { format, layout, metadata, wrong_size, .. } = header;
    let mut opened =
        blocks.open(file, format, layout.rate, start..start + size, metadata.stated_frames)?;
    let warning = |claimed| recovery_warning(blocks.frames_in(claimed), blocks.frames_in(size));
    opened.info.warnings.extend(wrong_size.map(warning));
    Ok(metadata.apply(opened))
}

pub(super) fn open_pipe(mut pipe: Pipe) -> io::Result<Opened> {
    let header = Header::read(&mut pipe, None)?;
    let Coding::Plain(format) = header.layout.coding else {
        refuse!("ADPCM cannot be read from a pipe; name the file instead");
    };
    let Chunk { start, size, .. } = header.samples;
    // The size counts only if the file's own leaves room for padding or a chunk after the samples.
    let file_end = integer(&pipe.bytes_at(4, 4)?, 0, 4, false)? + 8;
    let stop = start
        .checked_add(size)
        .filter(|stop| size > 0 && (header.format != Format::Wav || file_end > *stop));
    Ok(header.open(pipe.samples_from(start, stop), format, None))
}
