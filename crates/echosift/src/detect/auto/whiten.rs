//! Turns a channel into complex baseband in which the background is white noise of power 1.
//!
//! Each frame's spectrum is divided by the background's, and only the bins of the band are
//! transformed back. So whitening, band-passing and decimation are one step, and all that follows
//! works alike on real and complex input, and knows the law of noise at every resolution.

use std::f32::consts::{FRAC_PI_2, PI};
use std::ops::Range;
use std::sync::Arc;

use echosift_signal::plan::{self, Fft, RealToComplex};
use echosift_simd::prelude::*;
use num_complex::Complex32;

use super::background::{Background, Blocks, Reach};
use super::outline::mean_in;
use super::piece::Extent;
use crate::pages;

/// Where sounds stand in digital silence, the background is put this far below their strongest bin.
const SILENCE: f32 = 1e-5;
/// The ends of a record are faded over this share of a frame.
const FADE: usize = 32;

/// The transform of real or of complex samples.
enum Forward {
    Real(Arc<dyn RealToComplex<f32>>),
    Complex(Arc<dyn Fft<f32>>),
}

/// One channel of a tile.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub values: &'a [f32],
    /// The index in the stream of its first sample.
    pub first: usize,
}

/// A channel after whitening.
pub(super) struct Whitened {
    pub samples: Vec<Complex32>,
    /// How many frames stand behind the background's spectrum.
    pub frames: usize,
    pub ringing: Ringing,
}

/// What the whitening filter makes of a pulse, besides the pulse.
pub(super) struct Ringing {
    /// For how many samples it rings on each side.
    pub length: f64,
    /// For each bin, the share of a pulse's energy there that rings.
    shares: Vec<f32>,
}

impl Ringing {
    /// The share that rings, summed over a band.
    pub fn share(&self, band: Extent) -> f64 {
        mean_in(&self.shares, band) * band.width()
    }

    /// The worse of two filters, in each bin.
    pub fn or(mut self, other: &Self) -> Self {
        self.shares.iter_mut().zip(&other.shares).for_each(|(own, other)| *own = own.max(*other));
        self
    }
}

/// Whitens the channels of one tile.
///
/// Frame `j` is centred on sample `j * size / 2` of the stream, and on sample `j * band.len() / 2`
/// of its baseband.
pub(super) struct Whitener {
    size: usize,
    band: Range<usize>,
    /// The length in samples of the longest sound, and of the longest that fills the whole band.
    longest: usize,
    longest_broadband: usize,
    forward: Forward,
    inverse: Arc<dyn Fft<f32>>,
    /// A weight for each value of a frame.
    analysis: Vec<f32>,
    synthesis: Vec<f32>,
}

/// The window of Vorbis: its squares add up to 1 at half overlap, and its side lobes fall as fast
/// as Hann's.
pub(super) fn overlapping_window(size: usize) -> Vec<f32> {
    (0..size)
        .map(|index| (FRAC_PI_2 * (PI * index as f32 / size as f32).sin().powi(2)).sin())
        .collect()
}

impl Whitener {
    pub fn new(
        size: usize,
        complex: bool,
        band: Range<usize>,
        longest: usize,
        longest_broadband: usize,
    ) -> Self {
        let mut analysis = overlapping_window(size);
        let forward = if complex {
            // Alternate signs put the most negative frequency in bin 0.
            let signs = [1.0, -1.0].into_iter().cycle();
            analysis =
                analysis.iter().zip(signs).flat_map(|(weight, sign)| [weight * sign; 2]).collect();
            Forward::Complex(plan::forward(size))
        } else {
            Forward::Real(plan::real_forward(size))
        };
        // Bins of power 1, from a window of mean square 1/2, make samples of power 1. Alternate
        // signs put the middle of the band at zero frequency.
        let scale = (2.0 * band.len() as f32).sqrt().recip();
        let signs = [scale, -scale].into_iter().cycle();
        let synthesis = overlapping_window(band.len())
            .iter()
            .zip(signs)
            .map(|(weight, sign)| weight * sign)
            .collect();
        let inverse = plan::inverse(band.len());
        Self { size, band, longest, longest_broadband, forward, inverse, analysis, synthesis }
    }

