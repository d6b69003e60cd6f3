//! The scales of an analysis: how long a sound may be, how the stream is cut, which bins are kept.

use std::ops::Range;

use super::parameters::*;
use crate::Span;
use crate::detect::{DetectOptions, Format, OverviewPlan, Tiling};

/// The values in a tile over all its channels: as a rule, for a large array, and whatever is asked.
const VALUES: [usize; 3] = [4 << 20, 8 << 20, 32 << 20];
/// The context before a tile, its shortest core and the context after it, in longest sounds.
const LAYOUT: [f64; 3] = [1.0, 1.5, 1.5];
/// How many times longer than a sound a tile's longest must be, to hold it.
const MARGIN: f64 = 1.25;
/// The fewest bins of the whitening transform that are kept, however narrow the band.
const FEWEST_BINS: usize = 16;

/// What is fixed for a whole stream.
pub struct Plan {
    pub format: Format,
    /// The frequency that zero stands for.
    pub centre_hz: f64,
    pub band: Span,
    pub duration: Option<Span>,
    /// The length of the longest sound that a tile holds whole, in frames.
    pub longest: usize,
}

impl Plan {
    pub fn new(options: &DetectOptions, format: Format) -> Self {
        let (Format { rate, channels, complex }, duration) = (format, options.duration);
        let centre_hz = if complex { options.centre_frequency } else { 0.0 };
        let band = options.band.unwrap_or(format.frequencies(centre_hz));
        // Beams are signals too, and as many however few the channels are.
        let signals = if options.array.is_some() { channels.max(6) } else { channels };
        let per_frame = (signals << usize::from(complex)) as f64 * LAYOUT.iter().sum::<f64>();
        let [_, array, most] = VALUES.map(|values| values as f64 / per_frame);
        let (cells, [least_s, most_s]) = LONGEST_IN_TILE;
        let usual = (rate * (cells / band.width()).clamp(least_s, most_s)).max(2048.0).min(array);
        // Where no tile could hold the longest sound asked for, a larger one would only cost memory.
        let holding = |seconds: f64| usual.max(MARGIN * seconds * rate);
        let asked = duration.map_or(usual, |asked| holding(asked.high));
        let longest = if asked <= most { asked } else { holding(LONGEST_S).min(most) };
        Self { format, centre_hz, band, duration, longest: longest as usize }
    }

    pub fn tiling(&self) -> Tiling {
        let [before, core, after] = LAYOUT.map(|lengths| (lengths * self.longest as f64) as usize);
        let room = VALUES[0] / (self.format.channels << usize::from(self.format.complex));
        let core = room.saturating_sub(before + after).clamp(core, 16 * self.longest);
        Tiling { core, before, after }
    }

    /// The overview, unless a tile holds every sound that is wanted. Over minutes it sees more
    /// than a tile can, whose background follows a sound of that length.
    pub fn overview(&self) -> Option<OverviewPlan> {
        let held_s = (self.longest as f64 / self.format.rate).min(MARGIN * LONGEST_S);
        let wanted_s = self.duration.map_or(LONGEST_S, |asked| asked.high);
        let [low, high] = [self.band.low, self.band.high].map(|hz| hz - self.centre_hz);
        (wanted_s > held_s).then(|| {
            OverviewPlan::new(
                self.format,
                Span { low, high },
                held_s,
                wanted_s,
                wanted_s > LONGEST_S,
            )
        })
    }

    /// The length of the whitening transform for a tile of so many frames, and the bins of it that hold
    /// the band. It is short enough to fit between calls: 0.13 s for a band of 1 kHz, 0.02 s for 24 kHz.
    pub fn whitening(&self, frames: usize) -> (usize, Range<usize>) {
        let usual_s = WHITENING_FRAME / self.band.width().sqrt();
        let seconds = self.duration.map_or(usual_s, |it| it.low.clamp(usual_s / 4.0, usual_s));
        let seconds = seconds.max(2.0 * FEWEST_BINS as f64 / self.band.width());
        let size = ((seconds * self.format.rate) as usize).min(frames.min(self.longest) / 24);
        let size = 1 << size.max(2 * FEWEST_BINS).ilog2();

        let all = if self.format.complex { size } else { size / 2 };
        let bin = |hz: f64| ((hz - self.hz(0, size)) / self.format.rate * size as f64).round();
        let [low, high] = [self.band.low, self.band.high].map(|hz| bin(hz) as usize);
        let count = (high - low).next_multiple_of(2).clamp(FEWEST_BINS, all);
        let first = ((low + high).saturating_sub(count) / 2).min(all - count);
        (size, first..first + count)
    }

    /// The frequency of a bin of the whitening transform.
    pub fn hz(&self, bin: usize, size: usize) -> f64 {
        self.format.frequencies(self.centre_hz).low + bin as f64 * self.format.rate / size as f64
    }

    /// The window lengths at which baseband of this rate is searched, for sounds of up to `longest`
    /// samples, and the length above which only low bins are. Windows are two or three octaves apart,
    /// or one where the band is so narrow that they cost little beside reading.
    pub fn ladder(&self, longest: f64, rate: f64) -> (Vec<usize>, f64) {
        let asked = self.duration.map_or(f64::MAX, |asked| asked.high * rate);
        let most = (0.7 * rate).clamp(32.0, (0.1 * rate).max(2048.0)).min(longest / 4.0).min(asked);
        let octaves = (most as usize / 8).max(1).ilog2();
        let gaps = (octaves / 2).min(octaves.div_ceil(3).max(3));
        let octaves = if gaps < 3 { 2 * gaps } else { octaves };
        let narrow = self.band.width() < 0.3 * self.format.rate;
        let (gaps, whole) = if narrow { (octaves, f64::MAX) } else { (gaps, 0.25 * rate) };
        let rung = |index: u32| 8 << ((octaves * index + gaps / 2) / gaps.max(1));
        ([1].into_iter().chain((0..=gaps).map(rung)).collect(), whole.max(256.0))
    }
}
