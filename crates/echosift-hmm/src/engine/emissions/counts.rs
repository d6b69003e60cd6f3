//! Poisson and multinomial counts, whose log-probabilities are both linear in the counts:
//!
//! ```text
//! Poisson:     sum(x ln rate) - sum(rate)  - sum(ln x!)
//! multinomial: sum(x ln p)    + ln sum(x)! - sum(ln x!)
//! ```
//!
//! The terms are large and all but cancel, so they are summed in `f64`.

use std::f64::consts::{LOG2_E, TAU};
use std::sync::LazyLock;

use echosift_simd::fearless_simd::f64x8;
use echosift_simd::prelude::*;

use super::tile::{self, COLUMNS, Tile, Weighted};

/// Stands for the logarithm of 0: times a count of 0 it is 0, and otherwise beyond an `f32`.
const LOG_OF_ZERO: f64 = -1e100;
/// Columns whose sums fill half of the registers.
const HALF: usize = COLUMNS / 2;

/// The binary logarithms of the first factorials.
static LOG2_FACTORIALS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let next = |sum: &mut f64, n: u32| {
        *sum += f64::from(n.max(1)).log2();
        Some(*sum)
    };
    (0..1024).scan(0.0, next).collect()
});

/// Past the table, Stirling's series is right to 1e-11.
#[inline(always)]
fn log2_factorial(table: &[f64], n: f64) -> f64 {
    match table.get(n as u32 as usize) {
        Some(&log) => log,
        None => (n + 0.5) * n.log2() + 0.5 * TAU.log2() + (1.0 / (12.0 * n) - n) * LOG2_E,
    }
}

/// See the module. Logarithms are binary.
pub struct Counts {
    dimensions: usize,
    /// What each count is multiplied by, a row a state.
    slopes: Vec<f64>,
    /// What each state adds.
    offsets: Vec<f64>,
    is_multinomial: bool,
}

fn slopes(parameters: &[f64]) -> Vec<f64> {
    parameters.iter().map(|value| value.log2().max(LOG_OF_ZERO)).collect()
}

impl Counts {
    pub fn poisson(dimensions: usize, rates: &[f64]) -> Self {
        let offsets = rates.chunks(dimensions).map(|row| -LOG2_E * row.iter().sum::<f64>());
        Self {
            dimensions,
            slopes: slopes(rates),
            offsets: offsets.collect(),
            is_multinomial: false,
        }
    }

    pub fn multinomial(dimensions: usize, probabilities: &[f64]) -> Self {
        let offsets = vec![0.0; probabilities.len() / dimensions];
        Self { dimensions, slopes: slopes(probabilities), offsets, is_multinomial: true }
    }

    /// The binary logarithm of each state's probability.
    #[simd]
    pub fn log2_densities<S: Simd>(&self, simd: S, values: &[Tile<S>], terms: &mut [Tile<S>]) {
        let (table, zeros) = (LOG2_FACTORIALS.as_slice(), [f64x8::splat(simd, 0.0); HALF]);
        let mut counts = vec![zeros; self.dimensions];
        for first in [0, HALF] {
            let (mut shared, mut totals) = (zeros, zeros);
            for (counts, tile) in counts.iter_mut().zip(values) {
                for column in 0..HALF {
                    let (low, high) = tile[first + column].widen();
                    counts[column] = low.combine(high);
                    totals[column] += counts[column];
                    shared[column] -= log2_factorials(table, counts[column]);
                }
            }
            if self.is_multinomial {
                for (shared, total) in shared.iter_mut().zip(totals) {
                    *shared += log2_factorials(table, total);
                }
            }
            let states = self.slopes.chunks_exact(self.dimensions).zip(&self.offsets);
            for ((slopes, &offset), terms) in states.zip(terms.iter_mut()) {
                let mut sums = shared;
                for (counts, &slope) in counts.iter().zip(slopes) {
                    for (sum, count) in sums.iter_mut().zip(counts) {
                        *sum = count.mul_add(slope, *sum);
                    }
                }
                for (term, sum) in terms[first..].iter_mut().zip(sums) {
                    let (low, high) = (sum + offset).split();
                    *term = low.narrow(high);
                }
            }
        }
    }

    /// Adds the moments about zero, of which the first are wanted.
    #[simd]
    pub fn add_moments<S: Simd>(&self, simd: S, frames: Weighted<S>, sums: &mut [f64]) {
        tile::add_moments(simd, frames, |_, _| 0.0, sums);
    }
}

#[inline(always)]
fn log2_factorials<S: Simd>(table: &[f64], counts: f64x8<S>) -> f64x8<S> {
    let mut logs = counts.to_array();
    for log in &mut logs {
        *log = log2_factorial(table, *log);
    }
    f64x8::load_array(counts.simd, logs)
}
