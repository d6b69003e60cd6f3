//! The start time in a file's name.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::{self, DateTime};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use regex_lite::{Captures, Regex};

use super::zone;
use crate::{Message, message};

/// A time that a name spells.
pub(super) struct Named {
    pub time: DateTime,
    /// Its zone, if the name says.
    pub zone: Option<TimeZone>,
    /// What else the name could mean.
    pub doubt: Option<Message>,
    /// The bytes of the name that change from file to file.
    pub span: Range<usize>,
}

/// The recorders' spellings, the least mistakable first.
static CONVENTIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    const YEAR: &str = r"(19[5-9]\d|20\d\d)";
    // After `_`, only three digits are milliseconds. Digits before a word, as in `.6ch`, are none.
    const FRACTION: &str = r"(?:\.(\d{1,9})|_(\d{3}))(?:$|[ZzUG_. +−-])";
    [
        // AMAR, icListen, PAMGuard, AudioMoth, NRS: 20190604T182000.116Z, 20090329_121500
        // A Song Meter whose clock is set by GPS: 20161023$195550
        format!(r"(?:^|\D)({YEAR}(\d\d)(\d\d)[T_. $-]?(\d\d)(\d\d)(\d\d)(?:{FRACTION}|$|\D))"),
        // RTSYS and ISO 8601: 2021-10-11_13-11-09
        format!(r"(?:^|\D)({YEAR}[_.-](\d\d)[_.-](\d\d)(?:[T_ -]|_HMS_)(\d\d)[_.:h-]?(\d\d)[_.:m-]?(\d\d)(?:{FRACTION}|$|\D))"),
        // SoundTrap: 67416073.210610033655, and in SanctSound's archive 671399971_181115000002
        r"(?:\d\.|\d{9}_|(?i:SanctSound)_\w+_)(([0-4]\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d))(?:$|\D)".into(),
        // HARP: 100228_022115
        r"(?:^|[_.-])(([0-4]\d)(\d\d)(\d\d)[_-](\d\d)(\d\d)(\d\d))(?:$|[_.-])".into(),
    ]
    .iter()
    .map(|pattern| Regex::new(pattern).expect("it is valid"))
    .collect()
});

fn span_of(parts: &Captures<'_>) -> Range<usize> {
    let mut numbers = parts.iter().skip(2).flatten();
    let start = numbers.next().map_or(0, |year| year.start());
    start..numbers.last().map_or(start, |last| last.end())
}

fn time_of(parts: &Captures<'_>) -> Option<DateTime> {
    let part = |index: usize| parts[index].parse::<i8>().ok();
    let year: i16 = parts[2].parse().ok()?;
    let year = if year < 100 { 2000 + year } else { year };
    let minute = DateTime::new(year, part(3)?, part(4)?, part(5)?, part(6)?, 0, 0).ok()?;
    // Some recorders round 59.5 s up to second 60, which is the start of the next minute.
    let second = part(7).filter(|second| *second <= 60)?;
    let fraction = parts.get(8).or(parts.get(9)).map_or("", |digits| digits.as_str());
    let nanoseconds = format!("{fraction:0<9}").parse().ok()?;
    minute.checked_add(SignedDuration::new(second.into(), nanoseconds)).ok()
}

/// The zone that directly follows a time, with a doubt if it could be a counter instead.
fn zone_after(time: &str, rest: &str) -> Option<(TimeZone, Option<Message>)> {
    let text = rest.strip_prefix(['_', ' ']).unwrap_or(rest);
    let ends_word = |after: &str| !after.starts_with(|next: char| next.is_ascii_alphanumeric());
    if rest.strip_prefix(['Z', 'z']).is_some_and(ends_word) {
        return Some((TimeZone::UTC, None));
    }
    let (spelling, zone) = zone::leading_offset(text)?;
    // Outside ISO 8601, a hyphen and hours alone look like the number of a part or a channel.
    if !rest.starts_with('-') || time.contains('T') || spelling.len() > "-000".len() {
        return Some((zone, None));
    }
    let parted_by_hyphens = time.contains('-') && !time.contains(['_', ' ']);
    let counts = spelling.len() != 3 || spelling < "-03" || parted_by_hyphens;
    let doubt = message![
        format!("the {spelling} in its name is taken for its offset from UTC; "),
        "if it is not, give a `clock_pattern` that ends with the hyphen"
    ];
    (!counts).then_some((zone, Some(doubt)))
}

