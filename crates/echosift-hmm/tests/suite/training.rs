//! Baum-Welch.

use std::ops::ControlFlow;

use echosift_hmm::{Chain, Discrete, Emission, Hmm, Mixture, Stop, Topology, Training, Update};

use crate::models::*;
use crate::reference::{Exact, Truth, enumerate, recursions, weighted_densities};

pub fn steps(iterations: usize) -> Training {
    Training { iterations, tolerance: f64::NEG_INFINITY, ..Training::default() }
}

/// Checks rows of probabilities against counts. Rows with next to no data have no right answer.
#[track_caller]
fn assert_estimates(rows: &[f64], counts: &[f64], width: usize) {
    for (row, counts) in rows.chunks(width).zip(counts.chunks(width)) {
        let total: f64 = counts.iter().sum();
        if total > 1e-6 {
            assert_close(row, &counts.iter().map(|count| count / total).collect::<Vec<_>>(), 1e-5);
        }
    }
}

/// Takes one step and checks the chain. Returns the new model, and the old one's posteriors.
fn step<E: Exact + Clone>(model: &Hmm<E>, sequences: &[Vec<E::Value>]) -> (Hmm<E>, Vec<f64>) {
    let (states, mut next) = (model.chain().states(), model.clone());
    let fit = next.fit(sequences, &Training { min_variance_share: 0.0, ..steps(1) }).unwrap();
    let (mut start, mut transitions) = (vec![0.0; states], vec![0.0; states * states]);
    let (mut total, mut posteriors) = (0.0, Vec::new());
    for sequence in sequences {
        let logs = model.emission().logs(sequence);
        let solve = if (1..=16).contains(&logs.len()) { enumerate } else { recursions };
        let truth: Truth = solve(model.chain(), &logs);
        start.iter_mut().zip(&truth.posteriors).for_each(|(sum, p)| *sum += p);
        transitions.iter_mut().zip(&truth.transitions).for_each(|(sum, count)| *sum += count);
        total += truth.log_likelihood;
        posteriors.extend(truth.posteriors);
    }
    assert_close(&fit.log_likelihoods, &[total], 1e-6);
    assert_estimates(next.chain().start(), &start, states);
    assert_estimates(next.chain().transitions(), &transitions, states);
    (next, posteriors)
}

fn check_discrete(model: &Hmm<Discrete>, sequences: &[Vec<u32>]) {
    let (next, posteriors) = step(model, sequences);
    let (states, symbols) = (model.chain().states(), model.emission().symbols());
    let mut counts = vec![0.0; states * symbols];
    for (row, symbol) in posteriors.chunks(states).zip(sequences.concat()) {
        (0..states).for_each(|state| counts[state * symbols + symbol as usize] += row[state]);
    }
    assert_estimates(next.emission().probabilities(), &counts, symbols);
}

fn check_mixture(model: &Hmm<Mixture>, sequences: &[Vec<f32>]) {
    let (next, posteriors) = step(model, sequences);
    let (old, new, values) = (model.emission(), next.emission(), sequences.concat());
    let (logs, terms) = (old.logs(&values), weighted_densities(old, &values));
    let (components, dimensions, gaussians) =
        (old.components(), old.dimensions(), old.weights().len());
    let mut counts = Vec::new();
    for gaussian in 0..gaussians {
        let share =
            |at: usize| posteriors[at / components] * (terms[at] - logs[at / components]).exp();
        let shares: Vec<_> = (gaussian..terms.len()).step_by(gaussians).map(share).collect();
        let count: f64 = shares.iter().sum();
        counts.push(count);
        for d in (0..dimensions).filter(|_| count > 1e-3) {
            let frames = || values.chunks(dimensions).map(|frame| f64::from(frame[d])).zip(&shares);
            let mean = frames().map(|(x, share)| x * share).sum::<f64>() / count;
            let variance =
                frames().map(|(x, share)| (x - mean).powi(2) * share).sum::<f64>() / count;
            let at = gaussian * dimensions + d;
            assert_close(&[new.means()[at] - mean, new.variances()[at]], &[0.0, variance], 1e-4);
        }
    }
    assert_estimates(new.weights(), &counts, components);
}

#[test]
fn one_step_is_the_textbooks() {
    let random = &mut generator(1);
    for shape in [(1, 2, 2), (2, 1, 1), (3, 3, 9), (9, 1, 2), (20, 4, 13)] {
        for topology in TOPOLOGIES {
            for lengths in [ragged().collect(), vec![4; 20]] {
                let model = discrete(shape.0, topology, random);
                check_discrete(&model, &samples(&model, lengths.clone(), random));
                let model = mixture(shape, 1.0, topology, random);
                check_mixture(&model, &samples(&model, lengths, random));
            }
        }
    }
}

#[test]
fn one_step_of_two_states_is_right_for_any_alphabet_and_lengths() {
    let random = &mut generator(8);
    for (symbols, topology) in
        [3, 8, 150, 5000].into_iter().flat_map(|n| TOPOLOGIES.map(|t| (n, t)))
    {
        let chain = Chain::random(2, topology, 0.5, random).unwrap();
        let model = Hmm::new(chain, Discrete::random(2, symbols, random).unwrap()).unwrap();
        for lengths in [vec![1], (0..10).collect(), vec![150; 3], vec![4096, 257, 256, 513, 2]] {
            check_discrete(&model, &samples(&model, lengths, random));
        }
    }
}

