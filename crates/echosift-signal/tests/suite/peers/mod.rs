//! Agreement with librosa, pysptk and SciPy, whose values `make.py` recorded.

use std::collections::HashMap;

use echosift_signal::*;

use crate::assert_close;

const RATE: f64 = 16_000.0;

fn recorded(name: &str) -> Vec<f32> {
    let mut all: HashMap<String, Vec<f32>> =
        serde_json::from_str(include_str!("values.json")).unwrap();
    all.remove(name).unwrap()
}

fn clip() -> Vec<f32> {
    recorded("counts").iter().map(|count| count / 32_768.0).collect()
}

#[test]
fn mfcc_and_deltas_agree_with_librosa() {
    let mel = MelOptions { remove_dc: false, ..Default::default() };
    let mfcc = Mfcc::new(RATE, &MfccOptions { mel, coefficients: 13 }).unwrap().compute(&clip());
    assert_close(&mfcc.values, &recorded("mfcc"), 2e-3);
    let deltas: Vec<f32> = mfcc.with_deltas(1).rows().flat_map(|row| &row[13..]).copied().collect();
    assert_close(&deltas, &recorded("deltas"), 2e-3);
}

#[test]
fn a_band_of_htk_filters_agrees_with_librosa() {
    let options = MelOptions {
        low_hz: 100.0,
        high_hz: Some(3_000.0),
        filters: 10,
        scale: MelScale::Htk,
        remove_dc: false,
        ..Default::default()
    };
    let mel = MelSpectrogram::new(RATE, &options).unwrap();
    assert_close(&mel.compute(&clip()).values, &recorded("htk_levels"), 1e-3);
    let levels: Vec<f32> =
        mel.power(&clip()).values.iter().map(|power| 10.0 * power.log10()).collect();
    assert_close(&levels, &recorded("htk_levels"), 1e-3);
}

#[test]
fn lpcc_agrees_with_pysptk() {
    for (name, order, coefficients) in [("lpcc", 12, 13), ("long_lpcc", 20, 30)] {
        let options = LpccOptions { order, coefficients, remove_dc: false, ..Default::default() };
        let lpcc = Lpcc::new(RATE, &options).unwrap().compute(&clip());
        assert_close(&lpcc.values, &recorded(name), 2e-5);
    }
}

#[test]
fn the_analytic_signal_agrees_with_scipy() {
    for (name, length) in [("hilbert_even", 20), ("hilbert_odd", 21)] {
        let (re, im): (Vec<f32>, Vec<f32>) =
            analytic(&clip()[..length]).iter().map(|z| (z.re, z.im)).unzip();
        assert_eq!(re, clip()[..length]);
        assert_close(&im, &recorded(name), 2e-6);
    }
}
