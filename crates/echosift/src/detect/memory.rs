//! Detection on samples that are already in memory.

use std::ops::Range;

use echosift_io::{Audio, Event};
use rayon::prelude::*;

use super::cutter::{overlap, without};
use super::{DetectOptions, Marks, Overview, Part, Search, Source, Tile, Unnamed};
use crate::samples::{Samples, append_checked};
use crate::{Error, Progress, Result};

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
    let format = samples.format().checked()?;
    let search = Search::new(
        &options.with_examples(Unnamed::Memory(samples), &Default::default())?,
        format,
    )?;
    let (frames, holes) = selection(samples, options, search.channels())?;
    progress.begin("detecting", frames.end - frames.start);
    let grid = search.grid(frames, false);
    let search_run = |tiles: Range<u64>| {
        let mut results = Vec::new();
        let open = || Chosen { samples, channels: search.channels(), holes: &holes };
        search.visit(grid.clone(), tiles, open, |part, overview| match part {
            Part::Dropout(frames) => progress.step(frames.end - frames.start),
            Part::Sound(tile) => {
                results.extend(visit(&search, tile, overview)?);
                progress.step(tile.core.len() as u64)
            }
        })?;
        Ok(results)
    };
    let runs: Vec<_> = grid.runs().collect();
    let runs: Result<Vec<_>> = runs.into_par_iter().map(search_run).collect();
    Ok((runs?.into_iter().flatten().collect(), search))
}

/// The frames that `options` select, and the holes in these `channels`. Fails if that leaves no sound.
pub(crate) fn selection(
    samples: &dyn Samples,
    options: &DetectOptions,
    channels: &[usize],
) -> Result<(Range<u64>, Vec<Range<u64>>)> {
    let selected = options.selected_frames(samples.format().rate);
    let frames = overlap(&selected, &(0..samples.frames() as u64));
    if frames.is_empty() {
        return Err(Error::Data("there are no samples to analyse".into()));
    }
    let holes = missing_in_any(samples, channels);
    if without(frames.clone(), &holes).is_empty() {
        return Err(Error::Data("every frame has a masked sample; choose other channels".into()));
    }
    Ok((frames, holes))
}

/// The frames, in order, that one or more of `channels` lack.
fn missing_in_any(samples: &dyn Samples, channels: &[usize]) -> Vec<Range<u64>> {
    let missing = channels.iter().flat_map(|&channel| samples.missing(channel));
    let mut holes: Vec<_> = missing.map(|frames| frames.start as u64..frames.end as u64).collect();
    holes.sort_by_key(|hole| hole.start);
    holes.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    holes
}

/// Some channels of samples in memory.
pub(crate) struct Chosen<'a> {
    pub samples: &'a dyn Samples,
    pub channels: &'a [usize],
    pub holes: &'a [Range<u64>],
}

impl Source for Chosen<'_> {
    fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()> {
        let frames = frames.start as usize..frames.end as usize;
        let mut channels = self.channels.iter().zip(&mut into.channels);
        channels.try_for_each(|(&channel, into)| {
            append_checked(self.samples, channel, frames.clone(), into)
        })
    }

    fn holes(&self) -> &[Range<u64>] {
        self.holes
    }
}
