//! The recordings behind a page, and stretches of sound that run on from one into the next.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use echosift::detect::Format;
use echosift::io::{Audio, ReadOptions};
use echosift::{Error, Message, Result, Silent};

use super::options::PageOptions;
use crate::gram::{Gram, grams};
use crate::grid::{Grid, Part};
use crate::scale::Scale;
use crate::source::Source;

/// Recordings that stay open, since opening can cost a pass over the file.
const KEPT_OPEN: usize = 16;
/// The most recordings of one stretch.
const MOST_JOINED: usize = 128;
/// Up to this many samples are read at once for a picture. More stream through it.
const HELD_SAMPLES: f64 = (1 << 21) as f64;

/// The recordings that a result names, each once. Nothing else is ever read.
pub(crate) struct Recordings {
    /// As the result spells them.
    pub names: Vec<String>,
    /// The file of each, or why there is none.
    pub paths: Vec<Result<PathBuf, Message>>,
    pub options: PageOptions,
    /// The recording that each carries on from, and the one that carries on from it.
    neighbours: Vec<[Option<usize>; 2]>,
    open: Mutex<VecDeque<(usize, Arc<Source<'static>>)>>,
}

impl Recordings {
    pub fn new(
        names: Vec<String>,
        paths: Vec<Result<PathBuf, Message>>,
        options: &PageOptions,
    ) -> Self {
        let neighbours = vec![[None; 2]; names.len()];
        Self { names, paths, options: options.clone(), neighbours, open: Mutex::default() }
    }

    /// Notes that `second` starts where `first` ends.
    pub fn link(&mut self, first: usize, second: usize) {
        (self.neighbours[first][1], self.neighbours[second][0]) = (Some(second), Some(first));
    }

    pub fn path(&self, place: usize) -> Result<&Path> {
        match self.paths.get(place) {
            Some(path) => path.as_deref().map_err(|cause| Error::Data(cause.clone())),
            None => Err(Error::Usage("the table names no such recording".into())),
        }
    }

    /// How to read them.
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions { time_zone: self.options.recorder_zone.clone(), ..self.options.read.clone() }
    }

    pub fn open(&self, place: usize) -> Result<Arc<Source<'static>>> {
        let open = || self.open.lock().expect("no holder panics");
        if let Some((_, source)) = open().iter().find(|(own, _)| *own == place) {
            return Ok(source.clone());
        }
        let source = Arc::new(Source::file(self.path(place)?, &self.read_options())?);
        let mut open = open();
        open.push_front((place, source.clone()));
        open.truncate(KEPT_OPEN);
        Ok(source)
    }

    /// As much of `time`, in seconds from the start of the recording at `place`, as was recorded
    /// without a gap.
    pub fn tape(&self, place: usize, time: Scale) -> Result<Tape> {
        let own = self.open(place)?;
        let (format, mut extent) = (own.format, Scale::linear(0.0, own.seconds()));
        let neighbour = |of: usize, side: usize, joined: usize| {
            let place = self.neighbours[of][side].filter(|_| joined < MOST_JOINED)?;
            Some((place, self.open(place).ok().filter(|source| source.format == format)?))
        };
        let mut joined = VecDeque::from([(place, 0.0, own)]);
        while time.low < extent.low
            && let Some((place, source)) = neighbour(joined[0].0, 0, joined.len())
        {
            extent.low -= source.seconds();
            joined.push_front((place, extent.low, source));
        }
        while time.high > extent.high
            && let Some((place, source)) = neighbour(joined[joined.len() - 1].0, 1, joined.len())
        {
            let start_s = extent.high;
            extent.high += source.seconds();
            joined.push_back((place, start_s, source));
        }
        let seams = joined.iter().map(|(place, start_s, _)| (*place, *start_s)).collect();
        let sources: Vec<_> = joined.into_iter().map(|(.., source)| source).collect();
        let mirrored = sources.iter().map(|source| source.frames).sum();
        Ok(Tape { source: Source::joined(sources, mirrored), extent, seams })
    }
}

/// Recordings that follow each other. Seconds count from the start of the one that was asked for.
pub(crate) struct Tape {
    /// The sound, between two mirror images of itself.
    source: Source<'static>,
    pub extent: Scale,
    /// The place of each recording, and where it starts.
    pub seams: Vec<(usize, f64)>,
}

impl Tape {
    pub fn format(&self) -> Format {
        self.source.format
    }

    /// The part of `time` that it holds.
    pub fn held(&self, time: Scale) -> Scale {
        Scale::linear(time.low.max(self.extent.low), time.high.min(self.extent.high))
    }

    /// The frames of `time`, and the time of the first.
    fn part(&self, time: Scale) -> Part<'_> {
        let (origin, rate) = (self.extent.low - self.extent.width(), self.format().rate);
        let first =
            (((time.low - origin) * rate).round() as u64).min(self.source.frames.max(1) - 1);
        let end = (((time.high - origin) * rate).round() as u64).max(first + 1);
        let frames = first..end.min(self.source.frames);
        Part { source: &self.source, frames, start_s: origin + first as f64 / rate }
    }

    /// The samples of `time` on some `channels`, and the time of the first.
    pub fn read(&self, time: Scale, channels: &[usize]) -> Result<(Audio, f64)> {
        let (part, mut audio) = (self.part(time), self.source.empty(channels.len()));
        self.source.append(part.frames, channels, &mut audio)?;
        Ok((audio, part.start_s))
    }

    /// The levels of each of `channels`. Frames reach past the picture's edges, which would
    /// otherwise repeat the nearest whole frame, and so show tones that are not there.
    pub fn grams(&self, channels: &[usize], grid: &Grid) -> Result<Vec<Gram>> {
        let reach = grid.frame_s.max(16.0 / self.format().rate);
        let time = Scale::linear(grid.time.low - reach, grid.time.high + reach);
        if time.width() * self.format().rate * channels.len() as f64 > HELD_SAMPLES {
            let panels: Vec<_> = channels.iter().map(|&channel| vec![channel]).collect();
            return grams(&[self.part(time)], &panels, grid, &Silent);
        }
        let (audio, start_s) = self.read(time, channels)?;
        let panels: Vec<_> = (0..channels.len()).map(|channel| vec![channel]).collect();
        grams(&[Part::whole(&Source::memory(&audio), start_s)], &panels, grid, &Silent)
    }
}
