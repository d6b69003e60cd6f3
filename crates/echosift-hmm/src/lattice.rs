//! The hidden Markov model of a track, a tonal sound's or a moving source's: its state is a bin and a slope.
//!
//! The forward algorithm sums the likelihood ratio against noise over every path. Transitions reach
//! only a few neighbours and are the same in every bin, so a step is a stencil with lanes across bins.

use std::ops::Range;

use echosift_simd::prelude::*;

/// The bins in a vector. Rows are made of whole ones, and have a margin of them between.
const LANES: usize = 16;

/// How a track moves from frame to frame.
pub trait Motion {
    /// The slopes, rising, in bins a frame. A fraction is shared between the two nearest bins.
    fn slopes(&self) -> &[f32];
    /// The probability of turning to each neighbouring slope.
    fn turn(&self) -> f32;
    /// The same for the turns into one slope, where that differs.
    #[inline(always)]
    fn turn_to(&self, _slope: usize) -> f32 {
        self.turn()
    }
    /// The probability that a track goes on for another frame.
    fn survival(&self) -> f32;
    /// The bins between two rows of sums: whole vectors, of which half is more than any slope.
    fn margin(&self) -> usize;
}

/// The motion of a tonal sound in a spectrogram.
pub struct Tonal;

const SLOPES: [f32; 7] = [-2.4, -1.3, -0.5, 0.0, 0.5, 1.3, 2.4];
const TURN: f32 = 0.1;
const SURVIVAL: f32 = 0.9;

impl Motion for Tonal {
    #[inline(always)]
    fn slopes(&self) -> &[f32] {
        &SLOPES
    }

    #[inline(always)]
    fn turn(&self) -> f32 {
        TURN
    }

    #[inline(always)]
    fn survival(&self) -> f32 {
        SURVIVAL
    }

    #[inline(always)]
    fn margin(&self) -> usize {
        LANES
    }
}

/// The forward sums of every state at one frame.
pub struct Lattice<M = Tonal> {
    /// Its slopes may change between steps, but not their number or the margin.
    pub motion: M,
    bins: usize,
    /// A row for each slope.
    sums: Vec<f32>,
    spare: Vec<f32>,
    /// The sum over the slopes, for each bin.
    pub totals: Vec<f32>,
}

impl Lattice {
    /// A row is made of whole vectors of so many bins.
    pub const LANES: usize = LANES;
    /// For a tonal sound. `bins` is a multiple of [`Lattice::LANES`].
    pub fn new(bins: usize) -> Self {
        Self::moving(Tonal, bins)
    }

    /// Gives each of some bins this sum, shared evenly between the slopes.
    pub fn set(&mut self, bins: Range<usize>, sum: f32) {
        self.rows_mut().for_each(|row| row[bins.clone()].fill(sum / SLOPES.len() as f32));
        self.totals[bins].fill(sum);
    }

    /// Moves every state down by so many bins.
    pub fn shift(&mut self, bins: isize) {
        for row in self.rows_mut() {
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
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, ratios: &[f32], scale: f32, birth: f32) -> f32 {
        self.advance(
            simd,
            #[inline(always)]
            |_| ratios,
            scale,
            birth,
        )
    }
}

impl<M: Motion> Lattice<M> {
    /// For any motion. `bins` is a multiple of [`Lattice::LANES`].
    pub fn moving(motion: M, bins: usize) -> Self {
        let sums = vec![0.0; motion.slopes().len() * (bins + motion.margin()) + motion.margin()];
        Self { motion, bins, spare: sums.clone(), sums, totals: vec![0.0; bins] }
    }

    /// The sums of each slope.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let margin = self.motion.margin();
        self.sums.chunks_exact_mut(self.bins + margin).map(move |row| &mut row[margin..])
    }

    /// Makes the last bin the neighbour of the first, for the next step.
    pub fn wrap(&mut self) {
        let (bins, margin) = (self.bins, self.motion.margin());
        for row in 0..self.motion.slopes().len() {
            let start = row * (bins + margin) + margin;
            self.sums.copy_within(start..start + margin / 2, start + bins);
            self.sums.copy_within(start + bins - margin / 2..start + bins, start - margin / 2);
        }
    }

