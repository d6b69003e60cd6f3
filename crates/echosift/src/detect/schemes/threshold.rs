//! CFAR's threshold factors, for Gaussian noise.
//!
//! A cell's power then has a gamma distribution, whose `shape` is half its degrees of freedom: 1/2
//! for a real sample, 1 for a complex one, and the sum of these over independent channels.

use statrs::function::beta::{beta_reg, ln_beta};
use statrs::function::gamma::{gamma_lr, gamma_ur, ln_gamma};

/// How a cell is compared with the statistic of its reference cells.
#[derive(Clone, Copy, Debug)]
pub(in crate::detect) struct Factors {
    /// A cell passes if it exceeds the statistic times this.
    pub threshold: f32,
    /// The statistic times this is the mean power of the noise.
    pub mean: f32,
}

/// Against the mean of `cells` others, a cell follows an F distribution.
pub(super) fn cell_averaging(probability: f64, shape: f64, cells: usize) -> Factors {
    let cells = cells as f64;
    let passes = |factor: f64| beta_reg(cells * shape, shape, cells / (cells + factor));
    Factors { threshold: solve(passes, probability) as f32, mean: 1.0 }
}

/// Against the `rank`th weakest of `cells` others, counted from 1, a cell passes with probability
/// `E[Q(factor X)]`, where `Q` is the upper tail of a cell and `X` the order statistic.
pub(in crate::detect) fn order_statistic(
    probability: f64,
    shape: f64,
    cells: usize,
    rank: usize,
) -> Factors {
    const STEPS: usize = 512;
    let (below, above) = (rank as f64, (cells - rank + 1) as f64);
    let tail = |power: f64| gamma_ur(shape, power);
    let typical = solve(tail, above / (below + above));
    // The integral runs over ln X. False alarms come from X far under its usual value when the
    // cells are few, so it reaches further down.
    let spread = 12.0 / (shape * below.min(above)).sqrt();
    let (low, high) = (-spread + probability.ln() / (shape * below), spread.min(8.0));
    let (low, step) = (low.max(-300.0), (high - low.max(-300.0)) / STEPS as f64);
    let constant = step.ln() - ln_beta(below, above) - ln_gamma(shape);
    let nodes: Vec<(f64, f64)> = (0..STEPS)
        .map(|index| {
            let power = typical * (low + step * index as f64).exp();
            let order = gamma_lr(shape, power).powf((below - 1.0) / cells as f64)
                * tail(power).powf((above - 1.0) / cells as f64);
            (power, (cells as f64 * order.ln() + shape * power.ln() - power + constant).exp())
        })
        .filter(|&(_, weight)| weight > 1e-8 * probability)
        .collect();
    let passes =
        |factor: f64| nodes.iter().map(|(power, weight)| weight * tail(factor * power)).sum();
    Factors { threshold: solve(passes, probability) as f32, mean: (shape / typical) as f32 }
}

/// Where a falling function of a positive number equals `target`.
fn solve(falling: impl Fn(f64) -> f64, target: f64) -> f64 {
    let (mut low, mut high) = (-30f64, 80f64);
    while high - low > 1e-6 {
        let middle = low.midpoint(high);
        *(if falling(middle.exp()) > target { &mut low } else { &mut high }) = middle;
    }
    high.exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For one complex channel both have closed forms.
    #[test]
    fn factors_give_the_probability_by_the_closed_forms() {
        for probability in [0.1, 1e-3, 1e-6, 1e-12] {
            for (cells, rank) in
                [(4, 3), (16, 12), (32, 1), (32, 32), (1024, 768), (131_072, 65_536)]
            {
                let factor = f64::from(cell_averaging(probability, 1.0, cells).threshold);
                let averaged = (1.0 + factor / cells as f64).powi(-(cells as i32));
                let factor = f64::from(order_statistic(probability, 1.0, cells, rank).threshold);
                let ordered: f64 =
                    (0..rank).map(|i| 1.0 / (1.0 + factor / (cells - i) as f64)).product();
                for found in [averaged, ordered] {
                    assert!((found / probability - 1.0).abs() < 0.01, "{found} {cells} {rank}");
                }
            }
        }
    }
}
