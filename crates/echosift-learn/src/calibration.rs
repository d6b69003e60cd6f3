//! Turns the held-out scores of several classifiers into one set of calibrated probabilities.

use ndarray::{Array1, Array2, ArrayView2};

/// How hard the classifiers' weights are pulled towards their mean. With few cases, equal weights
/// are safer than fitted ones.
const EVENNESS: f64 = 1.0;
/// A slight pull towards zero, which settles weights that the cases say nothing about.
const DECAY: f64 = 0.01;
const NEWTON_STEPS: usize = 30;

/// A sound of known class, scored by classifiers that never saw it.
pub struct Case {
    /// A row for each classifier, then a row of the classes' log priors. A column for each class.
    pub scores: Array2<f64>,
    pub class: usize,
    /// How much the case counts: about 1.
    pub weight: f64,
}

/// Shares in proportion to the exponentials of the scores.
pub fn softmax<T: Copy + Into<f64>>(scores: &[T]) -> Vec<f64> {
    let highest = scores.iter().map(|&score| score.into()).fold(f64::MIN, f64::max);
    let weights: Vec<_> = scores.iter().map(|&score| (score.into() - highest).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// The weights `w >= 0`, one for each row of the scores, under which `softmax(w scores)` makes
/// the cases likeliest. There must be some cases.
pub fn fuse(cases: &[Case]) -> Array1<f64> {
    let count = cases[0].scores.nrows();
    let mut penalty = DECAY * Array2::eye(count);
    let classifiers = count - 1;
    for ((row, column), value) in penalty.indexed_iter_mut() {
        if row.max(column) < classifiers {
            *value += EVENNESS * (f64::from(row == column) - 1.0 / classifiers as f64);
        }
    }
    let mut best = Loss::at(Array1::zeros(count), cases, penalty.view());
    for _ in 0..NEWTON_STEPS {
        let step = best.newton_target() - &best.weights;
        let mut tries = (0..10).map(|halvings| {
            Loss::at(&best.weights + &step / f64::from(1 << halvings), cases, penalty.view())
        });
        match tries.find(|tried| tried.value < best.value - 1e-6) {
            Some(better) => best = better,
            None => break,
        }
    }
    best.weights
}

/// The penalised cross-entropy at some weights, with its derivatives.
struct Loss {
    weights: Array1<f64>,
    value: f64,
    gradient: Array1<f64>,
    hessian: Array2<f64>,
}

impl Loss {
    fn at(weights: Array1<f64>, cases: &[Case], penalty: ArrayView2<'_, f64>) -> Self {
        let (mut gradient, mut hessian) = (penalty.dot(&weights), penalty.to_owned());
        let mut value = 0.5 * weights.dot(&gradient);
        // No error in n cases still leaves a chance of 1 / (n + 2): Laplace's rule of succession.
        let doubt = 1.0 / (cases.len() + 2) as f64;
        for Case { scores, class, weight } in cases {
            let shares = Array1::from(softmax(&weights.dot(scores).to_vec()));
            let mut truth = Array1::from_elem(shares.len(), doubt / (shares.len() - 1) as f64);
            truth[*class] = 1.0 - doubt;
            value -= weight * truth.dot(&shares.mapv(|share| share.max(1e-300).ln()));
            gradient.scaled_add(*weight, &scores.dot(&(&shares - &truth)));
            let spread = scores - &scores.dot(&shares).insert_axis(ndarray::Axis(1));
            hessian.scaled_add(*weight, &(&spread * &shares).dot(&spread.t()));
        }
        Self { weights, value, gradient, hessian }
    }

    /// The lowest point of the quadratic approximation with no weight below zero, found one
    /// coordinate at a time.
    fn newton_target(&self) -> Array1<f64> {
        let (mut target, mut slope) = (self.weights.clone(), self.gradient.clone());
        for index in (0..target.len()).cycle().take(200 * target.len()) {
            let change = (-slope[index] / self.hessian[[index, index]]).max(-target[index]);
            target[index] += change;
            slope.scaled_add(change, &self.hessian.row(index));
        }
        target
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_weights_that_drew_the_classes_are_recovered() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
        let truth = ndarray::array![3.0, 0.0, 1.0, 0.5];
        let draw = |_| {
            let scores = Array2::from_shape_simple_fn((4, 3), || random.random_range(-1.0..1.0));
            let (shares, luck) = (softmax(&truth.dot(&scores).to_vec()), random.random::<f64>());
            let class = usize::from(luck > shares[0]) + usize::from(luck > shares[0] + shares[1]);
            Case { scores, class, weight: 1.0 }
        };
        let weights = fuse(&(0..4000).map(draw).collect::<Vec<_>>());
        assert!((&weights - &truth).iter().all(|gap| gap.abs() < 0.15), "{weights}");
        assert!(weights.iter().all(|&weight| weight >= 0.0));
    }
}
