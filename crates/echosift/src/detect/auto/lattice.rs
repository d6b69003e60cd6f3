//! The hidden Markov model of a tonal sound: its state is a frequency bin and a slope.
//!
//! The forward algorithm sums the likelihood ratio against noise over every path. Transitions reach
//! only a few neighbours and are the same in every bin, so a step is a stencil with lanes across bins.

use std::ops::{Add, Mul};

use echosift_simd::prelude::*;

/// The slopes, in bins a frame. A fraction is shared between the two nearest bins.
const SLOPES: [f32; 9] = [-2.6, -1.6, -0.85, -0.3, 0.0, 0.3, 0.85, 1.6, 2.6];
/// The probability of turning to each neighbouring slope.
const TURN: f32 = 0.12;
/// The probability that a sound goes on for another frame.
const SURVIVAL: f32 = 0.9;
/// Zeros on each side of a row.
const MARGIN: usize = 8;
/// The signal-to-noise ratio in a cell that the emissions are made for.
const SNR: f32 = 2.5;
/// More power than this counts no more, so that a track is long rather than loud.
const CEILING: f32 = 25.0;
/// The level around a cell may be this much above 1 before the cell is turned down for it.
const ALLOWANCE: f32 = 0.25;
/// A cell adds at most this to the level around its neighbours, so that one track does not hide another.
const CLIP: f32 = 30.0;

/// The likelihood ratio of a cell on a track to one in noise.
#[derive(Clone, Copy)]
pub(super) struct Emission {
    /// Stretches the mean power of several channels to the spread of one's.
    stretch: f32,
    scale: f32,
}

impl Emission {
    pub fn new(channels: usize) -> Self {
        let count = channels as f64;
        let unscaled = Self {
            stretch: if channels == 1 { 1.0 } else { 1.2 * count.sqrt() as f32 },
            scale: 1.0,
        };
        // Whatever the curve, a mean of 1 in noise makes the forward sum a martingale.
        let powers =
            (0..400).map(|step| (f64::from(step) + 0.5) / 400.0 * (1.0 + 20.0 / count.sqrt()));
        let (total, weighted) = powers.fold((0.0, 0.0), |(total, weighted), power| {
            let density = ((count - 1.0) * power.ln() - count * (power - 1.0)).exp();
            (
                total + density,
                weighted
                    + density
                        * f64::from(unscaled.ratio(
                            (1.0 + (power as f32 - 1.0) * unscaled.stretch).clamp(0.0, CEILING),
                        )),
            )
        });
        Self { scale: (total / weighted) as f32, ..unscaled }
    }

    /// The first terms of `I0(2 sqrt(SNR power))`, which is the ratio for a steady tone.
    #[inline(always)]
    fn ratio<T>(self, power: T) -> T
    where
        T: Copy + Mul<Output = T> + Mul<f32, Output = T> + Add<f32, Output = T>,
    {
        let x = power * SNR;
        (x * (x * (x * (x * (1.0 / 576.0) + 1.0 / 36.0) + 0.25) + 1.0) + 1.0) * self.scale
    }

    /// Turns a frame's powers into likelihood ratios. A track must stand out from the bins around
    /// it, so that a knock, which raises them all, is no evidence.
    pub fn apply(self, frame: &mut [f32], scratch: &mut Vec<f32>) {
        dispatch!(Level::new(), simd => apply(simd, self, frame, scratch));
    }
}

/// The level around a cell is the mean of five groups of eight bins, less the five bins at the cell.
#[simd]
fn apply<S: Simd>(simd: S, emission: Emission, frame: &mut [f32], scratch: &mut Vec<f32>) {
    let (bins, groups) = (frame.len(), frame.len() / 8);
    scratch.resize(bins + 4 + groups, 0.0);
    let (clipped, sums) = scratch.split_at_mut(bins + 4);
    for (index, (group, sum)) in frame.as_chunks().0.iter().zip(sums.iter_mut()).enumerate() {
        let group = f32x8::load_array_ref(simd, group).min(CLIP);
        group.store_slice(&mut clipped[2 + 8 * index..][..8]);
        *sum = ((group[0] + group[4]) + (group[2] + group[6]))
            + ((group[1] + group[5]) + (group[3] + group[7]));
    }
    clipped[bins + 2..].fill(0.0);
    let span = groups.min(5);
    let allowed = (8 * span - 5) as f32 * (1.0 + ALLOWANCE / emission.stretch);
    for (index, group) in frame.as_chunks_mut().0.iter_mut().enumerate() {
        let around: f32 = sums[index.saturating_sub(2).min(groups - span)..][..span].iter().sum();
        let near: &[f32; 12] =
            clipped[8 * index..].first_chunk().expect("there are two more on each side");
        let mut level = f32x8::splat(simd, around);
        for shift in 0..5 {
            level -= f32x8::from_slice(simd, &near[shift..shift + 8]);
        }
        let power =
            f32x8::load_array_ref(simd, group) * (allowed * emission.stretch) / level.max(allowed);
        emission.ratio((power + (1.0 - emission.stretch)).max(0.0).min(CEILING)).store_array(group);
    }
}

/// A slope's whole bins, rounded down, and the fraction left.
#[inline(always)]
fn parts(slope: f32) -> (isize, f32) {
    let whole = (slope + MARGIN as f32) as isize - MARGIN as isize;
    (whole, slope - whole as f32)
}

/// The forward sums of every state at one frame.
#[derive(Clone)]
pub(super) struct Lattice {
    bins: usize,
    /// A row for each slope, with margins.
    sums: Vec<f32>,
    turned: Vec<f32>,
    /// The sum over the slopes, for each bin.
    pub totals: Vec<f32>,
}

