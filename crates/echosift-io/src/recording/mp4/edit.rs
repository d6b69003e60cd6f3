//! Which of an MPEG-4 track's frames are sound, and not the encoder's delay or padding.

use std::fs::File;
use std::io;
use std::ops::Range;

use crate::limits;
use crate::recording::store::{Store, integer};

/// The content of each box (atom) with this `name` among those that fill `bytes`.
fn boxes(file: &mut File, mut bytes: Range<u64>, name: &[u8; 4]) -> io::Result<Vec<Range<u64>>> {
    let mut found = Vec::new();
    for _ in 0..limits::PARTS {
        if bytes.end.saturating_sub(bytes.start) < 8 {
            break;
        }
        let head = file.bytes_at(bytes.start, 16)?;
        let (header, size) = match integer(&head, 0, 4, true)? {
            0 => (8, u64::MAX),
            1 => (16, integer(&head, 8, 8, true)?),
            size => (8, size),
        };
        let end = bytes.start.saturating_add(size.max(header)).min(bytes.end);
        found.extend((head.get(4..8) == Some(name)).then_some(bytes.start + header..end));
        bytes.start = end;
    }
    Ok(found)
}

/// The start of the first box at the end of `path`; empty if there is none.
fn content(file: &mut File, mut bytes: Range<u64>, path: &[&[u8; 4]]) -> io::Result<Vec<u8>> {
    for name in path {
        bytes = boxes(file, bytes, name)?.pop().unwrap_or_default();
    }
    file.bytes_at(bytes.start, bytes.end.saturating_sub(bytes.start).min(1 << 20) as usize)
}

/// The bytes of a time in a box: its version 1 has 64 bits for them.
fn time_bytes(content: &[u8]) -> usize {
    if content.first() == Some(&1) { 8 } else { 4 }
}

/// The field that follows the two dates of a movie's or track's header: its time scale or number.
fn after_dates(header: &[u8]) -> Option<u64> {
    integer(header, 4 + 2 * time_bytes(header), 4, true).ok()
}

/// The start in the track's ticks, and the duration in the movie's, of the first edit with sound.
fn first_edit(list: &[u8]) -> Option<(u64, u64)> {
    let width = time_bytes(list);
    list.get(8..)?.chunks_exact(2 * width + 4).find_map(|entry| {
        let field = |offset| integer(entry, offset, width, true).ok();
        // An empty edit starts at -1.
        (entry[width] < 0x80).then_some((field(width)?, field(0)?))
    })
}

/// The delay and length in frames from Apple's `iTunSMPB` tag, a row of hexadecimal numbers.
fn gapless_tag(user_data: &[u8]) -> Option<(i64, i64)> {
    const NAME: &[u8] = b"iTunSMPB";
    let at = user_data.windows(NAME.len()).position(|bytes| bytes == NAME)?;
    // The box that holds the text has a header of 16 bytes.
    let text = String::from_utf8_lossy(user_data.get(at + NAME.len() + 16..)?);
    let mut numbers = text.split_whitespace().map(|digits| i64::from_str_radix(digits, 16).ok());
    Some((numbers.nth(1)??, numbers.nth(1)??))
}

/// The bytes of the `moov` box.
pub(super) struct Movie(Range<u64>);

impl Movie {
    pub fn find(file: &mut File, length: u64) -> io::Result<Option<Self>> {
        Ok(boxes(file, 0..length, b"moov")?.pop().map(Self))
    }

    /// The sound among the `held` frames of `track`, whose timestamps count in `tick_s`.
    pub fn sound(
        &self,
        file: &mut File,
        track: u32,
        tick_s: f64,
        rate: f64,
        held: i64,
    ) -> io::Result<Range<i64>> {
        let tag = gapless_tag(&content(file, self.0.clone(), &[b"udta"])?);
        if let Some((delay @ 0.., length @ 1..)) = tag {
            return Ok(delay..delay.saturating_add(length).min(held));
        }
        let mut edit = None;
        for bytes in boxes(file, self.0.clone(), b"trak")? {
            if after_dates(&content(file, bytes.clone(), &[b"tkhd"])?) == Some(track.into()) {
                edit = first_edit(&content(file, bytes, &[b"edts", b"elst"])?);
            }
        }
        let scale = after_dates(&content(file, self.0.clone(), &[b"mvhd"])?);
        let (Some((start, duration)), Some(scale @ 1..)) = (edit, scale) else {
            return Ok(0..held);
        };
        let (start, tick_frames) = ((start as f64 * tick_s * rate).round(), rate / scale as f64);
        // The movie's ticks are often coarser than frames, so its end counts only where it is
        // plainly earlier than the track's.
        let end = start + duration as f64 * tick_frames;
        let trims = duration > 0 && end + tick_frames <= held as f64;
        Ok(start as i64..if trims { end.round() as i64 } else { held })
    }
}
