//! One recorder's streams end to end, a row a second, with the pauses of its duty cycle left out.

use std::ops::Range;

use echosift_signal::{Frames, quantile};
use rayon::prelude::*;

use crate::detect::overlap;
use crate::slow::octaves::Octaves;
use crate::slow::{Fate, Feed};
use crate::{Progress, Result};

/// The seconds of a running median, which takes out what lasts under half of them, and of the mean after it.
#[derive(Clone, Copy)]
pub(super) struct Smoothing {
    median_s: usize,
    mean_s: usize,
    /// The fewest seconds that are listened to on each side of a peak that it leaves.
    pub reach_s: usize,
}

impl Smoothing {
    /// For the usual passage, of a minute to an hour.
    pub const SLOW: Self = Self { median_s: 21, mean_s: 7, reach_s: 8 };
    /// For a boat that is gone within seconds.
    pub const BRIEF: Self = Self { median_s: 5, mean_s: 3, reach_s: 2 };
}

/// About how many samples a thread reduces at a time.
const CHUNK_SAMPLES: u64 = 1 << 22;

/// A frame of one of a watch's feeds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Place {
    pub feed: usize,
    pub frame: u64,
}

/// Feeds of one format, in order of time.
pub(crate) struct Watch<'a> {
    pub feeds: Vec<Feed<'a>>,
    /// The second at which each feed starts, and then the one at which the last ends.
    starts: Vec<u64>,
    /// The frames in a second.
    second: u64,
}

/// The seconds of a watch that hold sound.
#[derive(Clone)]
pub(super) struct Timeline {
    pub seconds: Vec<u64>,
    /// Each one's feed.
    owners: Vec<usize>,
    /// Its level in each octave.
    pub levels: Frames,
    /// And its [unrest](crate::slow::octaves::Rows::unrest).
    pub unrest: Frames,
}

/// Some frames of a feed, and what became of them.
pub(crate) type Account = (usize, Range<u64>, Fate);

impl<'a> Watch<'a> {
    /// The first of `feeds` starts at second `start`.
    pub fn new(feeds: Vec<Feed<'a>>, start: u64, second: u64) -> Self {
        let mut starts = vec![start];
        for feed in &feeds {
            starts.push(
                starts[starts.len() - 1] + (feed.frames.end - feed.frames.start).div_ceil(second),
            );
        }
        Self { feeds, starts, second }
    }

    pub fn seconds(&self) -> Range<u64> {
        self.starts[0]..self.starts[self.feeds.len()]
    }

    /// The feeds that hold some `seconds`, each with its share of them counted from its own start.
    fn split(&self, seconds: Range<u64>) -> impl Iterator<Item = (usize, Range<u64>)> {
        let first = self.starts.partition_point(|start| *start <= seconds.start).saturating_sub(1);
        let share = move |feed: usize| {
            let (start, own) =
                (self.starts[feed], overlap(&(self.starts[feed]..self.starts[feed + 1]), &seconds));
            (feed, own.start - start..own.end - start)
        };
        (first..self.feeds.len()).map(share).take_while(|(_, share)| !share.is_empty())
    }

    /// The same in frames.
    pub(super) fn frames(&self, seconds: Range<u64>) -> impl Iterator<Item = (usize, Range<u64>)> {
        self.split(seconds).map(|(feed, seconds)| {
            let frames = &self.feeds[feed].frames;
            let frame = |second: u64| frames.end.min(frames.start + second * self.second);
            (feed, frame(seconds.start)..frame(seconds.end))
        })
    }

    /// Where a second starts, and where it ends.
    pub(super) fn places(&self, second: u64) -> [Place; 2] {
        let (feed, frames) = self.frames(second..second + 1).next().expect("it is in the watch");
        [frames.start, frames.end].map(|frame| Place { feed, frame })
    }

