//! Likelihoods, posteriors and paths.

use echosift_hmm::{Chain, Discrete, Error, Hmm, Mixture, Topology};
use rand::RngExt;

use crate::models::*;
use crate::reference::{Exact, Truth, enumerate, joint, recursions};

fn check_against<E: Exact>(
    solve: fn(&Chain, &[f64]) -> Truth,
    model: &Hmm<E>,
    sequences: &[Vec<E::Value>],
) {
    let scores = model.score_each(sequences).unwrap();
    let paths = model.decode_each(sequences).unwrap();
    let posteriors = model.posteriors_each(sequences).unwrap();
    for (index, sequence) in sequences.iter().enumerate() {
        let logs = model.emission().logs(sequence);
        let (truth, path, smoothed) =
            (solve(model.chain(), &logs), &paths[index], &posteriors[index]);
        assert_close(&[scores[index], smoothed.log_likelihood], &[truth.log_likelihood; 2], 1e-6);
        assert_close(&widened(&smoothed.probabilities), &truth.posteriors, 1e-4);
        assert_close(&[path.log_probability], &[truth.best], 1e-6);
        // Paths may tie, so it is the path's exact probability that must be the best.
        assert_close(&[joint(model.chain(), &logs, &path.states)], &[truth.best], 1e-9);
    }
}

pub fn check<E: Exact>(model: &Hmm<E>, sequences: &[Vec<E::Value>]) {
    check_against(recursions, model, sequences);
}

#[test]
fn small_models_agree_with_enumeration() {
    let random = &mut generator(1);
    for (states, topology) in (1..=4).flat_map(|states| TOPOLOGIES.map(|shape| (states, shape))) {
        for count in [1, 12] {
            let model = discrete(states, topology, random);
            check_against(enumerate, &model, &samples(&model, vec![5; count], random));
            let model = mixture((states, 2, 3), 1.0, topology, random);
            check_against(enumerate, &model, &samples(&model, vec![5; count], random));
        }
    }
}

#[test]
fn every_size_and_topology_agrees_with_the_textbook() {
    let random = &mut generator(2);
    for (states, components, dimensions) in
        [(1, 1, 1), (2, 1, 2), (3, 3, 8), (8, 1, 9), (11, 2, 1), (20, 4, 13)]
    {
        for topology in TOPOLOGIES {
            let model = discrete(states, topology, random);
            check(&model, &samples(&model, ragged(), random));
            let model = mixture((states, components, dimensions), 1.0, topology, random);
            check(&model, &samples(&model, ragged(), random));
        }
    }
}

#[test]
fn the_best_fitting_state_may_be_out_of_reach() {
    let random = &mut generator(3);
    for topology in [Topology::LeftRight { jumps: 1 }, Topology::Circular { jumps: 3 }] {
        // States are some hundred nats a frame apart, and the frames visit them in any order.
        let model = mixture((10, 2, 39), 3.0, topology, random);
        let anywhere = Chain::uniform(10, Topology::Ergodic).unwrap();
        let source = Hmm::new(anywhere, model.emission().clone()).unwrap();
        check(&model, &samples(&source, ragged(), random));
    }
}

