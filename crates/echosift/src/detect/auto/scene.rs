//! The whitened signals of a tile, and the ways to look at them.
//!
//! Time is in samples of the baseband, where sample `i` covers `i..i + 1`. Frequency runs from 0
//! at the bottom of the band to 1 at its top. Noise has power 1 in every measure.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use echosift_signal::plan::{self, Fft};
use echosift_signal::{Framing, Stft, StftOptions, Window};
use echosift_simd::prelude::*;
use num_complex::{Complex32, Complex64};

use super::piece::{Contour, Extent, Region};
use super::whiten::overlapping_window;

/// The samples that are saved together before they are changed.
const BLOCK: usize = 1024;

/// The signals whose powers are averaged: one channel, one beam, or all the channels.
pub(super) type View = Range<usize>;

/// A spectrogram with Hann windows that overlap by half, or the samples themselves.
#[derive(Clone)]
pub(super) struct Resolution {
    /// The window's length, which is also the number of bins.
    pub size: usize,
    stft: Option<Arc<Stft>>,
}

impl Resolution {
    fn new(size: usize) -> Self {
        let options = || StftOptions {
            complex: true,
            ..StftOptions::new(Framing::new(size, size / 2), Window::Hann)
        };
        Self { size, stft: (size > 1).then(|| Arc::new(Stft::with(options()))) }
    }

    pub fn hop(&self) -> usize {
        self.size.div_ceil(2)
    }

    /// The frames that fit in so many samples.
    pub fn frames(&self, samples: usize) -> usize {
        (samples + self.hop()).saturating_sub(self.size) / self.hop()
    }

    /// The time that some frames stand for.
    pub fn time(&self, frames: Range<usize>) -> Extent {
        let edge = |frame: usize| (frame * self.hop()) as f64 + self.size as f64 / 4.0;
        if self.size == 1 {
            Extent::new(frames.start as f64, frames.end as f64)
        } else {
            Extent::new(edge(frames.start) + 0.5, edge(frames.end) + 0.5)
        }
    }

    /// The band that some bins stand for.
    pub fn band(&self, bins: Range<usize>) -> Extent {
        let edge = |bin: usize| (bin as f64 - 0.5) / self.size as f64;
        if self.size == 1 {
            Extent::UNIT
        } else {
            Extent::new(edge(bins.start), edge(bins.end)).within(Extent::UNIT)
        }
    }
}

/// A transform of one length, and windows for it.
pub(super) struct Transform {
    pub forward: Arc<dyn Fft<f32>>,
    pub inverse: Arc<dyn Fft<f32>>,
    /// For frames that are to be added up again.
    pub window: Vec<f32>,
    hann: Vec<f32>,
}

/// What is left of a tile's whitened signals, as sounds are found and taken out.
pub(super) struct Scene {
    /// The channels, then the beams. All have one length, and start and end with zeros.
    pub signals: Vec<Vec<Complex32>>,
    pub channels: usize,
    /// The time that holds samples of the stream.
    pub held: Extent,
    /// The index in the stream's baseband of sample 0, plus a constant that keeps it positive.
    pub origin: usize,
    /// The longest window that the background is known well enough for.
    pub longest_window: usize,
    transforms: Mutex<BTreeMap<usize, Arc<Transform>>>,
    resolutions: Mutex<BTreeMap<usize, Resolution>>,
    /// The blocks that have been changed as they were at first, by signal and first sample.
    originals: BTreeMap<(usize, usize), Vec<Complex32>>,
}

