//! Band-limited energy over its running floor.

use std::ops::Range;

use echosift_io::{Channel, message};
use echosift_signal::{Framing, Stft, StftOptions, Window, largest};
use echosift_simd::ranked;
use statrs::distribution::{ContinuousCDF, Normal};

use super::marks::{Joining, Marks, State};
use super::power::{ROUNDING, is_constant, sampled_quantile};
use super::{Input, Scheme};
use crate::detect::{DetectOptions, Format, Tile, Tiling};
use crate::{Error, Result};

const USUAL_FRAME_S: f64 = 0.02;
const BINS_IN_BAND: f64 = 16.0;
/// The most samples of one channel that the floor may be taken over.
const LONGEST_FLOOR: usize = 1 << 26;
/// Hann frames that overlap by half hold about this many independent values a bin.
const INDEPENDENT_PER_BIN: f64 = 0.5;

pub(super) struct Energy {
    format: Format,
    per_channel: bool,
    stft: Stft,
    bins: Range<usize>,
    /// The frames that the energy is averaged over: an odd number.
    smoothing: usize,
    /// The frames that the floor is taken over.
    span: usize,
    /// The ratio to the floor that passes, if the user set it.
    threshold: Option<f32>,
    /// Otherwise, how many standard deviations of the noise.
    deviations: f64,
}

impl Energy {
    pub fn new(options: &DetectOptions, input: Input) -> Result<Self> {
        let (format, own) = (input.format, &options.schemes.energy);
        let band = options.band.unwrap_or(format.frequencies(options.centre_frequency));
        // Short frames would let in what lies just outside a narrow band.
        let fine_s = options.band.map_or(0.0, |band| BINS_IN_BAND / band.width());
        let usual_s =
            USUAL_FRAME_S.max(fine_s).min(options.duration.map_or(f64::MAX, |span| span.high));
        let usual = input.cell.map_or(usual_s * format.rate, |cell| 4.0 * cell);
        let usual = usual.max(4.0 * format.rate / band.width()).log2().round().exp2();
        let length = own.frame.map_or(usual, |seconds| seconds * format.rate).max(4.0);
        let hop = (length / 2.0).round() as usize;
        let frames = |seconds: f64| (seconds * format.rate / hop as f64) as usize;
        let usual_span = options.duration.map_or(0, |span| frames(20.0 * span.high)).max(512);
        let span = own.floor_time.map_or(usual_span.min(LONGEST_FLOOR / hop), frames).max(8);
        if hop > Framing::LONGEST / 2 || span > LONGEST_FLOOR / hop {
            return Err(Error::Data(message![
                format!(
                    "a frame may have {} samples and the floor {LONGEST_FLOOR}: ",
                    Framing::LONGEST
                ),
                "lower `frame` or `floor_time`, or widen `band`"
            ]));
        }
        let stft = Stft::with(StftOptions {
            complex: format.complex,
            remove_dc: true,
            ..StftOptions::new(Framing::new(2 * hop, hop), Window::Hann)
        });
        let centre = if format.complex { options.centre_frequency } else { 0.0 };
        let bins = stft.bins_within(band.low - centre, band.high - centre, format.rate);
        if bins.is_empty() {
            return Err(Error::Data("`band` is too narrow for so short a `frame`".into()));
        }
        let smoothing =
            options.duration.map_or(0, |duration| frames(duration.low)).min(span / 4) | 1;
        // Crossings of a high threshold come about once in the time that is averaged over.
        let trials_per_hour =
            3600.0 * format.rate / (hop as f64 * (smoothing as f64 / 3.0).max(1.0));
        let probability = (options.false_alarms_per_hour / trials_per_hour).clamp(1e-30, 0.25);
        Ok(Self {
            format,
            per_channel: options.schemes.per_channel,
            stft,
            bins,
            smoothing,
            span,
            threshold: own.threshold.map(|db| 10f32.powf(db as f32 / 10.0)),
            deviations: -Normal::standard().inverse_cdf(probability),
        })
    }

    fn hop(&self) -> usize {
        self.stft.framing().hop()
    }

