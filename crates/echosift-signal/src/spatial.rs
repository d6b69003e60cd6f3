//! Removes the noise that channels share, and forms beams against it.
//!
//! In each bin the noise has a correlation matrix `R = L L*`. The channels times `L^-1` have
//! independent noise, and their product with `L^-1 a` is the minimum variance (MVDR) beam in the
//! direction `a`. Where channels share nothing, that is the plain delay-and-sum beam.

use std::f64::consts::TAU;
use std::sync::Arc;

use echosift_simd::prelude::*;
use num_complex::{Complex32, Complex64};

use crate::fft::narrow;
use crate::overlapping_window;
use crate::plan::{self, Fft};

/// Added to the diagonal of `R`, which bounds the cancelling at 20 dB, and lets channels be copies.
const LOADING: f64 = 0.01;
/// A snapshot whose mean power is above this holds a sound, which must not be cancelled.
const LOUD: f32 = 5.0;
/// `R` is estimated only from at least so many snapshots for each channel.
const SNAPSHOTS: usize = 8;

/// A value for each bin: the real parts, then the imaginary ones.
type Planes = Vec<f32>;

/// A filter for channels of complex baseband, each with white noise of power 1.
pub struct SpatialFilter<'a> {
    channels: &'a [Vec<Complex32>],
    window: Vec<f32>,
    forward: Arc<dyn Fft<f32>>,
    /// `L` of each bin in which the channels share their noise, by rows.
    factors: Vec<Option<Vec<Complex64>>>,
}

impl<'a> SpatialFilter<'a> {
    /// Measures the noise, in frames of up to `size` samples: a power of two, at least 16, and several
    /// times the longest delay.
    pub fn new(channels: &'a [Vec<Complex32>], size: usize) -> Self {
        let (count, length) = (channels.len(), channels[0].len());
        let most = (2 * length / (SNAPSHOTS * count)).min((1 << 19) / (count * count));
        let size = size.min(1 << most.max(16).ilog2());
        let (window, forward) = (overlapping_window(size), plan::forward(size));
        let mut filter = Self { channels, window, forward, factors: vec![None; size] };
        if most >= 16 {
            filter.factors = filter.measure();
        }
        filter
    }

    /// The length of its frames, and about how long it rings.
    pub fn size(&self) -> usize {
        self.window.len()
    }

    /// Whether the channels share any noise.
    pub fn is_shared(&self) -> bool {
        self.factors.iter().any(Option::is_some)
    }

    /// Visits the channels' spectra, with each frame's first sample. Noise has a power of 1 in them.
    fn each_frame(&self, mut visit: impl FnMut(usize, &[Planes])) {
        let size = self.size();
        let (mut spectra, scale) =
            (vec![vec![0.0; 2 * size]; self.channels.len()], (2.0 / size as f32).sqrt());
        let mut frame = vec![Complex32::ZERO; size];
        let mut scratch = vec![Complex32::ZERO; self.forward.get_inplace_scratch_len()];
        for start in (0..(self.channels[0].len() + 1).saturating_sub(size)).step_by(size / 2) {
            for (channel, planes) in self.channels.iter().zip(&mut spectra) {
                let samples = channel[start..].iter().zip(&self.window);
                frame.iter_mut().zip(samples).for_each(|(to, (from, weight))| *to = from * weight);
                self.forward.process_with_scratch(&mut frame, &mut scratch);
                let (real, imaginary) = planes.split_at_mut(size);
                for (bin, (re, im)) in frame.iter().zip(real.iter_mut().zip(imaginary)) {
                    (*re, *im) = (bin.re * scale, bin.im * scale);
                }
            }
            visit(start, &spectra);
        }
    }