#[test]
fn one_step_counts_a_state_that_was_far_behind() {
    // The states never meet. The second falls e^-880 behind, then overtakes.
    let chain = Chain::new(vec![0.5, 0.5], vec![1.0, 0.0, 0.0, 1.0]).unwrap();
    let model = Hmm::new(chain, Discrete::new(2, vec![0.9, 0.1, 0.1, 0.9]).unwrap()).unwrap();
    check_discrete(&model, &[[vec![0; 400], vec![1; 402]].concat(), vec![0; 9]]);
}

#[test]
fn probabilities_too_small_for_f32_stay_open() {
    let chain = Chain::new(vec![1.0, 1e-60], vec![0.5, 0.5, 1e-60, 1.0]).unwrap();
    let mut model = Hmm::new(chain, Discrete::new(2, vec![0.6, 0.4, 0.3, 0.7]).unwrap()).unwrap();
    model.fit(&[[0, 1, 0, 1, 1]], &steps(1)).unwrap();
    assert!(model.chain().start()[1] > 0.0 && model.chain().transitions()[2] > 0.0);
}

#[test]
fn one_step_is_right_however_the_frames_fill_the_lanes() {
    let random = &mut generator(9);
    for (count, topology) in [6, 8, 9, 16, 24].into_iter().zip(TOPOLOGIES.into_iter().cycle()) {
        let model = mixture((5, 3, 10), 1.0, topology, random);
        check_mixture(&model, &samples(&model, (0..count).map(|at| 150 - 3 * at), random));
    }
}

#[test]
fn one_step_is_right_over_long_sequences() {
    let random = &mut generator(2);
    for (states, length) in [(2, 1_000_000), (5, 9000)] {
        let model = discrete(states, Topology::Ergodic, random);
        check_discrete(&model, &samples(&model, [length], random));
    }
    for topology in TOPOLOGIES {
        let model = mixture((3, 2, 2), 1.0, topology, random);
        check_mixture(&model, &samples(&model, [20_000, 4500], random));
    }
}

#[test]
fn one_step_is_right_when_states_are_far_apart_or_far_from_the_origin() {
    let random = &mut generator(3);
    let model = mixture((6, 2, 39), 3.0, Topology::Circular { jumps: 1 }, random);
    let anywhere = mixture((6, 1, 1), 1.0, Topology::Ergodic, random).chain().clone();
    let source = Hmm::new(anywhere, model.emission().clone()).unwrap();
    check_mixture(&model, &samples(&source, ragged(), random));
    let model = mixture((3, 2, 2), 1e6, Topology::Ergodic, random);
    check_mixture(&model, &samples(&model, ragged(), random));
}

fn check_rises_in_any_order<E: Emission + Clone>(
    start: &Hmm<E>,
    mut sequences: Vec<Vec<E::Value>>,
) {
    let history = start.clone().fit(&sequences, &steps(25)).unwrap().log_likelihoods;
    assert!(
        history.windows(2).all(|pair| pair[1] >= pair[0] - 1e-6 * pair[0].abs()),
        "{history:?}"
    );
    assert!(history[24] > history[0] + 10.0);
    sequences.reverse();
    assert_close(
        &start.clone().fit(&sequences, &steps(25)).unwrap().log_likelihoods,
        &history,
        1e-6,
    );
}

#[test]
fn likelihood_never_falls_and_order_does_not_matter() {
    let random = &mut generator(4);
    for topology in TOPOLOGIES {
        let sequences = samples(&discrete(4, topology, random), ragged(), random);
        check_rises_in_any_order(&discrete(4, topology, random), sequences);
        let sequences = samples(&mixture((4, 2, 3), 3.0, topology, random), ragged(), random);
        check_rises_in_any_order(&mixture((4, 2, 3), 3.0, topology, random), sequences);
    }
}

#[test]
fn closed_transitions_stay_closed_whatever_the_prior() {
    let (random, topology) = (&mut generator(5), Topology::Circular { jumps: 2 });
    let mut model = discrete(6, topology, random);
    let mut training = steps(3);
    training.priors.transitions = vec![2.0];
    model.fit(&samples(&model, ragged(), random), &training).unwrap();
    for (at, &p) in model.chain().transitions().iter().enumerate() {
        assert_eq!(p > 0.0, (at % 6 + 6 - at / 6) % 6 <= 2);
    }
}

#[test]
fn only_the_chosen_parameters_change() {
    let random = &mut generator(6);
    let before = mixture((3, 2, 2), 1.0, Topology::Ergodic, random);
    let update = Update { start: false, transitions: false, means: false, ..Update::default() };
    let mut after = before.clone();
    after.fit(&samples(&before, ragged(), random), &Training { update, ..steps(2) }).unwrap();
    assert_eq!(
        (after.chain(), after.emission().means()),
        (before.chain(), before.emission().means())
    );
    assert_ne!(after.emission().variances(), before.emission().variances());
}

#[test]
fn training_ends_at_the_tolerance_the_limit_or_the_observers_word() {
    let random = &mut generator(7);
    let start = discrete(2, Topology::Ergodic, random);
    let sequences = samples(&start, ragged(), random);
    let fit = start.clone().fit(&sequences, &Training { tolerance: 1e3, ..steps(9) }).unwrap();
    assert_eq!((fit.stop, fit.log_likelihoods.len()), (Stop::Converged, 2));

    let (mut limited, mut cancelled, mut seen) = (start.clone(), start, Vec::new());
    let fit = limited.fit(&sequences, &steps(3)).unwrap();
    let mut observer = |log_likelihood| {
        seen.push(log_likelihood);
        if seen.len() == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let stop = cancelled.fit_observed(&sequences, &steps(9), &mut observer).unwrap().stop;
    assert_eq!((fit.stop, stop), (Stop::Limit, Stop::Cancelled));
    assert_eq!((seen, cancelled), (fit.log_likelihoods, limited));
}