    /// Each frame's smoothed energy over the floor; `None` for a constant channel. The first frame
    /// is number `first` of the stream.
    fn ratios(&self, samples: &[f32], first: u64) -> Option<Vec<f32>> {
        if self.stft.count(samples) == 0 || is_constant(samples, self.format.complex) {
            return None;
        }
        let mut energy =
            moving_mean(self.stft.band_power(samples, self.bins.clone()), self.smoothing);
        let least = (ROUNDING * largest(energy.iter().copied())).max(f32::MIN_POSITIVE);

        // The median is taken at knots that are fixed in the stream, and joined by straight lines.
        let (step, span) = (self.span / 4, self.span.min(energy.len()));
        let lead = (first % step as u64) as usize;
        let median_at = |knot: usize| {
            let start = (knot * step).saturating_sub(lead + span / 2).min(energy.len() - span);
            // Digital silence is no background: the sound next to it would all pass.
            let mut near: Vec<f32> =
                energy[start..][..span].iter().copied().filter(|&e| e > least).collect();
            let middle = near.len() / 2;
            if near.len() < span / 8 || near.is_empty() { least } else { ranked(&mut near, middle) }
        };
        let knots: Vec<f32> = (0..=(lead + energy.len()).div_ceil(step)).map(median_at).collect();
        for (at, value) in (lead..).zip(&mut energy) {
            let (before, after) = (knots[at / step], knots[at / step + 1]);
            *value /= before + (after - before) * (at % step) as f32 / step as f32;
        }
        Some(energy)
    }

    /// The ratio that noise passes as often as was asked.
    ///
    /// The fourth root of a weighted sum of squares is nearly normal. Its spread is
    /// measured below the median, where signals do not reach, but is at least that of white noise.
    fn threshold_for(&self, ratios: &[f32], channels: usize) -> f32 {
        let shape = INDEPENDENT_PER_BIN * (self.bins.len() * self.smoothing * channels) as f64;
        let sounding: Vec<f32> = ratios.iter().copied().filter(|&ratio| ratio > 1e-6).collect();
        if sounding.is_empty() {
            return f32::MAX;
        }
        let root = |share| f64::from(sampled_quantile(&sounding, share)).powf(0.25);
        // One channel's median ratio is 1, but that of a mean over channels is higher.
        let (low, middle) = (root(0.1587), root(0.5));
        let spread = (1.0 - low / middle).max(0.25 / shape.sqrt());
        (middle.max(1.0) * (1.0 + self.deviations * spread)).powi(4) as f32
    }

    fn marks(&self, channel: Channel, ratios: Vec<f32>, channels: usize, skipped: usize) -> Marks {
        let threshold = self.threshold.unwrap_or_else(|| self.threshold_for(&ratios, channels));
        let state = |&ratio: &f32| if ratio > threshold { State::Signal } else { State::Noise };
        // A frame's mark covers the hop around its middle.
        let start_s = (skipped + self.hop() / 2) as f64 / self.format.rate;
        let cells = INDEPENDENT_PER_BIN * self.bins.len() as f64;
        let plain = Marks::plain(channel, start_s, self.format.rate / self.hop() as f64, cells);
        Marks { states: ratios.iter().map(state).collect(), ratios, ..plain }
    }
}

impl Scheme for Energy {
    fn tiling(&self) -> Tiling {
        let span = self.span * self.hop();
        let spans = ((1 << 23) / (span * self.format.channels)).clamp(1, 16);
        let context = (self.span / 2 + self.smoothing + 2) * self.hop();
        Tiling { core: spans * span, before: context, after: context }
    }

    fn joining(&self) -> Joining {
        let hop_s = self.hop() as f64 / self.format.rate;
        Joining { always_s: 2.0 * hop_s, at_most_s: 6.0 * hop_s }
    }

    fn mark(&self, tile: &Tile<'_>) -> Result<Vec<Marks>> {
        // Frames are fixed in the stream, wherever the tile starts.
        let first = tile.first_frame.div_ceil(self.hop() as u64);
        let skipped = (first * self.hop() as u64 - tile.first_frame) as usize;
        let live = tile.audio.channels.iter().zip(1..).filter_map(|(samples, number)| {
            let samples = samples.get(skipped * tile.audio.values_per_frame()..)?;
            Some((Channel::Number(number), self.ratios(samples, first)?))
        });
        if self.per_channel {
            return Ok(live
                .map(|(channel, ratios)| self.marks(channel, ratios, 1, skipped))
                .collect());
        }
        let (mut total, mut count) = (Vec::new(), 0);
        for (_, ratios) in live {
            total.resize(ratios.len(), 0.0);
            echosift_simd::add_scaled(&mut total, 1.0, &ratios);
            count += 1;
        }
        total.iter_mut().for_each(|ratio| *ratio /= count as f32);
        Ok((count > 0)
            .then(|| self.marks(Channel::All, total, count, skipped))
            .into_iter()
            .collect())
    }
}

/// The mean of the `length` values nearest to each.
fn moving_mean(values: Vec<f32>, length: usize) -> Vec<f32> {
    if length == 1 {
        return values;
    }
    let mut sums = vec![0.0];
    values.iter().for_each(|&value| sums.push(sums[sums.len() - 1] + f64::from(value)));
    let length = length.min(values.len());
    let mean = |at: usize| {
        let start = at.saturating_sub(length / 2).min(values.len() - length);
        ((sums[start + length] - sums[start]) / length as f64) as f32
    };
    (0..values.len()).map(mean).collect()
}
