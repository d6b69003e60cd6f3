//! Filters real or complex samples frame by frame, and gives a band of them as complex baseband.
//!
//! Each frame's spectrum is multiplied by gains that may change with time, and only the bins of the
//! band are transformed back. So whitening, band-passing and decimation are one step.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::ops::Range;
use std::sync::Arc;

use echosift_simd::prelude::*;
use num_complex::Complex32;

use crate::plan::{self, Fft};
use crate::{Frames, overlapping_window, quantile};

/// The ends of a record are faded over this share of a frame.
const FADE: usize = 16;

/// A plan for one length of frame and one band.
///
/// Frame `j` is centred on sample `j * size / 2` of the stream, and on sample `j * band.len() / 2`
/// of its baseband.
pub struct FilterBank {
    size: usize,
    band: Range<usize>,
    /// Real samples are transformed as complex ones of half the length.
    forward: Arc<dyn Fft<f32>>,
    /// For real samples, `exp(-2 pi i bin / size) / 2i` for each bin of the band.
    twiddles: Option<Vec<Complex32>>,
    inverse: Arc<dyn Fft<f32>>,
    /// A weight for each value of a frame.
    analysis: Vec<f32>,
    synthesis: Vec<f32>,
}

impl FilterBank {
    /// Frames of `size` samples, a power of two, of which the bins `band` are kept: an even number.
    /// Bins count from zero frequency for real samples, and from minus half the rate for complex ones.
    pub fn new(size: usize, complex: bool, band: Range<usize>) -> Self {
        // Alternate signs move the frequencies by half the rate.
        let alternating = |size: usize, scale: f32| {
            let signs = [scale, -scale].into_iter().cycle();
            overlapping_window(size).iter().zip(signs).flat_map(|(a, b)| [a * b; 2]).collect()
        };
        let analysis: Vec<f32> =
            if complex { alternating(size, 1.0) } else { overlapping_window(size) };
        let twiddle =
            |bin: usize| Complex32::from_polar(0.5, -TAU * bin as f32 / size as f32 - FRAC_PI_2);
        let (forward, twiddles) = (
            plan::forward(analysis.len() / 2),
            (!complex).then(|| band.clone().map(twiddle).collect()),
        );
        // Bins of power 1, from a window of mean square 1/2, make samples of power 1.
        let synthesis = alternating(band.len(), (2.0 * band.len() as f32).sqrt().recip());
        Self {
            size,
            inverse: plan::inverse(band.len()),
            band,
            forward,
            twiddles,
            analysis,
            synthesis,
        }
    }

    fn values_per_sample(&self) -> usize {
        self.analysis.len() / self.size
    }
}

/// The spectrum of real samples from that of their pairs, `Z`:
/// `X[k] = (Z[k] + Z*[n - k]) / 2 + twiddle[k] (Z[k] - Z*[n - k])`.
#[simd]
fn untangle<S: Simd>(
    _: S,
    own: &[Complex32],
    mirrored: &[Complex32],
    twiddles: &[Complex32],
    spectrum: &mut [Complex32],
) {
    let terms = own.iter().zip(mirrored.iter().rev()).zip(twiddles);
    for (bin, ((own, mirrored), twiddle)) in spectrum.iter_mut().zip(terms) {
        *bin = (own + mirrored.conj()) * 0.5 + twiddle * (own - mirrored.conj());
    }
}

/// The greatest distance from `offset`, and the least step between values `lag` apart that is not
/// zero. Positive floats are ordered as their bits are.
#[simd]
fn peak_and_step<S: Simd>(_: S, values: &[f32], offset: f32, lag: usize) -> (f32, Option<f32>) {
    let (mut peak, mut step) = (0, u32::MAX);
    for (value, next) in values.iter().zip(&values[lag..]) {
        peak = peak.max((value - offset).abs().to_bits());
        step = step.min((value - next).abs().to_bits().wrapping_sub(1));
    }
    (f32::from_bits(peak), step.checked_add(1).map(f32::from_bits))
}

