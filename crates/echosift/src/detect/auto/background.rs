//! The running background of one channel: a spectrum that changes slowly, times a broadband level
//! that may change within seconds.

use std::ops::Range;

use echosift_simd::prelude::*;
use statrs::function::gamma::gamma_lr;

/// The bins on each side over which a spectrum is smoothed, away from its lines.
const SMOOTHING: usize = 8;
/// The bins by which a line may wander.
const WANDER: usize = 1;
/// With fewer frames than this, a line cannot be told from a sound.
const FRAMES_FOR_LINES: usize = 32;
/// Bands this far below the upper quartile of the spectrum hold only what a codec or filter left.
const EMPTY_BAND: f32 = 1e-5;
/// Below this share of the strongest bin lies the rounding noise of the transform.
const ROUNDING: f32 = 1e-12;

/// Power spectra, each the mean of a few consecutive frames.
pub(super) struct Blocks {
    /// A row of `bins` values for each block.
    pub power: Vec<f32>,
    pub bins: usize,
    pub frames_per_block: usize,
    /// The first block's index in the stream.
    pub first: usize,
    /// The rows that are not digital silence, in order.
    pub live: Vec<usize>,
}

impl Blocks {
    fn row(&self, index: usize) -> &[f32] {
        &self.power[index * self.bins..][..self.bins]
    }
}

/// How far the estimates look, in blocks.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// The distance between estimates of the spectrum.
    pub step: usize,
    /// On each side of an estimate of the spectrum.
    pub spectrum: usize,
    /// On each side of an estimate of the broadband level.
    pub level: usize,
}

/// The expected power of every cell.
pub(super) struct Background {
    /// Spectra `step` blocks apart, of which the first stands at block `first_knot`.
    knots: Vec<Vec<f32>>,
    first_knot: f64,
    step: f64,
    /// The broadband level at the middle of each block.
    levels: Vec<f32>,
    /// How many frames stand behind each spectrum.
    pub frames: usize,
}

impl Background {
    /// A background that is the same everywhere.
    pub fn flat(power: f32, bins: usize) -> Self {
        Self {
            knots: vec![vec![power; bins]],
            first_knot: 0.0,
            step: 1.0,
            levels: vec![1.0],
            frames: 1 << 20,
        }
    }

    /// Knots stand at fixed places in the stream, so that neighbouring tiles agree where they meet.
    pub fn estimate(blocks: &Blocks, band: Range<usize>, reach: Reach) -> Self {
        let count = blocks.power.len() / blocks.bins;
        let span = (2 * reach.spectrum).min(blocks.live.len());
        let first = blocks.first / reach.step * reach.step;
        let mut knots: Vec<Vec<f32>> = Vec::new();
        let mut previous = None;
        for knot in (first..blocks.first + count + reach.step).step_by(reach.step) {
            let middle = blocks.live.partition_point(|&row| row + blocks.first < knot);
            let start = middle.saturating_sub(reach.spectrum).min(blocks.live.len() - span);
            knots.push(match knots.last() {
                Some(last) if previous == Some(start) => last.clone(),
                _ => spectrum(blocks, &blocks.live[start..start + span]),
            });
            previous = Some(start);
        }
        let mut background = Self {
            knots,
            first_knot: first as f64 - blocks.first as f64,
            step: reach.step as f64,
            levels: vec![1.0],
            frames: span * blocks.frames_per_block,
        };
        background.levels = background.broadband_levels(blocks, band, reach.level);
        background
    }

    /// The expected power of `bins` at a time given in blocks.
    pub fn at(&self, block: f64, bins: Range<usize>, power: &mut [f32]) {
        let (before, after, share) = neighbours(&self.knots, (block - self.first_knot) / self.step);
        let (earlier, later, level_share) = neighbours(&self.levels, block - 0.5);
        let level = earlier + (later - earlier) * level_share;
        let (keep, take) = (level * (1.0 - share), level * share);
        for ((power, before), after) in
            power.iter_mut().zip(&before[bins.clone()]).zip(&after[bins])
        {
            *power = keep * before + take * after;
        }
    }

    /// For each bin, the square of how far the whitening gain strays from that of the bins around
    /// it, at the worst of a few times.
    pub fn roughness(&self, bins: Range<usize>) -> Vec<f32> {
        let mut worst = vec![0.0f32; bins.len()];
        for knot in self.knots.iter().step_by(self.knots.len().div_ceil(4)) {
            let gains: Vec<f32> =
                knot[bins.clone()].iter().map(|power| power.sqrt().recip()).collect();
            for (worst, gains) in worst.chunks_mut(2 * SMOOTHING).zip(gains.chunks(2 * SMOOTHING)) {
                let scale = gains.len() as f32 / gains.iter().sum::<f32>();
                for (worst, gain) in worst.iter_mut().zip(gains) {
                    *worst = worst.max((gain * scale - 1.0).powi(2));
                }
            }
        }
        worst
    }

