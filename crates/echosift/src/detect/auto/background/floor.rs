//! The noise floor of one channel: the mean power of each bin in the gaps between sounds.

use echosift_signal::{Blocks, Frames};
use echosift_simd::prelude::*;
use echosift_simd::quantile_of;
use statrs::function::gamma::gamma_lr;

/// The independent spectra that a block is worth.
pub const BLOCK_CELLS: f64 = 3.7;
/// The bins on each side of a bin with which it is pooled.
const SIDE: usize = 6;

/// Floors at fixed places in the stream, so that neighbouring tiles agree where they meet.
pub struct Floor {
    knots: Vec<Vec<f32>>,
    /// The blocks between knots, and from the first knot to the first block.
    step: usize,
    offset: usize,
}

impl Floor {
    /// Each knot looks `reach` blocks to each side, and is at least `least`.
    pub fn new(blocks: &Blocks, reach: usize, least: f32, first_bin: Option<usize>) -> Self {
        let (step, live) = ((4 * reach).div_ceil(5), &blocks.live);
        let (offset, span) = (blocks.first % step, (2 * reach).min(live.len()));
        let (mut knots, mut previous) = (Vec::<Vec<f32>>::new(), None);
        for knot in (0..offset + blocks.power.len() + step).step_by(step) {
            let middle = live.partition_point(|&row| row + offset < knot);
            let start = middle.saturating_sub(reach).min(live.len() - span);
            if previous.replace(start) == Some(start) {
                knots.extend_from_within(knots.len() - 1..);
                continue;
            }
            let mut level = censored_mean(&blocks.power, &live[start..start + span]);
            fill_holes(&blocks.power, &live[start..start + span], &mut level);
            // Dividing by a noisy estimate raises the mean, and a sum over many channels would show it.
            level.iter_mut().for_each(|it| *it = (*it * (1.0 + 0.12 / span as f32)).max(least));
            first_bin.into_iter().for_each(|first| level_cliff(&mut level, first));
            knots.push(level);
        }
        Self { knots, step, offset }
    }

    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, row: usize, level: &mut [f32]) {
        let (knot, past) = ((row + self.offset) / self.step, (row + self.offset) % self.step);
        blend(
            simd,
            &self.knots[knot],
            &self.knots[knot + 1],
            past as f32 / self.step as f32,
            level,
        );
    }
}

#[simd]
pub fn blend<S: Simd>(_: S, before: &[f32], after: &[f32], share: f32, into: &mut [f32]) {
    into.iter_mut()
        .zip(before.iter().zip(after))
        .for_each(|(to, (a, b))| *to = a + (b - a) * share);
}

/// It starts from the harmonic mean, which large values hardly move. Then it repeatedly takes the
/// mean of the values below a multiple of the estimate, corrected for the noise left out. So it
/// holds while a fifth of the blocks are free of sound.
fn censored_mean(blocks: &Frames, rows: &[usize]) -> Vec<f32> {
    let (cells, count) = (BLOCK_CELLS, rows.len() as f32);
    let cut = 1.0 + 2.0 / cells.sqrt();
    let correction = (gamma_lr(cells, cells * cut) / gamma_lr(cells + 1.0, cells * cut)) as f32;
    // In a short record a line cannot be told from a sound.
    let trust = ((count - 4.0) / 8.0).clamp(0.0, 1.0) * cells as f32;

    let mut reciprocals = vec![0.0; blocks.width];
    dispatch!(Level::new(), _simd => for &row in rows {
        reciprocals.iter_mut().zip(blocks.row(row)).for_each(|(sum, it)| *sum += it.recip());
    });
    let mut level = means(&reciprocals, &vec![count; blocks.width], trust);
    level.iter_mut().for_each(|mean| *mean = (cells / (cells - 1.0)) as f32 / *mean);
    let mut rounds = 0;
    for _ in 0..40 {
        let [sums, counts] = below(blocks, rows, &level, cut as f32);
        // An estimate that keeps so few was caught by a dropout.
        let starved = level.iter_mut().zip(&counts).filter(|(_, it)| **it < 0.15 * (count - 12.0));
        if starved.map(|(level, _)| *level *= 2.0).count() == 0 {
            for (level, mean) in level.iter_mut().zip(means(&sums, &counts, trust)) {
                *level = if mean > 0.0 { correction * mean } else { 2.0 * *level };
            }
            rounds += 1;
        }
        if rounds == 3 {
            break;
        }
    }
    level
}

