use std::f64::consts::TAU;

use echosift_signal::{Demon, DemonOptions, Reading};

use crate::noise;

const RATE: f64 = 8000.0;

/// The reading of noise that beats at some (hertz, depth) in its first 15 s, and at others in the next.
fn read(halves: [&[(f64, f64)]; 2]) -> Reading {
    let beat = |(frame, sample): (usize, f32)| {
        let time = frame as f64 / RATE;
        let lines = halves[usize::from(time >= 15.0)].iter();
        sample
            * (1.0 + lines.map(|(hz, depth)| depth * (TAU * hz * time).cos()).sum::<f64>()) as f32
    };
    let samples: Vec<f32> =
        noise(30 * RATE as usize, 1).into_iter().enumerate().map(beat).collect();
    let demon = Demon::new(RATE, &DemonOptions::default()).unwrap();
    Reading::new(&demon.spectra(&demon.envelope(&samples)), &|_| true)
}

#[test]
fn a_propeller_is_read_though_its_shaft_line_is_the_strongest() {
    for shaft in [0.06, 0.3] {
        let lines = [(2.5, shaft), (5.0, 0.05), (7.5, 0.04), (10.0, 0.2), (20.0, 0.1)];
        let propeller = read([&lines; 2]).propeller.unwrap();
        assert!(propeller.blades == 4 && (propeller.shaft_hz - 2.5).abs() < 0.02, "{propeller:?}");
    }
}

#[test]
fn a_blade_rate_is_not_taken_for_a_shaft_rate() {
    for third in [0.05, 0.12] {
        let reading = read([&[(12.0, 0.15), (24.0, 0.1), (36.0, third)]; 2]);
        assert!(reading.propeller.is_none() && reading.likeliest.is_some(), "{reading:?}");
    }
}

#[test]
fn an_engine_is_no_propeller() {
    let lines =
        Vec::from_iter((1..=12).map(|k| (5.0 * f64::from(k), if k == 8 { 0.25 } else { 0.04 })));
    let reading = read([&lines; 2]);
    assert!(reading.propeller.is_none() && reading.likeliest.is_some(), "{reading:?}");
}

#[test]
fn a_reading_must_last() {
    let lines = [(3.0, 0.12), (6.0, 0.08), (15.0, 0.3)];
    assert!(read([&lines; 2]).propeller.is_some());
    assert_eq!(read([&lines, &[]]).propeller, None);
}
