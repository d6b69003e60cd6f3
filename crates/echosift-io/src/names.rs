//! The names of recordings, as tables spell them.

use std::fmt::Write;
use std::path::{Path, PathBuf};

/// A path as text from which [`Locator`](crate::Locator) finds it again. If it is not UTF-8, each
/// stray byte and each `%` is spelled as in a URL.
pub fn name_of(path: &Path) -> String {
    match path.to_str() {
        Some(text) => text.into(),
        None => escaped(path.as_os_str().as_encoded_bytes()),
    }
}

/// `bytes` as UTF-8 with no control character.
pub(crate) fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    let escape = |text: &mut String, byte: u8| write!(text, "%{byte:02X}").expect("it has room");
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter == '%' || letter.is_ascii_control() {
                true => escape(&mut text, letter as u8),
                false => text.push(letter),
            }
        }
        chunk.invalid().iter().for_each(|byte| escape(&mut text, *byte));
    }
    text
}

/// The path that `name` stands for, if it was [escaped].
pub(crate) fn unescaped(name: &str) -> Option<PathBuf> {
    let (first, rest) = name.split_once('%')?;
    let mut bytes = first.as_bytes().to_vec();
    for part in rest.split('%') {
        let (digits, plain) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(plain.bytes());
    }
    #[cfg(unix)]
    return Some(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into());
    #[cfg(not(unix))]
    String::from_utf8(bytes).ok().map(PathBuf::from)
}

/// A recording's name in parts, whichever computer wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameParts<'a> {
    /// Its folders, outermost first, and then its file's name without the extension.
    pub parts: Vec<&'a str>,
    /// Its extension, with the dot. The digits of `5783.240301120000` are none.
    pub extension: &'a str,
    /// Whether it starts from the root of a disk.
    pub absolute: bool,
}

impl<'a> NameParts<'a> {
    /// Splits `name` at slashes of either kind.
    pub fn of(name: &'a str) -> Self {
        let is_extension = |text: &str| {
            (2..=4).contains(&text.len())
                && text.starts_with(|letter: char| letter.is_ascii_alphabetic())
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        };
        let dot = name.rfind('.').filter(|dot| is_extension(&name[dot + 1..]));
        let (rest, extension) = name.split_at(dot.unwrap_or(name.len()));
        let parts = rest.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | ".."));
        let absolute = matches!(name.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
        Self { parts: parts.collect(), extension, absolute }
    }

    /// The file's name without its folders and extension.
    pub fn stem(&self) -> &'a str {
        self.parts.last().copied().unwrap_or_default()
    }

    /// Whether one of the two paths is the end of the other, whatever their extensions.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.parts.ends_with(&other.parts) || other.parts.ends_with(&self.parts)
    }
}
