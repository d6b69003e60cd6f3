//! Active sonar: ranges, replicas of every kind, gates and pings.

use std::f64::consts::TAU;
use std::sync::Arc;

use echosift::detect::*;
use echosift::io::{Audio, Event};
use echosift::simulate::*;
use echosift::{Error, Silent, Span};

use crate::schemes::{SCHEMES, detect, using};

const CHIRP: Chirp = Chirp { from_hz: 90e3, to_hz: 150e3, seconds: 2e-3, taper: 0.2 };
/// Range and amplitude: the transmit pulse, and two targets 70 and 76 dB below it.
const ECHOES: [(f64, f64); 3] = [(0.0, 3162.0), (5.8123, 1.0), (9.0, 0.5)];

/// Copies of the chirp, as real samples or, around a centre frequency, as complex ones.
fn copies(rate: f64, centre_hz: Option<f64>, seconds: f64, echoes: &[(f64, f64)]) -> Audio {
    let wave = Wave::Sweep { from_hz: CHIRP.from_hz, to_hz: CHIRP.to_hz, taper: CHIRP.taper };
    let value = |time_s: f64, phase: f64| {
        let ages = echoes.iter().map(|&(range_m, size)| (time_s - range_m / 750.0, size));
        let sounding = ages.filter(|(age, _)| (0.0..CHIRP.seconds).contains(age));
        sounding.map(|(age, size)| size * wave.value(age, CHIRP.seconds, phase)).sum::<f64>() as f32
    };
    let samples =
        (0..(seconds * rate) as usize).map(|at| at as f64 / rate).flat_map(|t| match centre_hz {
            Some(hz) => vec![value(t, -TAU * hz * t), value(t, -TAU * (hz * t + 0.25))],
            None => vec![value(t, 0.0)],
        });
    Audio { rate, complex: centre_hz.is_some(), channels: vec![samples.collect()] }
}

fn ping(rate: f64, centre_hz: Option<f64>) -> Audio {
    let mut audio = copies(rate, centre_hz, 0.02, &ECHOES);
    let noise = Noise { kind: NoiseKind::White, rate, channels: 1, frames: 1 << 20, seed: 0 };
    audio.channels[0].iter_mut().zip(noise.render(0, 0..20_000)).for_each(|(x, n)| *x += 30.0 * n);
    audio
}

fn ranges(events: &[Event]) -> Vec<f64> {
    events.iter().map(|event| event.range_m.unwrap()).collect()
}

#[test]
fn any_replica_ranges_any_recording_and_the_transmit_pulse_hides_nothing() {
    // At 93.75 kHz the band wraps round the ends of the spectrum, as in an echosounder's files.
    let kinds = [(500e3, None), (400e3, None), (125e3, Some(120e3)), (93_750.0, Some(93_750.0))];
    for (rate, centre_hz) in kinds {
        let audio = ping(rate, centre_hz);
        let centre = centre_hz.unwrap_or(120e3);
        let replicas = [(500e3, None), (rate, centre_hz), (200e3, Some(centre))];
        let replicas = replicas
            .map(|(rate, centre)| Some(Arc::new(copies(rate, centre, 2e-3, &[(0.0, 1.0)]))));
        for pulse in replicas.into_iter().chain([None]) {
            let options = using(Method::Cfar, |o| {
                (o.centre_frequency, o.sonar.pulse) = (centre, pulse.clone());
                o.sonar.chirp = pulse.is_none().then_some(CHIRP);
            });
            let events = detect(&audio, &options);
            let far: Vec<&Event> =
                events.iter().filter(|event| event.range_m > Some(1.6)).collect();
            assert_eq!(far.len(), 2, "{rate} {:?}", ranges(&events));
            for (event, (range_m, _)) in far.iter().zip(&ECHOES[1..]) {
                assert!((event.range_m.unwrap() - range_m).abs() < 0.003, "{rate} {event:?}");
                assert!((event.start_s - range_m / 750.0).abs() < 1e-4);
                assert!(
                    (event.low_hz.unwrap() - 93e3).abs() < 3e3
                        && (event.high_hz.unwrap() - 147e3).abs() < 3e3
                );
            }
        }
    }
}

#[test]
fn the_default_method_takes_nothing_of_the_transmit_pulse_for_an_echo() {
    let audio = ping(500e3, None);
    let found = ranges(&detect(&audio, &using(Method::Auto, |o| o.sonar.chirp = Some(CHIRP))));
    assert_eq!(found.len(), ECHOES.len(), "{found:?}");
    assert!(found.iter().zip(ECHOES).all(|(found, (range_m, _))| (found - range_m).abs() < 0.003));
}

#[test]
fn every_method_finds_the_echo_in_a_gate() {
    let audio = ping(500e3, None);
    for method in SCHEMES.into_iter().chain([Method::Auto]) {
        for band in [None, Some(Span { low: 100e3, high: 140e3 })] {
            let gate = Some(Span { low: 5.0, high: 7.0 });
            let options = using(method, |o| {
                (o.sonar.chirp, o.sonar.gate, o.band) = (Some(CHIRP), gate, band)
            });
            let events = detect(&audio, &options);
            assert!(ranges(&events).iter().all(|range_m| (5.0..7.0).contains(range_m)));
            let best = events.iter().max_by(|a, b| a.score.partial_cmp(&b.score).unwrap()).unwrap();
            assert!((best.range_m.unwrap() - 5.8123).abs() < 0.005, "{method:?} {best:?}");
        }
    }
}

