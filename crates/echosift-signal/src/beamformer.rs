//! Broadband beamforming: the power from each bearing, by the conventional or the MVDR method.
//!
//! In each frequency bin the channels' covariance is scaled to a unit diagonal, so that a dead, noisy
//! or badly calibrated element counts as one more that hears only noise. With `R = L L^H` and the
//! steering vector `a`, the conventional power is `|L^H a|^2 / M^2` and MVDR's is `1 / |L^-1 a|^2`.
//! Vector lanes run across bins.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use echosift_simd::prelude::*;
use num_complex::Complex32;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::geometry::reported;
use crate::plan::{self, RealToComplex};
use crate::{Error, Geometry, Result, Window};

const LANES: usize = 16;
/// Added to the diagonal, against an element's power. It keeps the factors stable in single precision,
/// and a loud source from cancelling itself when the positions are slightly wrong.
const LOADING: f32 = 3e-3;
/// Beams to the resolution at the highest frequency.
const DENSITY: f64 = 3.0;
const MOST_BEAMS: usize = 4096;
const LONGEST_FRAME: f64 = (1 << 18) as f64;

/// The real and the imaginary parts of some neighbouring bins.
type Bins = [[f32; LANES]; 2];

/// How the channels are weighted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Beamforming {
    /// Equally: delay and sum.
    Conventional,
    /// So as to let through the least from other bearings (minimum variance, distortionless response).
    Mvdr,
}

/// The level beams of an array: even in bearing all round or, for a line, even in the cosine of the
/// angle from it, on one side.
#[derive(Clone, Debug)]
pub struct Fan {
    /// How many there are: a multiple of 16.
    pub count: usize,
    /// The beams in the array's resolution, at the highest frequency.
    pub resolution: f64,
    line: Option<f64>,
}

impl Fan {
    fn new(geometry: &Geometry, highest_hz: f64) -> Result<Self> {
        let [east, north] = geometry.outermost();
        let radius = east.hypot(north);
        if radius <= 1e-3 * geometry.aperture() {
            return Err(Error::Data(
                "the hydrophones lie above one another, and so give no bearing".into(),
            ));
        }
        // Within an eighth of a wavelength of a line, its two sides sound alike.
        let beside = |[x, y, _]: &[f64; 3]| {
            (x * north - y * east).abs() / radius < (0.125 / highest_hz).min(0.05 * radius)
        };
        let line = geometry.positions.iter().all(beside).then(|| east.atan2(north));
        let cells = 2.0 * radius * highest_hz * if line.is_some() { 2.0 } else { TAU };
        if DENSITY * cells > MOST_BEAMS as f64 {
            return Err(Error::Data(format!(
                "the array needs more than {MOST_BEAMS} beams up to {highest_hz} Hz; give a lower band"
            )));
        }
        let fewest = if line.is_some() { 48 } else { 96 };
        let count = ((DENSITY * cells) as usize).max(fewest).next_multiple_of(LANES);
        Ok(Self { count, resolution: count as f64 / cells, line })
    }

    /// Whether the last beam is next to the first.
    pub fn is_circular(&self) -> bool {
        self.line.is_none()
    }

    fn radians(&self, beam: f64) -> f64 {
        match self.line {
            Some(line) => {
                line + (1.0 - (2.0 * beam + 1.0) / self.count as f64).clamp(-1.0, 1.0).acos()
            }
            None => TAU * beam / self.count as f64,
        }
    }

    /// The bearing of a beam, whole or not, in degrees clockwise from +y.
    pub fn bearing(&self, beam: f64) -> f64 {
        reported(self.radians(beam), self.line)
    }
}

/// A plan for the beams of one array, in one band.
pub struct Beamformer {
    /// Its beams.
    pub fan: Fan,
    method: Beamforming,
    channels: usize,
    window: Vec<f32>,
    fft: Arc<dyn RealToComplex<f32>>,
    bins: Range<usize>,
    /// By beam and channel: the steering of bins 0 to 15.
    steering: Vec<Bins>,
    /// By block of bins, beam and channel: the steering of the block's first bin.
    turns: Vec<Complex32>,
}

