//! The units of the slow tasks: the levels of some intervals, the passages of some hours, and tracks.

use std::ops::Range;

use echosift_io::{Event, Info};
use jiff::Timestamp;

use super::catalogue::{File, format_of};
use super::reader::Reader;
use super::streams::Stream;
use super::unit::Stretch;
use super::{Batch, Outcome, Survey};
use crate::detect::Format;
use crate::levels::{Levels, Meter};
use crate::passages::{CONTEXT_S, Finder, Passage, Place, Watch};
use crate::slow::{Fate, Feed};
use crate::track::{Point, Tracking};
use crate::{Error, Progress, Result};

/// The longest pause of a duty cycle across which a passage is followed, in seconds.
const LONGEST_PAUSE_S: f64 = 3600.0;

/// The recording that holds a frame of a stream, and that frame's number in it. The stream's end
/// counts as in its last file.
fn locate<'a>(files: &'a [File], stream: &Stream, frame: u64) -> (&'a File, &'a Info, u64) {
    let within = frame.min(stream.frames().end - 1);
    let (piece, _) = stream.split(within..within + 1).next().expect("it is in the stream");
    let file = &files[piece.file];
    (file, file.usable().expect("streams are made of usable files"), frame - piece.origin)
}

fn time(files: &[File], stream: &Stream, frame: u64) -> Option<Timestamp> {
    let (_, info, frame) = locate(files, stream, frame);
    info.clock.as_ref().map(|clock| clock.at(frame, info.rate))
}

/// Whether `next` is the same recorder's as `stream`, and follows it after no more than a pause.
pub(super) fn resumes(files: &[File], stream: &Stream, next: &Stream) -> bool {
    let recorder = |stream: &Stream| {
        let info = files[stream.first_file()].usable()?;
        Some((&info.clock.as_ref()?.series, format_of(info)))
    };
    recorder(stream).is_some_and(|it| Some(it) == recorder(next)) && {
        let times =
            time(files, stream, stream.frames().end).zip(time(files, next, next.frames().start));
        times.is_some_and(|(end, start)| {
            (-1.0..=LONGEST_PAUSE_S).contains(&end.duration_until(start).as_secs_f64())
        })
    }
}

/// The seconds that a stream has in a watch.
pub(super) fn seconds_in(stream: &Stream, finder: &Finder) -> u64 {
    (stream.frames().end - stream.frames().start).div_ceil(finder.second())
}

fn stretch(frames: Range<u64>, fate: Fate) -> Stretch {
    match fate {
        Fate::Heard => (frames, Outcome::Analysed, None),
        Fate::Gap => (frames, Outcome::Gap, None),
        Fate::Failed(cause) => (frames, Outcome::Failed, Some(cause)),
    }
}