#[test]
fn each_ping_is_ranged_once_though_the_interval_is_no_whole_number_of_samples() {
    let tank = TankOptions {
        chirp_seconds: 0.01,
        pings: 40,
        ping_interval: 0.050_003_7,
        ..Default::default()
    };
    let scene = tank.scene().unwrap();
    let audio = scene.audio().unwrap();
    let pulse = scene.replica.map(Arc::new);
    for (gate, skipped) in [(None, 0), (Some(tank.gate()), 0), (None, 7)] {
        let options = using(Method::Cfar, |o| {
            (o.sonar.pulse, o.sonar.gate, o.sonar.ping_interval) =
                (pulse.clone(), gate, Some(tank.ping_interval));
            o.start = (skipped > 0).then_some(f64::from(skipped) * tank.ping_interval + 0.001);
        });
        let mut events = detect(&audio, &options);
        assert!(ranges(&events).iter().all(|range_m| (7.3..8.3).contains(range_m)));
        events.retain(|event| (event.range_m.unwrap() - 7.5).abs() < 0.005);
        let pings = events.iter().map(|event| (event.start_s / tank.ping_interval) as i32);
        assert!(pings.eq(skipped..40), "{gate:?} {events:?}");
    }
}

#[test]
fn a_recording_hardly_longer_than_the_pulse_gives_no_echo_where_the_pulse_runs_out() {
    let scene = TankOptions { chirp_seconds: 0.25, ..Default::default() }.scene().unwrap();
    let options = using(Method::Auto, |o| o.sonar.pulse = scene.replica.clone().map(Arc::new));
    let events = detect(&scene.audio().unwrap(), &options);
    assert!(events.iter().any(|event| (event.range_m.unwrap() - 7.5).abs() < 0.01), "{events:?}");
    assert!(events.iter().all(|event| event.start_s > 0.009 && event.end_s < 0.012), "{events:?}");
}

#[test]
fn a_long_recording_with_one_ping_is_searched_to_its_end() {
    let tank = TankOptions {
        chirp_seconds: 0.05,
        range: 3000.0,
        ping_interval: 9.0,
        ..Default::default()
    };
    let scene = tank.scene().unwrap();
    let chirp = Some(Chirp { from_hz: 500.0, to_hz: 25e3, seconds: 0.05, taper: 0.0 });
    let options = using(Method::Cfar, |o| (o.sonar.chirp, o.sonar.first_ping) = (chirp, Some(1.0)));
    let found = ranges(&detect(&scene.audio().unwrap(), &options));
    assert!(
        (found[0] - 2250.0).abs() < 0.005 && found.iter().all(|&range_m| range_m < 2251.0),
        "{found:?}"
    );
}

#[test]
fn echo_levels_are_against_the_replica() {
    let options = using(Method::Cfar, |o| o.sonar.chirp = Some(CHIRP));
    let [echoes] = &echo_levels(&ping(500e3, None), &options).unwrap()[..] else {
        panic!("one ping")
    };
    let at = ((9.0 - echoes.first_m) / echoes.step_m).round() as usize;
    assert!((echoes.levels_db[at] + 6.0).abs() < 1.0, "{}", echoes.levels_db[at]);
}

#[test]
fn a_pulse_that_does_not_suit_is_refused() {
    let run = |audio: &Audio, change: &dyn Fn(&mut SonarOptions)| {
        detect_audio(audio, &using(Method::Cfar, |o| change(&mut o.sonar)), &Silent).unwrap_err()
    };
    let (real, complex) = (ping(200e3, None), ping(125e3, Some(120e3)));
    let pulse =
        |audio: Audio| move |sonar: &mut SonarOptions| sonar.pulse = Some(Arc::new(audio.clone()));
    let recorded = pulse(copies(500e3, None, 2e-3, &[(0.0, 1.0)]));
    assert!(run(&complex, &recorded).to_string().contains("`centre_frequency`"));
    assert!(matches!(run(&real, &recorded), Error::Data(_)));
    assert!(matches!(run(&real, &|sonar| sonar.chirp = Some(CHIRP)), Error::Data(_)));
    assert!(matches!(run(&real, &pulse(Audio::real(200e3, vec![vec![0.0; 99]]))), Error::Data(_)));
    assert!(matches!(run(&real, &|sonar| sonar.ping_interval = Some(1.0)), Error::Usage(_)));
    let far = Some(Span { low: 100.0, high: 200.0 });
    let beyond = run(&ping(500e3, None), &|sonar| (sonar.chirp, sonar.gate) = (Some(CHIRP), far));
    assert!(beyond.to_string().contains("ends at a range of 15.00 m"));
    assert!("1:2".parse::<Chirp>().is_err() && "1:2:0".parse::<Chirp>().is_err());
}
