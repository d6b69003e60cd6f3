use echosift_signal::{Interval, Region};

use super::*;
use crate::detect::auto::background::tests::{audio, sweep, whitened};
use crate::simulate::NoiseKind;

fn sound(start: f64, length: f64, band: [f64; 2], energy: f64, significance: f64) -> Sound {
    let [time, band] = [[start, start + length], band].map(|[low, high]| Interval::new(low, high));
    Sound { body: Region { time, band }, energy, significance, ..Sound::default() }
}

#[test]
fn a_score_rises_with_energy_and_with_shape() {
    let scene = whitened(&audio(NoiseKind::White, 1, &[]));
    let budget = Budget::new(&scene, 120_000, 1.0);
    let score = |energy: f64, shape: f64| {
        let sound = Sound { shape, ..sound(5000.0, 500.0, [0.2, 0.3], energy, 20.0) };
        score(&scene, &budget, &Clutter::new(&scene, &budget, &[]), &sound, 0.0).unwrap()
    };
    let rising: Vec<f64> = (2..10).map(|power| score(10f64.powi(power), 0.0)).collect();
    assert!(rising.is_sorted_by(|a, b| a < b) && score(1e3, 10.0) > rising[1], "{rising:?}");
}

#[test]
fn clutter_counts_against_faint_sounds_that_are_like_it() {
    let scene = whitened(&audio(NoiseKind::White, 1, &[]));
    let budget = Budget::new(&scene, 120_000, 1.0);
    let knocks = |significance: f64| -> Vec<Sound> {
        let knock = |index| sound(500.0 * f64::from(index), 20.0, [0.05, 0.1], 30.0, significance);
        (0..100).map(knock).collect()
    };
    let left = |among: &[Sound], length: f64, band: [f64; 2], strength: f64| {
        let body = sound(0.0, length, band, 0.0, 0.0).body;
        Clutter::new(&scene, &budget, among).significance(body, strength, 0.0)
    };
    let (faint, low) = (knocks(2.0), [0.05, 0.1]);
    assert!(left(&faint, 20.0, low, 12.0) < 0.0 && left(&faint, 20.0, low, 500.0) > 0.0);
    assert_eq!(left(&faint, 1000.0, low, 12.0), 12.0);
    assert_eq!(left(&faint, 20.0, [0.6, 0.7], 12.0), 12.0);
    assert_eq!(left(&knocks(50.0), 20.0, low, 12.0), 12.0);
}

#[test]
fn a_sweep_has_a_ridge_and_noise_has_none() {
    let scene = whitened(&audio(NoiseKind::White, 1, &[sweep([200.0, 400.0], 20.0, 1.0, 6.0)]));
    let [sweep, noise] = [40_000.0, 80_000.0].map(|frame| {
        let body = sound(scene.baseband.time(frame), 1000.0, [0.2, 0.4], 0.0, 0.0).body;
        ridge(&scene, &scene.views[0], body)
    });
    assert!(sweep > 20.0 && noise < 5.0, "{sweep} {noise}");
}