    /// [`Lattice::step`], with the likelihood ratios of each slope.
    #[inline(always)]
    pub fn advance<'a, S: Simd>(
        &mut self,
        simd: S,
        ratios: impl Fn(usize) -> &'a [f32],
        scale: f32,
        birth: f32,
    ) -> f32 {
        let Self { motion, bins, sums, spare, totals } = self;
        let (slopes, margin) = (motion.slopes(), motion.margin());
        let weight = |probability: f32| probability * motion.survival() * scale;
        // Never quite zero, since subnormal numbers are slow.
        let birth = f32x16::splat(simd, birth / slopes.len() as f32 + LEAST_BIRTH);
        let (pitch, mut greatest) = (*bins + margin, f32x16::splat(simd, 0.0));
        for (block, totals) in totals.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let first = margin + LANES * block;
            let mut here = moved(simd, sums, first, slopes[0]);
            let (mut below, mut total) = (here, f32x16::splat(simd, 0.0));
            for slope in 0..slopes.len() {
                let above = match slopes.get(slope + 1) {
                    Some(&next) => moved(simd, sums, (slope + 1) * pitch + first, next),
                    None => here,
                };
                let ratios = f32x16::from_slice(simd, &ratios(slope)[LANES * block..][..LANES]);
                let (stay, turn) =
                    (weight(1.0 - 2.0 * motion.turn_to(slope)), weight(motion.turn_to(slope)));
                let sum = here.mul_add(stay, (below + above).mul_add(turn, birth)) * ratios;
                sum.store_slice(&mut spare[slope * pitch + first..][..LANES]);
                (below, here, total) = (here, above, total + sum);
            }
            total.store_array(totals);
            greatest = greatest.max(total);
        }
        std::mem::swap(sums, spare);
        greatest.reduce_max()
    }
}

/// The least weight of a new path.
pub(crate) const LEAST_BIRTH: f32 = 1e-20;

/// The sums that a `slope` brings to the vector at `first`.
#[inline(always)]
fn moved<S: Simd>(simd: S, sums: &[f32], first: usize, slope: f32) -> f32x16<S> {
    let (whole, fraction) = (slope.floor(), slope - slope.floor());
    let sources = &sums[first.wrapping_add_signed(-1 - whole as isize)..][..LANES + 1];
    let [far, near] =
        [f32x16::from_slice(simd, &sources[..LANES]), f32x16::from_slice(simd, &sources[1..])];
    near.mul_add(1.0 - fraction, far * fraction)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_agrees_with_the_sum_over_every_transition() {
        const BINS: usize = 32;
        let (mut lattice, mut sums) = (Lattice::new(BINS), vec![[0.0f32; BINS]; SLOPES.len()]);
        for frame in 0..12 {
            let ratios: Vec<f32> =
                (0..BINS).map(|bin| 0.2 + ((bin * 7 + frame * 13) % 11) as f32 / 5.0).collect();
            let mut next = vec![[1.0 / SLOPES.len() as f32; BINS]; SLOPES.len()];
            for (from, slope) in SLOPES.iter().enumerate() {
                let turns = [
                    (from, 1.0 - 2.0 * TURN),
                    (from.saturating_sub(1), TURN),
                    ((from + 1).min(SLOPES.len() - 1), TURN),
                ];
                for (bin, target) in (0..BINS).flat_map(|bin| (0..BINS).map(move |to| (bin, to))) {
                    let share = (1.0 - (bin as f32 + slope - target as f32).abs()).max(0.0);
                    for (to, turn) in turns {
                        next[to][target] += sums[from][bin] * share * turn * SURVIVAL;
                    }
                }
            }
            next.iter_mut()
                .for_each(|row| row.iter_mut().zip(&ratios).for_each(|(sum, ratio)| *sum *= ratio));
            sums = next;
            dispatch!(Level::new(), simd => lattice.step(simd, &ratios, 1.0, 1.0));
            for (bin, total) in lattice.totals.iter().enumerate() {
                let plain: f32 = sums.iter().map(|row| row[bin]).sum();
                assert!((total / plain - 1.0).abs() < 1e-4, "{frame} {bin}: {total} {plain}");
            }
        }
    }
}
