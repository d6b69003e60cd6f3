//! The resampler against tones, whose true value is known at any instant.

use std::f64::consts::TAU;

use echosift_signal::Resampler;

use crate::{assert_close, noise};

const RATES: [(f64, f64); 14] = [
    (44_100.0, 16_000.0),
    (48_000.0, 16_000.0),
    (8_000.0, 16_000.0),
    (11_025.0, 32_000.0),
    (44_100.0, 1_000.0),
    (384_000.0, 2_000.0),
    (384_000.0, 32_000.0),
    (576_000.0, 700.0),
    (48_000.3, 48_000.0),
    (52_734.375, 16_000.0),
    (44_100.0, 1_234.567),
    (32_000.0, 2_909.1),
    (1_999.7, 8_000.0),
    (100.0, 44_100.0),
];
/// 100 dB below a tone of amplitude 1.
const TOLERANCE: f32 = 1e-5;

fn tone(hz: f64, rate: f64, length: usize) -> Vec<f32> {
    (0..length).map(|n| (TAU * hz * n as f64 / rate + 1.0).sin() as f32).collect()
}

/// Asserts that a tone comes out times `gain`, away from the ends.
fn assert_gain(from: f64, to: f64, hz: f64, gain: f32) {
    let resampler = Resampler::new(from, to).unwrap();
    // Long enough for several blocks, unless the input would be huge.
    let length = (30 * resampler.reach()).min(3 * resampler.reach() + 60_000);
    let output = resampler.apply(&tone(hz, from, length));
    let edge = resampler.output_length(resampler.reach());
    let expected = tone(hz, to, output.len());
    let errors =
        output.iter().zip(expected).map(|(output, expected)| (output - gain * expected).abs());
    let worst = errors.take(output.len() - edge).skip(edge).reduce(f32::max).unwrap();
    assert!(worst < TOLERANCE, "{hz} Hz, from {from} to {to}: {worst}");
}

#[test]
fn tones_in_the_passband_keep_their_level_and_timing() {
    for (from, to) in RATES {
        for share in [0.03, 0.6, Resampler::PASSBAND] {
            assert_gain(from, to, share * from.min(to) / 2.0, 1.0);
        }
    }
}

#[test]
fn tones_above_the_new_band_leave_no_alias() {
    for (from, to) in RATES.into_iter().filter(|(from, to)| from > to) {
        // Those near a power-of-two fraction of the rate would fold to the bottom of the band.
        let folding = (1..10).map(|power| from / f64::from(1 << power) - 0.45 * to);
        for hz in folding.chain([0.5 * to, 0.52 * to, 0.9 * to, 0.49 * from]) {
            if (0.5 * to..0.5 * from).contains(&hz) {
                assert_gain(from, to, hz, 0.0);
            }
        }
    }
}

#[test]
fn an_offset_stays_an_offset_in_clips_of_any_length() {
    for (from, to) in RATES {
        let resampler = Resampler::new(from, to).unwrap();
        for length in [0, 1, 2, 7, 150, 2_000] {
            let expected = vec![0.5; (length as f64 * to / from).ceil() as usize];
            assert_close(&resampler.apply(&vec![0.5; length]), &expected, TOLERANCE);
        }
    }
}

#[test]
fn baseband_keeps_the_sign_of_its_frequencies() {
    let pairs = |rate: f64, length: usize| -> Vec<f32> {
        let phases = (0..length).map(|n| -TAU * 300.0 * n as f64 / rate);
        phases.flat_map(|phase| [phase.cos() as f32, phase.sin() as f32]).collect()
    };
    let output = Resampler::new(3_000.0, 1_000.0).unwrap().apply_complex(&pairs(3_000.0, 3_000));
    assert_close(&output[200..1_800], &pairs(1_000.0, 1_000)[200..1_800], TOLERANCE);
}

#[test]
fn equal_rates_change_nothing_and_absurd_ones_are_refused() {
    assert_eq!(Resampler::new(1_999.7, 1_999.7).unwrap().apply(&noise(99, 1)), noise(99, 1));
    for (from, to) in [(0.0, 1.0), (1.0, -1.0), (f64::NAN, 1.0), (1.0, 1e9), (1e12, 1.0)] {
        assert!(Resampler::new(from, to).is_err());
    }
}
