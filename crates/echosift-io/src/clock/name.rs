//! The start time in a file's name.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::{self, DateTime};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use regex_lite::{Captures, Regex};

use super::zone;

/// A time that a name spells.
pub(super) struct Named {
    pub time: DateTime,
    /// Its zone, if the name says.
    pub zone: Option<TimeZone>,
    /// The bytes of the name that change from file to file.
    pub span: Range<usize>,
}

/// The recorders' spellings, the least mistakable first.
static CONVENTIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    const YEAR: &str = r"(19[5-9]\d|20\d\d)";
    // After `_`, only three digits are milliseconds. Digits before a word, as in `.6ch`, are none.
    const FRACTION: &str = r"(?:\.(\d{1,9})|_(\d{3}))(?:$|[Z_. +-])";
    [
        // AMAR, icListen, PAMGuard, AudioMoth, NRS: 20190604T182000.116Z, 20090329_121500
        format!(r"(?:^|\D)({YEAR}(\d\d)(\d\d)[T_. -]?(\d\d)(\d\d)(\d\d)(?:{FRACTION}|$|\D))"),
        // RTSYS and ISO 8601: 2021-10-11_13-11-09
        format!(r"(?:^|\D)({YEAR}[_.-](\d\d)[_.-](\d\d)(?:[T_ -]|_HMS_)(\d\d)[_.:h-]?(\d\d)[_.:m-]?(\d\d)(?:{FRACTION}|$|\D))"),
        // SoundTrap: 67416073.210610033655
        r"\d\.(([0-4]\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d))(?:$|\D)".into(),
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

/// The zone that directly follows the time, or else is a word of the name.
fn zone_of(name: &str, span: &Range<usize>) -> Option<TimeZone> {
    static SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(Z|[+-](?:0\d|1[0-4]):?(?:00|30|45))(?:$|[^A-Za-z0-9])").expect("it is valid")
    });
    // Only in ISO 8601's spelling is a hyphen a sign. Elsewhere it may lead a serial number.
    let signed =
        |suffix: &Captures<'_>| !suffix[1].starts_with('-') || name[span.clone()].contains('T');
    if let Some(suffix) = SUFFIX.captures(&name[span.end..]).filter(signed) {
        return zone::fixed(&suffix[1]);
    }
    let rest = [&name[..span.start], &name[span.end..]];
    let mut words = rest.into_iter().flat_map(|part| part.split(['_', '.', ' ', '(', ')']));
    words.find_map(|word| {
        // A hyphen may be the sign in `UTC-5`, or may part words.
        let word = word.trim_matches('-');
        let offset = word
            .find("UTC")
            .or(word.find("GMT"))
            .filter(|at| *at == 0 || word[..*at].ends_with('-'));
        let mut candidates = offset.map(|at| &word[at..]).into_iter().chain(word.split('-'));
        candidates.find_map(|text| {
            text.starts_with(|c: char| c.is_ascii_uppercase() && c != 'Z')
                .then(|| zone::fixed(text))?
        })
    })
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
            let mut span = span_of(&parts);
            if let Some(time) = time_of(&parts) {
                // A second time is the file's end.
                let next =
                    convention.captures_at(stem, span.end).filter(|next| time_of(next).is_some());
                let zone = zone_of(stem, &span);
                span.end = next.map_or(span.end, |next| span_of(&next).end);
                return Some(Named { time, zone, span });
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
    Some(Named { time, zone: Some(TimeZone::UTC), span: 0..8 })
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
        Some(Named { time, zone: zone.or_else(|| zone_of(name, &span)), span })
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
