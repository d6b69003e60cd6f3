use std::f64::consts::TAU;

use echosift::evaluate::{EvaluateOptions, evaluate};
use echosift::io::Audio;
use echosift::recognize::{ClassifierKind, Clip, Method, Model, TrainOptions};
use echosift::signal::{Demon, DemonOptions, Propeller};
use echosift::simulate::fleet::{Fleet, FleetOptions, Passage};
use echosift::{Silent, generator};
use rand::RngExt;

use crate::clips::{CLASSES, dataset, tone, tones};

/// A call around `hz` that rises or falls, at a random place in noise.
fn call(rate: f64, hz: f64, rises: bool, seconds: f64, seed: u64) -> Audio {
    let mut random = generator(seed, 0);
    let (middle, hz) = (random.random_range(0.35..0.65), hz * random.random_range(0.9..1.1));
    let sample = |frame: usize| {
        let time = frame as f64 / rate / seconds - middle;
        let phase = TAU * hz * seconds * time * (1.0 + if rises { time } else { -time });
        ((-50.0 * time * time).exp() * phase.sin() + random.random_range(-0.3..0.3)) as f32
    };
    Audio::real(rate, vec![(0..(seconds * rate) as usize).map(sample).collect()])
}

fn label<'a>(model: &'a Model, audio: &Audio) -> (&'a str, bool) {
    let answer = model.recognize(&[audio], &Silent).unwrap().remove(0);
    (&model.classes()[answer.nearest()], answer.unknown)
}

/// Trains on five rising and five falling calls, then names five more of each.
fn learns_calls(
    trained: impl Fn(bool, u64) -> Audio,
    tested: impl Fn(bool, u64) -> Audio,
) -> Model {
    let name = |seed: u64| ["rising", "falling"][seed as usize % 2];
    let clips = (0..10)
        .map(|seed| Clip::memory(seed.to_string(), trained(seed % 2 == 0, seed), name(seed)));
    let model = Model::train(&dataset(clips.collect()), &TrainOptions::default(), &Silent).unwrap();
    for seed in 10..20 {
        assert_eq!(label(&model, &tested(seed % 2 == 0, seed)).0, name(seed));
    }
    model
}

#[test]
fn five_examples_suffice_from_moans_to_clicks() {
    for (rate, hz, seconds) in [(4e3, 20.0, 4.0), (16e3, 2e3, 0.3), (384e3, 1e5, 0.001)] {
        let make = |rises, seed| call(rate, hz, rises, seconds, seed);
        let model = learns_calls(make, make);
        let mut random = generator(0, 0);
        let ticks = (0..(rate * seconds) as usize)
            .map(|frame| f32::from(frame % 150 == 7) + 0.001 * random.random::<f32>());
        assert!(label(&model, &Audio::real(rate, vec![ticks.collect()])).1, "{rate}");
        assert!(model.findings()[0].contains("100% came out right"), "{:?}", model.findings());
    }
}

#[test]
fn a_recorder_that_goes_with_the_class_is_not_learnt() {
    let record = |rises, seed, cheap: bool| {
        let mut audio = call(if cheap { 4e3 } else { 16e3 }, 600.0, rises, 0.5, seed);
        let mut low = 0.0;
        for sample in audio.channels[0].iter_mut().filter(|_| cheap) {
            low = 0.7 * low + 0.3 * *sample;
            *sample = 0.01 * (*sample + 4.0 * low) + 0.3;
        }
        audio
    };
    learns_calls(
        |rises, seed| record(rises, seed, rises),
        |rises, seed| record(rises, seed, !rises),
    );
}

