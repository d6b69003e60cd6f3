//! Compressed packets to frames at exact positions, whatever their container.

use std::fs::File;
use std::io::{self, Seek};
use std::ops::Range;

use symphonia::core::codecs::audio::well_known::{CODEC_ID_OPUS, CODEC_ID_VORBIS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as CodecError;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

use super::format::Format;
use super::opened::{Opened, Source};
use super::options::check_channels;
use crate::Message;
use crate::error::{invalid, refuse};

pub(super) type Packets = Box<dyn Iterator<Item = io::Result<Packet>> + Send>;

/// A compressed file. Times are the format's own count of frames.
pub(super) trait Container: Send {
    /// The frames that a decoder must be fed before its output is right. Zero if lossless.
    const RUN_UP: i64;

    /// The frames after which the decoder is replaced by a fresh one, if its output depends on all
    /// that it has decoded. The run-up must reach the packet before the last such time.
    const RESTART: Option<i64> = None;

    /// The file's packets, from one that starts at or before `time`.
    fn packets_before(&mut self, time: i64) -> io::Result<Packets>;
}

/// The time just past a packet, with any padding.
pub(super) fn end_of(packet: &Packet) -> i64 {
    packet.pts.get().saturating_add_unsigned(packet.block_dur().get())
}

pub(super) fn failure(error: CodecError) -> io::Error {
    match error {
        CodecError::IoError(error) => error,
        CodecError::ResetRequired => {
            invalid("it chains several streams; split it into one file each")
        }
        other => invalid(format!("it cannot be decoded: {other}")),
    }
}

/// Symphonia's reader for a file, from its start.
pub(super) fn probe(file: &File) -> io::Result<Box<dyn FormatReader>> {
    let mut file = file.try_clone()?;
    file.rewind()?;
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let probe = symphonia::default::get_probe();
    probe
        .probe(&Default::default(), stream, Default::default(), Default::default())
        .map_err(failure)
}

/// A reader's packets. A file that is cut simply ends.
pub(super) fn packets(mut reader: Box<dyn FormatReader>) -> Packets {
    Box::new(std::iter::from_fn(move || match reader.next_packet() {
        Err(CodecError::IoError(error)) if error.kind() == io::ErrorKind::UnexpectedEof => None,
        other => other.map_err(failure).transpose(),
    }))
}

pub(super) fn audio_track(reader: &dyn FormatReader) -> io::Result<Track> {
    reader.default_track(TrackType::Audio).cloned().ok_or_else(|| invalid("it holds no audio"))
}

/// Each is zero if the track does not say.
pub(super) fn rate_and_channels(track: &Track) -> (u32, usize) {
    let audio = track.codec_params.as_ref().and_then(|any| any.audio());
    let channels = audio.and_then(|audio| Some(audio.channels.as_ref()?.count()));
    (audio.and_then(|audio| audio.sample_rate).unwrap_or(0), channels.unwrap_or(0))
}

pub(super) fn decoder(track: &Track) -> io::Result<Box<dyn AudioDecoder>> {
    let Some(parameters) = track.codec_params.as_ref().and_then(|any| any.audio()) else {
        refuse!("it holds no audio");
    };
    decoder_for(parameters)
}

fn decoder_for(parameters: &AudioCodecParameters) -> io::Result<Box<dyn AudioDecoder>> {
    if parameters.codec == CODEC_ID_OPUS {
        refuse!("Opus is not supported; convert it to WAV or FLAC");
    }
    // Trimming goes by the packets' times, which also holds where a stated length is wrong.
    let options = AudioDecoderOptions::default().gapless(false);
    symphonia::default::get_codecs().make_audio_decoder(parameters, &options).map_err(failure)
}

/// The parts of `lost` that lie in `times`, in order, and joined where they touch.
fn tidy(mut lost: Vec<Range<i64>>, times: &Range<i64>) -> Vec<Range<i64>> {
    lost.iter_mut().for_each(|it| *it = it.start.max(times.start)..it.end.min(times.end));
    lost.retain(|it| !it.is_empty());
    lost.sort_by_key(|it| it.start);
    lost.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    lost
}

fn damage_warning(lost: &[Range<i64>], origin: i64, rate: f64) -> Option<Message> {
    const NAMED: usize = 3;
    let seconds = |time: i64| (time - origin) as f64 / rate;
    let span = |it: &Range<i64>| format!("{:.3} to {:.3} s", seconds(it.start), seconds(it.end));
    let mut places = lost.iter().take(NAMED).map(span).collect::<Vec<_>>().join(", ");
    if lost.len() > NAMED {
        let total: f64 = lost.iter().map(|it| seconds(it.end) - seconds(it.start)).sum();
        places += &format!(" and {} more places, {total:.3} s in all", lost.len() - NAMED);
    }
    (!lost.is_empty()).then(|| format!("it is damaged, and is read as silence, at {places}").into())
}

/// Opens the frames of `track` that lie in `times`. Those in `lost` are silence, with a warning.
pub(super) fn open<C: Container + 'static>(
    container: C,
    format: Format,
    track: &Track,
    times: Range<i64>,
    lost: Vec<Range<i64>>,
) -> io::Result<Opened> {
    let decoder = decoder(track)?;
    let (rate, channels) = rate_and_channels(track);
    let channels = check_channels(channels as u64).map_err(invalid)?;
    // Symphonia 0.6 undoes channel coupling in the wrong order, and lets one channel's residue
    // classes overwrite the next one's. Its samples are then off by as much as the signal.
    if decoder.codec_params().codec == CODEC_ID_VORBIS && channels > 2 {
        refuse!("Vorbis with more than two channels is not supported; convert it to WAV or FLAC");
    }
    let lost = tidy(lost, &times);
    let warning = damage_warning(&lost, times.start, rate.into());
    let gaps = lost.iter().map(|it| it.start.abs_diff(times.start)..it.end.abs_diff(times.start));
    let gaps = gaps.collect();
    let source = Decoded {
        container,
        decoder,
        track: track.id,
        origin: times.start,
        lost,
        packets: None,
        previous: None,
        block: vec![Vec::new(); channels],
        block_start: 0,
    };
    let frames = times.end.saturating_sub(times.start).max(0) as u64;
    let mut opened = Opened::new(format, rate.into(), channels, Some(frames), source);
    (opened.floats, opened.gaps) = (C::RUN_UP > 0, gaps);
    opened.info.warnings.extend(warning);
    Ok(opened)
}

