//! A coarse spectrogram of the stream far around a tile, in which sounds that are longer than a tile
//! can be seen whole. It is small at any rate and with any number of channels.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use echosift_io::{Audio, Event};
use echosift_signal::{Frames, Framing, Stft, StftOptions, Window};

use crate::detect::{Format, Grid, Source, dropouts, overlap, touching};
use crate::{Response, Result, Span};

/// Channels are summed in at most so many groups, so that a noisy one does not drown them all.
const MOST_GROUPS: usize = 4;
/// About how many bins there are across the band, and the longest frame in seconds.
const BINS: f64 = 512.0;
const LONGEST_FRAME_S: f64 = 0.26;
/// The most rows that are made at a time, and the samples past which they are fewer.
const BLOCK: (u64, u64) = (8, 1 << 22);
/// The most frames that a row is the mean of.
const MOST_AVERAGES: usize = 64;

/// How a detector wants its [`Overview`] made.
#[derive(Clone, Debug)]
pub struct OverviewPlan {
    format: Format,
    stft: Stft,
    bins: Range<usize>,
    /// How many frames a row is the mean of.
    pub(crate) averages: usize,
    /// The frames on each side of a tile's core that it covers.
    pub(crate) reach: u64,
    /// The frames of the longest sound that a tile holds whole.
    pub(crate) held: u64,
}

impl OverviewPlan {
    /// For sounds from about `held_s` to `wanted_s` long. `band` counts from the samples' own zero
    /// frequency. Unless it is to be `thorough`, only a frame of each row's time is looked at.
    pub(crate) fn new(
        format: Format,
        band: Span,
        held_s: f64,
        wanted_s: f64,
        thorough: bool,
    ) -> Self {
        let Format { rate, complex, .. } = format;
        let seconds = (1.4 * BINS / band.width()).min(LONGEST_FRAME_S);
        let size = 1 << ((seconds * rate) as usize).max(64).ilog2();
        let step_s = (held_s / 8.0).clamp(wanted_s / 1500.0, wanted_s / 480.0);
        let step = size.max((step_s * rate) as usize);
        let averages = if thorough { MOST_AVERAGES.min(step / size) } else { 1 };
        let plain = StftOptions::new(Framing::new(size, step / averages), Window::Hann);
        let stft = Stft::with(StftOptions { complex, remove_dc: true, ..plain });
        let margin = rate / size as f64 / 2.0;
        let bins = stft.bins_within(band.low - margin, band.high + margin, rate);
        Self {
            format,
            stft,
            bins,
            averages,
            reach: (1.35 * wanted_s * rate) as u64,
            held: (held_s * rate) as u64,
        }
    }

    /// The lengths in rows of the sounds that are sought in it.
    pub(crate) fn lengths(&self) -> Range<usize> {
        ((7 * self.held / 10 / self.step()) as usize).max(4)
            ..(9 * self.reach / 10 / self.step()) as usize
    }

    /// The frames from one row to the next.
    pub(crate) fn step(&self) -> u64 {
        (self.averages * self.stft.framing().hop()) as u64
    }

    pub(crate) fn groups(&self) -> usize {
        self.format.channels.min(MOST_GROUPS)
    }

    /// The frequency at which a bin's band starts, from the samples' own zero.
    pub(crate) fn frequency(&self, bin: usize) -> f64 {
        let spacing = self.format.rate / self.stft.fft_length() as f64;
        self.stft.frequency(self.bins.start + bin, self.format.rate) - spacing / 2.0
    }

    /// Whether the samples from a tile to the end of its overview are few enough to wait in memory.
    pub(crate) fn can_wait(&self) -> bool {
        self.reach * self.format.channels as u64 * (1 + u64::from(self.format.complex)) <= 1 << 22
    }
}

/// Power spectra at fixed places in a stream.
#[derive(Debug)]
pub struct Overview<'a> {
    plan: &'a OverviewPlan,
    /// In each row, the bins of each group of channels in turn.
    power: Frames,
    /// The index in the stream of the first row.
    first: u64,
    /// The frame after the last that it was made from.
    end: u64,
    /// Holes, and the ends of dropouts, in no order. No sound runs across one.
    gaps: Vec<Range<u64>>,
}