    /// The timeline from `reach` before the `core` to as long after it, and the account of the core. A
    /// step of progress is a sample of the core.
    pub(super) fn timeline(
        &self,
        octaves: &Octaves,
        core: Range<u64>,
        reach: u64,
        progress: &dyn Progress,
    ) -> Result<(Timeline, Vec<Account>)> {
        let seen = overlap(&(core.start.saturating_sub(reach)..core.end + reach), &self.seconds());
        let channels = self.feeds[0].format.channels as u64;
        let step = (CHUNK_SAMPLES / channels / self.second).clamp(4, 600);
        let mut chunks = Vec::new();
        for (part, is_own) in
            [(seen.start..core.start, false), (core.clone(), true), (core.end..seen.end, false)]
        {
            for (feed, seconds) in self.split(part) {
                let starts = seconds.clone().step_by(step as usize);
                chunks.extend(
                    starts.map(|start| (feed, start..seconds.end.min(start + step), is_own)),
                );
            }
        }
        let reduce = |(feed, seconds, is_own): &(usize, Range<u64>, bool)| {
            let rows = octaves.rows(&self.feeds[*feed], seconds.clone())?;
            let frames: u64 = rows.fates.iter().map(|(frames, _)| frames.end - frames.start).sum();
            progress.step(u64::from(*is_own) * frames * channels).map(|()| rows)
        };
        let reduced = chunks.par_iter().map(reduce).collect::<Result<Vec<_>>>()?;

        let width = octaves.bands.len();
        let mut timeline = Timeline {
            seconds: Vec::new(),
            owners: Vec::new(),
            levels: Frames::zeros(0, width),
            unrest: Frames::zeros(0, width),
        };
        let mut accounts = Vec::new();
        for ((feed, _, is_own), rows) in chunks.into_iter().zip(reduced) {
            timeline.seconds.extend(rows.seconds.iter().map(|second| self.starts[feed] + second));
            timeline.levels.values.extend(rows.levels.values);
            timeline.unrest.values.extend(rows.unrest.values);
            timeline.owners.resize(timeline.seconds.len(), feed);
            accounts.extend(
                rows.fates
                    .into_iter()
                    .filter(|_| is_own)
                    .map(|(frames, fate)| (feed, frames, fate)),
            );
        }
        Ok((timeline, accounts))
    }
}

impl Timeline {
    /// With short sounds taken out. The level may step across a pause, so each feed is smoothed alone.
    pub fn smoothed(mut self, smoothing: Smoothing) -> Self {
        let width = self.levels.width;
        for mut rest in [&mut self.levels.values[..], &mut self.unrest.values[..]] {
            for run in self.owners.chunk_by(|a, b| a == b) {
                let own = rest.split_off_mut(..run.len() * width).expect("each row has an owner");
                smooth(own, width, smoothing);
            }
        }
        self
    }
}

/// A running median and then a running mean, down each of `width` columns.
pub(super) fn smooth(levels: &mut [f32], width: usize, smoothing: Smoothing) {
    let count = levels.len() / width;
    // Near an end the window keeps its length.
    let window = |row: usize, length: usize| {
        let start = row.saturating_sub(length / 2).min(count.saturating_sub(length));
        start..count.min(start + length)
    };
    let smoothed = |octave: usize| {
        let column: Vec<f32> = levels[octave..].iter().step_by(width).copied().collect();
        let mut room = Vec::new();
        let median = |row: usize| {
            column[window(row, smoothing.median_s)].clone_into(&mut room);
            quantile(&mut room, 0.5)
        };
        let medians: Vec<f32> = (0..count).map(median).collect();
        let mean =
            |rows: Range<usize>| medians[rows.clone()].iter().sum::<f32>() / rows.len() as f32;
        (0..count).map(|row| mean(window(row, smoothing.mean_s))).collect::<Vec<f32>>()
    };
    let columns: Vec<_> = (0..width).into_par_iter().map(smoothed).collect();
    levels
        .iter_mut()
        .enumerate()
        .for_each(|(cell, level)| *level = columns[cell % width][cell / width]);
}
