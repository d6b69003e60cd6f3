//! The mean spectrum of each of a stream's intervals: a row of levels, or a column of a picture.

use std::ops::Range;

use echosift_io::Audio;
use echosift_signal::{Framing, Welch};

use super::{Fate, Feed};
use crate::Result;
use crate::detect::{Format, Source, Tiling, overlap};

/// What turns frames of samples into spectra.
pub trait Periodogram {
    /// Which samples make which frame.
    fn framing(&self) -> Framing;
    /// The values of a spectrum.
    fn bins(&self) -> usize;
    /// Adds the spectra of each span of `samples` to its sums. Spans are whole frames, and in order.
    fn add(&self, samples: &[f32], spans: Vec<(Range<usize>, &mut [f64])>);
}

impl Periodogram for Welch {
    fn framing(&self) -> Framing {
        self.framing()
    }

    fn bins(&self) -> usize {
        self.bins()
    }

    fn add(&self, samples: &[f32], spans: Vec<(Range<usize>, &mut [f64])>) {
        for (span, sums) in spans {
            self.add(&samples[span], sums);
        }
    }
}

/// The mean of an interval's spectra.
pub struct MeanSpectrum {
    /// The interval's place among all.
    pub index: usize,
    /// From its start to the last of its frames that was heard.
    pub frames: Range<u64>,
    /// How many spectra it had.
    pub count: usize,
    /// The bins of each channel.
    pub power: Vec<Vec<f64>>,
}

/// Hands `take` the means of `intervals` as each tile ends them, with the fate of that tile's frames.
/// The intervals are in order, start within `frames`, and may overlap.
///
/// Transforms start with their interval and lie wholly within it, so it depends on its own samples
/// alone. Those that touch a gap are left out, and an interval that keeps none has no mean. Zeros are
/// gaps only if they may be `dropouts`.
pub(crate) fn each_mean(
    feed: &Feed<'_>,
    (frames, dropouts): (Range<u64>, bool),
    intervals: impl Iterator<Item = Range<u64>>,
    periodogram: &dyn Periodogram,
    mut take: impl FnMut(Vec<MeanSpectrum>, Option<(Range<u64>, Fate)>) -> Result<()>,
) -> Result<()> {
    let (framing, mut intervals) = (periodogram.framing(), intervals.enumerate().peekable());
    let mut open = Vec::<(Range<u64>, MeanSpectrum)>::new();
    let close = |(_, mut mean): (_, MeanSpectrum)| {
        let share = (mean.count as f64).recip();
        mean.power.iter_mut().for_each(|sums| sums.iter_mut().for_each(|sum| *sum *= share));
        (mean.count > 0).then_some(mean)
    };
    let tiling = Tiling { core: feed.core(framing.length()), before: 0, after: framing.length() };
    feed.walk_tiles(frames, tiling, dropouts, |owned, fate, tile| {
        let Some(tile) = tile else { return take(Vec::new(), Some((owned, fate))) };
        let begun = std::iter::from_fn(|| intervals.next_if(|(_, it)| it.start < owned.end));
        for (index, interval) in begun.filter(|(_, it)| it.end > owned.start) {
            let power = vec![vec![0.0; periodogram.bins()]; feed.format.channels];
            open.push((
                interval.clone(),
                MeanSpectrum { index, frames: interval, count: 0, power },
            ));
        }
        let seen = tile.first_frame + tile.audio.frames() as u64;
        let heard = owned.start..seen.min(owned.end + framing.length() as u64 - 1);
        let mut due = Vec::new();
        for (interval, mean) in open.iter_mut().filter(|(it, _)| it.end > owned.start) {
            let (start, own) = (interval.start, overlap(interval, &heard));
            let transforms =
                framing.frames_within((own.start - start) as usize..(own.end - start) as usize);
            mean.frames.end = owned.end.min(interval.end);
            mean.count += transforms.len();
            let span = framing.span(transforms);
            if !span.is_empty() {
                let from = (start + span.start as u64 - tile.first_frame) as usize;
                due.push((from..from + span.len(), &mut mean.power));
            }
        }
        for (channel, samples) in tile.audio.channels.iter().enumerate() {
            let spans = due.iter_mut().map(|(span, power)| (span.clone(), &mut power[channel][..]));
            periodogram.add(samples, spans.collect());
        }
        let ended = open.extract_if(.., |(interval, _)| interval.end <= owned.end);
        take(ended.filter_map(close).collect(), Some((owned, fate)))
    })?;
    take(open.into_iter().filter_map(close).collect(), None)
}

/// Appends some frames of a recording to the buffers.
type Read<'a> = &'a (dyn Fn(Range<u64>, &mut Audio) -> Result<()> + Sync);

impl Source for Read<'_> {
    fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()> {
        self(frames, into)
    }
}

/// The mean spectra of `intervals` of any samples, which `read` appends a tile at a time. After each
/// tile, `take` gets those that it ended. Runs of zeros are left out if they may be `dropouts`.
pub fn mean_spectra(
    (format, read): (Format, Read<'_>),
    intervals: &[Range<u64>],
    dropouts: bool,
    periodogram: &dyn Periodogram,
    mut take: impl FnMut(Vec<MeanSpectrum>) -> Result<()>,
) -> Result<()> {
    let Some((first, last)) = intervals.first().zip(intervals.last()) else { return Ok(()) };
    let (frames, open) = (first.start..last.end, Box::new(move || Box::new(read) as _));
    let feed = Feed { format, frames: frames.clone(), live: false, open };
    each_mean(&feed, (frames, dropouts), intervals.iter().cloned(), periodogram, |it, _| take(it))
}
