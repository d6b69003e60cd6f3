//! Does one unit of work, and accounts for every frame of it.

use std::ops::Range;

use crate::{Error, Message, Progress, Result};

use super::plan::{Unit, Work};
use super::reader::Reader;
use super::streams::Stream;
use super::{Batch, Effort, Outcome, Survey, Task, clips};
use crate::detect::{Found, Part, Search, Tile, overlap};

use echosift_io::Event;

/// Frames of a stream, what became of them, and the cause if they failed.
pub(super) type Stretch = (Range<u64>, Outcome, Option<Message>);

impl Survey {
    /// The results of `unit`. Live input hands most of them to `early`, as its samples arrive.
    pub(super) fn work(
        &self,
        unit: &Unit<'_>,
        progress: &dyn Progress,
        early: &dyn Fn(Batch) -> Result<()>,
    ) -> Result<Batch> {
        match &unit.work {
            Work::File(stream) => self.whole_file(stream, progress),
            Work::Tiles(stream, search, tiles) => {
                self.detect(stream, search, tiles.clone(), progress, early)
            }
            Work::Tracks(stream, tracking) => self.tracks(stream, tracking, progress, early),
            Work::Intervals(stream, meter, frames) => {
                self.levels(stream, meter, frames.clone(), progress, early)
            }
            Work::Hours(streams, finder, core) => {
                self.passages(streams, finder, core.clone(), progress)
            }
        }
    }

    /// Classifies a file, or says why it is skipped.
    fn whole_file(&self, stream: &Stream, progress: &dyn Progress) -> Result<Batch> {
        let (index, mut batch) = (stream.first_file(), Batch::default());
        let file = &self.files[index];
        let (outcome, note) = match (&file.skipped, &self.model, &self.settings.task) {
            (None, Some(model), Task::Classify { options, .. }) => {
                let recording = file.open(&self.settings.read).map_err(Error::from);
                match recording
                    .and_then(|it| model.label(it.into(), &file.name(), options, progress))
                {
                    Ok(labels) => {
                        batch.labels = labels;
                        (Outcome::Analysed, self.warnings(index))
                    }
                    Err(Error::File(error)) => (Outcome::Failed, error.cause()),
                    Err(Error::Data(cause)) => (Outcome::Failed, cause),
                    Err(other) => return Err(other),
                }
            }
            (skipped, ..) => skipped.clone().expect("a file is searched, classified or skipped"),
        };
        let mut effort = Effort::new(&self.files, index, stream.frames(), outcome, note);
        effort.end_s = batch.labels.last().map_or(effort.end_s, |label| label.end_s);
        batch.effort.push(effort);
        Ok(batch)
    }

    fn detect(
        &self,
        stream: &Stream,
        search: &Search,
        tiles: Range<u64>,
        progress: &dyn Progress,
        early: &dyn Fn(Batch) -> Result<()>,
    ) -> Result<Batch> {
        let live = self.files[stream.first_file()].seconds().is_none();
        let grid = search.grid(stream.frames(), live);
        let owned = grid.owned(tiles.clone());
        let open = || Reader::new(&self.files, stream, &self.settings.read, search.channels());
        let (mut batch, mut stretches) = (Batch::default(), Vec::new());
        let reader = search.visit(grid, tiles, open, |part, overview| {
            stretches.push(match part {
                Part::Dropout(frames) => (frames, Outcome::Gap, None),
                Part::Sound(tile) => {
                    let frame = |index: usize| tile.first_frame + index as u64;
                    let frames = frame(tile.core.start)..frame(tile.core.end);
                    match search.find(tile, overview) {
                        Ok((found, background)) => {
                            batch.background += background;
                            for found in found {
                                batch.events.push(self.event(stream, found, tile)?);
                            }
                            (frames, Outcome::Analysed, None)
                        }
                        Err(Error::Data(cause)) => (frames, Outcome::Failed, Some(cause)),
                        Err(other) => return Err(other),
                    }
                }
            });
            if live {
                batch.effort = self.effort(stream, std::mem::take(&mut stretches));
                early(std::mem::take(&mut batch))?;
            }
            progress.step(0)
        })?;
        stretches.extend(reader.faults().map(|(hole, cause)| {
            let outcome = if cause.is_some() { Outcome::Failed } else { Outcome::Gap };
            (overlap(&hole, &owned), outcome, cause)
        }));
        batch.effort = self.effort(stream, stretches);
        Ok(batch)
    }

    /// Places an event in the file in which it starts. Its clock is that file's own, so the
    /// difference between files' lengths and the spacing of their names never adds up.
    fn event(&self, stream: &Stream, found: Found, tile: &Tile<'_>) -> Result<Event> {
        let (piece, _) = stream.split(found.frames.clone()).next().expect("it is in the stream");
        let (file, rate) = (&self.files[piece.file], tile.audio.rate);
        let start = found.frames.start - piece.origin;
        let clock = file.info.as_ref().and_then(|info| info.clock.as_ref());
        let mut event = Event {
            file: file.name(),
            start_s: start as f64 / rate,
            end_s: (found.frames.end - piece.origin) as f64 / rate,
            start_utc: clock.map(|clock| clock.at(start, rate)),
            ..found.event
        };
        if let Task::Detect { clips, .. } = &self.settings.task {
            clips::save(&mut event, found.frames, tile, clips)?;
        }
        Ok(event)
    }

    pub(super) fn effort(&self, stream: &Stream, mut stretches: Vec<Stretch>) -> Vec<Effort> {
        stretches.sort_by_key(|(frames, ..)| frames.start);
        let mut rows = Vec::new();
        for (frames, outcome, cause) in stretches {
            for (piece, share) in stream.split(frames) {
                let note = match outcome {
                    Outcome::Analysed => self.warnings(piece.file),
                    _ => cause.clone().unwrap_or_default(),
                };
                let frames = share.start - piece.origin..share.end - piece.origin;
                rows.push(Effort::new(&self.files, piece.file, frames, outcome, note));
            }
        }
        rows.dedup_by(|next, row| row.absorb(next));
        rows
    }

    fn warnings(&self, file: usize) -> Message {
        Message::join(self.files[file].info.iter().flat_map(|info| info.warnings.clone()), "; ")
    }
}
