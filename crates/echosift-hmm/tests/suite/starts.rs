//! Starting points, and sampling.

use std::ops::ControlFlow;

use echosift_hmm::{Chain, Discrete, Genetic, Hmm, Mixture, Topology, Training};
use rand::RngExt;

use crate::models::*;
use crate::reference::{Exact, recursions};

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values
}

#[test]
fn kmeans_and_training_recover_the_model_that_was_sampled() {
    let random = &mut generator(1);
    let (weights, means) = (vec![0.3, 0.7, 0.6, 0.4], vec![-22.0, -16.0, 10.0, 16.0]);
    let emission = Mixture::new(2, 1, weights, means, vec![1.0, 2.0, 0.5, 1.5]).unwrap();
    let chain = Chain::new(vec![0.5, 0.5], vec![0.9, 0.1, 0.3, 0.7]).unwrap();
    let truth = Hmm::new(chain, emission).unwrap();
    let sequences = samples(&truth, [1000; 40], random);
    let start = Mixture::kmeans(2, 2, 1, &sequences, random).unwrap();
    let mut model = Hmm::new(Chain::uniform(2, Topology::Ergodic).unwrap(), start).unwrap();
    model.fit(&sequences, &Training::default()).unwrap();
    assert_close(&sorted(model.chain().transitions()), &[0.1, 0.3, 0.7, 0.9], 0.02);
    for part in [Mixture::weights, Mixture::means, Mixture::variances] {
        assert_close(&sorted(part(model.emission())), &sorted(part(truth.emission())), 0.05);
    }
}

#[test]
fn segmental_starts_put_the_states_in_the_order_of_time() {
    let symbols = [vec![2, 2, 2, 0, 0, 0, 1, 1, 1], vec![2, 0, 1], vec![]];
    let table = Discrete::segmental(3, 3, &symbols).unwrap();
    assert_close(
        table.probabilities(),
        &[1., 1., 5., 5., 1., 1., 1., 5., 1.].map(|n| n / 7.0),
        1e-9,
    );
    let frames = symbols.map(|symbols| symbols.into_iter().map(|s| s as f32).collect::<Vec<_>>());
    let mixture = Mixture::segmental(3, 1, 1, &frames, &mut generator(2)).unwrap();
    assert_close(mixture.means(), &[2.0, 0.0, 1.0], 1e-6);
}

#[test]
fn the_genetic_search_improves_within_its_bounds_and_reports_true_fitness() {
    let random = &mut generator(3);
    for (states, topology) in [(2, TOPOLOGIES[0]), (2, TOPOLOGIES[1]), (4, TOPOLOGIES[2])] {
        let sequences = samples(&discrete(states, topology, random), ragged(), random);
        let sequences: Vec<_> = sequences.iter().map(Vec::as_slice).collect();
        let (settings, mut best) = (Genetic { genes: 41, ..Genetic::default() }, Vec::new());
        let observer = &mut |fitness| {
            best.push(fitness);
            ControlFlow::Continue(())
        };
        let model =
            settings.search_observed(states, 7, topology, &sequences, random, observer).unwrap();
        assert!(best.len() == 10 && best.is_sorted() && best[9] > best[0] + 1.0, "{best:?}");
        assert_close(&[model.score_each(&sequences).unwrap().iter().sum()], &best[9..], 1e-6);
        for (at, &p) in model.chain().transitions().iter().enumerate() {
            assert_eq!(p > 0.0, topology.allows(states, at / states, at % states));
            assert!(at / states != at % states || p >= 0.5);
        }
    }
}

#[test]
fn the_fitness_of_two_states_is_true_for_any_alphabet_and_lengths() {
    let random = &mut generator(5);
    for (symbols, min_stay) in [(1, 0.5), (2, 0.0), (8, 0.99), (150, 0.5), (5000, 0.0)] {
        let settings = Genetic { genes: 20, generations: 2, min_stay, ..Genetic::default() };
        for length in [1, 2, 3, 32, 33, 34, 35, 150, 20_000] {
            let sequence: Vec<_> = (0..length).map(|_| random.random_range(0..symbols)).collect();
            let mut best = 0.0;
            let observer = &mut |fitness| {
                best = fitness;
                ControlFlow::Continue(())
            };
            let model = settings
                .search_observed(2, symbols as usize, TOPOLOGIES[0], &[&sequence], random, observer)
                .unwrap();
            let truth = recursions(model.chain(), &model.emission().logs(&sequence));
            // Each frame's probability is right to a few roundings of an `f32`.
            assert!((best - truth.log_likelihood).abs() < 1e-6 * f64::from(length), "{best}");
        }
    }
}

#[test]
fn the_genetic_search_finds_the_clusters_of_continuous_frames() {
    let random = &mut generator(4);
    let emission = Mixture::gaussian(1, vec![-10.0, 0.0, 10.0], vec![1.0; 3]).unwrap();
    let truth = Hmm::new(Chain::random(3, TOPOLOGIES[0], 0.7, random).unwrap(), emission).unwrap();
    let frames = truth.sample(400, None, random).values;
    let like = Mixture::gaussian(1, vec![0.0; 3], vec![1.0; 3]).unwrap();
    let observer = &mut |_| ControlFlow::Continue(());
    let model =
        Genetic::default().search_mixture(&like, TOPOLOGIES[0], &[&frames], random, observer);
    assert_close(&sorted(model.unwrap().emission().means()), &[-10.0, 0.0, 10.0], 0.5);
}

#[test]
fn kmeans_gives_each_of_some_uneven_clusters_a_state() {
    let means =
        vec![-2.0, -5.3, 7.8, -2.2, 1.5, -1.2, 7.1, 5.9, 2.9, -9.9, 0.2, 3.1, 4.5, -2.8, 8.2];
    let row = [0.1, 0.4, 0.25, 0.15, 0.1];
    let chain = Chain::new(row.to_vec(), row.repeat(5)).unwrap();
    let truth = Hmm::new(chain, Mixture::gaussian(3, means, vec![1.5; 15]).unwrap()).unwrap();
    for random in &mut (0..20).map(generator).collect::<Vec<_>>() {
        let start = Mixture::kmeans(5, 1, 3, &samples(&truth, [2000], random), random).unwrap();
        assert_close(&sorted(start.means()), &sorted(truth.emission().means()), 0.4);
    }
}
