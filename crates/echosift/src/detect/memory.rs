//! Detection on samples that are already in memory.

use std::ops::Range;

use echosift_io::{Audio, Event};
use rayon::prelude::*;

use super::cutter::overlap;
use super::{DetectOptions, Format, Marks, Search, Source, Tile};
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

impl Samples for Audio {
    fn format(&self) -> Format {
        Format::of(self)
    }

    fn frames(&self) -> usize {
        Audio::frames(self)
    }

    fn append(&self, channel: usize, frames: Range<usize>, into: &mut Vec<f32>) {
        let width = self.values_per_frame();
        into.extend_from_slice(&self.channels[channel][frames.start * width..frames.end * width]);
    }
}

/// The events in `samples`, in order of time: the same as a file of these samples gives.
pub fn detect_audio(
    samples: &dyn Samples,
    options: &DetectOptions,
    progress: &dyn Progress,
) -> Result<Vec<Event>> {
    let rate = samples.format().rate;
    each_tile(samples, options, progress, |search, tile| {
        let events = search.find(tile)?.0.into_iter().map(|found| Event {
            start_s: found.frames.start as f64 / rate,
            end_s: found.frames.end as f64 / rate,
            ..found.event
        });
        Ok(events.collect())
    })
}

/// The states, votes and fitted models behind the events of [`detect_audio`], window by window and
/// channel by channel. Every method but `auto` has them.
pub fn mark_audio(
    samples: &dyn Samples,
    options: &DetectOptions,
    progress: &dyn Progress,
) -> Result<Vec<Marks>> {
    each_tile(samples, options, progress, Search::marks)
}

fn each_tile<T: Send>(
    samples: &dyn Samples,
    options: &DetectOptions,
    progress: &dyn Progress,
    visit: impl Fn(&Search, &Tile<'_>) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    options.validate()?;
    let format = samples.format();
    Error::require(&[(format.rate.is_finite() && format.rate > 0.0, "the rate must be above 0")])?;
    let frames = overlap(&options.selected_frames(format.rate), &(0..samples.frames() as u64));
    if frames.is_empty() {
        return Err(Error::Data("there are no samples to analyse".into()));
    }
    let search = Search::new(options, format)?;
    progress.begin("detecting", frames.end - frames.start);
    let grid = search.grid(frames);
    let search_run = |tiles: Range<u64>| {
        let mut results = Vec::new();
        let mut source = Chosen { samples, channels: search.channels() };
        grid.clone().visit(tiles, &mut source, |tile: &Tile<'_>| {
            results.extend(visit(&search, tile)?);
            progress.step(tile.core.len() as u64)
        })?;
        Ok(results)
    };
    let runs: Vec<_> = grid.runs().collect();
    let runs: Result<Vec<_>> = runs.into_par_iter().map(search_run).collect();
    Ok(runs?.into_iter().flatten().collect())
}

/// Some channels of samples in memory.
struct Chosen<'a> {
    samples: &'a dyn Samples,
    channels: &'a [usize],
}

impl Source for Chosen<'_> {
    fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()> {
        let width = into.values_per_frame();
        for (&channel, values) in self.channels.iter().zip(&mut into.channels) {
            let held = values.len();
            self.samples.append(channel, frames.start as usize..frames.end as usize, values);
            // A fold has no early exit, so it vectorises; the search runs only on failure.
            if !values[held..].iter().fold(true, |finite, value| finite & value.is_finite()) {
                let at = values[held..].iter().take_while(|value| value.is_finite()).count();
                return Err(Error::Data(format!(
                    "frame {} of channel {} is NaN or infinite",
                    frames.start as usize + at / width,
                    channel + 1
                )));
            }
        }
        Ok(())
    }
}
