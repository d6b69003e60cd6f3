//! The times that headers and recorders' logs hold.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use regex_lite::Regex;

use super::{ClockSource, zone};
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
    /// The timestamp of a `guan` chunk.
    pub guano: String,
    /// The timestamp of a `wamd` chunk.
    pub wamd: String,
}

/// The start that a header gives, with its zone if it states one.
pub(super) struct Stamp {
    pub source: ClockSource,
    pub time: DateTime,
    pub zone: Option<TimeZone>,
}

impl Stamp {
    /// The zone in which `time` is this same start, to a minute.
    pub fn zone_of(&self, time: DateTime) -> Option<TimeZone> {
        let zone = self.zone.clone()?;
        let utc = TimeZone::UTC.to_datetime(zone.to_timestamp(self.time).ok()?);
        let agrees = |own: &DateTime| own.duration_until(time).abs().as_secs() < 60;
        let readings = [(self.time, zone), (utc, TimeZone::UTC)];
        readings.into_iter().find(|(own, _)| agrees(own)).map(|(_, zone)| zone)
    }
}

/// An ISO 8601 time. Recorders also write a space for its `T`, and offsets such as `-4:00`.
fn timestamp(text: &str) -> Option<(DateTime, Option<TimeZone>)> {
    let date = "2024-03-01".len();
    let end = text.get(date..)?.find(['Z', '+', '-']).map_or(text.len(), |at| date + at);
    let (time, offset) = text.split_at(end);
    let zone = if offset.is_empty() { None } else { Some(zone::fixed(offset)?) };
    Some((time.trim().parse().ok().filter(|_| end > date)?, zone))
}

impl HeaderClock {
    /// The starts that the header gives, the most trusted first.
    pub(super) fn stamps(&self, rate: f64) -> Vec<Stamp> {
        let found = [
            (ClockSource::Guano, timestamp(&self.guano)),
            (ClockSource::Wamd, timestamp(&self.wamd)),
            (ClockSource::Comment, self.comment_time().map(|(time, zone)| (time, Some(zone)))),
            (ClockSource::Bext, self.broadcast_time(rate).map(|time| (time, None))),
        ];
        let stamps = found
            .into_iter()
            .filter_map(|(source, found)| found.map(|(time, zone)| Stamp { source, time, zone }));
        // A recorder whose clock was never set counts from 1970.
        stamps.filter(|stamp| stamp.time.year() > 1970).collect()
    }

    /// The origination date and time of EBU Tech 3285, in which any separator is allowed.
    fn broadcast_time(&self, rate: f64) -> Option<DateTime> {
        let fields = self.broadcast.get(320..346)?;
        let number = |at: usize, length: usize| {
            str::from_utf8(&fields[at..at + length]).ok()?.parse::<u16>().ok()
        };
        let part = |at| number(at, 2).map(|part| part as i8);
        let date = Date::new(number(0, 4)? as i16, part(5)?, part(8)?).ok()?;
        let time = date.to_datetime(Time::new(part(10)?, part(13)?, part(16)?, 0).ok()?);
        // The count of samples since midnight is finer, but may be an editor's timeline instead.
        let samples = u64::from_le_bytes(*fields.last_chunk()?);
        let since_midnight = SignedDuration::try_from_secs_f64(samples as f64 / rate);
        let fine = since_midnight.and_then(|elapsed| DateTime::from(date).checked_add(elapsed));
        Some(fine.ok().filter(|fine| fine.duration_until(time).abs().as_secs() < 2).unwrap_or(time))
    }

    /// An AudioMoth's `Recorded at 12:00:00 01/03/2024 (UTC-5)`.
    fn comment_time(&self) -> Option<(DateTime, TimeZone)> {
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
    let log = String::from_utf8_lossy(&log);
    logged_times(&START.captures(&log)?[1]).into_iter().find_map(|utc| {
        let ahead = utc.duration_until(named).as_secs_f64();
        let quarter_hours = (ahead / 900.0).round();
        let is_zone = (ahead - 900.0 * quarter_hours).abs() < 60.0 && quarter_hours.abs() <= 56.0;
        is_zone.then(|| zone::east(15 * quarter_hours as i32))?
    })
}

/// Each time that `text` may spell. SoundTrap Host has written both ISO 8601 and its computer's own
/// style, such as `3/1/2024 2:00:00 PM`; the recording's name tells the day from the month.
fn logged_times(text: &str) -> Vec<DateTime> {
    let numbers = text.split(|mark: char| !mark.is_ascii_digit());
    let numbers: Vec<i16> = numbers.filter_map(|digits| digits.parse().ok()).collect();
    let [a, b, c, hour, minute, second, ..] = numbers[..] else { return Vec::new() };
    let hour = match text.to_lowercase() {
        text if text.contains('p') => hour % 12 + 12,
        text if text.contains('a') => hour % 12,
        _ => hour,
    };
    let time = |[year, month, day]: [i16; 3]| {
        let [month, day, hour, minute, second] =
            [month, day, hour, minute, second].map(|part| i8::try_from(part).ok());
        DateTime::new(year, month?, day?, hour?, minute?, second?, 0).ok()
    };
    [[a, b, c], [c, a, b], [c, b, a]].into_iter().filter_map(time).collect()
}
