//! What every kind of frame features must do.

use echosift_signal::*;
use rand::RngExt;

use crate::{assert_close, generator, noise};

fn plans(rate: f64, frames: FrameOptions) -> [Box<dyn FrameFeatures>; 3] {
    let mel = MelOptions { frames, ..Default::default() };
    [
        Box::new(MelSpectrogram::new(rate, &mel).unwrap()),
        Box::new(Mfcc::new(rate, &MfccOptions { mel, ..Default::default() }).unwrap()),
        Box::new(Lpcc::new(rate, &LpccOptions { frames, ..Default::default() }).unwrap()),
    ]
}

#[test]
fn blocks_cut_anywhere_give_the_rows_of_the_whole() {
    let mut generator = generator(3);
    for trial in 0..40 {
        let hop_s = [None, Some(0.09)][trial % 2];
        let samples = noise(generator.random_range(0..6_000), trial as u64);
        for plan in plans(8_000.0, FrameOptions { frame_s: None, hop_s }) {
            let orders = generator.random_range(0..=2);
            let mut stream = FeatureStream::new(&*plan, orders);
            let (mut rest, mut values) = (&samples[..], Vec::new());
            while !rest.is_empty() {
                let (block, later) = rest.split_at(generator.random_range(0..700).min(rest.len()));
                values.extend(stream.push(block).values);
                rest = later;
            }
            values.extend(stream.finish().values);
            assert_eq!(values, plan.compute(&samples).with_deltas(orders).values);
        }
    }
}

#[test]
fn threads_do_not_change_a_long_clip() {
    let samples = noise(2_000_000, 4);
    for plan in plans(16_000.0, FrameOptions::default()) {
        let threaded = plan.compute(&samples);
        let mut alone = vec![0.0; threaded.values.len()];
        plan.compute_into(&samples, &mut alone);
        assert!(threaded.values == alone);
    }
}

#[test]
fn degenerate_signals_give_finite_features() {
    let signals: [fn(usize) -> f32; 7] = [
        |_| 0.0,
        |_| 0.7,
        |n| (n as f32 * 0.01).sin(),
        |n| (n % 2) as f32,
        |n| f32::from(n == 2_000),
        |n| 1e-30 * (n % 5) as f32,
        |n| 1e30 * (n % 5) as f32,
    ];
    for rate in [50.0, 2_000.0, 16_000.0, 576_000.0] {
        for plan in plans(rate, FrameOptions::default()) {
            for (index, signal) in signals.iter().enumerate() {
                let frames = plan.compute(&(0..20_000).map(signal).collect::<Vec<_>>());
                assert!(!frames.is_empty());
                assert!(
                    frames.values.iter().all(|value| value.abs() < 1e4),
                    "{index} at {rate} Hz"
                );
            }
        }
    }
}

#[test]
fn an_offset_has_no_effect_and_gain_moves_only_the_zeroth_coefficient() {
    let samples = noise(4_000, 5);
    let offset: Vec<f32> = samples.iter().map(|sample| sample + 8.0).collect();
    let quiet: Vec<f32> = samples.iter().map(|sample| sample * 1e-4).collect();
    let plans = plans(16_000.0, FrameOptions::default());
    for plan in &plans {
        assert_close(&plan.compute(&offset).values, &plan.compute(&samples).values, 1e-3);
    }
    for plan in &plans[1..] {
        for (quiet, loud) in plan.compute(&quiet).rows().zip(plan.compute(&samples).rows()) {
            assert!(quiet[0] < loud[0] - 9.0);
            assert_close(&quiet[1..], &loud[1..], 1e-3);
        }
    }
}

#[test]
fn no_filter_is_empty_however_narrow() {
    for frame_s in [None, Some(0.005)] {
        let frames = FrameOptions { frame_s, hop_s: None };
        let options = MelOptions {
            frames,
            low_hz: 15.0,
            high_hz: Some(60.0),
            filters: 40,
            ..Default::default()
        };
        let levels = MelSpectrogram::new(2_000.0, &options).unwrap().compute(&noise(4_000, 6));
        assert!(!levels.is_empty() && levels.values.iter().all(|&level| level > -120.0));
    }
}

