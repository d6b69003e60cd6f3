//! Cuts a sound into pieces, in bounded memory and without knowing its length.
//!
//! Pieces have one length, and none crosses the edge of a segment. A remainder of under half a
//! piece joins the piece before it; a sound shorter than a piece is one piece.

use std::ops::Range;

use echosift_io::{Audio, Info, Recording};

use crate::samples::{Format, Samples, append_checked};
use crate::{Error, Result};

/// The samples of a piece.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    /// The segment that it lies in.
    pub segment: u64,
    /// Its start, in seconds from the start of the source.
    pub start_s: f64,
    /// Its end.
    pub end_s: f64,
    /// Real and finite samples, as stored.
    pub audio: Audio,
}

/// A sound to be read from start to end, in bounded memory.
pub enum Sound<'a> {
    /// A recording.
    File(Box<Recording>),
    /// Samples in memory.
    Memory(&'a dyn Samples),
}

impl From<Recording> for Sound<'_> {
    fn from(recording: Recording) -> Self {
        Self::File(Box::new(recording))
    }
}

impl Sound<'_> {
    pub(super) fn format(&self) -> Format {
        match self {
            Self::File(recording) => {
                let Info { rate, channels, complex, .. } = *recording.info();
                Format { rate, channels, complex }
            }
            Self::Memory(samples) => samples.format(),
        }
    }
}

/// The pieces of a sound, in order.
pub struct Cutter<'a> {
    input: Sound<'a>,
    pub rate: f64,
    piece_s: f64,
    segment_s: Option<f64>,
    segment: u64,
    /// Those that are kept, counted from 1; all if there are none.
    chosen: Vec<usize>,
    /// The frames of the source that are not yet cut. The source may end sooner.
    left: Range<u64>,
    /// The first of those frames.
    ahead: Audio,
}

impl<'a> Cutter<'a> {
    /// Cuts a sound into pieces of about `piece_s` seconds.
    pub fn new(input: Sound<'a>, piece_s: f64) -> Self {
        let rate = input.format().rate;
        let ahead = Audio::empty(rate, 0, false);
        Self {
            input,
            rate,
            piece_s,
            segment_s: None,
            segment: 0,
            chosen: Vec::new(),
            left: 0..u64::MAX,
            ahead,
        }
    }

    /// Cuts only these frames.
    pub fn within(self, frames: Range<u64>) -> Self {
        Self { left: frames, ..self }
    }

    /// Keeps only this channel, which counts from 1 and must exist.
    pub fn on_channel(self, channel: Option<usize>) -> Self {
        self.on_channels(channel.as_slice())
    }

    pub(super) fn on_channels(self, chosen: &[usize]) -> Self {
        Self { chosen: chosen.into(), ..self }
    }

    /// Starts a new segment every so many seconds from the start of the source.
    pub fn in_segments(self, segment_s: Option<f64>) -> Self {
        Self { segment_s, ..self }
    }

    /// Reads until `frames` frames are at hand or the sound ends.
    fn look_ahead(&mut self, frames: u64) -> Result<()> {
        let first = self.left.start + self.ahead.frames() as u64;
        let wanted = self.left.end.min(self.left.start.saturating_add(frames)).saturating_sub(first)
            as usize;
        match &mut self.input {
            Sound::File(recording) => {
                recording.seek(first)?;
                recording.read(wanted, &mut self.ahead)?;
            }
            Sound::Memory(samples) => {
                let end = samples.frames().min((first as usize).saturating_add(wanted));
                let frames = end.min(first as usize)..end;
                self.ahead.complex = samples.format().complex;
                self.ahead.channels.resize(samples.format().channels, Vec::new());
                for (channel, ahead) in self.ahead.channels.iter_mut().enumerate() {
                    append_checked(*samples, channel, frames.clone(), ahead)?;
                }
            }
        }
        match self.ahead.complex {
            true => {
                Err(Error::Data("the samples are complex, and recognition needs real ones".into()))
            }
            false => Ok(()),
        }
    }

    fn cut(&mut self) -> Result<Option<Cut>> {
        let (start, rate) = (self.left.start, self.rate);
        let frames = |seconds: f64| (seconds * rate).round() as u64;
        let piece = frames(self.piece_s.min(self.segment_s.unwrap_or(f64::INFINITY))).max(1);
        self.look_ahead(piece.saturating_mul(2).saturating_add(1))?;
        let known = self.ahead.frames() as u64;
        if known == 0 {
            return Ok(None);
        }
        let edge = |segment: u64| {
            self.segment_s.map_or(u64::MAX, |length| frames((segment + 1) as f64 * length))
        };
        while edge(self.segment) <= start {
            self.segment += 1;
        }
        let or_all =
            |part: u64, all: u64| if 2 * all.saturating_sub(part) < piece { all } else { part };
        let length = or_all(piece, or_all(edge(self.segment) - start, known)) as usize;

        let mut channels: Vec<_> = self
            .ahead
            .channels
            .iter_mut()
            .map(|ahead| {
                let rest = ahead.split_off(length);
                std::mem::replace(ahead, rest)
            })
            .collect();
        if !self.chosen.is_empty() {
            channels = self.chosen.iter().map(|number| channels[number - 1].clone()).collect();
        }
        self.left.start += length as u64;
        let (start_s, end_s) = (start as f64 / rate, self.left.start as f64 / rate);
        Ok(Some(Cut { segment: self.segment, start_s, end_s, audio: Audio::real(rate, channels) }))
    }
}

impl Iterator for Cutter<'_> {
    type Item = Result<Cut>;

    fn next(&mut self) -> Option<Result<Cut>> {
        self.cut().transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The segment and length of each piece of so many frames, at pieces of 20.
    fn pieces(frames: usize, segment: Option<f64>) -> Vec<(u64, usize)> {
        let audio = Audio::real(1.0, vec![(0..frames).map(|frame| frame as f32).collect()]);
        let cuts: Vec<_> = Cutter::new(Sound::Memory(&audio), 20.0)
            .in_segments(segment)
            .map(Result::unwrap)
            .collect();
        assert!(cuts.iter().flat_map(|cut| &cut.audio.channels[0]).eq(&audio.channels[0]));
        assert!(cuts.iter().all(|cut| f64::from(cut.audio.channels[0][0]) == cut.start_s));
        cuts.iter().map(|cut| (cut.segment, cut.audio.frames())).collect()
    }

    #[test]
    fn a_short_remainder_joins_the_piece_before() {
        assert_eq!(pieces(3, None), [(0, 3)]);
        assert_eq!(pieces(49, None), [(0, 20), (0, 29)]);
        assert_eq!(pieces(50, None), [(0, 20), (0, 20), (0, 10)]);
    }

    #[test]
    fn pieces_keep_to_their_segments() {
        assert_eq!(pieces(95, Some(45.0)), [(0, 20), (0, 25), (1, 20), (1, 20), (1, 10)]);
        assert_eq!(pieces(17, Some(5.0)), [(0, 5), (1, 5), (2, 7)]);
        assert_eq!(pieces(3, Some(0.4)).len(), 3);
    }
}
