//! What the start of an MP3 packet says, without decoding it.

use std::ops::Range;

use crate::recording::store::integer;

/// The four bytes that start a packet of layer III.
#[derive(Clone, Copy)]
pub struct Header(u32);

impl Header {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let header = Self(u32::from_be_bytes(*bytes.first_chunk()?));
        let known = header.bits(19, 2) != 1 && header.bits(10, 2) != 3;
        (header.0 & 0xffe6_0000 == 0xffe2_0000 && known && (1..15).contains(&header.bits(12, 4)))
            .then_some(header)
    }

    fn bits(self, lowest: u32, count: u32) -> usize {
        (self.0 >> lowest & ((1 << count) - 1)) as usize
    }

    /// Granules of 576 frames: two in MPEG-1, else one.
    fn granules(self) -> usize {
        if self.bits(19, 2) == 3 { 2 } else { 1 }
    }

    fn channels(self) -> usize {
        if self.bits(6, 2) == 3 { 1 } else { 2 }
    }

    fn rate(self) -> usize {
        [44_100, 48_000, 32_000][self.bits(10, 2)] / [4, 0, 2, 1][self.bits(19, 2)]
    }

    /// The rate and channels, which all packets of a file share.
    pub fn kind(self) -> (usize, usize) {
        (self.rate(), self.channels())
    }

    /// The bytes in a packet with the bit rate of this code, without padding.
    pub fn length_at(self, code: usize) -> usize {
        const KILOBITS: [[usize; 14]; 2] = [
            [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
            [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
        ];
        72_000 * self.granules() * KILOBITS[self.granules() - 1][code - 1] / self.rate()
    }

    pub fn length(self) -> usize {
        self.length_at(self.bits(12, 4)) + self.bits(9, 1)
    }

    /// Where the side information is: after the header and any checksum.
    pub fn side(self) -> Range<usize> {
        let start = if self.bits(16, 1) == 0 { 6 } else { 4 };
        start..start + [[9, 17], [17, 32]][self.granules() - 1][self.channels() - 1]
    }

    /// Whether a packet holds an encoder's description of its file in place of sound.
    pub fn describes(self, packet: &[u8]) -> bool {
        let named = |at: usize, name: &[u8]| {
            packet.get(at..at + 4) == Some(name)
                && packet[self.side().start..at].iter().all(|&byte| byte == 0)
        };
        let xing = 4 + self.side().len();
        named(xing, b"Xing") || named(xing, b"Info") || named(36, b"VBRI")
    }

    /// How many bytes a packet borrows from those before it, unless its side information is impossible.
    pub fn borrowed(self, packet: &[u8]) -> Option<u16> {
        let side = packet.get(self.side())?;
        let field = |at: usize, count: usize| {
            let bytes = integer(side, at / 8, (at % 8 + count).div_ceil(8), true).unwrap_or(0);
            (bytes >> ((8 - (at + count) % 8) % 8)) as usize & ((1 << count) - 1)
        };
        let parts = self.granules() * self.channels();
        let (borrowed, part_bits, window_at) = match self.granules() {
            2 => (field(0, 9), 59, 33),
            _ => (field(0, 8), 63, 38),
        };
        let mut bits = 0;
        for at in (1..=parts).map(|part| 8 * side.len() - part * part_bits) {
            // More pairs of large values than a granule has, or a special window of no type.
            if field(at + 12, 9) > 288 || field(at + window_at, 3) == 0b100 {
                return None;
            }
            bits += field(at, 12);
        }
        (bits <= 8 * (borrowed + packet.len() - self.side().end)).then_some(borrowed as u16)
    }
}
