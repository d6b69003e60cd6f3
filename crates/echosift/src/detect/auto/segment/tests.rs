use echosift_signal::{Interval, Region};

use super::edges::{Profile, Valley};
use super::timeline::Timeline;
use super::trains::find_trains;
use super::*;
use crate::detect::auto::background::tests::{audio, seconds, sweep, whitened};
use crate::detect::auto::scan::{Budget, scan};
use crate::simulate::{self, NoiseKind};

/// The start and end of each clear sound, in order.
fn times(truth: &[simulate::Sound]) -> Vec<[f64; 2]> {
    let mut scene = whitened(&audio(NoiseKind::White, 1, truth));
    let budget = Budget::new(&scene, 120_000, 1.0);
    let candidates = scan(&scene, &budget);
    let parts = pursue(&mut scene, &budget, &candidates, |_, _, _| 0.0);
    let clear = sounds(&scene, &parts).into_iter().filter(|sound| sound.significance > 3.0);
    let mut times: Vec<_> = clear.map(|sound| seconds(&scene, sound.body.time)).collect();
    times.sort_by(|a, b| a[0].total_cmp(&b[0]));
    times
}

#[test]
fn a_deep_valley_parts_two_sounds_and_a_shallow_one_does_not() {
    let edges = |dip: f32| {
        let levels = [(1.0, 50), (400.0, 40), (dip, 20), (300.0, 40), (1.0, 50)];
        let power = levels.iter().flat_map(|&(level, count)| vec![level; count]).collect();
        let valley = Some(Valley { cell: 0.05, usual: None });
        let profile = Profile { power, start: 0.0, step: 1.0, cells: 4.0, valley };
        let edges = profile.edges(Interval::new(60.0, 70.0));
        (edges.body.low.round(), edges.body.high.round(), edges.valleys)
    };
    assert_eq!(edges(200.0), (50.0, 150.0, [false, false]));
    assert_eq!(edges(4.0), (50.0, 90.0, [false, true]));
}

#[test]
fn a_sound_is_one_at_any_level_with_its_harmonic_and_the_next_is_another() {
    for snr_db in [10.0, 35.0, 60.0] {
        let times = times(&[
            sweep([200.0, 230.0], 20.0, 1.0, snr_db),
            sweep([400.0, 460.0], 20.0, 1.0, snr_db - 6.0),
            sweep([200.0, 230.0], 21.5, 1.0, snr_db),
        ]);
        let errors =
            times.iter().flatten().zip([20.0, 21.0, 21.5, 22.5]).map(|(a, b)| (a - b).abs());
        assert!(times.len() == 2 && errors.fold(0.0, f64::max) < 0.1, "{snr_db} dB: {times:?}");
    }
}

#[test]
fn even_pulses_are_a_train_and_chance_arrivals_are_not() {
    let count = |intervals: [f64; 4]| {
        let pulses = intervals.iter().cycle().take(16).scan(0.0, |time, interval| {
            *time += interval;
            let time = Interval::new(*time, *time + 2.0);
            let body = Region { time, band: Interval::new(0.2, 0.3) };
            Some(Sound { body, energy: 50.0, ..Sound::default() })
        });
        find_trains(pulses.collect(), Some(Interval::new(400.0, 4000.0)), 200.0).len()
    };
    assert_eq!([count([50.0, 52.0, 49.0, 51.0]), count([20.0, 90.0, 30.0, 110.0])], [1, 16]);
}

#[test]
fn a_timeline_gives_all_that_a_time_touches() {
    let time = |index: usize| {
        let start = (index * 7919 % 90_000) as f64;
        Interval::new(start, start + (index * index % 9000) as f64)
    };
    let mut timeline = Timeline::new(1e5);
    (0..200).for_each(|index| timeline.insert(time(index), index));
    for asked in (200..260).map(time) {
        let near: Vec<usize> = timeline.near(asked).collect();
        assert!((0..200).all(|index| time(index).overlap(asked) <= 0.0 || near.contains(&index)));
    }
}