    fn measure(&self) -> Vec<Option<Vec<Complex64>>> {
        let (count, size) = (self.channels.len(), self.size());
        let mut sums = vec![vec![0.0; 2 * size]; count * (count + 1) / 2];
        let (mut snapshots, mut keep, mut kept) =
            (vec![0.0; size], vec![0.0; size], vec![0.0; 2 * size]);
        self.each_frame(|_, spectra| {
            keep.fill(0.0);
            for plane in spectra.iter().flat_map(|planes| planes.chunks(size)) {
                keep.iter_mut().zip(plane).for_each(|(power, part)| *power += part * part);
            }
            for (keep, snapshots) in keep.iter_mut().zip(&mut snapshots) {
                *keep = f32::from(*keep > 0.0 && *keep < LOUD * count as f32);
                *snapshots += f64::from(*keep);
            }
            for (column, planes) in spectra.iter().enumerate() {
                for ((kept, plane), sign) in kept.chunks_mut(size).zip(planes.chunks(size)).zip([1.0, -1.0]) {
                    kept.iter_mut().zip(plane.iter().zip(&keep)).for_each(|(to, (a, b))| *to = sign * a * b);
                }
                dispatch!(Level::new(), simd => for row in column..count {
                    add_product(simd, &mut sums[row * (row + 1) / 2 + column], &spectra[row], &kept);
                });
            }
        });
        let factor = |bin: usize| {
            let sum = |row: usize, column: usize| {
                let planes = &sums[row * (row + 1) / 2 + column];
                Complex64::new(planes[bin].into(), planes[size + bin].into())
            };
            let scales: Vec<f64> =
                (0..count).map(|row| sum(row, row).re.max(1e-20).sqrt()).collect();
            let correlation =
                |row: usize, column: usize| sum(row, column) / (scales[row] * scales[column]);
            let pairs = (0..count).flat_map(|row| (0..row).map(move |column| (row, column)));
            let shared: f64 = pairs.map(|(row, column)| correlation(row, column).norm_sqr()).sum();
            // By chance, each pair's squared correlation is about one over the snapshots.
            let pairs = (count * (count - 1) / 2) as f64;
            let chance = 1.2 * (pairs + 5.0 * pairs.sqrt() + 8.0) / snapshots[bin];
            (shared > chance + 0.01 * count as f64).then(|| cholesky(count, correlation))
        };
        (0..size).map(factor).collect()
    }

    /// `L^-1 values`.
    fn solve(&self, bin: usize, values: &mut [Complex64]) {
        let Some(factor) = &self.factors[bin] else { return };
        for (index, row) in factor.chunks(values.len()).enumerate() {
            let known: Complex64 = row.iter().zip(&values[..index]).map(|(a, b)| a * b).sum();
            values[index] = (values[index] - known) / row[index].re;
        }
    }

    /// The decorrelated channels if any noise is shared, then a beam for each list of leads: how many
    /// samples before the centre its sound reaches each channel. Bin 0 is at `carrier` cycles a
    /// sample. The noise in each has a power of about 1, or less.
    pub fn apply(&self, beams: &[Vec<f64>], carrier: f64) -> Vec<Vec<Complex32>> {
        let (count, size) = (self.channels.len(), self.size());
        let decorrelated = if self.is_shared() { count } else { 0 };
        // For each output, the weights of as many channels as it depends on.
        let inputs = (1..=decorrelated).chain(beams.iter().map(|_| count));
        let mut weights: Vec<Vec<Planes>> =
            inputs.map(|used| vec![vec![0.0; 2 * size]; used]).collect();
        for bin in 0..size {
            let mut set = |output: usize, channel: usize, weight: Complex64| {
                let Complex32 { re, im } = narrow(weight);
                (weights[output][channel][bin], weights[output][channel][size + bin]) = (re, im);
            };
            let frequency = carrier + (bin ^ (size / 2)) as f64 / size as f64 - 0.5;
            let steer = |leads: &Vec<f64>| {
                let mut wave: Vec<_> =
                    leads.iter().map(|lead| Complex64::cis(TAU * lead * frequency)).collect();
                self.solve(bin, &mut wave);
                let norm = wave.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
                wave.iter().map(|value| value.conj() / norm).collect()
            };
            let waves: Vec<Vec<Complex64>> = beams.iter().map(steer).collect();
            for channel in 0..count {
                let mut column = vec![Complex64::ZERO; count];
                column[channel] = Complex64::ONE;
                self.solve(bin, &mut column);
                (channel..decorrelated).for_each(|row| set(row, channel, column[row]));
                for (beam, wave) in waves.iter().enumerate() {
                    set(
                        decorrelated + beam,
                        channel,
                        wave.iter().zip(&column).map(|(a, b)| a * b).sum(),
                    );
                }
            }
        }

        let mut outputs = vec![vec![Complex32::ZERO; self.channels[0].len()]; weights.len()];
        let (inverse, scale) = (plan::inverse(size), (2.0 * size as f32).sqrt().recip());
        let (mut sum, mut frame) = (vec![0.0; 2 * size], vec![Complex32::ZERO; size]);
        let mut scratch = vec![Complex32::ZERO; inverse.get_inplace_scratch_len()];
        self.each_frame(|start, spectra| {
            for (output, weights) in outputs.iter_mut().zip(&weights) {
                sum.fill(0.0);
                dispatch!(Level::new(), simd => for (planes, weights) in spectra.iter().zip(weights) {
                    add_product(simd, &mut sum, planes, weights);
                });
                let parts = sum.iter().zip(&sum[size..]);
                frame.iter_mut().zip(parts).for_each(|(bin, (re, im))| *bin = Complex32::new(*re, *im) * scale);
                inverse.process_with_scratch(&mut frame, &mut scratch);
                let shaped = frame.iter().zip(&self.window);
                output[start..].iter_mut().zip(shaped).for_each(|(to, (from, weight))| *to += from * weight);
            }
        });
        outputs
    }
}

