//! Degenerate data, damaged models, bad input, and repeatability.

use echosift_hmm::{Chain, Discrete, Error, Genetic, Hmm, Mixture, Topology, Training};
use serde_json::{Value, json};

use crate::models::*;
use crate::training::steps;

/// Loading checks that parameters are finite, variances positive, and rows sum to 1.
fn assert_valid(model: &Hmm<Mixture>) {
    let text = serde_json::to_string(model).unwrap();
    assert_eq!(&serde_json::from_str::<Hmm<Mixture>>(&text).unwrap(), model);
}

#[test]
fn a_state_or_component_without_data_keeps_its_parameters() {
    let (weights, means) = (vec![0.5; 4], vec![0.0, 1e4, -1e4, -2e4]);
    let emission = Mixture::new(2, 1, weights, means, vec![1.0; 4]).unwrap();
    let mut model = Hmm::new(Chain::uniform(2, Topology::Ergodic).unwrap(), emission).unwrap();
    model.fit(&[[0.5, -0.5, 1.5, 0.5]], &steps(5)).unwrap();
    assert_valid(&model);
    assert_close(model.emission().means(), &[0.5, 1e4, -1e4, -2e4], 1e-6);
    assert_close(model.chain().transitions(), &[1.0, 0.0, 0.5, 0.5], 1e-6);
}

#[test]
fn constant_frames_and_digital_silence_meet_the_variance_floor() {
    let random = &mut generator(1);
    let mut half_silent =
        samples(&mixture((2, 1, 2), 1.0, Topology::Ergodic, random), [99], random);
    half_silent.push(vec![0.0; 200]);
    for sequences in
        [vec![vec![0.0; 60]], vec![vec![-517.3; 60]; 20], vec![vec![1.0, 2.0]], half_silent]
    {
        for topology in TOPOLOGIES {
            let start = Mixture::kmeans(5, 3, 2, &sequences, random).unwrap();
            let mut model = Hmm::new(Chain::uniform(5, topology).unwrap(), start).unwrap();
            model.fit(&sequences, &steps(20)).unwrap();
            assert_valid(&model);
            let other = [3.0, -1e15, 0.0, 0.0, 1e3, 7.0, -517.3, -517.3];
            assert!(model.score(&other).unwrap().is_finite());
            assert!(model.decode(&other).unwrap().log_probability.is_finite());
            for row in model.posteriors(&other).unwrap().probabilities.chunks(5) {
                assert_close(&[widened(row).iter().sum()], &[1.0], 1e-5);
            }
            model.fit(&[other], &steps(3)).unwrap();
            assert_valid(&model);
        }
    }
}

#[test]
fn a_symbol_never_seen_has_a_finite_score() {
    let mut model = discrete(3, Topology::LeftRight { jumps: 1 }, &mut generator(2));
    model.fit(&[[0, 1, 1, 2, 0, 1]], &steps(50)).unwrap();
    assert!(model.score(&[6, 6, 0, 5]).unwrap().is_finite());
}

#[test]
fn the_same_seed_gives_the_same_bytes_at_any_thread_count() {
    let run = || {
        let random = &mut generator(3);
        let lengths = || (100..180).chain([30_000]);
        let frames =
            samples(&mixture((5, 2, 3), 2.0, Topology::Ergodic, random), lengths(), random);
        let start = Mixture::kmeans(5, 2, 3, &frames, random).unwrap();
        let mut continuous = Hmm::new(Chain::uniform(5, TOPOLOGIES[2]).unwrap(), start).unwrap();
        let fit = continuous.fit(&frames, &steps(3)).unwrap();
        let symbols = samples(&discrete(2, Topology::Ergodic, random), lengths(), random);
        let search = Genetic { genes: 40, generations: 3, ..Genetic::default() };
        let mut table = search.search(2, 7, Topology::Ergodic, &symbols, random).unwrap();
        table.fit(&symbols, &steps(3)).unwrap();
        (fit, continuous.posteriors_each(&frames), table.decode_each(&symbols), continuous, table)
    };
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run)
    };
    assert!(on(1) == on(3));
}

#[test]
fn a_damaged_model_is_an_error() {
    let model = serde_json::to_value(mixture((2, 2, 1), 1.0, Topology::Ergodic, &mut generator(4)))
        .unwrap();
    let damages = [
        ("/chain/start", json!([])),
        ("/chain/start", json!([0.5, 0.6])),
        ("/chain/transitions", json!([1.5, -0.5, 0.5, 0.5])),
        ("/chain/transitions", json!([1.0])),
        ("/chain", json!({"start": [1.0], "transitions": [1.0]})),
        ("/emission/components", json!(0)),
        ("/emission/components", json!(3)),
        ("/emission/dimensions", json!(0)),
        ("/emission/dimensions", json!(u64::MAX)),
        ("/emission/means/0", json!(1e300)),
        ("/emission/means/0", Value::Null),
        ("/emission/variances/1", json!(0.0)),
        ("/emission/weights", json!([])),
    ];
    for (place, value) in damages {
        let mut damaged = model.clone();
        *damaged.pointer_mut(place).unwrap() = value;
        assert!(serde_json::from_value::<Hmm<Mixture>>(damaged).is_err(), "{place}");
    }
    for symbols in [0, 1, 3, u64::MAX] {
        let table = json!({"symbols": symbols, "probabilities": [0.5, 0.5]});
        assert!(serde_json::from_value::<Discrete>(table).is_err());
    }
}

#[test]
fn bad_sequences_and_options_are_errors() {
    let random = &mut generator(5);
    let mut table = discrete(2, Topology::Ergodic, random);
    let gaussians = mixture((2, 1, 2), 1.0, Topology::Ergodic, random);
    let data = [
        table.score(&[0, 7]).err(),
        table.fit(&[[]], &steps(1)).err(),
        gaussians.score(&[0.0]).err(),
        gaussians.decode(&[0.0, f32::NAN]).err(),
        table.chain().score(&[0.0, f32::INFINITY]).err(),
        Mixture::kmeans(2, 1, 1, &[[f32::NAN]], random).err(),
    ];
    assert!(data.iter().all(|error| matches!(error, Some(Error::Data(_)))), "{data:?}");
    let mut search =
        |settings: Genetic| settings.search(2, 7, Topology::Ergodic, &[[0]], random).err();
    let options = [
        search(Genetic { genes: 0, ..Genetic::default() }),
        search(Genetic { genes: usize::MAX, ..Genetic::default() }),
        search(Genetic { mutation: f64::NAN, ..Genetic::default() }),
        search(Genetic { min_stay: 1.0, ..Genetic::default() }),
        table.fit(&[[0]], &Training { min_probability: 0.5, ..steps(1) }).err(),
        Chain::uniform(usize::MAX, Topology::Ergodic).err(),
        Discrete::random(2, usize::MAX, random).err(),
        Mixture::kmeans(2, 0, 1, &[[0.0]], random).err(),
    ];
    assert!(options.iter().all(|error| matches!(error, Some(Error::Option(_)))), "{options:?}");
}