    fn values_per_sample(&self) -> usize {
        self.analysis.len() / self.size
    }

    fn bins(&self) -> usize {
        self.analysis.len() / 2
    }

    /// The samples `wanted` of the stream's baseband, or `None` if the channel is constant.
    pub fn whiten(&self, record: Record<'_>, wanted: Range<isize>) -> Option<Whitened> {
        let mut frames = Framer::new(self, record)?;
        let blocks = frames.blocks();
        let background = if blocks.power.len() < 2 * blocks.bins {
            frames.flat_background()
        } else {
            self.background(&blocks)
        };
        let (first_frame, frames_per_block) =
            (blocks.first * blocks.frames_per_block + 1, blocks.frames_per_block);
        drop(blocks);

        let hop = self.band.len() as isize / 2;
        let mut samples = pages::zeros::<Complex32>(wanted.len());
        let mut power = vec![0.0; self.bins()];
        let mut scratch = vec![Complex32::ZERO; self.inverse.get_inplace_scratch_len()];
        for frame in wanted.start.max(0) as usize / hop as usize
            ..=(wanted.end + hop - 1) as usize / hop as usize
        {
            let held = frames.held(frame);
            if held.is_empty() {
                continue;
            }
            let block = (frame as f64 - first_frame as f64 + 0.5) / frames_per_block as f64;
            if held.len() < self.size {
                background.at(block, 0..self.bins(), &mut power);
                self.allow_for_leakage(&held, &mut power);
            } else {
                background.at(block, self.band.clone(), &mut power[self.band.clone()]);
            }
            // Moving the band to zero frequency turns each frame by a half cycle for each bin moved.
            let moved = self.band.start
                + self.band.len() / 2
                + (self.values_per_sample() - 1) * self.size / 2;
            let sign = if (moved * (frame + 1)).is_multiple_of(2) { 1.0 } else { -1.0 };
            let spectrum = &mut frames.transform(frame)[self.band.clone()];
            dispatch!(Level::new(), simd => divide(simd, spectrum, &mut power[self.band.clone()], sign));
            // The band's two ends meet in this bin, and zero frequency has no phase to vary.
            spectrum[0] *= 0.5;
            self.inverse.process_with_scratch(spectrum, &mut scratch);

            let start = (frame as isize - 1) * hop - wanted.start;
            let (skipped, start) =
                ((-start).max(0) as usize, (start.max(0) as usize).min(samples.len()));
            if let (Some(values), Some(weights)) =
                (spectrum.get(skipped..), self.synthesis.get(skipped..))
            {
                dispatch!(Level::new(), simd => add_weighted(simd, &mut samples[start..], values, weights));
            }
        }
        let ringing =
            Ringing { length: hop as f64, shares: background.roughness(self.band.clone()) };
        Some(Whitened { samples, frames: background.frames, ringing })
    }

    fn background(&self, blocks: &Blocks) -> Background {
        let count = blocks.power.len() / blocks.bins;
        let in_blocks = |samples: usize| (samples * 2 / self.size / blocks.frames_per_block).max(1);
        let longest = in_blocks(self.longest);
        let longest_run =
            blocks.live.chunk_by(|a, b| a + 1 == *b).map(<[usize]>::len).max().unwrap_or(0);
        if 2 * blocks.live.len() <= count && longest_run < longest {
            let strongest = blocks.power.iter().copied().fold(1.0, f32::max);
            return Background::flat(SILENCE * strongest, blocks.bins);
        }
        let reach = Reach {
            step: longest.div_ceil(2),
            spectrum: longest * 5 / 4,
            level: in_blocks(self.longest_broadband).max(2),
        };
        Background::estimate(blocks, self.band.clone(), reach)
    }