/// The frames of one record, without its offset and scaled to a peak of about 1.
pub struct Record<'a> {
    bank: &'a FilterBank,
    values: &'a [f32],
    first: usize,
    offset: f32,
    scale: f32,
    /// One count of the converter, after scaling.
    step: f32,
    /// With its first point again at the end.
    frame: Vec<Complex32>,
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl<'a> Record<'a> {
    /// `values` start at sample `first` of their stream, and fill at least two frames. `None` if they
    /// are constant.
    pub fn new(bank: &'a FilterBank, values: &'a [f32], first: usize) -> Option<Self> {
        let offset = if bank.twiddles.is_some() { resting_value(values) } else { 0.0 };
        let lag = bank.values_per_sample();
        let (peak, step) =
            dispatch!(Level::new(), simd => peak_and_step(simd, values, offset, lag));
        let scale = peak.max(step?).max(f32::MIN_POSITIVE).recip();
        Some(Self {
            bank,
            values,
            first,
            offset,
            scale,
            step: step? * scale,
            frame: vec![Complex32::ZERO; bank.forward.len() + 1],
            spectrum: vec![Complex32::ZERO; bank.band.len()],
            scratch: vec![Complex32::ZERO; bank.forward.get_inplace_scratch_len()],
        })
    }

    /// The power in a bin of white noise whose samples have a power of 1, and of a converter's count.
    pub fn unit_powers(&self) -> [f32; 2] {
        let values = self.bank.analysis.len() as f32;
        [self.scale.powi(2) * self.bank.size as f32 / 2.0, self.step.powi(2) * values / 2.0]
    }

    /// Adds the baseband to `samples`, which start at sample `first` of the stream's. `gains` writes
    /// the gain of each bin for a frame. Bins of power 1 give samples of power 1.
    pub fn filter(
        &mut self,
        first: isize,
        samples: &mut [Complex32],
        mut gains: impl FnMut(usize, &mut [f32]),
    ) {
        let bank = self.bank;
        let (hop, end) = (bank.band.len() as isize / 2, first + samples.len() as isize);
        let mut gain = vec![0.0; bank.band.len()];
        let mut scratch = vec![Complex32::ZERO; bank.inverse.get_inplace_scratch_len()];
        // Moving the band to zero frequency turns each frame by a half cycle for each bin moved.
        let moved = bank.band.start + hop as usize + (bank.values_per_sample() - 1) * bank.size / 2;
        for frame in (first.max(0) / hop) as usize..=((end + hop - 1) / hop) as usize {
            let held = self.held(frame);
            if held.is_empty() {
                continue;
            }
            gains(frame, &mut gain);
            if held.len() < bank.size {
                self.allow_for_leakage(&held, &mut gain);
            }
            // The band's two ends meet in this bin, and zero frequency has no phase to vary.
            gain[0] *= 0.5;
            let sign = if (moved * (frame + 1)).is_multiple_of(2) { 1.0 } else { -1.0 };
            let spectrum = self.transform(frame, &held);
            dispatch!(Level::new(), _simd => for (bin, gain) in spectrum.iter_mut().zip(&gain) {
                *bin *= gain * sign;
            });
            bank.inverse.process_with_scratch(spectrum, &mut scratch);

            let start = (frame as isize - 1) * hop - first;
            let skipped = ((-start).max(0) as usize).min(spectrum.len());
            let start = (start.max(0) as usize).min(samples.len());
            let target: &mut [f32] = bytemuck::cast_slice_mut(&mut samples[start..]);
            let values: &[f32] = bytemuck::cast_slice(&spectrum[skipped..]);
            let terms = values.iter().zip(&bank.synthesis[2 * skipped..]);
            dispatch!(Level::new(), _simd => for (target, (value, weight)) in target.iter_mut().zip(terms) {
                *target += value * weight;
            });
        }
    }

    fn len(&self) -> usize {
        self.values.len() / self.bank.values_per_sample()
    }

    /// Where a frame starts in the record, in samples.
    fn start(&self, frame: usize) -> isize {
        (frame as isize - 1) * (self.bank.size / 2) as isize - self.first as isize
    }

    /// The frames that the record fills.
    fn whole_frames(&self) -> Range<usize> {
        let hop = self.bank.size / 2;
        self.first.div_ceil(hop) + 1..(self.first + self.len()) / hop
    }

    /// The samples of a frame that the record holds.
    fn held(&self, frame: usize) -> Range<usize> {
        let [start, end] = [0, self.len() as isize]
            .map(|sample| (sample - self.start(frame)).clamp(0, self.bank.size as isize));
        start as usize..end as usize
    }

    fn values(&self, frame: usize, held: &Range<usize>) -> &'a [f32] {
        let step = self.bank.values_per_sample();
        &self.values[(self.start(frame) + held.start as isize) as usize * step..]
            [..held.len() * step]
    }

    /// The band of the part `held` of a frame.
    fn transform(&mut self, frame: usize, held: &Range<usize>) -> &mut [Complex32] {
        let (size, step) = (self.bank.size, self.bank.values_per_sample());
        let (offset, scale) = (self.offset, self.scale);
        let shaped = self.values(frame, held).iter().zip(&self.bank.analysis[held.start * step..]);
        let frame: &mut [f32] = &mut bytemuck::cast_slice_mut(&mut self.frame)[..size * step];
        dispatch!(Level::new(), _simd => for (target, (value, weight)) in frame[held.start * step..].iter_mut().zip(shaped) {
            *target = (value - offset) * scale * weight;
        });
        if held.len() < size {
            for (index, value) in frame.iter_mut().enumerate() {
                let index = index / step;
                let from_start =
                    if held.start > 0 { (index + 1).saturating_sub(held.start) } else { size };
                let from_end = if held.end < size { held.end.saturating_sub(index) } else { size };
                let share = ((from_start.min(from_end) * FADE) as f32 / size as f32).min(1.0);
                *value *= (FRAC_PI_2 * share).sin().powi(2);
            }
        }
        let (points, band) = (self.bank.forward.len(), self.bank.band.clone());
        self.bank.forward.process_with_scratch(&mut self.frame[..points], &mut self.scratch);
        let Some(twiddles) = &self.bank.twiddles else { return &mut self.frame[band] };
        self.frame[points] = self.frame[0];
        let mirrored = &self.frame[points + 1 - band.end..=points - band.start];
        dispatch!(Level::new(), simd => untangle(simd, &self.frame[band], mirrored, twiddles, &mut self.spectrum));
        &mut self.spectrum
    }

    /// Writes the mean power of the part `held` of some frames.
    fn power(
        &mut self,
        frames: impl ExactSizeIterator<Item = usize>,
        held: &Range<usize>,
        power: &mut [f32],
    ) {
        let share = (frames.len() as f32).recip();
        for frame in frames {
            let spectrum = self.transform(frame, held);
            dispatch!(Level::new(), _simd => for (power, bin) in power.iter_mut().zip(spectrum) {
                *power += share * bin.norm_sqr();
            });
        }
    }

    /// Lowers the gains of a frame that the record fills only in part.
    ///
    /// Where a record stops, its strong bins leak into the weak ones, and whitening would make a
    /// click of that. Cutting whole frames in the same way shows how much leaks. It comes all in one
    /// instant, so it is weighed heavily.
    fn allow_for_leakage(&mut self, held: &Range<usize>, gains: &mut [f32]) {
        let frames = self.whole_frames();
        let [cut, whole] = [held, &(0..self.bank.size)].map(|part| {
            let mut power = vec![0.0; gains.len()];
            self.power(frames.clone().step_by(frames.len().div_ceil(8)), part, &mut power);
            power
        });
        for (gain, (cut, whole)) in gains.iter_mut().zip(cut.iter().zip(whole)) {
            let leaked = (cut - 2.0 * whole) * gain.powi(2) - 0.5;
            *gain /= (1.0 + 100.0 * leaked.max(0.0)).sqrt();
        }
    }

    /// The mean power of each run of `length` frames that the record fills, in a table from `zeros`.
    pub fn blocks(&mut self, length: usize, zeros: fn(usize) -> Vec<f32>) -> Blocks {
        let (size, step, whole) =
            (self.bank.size, self.bank.values_per_sample(), self.whole_frames());
        let first = (whole.start - 1) / length;
        let count = ((whole.end + length / 4) / length).max(first + 1) - first;
        let width = self.bank.band.len();
        let (mut power, mut live) = (Frames { values: zeros(count * width), width }, Vec::new());
        for (row, power) in power.rows_mut().enumerate() {
            let start = (1 + (first + row) * length).min(whole.end.saturating_sub(length));
            let start = start.max(whole.start);
            let frames = start..whole.end.min(start + length);
            let is_constant = |half: &[f32]| half.iter().zip(&half[step..]).all(|(a, b)| a == b);
            let halves = |frame| self.values(frame, &(0..size)).chunks(size / 2 * step);
            if !frames.clone().flat_map(halves).any(is_constant) {
                live.push(row);
            }
            self.power(frames, &(0..size), power);
        }
        Blocks { power, first, live }
    }
}