impl Scene {
    pub fn new(
        channels: Vec<Vec<Complex32>>,
        held: Extent,
        origin: usize,
        longest_window: usize,
    ) -> Self {
        let transforms = Mutex::default();
        Self {
            channels: channels.len(),
            signals: channels,
            held,
            origin,
            longest_window,
            transforms,
            resolutions: Mutex::default(),
            originals: BTreeMap::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.signals[0].len()
    }

    pub fn resolution(&self, size: usize) -> Resolution {
        let mut known = self.resolutions.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(size).or_insert_with(|| Resolution::new(size)).clone()
    }

    pub fn transform(&self, size: usize) -> Arc<Transform> {
        let plan = || {
            let (forward, inverse) = (plan::forward(size), plan::inverse(size));
            Arc::new(Transform {
                forward,
                inverse,
                window: overlapping_window(size),
                hann: Window::Hann.weights(size),
            })
        };
        self.transforms
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(size)
            .or_insert_with(plan)
            .clone()
    }

    /// The power of some cells, a row for each frame.
    pub fn power(
        &self,
        view: &View,
        resolution: &Resolution,
        frames: Range<usize>,
        bins: Range<usize>,
    ) -> Vec<f32> {
        let samples =
            frames.start * resolution.hop()..(frames.end - 1) * resolution.hop() + resolution.size;
        let gain = resolution.stft.as_deref().map_or(1.0, Stft::noise_gain);
        let scale = (gain * view.len() as f64).recip() as f32;
        let each = self.signals[view.clone()].iter().map(|signal| {
            let signal = &signal[samples.clone()];
            match &resolution.stft {
                // Frames are transformed eight at a time, which is a waste on one or two long ones.
                Some(_) if frames.len() < 4 && resolution.size >= 256 => {
                    self.few_frames(signal, resolution.size, bins.clone(), scale)
                }
                Some(stft) => {
                    let mut power = stft.power(bytemuck::cast_slice(signal), bins.clone()).values;
                    dispatch!(Level::new(), simd => multiply(simd, &mut power, scale));
                    power
                }
                None => signal.iter().map(|sample| scale * sample.norm_sqr()).collect(),
            }
        });
        let add = |mut total: Vec<f32>, power: Vec<f32>| {
            echosift_simd::add_scaled(&mut total, 1.0, &power);
            total
        };
        each.reduce(add).unwrap_or_default()
    }

    fn few_frames(
        &self,
        samples: &[Complex32],
        size: usize,
        bins: Range<usize>,
        scale: f32,
    ) -> Vec<f32> {
        let transform = self.transform(size);
        let mut spectra = Vec::with_capacity(2 * samples.len());
        for frame in samples.windows(size).step_by(size / 2) {
            spectra
                .extend(frame.iter().zip(&transform.hann).map(|(sample, weight)| sample * weight));
        }
        transform.forward.process(&mut spectra);
        let rows = spectra.chunks_exact(size);
        rows.flat_map(|row| bins.clone().map(move |bin| scale * row[bin ^ (size / 2)].norm_sqr()))
            .collect()
    }

    /// One signal as heard along a contour: turned down to zero frequency, and summed over each
    /// `step` samples. That passes a band `1 / step` wide.
    pub fn follow(
        &self,
        signal: usize,
        contour: &Contour,
        samples: Range<usize>,
        step: usize,
    ) -> Vec<Complex32> {
        let scale = (step as f32).sqrt().recip();
        let (level, mut tuned) = (Level::new(), f64::NAN);
        let mut turns = vec![Complex32::ZERO; step];
        let (mut phase, mut advance) = (Complex64::ONE, Complex64::ONE);
        let blocks = self.signals[signal][samples.clone()].chunks_exact(step);
        (blocks.enumerate())
            .map(|(index, block)| {
                let frequency =
                    contour.at((samples.start + index * step) as f64 + step as f64 / 2.0);
                if frequency != tuned {
                    let turn = Complex64::cis(-TAU * (frequency - 0.5));
                    advance = Complex64::ONE;
                    for target in &mut turns {
                        *target = narrow(advance) * scale;
                        advance *= turn;
                    }
                    tuned = frequency;
                }
                let sum = match step {
                    ..16 => block.iter().zip(&turns).map(|(sample, turn)| sample * turn).sum(),
                    _ => dispatch!(level, simd => correlate(simd, block, &turns)),
                };
                let value = sum * narrow(phase);
                phase *= advance;
                value
            })
            .collect()
    }

    /// The power of [`follow`](Self::follow), averaged over a view.
    pub fn envelope(
        &self,
        view: &View,
        contour: &Contour,
        samples: Range<usize>,
        step: usize,
    ) -> Vec<f32> {
        let mut power = vec![0.0; samples.len() / step];
        for signal in view.clone() {
            let heard = self.follow(signal, contour, samples.clone(), step);
            power
                .iter_mut()
                .zip(heard)
                .for_each(|(power, value)| *power += value.norm_sqr() / view.len() as f32);
        }
        power
    }

    /// The power spectrum of some samples alone, in `size` bins from the bottom of the band.
    pub fn spectrum(&self, view: &View, samples: Range<usize>, size: usize) -> Vec<f32> {
        let transform = self.transform(size);
        let length = samples.len().min(size);
        let flat = vec![1.0; length];
        let window = if samples.len() > size { &transform.window } else { &flat };
        let gaps = (2 * (samples.len() - length)).div_ceil(size);
        let mut frames = vec![Complex32::ZERO; (gaps + 1) * size];
        let mut power = vec![0.0; size];
        let scale = (echosift_simd::sum_of_squares(window) as f32
            * ((gaps + 1) * view.len()) as f32)
            .recip();
        for signal in &self.signals[view.clone()] {
            for (index, frame) in frames.chunks_exact_mut(size).enumerate() {
                let start = samples.start + index * (samples.len() - length) / gaps.max(1);
                let shaped = signal[start..].iter().zip(window);
                frame
                    .iter_mut()
                    .zip(shaped)
                    .for_each(|(target, (sample, weight))| *target = sample * weight);
                frame[length..].fill(Complex32::ZERO);
            }
            transform.forward.process(&mut frames);
            for frame in frames.chunks_exact(size) {
                power
                    .iter_mut()
                    .zip(frame)
                    .for_each(|(power, bin)| *power += bin.norm_sqr() * scale);
            }
        }
        power.rotate_left(size / 2);
        power
    }

    /// The part of one signal that lies in a region, with the region moved by any of `delays`.
    pub fn extract(&self, signal: usize, region: &Region, delays: Extent) -> Excerpt {
        let (size, hop, signal) = (region.grain, region.grain / 2, &self.signals[signal]);
        let transform = self.transform(size);
        let end = (((region.time.high + delays.high) / hop as f64).ceil() as usize)
            .clamp(1, signal.len() / hop - 1);
        let first = (((region.time.low + delays.low) / hop as f64) as usize).clamp(1, end) - 1;
        let mut frames: Vec<Complex32> = Vec::with_capacity((end - first) * size);
        for frame in first..end {
            frames.extend(
                signal[frame * hop..]
                    .iter()
                    .zip(&transform.window)
                    .map(|(sample, weight)| sample * weight),
            );
        }
        transform.forward.process(&mut frames);
        for (frame, bins) in (first..end).zip(frames.chunks_exact_mut(size)) {
            let start = (frame * hop) as f64;
            let band = region
                .band_during(Extent::new(start - delays.high, start + size as f64 - delays.low));
            // The window spreads a tone over two bins on each side, and the band's ends meet.
            let (low, high) =
                ((band.low * size as f64 - 1.5).ceil(), (band.high * size as f64 + 1.5).floor());
            for outside in high as isize + 1..low as isize + size as isize {
                bins[(outside as usize + hop) & (size - 1)] = Complex32::ZERO;
            }
        }
        transform.inverse.process(&mut frames);
        let mut samples = vec![Complex32::ZERO; (end - first + 1) * hop];
        for (frame, values) in frames.chunks_exact(size).enumerate() {
            for ((sample, value), weight) in
                samples[frame * hop..].iter_mut().zip(values).zip(&transform.window)
            {
                *sample += value * (weight / size as f32);
            }
        }
        Excerpt { start: first * hop, samples }
    }

    /// Takes out of one signal what [`extract`](Self::extract) gives.
    pub fn erase(&mut self, signal: usize, region: &Region, delays: Extent) {
        let Excerpt { start, samples } = self.extract(signal, region, delays);
        // A large, faint region is only turned down to the level of noise, so as to spare what is in it.
        let faint =
            region.cells() > 100.0 && (1.0..4.0).contains(&region.power) && !region.is_track();
        let share = if faint { 1.0 - 0.95 / region.power.sqrt() as f32 } else { 1.0 };
        for first in (start / BLOCK * BLOCK..start + samples.len()).step_by(BLOCK) {
            let block = &self.signals[signal][first..self.len().min(first + BLOCK)];
            self.originals.entry((signal, first)).or_insert_with(|| block.to_vec());
        }
        self.signals[signal][start..]
            .iter_mut()
            .zip(samples)
            .for_each(|(sample, part)| *sample -= part * share);
    }

    /// Puts back all that was erased.
    pub fn restore(&mut self) {
        for ((signal, first), block) in std::mem::take(&mut self.originals) {
            self.signals[signal][first..][..block.len()].copy_from_slice(&block);
        }
    }
}

/// Some samples of a signal.
pub(super) struct Excerpt {
    pub start: usize,
    pub samples: Vec<Complex32>,
}

#[simd]
fn multiply<S: Simd>(_: S, values: &mut [f32], factor: f32) {
    values.iter_mut().for_each(|value| *value *= factor);
}

/// The sum of the products, as eight sums that do not wait for each other.
#[simd]
fn correlate<S: Simd>(_: S, block: &[Complex32], turns: &[Complex32]) -> Complex32 {
    let mut sums = [Complex32::ZERO; 8];
    let ((groups, rest), (their_turns, last_turns)) =
        (block.as_chunks::<8>(), turns.as_chunks::<8>());
    for (group, turns) in groups.iter().zip(their_turns) {
        sums.iter_mut()
            .zip(group)
            .zip(turns)
            .for_each(|((sum, sample), turn)| *sum += sample * turn);
    }
    let rest = rest.iter().zip(last_turns).map(|(sample, turn)| sample * turn);
    rest.chain(sums).sum()
}

pub(super) fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}