/// The sum and the number of each bin's values that are under `factor` times its level.
fn below(blocks: &Frames, rows: &[usize], level: &[f32], factor: f32) -> [Vec<f32>; 2] {
    let (mut sums, mut counts) = (vec![0.0; level.len()], vec![0.0; level.len()]);
    dispatch!(Level::new(), _simd => for &row in rows {
        let cells = blocks.row(row).iter().zip(level);
        for ((sum, count), (&value, level)) in sums.iter_mut().zip(&mut counts).zip(cells) {
            *sum += if value < factor * level { value } else { 0.0 };
            *count += f32::from(value < factor * level);
        }
    });
    [sums, counts]
}

/// Each bin's mean, pooled with its neighbours' unless it differs from them by more than chance. A
/// value counts as `cells` independent ones.
fn means(sums: &[f32], counts: &[f32], cells: f32) -> Vec<f32> {
    let (mut means, own) = (pooled(sums), sums.iter().zip(counts));
    dispatch!(Level::new(), _simd => for ((mean, all), (sum, count)) in means.iter_mut().zip(pooled(counts)).zip(own) {
        let (pooled, own) = (*mean / all.max(1.0), sum / count.max(1.0));
        let deviations = (own - pooled).abs() / own.min(pooled) * (cells * count).sqrt();
        *mean = own + (pooled - own) * (3.0 - deviations.max(2.0)).max(0.0);
    });
    means
}

/// The sum over each bin's pool, which is moved inwards at the ends.
fn pooled(values: &[f32]) -> Vec<f32> {
    let (mut sums, inner) = (vec![0.0; values.len()], values.len() - 2 * SIDE);
    for shift in 0..=2 * SIDE {
        echosift_simd::add_scaled(&mut sums[SIDE..][..inner], 1.0, &values[shift..][..inner]);
    }
    let (first, last) = (sums[SIDE], sums[SIDE + inner - 1]);
    sums[..SIDE].fill(first);
    sums[SIDE + inner..].fill(last);
    sums
}

/// Nothing lies far under a true floor. Where much does, a codec has been switching the band off and
/// on, and the background is its level when on. A dropout is no such hole: it is in every band.
fn fill_holes(blocks: &Frames, rows: &[usize], level: &mut [f32]) {
    let deep = pooled(&below(blocks, rows, level, 1.0 / 8.0)[1]);
    let everywhere = deep.iter().copied().fold(f32::MAX, f32::min);
    let usual = 2.0 * everywhere + 6.0 + 0.012 * (rows.len() * (2 * SIDE + 1)) as f32;
    let holes = pooled(&deep.iter().map(|&deep| f32::from(deep > usual)).collect::<Vec<_>>());
    for bin in (0..level.len()).filter(|&bin| holes[bin] > 0.0) {
        let some = rows.iter().step_by(rows.len().div_ceil(64)).map(|&row| blocks.row(row)[bin]);
        level[bin] = level[bin].max(1.4 * quantile_of(some, 0.8));
    }
}

/// Holds the floor up beyond a fall of 40 dB within a tenth of the frequency. A codec or a resampler
/// has emptied that band, and what flickers in it is no sound. So many bins lie below the `first`.
fn level_cliff(floor: &mut [f32], first: usize) {
    let cliff = (8.max(floor.len() / 16)..floor.len()).find_map(|bin| {
        let beyond = floor[(bin + 3 + (first + bin) / 10).min(floor.len() - 1)];
        // The least of some bins passes over lines.
        let below = floor[bin - 8..bin].iter().copied().fold(f32::MAX, f32::min);
        (beyond < 1e-4 * below).then_some((bin, below))
    });
    if let Some((bin, level)) = cliff {
        floor[bin..].iter_mut().for_each(|floor| *floor = floor.max(level));
    }
}