    /// Raises the background of a frame that the record fills only in part.
    ///
    /// Where a record stops, its strong bins leak into the weak ones, and whitening would make a
    /// click of that. The leakage is the background convolved with the spectrum of the cut window.
    /// It comes all in one instant, so it is weighed heavily.
    fn allow_for_leakage(&self, held: &Range<usize>, power: &mut [f32]) {
        let fft = plan::forward(self.size);
        let transformed = |mut values: Vec<Complex32>| {
            fft.process(&mut values);
            values
        };
        let window = overlapping_window(self.size);
        let cut = (0..self.size).map(|index| (window[index] * self.fade(held, index)).into());
        let kernel = transformed(
            transformed(cut.collect()).iter().map(|bin| bin.norm_sqr().into()).collect(),
        );
        let mirrored = |bin: usize| {
            if bin < power.len() { bin } else { (self.size - bin).min(power.len() - 1) }
        };
        let source = transformed((0..self.size).map(|bin| power[mirrored(bin)].into()).collect());
        let leaked = transformed(source.iter().zip(&kernel).map(|(a, b)| (a * b).conj()).collect());
        let scale = 2.0 / (self.size as f32).powi(3);
        for (power, leaked) in power.iter_mut().zip(leaked) {
            *power += 100.0 * (leaked.re * scale - 1.5 * *power).max(0.0);
        }
    }

    /// The weight of a frame's sample when the record covers only `held` of the frame.
    fn fade(&self, held: &Range<usize>, index: usize) -> f32 {
        if !held.contains(&index) {
            return 0.0;
        }
        let from_start = if held.start > 0 { index - held.start + 1 } else { self.size };
        let from_end = if held.end < self.size { held.end - index } else { self.size };
        (FRAC_PI_2 * ((from_start.min(from_end) * FADE) as f32 / self.size as f32).min(1.0))
            .sin()
            .powi(2)
    }
}

#[simd]
fn divide<S: Simd>(_: S, spectrum: &mut [Complex32], power: &mut [f32], sign: f32) {
    power.iter_mut().for_each(|power| *power = sign / power.sqrt());
    spectrum.iter_mut().zip(power).for_each(|(bin, gain)| *bin *= *gain);
}

#[simd]
fn add_weighted<S: Simd>(_: S, target: &mut [Complex32], values: &[Complex32], weights: &[f32]) {
    target
        .iter_mut()
        .zip(values)
        .zip(weights)
        .for_each(|((target, value), weight)| *target += value * weight);
}

#[simd]
fn add_power<S: Simd>(_: S, power: &mut [f32], spectrum: &[Complex32], share: f32) {
    power.iter_mut().zip(spectrum).for_each(|(power, bin)| *power += share * bin.norm_sqr());
}

/// The greatest distance from `offset`. Positive floats are ordered as their bits are.
#[simd]
fn peak<S: Simd>(_: S, values: &[f32], offset: f32) -> f32 {
    f32::from_bits(values.iter().map(|value| (value - offset).abs().to_bits()).fold(0, u32::max))
}