impl Beamformer {
    /// Plans for real samples at `rate`, between two frequencies. The geometry's time is in seconds.
    pub fn new(
        geometry: &Geometry,
        rate: f64,
        [low_hz, high_hz]: [f64; 2],
        method: Beamforming,
    ) -> Result<Self> {
        let (fan, channels) = (Fan::new(geometry, high_hz)?, geometry.positions.len());
        // A frame is long beside the time that sound takes to cross the array, and resolves the band.
        let seconds = (4.0 * geometry.aperture()).max(64.0 / high_hz).max(8.0 / (high_hz - low_hz));
        if seconds * rate > LONGEST_FRAME {
            return Err(Error::Data(
                "the array is too long, or the band too narrow, for this rate".into(),
            ));
        }
        let length = ((seconds * rate).ceil() as usize).next_power_of_two();
        let bin = |hz: f64| hz / rate * length as f64;
        // An offset leaks into the first two bins.
        let bins =
            (bin(low_hz).ceil() as usize).max(2)..(bin(high_hz) as usize + 1).min(length / 2);
        let leads = (0..fan.count).flat_map(|beam| geometry.leads(fan.radians(beam as f64), 0.0));
        let cycles: Vec<f64> = leads.map(|lead| lead * rate / length as f64).collect();
        let turn =
            |cycles: f64, bin: usize| Complex32::cis((TAU * (cycles * bin as f64).fract()) as f32);
        let lanes = |&cycles: &f64| {
            let turns: [Complex32; LANES] = std::array::from_fn(|bin| turn(cycles, bin));
            [turns.map(|it| it.re), turns.map(|it| it.im)]
        };
        let turns =
            bins.clone().step_by(LANES).flat_map(|bin| cycles.iter().map(move |it| turn(*it, bin)));
        Ok(Self {
            fan,
            method,
            channels,
            window: Window::Hann.weights(length),
            fft: plan::real_forward(length),
            steering: cycles.iter().map(lanes).collect(),
            turns: turns.collect(),
            bins,
        })
    }

    /// The fewest samples that give a sound covariance: two snapshots for each channel.
    pub fn shortest(&self) -> usize {
        (2 * self.channels.max(8) + 1) * self.window.len() / 2
    }

    fn snapshots(&self, samples: usize) -> usize {
        2 * samples / self.window.len() - 1
    }

    /// The standard deviation of [`levels`](Self::levels) in noise that the channels do not share.
    pub fn spread(&self, samples: usize) -> f32 {
        // Under half-overlapping Hann windows, so many cells make an independent one.
        const REDUNDANCY: f32 = 2.06;
        let spent = if self.method == Beamforming::Mvdr { self.channels - 1 } else { 0 };
        (REDUNDANCY / (self.bins.len() * (self.snapshots(samples) - spent)) as f32).sqrt()
    }

    /// For each beam, the mean over frequency of the natural logarithm of its power, against what it
    /// would be if the channels shared nothing. The channels have at least [`shortest`](Self::shortest) samples.
    pub fn levels(&self, channels: &[&[f32]]) -> Vec<f32> {
        let snapshots = self.snapshots(channels[0].len());
        let spectra: Vec<Vec<Bins>> =
            channels.par_iter().map(|it| self.spectra(it, snapshots)).collect();
        let blocks =
            self.turns.par_chunks(self.steering.len()).enumerate().map(|(block, turns)| {
                let rows: Vec<&[Bins]> =
                    spectra.iter().map(|it| &it[block * snapshots..][..snapshots]).collect();
                let lanes = LANES.min(self.bins.len() - block * LANES);
                dispatch!(Level::new(), simd => {
                    let factor = cholesky(simd, coherence(simd, &rows));
                    steer(simd, self, &factor, turns, lanes)
                })
            });
        let mut levels = vec![0.0; self.fan.count];
        for block in blocks.collect::<Vec<_>>() {
            echosift_simd::add_scaled(&mut levels, (self.bins.len() as f32).recip(), &block);
        }
        levels
    }