impl Survey {
    fn feed<'a>(&'a self, stream: &'a Stream, channels: &'a [usize]) -> Feed<'a> {
        let (_, info, _) = locate(&self.files, stream, stream.frames().start);
        Feed {
            format: Format { channels: channels.len(), ..format_of(info) },
            frames: stream.frames(),
            live: info.frames.is_none(),
            open: Box::new(move || {
                Box::new(Reader::new(&self.files, stream, &self.settings.read, channels))
            }),
        }
    }

    /// The levels of some `frames`. Live input hands them to `early`, as its samples arrive.
    pub(super) fn levels(
        &self,
        stream: &Stream,
        meter: &Meter,
        frames: Range<u64>,
        progress: &dyn Progress,
        early: &dyn Fn(Batch) -> Result<()>,
    ) -> Result<Batch> {
        let (feed, mut batch, mut stretches) =
            (self.feed(stream, &meter.channels), Batch::default(), Vec::new());
        let measured = meter.measure(&feed, frames.clone(), |levels, fate| {
            batch.levels.extend(levels.into_iter().map(|(frames, levels)| {
                let (file, info, start) = locate(&self.files, stream, frames.start);
                Levels {
                    file: file.name(),
                    start_s: start as f64 / info.rate,
                    end_s: (start + frames.end - frames.start) as f64 / info.rate,
                    start_utc: time(&self.files, stream, frames.start),
                    ..levels
                }
            }));
            stretches.extend(fate.map(|(frames, fate)| stretch(frames, fate)));
            if feed.live {
                batch.effort = self.effort(stream, std::mem::take(&mut stretches));
                early(std::mem::take(&mut batch))?;
            }
            progress.step(0)
        });
        match measured {
            Err(Error::Data(cause)) => stretches = vec![stretch(frames, Fate::Failed(cause))],
            other => other?,
        }
        batch.effort = self.effort(stream, stretches);
        Ok(batch)
    }

    /// The tracks of a stream. Live input hands their points to `early`, as they are settled.
    pub(super) fn tracks(
        &self,
        stream: &Stream,
        tracking: &Tracking,
        progress: &dyn Progress,
        early: &dyn Fn(Batch) -> Result<()>,
    ) -> Result<Batch> {
        let (feed, mut batch, mut stretches) =
            (self.feed(stream, &tracking.channels), Batch::default(), Vec::new());
        let followed = tracking.follow(&feed, progress, |points, fate| {
            batch.points.extend(points.into_iter().map(|(frame, point)| {
                let whole = (frame.round() as u64).clamp(feed.frames.start, feed.frames.end - 1);
                let (file, info, own) = locate(&self.files, stream, whole);
                let time_s = (frame - (whole - own) as f64) / info.rate;
                Point {
                    file: file.name(),
                    time_s,
                    time_utc: time(&self.files, stream, whole),
                    ..point
                }
            }));
            stretches.extend(fate.map(|(frames, fate)| stretch(frames, fate)));
            if feed.live {
                batch.effort = self.effort(stream, std::mem::take(&mut stretches));
                early(std::mem::take(&mut batch))?;
            }
            Ok(())
        });
        match followed {
            Err(Error::Data(cause)) => {
                stretches = vec![stretch(stream.frames(), Fate::Failed(cause))]
            }
            other => other?,
        }
        batch.effort = self.effort(stream, stretches);
        Ok(batch)
    }

    /// The passages that peak in the `core` seconds of the watch that `streams` make.
    pub(super) fn passages(
        &self,
        streams: &[Stream],
        finder: &Finder,
        core: Range<u64>,
        progress: &dyn Progress,
    ) -> Result<Batch> {
        let ends = streams.iter().scan(0, |end, stream| {
            *end += seconds_in(stream, finder);
            Some(*end)
        });
        let ends: Vec<u64> = ends.collect();
        let first = ends.partition_point(|end| end + CONTEXT_S <= core.start);
        let last = ends.partition_point(|end| *end < core.end + CONTEXT_S).min(streams.len() - 1);
        let (start, streams) =
            (ends[first] - seconds_in(&streams[first], finder), &streams[first..=last]);
        let feeds = streams.iter().map(|stream| self.feed(stream, &finder.channels)).collect();
        let watch = Watch::new(feeds, start, finder.second());
        let (passages, accounts) = finder.find(&watch, core, progress)?;

        let mut batch = Batch::default();
        for own in accounts.chunk_by(|a, b| a.0 == b.0) {
            let stretches = own.iter().cloned().map(|(_, frames, fate)| stretch(frames, fate));
            batch.effort.extend(self.effort(&streams[own[0].0], stretches.collect()));
        }
        let event = |passage: Passage| {
            let (origin, utc) =
                (passage.start, |at: Place| time(&self.files, &streams[at.feed], at.frame));
            let (file, info, start) = locate(&self.files, &streams[origin.feed], origin.frame);
            // Samples count the time within a stream, and the clock counts it across a pause.
            let seconds =
                |at: Place| match utc(origin).zip(utc(at)).filter(|_| at.feed != origin.feed) {
                    Some((from, to)) => {
                        start as f64 / info.rate + from.duration_until(to).as_secs_f64()
                    }
                    None => (start + at.frame - origin.frame) as f64 / info.rate,
                };
            Event { file: file.name(), start_utc: utc(origin), ..passage.timed(seconds) }
        };
        batch.events = passages.into_iter().map(event).collect();
        Ok(batch)
    }
}
