//! The background that is there: over the noise floor, the swell of gusts, ships and fading lines.

use echosift_signal::{Frames, quantile};
use echosift_simd::prelude::*;

use super::floor::{BLOCK_CELLS, Floor};
use crate::detect::auto::parameters::CEILING;
use crate::pages;

/// What each cell of each block is multiplied by, to give the background a power of 1. The swell is a
/// mean over `reach` blocks on each side.
pub fn gains(mut power: Frames, floor: &Floor, reach: usize) -> Frames {
    let mut level = vec![0.0; power.width];
    // The mean of floor / (floor + power) is moved by the time that a sound takes, not by its level.
    dispatch!(Level::new(), simd => for (row, power) in power.rows_mut().enumerate() {
        floor.at(simd, row, &mut level);
        power.iter_mut().zip(&level).for_each(|(power, floor)| *power = floor / (floor + *power));
    });
    let mut swell = local_levels(&power, reach);
    let (ceilings, drift) = (ceilings(&swell, reach), drift(&swell));
    dispatch!(Level::new(), simd => for (row, (swell, drift)) in swell.rows_mut().zip(drift).enumerate() {
        floor.at(simd, row, &mut level);
        for (swell, (floor, ceiling)) in swell.iter_mut().zip(level.iter().zip(&ceilings)) {
            // A mean cuts off the top of a swell, and the more so the higher that is.
            let rise = swell.max(1.0) * swell.max(1.0).sqrt().sqrt();
            *swell = (floor * rise.min(*ceiling).max(drift)).sqrt().recip();
        }
    });
    swell
}

/// The level over the floor around each block, from the floor's shares.
fn local_levels(shares: &Frames, reach: usize) -> Frames {
    /// What the level would come to in steady noise.
    const STEADY: f32 = 0.885;
    let (count, width, span) = (shares.len(), shares.width, (2 * reach + 1).min(shares.len()));
    let mut levels = Frames { values: pages::zeros(count * width), width };
    // Sums that are kept running would lose their small terms in single precision.
    let (mut sums, mut end) = (vec![0.0f64; width], 0);
    dispatch!(Level::new(), _simd => for (row, levels) in levels.rows_mut().enumerate() {
        while end < row.saturating_sub(reach).min(count - span) + span {
            let (old, weight) = (shares.row(end.saturating_sub(span)), f64::from(end >= span));
            for (sum, (&new, &old)) in sums.iter_mut().zip(shares.row(end).iter().zip(old)) {
                *sum += f64::from(new) - weight * f64::from(old);
            }
            end += 1;
        }
        for (level, &sum) in levels.iter_mut().zip(&sums) {
            *level = (span as f32 / (sum as f32).max(1e-9) - 1.0) / STEADY;
        }
    });
    levels
}

/// How far over the floor each bin's background may rise. A restless level is often high, and its lulls
/// vary too. Between sounds in steady noise they do not, so there no sound is taken for a swell.
fn ceilings(swell: &Frames, reach: usize) -> Vec<f32> {
    let rows: Vec<&[f32]> = swell.rows().step_by(reach.max(swell.len() / 128)).collect();
    // The standard deviation of the level in steady noise.
    let spread = (BLOCK_CELLS as f32 * (2 * reach + 1) as f32).sqrt().recip();
    let chance = 1.0 + spread * (0.9 + 3.0 / (rows.len() as f32).sqrt());
    let mut column = vec![0.0; rows.len()];
    let restlessness = |bin: usize| {
        column.iter_mut().zip(&rows).for_each(|(value, row)| *value = row[bin]);
        let high = quantile(&mut column, 0.75) / chance;
        let mut lulls = || quantile(&mut column, 0.33) / quantile(&mut column, 0.08).max(0.05);
        if high > 1.0 { high.min((lulls() / (1.0 + 1.5 * spread)).powi(2)) } else { 1.0 }
    };
    let each: Vec<f32> = (0..swell.width).map(restlessness).collect();
    // A short record does not show whether its level is steady.
    let exponent = CEILING.0 * ((rows.len() as f32 - 4.0) / 4.0).clamp(0.0, 1.0);
    let near = |bin: usize| each[bin.saturating_sub(3)..each.len().min(bin + 4)].iter().copied();
    (0..each.len()).map(|bin| near(bin).fold(1.0, f32::max).powf(exponent).min(CEILING.1)).collect()
}

/// The level of the whole band over the floor at each block, in which a drift shows that is too slight
/// for any one bin. It too has a ceiling.
fn drift(swell: &Frames) -> Vec<f32> {
    let mut levels = vec![0.0; swell.len()];
    dispatch!(Level::new(), simd => for (level, row) in levels.iter_mut().zip(swell.rows()) {
        let sum = vector::sum_pairs(simd, row, row, #[inline(always)] |sum, it, _| sum + it.min(2.0));
        *level = sum / row.len() as f32;
    });
    let restlessness = quantile(&mut levels.clone(), 0.75) / 1.05;
    let ceiling = if levels.len() < 32 { 1.0 } else { restlessness.powf(CEILING.0).max(1.0) };
    levels.iter().map(|level| level.clamp(1.0, ceiling)).collect()
}
