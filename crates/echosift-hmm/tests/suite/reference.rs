//! The textbook's recursions on `f64` logarithms, and the sum over every path.

use std::f64::consts::TAU;

use echosift_hmm::{Chain, Discrete, Emission, Mixture, Multinomial, Poisson};

pub fn log_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(f64::MIN, f64::max);
    top + terms.map(|term| (term - top).exp()).sum::<f64>().ln()
}

/// An emission whose log-likelihoods the tests can work out for themselves.
pub trait Exact: Emission {
    /// A row of states a frame.
    fn logs(&self, sequence: &[Self::Value]) -> Vec<f64>;
}

impl Exact for Discrete {
    fn logs(&self, sequence: &[u32]) -> Vec<f64> {
        let rows = || self.probabilities().chunks(self.symbols());
        sequence
            .iter()
            .flat_map(|&symbol| rows().map(move |row| row[symbol as usize].ln()))
            .collect()
    }
}

impl Exact for Mixture {
    fn logs(&self, sequence: &[f32]) -> Vec<f64> {
        let terms = weighted_densities(self, sequence);
        terms.chunks(self.components()).map(|terms| log_sum(terms.iter().copied())).collect()
    }
}

fn ln_factorial(count: f32) -> f64 {
    (2..=count as u32).map(|factor| f64::from(factor).ln()).sum()
}

/// `sum(x ln value - ln x!) + rest(frame, row)`, for each frame and each row of the table.
fn count_logs(
    table: &[f64],
    width: usize,
    sequence: &[f32],
    rest: fn(&[f32], &[f64]) -> f64,
) -> Vec<f64> {
    let log = |frame: &[f32], row: &[f64]| {
        let terms =
            frame.iter().zip(row).map(|(&x, value)| f64::from(x) * value.ln() - ln_factorial(x));
        terms.sum::<f64>() + rest(frame, row)
    };
    sequence
        .chunks(width)
        .flat_map(|frame| table.chunks(width).map(move |row| log(frame, row)))
        .collect()
}

impl Exact for Poisson {
    fn logs(&self, sequence: &[f32]) -> Vec<f64> {
        count_logs(self.rates(), self.dimensions(), sequence, |_, row| -row.iter().sum::<f64>())
    }
}

impl Exact for Multinomial {
    fn logs(&self, sequence: &[f32]) -> Vec<f64> {
        let trials = |frame: &[f32], _: &[f64]| ln_factorial(frame.iter().sum());
        count_logs(self.probabilities(), self.dimensions(), sequence, trials)
    }
}

/// `x' matrix^-1 x + ln det(2 pi matrix)`, by Gaussian elimination.
fn matrix_cost(mut matrix: Vec<f64>, mut x: Vec<f64>) -> f64 {
    let (size, mut cost) = (x.len(), 0.0);
    for k in 0..size {
        let pivot = matrix[k * size + k];
        cost += x[k] * x[k] / pivot + (TAU * pivot).ln();
        for i in k + 1..size {
            let times = matrix[i * size + k] / pivot;
            x[i] -= times * x[k];
            (k..size).for_each(|j| matrix[i * size + j] -= times * matrix[k * size + j]);
        }
    }
    cost
}

/// `ln (weight * density)`, a row of Gaussians a frame.
pub fn weighted_densities(mixture: &Mixture, sequence: &[f32]) -> Vec<f64> {
    let logs: Vec<_> = mixture.variances().iter().map(|variance| (TAU * variance).ln()).collect();
    let mut terms = Vec::new();
    for frame in sequence.chunks(mixture.dimensions()) {
        for (gaussian, weight) in mixture.weights().iter().enumerate() {
            if mixture.covariance().is_matrix() {
                let (size, means) = (frame.len(), &mixture.means()[gaussian * frame.len()..]);
                let matrix = mixture.variances()[gaussian * size * size..][..size * size].to_vec();
                let offsets = frame.iter().zip(means).map(|(&x, mean)| f64::from(x) - mean);
                terms.push(weight.ln() - 0.5 * matrix_cost(matrix, offsets.collect()));
                continue;
            }
            let cost = frame.iter().zip(gaussian * frame.len()..).map(|(&x, at)| {
                (f64::from(x) - mixture.means()[at]).powi(2) / mixture.variances()[at] + logs[at]
            });
            terms.push(weight.ln() - 0.5 * cost.sum::<f64>());
        }
    }
    terms
}