impl Overview<'_> {
    pub(crate) fn plan(&self) -> &OverviewPlan {
        self.plan
    }

    /// The rows within the plan's reach of some frames with no gap between, and the index of the first.
    pub(crate) fn around(&self, frames: Range<u64>) -> (Vec<&[f32]>, u64) {
        let (plan, step) = (self.plan, self.plan.step());
        let before = self.gaps.iter().filter(|gap| gap.end <= frames.start);
        let after = self.gaps.iter().filter(|gap| gap.start >= frames.end);
        let first = (frames.start.saturating_sub(plan.reach) / step).max(self.first);
        let first = before.map(|gap| gap.end.div_ceil(step)).fold(first, u64::max);
        let end = after.map(|gap| gap.start).fold(frames.end + plan.reach, u64::min) / step;
        let count = end.saturating_sub(first);
        (
            self.power.rows().skip((first - self.first) as usize).take(count as usize).collect(),
            first,
        )
    }

    /// The frame of the stream at which a row's time starts.
    pub(crate) fn frame(&self, row: u64) -> f64 {
        let length = self.plan.stft.framing().span(0..self.plan.averages).len();
        let middle = (row * self.plan.step()) as f64 + length as f64 / 2.0;
        (middle - self.plan.step() as f64 / 2.0).min(self.end as f64)
    }

    /// The mean square pressure in the `frames` and the band of an event, averaged over the channels.
    pub(crate) fn power(
        &self,
        frames: Range<u64>,
        event: &Event,
        centre_hz: f64,
        response: &Response,
    ) -> f64 {
        let (plan, format) = (self.plan, self.plan.format);
        let band = event.low_hz.unwrap_or(f64::MIN)..=event.high_hz.unwrap_or(f64::MAX);
        let gain = |bin: usize| {
            let hz = plan.frequency(bin).midpoint(plan.frequency(bin + 1));
            let hz = if format.complex { centre_hz + hz } else { hz };
            if band.contains(&hz) { response.gain(hz) } else { 0.0 }
        };
        let gains: Vec<f64> = (0..plan.bins.len()).map(gain).collect();
        let row = |frame: u64| {
            ((frame + plan.step() / 2) / plan.step()).saturating_sub(self.first) as usize
        };
        let rows = self.power.rows().take(row(frames.end)).skip(row(frames.start));
        let sides = if format.complex { 1.0 } else { 2.0 };
        let cells = (rows.len() * format.channels * plan.stft.fft_length()) as f64;
        let powers =
            rows.flatten().zip(gains.iter().cycle()).map(|(power, gain)| f64::from(*power) * gain);
        sides * powers.sum::<f64>() / (cells * plan.stft.noise_gain())
    }

    /// Forgets the rows that nothing from `frame` on can reach.
    pub(crate) fn drop_before(&mut self, frame: u64) {
        let plan = self.plan;
        let rows = (frame.saturating_sub(plan.reach) / plan.step()).saturating_sub(self.first);
        let rows = (rows as usize).min(self.power.len());
        self.power.values.drain(..rows * self.power.width);
        self.first += rows as u64;
        self.gaps.retain(|gap| gap.end > self.first * plan.step());
    }

    /// Adds the rows of samples that start where the next row does.
    fn extend(&mut self, audio: &Audio) {
        let plan = self.plan;
        let (start, bins) = (self.power.values.len(), plan.bins.len());
        let rows = plan.stft.count(&audio.channels[0]) / plan.averages;
        self.power.values.resize(start + rows * self.power.width, 0.0);
        for (index, channel) in audio.channels.iter().enumerate() {
            let power = plan.stft.power(channel, plan.bins.clone());
            let sums = self.power.values[start..].chunks_mut(bins).skip(index % plan.groups());
            for (sum, frames) in
                sums.step_by(plan.groups()).zip(power.values.chunks(plan.averages * bins))
            {
                let share = (plan.averages as f32).recip();
                frames.chunks(bins).for_each(|frame| echosift_simd::add_scaled(sum, share, frame));
            }
        }
    }
}

