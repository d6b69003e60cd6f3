//! The hidden Markov model of a track, such as a tonal sound's: its state is a bin and a slope.
//!
//! The forward algorithm sums the likelihood ratio against noise over every path. Transitions reach
//! only a few neighbours and are the same in every bin, so a step is a stencil with lanes across bins.

use std::ops::Range;

use echosift_simd::prelude::*;

/// The slopes, in bins a frame. A fraction is shared between the two nearest bins.
const SLOPES: [f32; 7] = [-2.4, -1.3, -0.5, 0.0, 0.5, 1.3, 2.4];
/// The probability of turning to each neighbouring slope.
const TURN: f32 = 0.1;
/// The probability that a track goes on for another frame.
const SURVIVAL: f32 = 0.9;
/// The bins in a vector. Rows are made of whole ones, and have one of zeros between them.
const LANES: usize = 16;

/// The forward sums of every state at one frame.
pub struct Lattice {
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

    /// `bins` is a multiple of [`Lattice::LANES`].
    pub fn new(bins: usize) -> Self {
        let sums = vec![0.0; SLOPES.len() * (bins + LANES) + LANES];
        Self { bins, spare: sums.clone(), sums, totals: vec![0.0; bins] }
    }

    fn rows(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.sums.chunks_exact_mut(self.bins + LANES).map(|row| &mut row[LANES..])
    }

    /// Gives each of some bins this sum, shared evenly between the slopes.
    pub fn set(&mut self, bins: Range<usize>, sum: f32) {
        self.rows().for_each(|row| row[bins.clone()].fill(sum / SLOPES.len() as f32));
        self.totals[bins].fill(sum);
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
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, ratios: &[f32], scale: f32, birth: f32) -> f32 {
        const COUNT: usize = SLOPES.len();
        let (stay, turn) = ((1.0 - 2.0 * TURN) * SURVIVAL * scale, TURN * SURVIVAL * scale);
        // Never quite zero, since subnormal numbers are slow.
        let birth = f32x16::splat(simd, birth / COUNT as f32 + 1e-20);
        let (pitch, mut greatest) = (self.bins + LANES, f32x16::splat(simd, 0.0));
        let blocks =
            self.totals.as_chunks_mut::<LANES>().0.iter_mut().zip(ratios.as_chunks::<LANES>().0);
        for (block, (totals, ratios)) in blocks.enumerate() {
            let first = LANES * (block + 1);
            let mut moved = [birth; COUNT];
            for slope in 0..COUNT {
                let whole = (SLOPES[slope] + 8.0) as usize;
                let fraction = SLOPES[slope] + 8.0 - whole as f32;
                let sources = &self.sums[slope * pitch + first + 7 - whole..][..LANES + 1];
                let [far, near] = [
                    f32x16::from_slice(simd, &sources[..LANES]),
                    f32x16::from_slice(simd, &sources[1..]),
                ];
                moved[slope] = if fraction == 0.0 {
                    near
                } else {
                    near.mul_add(1.0 - fraction, far * fraction)
                };
            }
            let (ratios, mut total) =
                (f32x16::load_array_ref(simd, ratios), f32x16::splat(simd, 0.0));
            for slope in 0..COUNT {
                let sides = moved[slope.saturating_sub(1)] + moved[(slope + 1).min(COUNT - 1)];
                let sum = moved[slope].mul_add(stay, sides.mul_add(turn, birth)) * ratios;
                sum.store_slice(&mut self.spare[slope * pitch + first..][..LANES]);
                total += sum;
            }
            total.store_array(totals);
            greatest = greatest.max(total);
        }
        std::mem::swap(&mut self.sums, &mut self.spare);
        greatest.reduce_max()
    }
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
