//! Rows of probabilities: checking them, drawing from them, and estimating them from counts.

use rand::{Rng, RngExt};

use crate::Result;
use crate::error::ensure;

/// How far from 1 a row may sum. Rows that passed through `f32` or rounded text are within it.
const TOLERANCE: f64 = 1e-4;
/// A state or component that is expected in fewer frames than this has no data to learn from.
pub(crate) const NO_DATA: f64 = 1e-10;

/// Fails unless `values` are `rows` rows of `width` probabilities that each sum to 1.
pub(crate) fn check(name: &str, values: &[f64], rows: usize, width: usize) -> Result<()> {
    let found = values.len();
    ensure!(
        found > 0 && rows.checked_mul(width) == Some(found),
        Model,
        "there are {found} {name}, which do not make {rows} rows of {width}"
    );
    for row in values.chunks(width) {
        ensure!(row.iter().all(|&p| p >= 0.0), Model, "the {name} must not be negative or NaN");
        let sum: f64 = row.iter().sum();
        ensure!((sum - 1.0).abs() <= TOLERANCE, Model, "the {name} must sum to 1, not {sum}");
    }
    Ok(())
}

/// Scales a row to sum to 1.
pub(crate) fn normalise(row: &mut [f64]) {
    let scale = row.iter().sum::<f64>().recip();
    row.iter_mut().for_each(|p| *p *= scale);
}

/// A uniform number in (0, 1]. It is never 0, which as a probability training could not undo.
pub(crate) fn positive(random: &mut dyn Rng) -> f64 {
    1.0 - random.random::<f64>()
}

/// An index, drawn with the row's probabilities.
pub(crate) fn draw(row: &[f64], random: &mut dyn Rng) -> usize {
    let mut left = random.random::<f64>() * row.iter().sum::<f64>();
    let mut drawn = 0;
    for (index, &p) in row.iter().enumerate().filter(|&(_, &p)| p > 0.0) {
        drawn = index;
        left -= p;
        if left < 0.0 {
            break;
        }
    }
    drawn
}

/// Entry `index` of a prior that has no value (zero), one for all entries, or one for each.
pub(crate) fn prior_at(prior: &[f64], index: usize) -> f64 {
    match prior {
        [] => 0.0,
        [all] => *all,
        each => each[index],
    }
}

/// What becomes of small probabilities when rows are estimated.
#[derive(Clone, Copy)]
pub(crate) enum Zeros {
    /// A zero is part of the model's structure, and stays whatever the prior says.
    Keep,
    /// Nothing falls below this.
    Floor(f64),
}

/// Sets each row in proportion to its counts, which come in `weights`, plus the prior's. A row
/// without data stays as it is.
pub(crate) fn estimate(
    rows: &mut [f64],
    width: usize,
    weights: &mut [f64],
    prior: &[f64],
    zeros: Zeros,
) {
    let (keep, floor) = match zeros {
        Zeros::Keep => (true, 0.0),
        Zeros::Floor(floor) => (false, floor),
    };
    if !prior.is_empty() {
        for (index, weight) in weights.iter_mut().enumerate() {
            *weight = (*weight + prior_at(prior, index)).max(0.0);
        }
    }
    if keep {
        weights
            .iter_mut()
            .zip(&*rows)
            .filter(|(_, old)| **old == 0.0)
            .for_each(|(weight, _)| *weight = 0.0);
    }
    for (row, weights) in rows.chunks_exact_mut(width).zip(weights.chunks_exact(width)) {
        let total = weights.iter().sum::<f64>();
        if total > NO_DATA {
            // Mixing with the floor keeps the sum at 1.
            let scale = (1.0 - floor * width as f64) / total;
            row.iter_mut().zip(weights).for_each(|(p, weight)| *p = weight * scale + floor);
        }
    }
}
