//! Joins consecutive files into streams, and splits files at their gaps.

use std::ops::Range;

use echosift_io::{Clock, Info};

use super::catalogue::{File, format_of};
use crate::detect::{DetectOptions, overlap};

/// Frames of one file with no gap among them.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Piece {
    /// The file's place in the catalogue.
    pub file: usize,
    /// Its frames in the stream.
    pub frames: Range<u64>,
    /// The frame in the stream of the file's first frame.
    pub origin: u64,
}

/// Pieces that follow each other with no gap. Frames count from the start of the first one's file.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Stream(Vec<Piece>);

impl Stream {
    /// All of one file, or what stands for a file that is skipped.
    pub fn whole(file: usize, frames: u64) -> Self {
        Self(vec![Piece { file, frames: 0..frames, origin: 0 }])
    }

    pub fn first_file(&self) -> usize {
        self.0[0].file
    }

    pub fn frames(&self) -> Range<u64> {
        self.0[0].frames.start..self.last().frames.end
    }

    fn last(&self) -> &Piece {
        &self.0[self.0.len() - 1]
    }

    /// The pieces that hold `frames`, each with its share of them.
    pub fn split(&self, frames: Range<u64>) -> impl Iterator<Item = (&Piece, Range<u64>)> {
        let first = self.0.partition_point(|piece| piece.frames.end <= frames.start);
        let shares =
            self.0[first..].iter().map(move |piece| (piece, overlap(&piece.frames, &frames)));
        shares.take_while(|(_, share)| !share.is_empty())
    }
}

/// The streams in the frames that `options` select of the usable `files`.
pub(super) fn streams(files: &[File], options: &DetectOptions) -> Vec<Stream> {
    let mut usable: Vec<_> =
        files.iter().enumerate().filter_map(|(at, file)| Some((at, file.usable()?))).collect();
    // A recorder's files come together, a folder at a time, so that day folders join end to end
    // while two recorders with the same file names in different folders stay apart.
    usable.sort_by_key(|&(index, info)| {
        let clock = info.clock.as_ref();
        let start = clock.map(|clock| clock.stretches[0].start);
        (clock.map(|clock| &clock.series), files[index].path.parent(), start, index)
    });
    let mut streams: Vec<Stream> = Vec::new();
    // The file before, if the last stream runs to its end.
    let mut open: Option<&Info> = None;
    for (file, info) in usable {
        let selected = options.selected_frames(info.rate);
        let mut before = open.take();
        for frames in stretches(info).map(|frames| overlap(&frames, &selected)) {
            let joins = frames.start == 0 && before.take().is_some_and(|it| follows(it, info));
            match streams.last_mut() {
                _ if frames.is_empty() => continue,
                Some(stream) if joins => {
                    let origin = stream.frames().end;
                    stream.0.push(Piece { file, frames: origin..origin + frames.end, origin });
                }
                _ => streams.push(Stream(vec![Piece { file, frames: frames.clone(), origin: 0 }])),
            }
            open = Some(info).filter(|info| info.frames == Some(frames.end));
        }
    }
    streams
}

/// The frames of each part of a file that has no gap.
fn stretches(info: &Info) -> impl Iterator<Item = Range<u64>> {
    let end = info.frames.unwrap_or(u64::MAX);
    let gaps = info.clock.iter().flat_map(|clock| &clock.stretches[1..]);
    let gaps = gaps.map(move |stretch| stretch.first_frame.min(end));
    [0].into_iter().chain(gaps.clone()).zip(gaps.chain([end])).map(|(start, end)| start..end)
}

/// Whether `next` starts where `before` ends, as nearly as their clocks can tell.
fn follows(before: &Info, next: &Info) -> bool {
    /// Of a file's length: a sample clock may drift by this much against the calendar's.
    const DRIFT: f64 = 1e-4;
    /// Of a file's length: a step past this is a duty cycle, however coarse the clock.
    const LARGEST_STEP: f64 = 0.1;
    let (Some(earlier), Some(frames), Some(later), Some(_)) =
        (&before.clock, before.frames, &next.clock, next.frames)
    else {
        return false;
    };
    let in_whole_seconds = |clock: &Clock| clock.stretches[0].start.subsec_nanosecond() == 0;
    // Two times that were cut to whole seconds are less than a second off each other.
    let resolution =
        if in_whole_seconds(earlier) && in_whole_seconds(later) { 0.999 } else { 0.01 };
    let seconds = frames as f64 / before.rate;
    let step = earlier.at(frames, before.rate).duration_until(later.stretches[0].start);
    earlier.series == later.series
        && format_of(before) == format_of(next)
        && step.as_secs_f64().abs() < (DRIFT * seconds).max(resolution).min(LARGEST_STEP * seconds)
}