#[test]
fn each_classifier_goes_with_textures_and_the_linear_one_with_each_method() {
    let kinds =
        [ClassifierKind::Knn, ClassifierKind::Svm, ClassifierKind::Linear, ClassifierKind::Radial];
    let others = [Method::Boaw, Method::Moments].map(|method| (method, ClassifierKind::Linear));
    for (method, kind) in kinds.map(|kind| (Method::Texture, kind)).into_iter().chain(others) {
        let options = TrainOptions {
            method,
            classifier: Some(kind),
            neighbours: 3,
            words: 12,
            ..TrainOptions::default()
        };
        let model = Model::train(&dataset(tones(3)), &options, &Silent).unwrap();
        let stored = Model::from_bytes(&model.to_bytes()).unwrap();
        for (name, hz) in CLASSES {
            let audio = tone(hz + 4.0, 1.3, 99);
            assert_eq!(label(&model, &audio).0, name, "{options}");
            assert_eq!(
                stored.recognize(&[&audio], &Silent).unwrap(),
                model.recognize(&[&audio], &Silent).unwrap()
            );
        }
    }
}

#[test]
fn a_model_is_the_same_at_any_thread_count_and_takes_any_clip() {
    let mut clips = tones(2);
    clips.push(Clip::memory("blip", tone(300.0, 0.0005, 0), "low"));
    clips.push(Clip::memory("silence", Audio::real(500.0, vec![vec![0.25; 900]]), "low"));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            Model::train(&dataset(clips.clone()), &TrainOptions::default(), &Silent).unwrap()
        })
    });
    assert!(one.to_bytes() == three.to_bytes());
    for audio in [Audio::real(8e3, vec![vec![0.0; 4000]]), tone(300.0, 0.0005, 1)] {
        assert!(label(&one, &audio).1);
    }
}

#[test]
fn unheard_vessels_are_named_and_their_shafts_read() {
    let passages = Fleet::new(&FleetOptions::small()).unwrap().passages;
    let clip = |passage: &Passage| Clip {
        group: Some(passage.vessel.clone()),
        ..Clip::memory(&passage.name, passage.audio(), passage.class)
    };
    let fleet = dataset(passages.iter().map(clip).collect());
    let evaluation =
        evaluate(&fleet, &[TrainOptions::default()], &EvaluateOptions::default(), &Silent).unwrap();
    assert!(evaluation.accuracy >= 0.9, "{}", evaluation.accuracy);

    let options =
        FleetOptions { classes: 12, recordings: 12, seconds: 30.0, ..FleetOptions::small() };
    let demon = Demon::new(options.rate.into(), &DemonOptions::default()).unwrap();
    let is_read = |passage: &&Passage| {
        let reading = Propeller::read(&demon.lines(&passage.audio().channels[0]));
        reading.is_some_and(|read| {
            read.blades == passage.blades && (read.shaft_hz / passage.shaft_hz - 1.0).abs() < 0.02
        })
    };
    assert!(Fleet::new(&options).unwrap().passages.iter().filter(is_read).count() >= 10);
}

#[test]
fn the_default_fleet_has_the_size_of_the_papers_data() {
    let passages = Fleet::new(&FleetOptions::default()).unwrap().passages;
    assert_eq!(passages.len(), 116);
    assert!(passages.iter().all(|passage| (25.0..=270.0).contains(&passage.seconds)));
    // Pieces of 2 s, each with a noisy copy.
    assert_eq!(passages.iter().map(|passage| passage.seconds).sum::<f64>(), 12_390.0);
}

#[test]
fn a_written_fleet_opens_and_spares_another_manifest() {
    let (folder, read) = (tempfile::tempdir().unwrap(), Default::default());
    let fleet =
        Fleet::new(&FleetOptions { recordings: 4, seconds: 2.0, ..FleetOptions::small() }).unwrap();
    fleet.write(folder.path(), &Silent).unwrap();
    let manifest = fleet.write(folder.path(), &Silent).unwrap();
    assert_eq!(
        echosift::recognize::Dataset::open(&manifest, &read, &Silent).unwrap().classes().len(),
        4
    );
    std::fs::write(&manifest, "path,label\nmine.wav,tug\n").unwrap();
    assert!(fleet.write(folder.path(), &Silent).unwrap_err().to_string().contains("`force`"));
}
