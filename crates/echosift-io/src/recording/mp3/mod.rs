//! MP3. Its packets carry no time, so one that is passed over moves all the rest. They are therefore
//! found here, where damaged bytes can be counted, and Symphonia only decodes them.

mod header;
mod walk;

use std::fs::File;
use std::io;
use std::sync::Arc;

use symphonia::core::packet::Packet;

use self::header::Header;
use self::walk::Slot;
use super::chunks::recovery_warning;
use super::codec::{self, Container, Packets};
use super::format::Format;
use super::opened::Opened;
use super::store::Window;

/// The most frames by which the packets run past the stated end. More means that files were joined.
const PADDING: i64 = 8192;

struct Mp3 {
    file: File,
    track: u32,
    slots: Arc<[Slot]>,
    /// The frames in a packet, and the frames by which the first starts before the sound.
    frames: i64,
    delay: i64,
}

impl Container for Mp3 {
    /// At the lowest bit rates, a packet borrows bits from some 60 packets of 576 frames before it.
    const RUN_UP: i64 = 40_000;

    fn packets_before(&mut self, time: i64) -> io::Result<Packets> {
        let (mut window, slots) = (Window::new(&self.file)?, self.slots.clone());
        let Self { track, frames, delay, .. } = *self;
        let first = ((time + delay) / frames).max(0) as usize;
        Ok(Box::new((first..slots.len()).map(move |index| {
            // A lost packet is one byte, at which the decoder fails and so forgets its borrowed bits.
            let mut bytes = &[0][..];
            if let Slot::Whole(offset) | Slot::Starved(offset) = slots[index] {
                let header = Header::parse(window.at(offset, 4)?);
                bytes = window.at(offset, header.map_or(1, Header::length))?;
            }
            Ok(Packet::new(
                track,
                (index as i64 * frames - delay).into(),
                (frames as u64).into(),
                bytes,
            ))
        })))
    }
}

pub(super) fn open(file: File) -> io::Result<Opened> {
    let track = codec::audio_track(&*codec::probe(&file)?)?;
    let (rate, channels) = codec::rate_and_channels(&track);
    let (frames, delay) =
        (if rate < 32_000 { 576 } else { 1152 }, i64::from(track.delay.unwrap_or(0)));
    // The stated length is exact only where the encoder also noted its delay.
    let stated = track.num_frames.filter(|_| track.delay.is_some());
    let padded = stated.map(|stated| stated + delay as u64 + u64::from(track.padding.unwrap_or(0)));
    let found = walk::walk(&mut Window::new(&file)?, (rate as usize, channels))?;
    let (slots, certain) = walk::restore(&found, padded.map(|padded| padded / frames as u64));

    let time = |index: usize| index as i64 * frames - delay;
    let lost = (0..slots.len()).filter(|&index| !matches!(slots[index], Slot::Whole(_)));
    let lost = lost.map(|index| time(index)..time(index + 1)).collect();
    let end = time(slots.len());
    let exact = stated.filter(|&stated| (0..=PADDING).contains(&(end - stated as i64)));
    let mp3 = Mp3 { file, track: track.id, slots: slots.into(), frames, delay };
    let mut opened =
        codec::open(mp3, Format::Mp3, &track, 0..exact.map_or(end, |end| end as i64), lost)?;
    let held = opened.info.frames.unwrap_or(0);
    if !certain {
        opened
            .info
            .warnings
            .push("the length of the damage is not known, so times after it are estimates".into());
    } else if let (Some(stated), None) = (stated, exact) {
        opened.info.warnings.push(recovery_warning(stated, held));
    }
    Ok(opened)
}
