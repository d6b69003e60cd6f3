//! Where stored numbers lie: in the file itself, or in an unpacked copy that all readers share.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// Bytes that can be read at any offset.
pub(super) trait Store: Send {
    /// Fills `buffer` from `offset`, and gives fewer bytes only at the end.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    /// Up to `length` bytes, which the caller has held to a limit.
    fn bytes_at(&mut self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let filled = self.read_at(offset, &mut bytes)?;
        bytes.truncate(filled);
        Ok(bytes)
    }
}

impl Store for File {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.seek(SeekFrom::Start(offset))?;
        fill(self, buffer)
    }
}

/// A file from some offset on, as when a tag stands before the recording.
pub(super) struct Tail {
    pub file: File,
    pub start: u64,
}

impl Store for Tail {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(self.start + offset, buffer)
    }
}

/// A file that is looked at a few bytes at a time, mostly forwards.
pub(super) struct Window {
    file: File,
    start: u64,
    bytes: Vec<u8>,
    /// Whether the file ends where `bytes` does.
    at_end: bool,
}

impl Window {
    pub fn new(file: &File) -> io::Result<Self> {
        Ok(Self { file: file.try_clone()?, start: 0, bytes: Vec::new(), at_end: false })
    }

    /// `length` bytes from `offset`, and fewer only at the end.
    pub fn at(&mut self, offset: u64, length: usize) -> io::Result<&[u8]> {
        let end = self.start + self.bytes.len() as u64;
        if offset < self.start || (offset + length as u64 > end && !self.at_end) {
            let wanted = length + (1 << 16);
            (self.start, self.bytes) = (offset, self.file.bytes_at(offset, wanted)?);
            self.at_end = self.bytes.len() < wanted;
        }
        let rest = self.bytes.get((offset - self.start) as usize..).unwrap_or_default();
        Ok(&rest[..length.min(rest.len())])
    }
}

/// Reads until `buffer` is full or the input ends.
pub(super) fn fill(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// The unsigned integer in `length` bytes at `offset`.
pub(super) fn integer(bytes: &[u8], offset: usize, length: usize, big: bool) -> io::Result<u64> {
    let field = bytes.get(offset..offset + length).ok_or(io::ErrorKind::UnexpectedEof)?;
    let push = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
    Ok(if big { field.iter().fold(0, push) } else { field.iter().rev().fold(0, push) })
}