    fn broadband_levels(&self, blocks: &Blocks, band: Range<usize>, reach: usize) -> Vec<f32> {
        // A sound in some of the band is no rise of the whole, and a lull in some is no fall.
        let censors = [0.3, 0.7].map(|least_share| Censor {
            least_share,
            ..Censor::new(blocks.frames_per_block as f64)
        });
        let level = |ratios: &[f32]| {
            let low = censors[0].mean(ratios);
            if low >= 1.0 { low } else { censors[1].mean(ratios).min(1.0) }
        };
        let (mut ratios, stride) = (vec![0.0; band.len()], band.len().div_ceil(2048));
        let measured: Vec<f32> = (blocks.live.iter())
            .map(|&row| {
                self.at(row as f64 + 0.5, band.clone(), &mut ratios);
                let power = &blocks.row(row)[band.clone()];
                ratios.iter_mut().zip(power).for_each(|(ratio, power)| *ratio = power / *ratio);
                // Empty bands lie far below the floor that stands in for them.
                let held: Vec<f32> =
                    ratios.iter().copied().step_by(stride).filter(|&ratio| ratio > 0.02).collect();
                if 8 * stride * held.len() < ratios.len() { 1.0 } else { level(&held) }
            })
            .collect();
        if measured.len() * blocks.frames_per_block < FRAMES_FOR_LINES {
            return vec![1.0];
        }

        let span = (2 * reach + 1).min(measured.len());
        let around = |index: usize| {
            let start = index.saturating_sub(reach).min(measured.len() - span);
            start..start + span
        };
        // The median follows drift without bias. Where sounds fill most of the time, the gaps
        // between them still hold down the opening: the greatest of the local least values.
        let least: Vec<f32> = (0..measured.len())
            .map(|index| measured[around(index)].iter().copied().fold(f32::MAX, f32::min))
            .collect();
        let margin = 1.25 + 8.0 / ((band.len() * blocks.frames_per_block) as f32).sqrt();
        let smooth: Vec<f32> = (0..measured.len())
            .map(|index| {
                let opening = least[around(index)].iter().copied().fold(0.0, f32::max);
                super::quantile(&mut measured[around(index)].to_vec(), 0.5).min(margin * opening)
            })
            .collect();
        let nearest = |row| blocks.live.partition_point(|&live| live < row).min(smooth.len() - 1);
        (0..blocks.power.len() / blocks.bins).map(|row| smooth[nearest(row)]).collect()
    }
}

/// The items on either side of a fractional index, and the share of the second.
fn neighbours<T>(items: &[T], position: f64) -> (&T, &T, f32) {
    let position = position.clamp(0.0, (items.len() - 1) as f64);
    (&items[position as usize], &items[position.ceil() as usize], position.fract() as f32)
}

/// The spectrum of some blocks: smooth across frequency, but for the lines that stand out of it.
fn spectrum(blocks: &Blocks, rows: &[usize]) -> Vec<f32> {
    let frames = rows.len() * blocks.frames_per_block;
    let rows: Vec<&[f32]> = rows.iter().map(|&row| blocks.row(row)).collect();
    let censor = Censor::new(blocks.frames_per_block as f64);
    let side = SMOOTHING.min(blocks.bins / 3);
    let mirrored = |row: &[f32]| -> Vec<f32> {
        let (below, above) = (row[1..=side].iter().rev(), row.iter().rev().skip(1).take(side));
        below.chain(row).chain(above).copied().collect()
    };
    let mut level;
    if frames < FRAMES_FOR_LINES {
        let rows: Vec<Vec<f32>> = rows.into_iter().map(mirrored).collect();
        let cells: Vec<&[f32]> = rows.iter().flat_map(|row| row.windows(blocks.bins)).collect();
        level = Censor { least_share: 0.65, ..censor }.column_means(&cells);
        // Dividing by a noisy estimate raises the mean, and a sum over many channels would show it.
        let bias = 1.0 + 5.0 / (cells.len() * blocks.frames_per_block) as f32;
        level.iter_mut().for_each(|level| *level *= bias);
    } else {
        // Censoring and the overlap of frames waste about a third of them.
        let (own, independent) = (censor.column_means(&rows), 0.65 * frames as f64);
        level = Censor { least_share: 0.5, ..Censor::new(independent) }
            .column_means(&mirrored(&own).windows(own.len()).collect::<Vec<_>>());
        let deviations = independent.sqrt() as f32;
        let lines: Vec<usize> = (0..own.len())
            .filter(|&bin| own[bin] > (2.0 + 5.0 / deviations) * level[bin])
            .collect();
        for (level, own) in level.iter_mut().zip(&own) {
            let excess = own - *level;
            *level += excess * (excess / *level * deviations - 1.5).clamp(0.0, 1.0);
        }
        // A line beats, fades and wanders, so that near one the lulls are no guide to what is usual.
        for bin in lines
            .into_iter()
            .flat_map(|line| line.saturating_sub(WANDER)..own.len().min(line + WANDER + 1))
        {
            let mut powers: Vec<f32> = rows.iter().map(|row| row[bin]).collect();
            level[bin] =
                level[bin].max((0.8 * super::quantile(&mut powers, 0.8)).min(6.0 * own[bin]));
        }
    }

    let mut some: Vec<f32> = level.iter().copied().step_by(level.len().div_ceil(256)).collect();
    let strongest = level.iter().copied().fold(0.0, f32::max);
    let floor = (EMPTY_BAND * super::quantile(&mut some, 0.75)).max(ROUNDING * strongest);
    level.iter_mut().for_each(|level| *level = level.max(floor));
    level
}

