//! The paper's schemes and the thresholds, on simulated records.

use echosift::detect::*;
use echosift::io::{Audio, Channel, Event};
use echosift::score::{BySample, Extent, Score, ScoreOptions, Tables, score};
use echosift::simulate::*;
use echosift::{Error, Silent, Span};

pub const SCHEMES: [Method; 5] =
    [Method::GaHmm, Method::RandomHmm, Method::EmVa, Method::Energy, Method::Cfar];

pub fn using(method: Method, change: impl Fn(&mut DetectOptions)) -> DetectOptions {
    let mut options = DetectOptions { method, ..DetectOptions::default() };
    change(&mut options);
    options
}

pub fn detect(audio: &Audio, options: &DetectOptions) -> Vec<Event> {
    detect_audio(audio, options, &Silent).unwrap()
}

fn judge(audio: &Audio, truth: &[Event], options: &DetectOptions) -> Score {
    let (seconds, channels) = (audio.seconds(), audio.channels.len());
    let recordings = [Extent { seconds, channels, ..Extent::default() }];
    let events = detect(audio, options);
    let tables = Tables { events: &events, truth, effort: None, recordings: &recordings };
    score(&tables, &ScoreOptions::default()).unwrap()
}

fn noise(channels: usize, frames: usize) -> Audio {
    Scene::noise(NoiseKind::White, 1000.0, channels, frames as f64 / 1000.0, 3)
        .unwrap()
        .audio()
        .unwrap()
}

#[test]
fn ga_hmm_does_as_the_paper_says_window_by_window() {
    let scene = PulseOptions { records: 20, ..Default::default() }.scene().unwrap();
    let options = using(Method::GaHmm, |o| o.schemes.hmm.window = Some(0.3));
    let BySample { recall, false_alarm_rate, .. } =
        judge(&scene.audio().unwrap(), &scene.truth, &options).by_sample;
    assert!(
        recall > Some(0.83) && false_alarm_rate < Some(0.08),
        "{recall:?} {false_alarm_rate:?}"
    );
}

#[test]
fn votes_set_the_states_and_the_states_make_the_events() {
    let audio =
        PulseOptions { channels: 3, ..Default::default() }.scene().unwrap().audio().unwrap();
    let options = using(Method::RandomHmm, |o| o.schemes.hmm.votes = 10);
    let (all, events) = (mark_audio(&audio, &options, &Silent).unwrap(), detect(&audio, &options));
    assert_eq!(all.iter().map(|marks| marks.models.len()).collect::<Vec<_>>(), [10, 0, 0]);
    assert!(all[0].states.contains(&State::Unclear));
    for marks in &all {
        for (at, (&state, vote)) in marks.states.iter().zip(&marks.votes).enumerate() {
            let expected = match (vote * 10.0).round() as u8 {
                0..3 => State::Noise,
                3..=7 => State::Unclear,
                _ => State::Signal,
            };
            let time_s = marks.time_s(at) + 1e-6;
            let holds =
                |e: &Event| e.channel == marks.channel && (e.start_s..e.end_s).contains(&time_s);
            assert_eq!((state, events.iter().any(holds)), (expected, expected == State::Signal));
        }
    }
    let apart = using(Method::RandomHmm, |o| o.schemes.per_channel = true);
    assert!(
        mark_audio(&audio, &apart, &Silent).unwrap().iter().all(|marks| marks.models.len() == 1)
    );
}

#[test]
fn the_saved_model_has_the_signal_as_state_one() {
    let audio = PulseOptions { snr: 20.0, channels: 8, ..Default::default() }
        .scene()
        .unwrap()
        .audio()
        .unwrap();
    let options =
        using(Method::GaHmm, |o| (o.schemes.hmm.votes, o.schemes.hmm.majority) = (6, true));
    for model in &mark_audio(&audio, &options, &Silent).unwrap()[0].models {
        let loud = |state: usize| {
            model.emission().probabilities()[150 * state + 75..][..75].iter().sum::<f64>()
        };
        assert!(loud(0) < 0.05 && loud(1) > 0.5);
    }
    let [event] = &detect(&audio, &options)[..] else { panic!("one event") };
    assert_eq!(event.channel, Channel::All);
    assert!((event.start_s - 0.1).abs() < 0.005 && (event.end_s - 0.16).abs() < 0.005);
}

