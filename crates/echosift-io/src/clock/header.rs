//! The times that headers and recorders' logs hold.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use regex_lite::Regex;

use super::zone;
use crate::limits;

/// The parts of a header that tell the time.
#[derive(Default)]
pub(crate) struct HeaderClock {
    /// The first frame and the start of each HARP block.
    pub blocks: Vec<(u64, DateTime)>,
    /// The content of a `bext` chunk.
    pub broadcast: Vec<u8>,
    /// The text of an `INFO` list.
    pub comment: String,
}

impl HeaderClock {
    /// The origination date and time of EBU Tech 3285, in which any separator is allowed.
    pub(super) fn broadcast_time(&self, rate: f64) -> Option<DateTime> {
        let fields = self.broadcast.get(320..346)?;
        let number = |at: usize, length: usize| {
            str::from_utf8(&fields[at..at + length]).ok()?.parse::<u16>().ok()
        };
        let part = |at| number(at, 2).map(|part| part as i8);
        // A recorder whose clock was never set counts from 1970.
        let date =
            Date::new(number(0, 4).filter(|year| *year > 1970)? as i16, part(5)?, part(8)?).ok()?;
        let time = date.to_datetime(Time::new(part(10)?, part(13)?, part(16)?, 0).ok()?);
        // The count of samples since midnight is finer, but may be an editor's timeline instead.
        let samples = u64::from_le_bytes(*fields.last_chunk()?);
        let since_midnight = SignedDuration::try_from_secs_f64(samples as f64 / rate);
        let fine = since_midnight.and_then(|elapsed| DateTime::from(date).checked_add(elapsed));
        Some(fine.ok().filter(|fine| fine.duration_until(time).abs().as_secs() < 2).unwrap_or(time))
    }

    /// An AudioMoth's `Recorded at 12:00:00 01/03/2024 (UTC-5)`.
    pub(super) fn comment_time(&self) -> Option<(DateTime, TimeZone)> {
        let (_, rest) = self.comment.split_once("Recorded at ")?;
        let (time, rest) = rest.split_once(" (")?;
        let time = DateTime::strptime("%H:%M:%S %d/%m/%Y", time).ok()?;
        Some((time, zone::fixed(rest.split_once(')')?.0)?))
    }
}

/// The zone of a SoundTrap's name, which may be in local time, from the UTC in the log beside it.
pub(super) fn logged_zone(recording: &Path, named: DateTime) -> Option<TimeZone> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"SamplingStartTimeUTC="([^"]+)""#).expect("it is valid"));
    let mut log = Vec::new();
    let file = File::open(recording.with_extension("log.xml")).ok()?;
    file.take(limits::HEADER_BYTES).read_to_end(&mut log).ok()?;
    let utc: DateTime = START.captures(&String::from_utf8_lossy(&log))?[1].parse().ok()?;
    let ahead = utc.duration_until(named).as_secs_f64();
    let quarter_hours = (ahead / 900.0).round();
    let is_zone = (ahead - 900.0 * quarter_hours).abs() < 60.0 && quarter_hours.abs() <= 56.0;
    is_zone.then(|| Offset::from_seconds(900 * quarter_hours as i32).ok().map(TimeZone::fixed))?
}