/// The zone that a word of `text` names.
fn zone_among(text: &str) -> Option<TimeZone> {
    let parts_words = |mark: char| !mark.is_alphanumeric();
    let starts = text.match_indices(parts_words).map(|(at, mark)| at + mark.len());
    [0].into_iter().chain(starts).map(|start| &text[start..]).find_map(|rest| {
        let word = rest.split(parts_words).next().filter(|word| *word != "Z")?;
        word.starts_with(char::is_alphabetic)
            .then(|| zone::leading_offset(rest).map(|(_, zone)| zone).or(zone::fixed(word)))?
    })
}

impl Named {
    /// The time that `name` spells from the start of `span` to `first_end`, in the name's zone.
    fn new(time: DateTime, name: &str, span: Range<usize>, first_end: usize) -> Self {
        let after = |end: usize| zone_after(&name[span.start..first_end], &name[end..]);
        let (zone, doubt) = after(first_end).or_else(|| after(span.end)).unzip();
        let words = [&name[..span.start], &name[first_end..]];
        let zone = zone.or_else(|| words.into_iter().find_map(zone_among));
        Self { time, zone, doubt: doubt.flatten(), span }
    }
}

/// The time in a name, without its extension, that follows a recorder's convention.
pub(super) fn by_convention(stem: &str) -> Option<Named> {
    if stem.bytes().filter(u8::is_ascii_digit).count() < 12 {
        return unix_hexadecimal(stem);
    }
    CONVENTIONS.iter().find_map(|convention| {
        let mut from = 0;
        // A serial number may look like the start of a time, so matches may overlap.
        while let Some(parts) = convention.captures_at(stem, from) {
            let span = span_of(&parts);
            if let Some(time) = time_of(&parts) {
                // A second time is the file's end.
                let next =
                    convention.captures_at(stem, span.end).filter(|next| time_of(next).is_some());
                let end = next.map_or(span.end, |next| span_of(&next).end);
                return Some(Named::new(time, stem, span.start..end, span.end));
            }
            from = span.start + 1;
        }
        None
    })
}

/// An early AudioMoth's name. Eight decimal digits are more likely a date or a serial number.
fn unix_hexadecimal(stem: &str) -> Option<Named> {
    const YEARS_2016_TO_2030: Range<i64> = 1_451_606_400..1_924_992_000;
    let shaped = stem.len() == 8
        && stem.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F'))
        && stem.bytes().any(|byte| byte.is_ascii_uppercase());
    let seconds = i64::from_str_radix(stem, 16)
        .ok()
        .filter(|seconds| shaped && YEARS_2016_TO_2030.contains(seconds))?;
    let time = TimeZone::UTC.to_datetime(Timestamp::from_second(seconds).ok()?);
    Some(Named { time, zone: Some(TimeZone::UTC), doubt: None, span: 0..8 })
}

/// The first place in `name` where the user's `pattern` reads a time.
pub(super) fn by_pattern(name: &str, pattern: &str) -> Option<Named> {
    let inside_number = |at: usize| {
        at > 0
            && name.as_bytes()[at - 1..].iter().take(2).filter(|byte| byte.is_ascii_digit()).count()
                == 2
    };
    name.char_indices().filter(|(start, _)| !inside_number(*start)).find_map(|(start, _)| {
        let (parts, length) = BrokenDownTime::parse_prefix(pattern, &name[start..]).ok()?;
        let span = start..start + length;
        if inside_number(span.end) || !name.is_char_boundary(span.end) {
            return None;
        }
        let (time, zone) = match parts.timestamp() {
            Some(instant) => (TimeZone::UTC.to_datetime(instant), Some(TimeZone::UTC)),
            None => (parts.to_datetime().ok()?, parts.offset().map(TimeZone::fixed)),
        };
        Some(match zone {
            Some(_) => Named { time, zone, doubt: None, span },
            None => Named::new(time, name, span.clone(), span.end),
        })
    })
}

/// Checks that a pattern can spell a date, and read it back.
pub(crate) fn check_pattern(pattern: &str) -> Result<(), String> {
    let example = civil::date(2024, 11, 23).at(14, 35, 46, 789_000_000);
    let spelled =
        TimeZone::UTC.to_zoned_datetime(example).and_then(|time| strtime::format(pattern, &time));
    match spelled.ok().and_then(|name| by_pattern(&name, pattern)) {
        Some(named) if named.time.date() == example.date() => Ok(()),
        _ => Err(format!(
            "the clock pattern {pattern:?} does not spell a date; an example is %Y%m%d_%H%M%S"
        )),
    }
}