#[test]
fn cfar_keeps_its_false_alarm_probability() {
    let real = noise(1, 300_000);
    let mut uneven = noise(4, 150_000);
    uneven.channels[0].iter_mut().for_each(|sample| *sample *= 100.0);
    uneven.channels[1].fill(0.25);
    let twins = Audio::real(1000.0, vec![real.channels[0].clone(); 3]);
    let complex = Audio { complex: true, ..real.clone() };
    let band = Some(Span { low: 100.0, high: 300.0 });
    let cases = [(&real, None), (&uneven, None), (&twins, None), (&complex, None), (&real, band)];
    for (case, (audio, band)) in cases.into_iter().enumerate() {
        for averaging in [Averaging::CellAveraging, Averaging::OrderStatistic] {
            for (probability, reference_cells) in [(1e-2, None), (1e-3, None), (1e-3, Some(12))] {
                let cfar = CfarOptions {
                    averaging,
                    reference_cells,
                    false_alarm_probability: Some(probability),
                    ..CfarOptions::default()
                };
                let options =
                    using(Method::Cfar, |o| (o.band, o.schemes.cfar) = (band, cfar.clone()));
                let ratio =
                    judge(audio, &[], &options).by_sample.false_alarm_rate.unwrap() / probability;
                assert!((0.7..1.4).contains(&ratio), "case {case}, {cfar:?}: {ratio}");
            }
        }
    }
}

#[test]
fn cfar_equals_the_textbook_across_tiles() {
    let audio = Audio { complex: true, ..noise(1, 280_000) };
    let power: Vec<f32> = audio.channels[0].chunks(2).map(|z| z[0] * z[0] + z[1] * z[1]).collect();
    let cfar = CfarOptions {
        averaging: Averaging::CellAveraging,
        false_alarm_probability: Some(0.01),
        reference_cells: Some(8),
        guard_cells: 2,
        ..CfarOptions::default()
    };
    let marks =
        mark_audio(&audio, &using(Method::Cfar, |o| o.schemes.cfar = cfar.clone()), &Silent)
            .unwrap();
    let states: Vec<State> = marks.iter().flat_map(|marks| marks.states.clone()).collect();
    assert!(marks.len() > 1 && states.len() == power.len());
    for (at, around) in power.windows(21).enumerate() {
        let sum: f32 = around[..8].iter().chain(&around[13..]).sum();
        let excess = around[10] / (sum * (0.01f32.powf(-1.0 / 16.0) - 1.0)) - 1.0;
        assert!(
            excess.abs() < 1e-4 || (excess > 0.0) == (states[at + 10] == State::Signal),
            "{at}"
        );
    }
}

#[test]
fn energy_keeps_near_its_false_alarm_rate_on_any_number_of_channels() {
    for channels in [1, 16] {
        // Thirty are due in five minutes.
        let options = using(Method::Energy, |o| o.false_alarms_per_hour = 360.0);
        let count = detect(&noise(channels, 300_000), &options).len();
        assert!((5..=75).contains(&count), "{count} on {channels} channels");
    }
}

#[test]
fn thresholds_find_each_call_once_and_nothing_else() {
    let band = Some(Span { low: 200.0, high: 600.0 });
    let kinds = vec![Kind::Tone, Kind::Sweep];
    let calls = CallsOptions {
        kinds,
        band,
        snr: 35.0,
        seconds: 300.0,
        rate: Some(2000.0),
        count: Some(20),
        ..Default::default()
    };
    let scene = calls.scene().unwrap();
    for method in [Method::Energy, Method::Cfar] {
        let options =
            using(method, |o| (o.band, o.duration) = (band, Some(Span { low: 0.1, high: 3.0 })));
        let result = judge(&scene.audio().unwrap(), &scene.truth, &options);
        assert_eq!((result.hits, result.false_alarms), (20, 0), "{method:?}");
        assert!(result.mean_overlap > Some(0.7), "{method:?} {:?}", result.mean_overlap);
    }
}

#[test]
fn a_sound_on_a_tile_edge_or_at_either_end_is_one_event() {
    for method in [Method::Energy, Method::Cfar] {
        let options = using(method, |_| ());
        let format = Format { rate: 1000.0, channels: 1, complex: false };
        let edge_s = detector(&options, format).unwrap().tiling().core as f64 / 1000.0;
        let mut scene = Scene::noise(NoiseKind::White, 1000.0, 1, edge_s + 10.0, 0).unwrap();
        let wave = Wave::Sweep { from_hz: 100.0, to_hz: 400.0, taper: 0.0 };
        for start_s in [0.0, edge_s - 0.05, edge_s + 9.9] {
            scene.add(&Sound::new(wave, start_s, 0.1, 25.0)).unwrap();
        }
        let result = judge(&scene.audio().unwrap(), &scene.truth, &options);
        assert_eq!((result.hits, result.false_alarms), (3, 0), "{method:?}");
        assert!(result.mean_overlap > Some(0.7), "{method:?}");
    }
}

#[test]
fn silence_and_scraps_give_no_event_and_no_panic() {
    for method in SCHEMES {
        for band in [None, Some(Span { low: 100.0, high: 200.0 })] {
            let options = using(method, |o| o.band = band);
            for level in [0.0, 0.3] {
                assert_eq!(detect(&Audio::real(1000.0, vec![vec![level; 5000]; 2]), &options), []);
            }
            for frames in [1, 2, 3, 9, 40] {
                detect(&noise(2, 40).excerpt(0..frames), &options);
            }
        }
    }
    // Noise that drops out is still only noise.
    let mut audio = noise(1, 60_000);
    audio.channels[0][20_000..40_000].fill(0.0);
    for method in [Method::Energy, Method::Cfar] {
        assert_eq!(detect(&audio, &using(method, |_| ())), [], "{method:?}");
    }
}

