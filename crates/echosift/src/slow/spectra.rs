//! The mean spectrum of each of a stream's intervals, by Welch's method.

use std::ops::Range;

use echosift_signal::Welch;

use super::{Fate, Feed};
use crate::Result;
use crate::detect::overlap;

/// The mean power of an interval's frames.
pub(crate) struct Mean {
    pub frames: Range<u64>,
    /// The bins of each channel.
    pub power: Vec<Vec<f64>>,
}

/// Cuts `frames` into intervals of `length`, and hands `take` their means as each tile ends them,
/// with the fate of that tile's frames.
///
/// Transforms start with their interval and lie wholly within it, so it depends on its own samples
/// alone. Those that touch a gap are left out, and an interval that keeps none has no mean.
pub(crate) fn each_mean(
    feed: &Feed<'_>,
    frames: Range<u64>,
    length: u64,
    welch: &Welch,
    mut take: impl FnMut(Vec<Mean>, Option<(Range<u64>, Fate)>) -> Result<()>,
) -> Result<()> {
    let framing = welch.framing();
    let mut open: Option<(Mean, usize)> = None;
    let close = |(mut mean, count): (Mean, usize)| {
        mean.power.iter_mut().flatten().for_each(|sum| *sum /= count as f64);
        (count > 0).then_some(mean)
    };
    let tiling = [feed.core(framing.length()), framing.length()];
    feed.walk(frames.clone(), tiling, |owned, fate, tile| {
        let mut ended = Vec::new();
        if let Some(tile) = tile {
            let first = owned.start - (owned.start - frames.start) % length;
            for start in (first..owned.end).step_by(length as usize) {
                ended.extend(open.take_if(|(mean, _)| mean.frames.start != start).and_then(close));
                let (mean, count) = open.get_or_insert_with(|| {
                    let power = vec![vec![0.0; welch.bins()]; feed.format.channels];
                    (Mean { frames: start..start, power }, 0)
                });
                let seen = tile.first_frame + tile.audio.frames() as u64;
                let last = (owned.end + framing.length() as u64 - 1).min(seen);
                let heard = overlap(&(start..start + length), &(owned.start..last));
                let within = (heard.start - start) as usize..(heard.end - start) as usize;
                let span = framing.span(framing.frames_within(within));
                if !span.is_empty() {
                    let from = (start + span.start as u64 - tile.first_frame) as usize;
                    for (samples, sums) in tile.audio.channels.iter().zip(&mut mean.power) {
                        welch.add(&samples[from..from + span.len()], sums);
                    }
                    *count += framing.count(span.len());
                }
                mean.frames.end = owned.end.min(start + length);
            }
            let is_whole =
                |(mean, _): &mut (Mean, usize)| mean.frames.end - mean.frames.start == length;
            ended.extend(open.take_if(is_whole).and_then(close));
        }
        take(ended, Some((owned, fate)))
    })?;
    take(open.and_then(close).into_iter().collect(), None)
}