/// Power spectra, each the mean of a few frames. Block `b` of the stream starts with frame
/// `1 + b * length`, but is moved inwards at a record's ends.
pub struct Blocks {
    /// A row for each block.
    pub power: Frames,
    /// The first block's index in the stream.
    pub first: usize,
    /// The rows that hold no digital silence, in order.
    pub live: Vec<usize>,
}

/// The offset of real samples: their mean, or the value of digital silence if that prevails.
fn resting_value(values: &[f32]) -> f32 {
    let mut some: Vec<f32> = values.iter().copied().step_by(values.len().div_ceil(251)).collect();
    let median = quantile(&mut some, 0.5);
    if 2 * some.iter().filter(|&&value| value == median).count() > some.len() {
        return median;
    }
    (echosift_simd::sum(values) / values.len() as f64) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_in_the_band_comes_out_at_its_place_and_one_outside_does_not() {
        for (complex, band) in [(false, 10..42), (false, 0..64), (true, 71..103)] {
            let bank = FilterBank::new(128, complex, band.clone());
            let zero = if complex { 64.0 } else { 0.0 };
            let baseband = |bin: f32| {
                let wave = (0..4000)
                    .map(|at| Complex32::cis(TAU * ((bin - zero) / 128.0 * at as f32).fract()));
                let values: Vec<f32> = wave
                    .flat_map(|it| [it.re, it.im].into_iter().take(1 + usize::from(complex)))
                    .collect();
                let mut samples = vec![Complex32::ZERO; 400];
                Record::new(&bank, &values, 0)
                    .unwrap()
                    .filter(200, &mut samples, |_, gains| gains.fill(1.0));
                samples
            };
            let inside = baseband(band.start as f32 + 11.25);
            let turn = Complex32::cis(TAU * (11.25 / band.len() as f32 - 0.5));
            assert!(
                inside
                    .windows(2)
                    .all(|pair| (pair[1] - pair[0] * turn).norm() < 0.01 * pair[0].norm())
            );
            if band.len() < 64 {
                let outside = baseband(band.end as f32 + 9.0);
                assert!(outside.iter().all(|sample| sample.norm() < 2e-3 * inside[0].norm()));
            }
        }
    }
}
