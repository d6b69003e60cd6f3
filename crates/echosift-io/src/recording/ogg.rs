//! Ogg. Its stated length may be a guess, so opening counts the packets.

use std::fs::File;
use std::io;
use std::ops::Range;

use symphonia::core::checksum::Crc32;
use symphonia::core::formats::{SeekMode, SeekTo};
use symphonia::core::io::Monitor;

use super::chunks::recovery_warning;
use super::codec::{self, Container, Packets, probe};
use super::format::Format;
use super::opened::Opened;
use super::store::{Window, integer};
use crate::error::refuse;

const PAGE_HEADER: usize = 27;
const LAST_PAGE: u8 = 4;
/// The frames in the longest Vorbis block, and so the most by which the last is padded.
const LONGEST_PACKET: i64 = 8192;

struct Ogg {
    file: File,
    track: u32,
}

impl Container for Ogg {
    /// Several of the longest Vorbis packets, each of which overlaps the one before.
    const RUN_UP: i64 = 40_000;

    fn packets_before(&mut self, time: i64) -> io::Result<Packets> {
        if time > 0 {
            let mut reader = probe(&self.file)?;
            let target = SeekTo::Timestamp { ts: time.into(), track_id: self.track };
            // A seek past a length that was guessed too short fails; reading from the start cannot.
            if reader
                .seek(SeekMode::Accurate, target)
                .is_ok_and(|found| found.actual_ts.get() <= time)
            {
                return Ok(codec::packets(reader));
            }
        }
        Ok(codec::packets(probe(&self.file)?))
    }
}

/// What the intact pages of a track say.
#[derive(Default)]
struct Pages {
    /// The time at which each page of sound ends.
    ends: Vec<i64>,
    /// Whether there are damaged bytes before the first of those.
    damaged_start: bool,
    /// Whether the track's last page is there.
    complete: bool,
}

impl Pages {
    fn read(file: &File, track: u32) -> io::Result<Self> {
        let (mut window, mut pages, mut offset) = (Window::new(file)?, Self::default(), 0);
        while !pages.complete && !window.at(offset, 1)?.is_empty() {
            let Some(page) = intact_page(&mut window, offset)? else {
                pages.damaged_start |= pages.ends.is_empty();
                offset += 1;
                continue;
            };
            if integer(page, 14, 4, false)? == u64::from(track) {
                let end = integer(page, 6, 8, false)? as i64;
                pages.ends.extend((end > 0).then_some(end));
                pages.complete = page[5] & LAST_PAGE != 0;
            }
            offset += page.len() as u64;
        }
        Ok(pages)
    }

    /// The times from the end of the intact page before `time`.
    fn up_to(&self, time: i64) -> Range<i64> {
        self.ends[..self.ends.partition_point(|&end| end < time)].last().copied().unwrap_or(0)..time
    }
}

/// The page at `offset`, if one starts there and has the right checksum.
fn intact_page(window: &mut Window, offset: u64) -> io::Result<Option<&[u8]>> {
    let head = window.at(offset, PAGE_HEADER + 255)?;
    let sizes =
        head.get(PAGE_HEADER - 1).and_then(|&count| head[PAGE_HEADER..].get(..count.into()));
    let Some(sizes) = sizes.filter(|_| head.starts_with(b"OggS\0")) else { return Ok(None) };
    let length = PAGE_HEADER + sizes.iter().map(|&size| 1 + usize::from(size)).sum::<usize>();
    let (page, mut crc) = (window.at(offset, length)?, Crc32::new(0));
    [&page[..22], &[0; 4], &page[26..]].into_iter().for_each(|part| crc.process_buf_bytes(part));
    Ok((page.len() == length && page[22..26] == crc.crc().to_le_bytes()).then_some(page))
}

pub(super) fn open(file: File) -> io::Result<Opened> {
    let track = codec::audio_track(&*probe(&file)?)?;
    let pages = Pages::read(&file, track.id)?;
    let mut ogg = Ogg { file, track: track.id };
    let (mut start, mut end, mut lost) = (None, 0, Vec::new());
    for packet in ogg.packets_before(0)? {
        let packet = packet?;
        if packet.track_id == track.id {
            // Symphonia starts each page where the last one ended. So the page after a loss comes
            // too early, and only the next is in its place again.
            if start.is_some() && packet.pts.get() > end {
                lost.push(pages.up_to(packet.pts.get()));
            }
            start.get_or_insert(
                packet.pts.get().saturating_add_unsigned(packet.trim_start.get()).max(0),
            );
            end = codec::end_of(&packet);
        }
    }
    let (mut start, last) = (start.unwrap_or(0), pages.ends.last().copied().unwrap_or(0));
    if end < last {
        lost.push(pages.up_to(last));
    }
    if pages.damaged_start && start > 0 {
        lost.push(0..std::mem::take(&mut start));
    }
    // Each packet takes a byte at least, so a longer loss is a wrong time and no real sound.
    let most = ogg.file.metadata()?.len().saturating_mul(LONGEST_PACKET as u64);
    if !lost.is_empty() && end.max(last).abs_diff(start) > most {
        refuse!("its pages claim more time than the file can hold");
    }
    let exact = end.saturating_sub(last) <= LONGEST_PACKET;
    let mut opened =
        codec::open(ogg, Format::Ogg, &track, start..if exact { last } else { end }, lost)?;
    let held = opened.info.frames.unwrap_or(0);
    if !exact {
        opened.info.warnings.push(recovery_warning(last as u64, held));
    } else if !pages.complete {
        opened.info.warnings.push(
            format!("its last page is cut or damaged; the {held} frames before it are read").into(),
        );
    }
    Ok(opened)
}
