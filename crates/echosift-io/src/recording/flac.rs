//! FLAC. Its frames carry their own time and checksum, so the length and any position are found
//! from the frames themselves: the header's count and seek table are wrong in a cut file.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use symphonia::core::io::{MediaSourceStream, ReadOnlySource};
use symphonia::default::formats::FlacReader;

use super::codec::{self, Container, Packets, failure};
use super::format::Format;
use super::opened::Opened;
use super::store::{Store, integer};
use super::wave::Metadata;
use crate::error::refuse;
use crate::limits;

const STREAM_INFO: u8 = 0;
const APPLICATION: u8 = 2;
const LAST_BLOCK: u8 = 0x80;
/// A stretch of the file that is quicker to read through than to search.
const SHORT_BYTES: u64 = 1 << 15;

struct Flac {
    file: File,
    /// A header with the stream's description and nothing else.
    header: Vec<u8>,
    /// The bytes that hold frames.
    start: u64,
    end: u64,
}

impl Flac {
    /// A reader from the first whole packet at or after `offset`; `None` if there is none.
    fn reader_at(&self, offset: u64) -> io::Result<Option<FlacReader<'static>>> {
        let mut file = self.file.try_clone()?;
        file.seek(SeekFrom::Start(offset))?;
        let input = ReadOnlySource::new(
            Cursor::new(self.header.clone()).chain(file.take(self.end - offset)),
        );
        let stream = MediaSourceStream::new(Box::new(input), Default::default());
        match FlacReader::try_new(stream, Default::default()).map_err(failure) {
            Ok(reader) => Ok(Some(reader)),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn packets_at(&self, offset: u64) -> io::Result<Option<Packets>> {
        Ok(self.reader_at(offset)?.map(|reader| codec::packets(Box::new(reader))))
    }

    fn time_at(&self, offset: u64) -> io::Result<Option<i64>> {
        let Some(mut packets) = self.packets_at(offset)? else { return Ok(None) };
        Ok(packets.next().transpose()?.map(|packet| packet.pts.get()))
    }

    /// The time just past the last whole frame.
    fn last_time(&self) -> io::Result<i64> {
        let mut tail = SHORT_BYTES;
        loop {
            let offset = self.end.saturating_sub(tail).max(self.start);
            let mut last = None;
            if let Some(packets) = self.packets_at(offset)? {
                for packet in packets {
                    last = Some(codec::end_of(&packet?));
                }
            }
            if last.is_some() || offset == self.start {
                return Ok(last.unwrap_or(0));
            }
            tail *= 4;
        }
    }
}

impl Container for Flac {
    const RUN_UP: i64 = 0;

    fn packets_before(&mut self, time: i64) -> io::Result<Packets> {
        let (mut low, mut high) = (self.start, self.end);
        while time > 0 && high - low > SHORT_BYTES {
            let middle = low.midpoint(high);
            match self.time_at(middle)? {
                Some(found) if found <= time => low = middle,
                _ => high = middle,
            }
        }
        self.packets_at(low)?.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}

/// Opens the FLAC stream whose marker stands at `marker`.
pub(super) fn open(mut file: File, marker: u64, length: u64) -> io::Result<Opened> {
    let (mut header, mut metadata) = (Vec::new(), Metadata::default());
    let mut offset = marker + 4;
    for count in 0.. {
        let head = file.bytes_at(offset, 12)?;
        let size = integer(&head, 1, 3, true)?;
        if offset + 4 + size > length || count > limits::PARTS {
            refuse!("the FLAC header is damaged or cut short");
        }
        match (head[0] & !LAST_BLOCK, head[4..].split_at_checked(4)) {
            (STREAM_INFO, _) if size == 34 => {
                header = [&b"fLaC\x80\0\0\x22"[..], &file.bytes_at(offset + 4, 34)?].concat();
            }
            // `flac --keep-foreign-metadata` keeps each WAV chunk in a block of its own.
            (APPLICATION, Some((b"riff", name))) if size >= 12 && Metadata::wants(name) => {
                metadata.note(name, file.bytes_at(offset + 16, size as usize - 12)?)?;
            }
            _ => {}
        }
        offset += 4 + size;
        if head[0] & LAST_BLOCK != 0 {
            break;
        }
    }
    if header.is_empty() {
        refuse!("the FLAC header does not describe its stream");
    }
    // An ID3v1 tag would hide the end of the last frame.
    let tagged = length - offset > 128 && file.bytes_at(length - 128, 3)? == b"TAG";
    let flac = Flac { file, header, start: offset, end: length - if tagged { 128 } else { 0 } };
    let Some(reader) = flac.reader_at(offset)? else {
        refuse!("the file has a header but no samples")
    };
    let track = codec::audio_track(&reader)?;
    let end = flac.last_time()?;
    // An excerpt copied out of a longer stream keeps that stream's count.
    let start =
        if track.num_frames == Some(end as u64) { 0 } else { flac.time_at(offset)?.unwrap_or(0) };
    let mut opened = codec::open(flac, Format::Flac, &track, start..end, Vec::new())?;
    if let (Some(claimed), Some(held)) = (track.num_frames, opened.info.frames) {
        opened
            .info
            .warnings
            .extend((claimed != held).then(|| super::chunks::recovery_warning(claimed, held)));
    }
    Ok(metadata.apply(opened))
}
