//! The ID3v2 tag that may stand before any compressed audio.

/// The bytes taken by an ID3v2 tag at the start.
pub(super) fn id3_length(head: &[u8]) -> u64 {
    let [b'I', b'D', b'3', 2..=4, _, flags, a, b, c, d, ..] = *head else { return 0 };
    let size = [a, b, c, d].iter().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7f));
    size + if flags & 0x10 == 0 { 10 } else { 20 }
}