#[test]
fn absurd_options_are_refused() {
    let usual = MelOptions::default();
    let frames = |frame_s, hop_s| MelOptions { frames: FrameOptions { frame_s, hop_s }, ..usual };
    let refusal = |rate, mel| Mfcc::new(rate, &MfccOptions { mel, coefficients: 13 }).unwrap_err();
    for wrong in [
        MelOptions { filters: 0, ..usual },
        MelOptions { filters: 12, ..usual },
        MelOptions { filters: usize::MAX, ..usual },
        MelOptions { low_hz: -1.0, ..usual },
        MelOptions { low_hz: 300.0, high_hz: Some(200.0), ..usual },
        MelOptions { high_hz: Some(f64::NAN), ..usual },
        MelOptions { floor_db: f32::NEG_INFINITY, ..usual },
        MelOptions { scale: MelScale::Knee(0.0), ..usual },
        frames(Some(f64::NAN), None),
        frames(None, Some(0.0)),
    ] {
        assert!(matches!(refusal(16_000.0, wrong), Error::Options(_)), "{wrong:?}");
    }
    for unfit in [
        MelOptions { high_hz: Some(8_001.0), ..usual },
        MelOptions { low_hz: 8_000.0, ..usual },
        MelOptions { high_hz: Some(1e-9), ..usual },
        frames(Some(1e9), None),
        frames(None, Some(1e-9)),
    ] {
        assert!(matches!(refusal(16_000.0, unfit), Error::Data(_)), "{unfit:?}");
    }
    assert!(matches!(refusal(0.0, usual), Error::Data(_)));
    assert!(Lpcc::new(16_000.0, &LpccOptions { order: 0, ..Default::default() }).is_err());
    assert!(Lpcc::new(2_000.0, &LpccOptions { order: 128, ..Default::default() }).is_err());
}

/// The LPCC of one tapered frame, from the textbook, in `f64`.
fn plain_lpcc(frame: &[f64]) -> Vec<f32> {
    let lagged = |lag: usize| frame.iter().zip(&frame[lag..]).map(|(a, b)| a * b).sum();
    let r: Vec<f64> = (0..13).map(lagged).collect();
    let (mut a, mut error) = (vec![1.0], r[0]);
    for m in 1..13 {
        let reflection = -(0..m).map(|k| a[k] * r[m - k]).sum::<f64>() / error;
        a.push(0.0);
        a = (0..=m).map(|k| a[k] + reflection * a[m - k]).collect();
        error *= 1.0 - reflection * reflection;
    }
    let mut c = vec![error.ln() / 2.0];
    for m in 1..13 {
        c.push(-a[m] - (1..m).map(|k| k as f64 / m as f64 * c[k] * a[m - k]).sum::<f64>());
    }
    c.into_iter().map(|value| value as f32).collect()
}

#[test]
fn lpcc_keeps_its_precision_however_steep_the_spectrum() {
    let plan =
        Lpcc::new(16_000.0, &LpccOptions { remove_dc: false, ..Default::default() }).unwrap();
    let weights = Window::Hamming.weights(400);
    for decibels in (0..=90).step_by(3) {
        for radians in [0.02, 0.9, 3.0] {
            let floor = 10f32.powf(-0.05 * decibels as f32);
            let samples = noise(4_000, decibels).into_iter().enumerate();
            let samples: Vec<f32> =
                samples.map(|(n, x)| floor * x + (radians * n as f32).sin()).collect();
            let all = plan.compute(&samples);
            for (row, frame) in all.rows().zip(samples.windows(400).step_by(160)) {
                let tapered: Vec<f64> =
                    frame.iter().zip(&weights).map(|(x, w)| (x * w).into()).collect();
                assert_close(row, &plain_lpcc(&tapered), 3e-4);
                assert_eq!(row, plan.compute(frame).values);
            }
        }
    }
}