impl Lattice {
    /// `bins` is a multiple of 32.
    pub fn new(bins: usize) -> Self {
        let sums = vec![0.0; SLOPES.len() * (bins + 2 * MARGIN)];
        Self { bins, turned: sums.clone(), sums, totals: vec![0.0; bins] }
    }

    fn rows(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.sums
            .chunks_exact_mut(self.bins + 2 * MARGIN)
            .map(|row| &mut row[MARGIN..MARGIN + self.bins])
    }

    /// Gives a bin this sum, shared evenly between the slopes.
    pub fn set(&mut self, bin: usize, sum: f32) {
        self.rows().for_each(|row| row[bin] = sum / SLOPES.len() as f32);
        self.totals[bin] = sum;
    }

    /// Moves every state down by so many bins.
    pub fn shift(&mut self, bins: isize) {
        for row in self.rows() {
            let (length, distance) = (row.len(), bins.unsigned_abs());
            if bins > 0 {
                row.copy_within(distance.., 0);
                row[length - distance..].fill(0.0);
            } else {
                row.copy_within(..length - distance, distance);
                row[..distance].fill(0.0);
            }
        }
    }

    /// Advances a frame. The old sums are multiplied by `scale`, and a new path of weight `birth`
    /// starts in every bin. Returns the greatest of the totals.
    pub fn step(&mut self, ratios: &[f32], scale: f32, birth: f32) -> f32 {
        dispatch!(Level::new(), simd => step(simd, self, ratios, scale, birth))
    }

    /// The sums, to hand to [`Lattice::source`].
    pub fn sums(&self) -> &[f32] {
        &self.sums
    }

    /// The likeliest slope in a bin.
    pub fn slope(&self, sums: &[f32], bin: usize) -> usize {
        let sum = |slope: usize| sums[slope * (self.bins + 2 * MARGIN) + MARGIN + bin];
        (0..SLOPES.len()).max_by(|&a, &b| sum(a).total_cmp(&sum(b))).unwrap_or(0)
    }

    /// The likeliest (bin, slope) one frame before a state, given that frame's sums.
    pub fn source(&self, sums: &[f32], bin: isize, slope: usize) -> (usize, usize) {
        let (whole, fraction) = parts(SLOPES[slope]);
        let mut best = (-1.0, 0, slope);
        for (from, share) in [(bin - whole, 1.0 - fraction), (bin - whole - 1, fraction)] {
            let from = from.clamp(0, self.bins as isize - 1) as usize;
            for other in slope.saturating_sub(1)..SLOPES.len().min(slope + 2) {
                let turn = if other == slope { 1.0 - 2.0 * TURN } else { TURN };
                let weight = share * turn * sums[other * (self.bins + 2 * MARGIN) + MARGIN + from];
                if weight > best.0 {
                    best = (weight, from, other);
                }
            }
        }
        (best.1, best.2)
    }
}

#[simd]
fn step<S: Simd>(simd: S, lattice: &mut Lattice, ratios: &[f32], scale: f32, birth: f32) -> f32 {
    const COUNT: usize = SLOPES.len();
    let Lattice { sums, turned, totals, .. } = lattice;
    let (stay, turn) = ((1.0 - 2.0 * TURN) * SURVIVAL * scale, TURN * SURVIVAL * scale);
    let pitch = sums.len() / COUNT;
    let (length, last) = (sums.len(), sums.len() - pitch);
    for (own, below, above, count) in [
        (0, 0, pitch, pitch),
        (pitch, 0, 2 * pitch, length - 2 * pitch),
        (last, last - pitch, last, pitch),
    ] {
        let run = |start: usize| sums[start..][..count].as_chunks::<8>().0.iter();
        let sources = run(own).zip(run(below)).zip(run(above));
        for (target, ((own, below), above)) in
            turned[own..].as_chunks_mut().0.iter_mut().zip(sources)
        {
            let sides = f32x8::load_array_ref(simd, below) + f32x8::load_array_ref(simd, above);
            f32x8::load_array_ref(simd, own).mul_add(stay, sides * turn).store_array(target);
        }
    }
    // Never quite zero, since subnormal numbers are slow.
    let birth = birth / COUNT as f32 + 1e-20;
    let mut greatest = f32x8::splat(simd, 0.0);
    // Four vectors of bins at a time, whose ratios and totals stay in registers.
    let blocks = totals.as_chunks_mut::<32>().0.iter_mut().zip(ratios.as_chunks::<32>().0);
    let moves = SLOPES.map(parts);
    for (block, (totals, ratios)) in blocks.enumerate() {
        let mut total = [f32x8::splat(simd, 0.0); 4];
        for (slope, &(whole, fraction)) in moves.iter().enumerate() {
            let start = slope * pitch + MARGIN + 32 * block;
            let sources = &turned[start.wrapping_add_signed(-whole - 1)..][..33];
            let targets = &mut sums[start..][..32];
            for (index, total) in total.iter_mut().enumerate() {
                let from = 8 * index;
                let far = f32x8::from_slice(simd, &sources[from..from + 8]);
                let near = f32x8::from_slice(simd, &sources[from + 1..from + 9]);
                let sum = near.mul_add(1.0 - fraction, far.mul_add(fraction, birth))
                    * f32x8::from_slice(simd, &ratios[from..from + 8]);
                sum.store_slice(&mut targets[from..from + 8]);
                *total += sum;
            }
        }
        for (total, totals) in total.into_iter().zip(totals.as_chunks_mut().0) {
            total.store_array(totals);
            greatest = greatest.max(total);
        }
    }
    greatest.reduce_max()
}
