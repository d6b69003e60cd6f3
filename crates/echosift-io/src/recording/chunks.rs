//! The chunks of WAV, Wave64 and AIFF files, and the true end of the samples among them.

use std::io;

use super::store::{Store, integer};
use crate::error::refuse;
use crate::{Message, limits};

/// Names that mark a chunk even where the file ends inside it.
const WELL_KNOWN: [&[u8]; 14] = [
    b"fmt ", b"data", b"LIST", b"JUNK", b"bext", b"iXML", b"cue ", b"id3 ", b"ID3 ", b"guan",
    b"fact", b"wamd", b"COMM", b"SSND",
];

/// How a family of formats frames its chunks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    Riff,
    Wave64,
    Aiff,
}

pub(super) struct Chunk {
    pub name: [u8; 4],
    /// The offset of its content.
    pub start: u64,
    /// The bytes of content that its header claims.
    pub size: u64,
}

impl Chunk {
    fn end(&self) -> u64 {
        self.start.saturating_add(self.size)
    }

    /// The content of a chunk of metadata.
    pub fn content(&self, store: &mut dyn Store) -> io::Result<Vec<u8>> {
        // The largest that is of use, a HARP chunk of 65,535 blocks, takes half of this.
        store.bytes_at(self.start, self.size.min(4 << 20) as usize)
    }
}

pub(super) fn is_name(bytes: &[u8]) -> bool {
    let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b" _-()".contains(byte);
    bytes.len() == 4 && bytes[0] != b' ' && bytes.iter().all(allowed)
}

/// Steps from chunk to chunk.
pub(super) struct Walk {
    framing: Framing,
    /// The end of the previous chunk, before any padding.
    offset: u64,
    odd: bool,
    /// The length of the file.
    length: u64,
    steps: usize,
}

impl Walk {
    pub fn new(framing: Framing, length: u64) -> Self {
        let offset = if framing == Framing::Wave64 { 40 } else { 12 };
        Self { framing, offset, odd: false, length, steps: 0 }
    }

    pub fn next(&mut self, store: &mut dyn Store) -> io::Result<Option<Chunk>> {
        self.steps += 1;
        if self.steps > limits::PARTS {
            refuse!("the file has more chunks than the limit of {}", limits::PARTS);
        }
        if self.offset >= self.length {
            return Ok(None);
        }
        let wide = self.framing == Framing::Wave64;
        let mut offset = if wide { self.offset.next_multiple_of(8) } else { self.offset };
        if self.odd && !wide {
            // Some writers leave out the byte that pads an odd size.
            let next = store.bytes_at(offset, 5)?;
            let unpadded =
                next.len() == 5 && is_name(&next[..4]) && !WELL_KNOWN.contains(&&next[1..]);
            offset += u64::from(!unpadded);
        }
        let header_bytes = if wide { 24 } else { 8 };
        let header = store.bytes_at(offset, header_bytes)?;
        let (Some(&name), true) = (header.first_chunk(), header.len() == header_bytes) else {
            return Ok(None);
        };
        let size = match self.framing {
            Framing::Wave64 => integer(&header, 16, 8, false)?.saturating_sub(24),
            framing => integer(&header, 4, 4, framing == Framing::Aiff)?,
        };
        let chunk = Chunk { name, start: offset + header_bytes as u64, size };
        self.go_past(&chunk);
        Ok(Some(chunk))
    }

    fn go_past(&mut self, chunk: &Chunk) {
        (self.offset, self.odd) = (chunk.end(), chunk.size % 2 == 1);
    }

    /// Whether the file ends with `chunk`, or nothing but chunks and tags follow it.
    fn ends_well(&self, store: &mut dyn Store, chunk: &Chunk) -> io::Result<bool> {
        let Some(left) = self.length.checked_sub(chunk.end()) else { return Ok(false) };
        let padding = chunk.size % 2;
        let next = store.bytes_at(chunk.end() + padding, 4)?;
        if left == 128 + padding && next.starts_with(b"TAG")
            || matches!(next[..], [b'I', b'D', b'3', 2..=4])
        {
            return Ok(true);
        }
        // Some recorders fill up the last sector of their card.
        if chunk.size > 0
            && left <= 4096
            && store.bytes_at(chunk.end(), left as usize)?.iter().all(|byte| *byte == 0)
        {
            return Ok(true);
        }
        let mut walk = Self { steps: 0, ..*self };
        walk.go_past(chunk);
        while let Some(next) = walk.next(store)? {
            if WELL_KNOWN.contains(&&next.name[..]) {
                return Ok(true);
            }
            if !is_name(&next.name) || next.end() > self.length {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives the chunk of samples its true size, and says whether its header had it wrong.
    ///
    /// A recorder that loses power leaves a size of zero, a stale one or one too large, and a size
    /// of 32 bits wraps at 4 GiB.
    pub fn settle(&mut self, store: &mut dyn Store, samples: &mut Chunk) -> io::Result<bool> {
        let (claimed, held) = (samples.size, self.length.saturating_sub(samples.start));
        let unwrapped = claimed + (held.saturating_sub(claimed) >> 32 << 32);
        let mut settled = held;
        for size in [claimed, unwrapped] {
            if self.ends_well(store, &Chunk { size, ..*samples })? {
                settled = size;
                break;
            }
        }
        samples.size = settled;
        self.go_past(samples);
        Ok(settled != claimed)
    }
}

/// What to tell the user of a file whose header had its length wrong.
pub(super) fn recovery_warning(claimed: u64, held: u64) -> Message {
    format!(
        "its header claims {claimed} frames and it holds {held}, as after a power loss or past \
         4 GiB; every whole frame is read"
    )
    .into()
}