    /// The beam pattern: each beam's share of the power of a source in beam `source`, as a mean over the
    /// upper half of the band, whose side lobes stand out most.
    pub fn pattern(&self, source: usize) -> Vec<f32> {
        let own = source * self.channels;
        let blocks: Vec<_> = self.turns.chunks(self.steering.len()).collect();
        let bins = (self.bins.len() / 2..self.bins.len()).step_by(self.bins.len().div_ceil(32));
        let share = |beam: usize| {
            let power = |bin: usize| {
                let at = |index: usize| {
                    let [re, im] = &self.steering[index];
                    Complex32::new(re[bin % LANES], im[bin % LANES]) * blocks[bin / LANES][index]
                };
                let terms = (0..self.channels)
                    .map(|it| at(own + it) * at(beam * self.channels + it).conj());
                terms.sum::<Complex32>().norm_sqr()
            };
            bins.clone().map(power).sum::<f32>() / (bins.len() * self.channels.pow(2)) as f32
        };
        (0..self.fan.count).map(share).collect()
    }

    /// A channel's bins, by block and snapshot. Each bin has a power of 1 over all snapshots, or none.
    fn spectra(&self, samples: &[f32], snapshots: usize) -> Vec<Bins> {
        let (length, blocks) = (self.window.len(), self.bins.len().div_ceil(LANES));
        let mut all = vec![[[0.0; LANES]; 2]; blocks * snapshots];
        let (mut frame, mut bins, mut scratch) =
            (self.fft.make_input_vec(), self.fft.make_output_vec(), self.fft.make_scratch_vec());
        let offset = (echosift_simd::sum(&samples[..length]) / length as f64) as f32;
        for snapshot in 0..snapshots {
            let samples = samples[snapshot * length / 2..].iter().zip(&self.window);
            frame
                .iter_mut()
                .zip(samples)
                .for_each(|(to, (sample, weight))| *to = (sample - offset) * weight);
            self.fft
                .process_with_scratch(&mut frame, &mut bins, &mut scratch)
                .expect("the buffers are the plan's");
            for (block, bins) in bins[self.bins.clone()].chunks(LANES).enumerate() {
                let [re, im] = &mut all[block * snapshots + snapshot];
                for ((re, im), bin) in re.iter_mut().zip(im).zip(bins) {
                    (*re, *im) = (bin.re, bin.im);
                }
            }
        }
        for block in all.chunks_mut(snapshots) {
            let mut powers = [0.0_f64; LANES];
            for part in block.as_flattened() {
                powers
                    .iter_mut()
                    .zip(part)
                    .for_each(|(power, value)| *power += f64::from(*value).powi(2));
            }
            let scales =
                powers.map(|power| if power > 1e-70 { power.sqrt().recip() as f32 } else { 0.0 });
            for part in block.as_flattened_mut() {
                part.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale);
            }
        }
        all
    }
}

type Pair<S> = [f32x16<S>; 2];

/// Where a row starts in a lower triangle.
fn row(index: usize) -> usize {
    index * (index + 1) / 2
}

#[inline(always)]
fn load<S: Simd>(simd: S, [re, im]: &Bins) -> Pair<S> {
    [f32x16::load_array_ref(simd, re), f32x16::load_array_ref(simd, im)]
}