/// `L` of the loaded matrix whose lower triangle is given, by rows.
fn cholesky(count: usize, matrix: impl Fn(usize, usize) -> Complex64) -> Vec<Complex64> {
    let mut factor = vec![Complex64::ZERO; count * count];
    for row in 0..count {
        for column in 0..=row {
            let terms = factor[row * count..].iter().zip(&factor[column * count..][..column]);
            let rest = matrix(row, column) - terms.map(|(a, b)| a * b.conj()).sum::<Complex64>();
            factor[row * count + column] = match row == column {
                true => (rest.re.max(0.0) + LOADING).sqrt().into(),
                false => rest / factor[column * count + column].re,
            };
        }
    }
    factor
}

/// `sum += a b`, bin by bin.
#[simd]
fn add_product<S: Simd>(_: S, sum: &mut [f32], a: &[f32], b: &[f32]) {
    let size = sum.len() / 2;
    let (real, imaginary) = sum.split_at_mut(size);
    let [a, b] = [a, b].map(|planes| planes[..size].iter().zip(&planes[size..]));
    for ((re, im), ((a_re, a_im), (b_re, b_im))) in real.iter_mut().zip(imaginary).zip(a.zip(b)) {
        *re += a_re * b_re - a_im * b_im;
        *im += a_re * b_im + a_im * b_re;
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn noise(seed: u64) -> Vec<Complex32> {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut sample = || {
            Complex32::from_polar(
                (-random.random::<f32>().ln()).sqrt(),
                TAU as f32 * random.random::<f32>(),
            )
        };
        (0..20_000).map(|_| sample()).collect()
    }

    fn correlation(a: &[Complex32], b: &[Complex32]) -> f32 {
        a.iter().zip(b).map(|(a, b)| a * b.conj()).sum::<Complex32>().norm() / b.len() as f32
    }

    #[test]
    fn shared_noise_is_removed_whatever_its_delay_and_polarity() {
        let common = noise(9);
        let channel = |(seed, sign): (usize, f32)| {
            let own = noise(seed as u64);
            common[2 * seed..]
                .iter()
                .zip(own)
                .take(19_000)
                .map(|(a, b)| a * sign * 0.9 + b * 0.436)
                .collect()
        };
        let channels: Vec<Vec<Complex32>> =
            [1.0, -1.0, 1.0].into_iter().enumerate().map(channel).collect();
        assert!(correlation(&channels[0][2..], &channels[1]) > 0.75);
        let outputs = SpatialFilter::new(&channels, 64).apply(&[vec![0.0; 3]], 0.5);
        assert_eq!(outputs.len(), 4);
        assert!(outputs.iter().all(|output| (correlation(output, output) - 1.0).abs() < 0.12));
        assert!((0..5).all(|lag| correlation(&outputs[0][lag..], &outputs[1]) < 0.06));
    }

    #[test]
    fn independent_channels_give_their_plain_sum() {
        let channels = [noise(1), noise(2)];
        let outputs = SpatialFilter::new(&channels, 64).apply(&[vec![0.0; 2]], 0.5);
        let [beam] = &outputs[..] else { panic!("nothing is shared") };
        let error = |at: usize| (beam[at] * 2f32.sqrt() - channels[0][at] - channels[1][at]).norm();
        assert!((64..19_900).all(|at| error(at) < 1e-4));
    }
}
