//! Input that can be read only once, made to look like a [`Store`].

use std::io::{self, Cursor, Read};

use super::chunks::is_name;
use super::store::{Store, fill};
use crate::error::refuse;
use crate::limits;

/// A pipe whose header is being read. What has been seen is kept, so it can be looked at again.
pub(super) struct Pipe {
    input: Box<dyn Read + Send>,
    seen: Vec<u8>,
}

impl Pipe {
    pub fn new(input: impl Read + Send + 'static) -> Self {
        Self { input: Box::new(input), seen: Vec::new() }
    }

    /// Makes the pipe start after `bytes`, which are at least all that has been seen.
    pub fn discard(&mut self, bytes: u64) -> io::Result<()> {
        let unseen = bytes.saturating_sub(std::mem::take(&mut self.seen).len() as u64);
        io::copy(&mut (&mut self.input).take(unseen), &mut io::sink()).map(drop)
    }

    /// The rest of the pipe. It ends early, at `stop`, if the name of a chunk stands there.
    pub fn samples_from(mut self, offset: u64, stop: Option<u64>) -> Flow {
        let unread = self.seen.split_off(self.seen.len().min(offset as usize));
        let position = self.seen.len() as u64;
        Flow { input: Box::new(Cursor::new(unread).chain(self.input)), position, stop }
    }
}

impl Store for Pipe {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let end = offset.saturating_add(buffer.len() as u64);
        if end > limits::HEADER_BYTES {
            refuse!("the header is longer than the limit of {} bytes", limits::HEADER_BYTES);
        }
        let missing = end.saturating_sub(self.seen.len() as u64);
        (&mut self.input).take(missing).read_to_end(&mut self.seen)?;
        self.seen.get(offset as usize..).unwrap_or_default().read(buffer)
    }
}

/// A stream that only goes forwards: what lies behind reads as empty.
pub(super) struct Flow {
    input: Box<dyn Read + Send>,
    position: u64,
    /// Where the header says that the samples end. A live recorder cannot know, and guesses.
    stop: Option<u64>,
}

impl Flow {
    pub fn new(input: impl Read + Send + 'static) -> Self {
        Self { input: Box::new(input), position: 0, stop: None }
    }
}

impl Read for Flow {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stop.take_if(|stop| *stop <= self.position).is_some() {
            let mut next = Vec::new();
            (&mut self.input).take(5).read_to_end(&mut next)?;
            let rest = std::mem::replace(&mut self.input, Box::new(io::empty()));
            // An odd number of bytes is followed by one of padding.
            let ended =
                next.len() < 5 || is_name(&next[..4]) || next[0] == 0 && is_name(&next[1..]);
            if !ended {
                self.input = Box::new(Cursor::new(next).chain(rest));
            }
        }
        let room = self.stop.map_or(u64::MAX, |stop| stop - self.position);
        let count = (&mut self.input).take(room).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Store for Flow {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(skipped) = offset.checked_sub(self.position) else { return Ok(0) };
        io::copy(&mut self.take(skipped), &mut io::sink())?;
        fill(self, buffer)
    }
}