#[derive(Default)]
pub struct Truth {
    pub log_likelihood: f64,
    /// The log-probability of the best path.
    pub best: f64,
    pub alpha: Vec<f64>,
    pub beta: Vec<f64>,
    pub posteriors: Vec<f64>,
    pub transitions: Vec<f64>,
}

pub fn recursions(chain: &Chain, b: &[f64]) -> Truth {
    if b.is_empty() {
        return Truth::default();
    }
    let (n, last) = (chain.states(), b.len() - chain.states());
    let a: Vec<_> = chain.transitions().iter().map(|p| p.ln()).collect();
    let mut alpha: Vec<_> = chain.start().iter().zip(b).map(|(p, b)| p.ln() + b).collect();
    let mut delta = alpha.clone();
    let largest = |a: f64, b: f64| a.max(b);
    for (at, b) in b.iter().enumerate().skip(n) {
        let (before, j) = (at / n * n - n, at % n);
        alpha.push(b + log_sum((0..n).map(|i| alpha[before + i] + a[i * n + j])));
        delta.push(b + (0..n).map(|i| delta[before + i] + a[i * n + j]).reduce(largest).unwrap());
    }
    let log_likelihood = log_sum(alpha[last..].iter().copied());
    let (mut beta, mut transitions) = (vec![0.0; b.len()], vec![0.0; n * n]);
    for at in (0..last).rev() {
        let (after, i) = (at / n * n + n, at % n);
        let onward = |j| a[i * n + j] + b[after + j] + beta[after + j];
        (0..n)
            .for_each(|j| transitions[i * n + j] += (alpha[at] + onward(j) - log_likelihood).exp());
        beta[at] = log_sum((0..n).map(onward));
    }
    let posteriors = alpha.iter().zip(&beta).map(|(a, b)| (a + b - log_likelihood).exp()).collect();
    let best = delta[last..].iter().copied().reduce(largest).unwrap();
    Truth { log_likelihood, best, alpha, beta, posteriors, transitions }
}

/// `ln p(sequence, path)`.
pub fn joint(chain: &Chain, b: &[f64], path: &[u32]) -> f64 {
    let (n, mut row, mut total) = (chain.states(), chain.start(), 0.0);
    assert_eq!(path.len() * n, b.len());
    for (b, &state) in b.chunks(n).zip(path) {
        total += row[state as usize].ln() + b[state as usize];
        row = &chain.transitions()[state as usize * n..][..n];
    }
    total
}

/// As [`recursions`] but for the lattices, by enumeration.
pub fn enumerate(chain: &Chain, b: &[f64]) -> Truth {
    let (n, frames) = (chain.states(), (b.len() / chain.states()) as u32);
    let path = |code: u32| (0..frames).map(|t| code / (n as u32).pow(t) % n as u32).collect();
    let paths: Vec<Vec<u32>> = (0..(n as u32).pow(frames)).map(path).collect();
    let joints: Vec<_> = paths.iter().map(|path| joint(chain, b, path)).collect();
    let log_likelihood = log_sum(joints.iter().copied());
    let (mut posteriors, mut transitions) = (vec![0.0; b.len()], vec![0.0; n * n]);
    for (path, joint) in paths.iter().zip(&joints) {
        let share = (joint - log_likelihood).exp();
        path.iter().enumerate().for_each(|(t, &state)| posteriors[t * n + state as usize] += share);
        path.windows(2)
            .for_each(|step| transitions[step[0] as usize * n + step[1] as usize] += share);
    }
    let best = joints.into_iter().reduce(f64::max).unwrap();
    Truth { log_likelihood, best, posteriors, transitions, ..Truth::default() }
}
