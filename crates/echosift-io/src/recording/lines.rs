//! The lines of a text file of any size.

use std::fs::File;
use std::io::{self, Read};

use encoding_rs::{Decoder, UTF_8};

use crate::error::refuse;
use crate::limits;

const BLOCK_BYTES: usize = 1 << 16;
/// The longest first.
const ENDINGS: [&str; 4] = ["\r\r\n", "\r\n", "\r", "\n"];

/// Reads lines that end in LF, CRLF or CR, in UTF-8 or in what a byte order mark says. CR CR LF,
/// which is CRLF after Windows' text mode, is one ending too.
pub(super) struct Lines {
    file: File,
    decoder: Decoder,
    text: String,
    /// Where the next line starts in `text`.
    start: usize,
    number: u64,
    ended: bool,
}

impl Lines {
    pub fn new(file: File) -> Self {
        Self {
            file,
            decoder: UTF_8.new_decoder(),
            text: String::new(),
            start: 0,
            number: 0,
            ended: false,
        }
    }

    /// The next line, with its number.
    pub fn next(&mut self) -> io::Result<Option<(u64, &str)>> {
        let mut searched = self.start;
        loop {
            let found = self.text.as_bytes()[searched..]
                .iter()
                .position(|byte| matches!(byte, b'\n' | b'\r'));
            match found.map(|at| searched + at).or(self.ended.then_some(self.text.len())) {
                Some(_) if self.ended && self.start == self.text.len() => return Ok(None),
                // An ending is judged only once all of it may be in view.
                Some(end) if self.ended || end + ENDINGS[0].len() <= self.text.len() => {
                    let ending = ENDINGS.iter().find(|it| self.text[end..].starts_with(**it));
                    let start =
                        std::mem::replace(&mut self.start, end + ending.map_or(0, |it| it.len()));
                    self.number += 1;
                    return Ok(Some((self.number, &self.text[start..end])));
                }
                end => {
                    searched = end.unwrap_or(self.text.len()) - self.start;
                    self.text.drain(..std::mem::take(&mut self.start));
                    self.refill()?;
                }
            }
        }
    }

    fn refill(&mut self) -> io::Result<()> {
        if self.text.len() as u64 > limits::LINE_BYTES {
            refuse!(
                "line {} is longer than the limit of {} MiB",
                self.number + 1,
                limits::LINE_BYTES >> 20
            );
        }
        let mut bytes = Vec::with_capacity(BLOCK_BYTES);
        self.ended = (&mut self.file).take(BLOCK_BYTES as u64).read_to_end(&mut bytes)? == 0;
        // A byte that is not text grows to the three of a replacement character.
        self.text.reserve(3 * bytes.len() + 16);
        let _ = self.decoder.decode_to_string(&bytes, &mut self.text, self.ended);
        Ok(())
    }
}
