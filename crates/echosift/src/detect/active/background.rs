//! The background of a range-Doppler map, by order-statistic CFAR.
//!
//! Reverberation lies at low speeds and fades with range, so each row is judged by its own median around
//! each range. A click lies at every speed, so no cell is judged by less than the lower quartile of its
//! range, which lies clear of the reverberation.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use echosift_signal::{largest, quantile};
use rayon::prelude::*;

use crate::detect::schemes::threshold::{Factors, order_statistic};

/// The reference cells on each side. Reverberation changes on the scale of the range itself, so a
/// cell has the most of these that lie between it and the transmission.
const SIDES: [usize; 10] = [6, 8, 12, 16, 24, 32, 48, 64, 96, 128];
/// Single precision holds nothing this far under the loudest cell.
const ROUNDING: f32 = 1e-16;

/// The settings of the test.
pub(super) struct Cfar {
    /// That of a false alarm in one cell.
    pub probability: f64,
    /// Samples from one reference cell to the next.
    pub stride: usize,
    pub channels: usize,
    /// Whether the rows are many beside those that one echo fills.
    pub resolves_speed: bool,
    /// By the number of reference cells and the bits of the noise's shape.
    pub factors: Mutex<HashMap<(usize, u64), Factors>>,
}

pub(crate) struct Background {
    /// By row and sample.
    pub medians: Vec<Vec<f32>>,
    /// For each sample, its factors and the number of its reference cells.
    tests: Vec<(Factors, f32)>,
    /// That of the noise's gamma distribution: the number of independent channels.
    pub shape: f32,
}

impl Cfar {
    /// The samples on each side that a cell's background depends on.
    pub fn reach(&self) -> usize {
        (SIDES[SIDES.len() - 1] + 1) * self.stride
    }

    /// Measures a map. Reference cells lie among the samples `held`, and the ping began at `origin`.
    pub fn measure(&self, powers: &[Vec<f32>], held: Range<usize>, origin: f64) -> Background {
        let (length, cells) = (powers[0].len(), held.len().div_ceil(self.stride));
        // The median is taken at knots, each with its sample and its reference cells.
        let (mut knots, mut cell) = (Vec::new(), 0);
        while cell < cells {
            let sample = held.start + cell * self.stride;
            let room = ((sample as f64 - origin) / self.stride as f64) as usize;
            let side = SIDES[SIDES.partition_point(|side| *side <= room).saturating_sub(1)];
            let count = cells.min(2 * side + 1);
            let first = cell.saturating_sub(side).min(cells - count);
            knots.push((sample, first..first + count));
            cell += (side / 3).max(1);
        }
        let least = (ROUNDING * largest(powers.iter().flatten().copied())).max(1e-35);
        let running = |row: &Vec<f32>| {
            let cells: Vec<f32> = row[held.clone()].iter().step_by(self.stride).copied().collect();
            let mut scratch = Vec::new();
            let median = |(_, window): &(usize, Range<usize>)| {
                scratch.clear();
                scratch.extend_from_slice(&cells[window.clone()]);
                quantile(&mut scratch, 0.5).max(least)
            };
            let levels: Vec<f32> = knots.iter().map(median).collect();
            let mut medians = vec![levels[0]; held.start];
            for (knots, levels) in knots.windows(2).zip(levels.windows(2)) {
                let count = knots[1].0 - knots[0].0;
                let slope = (levels[1] - levels[0]) / count as f32;
                medians.extend((0..count).map(|step| levels[0] + slope * step as f32));
            }
            medians.resize(length, levels[levels.len() - 1]);
            medians
        };
        let mut medians: Vec<Vec<f32>> = powers.par_iter().map(running).collect();
        let shape = self.shape(powers, &medians, held.clone());
        if self.resolves_speed {
            let mut column = Vec::new();
            for sample in 0..length {
                column.clear();
                column.extend(powers.iter().map(|row| row[sample]));
                let floor = quantile(&mut column, 0.25);
                medians.iter_mut().for_each(|row| row[sample] = row[sample].max(floor));
            }
        }
        let mut tests = Vec::with_capacity(length);
        for (index, (_, window)) in knots.iter().enumerate() {
            let count = window.len().max(3) - 1;
            let known = self
                .factors
                .lock()
                .expect("nothing panics with it")
                .get(&(count, shape.to_bits()))
                .copied();
            let factors = known
                .unwrap_or_else(|| order_statistic(self.probability, shape, count, count / 2 + 1));
            self.factors
                .lock()
                .expect("nothing panics with it")
                .insert((count, shape.to_bits()), factors);
            tests.resize(
                knots.get(index + 1).map_or(length, |next| next.0),
                (factors, count as f32),
            );
        }
        Background { medians, tests, shape: shape as f32 }
    }

    /// How many independent channels the spread of the cells shows. The cube root of a gamma variable is
    /// nearly normal, with a variance of `1 / (9 shape)` (Wilson and Hilferty).
    fn shape(&self, powers: &[Vec<f32>], medians: &[Vec<f32>], held: Range<usize>) -> f64 {
        if self.channels == 1 {
            return 1.0;
        }
        let rows = powers.iter().zip(medians).step_by(powers.len().div_ceil(4));
        let ratios = rows.flat_map(|(powers, medians)| {
            held.clone().step_by(self.stride).map(|at| powers[at] / medians[at])
        });
        let spread = f64::from(quantile(&mut ratios.collect::<Vec<_>>(), 0.977).cbrt() - 1.0) / 2.0;
        ((2.0 / (9.0 * spread * spread)).floor() / 2.0).max(1.0).min(self.channels as f64)
    }
}

impl Background {
    /// The power that a cell must pass.
    pub fn threshold(&self, row: usize, sample: usize) -> f32 {
        self.medians[row][sample] * self.tests[sample].0.threshold
    }

    /// The mean power of the noise.
    pub fn mean(&self, row: usize, sample: usize) -> f32 {
        self.medians[row][sample] * self.tests[sample].0.mean
    }

    /// The power over a known mean that is as rare as this `ratio` to the measured one. A median of
    /// `n` cells is as sure as a mean of half as many.
    pub fn discounted(&self, sample: usize, ratio: f32) -> f32 {
        let cells = self.tests[sample].1 / 2.0;
        cells * (ratio / cells).ln_1p()
    }
}
