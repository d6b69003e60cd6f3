//! A mixture's densities, and the sums that re-estimate it, on tiles of frames.

use std::f32::consts::LN_2;

use echosift_simd::prelude::*;

use super::counts::Counts;
use super::diagonal::Diagonal;
use super::full::Full;
use super::tile::{COLUMNS, GROUP, Tile, Weighted};
use crate::engine::float::{LEAST_POSTERIOR, OCTAVE, ONE, exp2_near_zero};
use crate::engine::statistics::Statistics;

/// Tiles whose weights stay in the first-level cache, and whose moments are summed in `f32`.
const TILES_PER_SUM: usize = 16;

/// `2^x` for `x <= 0`, or `2^-104` if that is more: half the work of a general `exp`.
#[inline(always)]
fn exp2_below_zero<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    // Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 1.5 * OCTAVE;
    // The bits of negative numbers rise with their size, and this minimum needs no multiplier.
    let x = f32x8::from_bits(x.to_bits().min((-104f32).to_bits()));
    let octaves = x + ROUNDER;
    let mantissa = exp2_near_zero(x - (octaves - ROUNDER));
    f32x8::from_bits(mantissa.to_bits() + (octaves.to_bits() << 23))
}

/// The distribution of each component.
enum Kernel {
    Diagonal(Diagonal),
    Full(Full),
    Counts(Counts),
}

/// A mixture as the kernels read it. Counts have one component a state.
pub struct Densities {
    pub states: usize,
    components: usize,
    pub dimensions: usize,
    kernel: Kernel,
}

/// What is worked out for a tile of frames.
pub struct Terms<'a, S: Simd> {
    /// Each component's weighted density, times a factor that those of its state share.
    pub terms: &'a mut [Tile<S>],
    /// The sum of each state's terms.
    pub totals: &'a mut [Tile<S>],
}

impl Densities {
    /// Gaussians with a row of `variances` each.
    pub fn diagonal(components: usize, weights: &[f64], means: &[f64], variances: &[f64]) -> Self {
        let (states, dimensions) = (weights.len() / components, means.len() / weights.len());
        let kernel = Kernel::Diagonal(Diagonal::new(weights, means, variances));
        Self { states, components, dimensions, kernel }
    }

    /// Gaussians whose covariance matrices have these lower Cholesky `factors`.
    pub fn full(components: usize, weights: &[f64], means: &[f64], factors: &[f64]) -> Self {
        let (states, dimensions) = (weights.len() / components, means.len() / weights.len());
        let kernel = Kernel::Full(Full::new(weights, means, factors));
        Self { states, components, dimensions, kernel }
    }

    /// Independent Poisson counts, with a row of `rates` a state.
    pub fn poisson(dimensions: usize, rates: &[f64]) -> Self {
        let kernel = Kernel::Counts(Counts::poisson(dimensions, rates));
        Self { states: rates.len() / dimensions, components: 1, dimensions, kernel }
    }

    /// Multinomial counts, with a row of `probabilities` a state.
    pub fn multinomial(dimensions: usize, probabilities: &[f64]) -> Self {
        let kernel = Kernel::Counts(Counts::multinomial(dimensions, probabilities));
        Self { states: probabilities.len() / dimensions, components: 1, dimensions, kernel }
    }

    /// How many components there are, over all states.
    pub fn len(&self) -> usize {
        self.states * self.components
    }

    /// How many sums a component has: its frames, and then its kernel's.
    pub fn sums_each(&self) -> usize {
        let dimensions = self.dimensions;
        1 + match self.kernel {
            Kernel::Diagonal(_) | Kernel::Counts(_) => 2 * dimensions,
            Kernel::Full(_) => dimensions * (dimensions + 3) / 2,
        }
    }

    /// What the sums of [`count`](Self::count) mean.
    pub fn statistics(&self, sums: &[f64]) -> Statistics {
        let mut found = Statistics::default();
        for (component, sums) in sums.chunks(self.sums_each()).enumerate() {
            found.frames.push(sums[0]);
            match &self.kernel {
                Kernel::Diagonal(kernel) => kernel.statistics(component, sums, &mut found),
                Kernel::Full(kernel) => kernel.statistics(component, sums, &mut found),
                Kernel::Counts(_) => found.sums.extend(sums[1..].iter().step_by(2)),
            }
        }
        found
    }

    /// Each state's log-density in `logs`, from a tile for each dimension.
    #[simd]
    pub fn logs<S: Simd>(
        &self,
        simd: S,
        values: &[Tile<S>],
        found: Terms<S>,
        logs: &mut [Tile<S>],
    ) {
        self.log2_terms(simd, values, found.terms);
        let states = found.terms.chunks_exact_mut(self.components).zip(found.totals);
        for ((terms, total), logs) in states.zip(logs) {
            let top = largest(terms);
            *total = exponentiate(simd, terms, &top);
            for column in 0..COLUMNS {
                logs[column] = top[column].mul_add(LN_2, vector::ln(total[column]));
            }
        }
    }

