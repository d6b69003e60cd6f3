use std::f64::consts::TAU;

use echosift_signal::{
    Demon, DemonOptions, FrameFeatures, Lofar, LofarOptions, Propeller, Resampler, Texture,
    TextureOptions,
};

use crate::noise;

const RATE: f64 = 8000.0;

/// Noise with each sample changed by its time.
fn shaped(seconds: f64, shape: impl Fn(f64, f64) -> f64) -> Vec<f32> {
    let samples = noise((seconds * RATE) as usize, 1).into_iter().enumerate();
    samples.map(|(frame, sample)| shape(frame as f64 / RATE, sample.into()) as f32).collect()
}

/// Through a shelf of 12 dB.
fn coloured(samples: &[f32], gain: f32) -> Vec<f32> {
    let mut low = 0.0;
    let filter = |&sample: &f32| {
        low = 0.8 * low + 0.2 * sample;
        gain * (sample + 3.0 * low)
    };
    samples.iter().map(filter).collect()
}

fn texture(clip_s: f64) -> Texture {
    Texture::new(RATE, &TextureOptions { low_hz: 0.0, high_hz: RATE, clip_s }).unwrap()
}

#[test]
fn lofar_gives_a_line_its_level_over_a_sloping_background() {
    let lofar = Lofar::new(RATE, &LofarOptions { frame_s: 1.024, high_hz: 1000.0 }).unwrap();
    let samples =
        coloured(&shaped(30.0, |time, noise| noise + 0.2 * (TAU * 250.0 * time).sin()), 0.01);
    let lines = lofar.lines(&samples);
    // A Hann window gathers a sine's a^2 n^2 / 16, and 3 n / 8 of the noise's variance of 1/3.
    let expected = 10.0 * f32::log10(0.04 * 8192.0 / 2.0);
    assert!((lines.levels_db[256] - expected).abs() < 1.0, "{}", lines.levels_db[256]);
    let mut others = lines.levels_db.iter().enumerate().filter(|(bin, _)| bin.abs_diff(256) > 2);
    assert!(others.all(|(_, level)| level.abs() < 3.0));
    assert!(lofar.compute(&samples).rows().all(|row| row[256] > expected - 4.0));
}

#[test]
fn demon_reads_a_propeller_and_nothing_else() {
    let demon = Demon::new(RATE, &DemonOptions::default()).unwrap();
    for (shaft_hz, blades) in [(1.37, 4), (3.1, 7), (5.9, 5), (23.0, 3)] {
        let lines = [(1, 0.1), (2, 0.06), (blades, 0.25), (2 * blades, 0.08)];
        let swing = |time: f64| {
            lines.map(|(harmonic, depth)| depth * (TAU * shaft_hz * harmonic as f64 * time).cos())
        };
        let samples = shaped(15.0, |time, noise| noise * (1.0 + swing(time).iter().sum::<f64>()));
        let read = Propeller::read(&demon.lines(&samples)).unwrap();
        assert!(read.blades == blades && (read.shaft_hz / shaft_hz - 1.0).abs() < 0.02, "{read:?}");
    }
    for seed in 0..10 {
        assert_eq!(Propeller::read(&demon.lines(&noise(80_000, seed))), None, "{seed}");
    }
    let lone_line = shaped(15.0, |time, noise| noise * (1.0 + 0.2 * (TAU * 12.0 * time).cos()));
    for samples in [&lone_line[..], &[0.0; 9000], &[]] {
        assert_eq!(Propeller::read(&demon.lines(samples)), None);
    }
}

#[test]
fn a_description_follows_the_sound_and_not_the_recorder() {
    let sweep = |slope: f64| {
        shaped(2.0, move |time, noise| {
            let time = time - 1.0;
            0.1 * noise + (-20.0 * time * time).exp() * (TAU * time * (900.0 + slope * time)).sin()
        })
    };
    let texture = texture(2.0);
    let up = texture.describe(&sweep(600.0), RATE);
    let gap =
        |samples: &[f32]| echosift_simd::squared_distance(&up, &texture.describe(samples, RATE));
    let other_sound = gap(&sweep(-600.0));
    for gain in [1e-20, 1e20] {
        assert!(
            gap(&sweep(600.0).iter().map(|sample| gain * sample).collect::<Vec<_>>())
                < 1e-4 * other_sound
        );
    }
    let share = gap(&coloured(&sweep(600.0), 1.0)) / other_sound;
    assert!(share < 0.02, "{share}");
}

#[test]
fn bands_that_were_not_recorded_are_missing() {
    let texture = texture(2.0);
    let missing = |samples: &[f32], rate| {
        let description = texture.describe(samples, rate);
        description.iter().filter(|value| value.is_nan()).count() as f64 / description.len() as f64
    };
    let upsampled = Resampler::new(RATE / 2.0, RATE).unwrap().apply(&noise(8000, 0));
    let (told, found) = (missing(&upsampled, RATE / 2.0), missing(&upsampled, RATE));
    assert!(told > 0.15 && (told - found).abs() < 0.05, "{told} {found}");
    // A loud, low call is not the end of the spectrum.
    let moan = shaped(2.0, |time, noise| 1e-3 * noise + (TAU * 90.0 * time).sin());
    assert_eq!(missing(&moan, RATE), 0.0);
}

#[test]
fn any_length_gives_a_description_that_the_views_cover() {
    for clip_s in [1e-4, 0.02, 1.0, 10.0] {
        let texture = texture(clip_s);
        let width = texture.views().last().unwrap().columns.end;
        for length in [0, 1, 2, 31, 33, 200, 5000] {
            for samples in [noise(length, 0), vec![0.0; length]] {
                let description = texture.describe(&samples, RATE);
                assert_eq!(description.len(), width);
                assert!(
                    description.iter().all(|value| value.is_nan() || value.abs() < 100.0),
                    "{clip_s} {length}"
                );
            }
        }
    }
}
