//! Ogg and MP3. Their stated lengths are often guesses, so opening counts the packets.

use std::fs::File;
use std::io::{self, Seek};

use symphonia::core::formats::{SeekMode, SeekTo};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

use super::chunks::recovery_warning;
use super::codec::{self, Container, Packets, failure, next_packet};
use super::{Format, Opened};

struct Lossy {
    file: File,
    track: u32,
    /// The frames in every packet of an MP3 file. Symphonia counts their padding twice.
    packet_frames: Option<u64>,
}

fn packets(file: &File) -> io::Result<Packets> {
    let mut file = file.try_clone()?;
    file.rewind()?;
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let probe = symphonia::default::get_probe();
    probe
        .probe(&Default::default(), stream, Default::default(), Default::default())
        .map_err(failure)
}

impl Container for Lossy {
    /// At the lowest bit rates, an MP3 frame borrows bits from some 60 frames of 576 before it.
    const RUN_UP: i64 = 40_000;

    fn packets_before(&mut self, time: i64) -> io::Result<Packets> {
        if time > 0 {
            let mut packets = packets(&self.file)?;
            let target = SeekTo::Timestamp { ts: time.into(), track_id: self.track };
            // A seek past a length that was guessed too short fails; reading from the start cannot.
            if packets
                .seek(SeekMode::Accurate, target)
                .is_ok_and(|found| found.actual_ts.get() <= time)
            {
                return Ok(packets);
            }
        }
        packets(&self.file)
    }

    fn frames_in(&self, packet: &Packet) -> u64 {
        self.packet_frames.unwrap_or(packet.block_dur().get())
    }
}

pub(super) fn open(file: File, format: Format) -> io::Result<Opened> {
    let mut packets = packets(&file)?;
    let track = codec::audio_track(&packets)?;
    // An MP3 file's length is exact only where the encoder also noted its delay.
    let stated = track.num_frames.filter(|_| format == Format::Ogg || track.delay.is_some());
    let rate = track.codec_params.as_ref().and_then(|any| any.audio()?.sample_rate);
    let packet_frames =
        (format == Format::Mp3).then_some(if rate < Some(32_000) { 576 } else { 1152 });
    let lossy = Lossy { file, track: track.id, packet_frames };
    let (mut start, mut end) = (None, 0);
    while let Some(packet) = next_packet(&mut packets)? {
        if packet.track_id == track.id {
            start.get_or_insert(
                packet.pts.get().saturating_add_unsigned(packet.trim_start.get()).max(0),
            );
            end = lossy.end_of(&packet);
        }
    }
    // Only the last packets hold padding. More than that means that files were joined.
    let padded = |stated: &u64| (0..=8192).contains(&end.saturating_sub_unsigned(*stated));
    let end = stated.filter(padded).map_or(end, |stated| stated as i64);
    let start = start.unwrap_or(0);
    let mut opened = codec::open(lossy, format, &track, start..end)?;
    if let Some(stated) = stated.filter(|stated| *stated != end as u64) {
        opened.info.warnings.push(recovery_warning(stated, opened.info.frames.unwrap_or(0)));
    }
    Ok(opened)
}
