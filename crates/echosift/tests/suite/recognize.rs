use echosift::io::{Audio, ReadOptions};
use echosift::recognize::{
    BagOfWords, ClassifierKind, Clip, Dataset, Emission, FeatureKind, KernelKind, Method, Model,
    Multiclass, Topology, TrainOptions,
};
use echosift::signal::{FrameFeatures, Frames, MelSpectrogram, Mfcc, MfccOptions};
use echosift::{Error, Progress, Silent};

use crate::clips::{CLASSES, RATE, Warnings, dataset, small, sound, tone, tones, write};

/// Every pipeline of the paper.
fn pipelines() -> Vec<TrainOptions> {
    let mut all = Vec::new();
    for topology in [Topology::Circular, Topology::Ergodic, Topology::LeftRight] {
        all.extend([Emission::Gmm, Emission::Discrete].map(|emission| TrainOptions {
            topology,
            emission,
            ..small(Method::Hmm)
        }));
    }
    for method in [Method::Boaw, Method::Moments] {
        let kernels = [KernelKind::Intersection, KernelKind::Rbf, KernelKind::Linear];
        all.extend(kernels.map(|kernel| TrainOptions { kernel: Some(kernel), ..small(method) }));
        all.push(TrainOptions { classifier: Some(ClassifierKind::Knn), ..small(method) });
        all.push(TrainOptions {
            multiclass: Multiclass::OneAgainstAll,
            noise: true,
            ..small(method)
        });
    }
    all.push(TrainOptions { features: FeatureKind::Lpcc, ..small(Method::Hmm) });
    all
}

fn train(clips: Vec<Clip>, options: &TrainOptions) -> Model {
    Model::train(&dataset(clips), options, &Silent).unwrap()
}

fn name<'a>(model: &'a Model, audio: &Audio) -> &'a str {
    let answer = model.recognize(&[audio], &Silent).unwrap().remove(0);
    assert!((answer.probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-5, "{answer:?}");
    &model.classes()[answer.nearest()]
}

#[test]
fn every_pipeline_names_new_clips_and_survives_its_file() {
    for options in pipelines() {
        let model = train(tones(3), &options);
        let stored = Model::from_bytes(&model.to_bytes()).unwrap();
        for (label, hz) in CLASSES {
            let audio = tone(hz + 4.0, 1.3, 99);
            assert_eq!(name(&model, &audio), label, "{options}");
            assert_eq!(
                stored.recognize(&[&audio], &Silent).unwrap(),
                model.recognize(&[&audio], &Silent).unwrap()
            );
        }
    }
}

#[test]
fn a_seed_gives_the_same_bytes_at_any_thread_count() {
    for method in [Method::Hmm, Method::Boaw, Method::Moments] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                train(tones(4), &TrainOptions { noise: true, max_pieces: Some(9), ..small(method) })
                    .to_bytes()
            })
        });
        assert!(one == three, "{method:?}");
    }
}

#[test]
fn clips_may_differ_in_rate_length_and_channels() {
    let odd = |hz: f64, seed| {
        let live = sound(22_050.0, 0.7, seed, |_| [hz]).channels.remove(0);
        // Mixing these channels down would leave nothing.
        Audio::real(22_050.0, vec![vec![0.5; live.len()], live.iter().map(|x| -x).collect(), live])
    };
    let mut clips = tones(2);
    clips.extend(CLASSES.map(|(label, hz)| Clip::memory(label, odd(hz, 50), label)));
    let model = train(clips, &small(Method::Hmm));
    assert_eq!(model.front_end().rate, RATE);
    CLASSES.into_iter().for_each(|(label, hz)| assert_eq!(name(&model, &odd(hz, 51)), label));
}

#[test]
fn an_offset_several_times_the_signal_changes_nothing() {
    let model = train(tones(3), &small(Method::Moments));
    let plain = sound(11_025.0, 1.0, 7, |_| [600.0]);
    let offset = Audio::real(plain.rate, vec![plain.channels[0].iter().map(|x| x + 0.9).collect()]);
    let answers = model.recognize(&[&plain, &offset], &Silent).unwrap();
    assert!(
        answers[0]
            .probabilities
            .iter()
            .zip(&answers[1].probabilities)
            .all(|(a, b)| (a - b).abs() < 1e-3)
    );
}

#[test]
fn awkward_training_sets_give_a_model() {
    for options in pipelines() {
        let mut clips: Vec<_> = (0..8)
            .map(|seed| Clip::memory(format!("many{seed}"), tone(2400.0, 0.5, seed), "many"))
            .collect();
        clips.push(Clip::memory("one sample", Audio::real(RATE, vec![vec![0.3]]), "tiny"));
        clips.push(Clip::memory("under a frame", tone(900.0, 0.01, 1), "tiny"));
        clips.push(Clip::memory("silence", Audio::real(RATE, vec![vec![0.0; 4000]]), "quiet"));
        let model = Model::from_bytes(&train(clips, &options).to_bytes()).unwrap();
        assert_eq!(name(&model, &tone(2400.0, 0.5, 30)), "many", "{options}");
        name(&model, &tone(900.0, 0.002, 31));
    }
}

#[test]
fn more_words_than_distinct_frames_shrinks_the_codebook_and_says_so() {
    for options in
        [small(Method::Boaw), TrainOptions { emission: Emission::Discrete, ..small(Method::Hmm) }]
    {
        let warnings = Warnings::default();
        let model =
            Model::train(&dataset(tones(1)), &TrainOptions { words: 5000, ..options }, &warnings)
                .unwrap();
        assert!(warnings.text().contains("288 words, not 5000"), "{}", warnings.text());
        assert_eq!(name(&model, &tone(300.0, 1.0, 40)), "low");
    }
}