#[test]
fn the_best_fitting_state_may_be_no_start() {
    let random = &mut generator(9);
    for spread in [1.0, 1.5, 3.0] {
        let source = mixture((6, 2, 39), spread, Topology::Ergodic, random);
        let start = vec![1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        let chain = Chain::new(start, source.chain().transitions().to_vec()).unwrap();
        let model = Hmm::new(chain, source.emission().clone()).unwrap();
        check(&model, &samples(&source, ragged(), random));
    }
}

#[test]
fn of_equal_ways_into_a_state_the_highest_wins() {
    for (states, count) in [(2, 1), (2, 9), (11, 1), (11, 9)] {
        let chain = Chain::uniform(states, Topology::Ergodic).unwrap();
        let model = Hmm::new(chain, Discrete::new(1, vec![1.0; states]).unwrap()).unwrap();
        for path in model.decode_each(&vec![[0; 20]; count]).unwrap() {
            assert_eq!(path.states[..19], [states as u32 - 1; 19]);
        }
    }
}

#[test]
fn a_state_far_behind_may_win() {
    // The states never meet. The second falls e^-880 behind, then overtakes.
    let chain = Chain::new(vec![0.5, 0.5], vec![1.0, 0.0, 0.0, 1.0]).unwrap();
    let model = Hmm::new(chain, Discrete::new(2, vec![0.9, 0.1, 0.1, 0.9]).unwrap()).unwrap();
    let sequence = [vec![0; 400], vec![1; 402]].concat();
    for count in [1, 5] {
        check(&model, &vec![sequence.clone(); count]);
    }
    assert!((model.posteriors(&sequence).unwrap().probabilities[1] - 81.0 / 82.0).abs() < 1e-4);
}

#[test]
fn probabilities_too_small_for_f32_count() {
    let chain = Chain::new(vec![1.0, 1e-250], vec![1.0, 1e-200, 1e-60, 1.0]).unwrap();
    let model = Hmm::new(chain, Discrete::new(2, vec![1.0, 1e-90, 1e-70, 1.0]).unwrap()).unwrap();
    let sequences =
        [vec![0, 0, 1, 1, 1, 0, 0], vec![1, 1, 1, 1, 0, 1, 0], vec![0, 1, 0, 0, 0, 1, 0]];
    check(&model, &sequences);
    check(&model, &sequences[..1]);
}

#[test]
fn gaussians_far_from_the_origin_and_from_each_other_are_exact() {
    let means = vec![1e6 + 0.01, 1e6 + 1.3, -3e5 - 0.7];
    let emission = Mixture::gaussian(1, means, vec![1.0, 0.5, 0.01]).unwrap();
    let model = Hmm::new(Chain::uniform(3, Topology::Ergodic).unwrap(), emission).unwrap();
    check(&model, &samples(&model, ragged(), &mut generator(4)));
}

#[test]
fn a_million_samples_do_not_drift() {
    let random = &mut generator(5);
    let model = discrete(2, Topology::Ergodic, random);
    check(&model, &samples(&model, [1_000_000], random));
}

#[test]
fn long_sequences_are_right_however_slowly_the_chain_forgets() {
    let random = &mut generator(6);
    for leave in [0.05, 1e-3, 1e-7, 0.0] {
        let chain =
            Chain::new(vec![0.3, 0.7], vec![1.0 - leave, leave, leave, 1.0 - leave]).unwrap();
        let emission = Mixture::gaussian(1, vec![0.0, 0.3], vec![1.0, 1.0]).unwrap();
        let model = Hmm::new(chain, emission).unwrap();
        check(&model, &samples(&model, [40_001, 4096, 17], random));
    }
    let model = mixture((5, 2, 2), 2.0, Topology::Circular { jumps: 2 }, random);
    check(&model, &samples(&model, [20_000, 5000], random));
}

#[test]
fn supplied_log_likelihoods_may_be_ratios_and_rule_states_out() {
    let random = &mut generator(7);
    for (states, frames) in [(2, 5000), (3, 5000), (9, 4100), (50, 40)] {
        let chain = Chain::random(states, Topology::Circular { jumps: 2 }, 0.5, random).unwrap();
        let log = |at: usize| match at % states == 1 && random.random_bool(0.3) {
            true => f32::NEG_INFINITY,
            false => random.random_range(-8.0..12.0),
        };
        let logs: Vec<_> = (0..states * frames).map(log).collect();
        let truth = recursions(&chain, &widened(&logs));
        assert_close(&[chain.score(&logs).unwrap()], &[truth.log_likelihood], 1e-6);
        assert_close(&chain.forward(&logs).unwrap(), &truth.alpha, 1e-5);
        assert_close(&chain.backward(&logs).unwrap(), &truth.beta, 1e-5);
        let posteriors = chain.posteriors(&logs).unwrap().probabilities;
        assert_close(&widened(&posteriors), &truth.posteriors, 1e-5);
        let path = chain.decode(&logs).unwrap().states;
        assert_close(&[joint(&chain, &widened(&logs), &path)], &[truth.best], 1e-9);
    }
}

#[test]
fn log_likelihoods_are_the_emissions() {
    let random = &mut generator(8);
    let model = mixture((9, 3, 5), 2.0, Topology::Ergodic, random);
    let frames = model.sample(37, None, random).values;
    let logs = model.log_likelihoods(&frames).unwrap();
    assert_close(&widened(&logs), &model.emission().logs(&frames), 1e-6);
}

#[test]
fn an_impossible_sequence_has_no_path_and_spoils_no_other() {
    let chain = Chain::uniform(2, Topology::LeftRight { jumps: 1 }).unwrap();
    let model = Hmm::new(chain, Discrete::new(2, vec![1.0, 0.0, 0.0, 1.0]).unwrap()).unwrap();
    let impossible = vec![0, 1, 0, 0];
    let scores = model.score_each(&[&impossible[..], &[0, 1, 1, 1], &[0, 0, 0]]).unwrap();
    assert_close(&scores, &[f64::NEG_INFINITY, 0.5f64.ln(), 0.25f64.ln()], 1e-6);
    assert_eq!(model.decode(&impossible), Err(Error::Impossible));
    assert_eq!(model.posteriors(&impossible), Err(Error::Impossible));
    assert_eq!(model.score(&impossible.repeat(3000)), Ok(f64::NEG_INFINITY));
    // A lane that has ended reads on in another's frames, which here it cannot produce.
    check(&model, &[vec![0; 9], vec![0; 9], vec![0, 1]]);
}
