//! ADPCM in WAV and AIFF-C. Its blocks have one size and stand alone, so any frame is found by
//! arithmetic, and Symphonia only decodes them.

use std::io;
use std::ops::Range;

use symphonia::core::audio::Channels;
use symphonia::core::codecs::CodecParameters;
use symphonia::core::codecs::audio::well_known::{
    CODEC_ID_ADPCM_IMA_QT, CODEC_ID_ADPCM_IMA_WAV, CODEC_ID_ADPCM_MS,
};
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters};
use symphonia::core::formats::Track;
use symphonia::core::packet::Packet;

use super::codec::{self, Container, Packets};
use super::format::Format;
use super::opened::Opened;
use super::store::{Store, Tail};
use crate::error::refuse;

/// The layout of a block: a header that holds the first frames, then groups of 4-bit samples.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    codec: AudioCodecId,
    channels: usize,
    bytes: usize,
    header_bytes: usize,
    header_frames: usize,
    /// The fewest bytes that hold whole frames.
    group_bytes: usize,
}

impl Blocks {
    pub fn microsoft(channels: usize, bytes: usize) -> Self {
        let (codec, header_bytes) = (CODEC_ID_ADPCM_MS, 7 * channels);
        Self { codec, channels, bytes, header_bytes, header_frames: 2, group_bytes: 1 }
    }

    pub fn ima(channels: usize, bytes: usize) -> Self {
        let (codec, header_bytes) = (CODEC_ID_ADPCM_IMA_WAV, 4 * channels);
        let group_bytes = if channels == 1 { 1 } else { 4 * channels };
        Self { codec, channels, bytes, header_bytes, header_frames: 1, group_bytes }
    }

    pub fn quicktime(channels: usize) -> Self {
        let (codec, bytes) = (CODEC_ID_ADPCM_IMA_QT, 34 * channels);
        let (header_bytes, group_bytes) = (2 * channels, 32 * channels);
        Self { codec, channels, bytes, header_bytes, header_frames: 0, group_bytes }
    }

    /// The frames in the first `bytes` of a block.
    fn frames_in_block(self, bytes: usize) -> u64 {
        let Some(body) = bytes.checked_sub(self.header_bytes) else { return 0 };
        (self.header_frames + 2 * (body - body % self.group_bytes) / self.channels) as u64
    }

    /// The frames in so many `bytes` of blocks, of which the last may be short.
    pub fn frames_in(self, bytes: u64) -> u64 {
        let (whole, rest) = (bytes / self.bytes as u64, bytes % self.bytes as u64);
        let in_whole = whole.saturating_mul(self.frames_in_block(self.bytes));
        in_whole.saturating_add(self.frames_in_block(rest as usize))
    }

    /// Opens the blocks in `bytes` of `file`. A `stated` length cuts the padding off the last.
    pub fn open(
        self,
        file: Tail,
        format: Format,
        rate: f64,
        bytes: Range<u64>,
        stated: Option<u64>,
    ) -> io::Result<Opened> {
        let frames = self.frames_in_block(self.bytes);
        if self.channels > 2 {
            refuse!(
                "ADPCM with more than two channels is not supported; convert it to PCM or FLAC"
            );
        } else if frames == 0 {
            refuse!("ADPCM blocks of {} bytes hold no samples", self.bytes);
        }
        let mut parameters = AudioCodecParameters::new();
        parameters
            .for_codec(self.codec)
            .with_sample_rate(rate as u32)
            .with_channels(Channels::Discrete(self.channels as u16))
            .with_frames_per_block(frames)
            .with_max_frames_per_packet(frames);
        let mut track = Track::new(0);
        track.with_codec_params(CodecParameters::Audio(parameters));
        let held = self.frames_in(bytes.end.saturating_sub(bytes.start));
        let length = stated.filter(|stated| *stated <= held && held - stated < frames);
        let container = Adpcm { file, bytes, block_bytes: self.bytes, frames };
        let times = 0..length.unwrap_or(held) as i64;
        let mut opened = codec::open(container, format, &track, times, Vec::new())?;
        opened.info.rate = rate;
        Ok(opened)
    }
}

struct Adpcm {
    file: Tail,
    bytes: Range<u64>,
    block_bytes: usize,
    /// The frames in a block.
    frames: u64,
}

impl Container for Adpcm {
    const RUN_UP: i64 = 0;

    fn packets_before(&mut self, time: i64) -> io::Result<Packets> {
        let mut file = Tail { file: self.file.file.try_clone()?, ..self.file };
        let Self { block_bytes, frames, .. } = *self;
        let first = time as u64 / frames;
        let offsets = self.bytes.start + first * block_bytes as u64..self.bytes.end;
        Ok(Box::new(offsets.step_by(block_bytes).zip(first..).map(move |(offset, index)| {
            // A short last block is decoded whole, and the frames past the end are never read.
            let mut block = vec![0; block_bytes];
            file.read_at(offset, &mut block)?;
            Ok(Packet::new(0, ((index * frames) as i64).into(), frames.into(), block))
        })))
    }
}