#[test]
fn silence_is_unknown_and_does_not_dilute_a_sound() {
    let model = train(tones(3), &small(Method::Hmm));
    let sound = tone(1000.0, 0.5, 5);
    let [silence, padded] = [&[][..], &sound.channels[0]]
        .map(|end| Audio::real(RATE, vec![[&[0.0; 16_000], end].concat()]));
    let answers = model.recognize(&[&silence, &padded, &sound], &Silent).unwrap();
    assert!(answers[0].unknown && answers[0].probabilities.iter().all(|share| share.is_finite()));
    assert_eq!(answers[1], answers[2]);
}

#[test]
fn bad_data_is_named() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("a.wav"), &tone(300.0, 1.0, 1));
    std::fs::write(folder.path().join("empty.wav"), "").unwrap();
    let refusal = |rows: &str| {
        let manifest = folder.path().join("manifest.csv");
        std::fs::write(&manifest, format!("path,label,start_s\na.wav,x,\n{rows}")).unwrap();
        Dataset::open(&manifest, &ReadOptions::default(), &Silent).unwrap_err().to_string()
    };
    let both = refusal("gone.wav,y,\nempty.wav,y,\n");
    assert!(
        both.contains("2 recordings") && both.contains("gone.wav") && both.contains("empty.wav"),
        "{both}"
    );
    assert!(refusal("").contains("one class"));
    assert!(refusal("a.wav,y,7\n").contains("a.wav: the clip at 7 s has no samples"));

    let mut clips = tones(1);
    clips.push(Clip::memory("broken", Audio::real(RATE, vec![vec![0.0, f32::NAN]]), "low"));
    let error = Model::train(&dataset(clips), &small(Method::Moments), &Silent).unwrap_err();
    assert_eq!(error.to_string(), "broken: frame 1 of channel 1 is NaN or infinite");
}

#[test]
fn bad_options_are_refused() {
    let refusal = |change: fn(&mut TrainOptions)| {
        let mut options = small(Method::Hmm);
        change(&mut options);
        Model::train(&dataset(tones(1)), &options, &Silent).unwrap_err()
    };
    assert!(matches!(refusal(|options| options.states = 0), Error::Usage(_)));
    assert!(matches!(refusal(|options| options.piece = Some(f64::NAN)), Error::Usage(_)));
    assert!(matches!(refusal(|options| options.analysis.coefficients = 27), Error::Usage(_)));
    assert!(matches!(
        refusal(|options| options.analysis.band = "100:9000".parse().ok()),
        Error::Data(_)
    ));
    assert!(matches!(refusal(|options| options.analysis_rate = Some(1e8)), Error::Data(_)));
}

#[test]
fn a_damaged_model_is_refused() {
    let bytes = train(tones(1), &small(Method::Moments)).to_bytes();
    for place in (0..bytes.len()).filter(|place| *place < 40 || place % 97 == 0) {
        assert!(Model::from_bytes(&bytes[..place]).is_err());
        let mut changed = bytes.clone();
        changed[place] ^= 0x10;
        assert!(Model::from_bytes(&changed).is_err(), "byte {place}");
    }
    let text = String::from_utf8(bytes).unwrap();
    let newer = Model::from_bytes(text.replacen(" 2 ", " 99 ", 1).as_bytes());
    assert!(newer.unwrap_err().to_string().contains("version 99"));
    Model::from_bytes((text.replace('\n', "\r\n") + "\r\n").as_bytes()).unwrap();
}

#[test]
fn training_can_be_cancelled() {
    struct Impatient;
    impl Progress for Impatient {
        fn cancelled(&self) -> bool {
            true
        }
    }
    assert!(matches!(
        Model::train(&dataset(tones(1)), &small(Method::Hmm), &Impatient),
        Err(Error::Cancelled)
    ));
}

#[test]
fn a_bag_of_words_counts_each_word() {
    let frames = |values: &[f32]| Frames { values: values.to_vec(), width: 1 };
    let bag = BagOfWords::fit(&[&frames(&[0.0, 0.1, 10.0]), &frames(&[10.1])], 2, 0, 0).unwrap();
    let mut shares = bag.histograms(&[&frames(&[9.0, 0.3, 11.0, 12.0])]).unwrap().values;
    shares.sort_by(f32::total_cmp);
    assert_eq!(shares, [0.25, 0.75]);
    assert!(
        bag.histograms(&[&Frames::zeros(2, 3)]).is_err()
            && bag.histograms(&[&frames(&[f32::NAN])]).is_err()
    );
}

#[test]
fn bounded_cepstra_are_the_cosine_transform_of_bounded_levels() {
    let (samples, options) = (tone(700.0, 0.3, 1).channels.remove(0), MfccOptions::default());
    let levels = MelSpectrogram::new(RATE, &options.mel).unwrap().compute(&samples);
    let floor = levels.values.iter().copied().fold(f32::MIN, f32::max) - 30.0;
    assert!(levels.values.iter().any(|level| *level < floor));
    let cepstra = Mfcc::new(RATE, &options).unwrap().compute_within(&samples, 30.0);
    assert_eq!(cepstra.len(), levels.len());
    for (cepstrum, levels) in cepstra.rows().zip(levels.rows()) {
        for (order, ours) in cepstrum.iter().enumerate() {
            let cosine = |filter: usize| {
                (std::f32::consts::PI * order as f32 * (filter as f32 + 0.5) / 26.0).cos()
            };
            let sum: f32 = levels
                .iter()
                .enumerate()
                .map(|(filter, level)| level.max(floor) * cosine(filter))
                .sum();
            assert!(
                (ours - sum * (if order == 0 { 1.0f32 } else { 2.0 } / 26.0).sqrt()).abs() < 0.01
            );
        }
    }
}
