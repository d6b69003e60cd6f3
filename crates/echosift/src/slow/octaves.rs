//! The level of the continuous sound in each octave, a row a second.
//!
//! It is the lower quartile of short frames, so clicks, knocks and calls with pauses hardly raise it.

use std::ops::Range;

use echosift_signal::{Frames, Framing, Stft, StftOptions, Window, quantile};

use super::{Fate, Feed};
use crate::{Result, Span};

/// The bottom of the lowest octave. Below it are mostly flow and the mooring's own noise.
const LOWEST_HZ: f64 = 16.0;
/// The longest frame. It is at least half that.
const FRAME_S: f64 = 0.18;
/// The shares of the frames that lie under the level, and under the top of the spread.
const QUANTILES: [f64; 2] = [0.25, 0.85];
/// That spread for Gaussian noise, in dB, times the root of the bins that are summed.
const NOISE_SPREAD_DB: f32 = 9.0;
/// Recorders filter out what lies above about this share of their rate.
const TOP: f64 = 0.46;

/// The plan for one rate.
pub(crate) struct Octaves {
    stft: Stft,
    bins: Vec<Range<usize>>,
    /// The edges of each octave.
    pub bands: Vec<Span>,
    /// The frames of the stream in a row.
    pub second: u64,
}

/// The rows of some seconds.
#[derive(Default)]
pub(crate) struct Rows {
    /// The seconds that have one, counted from the start of the feed.
    pub seconds: Vec<u64>,
    /// In dB re full scale, for the mean power of the channels.
    pub levels: Frames,
    /// How much wider the short frames' levels are spread than those of Gaussian noise, in dB.
    pub unrest: Frames,
    pub fates: Vec<(Range<u64>, Fate)>,
}

impl Octaves {
    /// The octaves within `band`, or within all that the rate holds. There may be none.
    pub fn new(rate: f64, band: Option<Span>) -> Self {
        let length = 1 << ((FRAME_S * rate) as usize).clamp(16, 1 << 17).ilog2();
        let plain = StftOptions::new(Framing::new(length, length / 2), Window::Hann);
        let stft = Stft::with(StftOptions { remove_dc: true, ..plain });
        let (bottom, top) = band.map_or((0.0, rate), Into::into);
        let (bottom, top) =
            (bottom.max(LOWEST_HZ).max(1.4 * rate / length as f64), top.min(TOP * rate));
        let count = if top > bottom { (top / bottom).log2().round().max(1.0) as i32 } else { 0 };
        let edge = |at: i32| if at == count { top } else { bottom * 2f64.powi(at) };
        let bands = (0..count).map(|at| Span { low: edge(at), high: edge(at + 1) });
        let bins = |band: &Span| stft.bins_within(band.low, band.high.next_down(), rate);
        let (bins, bands) = bands.map(|it| (bins(&it), it)).filter(|it| !it.0.is_empty()).unzip();
        Self { stft, bins, bands, second: rate.round() as u64 }
    }

    /// The rows of some `seconds` of a feed. A second with under half of its sound has none.
    pub fn rows(&self, feed: &Feed<'_>, seconds: Range<u64>) -> Result<Rows> {
        let (framing, width) = (self.stft.framing(), self.bins.len());
        let frame = |second: u64| feed.frames.end.min(feed.frames.start + second * self.second);
        let (frames, all) = (frame(seconds.start)..frame(seconds.end), 0..self.bins[width - 1].end);
        // Each short frame's power in each octave, and the second that it starts in.
        let (mut power, mut owners) = (Vec::<f32>::new(), Vec::new());
        let (mut fates, mut spectra) = (Vec::new(), Vec::new());
        let tiling = [feed.core(4 * framing.length()), framing.length()];
        feed.walk(frames.clone(), tiling, |owned, fate, tile| {
            fates.push((owned.clone(), fate));
            let Some(tile) = tile else { return Ok(()) };
            let end = (tile.core.end + framing.length() - 1).min(tile.audio.frames());
            let from = (owned.start - frames.start) as usize;
            let own = framing.frames_within(from..from + end - tile.core.start);
            let (span, held) = (framing.span(own.clone()), power.len());
            power.resize(held + own.len() * width, 0.0);
            spectra.resize(own.len() * all.len(), 0.0);
            for samples in tile.audio.channels.iter().filter(|_| !own.is_empty()) {
                let samples = &samples[tile.core.start + span.start - from..][..span.len()];
                self.stft.power_into(samples, all.clone(), &mut spectra);
                for (sums, spectrum) in
                    power[held..].chunks_mut(width).zip(spectra.chunks(all.len()))
                {
                    for (sum, bins) in sums.iter_mut().zip(&self.bins) {
                        *sum += echosift_simd::sum(&spectrum[bins.clone()]) as f32;
                    }
                }
            }
            owners.extend(own.map(|at| seconds.start + framing.start(at) as u64 / self.second));
            Ok(())
        })?;

        let mut rows = Rows {
            levels: Frames::zeros(0, width),
            unrest: Frames::zeros(0, width),
            fates,
            seconds: Vec::new(),
        };
        let gain =
            2.0 / (self.stft.noise_gain() * (framing.length() * feed.format.channels) as f64);
        let (mut rest, mut column) = (&power[..], Vec::<f32>::new());
        for second in owners.chunk_by(|a, b| a == b) {
            let own = rest.split_off(..second.len() * width).expect("each frame has an owner");
            let is_sound =
                own.iter().any(|power| *power > 0.0) && own.iter().all(|it| it.is_finite());
            if is_sound && (second.len() * framing.length()) as u64 >= self.second {
                rows.seconds.push(second[0]);
                for (octave, bins) in self.bins.iter().enumerate() {
                    column.clear();
                    column.extend(own[octave..].iter().step_by(width));
                    let [level, top] = QUANTILES.map(|share| {
                        10.0 * (gain as f32 * quantile(&mut column, share)).max(1e-30).log10()
                    });
                    rows.levels.values.push(level);
                    rows.unrest
                        .values
                        .push(top - level - NOISE_SPREAD_DB / (bins.len() as f32).sqrt());
                }
            }
        }
        Ok(rows)
    }
}