/// `sum(a[k] conj(b[k]))`.
#[inline(always)]
fn inner<S: Simd>(simd: S, pairs: impl Iterator<Item = (Pair<S>, Pair<S>)>) -> Pair<S> {
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    for ([a, b], [c, d]) in pairs {
        sums = [
            a.mul_add(c, sums[0]),
            b.mul_add(d, sums[1]),
            b.mul_add(c, sums[2]),
            a.mul_add(d, sums[3]),
        ];
    }
    [sums[0] + sums[1], sums[2] - sums[3]]
}

/// The lower triangle of the loaded covariance.
#[simd]
fn coherence<S: Simd>(simd: S, channels: &[&[Bins]]) -> Vec<Pair<S>> {
    let mut matrix = Vec::with_capacity(row(channels.len()));
    for (index, own) in channels.iter().enumerate() {
        for other in &channels[..index] {
            let pairs = own.iter().zip(*other).map(
                #[inline(always)]
                |(a, b)| (load(simd, a), load(simd, b)),
            );
            matrix.push(inner(simd, pairs));
        }
        matrix.push([f32x16::splat(simd, 1.0 + LOADING), f32x16::splat(simd, 0.0)]);
    }
    matrix
}

/// `L`, in place. The diagonal is real, and holds its reciprocal as its second part.
#[simd]
fn cholesky<S: Simd>(simd: S, mut matrix: Vec<Pair<S>>) -> Vec<Pair<S>> {
    for i in (0..).take_while({
        let size = matrix.len();
        move |i| row(*i) < size
    }) {
        for j in 0..=i {
            let pairs =
                matrix[row(i)..][..j].iter().copied().zip(matrix[row(j)..][..j].iter().copied());
            let ([re, im], [own_re, own_im]) = (inner(simd, pairs), matrix[row(i) + j]);
            matrix[row(i) + j] = if i == j {
                let root = (own_re - re).max(f32x16::splat(simd, LOADING / 2.0)).sqrt();
                [root, f32x16::splat(simd, 1.0) / root]
            } else {
                let scale = matrix[row(j) + j][1];
                [(own_re - re) * scale, (own_im - im) * scale]
            };
        }
    }
    matrix
}

/// For each beam, the sum of the logarithm of its power over the first `lanes` bins.
#[simd]
fn steer<S: Simd>(
    simd: S,
    plan: &Beamformer,
    factor: &[Pair<S>],
    turns: &[Complex32],
    lanes: usize,
) -> Vec<f32> {
    let (count, zero) = (plan.channels, f32x16::splat(simd, 0.0));
    // The conjugate of the steering vector, and then of the solution.
    let (mut values, mut levels) = (vec![[zero; 2]; count], Vec::with_capacity(plan.fan.count));
    for (steering, turns) in plan.steering.chunks(count).zip(turns.chunks(count)) {
        for ((value, bins), turn) in values.iter_mut().zip(steering).zip(turns) {
            let [re, im] = load(simd, bins);
            *value = [re * turn.re - im * turn.im, -(re * turn.im + im * turn.re)];
        }
        let mut sum = zero;
        for i in 0..count {
            let ([own_re, own_im], [root, scale]) = (values[i], factor[row(i) + i]);
            let [re, im] = if plan.method == Beamforming::Mvdr {
                let [re, im] =
                    inner(simd, values.iter().copied().zip(factor[row(i)..][..i].iter().copied()));
                values[i] = [(own_re - re) * scale, (own_im - im) * scale];
                values[i]
            } else {
                let column = (i + 1..count).map(
                    #[inline(always)]
                    |k| ([values[k][0], -values[k][1]], factor[row(k) + i]),
                );
                let [re, im] = inner(simd, column);
                [own_re.mul_add(root, re), im - own_im * root]
            };
            sum = re.mul_add(re, im.mul_add(im, sum));
        }
        let mut logs = [0.0; LANES];
        vector::ln(sum * (count as f32).recip()).store_array(&mut logs);
        let total: f32 = logs[..lanes].iter().sum();
        levels.push(if plan.method == Beamforming::Mvdr { -total } else { total });
    }
    levels
}
