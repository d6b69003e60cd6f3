//! Time zones, as options and file names spell them.

use std::sync::LazyLock;

use jiff::tz::{Offset, TimeZone};
use regex_lite::Regex;

/// Abbreviations that have one meaning, with their hours east of UTC. `CST`, `BST`, `IST` and
/// `AST` each have several.
const ABBREVIATIONS: [(&str, i8); 19] = [
    ("EST", -5),
    ("EDT", -4),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("AKST", -9),
    ("AKDT", -8),
    ("HST", -10),
    ("ADT", -3),
    ("CET", 1),
    ("CEST", 2),
    ("JST", 9),
    ("AWST", 8),
    ("AEST", 10),
    ("AEDT", 11),
    ("NZST", 12),
    ("NZDT", 13),
];

/// The offsets in civil use that are not whole hours, in minutes east of UTC.
const ODD_OFFSETS: [i32; 15] =
    [-570, -270, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 690, 765, 825];

/// A zone such as `Z`, `EST`, `UTCm5`, `GMT+10`, `UTC+5.5` or `-03:30`.
pub(super) fn fixed(text: &str) -> Option<TimeZone> {
    if matches!(text, "Z" | "UTC" | "GMT") {
        return Some(TimeZone::UTC);
    }
    match ABBREVIATIONS.iter().find(|(name, _)| *name == text) {
        Some((_, hours)) => east(60 * i32::from(*hours)),
        None => east(offset_minutes(text)?),
    }
}

/// The zone that is so many minutes east of UTC.
pub(super) fn east(minutes: i32) -> Option<TimeZone> {
    let offset = Offset::from_seconds(60 * minutes).ok()?;
    (minutes.abs() <= 14 * 60).then(|| TimeZone::fixed(offset))
}

/// The minutes east of UTC that an offset spells. Windows allows no colon in a name, so other marks
/// may stand for it.
fn offset_minutes(text: &str) -> Option<i32> {
    static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
        let sign = r"(?:(?:UTC|GMT)[ _]?([mp+−-])|([+−-]))";
        let pattern = format!(r"(?i)^{sign}(\d\d?)(?:[:_.h-]?([0-5]\d)|\.(5|75))?$");
        Regex::new(&pattern).expect("it is valid")
    });
    let parts = OFFSET.captures(text)?;
    let number = |index| parts.get(index).and_then(|part| part.as_str().parse().ok()).unwrap_or(0);
    let fraction = parts.get(5).map_or(0, |digits| if digits.as_str() == "5" { 30 } else { 45 });
    let minutes: i32 = 60 * number(3) + number(4) + fraction;
    let eastwards = matches!(parts.get(1).or(parts.get(2))?.as_str(), "p" | "P" | "+");
    Some(if eastwards { minutes } else { -minutes })
}

/// The longest offset in civil use that `text` starts with, and its spelling. Any other signed
/// number, as in `-0042`, is a serial number.
pub(super) fn leading_offset(text: &str) -> Option<(&str, TimeZone)> {
    const LONGEST: usize = "UTC_−05:00".len();
    (2..=LONGEST.min(text.len())).rev().find_map(|length| {
        let (spelling, rest) = text.split_at_checked(length)?;
        let minutes = offset_minutes(spelling)?;
        let civil = minutes % 60 == 0 && minutes >= -12 * 60 || ODD_OFFSETS.contains(&minutes);
        let whole = !rest.starts_with(|next: char| next.is_ascii_alphanumeric());
        Some((spelling, east(minutes).filter(|_| civil && whole)?))
    })
}

/// The zone that the user named.
pub fn zone(text: &str) -> Result<TimeZone, String> {
    let known =
        fixed(text).or_else(|| fixed(&text.to_uppercase())).or_else(|| TimeZone::get(text).ok());
    known.ok_or_else(|| {
        format!("{text:?} is no time zone; give one such as UTC, -05:00 or America/Halifax")
    })
}
