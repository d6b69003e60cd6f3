//! The background of a range-Doppler map, by order-statistic CFAR.
//!
//! Reverberation lies at low speeds and fades with range, so each row is judged by its own median around
//! each range. A click lies at every speed, so no cell is judged by less than the lower quartile of its
//! range, which lies clear of the reverberation.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use echosift_signal::largest;
use echosift_simd::prelude::*;
use echosift_simd::quantile_of;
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
    /// By row, the median at each knot, and the last of them again.
    medians: Vec<Vec<f32>>,
    /// The samples from each knot to the next.
    spans: Vec<Range<usize>>,
    /// For each sample.
    tests: Vec<Test>,
    /// That of the noise's gamma distribution: the number of independent channels.
    pub shape: f32,
}

/// How the cells of one range are judged.
#[derive(Clone, Copy)]
struct Test {
    /// The knot before it, and its share of the way to the next.
    knot: u32,
    share: f32,
    /// The least median.
    floor: f32,
    factors: Factors,
    /// The number of reference cells.
    cells: f32,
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
        let loudest =
            powers.par_iter().map(|row| largest(row.iter().copied())).reduce(|| 0.0, f32::max);
        let least = (ROUNDING * loudest).max(1e-35);
        let running = |row: &Vec<f32>| {
            let cells: Vec<f32> = row[held.clone()].iter().step_by(self.stride).copied().collect();
            let median = |(_, window): &(usize, Range<usize>)| {
                rough_quantile(&cells[window.clone()], 0.5).max(least)
            };
            Vec::from_iter(knots.iter().chain(knots.last()).map(median))
        };
        let medians: Vec<Vec<f32>> = powers.par_iter().map(running).collect();
        let shape = self.shape(powers, &medians, &knots);

        // Compression draws a click out over a cell, so eight looks in each follow it.
        let look = self.stride.div_ceil(8);
        let floor = |sample: usize| {
            let column = powers.iter().map(|row| row[sample.min(length - 1)]);
            if self.resolves_speed { rough_quantile(&Vec::from_iter(column), 0.25) } else { 0.0 }
        };
        let floors = Vec::from_iter((0..length + look).step_by(look).map(floor));

        let edges = knots[1..].iter().map(|knot| knot.0);
        let edges = Vec::from_iter([0].into_iter().chain(edges).chain([length]));
        let spans = Vec::from_iter(edges.windows(2).map(|ends| ends[0]..ends[1]));
        let mut tests = Vec::with_capacity(length);
        for ((knot, span), (first, window)) in (0..).zip(&spans).zip(&knots) {
            let cells = window.len().max(3) - 1;
            let (factors, slope) =
                (self.factors(cells, shape), ((span.end - first) as f32).recip());
            tests.extend(span.clone().map(|sample| Test {
                knot,
                share: sample.saturating_sub(*first) as f32 * slope,
                floor: floors[(sample + look / 2) / look],
                factors,
                cells: cells as f32,
            }));
        }
        Background { medians, spans, tests, shape: shape as f32 }
    }

    fn factors(&self, cells: usize, shape: f64) -> Factors {
        let mut known = self.factors.lock().expect("nothing panics with it");
        *known
            .entry((cells, shape.to_bits()))
            .or_insert_with(|| order_statistic(self.probability, shape, cells, cells / 2 + 1))
    }

    /// How many independent channels the spread of the cells shows. The cube root of a gamma variable is
    /// nearly normal, with a variance of `1 / (9 shape)` (Wilson and Hilferty).
    fn shape(
        &self,
        powers: &[Vec<f32>],
        medians: &[Vec<f32>],
        knots: &[(usize, Range<usize>)],
    ) -> f64 {
        if self.channels == 1 || knots.len() < 2 {
            return 1.0;
        }
        let rows = powers.iter().zip(medians).step_by(powers.len().div_ceil(4));
        let ratios = rows.flat_map(|(powers, medians)| {
            knots.windows(2).zip(medians.windows(2)).flat_map(move |(ends, medians)| {
                let (first, end) = (ends[0].0, ends[1].0);
                let slope = (medians[1] - medians[0]) / (end - first) as f32;
                let ratio =
                    move |at: usize| powers[at] / (medians[0] + slope * (at - first) as f32);
                (first..end).step_by(self.stride).map(ratio)
            })
        });
        let spread = f64::from(quantile_of(ratios, 0.977).cbrt() - 1.0) / 2.0;
        ((2.0 / (9.0 * spread * spread)).floor() / 2.0).max(1.0).min(self.channels as f64)
    }
}

/// A quantile of powers, to a part in a thousand. Their bits sort as they do, so it is found a bit at a
/// time by counting, which vectorises as selecting does not.
fn rough_quantile(powers: &[f32], share: f64) -> f32 {
    let rank = (share * powers.len() as f64) as u32;
    dispatch!(Level::new(), _simd => {
        let mut found = 0.0_f32;
        for bit in (13..31).rev() {
            let trial = found.to_bits() | 1 << bit;
            let under: u32 = powers.iter().map(|it| u32::from(it.to_bits() < trial)).sum();
            found = if under <= rank { f32::from_bits(trial) } else { found };
        }
        found
    })
}

impl Background {
    fn median(&self, row: usize, sample: usize) -> f32 {
        let Test { knot, share, floor, .. } = self.tests[sample];
        let around = &self.medians[row][knot as usize..][..2];
        floor.max(around[0] + share * (around[1] - around[0]))
    }

    /// The power that a cell must pass.
    pub fn threshold(&self, row: usize, sample: usize) -> f32 {
        self.median(row, sample) * self.tests[sample].factors.threshold
    }

    /// The samples at which a row's `powers` pass that. One bound clears most stretches at once.
    pub fn passing(&self, row: usize, powers: &[f32]) -> impl Iterator<Item = usize> {
        let may_pass = move |(span, around): &(&Range<usize>, &[f32])| {
            let bound = around[0].min(around[1]) * self.tests[span.start].factors.threshold;
            largest(powers[span.start..span.end].iter().copied()) > bound
        };
        let spans = self.spans.iter().zip(self.medians[row].windows(2)).filter(may_pass);
        spans
            .flat_map(|(span, _)| span.clone())
            .filter(move |&at| powers[at] > self.threshold(row, at))
    }

    /// The mean power of the noise.
    pub fn mean(&self, row: usize, sample: usize) -> f32 {
        self.median(row, sample) * self.tests[sample].factors.mean
    }

    /// The power over a known mean that is as rare as this `ratio` to the measured one. A median of
    /// `n` cells is as sure as a mean of half as many.
    pub fn discounted(&self, sample: usize, ratio: f32) -> f32 {
        let cells = self.tests[sample].cells / 2.0;
        cells * (ratio / cells).ln_1p()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rough_quantile_is_close_to_the_exact_one() {
        for (count, share) in [(1, 0.5), (13, 0.5), (257, 0.5), (100, 0.25)] {
            let mut powers = Vec::from_iter((0..count).map(|at| 1.3_f32.powi(at * 37 % 101 - 60)));
            let ratio =
                rough_quantile(&powers, share) / echosift_simd::quantile(&mut powers, share);
            assert!((0.999..=1.0).contains(&ratio), "{count}: {ratio}");
        }
    }
}
