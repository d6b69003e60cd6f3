//! Finds the packets of an MP3 file, and works out how many its damaged bytes once held.

use std::io;

use super::header::Header;
use crate::recording::id3::id3_length;
use crate::recording::store::Window;

/// The packet at `offset`. Since any bytes may look like a header, another must follow it, unless
/// it is like the one that is `expected` there or names itself as a description.
fn packet_at(
    window: &mut Window,
    offset: u64,
    expected: Option<Header>,
) -> io::Result<Option<(Header, &[u8])>> {
    let Some(header) = Header::parse(window.at(offset, 4)?) else { return Ok(None) };
    let bytes = window.at(offset, header.length() + 4)?;
    let Some((packet, next)) = bytes.split_at_checked(header.length()) else { return Ok(None) };
    let matches = |other: Option<Header>| other.is_some_and(|other| other.kind() == header.kind());
    let followed = next.is_empty() || matches(Header::parse(next));
    Ok((followed || matches(expected) || header.describes(packet)).then_some((header, packet)))
}

/// A packet as it was found.
pub struct Found {
    offset: u64,
    header: Header,
    /// What it borrows; `None` if it cannot be decoded.
    borrowed: Option<u16>,
    /// Where bytes of no use lie between it and the next packet, how far that is from its start.
    span: Option<u32>,
}

/// The packets of a file of this [kind](Header::kind).
pub fn walk(window: &mut Window, kind: (usize, usize)) -> io::Result<Vec<Found>> {
    let (mut found, mut offset) = (Vec::<Found>::new(), 0);
    // The header that came just before, and where the last packet ended unless a tag followed it.
    let (mut before, mut end) = (None, None);
    loop {
        let head = window.at(offset, 10)?;
        let tag = if head.starts_with(b"TAG") && before.is_some() { 128 } else { id3_length(head) };
        if head.is_empty() {
            return Ok(found);
        } else if tag > 0 && (before.is_some() || end.is_none()) {
            (offset, end) = (offset + tag, None);
            continue;
        }
        let packet = packet_at(window, offset, before)?;
        let Some((header, packet)) =
            packet.filter(|(header, _)| header.kind() == kind || !found.is_empty())
        else {
            (offset, before) = (offset + 1, None);
            continue;
        };
        if !header.describes(packet) {
            if let Some(end) = end.filter(|&end| end < offset) {
                if found.is_empty() && offset - end >= header.length_at(1) as u64 {
                    found.push(Found { offset: end, header, borrowed: None, span: None });
                }
                if let Some(last) = found.last_mut() {
                    last.span = Some((offset - last.offset).try_into().unwrap_or(u32::MAX));
                }
            }
            let borrowed = header.borrowed(packet).filter(|_| header.kind() == kind);
            found.push(Found { offset, header, borrowed, span: None });
        }
        offset += packet.len() as u64;
        (before, end) = (Some(header), Some(offset));
    }
}

/// A packet that the file once held, with its offset if it still does.
#[derive(Clone, Copy)]
pub enum Slot {
    Whole(u64),
    /// Its own sound lay in lost packets, but later packets borrow from it.
    Starved(u64),
    Lost,
}

/// All the packets that the file once held, and whether their number is certain. `stated` is the
/// file's own count.
pub fn restore(found: &[Found], stated: Option<u64>) -> (Vec<Slot>, bool) {
    let Some(first) = found.first().map(|it| it.header) else { return (Vec::new(), true) };
    let whole = || found.iter().filter(|it| it.span.is_none() && it.borrowed.is_some());
    let bytes: f64 = whole().map(|it| it.header.length() as f64).sum();
    let mean = (bytes / whole().count() as f64).max(first.length_at(1) as f64);
    let constant = whole().all(|it| (it.header.length() as f64 - mean).abs() <= 1.0);
    // Less than half the shortest packet is filling, as is anything where no packet is missing.
    let gap = |it: &Found| {
        let least = it.header.length() + first.length_at(1) / 2;
        it.span
            .filter(|&span| span as usize >= least && stated != Some(found.len() as u64))
            .map(u64::from)
    };
    // The stated count settles a single gap, if its bytes could hold so many packets.
    let gaps: Vec<_> = found.iter().filter_map(gap).collect();
    let missing =
        stated.and_then(|stated| (stated + 1).checked_sub(found.len() as u64)).filter(|&count| {
            let [least, most] =
                [first.length_at(1), first.length_at(14) + 1].map(|length| count * length as u64);
            matches!(gaps[..], [span] if (least..=most).contains(&span))
        });
    // The bytes that can be borrowed. What the first packets lack was never in the file.
    let (mut slots, mut reservoir) = (Vec::new(), usize::MAX);
    for it in found {
        match (gap(it), it.borrowed) {
            (None, Some(borrowed)) => {
                let starved = usize::from(borrowed) > reservoir;
                slots.push(if starved { Slot::Starved(it.offset) } else { Slot::Whole(it.offset) });
                reservoir = reservoir.saturating_add(it.header.length() - it.header.side().end);
            }
            (span, _) => {
                let by_length = |span| (span as f64 / mean).round().max(1.0) as u64;
                let count = span.map_or(1, |span| missing.unwrap_or_else(|| by_length(span)));
                slots.extend((0..count).map(|_| Slot::Lost));
                reservoir = 0;
            }
        }
    }
    // Symphonia misses a description that damage follows, and with it the encoder's delay.
    let described = gap(&found[0]).is_none() || stated.is_some();
    (slots, gaps.is_empty() || (constant && described) || missing.is_some())
}
