//! The recursions, on logarithms.

use std::f64::consts::TAU;

use crate::{Chain, Discrete, Error, Mixture, Path, Posteriors, Result};

/// Sequences, with what turns them into likelihoods.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Symbols and their table.
    Symbols(&'a Discrete, &'a [&'a [u32]]),
    /// Frames and their Gaussians.
    Frames(&'a Mixture, &'a [&'a [f32]]),
    /// Log-likelihoods, a row of states a frame.
    Logs(&'a [&'a [f32]]),
}

pub(crate) struct Counts {
    pub log_likelihood: f64,
    pub start: Vec<f64>,
    pub transitions: Vec<f64>,
    pub emission: Vec<f64>,
}

fn log_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(f64::MIN, f64::max);
    top + terms.filter(|term| term - top > -30.0).map(|term| (term - top).exp()).sum::<f64>().ln()
}

fn logs(values: &[f64]) -> Vec<f64> {
    values.iter().map(|p| p.ln()).collect()
}

fn gaussians(mixture: &Mixture, frames: &[f32]) -> Vec<f64> {
    let d = mixture.dimensions();
    let constant =
        |(w, v): (&f64, &[f64])| w.ln() - 0.5 * v.iter().map(|v| (TAU * v).ln()).sum::<f64>();
    let constants: Vec<_> =
        mixture.weights().iter().zip(mixture.variances().chunks(d)).map(constant).collect();
    let mut densities = Vec::new();
    for frame in frames.chunks(d) {
        for ((c, m), v) in
            constants.iter().zip(mixture.means().chunks(d)).zip(mixture.variances().chunks(d))
        {
            let square = |((&x, m), v): ((&f32, &f64), &f64)| (f64::from(x) - m).powi(2) / v;
            densities.push(c - 0.5 * frame.iter().zip(m).zip(v).map(square).sum::<f64>());
        }
    }
    densities
}

fn tables(source: Source) -> Vec<Vec<f32>> {
    match source {
        Source::Logs(sequences) => sequences.iter().map(|rows| rows.to_vec()).collect(),
        Source::Symbols(table, sequences) => {
            let logs = logs(table.probabilities());
            let row = |&symbol: &u32| {
                logs.chunks(table.symbols()).map(move |row| row[symbol as usize] as f32)
            };
            sequences.iter().map(|symbols| symbols.iter().flat_map(row).collect()).collect()
        }
        Source::Frames(mixture, sequences) => sequences
            .iter()
            .map(|frames| {
                gaussians(mixture, frames)
                    .chunks(mixture.components())
                    .map(|terms| log_sum(terms.iter().copied()) as f32)
                    .collect()
            })
            .collect(),
    }
}

pub(crate) fn log_likelihoods(_states: usize, source: Source) -> Vec<f32> {
    tables(source).remove(0)
}

pub(crate) fn predictions(start: &[f64], transitions: &[f64], rows: &[f32]) -> Vec<f64> {
    let (n, a, mut lattice) = (start.len(), logs(transitions), logs(start));
    for at in n..rows.len() {
        let (before, j) = (at / n * n - n, at % n);
        let next = log_sum(
            (0..n).map(|i| lattice[before + i] + f64::from(rows[before + i]) + a[i * n + j]),
        );
        lattice.push(next);
    }
    lattice.truncate(rows.len());
    lattice
}

fn total(chain: &Chain, predicted: &[f64], rows: &[f32]) -> f64 {
    let last = predicted.iter().zip(rows).rev().take(chain.states());
    if rows.is_empty() { 0.0 } else { log_sum(last.map(|(p, &b)| p + f64::from(b))) }
}

pub(crate) fn score(chain: &Chain, source: Source) -> Vec<f64> {
    let one = |rows: &Vec<f32>| {
        total(chain, &predictions(chain.start(), chain.transitions(), rows), rows)
    };
    tables(source).iter().map(one).collect()
}

pub(crate) fn decode(chain: &Chain, source: Source) -> Result<Vec<Path>> {
    let (n, a) = (chain.states(), logs(chain.transitions()));
    let one = |rows: &Vec<f32>| {
        let (mut best, start) = (Vec::<f64>::new(), logs(chain.start()));
        for (at, &b) in rows.iter().enumerate() {
            let from = |i| best[at / n * n - n + i] + a[i * n + at % n];
            let arrive =
                if at < n { start[at] } else { (0..n).map(from).fold(f64::NEG_INFINITY, f64::max) };
            best.push(arrive + f64::from(b));
        }
        let mut path = Path::default();
        for row in best.rchunks(n) {
            let next = path.states.last().copied();
            let scores: Vec<_> =
                (0..n).map(|i| row[i] + next.map_or(0.0, |j| a[i * n + j as usize])).collect();
            let state = echosift_learn::argmax(&scores);
            if next.is_none() {
                path.log_probability = scores[state];
            }
            path.states.push(state as u32);
        }
        path.states.reverse();
        if path.log_probability.is_finite() { Ok(path) } else { Err(Error::Impossible) }
    };
    tables(source).iter().map(one).collect()
}

fn smooth(chain: &Chain, rows: &[f32], counts: &mut [f64]) -> Result<Posteriors> {
    let (n, a) = (chain.states(), logs(chain.transitions()));
    let predicted = predictions(chain.start(), chain.transitions(), rows);
    let log_likelihood = total(chain, &predicted, rows);
    if !log_likelihood.is_finite() {
        return Err(Error::Impossible);
    }
    let mut gamma = vec![0.0; rows.len()];
    for at in (0..rows.len()).rev() {
        let (alpha, next, i) = (predicted[at] + f64::from(rows[at]), at / n * n + n, at % n);
        if next == rows.len() {
            gamma[at] = (alpha - log_likelihood).exp();
            continue;
        }
        for j in 0..n {
            let share = alpha + a[i * n + j] - predicted[next + j];
            if share > -40.0 {
                let flow = share.exp() * gamma[next + j];
                gamma[at] += flow;
                counts[i * n + j] += flow;
            }
        }
    }
    Ok(Posteriors { log_likelihood, probabilities: gamma.iter().map(|&p| p as f32).collect() })
}

pub(crate) fn posteriors(chain: &Chain, source: Source) -> Result<Vec<Posteriors>> {
    let mut counts = vec![0.0; chain.transitions().len()];
    tables(source).iter().map(|rows| smooth(chain, rows, &mut counts)).collect()
}

pub(crate) fn expect(chain: &Chain, source: Source) -> Result<Counts> {
    let n = chain.states();
    let mut counts = Counts {
        log_likelihood: 0.0,
        start: vec![0.0; n],
        transitions: vec![0.0; n * n],
        emission: vec![],
    };
    for (index, rows) in tables(source).iter().enumerate() {
        let Posteriors { log_likelihood, probabilities } =
            smooth(chain, rows, &mut counts.transitions)?;
        counts.log_likelihood += log_likelihood;
        counts.start.iter_mut().zip(&probabilities).for_each(|(count, &p)| *count += f64::from(p));
        match source {
            Source::Symbols(table, sequences) => {
                counts.emission.resize(n * table.symbols(), 0.0);
                for (at, &p) in probabilities.iter().enumerate() {
                    counts.emission
                        [at % n * table.symbols() + sequences[index][at / n] as usize] +=
                        f64::from(p);
                }
            }
            Source::Frames(mixture, sequences) => {
                let (m, d) = (mixture.components(), mixture.dimensions());
                counts.emission.resize(n * m * (1 + 2 * d), 0.0);
                for (at, density) in gaussians(mixture, sequences[index]).iter().enumerate() {
                    let (t, k) = (at / (n * m), at % (n * m));
                    let weight = f64::from(probabilities[at / m])
                        * (density - f64::from(rows[at / m])).exp();
                    let sums = &mut counts.emission[k * (1 + 2 * d)..];
                    sums[0] += weight;
                    for c in 0..d {
                        let x = f64::from(sequences[index][t * d + c]) - mixture.means()[k * d + c];
                        sums[1 + 2 * c] += weight * x;
                        sums[2 + 2 * c] += weight * x * x;
                    }
                }
            }
            Source::Logs(_) => {}
        }
    }
    Ok(counts)
}
