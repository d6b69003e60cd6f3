//! Detection on samples that are already in memory.

use std::fmt;
use std::ops::Range;

use echosift_io::{Audio, Event};
use rayon::prelude::*;

use super::cutter::overlap;
use super::{DetectOptions, Format, Marks, Overview, Search, Source, Tile};
use crate::{Error, Progress, Result};

/// Samples in memory, in any layout. Only a tile at a time is copied out of them.
pub trait Samples: Sync {
    /// Their rate, channels and kind.
    fn format(&self) -> Format;

    /// Their length in frames.
    fn frames(&self) -> usize;

    /// Appends some frames of one channel to `into`; (real, imaginary) pairs if complex.
    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>);
}

impl fmt::Debug for dyn Samples + Send {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} frames of {:?}", self.frames(), self.format())
    }
}

impl Samples for Audio {
    fn format(&self) -> Format {
        Format::of(self)
    }

    fn frames(&self) -> usize {
        Audio::frames(self)
    }

    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>) {
        let width = self.values_per_frame();
        let values = self.channels[channel].get(frames.start * width..frames.end * width);
        into.extend_from_slice(values.unwrap_or_default());
    }
}

/// The events in `samples`, in order of time: the same as a file of these samples gives.
pub fn detect_audio(
    samples: &dyn Samples,
    options: &DetectOptions,
    progress: &dyn Progress,
) -> Result<Vec<Event>> {
    Ok(detect_with_columns(samples, options, progress)?.0)
}

/// [`detect_audio`], with the optional columns that a table of its events has, even an empty one.
pub fn detect_with_columns(
    samples: &dyn Samples,
    options: &DetectOptions,
    progress: &dyn Progress,
) -> Result<(Vec<Event>, Vec<&'static str>)> {
    let rate = samples.format().rate;
    let (events, search) = each_tile(samples, options, progress, |search, tile, overview| {
        let events = search.find(tile, overview)?.0.into_iter().map(|found| Event {
            start_s: found.frames.start as f64 / rate,
            end_s: found.frames.end as f64 / rate,
            ..found.event
        });
        Ok(events.collect())
    })?;
    Ok((events, search.columns()))
}

/// The states, votes and fitted models behind the events of [`detect_audio`], window by window and
/// channel by channel. Every method but `auto` has them.
pub fn mark_audio(
    samples: &dyn Samples,
    options: &DetectOptions,
    progress: &dyn Progress,
) -> Result<Vec<Marks>> {
    Ok(each_tile(samples, options, progress, |search, tile, _| search.marks(tile))?.0)
}

fn each_tile<T: Send>(
    samples: &dyn Samples,
    options: &DetectOptions,
    progress: &dyn Progress,
    visit: impl Fn(&Search, &Tile<'_>, Option<&Overview>) -> Result<Vec<T>> + Sync,
) -> Result<(Vec<T>, Search)> {
    options.validate()?;
    let format = samples.format();
    Error::require(&[(format.rate.is_finite() && format.rate > 0.0, "the rate must be above 0")])?;
    let frames = overlap(&options.selected_frames(format.rate), &(0..samples.frames() as u64));
    if frames.is_empty() {
        return Err(Error::Data("there are no samples to analyse".into()));
    }
    let search = Search::new(options, format)?;
    progress.begin("detecting", frames.end - frames.start);
    let grid = search.grid(frames, false);
    let search_run = |tiles: Range<u64>| {
        let mut results = Vec::new();
        let open = || Chosen { samples, channels: search.channels() };
        search.visit(grid.clone(), tiles, open, |tile, overview| {
            results.extend(visit(&search, tile, overview)?);
            progress.step(tile.core.len() as u64)
        })?;
        Ok(results)
    };
    let runs: Vec<_> = grid.runs().collect();
    let runs: Result<Vec<_>> = runs.into_par_iter().map(search_run).collect();
    Ok((runs?.into_iter().flatten().collect(), search))
}

/// Some channels of samples in memory.
struct Chosen<'a> {
    samples: &'a dyn Samples,
    channels: &'a [usize],
}

impl Source for Chosen<'_> {
    fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()> {
        let frames = frames.start as usize..frames.end as usize;
        let mut channels = self.channels.iter().zip(&mut into.channels);
        channels.try_for_each(|(&channel, into)| {
            append_checked(self.samples, channel, frames.clone(), into)
        })
    }
}

/// [`Samples::append`], which fails unless all the frames are there and finite.
pub(crate) fn append_checked(
    samples: &dyn Samples,
    channel: usize,
    frames: Range<usize>,
    into: &mut Vec<f32>,
) -> Result<()> {
    let (held, width) = (into.len(), 1 + usize::from(samples.format().complex));
    samples.append(channel, frames.clone(), into);
    let values = &into[held..];
    if values.len() != frames.len() * width {
        return Err(Error::Data("the channels differ in length".into()));
    }
    // A fold has no early exit, so it vectorises; the search runs only on failure.
    if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
        return Ok(());
    }
    let frame = frames.start + values.iter().take_while(|value| value.is_finite()).count() / width;
    Err(Error::Data(format!("frame {frame} of channel {} is NaN or infinite", channel + 1)))
}