struct Decoded<C> {
    container: C,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    /// The time of frame 0.
    origin: i64,
    /// The times that are known to be damaged, in order.
    lost: Vec<Range<i64>>,
    packets: Option<Packets>,
    /// The last packet, which a fresh decoder needs for its overlap with the next.
    previous: Option<Packet>,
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

    fn restart_if_due(&mut self, packet: &Packet, period: i64) -> io::Result<()> {
        let previous = self.previous.replace(packet.clone());
        if packet.pts.get() % period < packet.block_dur().get() as i64 {
            self.decoder = decoder_for(self.decoder.codec_params())?;
            if previous.is_some_and(|previous| self.decoder.decode(&previous).is_err()) {
                self.decoder.reset();
            }
        }
        Ok(())
    }

    /// Decodes up to the packet that holds `time`, and says whether there is one.
    fn decode_to(&mut self, time: i64) -> io::Result<bool> {
        let near = (self.block_start..self.block_end().saturating_add(Self::FAR)).contains(&time);
        let mut packets = match self.packets.take() {
            Some(packets) if near => packets,
            _ => {
                self.decoder.reset();
                self.previous = None;
                self.container.packets_before(time - C::RUN_UP)?
            }
        };
        while let Some(packet) = packets.next().transpose()? {
            let end = end_of(&packet);
            if packet.track_id != self.track || packet.data.is_empty() || end <= time - C::RUN_UP {
                continue;
            }
            if let Some(period) = C::RESTART {
                self.restart_if_due(&packet, period)?;
            }
            match self.decoder.decode(&packet) {
                Ok(decoded) if decoded.num_planes() == self.block.len() => {
                    decoded.copy_to_vecs_planar(&mut self.block)
                }
                // Damage in the run-up does not spoil the frames that are asked for.
                _ if packet.pts.get() < time && end <= time => {
                    self.decoder.reset();
                    continue;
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
            let lost = self.lost.get(self.lost.partition_point(|lost| lost.end <= time));
            let up_to = |end: i64| ((end - time) as u64).min((frames - done) as u64) as usize;
            if let Some(lost) = lost.filter(|lost| lost.start <= time) {
                let count = up_to(lost.end);
                into.iter_mut().for_each(|channel| channel.resize(channel.len() + count, 0.0));
                done += count;
                continue;
            }
            let most = up_to(lost.map_or(i64::MAX, |lost| lost.start));
            // A second try starts afresh, without what the packet parser had come to expect.
            let at_hand =
                self.packets.is_some() && (self.block_start..self.block_end()).contains(&time);
            if !(at_hand || self.decode_to(time)? || self.decode_to(time)?) {
                refuse!("the compressed samples are damaged at frame {frame}");
            }
            let skipped = (time - self.block_start) as usize;
            let count = (self.block[0].len() - skipped).min(most);
            for (channel, block) in into.iter_mut().zip(&self.block) {
                channel.extend_from_slice(&block[skipped..skipped + count]);
            }
            done += count;
        }
        Ok(done)
    }
}
