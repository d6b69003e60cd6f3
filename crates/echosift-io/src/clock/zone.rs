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

/// A zone such as `Z`, `EST`, `UTCm5`, `GMT+10` or `-03:30`.
pub(super) fn fixed(text: &str) -> Option<TimeZone> {
    static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(?:UTC|GMT)([mp+-])|([+-]))(\d\d?)(?::?([0-5]\d))?$").expect("it is valid")
    });
    if matches!(text, "Z" | "UTC" | "GMT") {
        return Some(TimeZone::UTC);
    }
    if let Some((_, hours)) = ABBREVIATIONS.iter().find(|(name, _)| *name == text) {
        return Some(TimeZone::fixed(Offset::constant(*hours)));
    }
    let parts = OFFSET.captures(text)?;
    let number = |index| parts.get(index).and_then(|part| part.as_str().parse().ok()).unwrap_or(0);
    let minutes: i32 = 60 * number(3) + number(4);
    let west = matches!(parts.get(1).or(parts.get(2))?.as_str(), "m" | "-");
    let offset = Offset::from_seconds(if west { -60 } else { 60 } * minutes).ok()?;
    (minutes <= 14 * 60).then(|| TimeZone::fixed(offset))
}

/// The zone that the user named.
pub fn zone(text: &str) -> Result<TimeZone, String> {
    let known =
        fixed(text).or_else(|| fixed(&text.to_uppercase())).or_else(|| TimeZone::get(text).ok());
    known.ok_or_else(|| {
        format!("{text:?} is no time zone; give one such as UTC, -05:00 or America/Halifax")
    })
}