/// A source that keeps an overview going ahead of the samples that are asked of it.
pub(crate) struct Lookahead<'a, 'b, S> {
    plan: &'a OverviewPlan,
    overview: &'a RefCell<Overview<'b>>,
    /// Reads ahead, and has still to read these frames.
    scout: S,
    unread: Range<u64>,
    /// Whether zeros may be dropouts.
    dropouts: bool,
    /// Reads the samples a second time. Without it they wait, in blocks with their first frames.
    follower: Option<S>,
    waiting: VecDeque<(u64, Audio)>,
}

impl OverviewPlan {
    /// An overview with no rows yet, for tiles that see the frames of `stream` from `start` on.
    pub(crate) fn begin(&self, stream: &Range<u64>, start: u64) -> Overview<'_> {
        let first = (start.saturating_sub(self.reach) / self.step())
            .max(stream.start.div_ceil(self.step()));
        Overview {
            plan: self,
            power: Frames::zeros(0, self.groups() * self.bins.len()),
            first,
            end: 0,
            gaps: Vec::new(),
        }
    }
}

impl<'a, 'b, S: Source> Lookahead<'a, 'b, S> {
    pub fn new(
        plan: &'a OverviewPlan,
        overview: &'a RefCell<Overview<'b>>,
        grid: &Grid,
        scout: S,
        follower: Option<S>,
    ) -> Self {
        let start = (overview.borrow().first * plan.step())
            .saturating_sub(plan.step())
            .max(grid.frames.start);
        Self {
            plan,
            overview,
            scout,
            unread: start..grid.frames.end,
            dropouts: grid.dropouts,
            follower,
            waiting: VecDeque::new(),
        }
    }

    /// The source that the samples came from.
    pub fn into_source(self) -> S {
        self.follower.unwrap_or(self.scout)
    }
}

impl<S: Source> Source for Lookahead<'_, '_, S> {
    fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()> {
        let (step, width) = (self.plan.step(), into.values_per_frame());
        let mut overview = self.overview.borrow_mut();
        let hand_over = |start: u64, block: &Audio, into: &mut Audio| {
            let end = start + block.frames() as u64;
            let [from, to] = [frames.start, frames.end]
                .map(|at| (at.clamp(start, end) - start) as usize * width);
            into.channels
                .iter_mut()
                .zip(&block.channels)
                .for_each(|(into, own)| into.extend_from_slice(&own[from..to]));
            end > frames.end
        };
        self.waiting.retain(|(start, block)| hand_over(*start, block, into));
        let rows = (BLOCK.1 / step).clamp(1, BLOCK.0);
        let mut block = Audio::empty(into.rate, into.channels.len(), into.complex);
        while self.unread.start < self.unread.end.min(frames.end.saturating_add(self.plan.reach)) {
            // What lies before the first row is read as a block of its own.
            let (start, first_row) = (self.unread.start, overview.first * step);
            let end = if start < first_row { first_row } else { start + rows * step }
                .min(self.unread.end);
            block.channels.iter_mut().for_each(Vec::clear);
            self.scout.append(start..end, &mut block)?;
            self.unread.start = if start + (block.frames() as u64) < end { u64::MAX } else { end };
            if start >= first_row {
                overview.extend(&block);
                overview.end = start + block.frames() as u64;
                let holes = touching(self.scout.holes(), &(start..end));
                overview.gaps.extend(holes.iter().map(|hole| overlap(hole, &(start..end))));
                let found = if self.dropouts { dropouts(&block, [true; 2]) } else { Vec::new() };
                // A block of nothing but zeros may as well be the silence around a simulated sound.
                let edged = found.iter().filter(|run| run.len() < block.frames());
                overview
                    .gaps
                    .extend(edged.map(|run| start + run.start as u64..start + run.end as u64));
            }
            if self.follower.is_none() && hand_over(start, &block, into) {
                self.waiting.push_back((start, block.clone()));
            }
        }
        self.follower.as_mut().map_or(Ok(()), |follower| follower.append(frames, into))
    }

    fn holes(&self) -> &[Range<u64>] {
        self.follower.as_ref().unwrap_or(&self.scout).holes()
    }
}