/// The mean of gamma-distributed values, of which most may have been raised by sounds.
///
/// It starts from the harmonic mean, which large values hardly move, and then repeatedly takes
/// the mean of the values below a multiple of the estimate, corrected for those left out.
struct Censor {
    start: f32,
    cut: f32,
    correction: f32,
    /// An estimate that keeps a smaller share of the values was caught by a few tiny ones, and is raised.
    least_share: f32,
}

impl Censor {
    const ROUNDS: usize = 3;
    const MOST_ROUNDS: usize = 24;
    /// Keeps reciprocals finite. Samples are scaled to a peak of 1, so no real power is so small.
    const TINY: f32 = 1e-25;

    /// For values that are each the mean of `shape` exponential ones.
    fn new(shape: f64) -> Self {
        let cut = 1.0 + 2.5 / shape.sqrt();
        let correction = gamma_lr(shape, shape * cut) / gamma_lr(shape + 1.0, shape * cut);
        Self {
            start: (shape / (shape - 1.0)) as f32,
            cut: cut as f32,
            correction: correction as f32,
            least_share: 0.15,
        }
    }

    fn column_means(&self, rows: &[&[f32]]) -> Vec<f32> {
        let mut means = vec![0.0; rows[0].len()];
        dispatch!(Level::new(), simd => column_means(simd, self, rows, &mut means));
        means
    }

    fn mean(&self, values: &[f32]) -> f32 {
        let reciprocals: f32 =
            values.iter().step_by(values.len().div_ceil(256)).map(|value| value.recip()).sum();
        let start =
            self.start * values.len().div_ceil(values.len().div_ceil(256)) as f32 / reciprocals;
        let below =
            |mean: f32| dispatch!(Level::new(), simd => sum_below(simd, values, self.cut * mean));
        let (mut mean, mut rounds) = (start, 0);
        for _ in 0..Self::MOST_ROUNDS {
            let (sum, count) = below(mean);
            let starved = count < self.least_share * values.len() as f32;
            (mean, rounds) = if starved {
                (1.5 * mean, rounds)
            } else {
                (self.correction * sum / count, rounds + 1)
            };
            if rounds == Self::ROUNDS {
                break;
            }
        }
        mean
    }
}

#[simd]
fn sum_below<S: Simd>(_: S, values: &[f32], cut: f32) -> (f32, f32) {
    let (mut sums, mut counts) = ([0.0; 8], [0.0; 8]);
    let mut add = |values: &[f32]| {
        for ((sum, count), &value) in sums.iter_mut().zip(&mut counts).zip(values) {
            *sum += if value < cut { value } else { 0.0 };
            *count += if value < cut { 1.0 } else { 0.0 };
        }
    };
    let (chunks, rest) = values.as_chunks::<8>();
    chunks.iter().for_each(|chunk| add(chunk));
    add(rest);
    (sums.iter().sum(), counts.iter().sum())
}

#[simd]
fn column_means<S: Simd>(simd: S, censor: &Censor, rows: &[&[f32]], means: &mut [f32]) {
    let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
    let mut column = vec![zero; rows.len()];
    for first in (0..means.len()).step_by(8) {
        // The last columns overlap their neighbours rather than run short.
        let first = first.min(means.len() - 8);
        let mut reciprocals = zero;
        for (value, row) in column.iter_mut().zip(rows) {
            *value = f32x8::from_slice(simd, &row[first..first + 8]) + Censor::TINY;
            reciprocals += one / *value;
        }
        let mut mean = one / reciprocals * (censor.start * rows.len() as f32);
        let mut rounds = 0;
        for _ in 0..Censor::MOST_ROUNDS {
            let (cut, mut sum, mut count) = (mean * censor.cut, zero, zero);
            for &value in &column {
                let kept = value.simd_lt(cut);
                sum += kept.select(value, zero);
                count += kept.select(one, zero);
            }
            let starved = count.simd_lt(censor.least_share * rows.len() as f32);
            mean = starved.select(mean * 3.0, sum / count * censor.correction);
            rounds = if starved.any_true() { 0 } else { rounds + 1 };
            if rounds == Censor::ROUNDS {
                break;
            }
        }
        mean.store_slice(&mut means[first..first + 8]);
    }
}