#[test]
fn gain_offset_and_threads_change_nothing() {
    let pulses = PulseOptions { snr: 20.0, channels: 3, samples: 600, ..Default::default() };
    let audio = pulses.scene().unwrap().audio().unwrap();
    // Whole numbers, so that the gain and the offset are exact.
    let scaled = |gain: f32, offset: f32| {
        let channel = |x: &Vec<f32>| x.iter().map(|x| (x * 1e4).round() * gain + offset).collect();
        Audio::real(audio.rate, audio.channels.iter().map(channel).collect())
    };
    let times = |events: Vec<Event>| {
        events.iter().map(|e| (e.channel, e.start_s, e.end_s)).collect::<Vec<_>>()
    };
    for method in SCHEMES {
        let options = using(method, |o| match method {
            Method::GaHmm => (o.schemes.hmm.genes, o.schemes.hmm.votes) = (20, 3),
            Method::RandomHmm => o.schemes.hmm.votes = 3,
            _ => {}
        });
        let on = |threads, audio: Audio| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| detect(&audio, &options))
        };
        let plain = on(1, scaled(1.0, 0.0));
        assert!(!plain.is_empty());
        assert_eq!(on(3, scaled(1.0, 0.0)), plain, "{method:?}");
        assert_eq!(times(on(1, scaled(1.0 / 65536.0, 0.125))), times(plain), "{method:?}");
    }
}

#[test]
fn an_option_of_another_method_is_wrong_usage() {
    use Method::{Auto, Cfar, EmVa, Energy, GaHmm, RandomHmm};
    type Change = fn(&mut DetectOptions);
    let cases: [(&str, Change, &[Method]); 9] = [
        ("`genes`", |o| o.schemes.hmm.genes = 8, &[GaHmm]),
        ("`min_stay`", |o| o.schemes.hmm.min_stay = Some(0.5), &[GaHmm, RandomHmm]),
        ("`group_gap`", |o| o.schemes.hmm.group_gap = 2, &[EmVa]),
        ("`majority`", |o| o.schemes.hmm.majority = true, &[GaHmm, RandomHmm, EmVa]),
        ("`guard_cells`", |o| o.schemes.cfar.guard_cells = 2, &[Cfar]),
        ("`threshold`", |o| o.schemes.energy.threshold = Some(6.0), &[Energy]),
        ("`per_channel`", |o| o.schemes.per_channel = true, &SCHEMES),
        ("`false_alarms_per_hour`", |o| o.false_alarms_per_hour = 9.0, &[Auto, Energy, Cfar]),
        ("`keep_background`", |o| o.keep_background = true, &[]),
    ];
    for (name, change, owners) in cases {
        for method in SCHEMES.into_iter().chain([Auto]) {
            match using(method, change).validate() {
                Err(Error::Usage(why)) => assert!(why.contains(name) && !owners.contains(&method)),
                outcome => {
                    assert!(outcome.is_ok() && owners.contains(&method), "{name} {method:?}")
                }
            }
        }
    }
}

#[test]
fn a_reversed_span_is_wrong_usage() {
    for span in [Span { low: 0.6, high: 0.4 }, Span { low: 0.4, high: f64::NAN }] {
        for method in SCHEMES.into_iter().chain([Method::Auto]) {
            let band = using(method, |o| o.band = Some(span));
            for options in [band, using(method, |o| o.duration = Some(span))] {
                let outcome = detect_audio(&noise(1, 2000), &options, &Silent);
                assert!(matches!(outcome, Err(Error::Usage(_))), "{method:?}");
                let format = echosift::detect::Format::of(&noise(1, 8));
                assert!(echosift::detect::detector(&options, format).is_err());
            }
        }
    }
}

#[test]
fn absurd_parameters_are_refused() {
    let changes: [fn(&mut DetectOptions); 9] = [
        |o| o.schemes.hmm.levels = 1,
        |o| o.schemes.hmm.genes = 0,
        |o| o.schemes.hmm.genes = usize::MAX,
        |o| o.schemes.hmm.mutation = f64::NAN,
        |o| o.schemes.hmm.votes = 0,
        |o| o.schemes.hmm.window = Some(1e30),
        |o| o.schemes.cfar.false_alarm_probability = Some(1.0),
        |o| o.schemes.merge_gap = Some(-1.0),
        |o| o.band = Some(Span { low: 100.0, high: 100.000_001 }),
    ];
    for (case, change) in changes.into_iter().enumerate() {
        let outcome = detect_audio(&noise(1, 200), &using(Method::GaHmm, change), &Silent);
        assert!(matches!(outcome, Err(Error::Usage(_) | Error::Data(_))), "case {case}");
    }
}
