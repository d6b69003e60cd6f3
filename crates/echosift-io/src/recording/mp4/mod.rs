//! MPEG-4 audio. Recorders' timestamps may jitter or count in other units than frames, so packets
//! are placed by their number.

mod edit;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use symphonia::core::codecs::CodecParameters;
use symphonia::core::formats::{SeekMode, SeekTo, Track};
use symphonia::core::packet::Packet;

use super::chunks::recovery_warning;
use super::codec::{self, Container, Packets, failure, probe};
use super::format::Format;
use super::opened::Opened;
use super::unpack::{Cache, Key};
use crate::error::{invalid, refuse};

/// What a walk through a track's packets shows.
struct Index {
    /// The timestamp of each packet, and the one at which the last ends.
    stamps: Vec<i64>,
    end_stamp: i64,
    /// The frames in each packet but the last, and in all.
    packet_frames: i64,
    frames: i64,
    /// The track with the decoder's rate and channels. The container's may be placeholders.
    track: Track,
}

impl Index {
    fn read(file: &File) -> io::Result<Self> {
        let reader = probe(file)?;
        let mut track = codec::audio_track(&*reader)?;
        let mut decoder = codec::decoder(&track).map_err(|cause| {
            invalid(format!("{cause}; only ALAC, and AAC-LC of one or two channels, are read"))
        })?;
        let (mut stamps, mut first, mut last) = (Vec::new(), None, None);
        // Where a cut file ends, so do its packets.
        for packet in
            codec::packets(reader).map_while(Result::ok).filter(|it| it.track_id == track.id)
        {
            if packet.data.is_empty() || stamps.last() >= Some(&packet.pts.get()) {
                refuse!("its table of packets is damaged");
            }
            stamps.push(packet.pts.get());
            first.get_or_insert_with(|| packet.clone());
            last = Some(packet);
        }
        let (Some(first), Some(last)) = (first, last) else {
            refuse!("the MPEG-4 file is cut short, or has no samples");
        };
        let decoded = decoder.decode(&first).map_err(failure)?;
        let packet_frames = decoded.frames().max(1) as i64;
        if let Some(CodecParameters::Audio(parameters)) = &mut track.codec_params {
            let spec = decoded.spec();
            parameters.with_sample_rate(spec.rate()).with_channels(spec.channels().clone());
        }
        let in_last = decoder.decode(&last).map_or(0, |decoded| decoded.frames() as i64);
        let frames = (stamps.len() as i64 - 1) * packet_frames + in_last;
        Ok(Self { stamps, end_stamp: codec::end_of(&last), packet_frames, frames, track })
    }
}

struct Mp4 {
    file: File,
    index: Arc<Index>,
}

impl Container for Mp4 {
    /// AAC stands in for noisy bands with random numbers, so without restarts its samples would
    /// depend on where reading began.
    const RESTART: Option<i64> = Some(1 << 17);
    const RUN_UP: i64 = (1 << 17) + 4096;

    fn packets_before(&mut self, time: i64) -> io::Result<Packets> {
        let (index, mut reader) = (self.index.clone(), probe(&self.file)?);
        let (track_id, frames) = (index.track.id, index.packet_frames);
        let first = (time / frames).max(0);
        if let Some(&stamp) = index.stamps.get(first as usize).filter(|_| first > 0) {
            let target = SeekTo::Timestamp { ts: stamp.into(), track_id };
            // A seek past the end of another track fails; reading from the start cannot.
            if reader.seek(SeekMode::Accurate, target).is_err() {
                reader = probe(&self.file)?;
            }
        }
        let own = move |packet: &io::Result<Packet>| {
            !packet.as_ref().is_ok_and(|it| it.track_id != track_id)
        };
        Ok(Box::new(codec::packets(reader).filter(own).map(move |packet| {
            let packet = packet?;
            let start = frames * index.stamps.partition_point(|it| *it < packet.pts.get()) as i64;
            let length = (index.frames - start).clamp(0, frames) as u64;
            Ok(Packet::new(track_id, start.into(), length.into(), packet.data))
        })))
    }
}

pub(super) fn open(path: &Path, mut file: File, length: u64) -> io::Result<Opened> {
    static INDEXES: Cache<Index> = Cache::new();
    let Some(movie) = edit::Movie::find(&mut file, length)? else {
        refuse!("the MPEG-4 file has no index (moov), as when a recorder stops before it is saved");
    };
    let index = INDEXES.get(&Key::new(path, "")?, || Index::read(&file))?.value;
    let rate = f64::from(codec::rate_and_channels(&index.track).0);
    let base = index.track.time_base.ok_or_else(|| invalid("its track has no time scale"))?;
    let tick_s = f64::from(base.numer.get()) / f64::from(base.denom.get());
    let frames = |ticks: f64| (ticks * tick_s * rate).round() as i64;

    // The last packet's stated duration leaves out its padding.
    let last_stamp = index.stamps[index.stamps.len() - 1];
    let before_last = (index.stamps.len() as i64 - 1) * index.packet_frames;
    let in_last = frames(index.end_stamp as f64 - last_stamp as f64);
    let held = index.frames.min(before_last.saturating_add(in_last));
    let times = movie.sound(&mut file, index.track.id, tick_s, rate, held)?;
    let claimed = index.track.duration.map_or(0, |ticks| frames(ticks.get() as f64));
    let mut opened = codec::open(
        Mp4 { file, index: index.clone() },
        Format::Mp4,
        &index.track,
        times,
        Vec::new(),
    )?;
    if claimed.saturating_sub(held) > index.packet_frames {
        opened.info.warnings.push(recovery_warning(claimed as u64, held as u64));
    }
    Ok(opened)
}