/// The frames of one record, without its offset and scaled to a peak of about 1.
struct Framer<'a> {
    whitener: &'a Whitener,
    record: Record<'a>,
    offset: f32,
    scale: f32,
    frame: Vec<f32>,
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl<'a> Framer<'a> {
    fn new(whitener: &'a Whitener, record: Record<'a>) -> Option<Self> {
        let values = record.values;
        let step = whitener.values_per_sample();
        if values.iter().zip(values.get(step..)?).all(|(value, next)| value == next) {
            return None;
        }
        let (offset, bins, scratch) = match &whitener.forward {
            Forward::Real(fft) => {
                (resting_value(values), whitener.bins() + 1, fft.get_scratch_len())
            }
            Forward::Complex(fft) => (0.0, whitener.bins(), fft.get_inplace_scratch_len()),
        };
        let peak = dispatch!(Level::new(), simd => peak(simd, values, offset));
        Some(Self {
            whitener,
            record,
            offset,
            scale: peak.max(f32::MIN_POSITIVE).recip(),
            frame: vec![0.0; whitener.analysis.len()],
            spectrum: vec![Complex32::ZERO; bins],
            scratch: vec![Complex32::ZERO; scratch],
        })
    }

    /// Where a frame starts in the record, in samples.
    fn start(&self, frame: usize) -> isize {
        (frame as isize - 1) * (self.whitener.size / 2) as isize - self.record.first as isize
    }

    /// The samples of a frame that the record holds.
    fn held(&self, frame: usize) -> Range<usize> {
        let length = (self.record.values.len() / self.whitener.values_per_sample()) as isize;
        let within = |sample: isize| {
            (sample - self.start(frame)).clamp(0, self.whitener.size as isize) as usize
        };
        within(0)..within(length)
    }

    fn values(&self, frame: usize) -> &'a [f32] {
        let (held, step) = (self.held(frame), self.whitener.values_per_sample());
        &self.record.values[(self.start(frame) + held.start as isize) as usize * step..]
            [..held.len() * step]
    }

    fn transform(&mut self, frame: usize) -> &mut [Complex32] {
        let (held, values, step) =
            (self.held(frame), self.values(frame), self.whitener.values_per_sample());
        let (offset, scale) = (self.offset, self.scale);
        let shaped = values.iter().zip(&self.whitener.analysis[held.start * step..]);
        for (target, (value, weight)) in self.frame[held.start * step..].iter_mut().zip(shaped) {
            *target = (value - offset) * scale * weight;
        }
        if held.len() < self.whitener.size {
            for (index, value) in self.frame.iter_mut().enumerate() {
                *value *= self.whitener.fade(&held, index / step);
            }
        }
        match &self.whitener.forward {
            Forward::Real(fft) => {
                fft.process_with_scratch(&mut self.frame, &mut self.spectrum, &mut self.scratch)
                    .expect("the buffers were sized by the plan");
            }
            Forward::Complex(fft) => {
                self.spectrum.copy_from_slice(bytemuck::cast_slice(&self.frame));
                fft.process_with_scratch(&mut self.spectrum, &mut self.scratch);
            }
        }
        &mut self.spectrum
    }

    /// White noise of the record's own power, for one too short to show a spectrum.
    fn flat_background(&self) -> Background {
        let values = self.record.values;
        let energy: f32 =
            values.iter().map(|value| ((value - self.offset) * self.scale).powi(2)).sum();
        let samples = values.len() / self.whitener.values_per_sample();
        let mut background = Background::flat(
            energy / samples as f32 * self.whitener.size as f32 / 2.0,
            self.whitener.bins(),
        );
        background.frames = (2 * samples).div_ceil(self.whitener.size);
        background
    }

    /// The power of the frames that the record fills. Block `b` starts with frame `1 + b * frames_per_block`.
    fn blocks(&mut self) -> Blocks {
        let (hop, step, bins) =
            (self.whitener.size / 2, self.whitener.values_per_sample(), self.whitener.bins());
        let length = self.record.values.len() / step;
        let frames_per_block = if length / hop >= 40 { 4 } else { 2 };
        let first = self.record.first.div_ceil(hop * frames_per_block);
        let end =
            (((self.record.first + length) / hop).saturating_sub(1) / frames_per_block).max(first);
        let mut power = pages::zeros((end - first) * bins);
        let mut live = Vec::new();
        for (row, power) in power.chunks_exact_mut(bins).enumerate() {
            let mut silent = false;
            for frame in
                (0..frames_per_block).map(|within| 1 + (first + row) * frames_per_block + within)
            {
                let mut halves = self.values(frame).chunks(hop * step);
                silent |= halves
                    .any(|half| half.iter().zip(&half[step..]).all(|(value, next)| value == next));
                let share = (frames_per_block as f32).recip();
                let spectrum = self.transform(frame);
                dispatch!(Level::new(), simd => add_power(simd, power, spectrum, share));
            }
            if !silent {
                live.push(row);
            }
        }
        Blocks { power, bins, frames_per_block, first, live }
    }
}

/// The offset of real samples: their mean, or the value of digital silence if that prevails.
fn resting_value(values: &[f32]) -> f32 {
    let mut some: Vec<f32> = values.iter().copied().step_by(values.len().div_ceil(251)).collect();
    let median = super::quantile(&mut some, 0.5);
    if 2 * some.iter().filter(|&&value| value == median).count() > some.len() {
        return median;
    }
    (echosift_simd::sum(values) / values.len() as f64) as f32
}
