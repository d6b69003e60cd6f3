//! When a recording was made, from its name or its header. A time is never invented.

mod header;
mod name;
mod zone;

use std::fmt;
use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub(crate) use header::HeaderClock;
pub(crate) use name::check_pattern;
pub use zone::zone;

use crate::{Message, ReadOptions};

/// A part of a recording that has no gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    /// Its first frame in the file.
    pub first_frame: u64,
    /// The time of that frame.
    pub start: Timestamp,
}

impl Stretch {
    fn at(&self, frame: u64, rate: f64) -> Timestamp {
        let elapsed = SignedDuration::try_from_secs_f64((frame - self.first_frame) as f64 / rate);
        elapsed.and_then(|elapsed| self.start.checked_add(elapsed)).unwrap_or(Timestamp::MAX)
    }
}

/// Where a recording's time was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClockSource {
    /// The file's name.
    Name,
    /// A HARP header.
    Harp,
    /// A Broadcast WAV header.
    Bext,
    /// An AudioMoth's comment.
    Comment,
    /// GUANO metadata.
    Guano,
    /// Wildlife Acoustics' metadata.
    Wamd,
}

impl fmt::Display for ClockSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The time of each frame of a recording.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock {
    /// In order, the first at frame 0. There is more than one where a HARP file has gaps.
    pub stretches: Vec<Stretch>,
    /// Whether UTC was assumed, since nothing named the zone.
    pub zone_assumed: bool,
    /// Where the time was found.
    pub source: ClockSource,
    /// The file's name without its time and extension, which tells recorders apart.
    pub series: String,
}

impl Clock {
    /// The time of `frame`.
    pub fn at(&self, frame: u64, rate: f64) -> Timestamp {
        let after = self.stretches.partition_point(|stretch| stretch.first_frame <= frame);
        self.stretches[after - 1].at(frame, rate)
    }
}

/// HARP blocks are dated to the millisecond, so a smaller step between two is no gap.
const HARP_TOLERANCE: SignedDuration = SignedDuration::from_micros(1500);

pub(crate) fn find(
    path: &Path,
    header: &HeaderClock,
    rate: f64,
    options: &ReadOptions,
    warnings: &mut Vec<Message>,
) -> Option<Clock> {
    let file_name = path.file_name()?.to_string_lossy();
    let stem = path.file_stem()?.to_string_lossy();
    let patterned = options.clock_pattern.as_ref().and_then(|pattern| {
        let found = name::by_pattern(&file_name, pattern);
        if found.is_none() {
            warnings.push(format!("its name does not match the clock pattern {pattern}").into());
        }
        found
    });
    let by_pattern = patterned.is_some();
    let named =
        if options.clock_pattern.is_some() { patterned } else { name::by_convention(&stem) };
    let series = match &named {
        Some(named) => {
            [&stem[..named.span.start.min(stem.len())], stem.get(named.span.end..).unwrap_or("")]
                .concat()
        }
        None => stem.to_string(),
    };
    warnings.extend(named.as_ref().and_then(|named| named.doubt.clone()));
    let stamps = header.stamps(rate);
    let from_start = |time: DateTime| vec![(0, time)];
    // An editor that saves an excerpt keeps or resets a header's time, so the name comes first.
    let (source, blocks, stated) = match named {
        Some(named) if by_pattern && !header.blocks.is_empty() => {
            let shift = header.blocks[0].1.duration_until(named.time);
            let shifted =
                header.blocks.iter().map(|&(frame, time)| (frame, time.saturating_add(shift)));
            (ClockSource::Name, shifted.collect(), named.zone)
        }
        named if !header.blocks.is_empty() => {
            let same = named
                .filter(|named| named.time.duration_until(header.blocks[0].1).abs().as_secs() < 60);
            (ClockSource::Harp, header.blocks.clone(), same.and_then(|named| named.zone))
        }
        Some(named) => {
            let stated = named
                .zone
                .or_else(|| stamps.iter().find_map(|stamp| stamp.zone_of(named.time)))
                .or_else(|| header::logged_zone(path, named.time));
            (ClockSource::Name, from_start(named.time), stated)
        }
        None => {
            let first = stamps.first()?;
            let stated = stamps.iter().find_map(|stamp| stamp.zone_of(first.time));
            (first.source, from_start(first.time), stated)
        }
    };
    let stated = stated.or_else(|| zone(options.time_zone.as_deref()?).ok());
    let zone_assumed = stated.is_none();
    let zone = stated.unwrap_or(TimeZone::UTC);
    let mut stretches: Vec<Stretch> = Vec::new();
    for (first_frame, time) in blocks {
        let candidates = zone.to_ambiguous_timestamp(time);
        if candidates.is_ambiguous() && stretches.is_empty() {
            warnings.push(format!(
                "{time} falls in a change of daylight saving time, so its UTC may be an hour off"
            ).into());
        }
        let start = candidates.compatible().ok()?;
        let follows = |last: &Stretch| {
            last.at(first_frame, rate).duration_until(start).abs() < HARP_TOLERANCE
        };
        if !stretches.last().is_some_and(follows) {
            stretches.push(Stretch { first_frame, start });
        }
    }
    Some(Clock { stretches, zone_assumed, source, series })
}
