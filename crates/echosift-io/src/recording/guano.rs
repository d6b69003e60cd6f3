//! GUANO metadata, and the `wamd` chunk that Wildlife Acoustics' recorders write beside or instead.

use super::store::integer;

fn trim(text: &str) -> &str {
    text.trim_matches(|mark: char| mark.is_whitespace() || mark == '\0')
}

/// The value of a field in the text of a `guan` chunk, which has a `key: value` on each line.
pub(super) fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(found, _)| trim(found) == key).map(|(_, value)| trim(value))
}

/// The start in a `wamd` chunk, whose fields each have a 16-bit key, a 32-bit size and a value.
pub(super) fn wamd_timestamp(mut chunk: &[u8]) -> Option<String> {
    const TIMESTAMP: u64 = 5;
    loop {
        let (key, size) = (integer(chunk, 0, 2, false).ok()?, integer(chunk, 2, 4, false).ok()?);
        let (value, rest) = chunk[6..].split_at_checked(size as usize)?;
        if key == TIMESTAMP {
            return Some(trim(&String::from_utf8_lossy(value)).into());
        }
        chunk = rest;
    }
}
