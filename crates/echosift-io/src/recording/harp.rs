//! The `harp` chunk of a HARP x.wav file, which dates each raw block of the recorder's disk and
//! gives the factor by which its samples were multiplied.

use std::io;

use jiff::civil::DateTime;

use super::opened::{Opened, Source};
use super::store::integer;

const HEADER_BYTES: usize = 56;
const ENTRY_BYTES: usize = 32;

struct Block {
    start: DateTime,
    bytes: u64,
    rate: f64,
    gain: f32,
}

fn block(entry: &[u8]) -> Option<Block> {
    let field = |offset, length| integer(entry, offset, length, false).ok();
    let [year, month, day, hour, minute, second] = *entry.first_chunk()?;
    let [month, day, hour, minute, second] =
        [month, day, hour, minute, second].map(|part| part as i8);
    let start = DateTime::new(2000 + i16::from(year), month, day, hour, minute, second, 0).ok()?;
    let start = start.checked_add(jiff::SignedDuration::from_millis(field(6, 2)? as i64)).ok()?;
    // Triton takes a gain of 0 for none.
    let gain = field(24, 1)?.max(1) as f32;
    Some(Block { start, bytes: field(12, 4)?, rate: field(20, 4)? as f64, gain })
}

fn blocks(chunk: &[u8], channels: usize) -> Option<Vec<Block>> {
    let count = integer(chunk, 36, 2, false).ok()? as usize;
    // Version 2 adds a float for each channel to the header and to each entry.
    let added = if matches!(chunk[0], 2 | b'2') { 4 * channels } else { 0 };
    let entries = chunk.get(HEADER_BYTES + added..)?.chunks_exact(ENTRY_BYTES + added);
    let blocks: Vec<_> = entries.take(count).map(block).collect::<Option<_>>()?;
    (blocks.len() == count && count > 0).then_some(blocks)
}

/// Samples with their blocks' gains divided out.
struct Compensated {
    source: Box<dyn Source>,
    /// The first frame and the gain of each block.
    gains: Vec<(u64, f32)>,
}

impl Source for Compensated {
    fn read(&mut self, first: u64, frames: usize, into: &mut [Vec<f32>]) -> io::Result<usize> {
        let before = into[0].len();
        let count = self.source.read(first, frames, into)?;
        let mut end = count;
        let begun = self.gains.partition_point(|(start, _)| *start < first + count as u64);
        for &(start, gain) in self.gains[..begun].iter().rev() {
            let start = start.saturating_sub(first) as usize;
            for channel in into.iter_mut() {
                channel[before + start..before + end].iter_mut().for_each(|sample| *sample /= gain);
            }
            end = start;
        }
        Ok(count)
    }
}

/// Gives `opened` the start of each block that it holds and the blocks' rate, and undoes their gain.
pub(super) fn apply(chunk: &[u8], frame_bytes: u64, mut opened: Opened) -> Opened {
    let info = &mut opened.info;
    let Some(blocks) = blocks(chunk, info.channels) else {
        info.warnings
            .push("its HARP header is damaged, so gaps inside the file are unknown".into());
        return opened;
    };
    // The format chunk's rate may be lowered for playback; the blocks have the true one.
    if blocks[0].rate > 0.0 {
        info.rate = blocks[0].rate;
    }
    let (mut bytes, mut gains) = (0, Vec::new());
    for block in blocks {
        let first_frame = bytes / frame_bytes;
        if block.bytes > 0 && info.frames.is_none_or(|frames| first_frame < frames) {
            opened.clock.blocks.push((first_frame, block.start));
            gains.push((first_frame, block.gain));
        }
        bytes += block.bytes;
    }
    if let Some(frames) = info.frames.filter(|frames| *frames < bytes / frame_bytes) {
        let listed = bytes / frame_bytes;
        info.warnings
            .push(format!("its HARP header lists {listed} frames and it holds {frames}").into());
    }
    gains.dedup_by_key(|(_, gain)| *gain);
    if gains.iter().any(|(_, gain)| *gain != 1.0) {
        opened.source = Box::new(Compensated { source: opened.source, gains });
    }
    opened
}
