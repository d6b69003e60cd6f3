//! Compressed packets to frames at exact positions, for FLAC, Ogg and MP3 alike.

use std::io;

use symphonia::core::codecs::audio::well_known::{CODEC_ID_OPUS, CODEC_ID_VORBIS};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as CodecError;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::packet::Packet;

use super::options::check_channels;
use super::{Format, Opened, Source};
use crate::error::{invalid, refuse};

pub(super) type Packets = Box<dyn FormatReader>;

/// A compressed file. Times are the format's own count of frames.
pub(super) trait Container: Send {
    /// The frames that a decoder must be fed before its output is right. Zero if lossless.
    const RUN_UP: i64;

    /// The file's packets, from one that starts at or before `time`.
    fn packets_before(&mut self, time: i64) -> io::Result<Packets>;

    /// The frames in a packet, with any padding.
    fn frames_in(&self, packet: &Packet) -> u64 {
        packet.block_dur().get()
    }

    /// The time just past a packet.
    fn end_of(&self, packet: &Packet) -> i64 {
        packet.pts.get().saturating_add_unsigned(self.frames_in(packet))
    }
}

pub(super) fn failure(error: CodecError) -> io::Error {
    match error {
        CodecError::IoError(error) => error,
        CodecError::ResetRequired => {
            invalid("it chains several streams; split it into one file each")
        }
        other => invalid(format_args!("it cannot be decoded: {other}")),
    }
}

/// The next packet. A file that is cut simply ends.
pub(super) fn next_packet(packets: &mut Packets) -> io::Result<Option<Packet>> {
    match packets.next_packet() {
        Err(CodecError::IoError(error)) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        other => other.map_err(failure),
    }
}

pub(super) fn audio_track(packets: &Packets) -> io::Result<Track> {
    packets.default_track(TrackType::Audio).cloned().ok_or_else(|| invalid("it holds no audio"))
}

/// Opens the frames of `track` that lie in `times`.
pub(super) fn open<C: Container + 'static>(
    container: C,
    format: Format,
    track: &Track,
    times: std::ops::Range<i64>,
) -> io::Result<Opened> {
    let Some(parameters) = track.codec_params.as_ref().and_then(|any| any.audio()) else {
        refuse!("it holds no audio");
    };
    // Trimming goes by the packets' times, which also holds where a stated length is wrong.
    let options = AudioDecoderOptions::default().gapless(false);
    if parameters.codec == CODEC_ID_OPUS {
        refuse!("Opus is not supported; convert it to WAV or FLAC");
    }
    let decoder = symphonia::default::get_codecs()
        .make_audio_decoder(parameters, &options)
        .map_err(failure)?;
    let channels = parameters.channels.as_ref().map_or(0, |channels| channels.count());
    let channels = check_channels(channels as u64).map_err(invalid)?;
    // Symphonia's samples differ from libvorbis's by as much as the signal beyond two channels.
    if parameters.codec == CODEC_ID_VORBIS && channels > 2 {
        refuse!("Vorbis with more than two channels is not supported; convert it to WAV or FLAC");
    }
    let rate = f64::from(parameters.sample_rate.unwrap_or(0));
    let source = Decoded {
        container,
        decoder,
        track: track.id,
        origin: times.start,
        packets: None,

        block: vec![Vec::new(); channels],
        block_start: 0,
    };
    let frames = times.end.saturating_sub(times.start).max(0) as u64;
    let mut opened = Opened::new(format, rate, channels, Some(frames), source);
    opened.floats = C::RUN_UP > 0;
    Ok(opened)
}

struct Decoded<C> {
    container: C,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    /// The time of frame 0.
    origin: i64,
    packets: Option<Packets>,

    /// The packet that was decoded last, and its time.
    block: Vec<Vec<f32>>,
    block_start: i64,
}

impl<C: Container> Decoded<C> {
    /// Frames ahead past which a search is quicker than reading on.
    const FAR: i64 = 1 << 17;

    fn block_end(&self) -> i64 {
        self.block_start.saturating_add(self.block[0].len() as i64)
    }

    /// Decodes up to the packet that holds `time`, and says whether there is one.
    fn decode_to(&mut self, time: i64) -> io::Result<bool> {
        let near = (self.block_start..self.block_end().saturating_add(Self::FAR)).contains(&time);
        let mut packets = match self.packets.take() {
            Some(packets) if near => packets,
            _ => {
                self.decoder.reset();
                self.container.packets_before(time - C::RUN_UP)?
            }
        };
        while let Some(packet) = next_packet(&mut packets)? {
            let end = self.container.end_of(&packet);
            if packet.track_id != self.track || end <= time - C::RUN_UP {
                continue;
            }
            match self.decoder.decode(&packet) {
                Ok(decoded) if decoded.num_planes() == self.block.len() => {
                    decoded.copy_to_vecs_planar(&mut self.block)
                }
                // As in any player, a lossy packet that cannot be decoded is silence.
                _ if C::RUN_UP > 0 => {
                    self.block
                        .fill(vec![0.0; self.container.frames_in(&packet).min(1 << 16) as usize])
                }
                _ => break,
            }
            self.block_start = end.saturating_sub(self.block[0].len() as i64);
            if self.block_start > time {
                break;
            }
            if self.block_end() > time {
                self.packets = Some(packets);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<C: Container> Source for Decoded<C> {
    fn read(&mut self, first: u64, frames: usize, into: &mut [Vec<f32>]) -> io::Result<usize> {
        let mut done = 0;
        while done < frames {
            let frame = first + done as u64;
            let time = self.origin + frame as i64;
            // A second try starts afresh, without what the packet parser had come to expect.
            let at_hand =
                self.packets.is_some() && (self.block_start..self.block_end()).contains(&time);
            if !(at_hand || self.decode_to(time)? || self.decode_to(time)?) {
                refuse!("the compressed samples are damaged at frame {frame}");
            }
            let skipped = (time - self.block_start) as usize;
            let count = (self.block[0].len() - skipped).min(frames - done);
            for (channel, block) in into.iter_mut().zip(&self.block) {
                channel.extend_from_slice(&block[skipped..skipped + count]);
            }
            done += count;
        }
        Ok(done)
    }
}