    /// Makes each state's total its density over a power of two, which brings the frame's largest
    /// term to between 1/2 and 1. Returns the exponents. This takes no logarithms.
    #[simd]
    pub fn scaled<S: Simd>(&self, simd: S, values: &[Tile<S>], found: Terms<S>) -> Tile<S> {
        self.log2_terms(simd, values, found.terms);
        let mut top = largest(found.terms);
        for top in &mut top {
            *top = top.ceil();
        }
        for (terms, total) in found.terms.chunks_exact_mut(self.components).zip(found.totals) {
            *total = exponentiate(simd, terms, &top);
        }
        top
    }

    /// The binary logarithm of each weighted density.
    #[simd]
    fn log2_terms<S: Simd>(&self, simd: S, values: &[Tile<S>], terms: &mut [Tile<S>]) {
        match &self.kernel {
            Kernel::Diagonal(kernel) => kernel.log2_densities(simd, values, terms),
            Kernel::Full(kernel) => kernel.log2_densities(simd, values, terms),
            Kernel::Counts(kernel) => kernel.log2_densities(simd, values, terms),
        }
    }

    /// Adds tiles of frames to `counts`. A term times its state's ratio is the component's
    /// posterior.
    #[simd]
    pub fn count<S: Simd>(
        &self,
        simd: S,
        values: &[Tile<S>],
        terms: &[Tile<S>],
        ratios: &[Tile<S>],
        counts: &mut [f64],
    ) {
        let (dimensions, all, zero) = (self.dimensions, self.len(), f32x8::splat(simd, 0.0));
        let (length, tiles) = (self.sums_each(), values.len() / dimensions);
        let states = self.states;
        let mut weights = vec![[[zero; COLUMNS]; GROUP]; TILES_PER_SUM];
        let stride = tiles.div_ceil(tiles.div_ceil(TILES_PER_SUM));
        for first in (0..tiles).step_by(stride) {
            let span = first..tiles.min(first + stride);
            let values = &values[span.start * dimensions..span.end * dimensions];
            for (group, counts) in counts.chunks_mut(GROUP * length).enumerate() {
                let members: [usize; GROUP] =
                    std::array::from_fn(|member| (group * GROUP + member).min(all - 1));
                let owners = members.map(|component| component / self.components);
                let mut frames = [zero; GROUP];
                for (tile, weights) in span.clone().zip(&mut weights) {
                    for (member, weights) in weights.iter_mut().enumerate() {
                        let terms = &terms[tile * all + members[member]];
                        frames[member] +=
                            weigh(simd, terms, &ratios[tile * states + owners[member]], weights);
                    }
                }
                for (counts, frames) in counts.chunks_exact_mut(length).zip(frames) {
                    counts[0] += f64::from(frames.reduce_sum());
                }
                let frames = Weighted { members, dimensions, values, weights: &weights };
                match &self.kernel {
                    Kernel::Diagonal(kernel) => kernel.add_moments(simd, frames, counts),
                    Kernel::Full(kernel) => kernel.add_moments(simd, frames, counts),
                    Kernel::Counts(kernel) => kernel.add_moments(simd, frames, counts),
                }
            }
        }
    }
}

#[inline(always)]
fn largest<S: Simd>(tiles: &[Tile<S>]) -> Tile<S> {
    let mut top = tiles[0];
    for tile in &tiles[1..] {
        for (top, &value) in top.iter_mut().zip(tile) {
            *top = top.max(value);
        }
    }
    top
}

/// Turns each binary logarithm into its number over `2^top`, and returns their sum.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, terms: &mut [Tile<S>], top: &Tile<S>) -> Tile<S> {
    let mut total = [f32x8::splat(simd, 0.0); COLUMNS];
    for terms in terms {
        for column in 0..COLUMNS {
            // The top is minus infinity for a count that cannot be.
            terms[column] = exp2_below_zero(terms[column] - top[column].max(f32::MIN));
            total[column] += terms[column];
        }
    }
    total
}

/// Writes the products of terms and ratios, or zero for those below about [`LEAST_POSTERIOR`], and
/// returns their sum. Bits are rough logarithms, so no subnormal product need be made to find out.
#[inline(always)]
fn weigh<S: Simd>(simd: S, terms: &Tile<S>, ratios: &Tile<S>, weights: &mut Tile<S>) -> f32x8<S> {
    let (zero, least) = (f32x8::splat(simd, 0.0), (LEAST_POSTERIOR.to_bits() + ONE) as i32);
    let mut sums = [zero; 2];
    for column in 0..COLUMNS {
        let (term, ratio) = (terms[column], ratios[column]);
        let enough = i32x8::splat(simd, least) - ratio.bitcast::<i32x8<S>>();
        weights[column] = term.bitcast::<i32x8<S>>().simd_gt(enough).select(term, zero) * ratio;
        sums[column % 2] += weights[column];
    }
    sums[0] + sums[1]
}
