use crate::prelude::*;
use crate::*;

fn assert_matches(fast: fn(&mut [f32]), exact: fn(f64) -> f64, inputs: Vec<f32>) {
    let mut outputs = inputs.clone();
    fast(&mut outputs);
    for (&x, &y) in inputs.iter().zip(&outputs) {
        let expected = exact(x.into());
        assert!((f64::from(y) - expected).abs() <= 4e-7 * expected.abs(), "{x}: {y}, {expected}");
    }
}

#[test]
fn exp_is_accurate_over_its_range() {
    let inputs = (0..=175_600).map(|step| step as f32 * 1e-3 - 86.89).collect();
    assert_matches(exp_in_place, f64::exp, inputs);
}

#[test]
fn ln_is_accurate_over_its_range() {
    let everywhere = (f32::MIN_POSITIVE.to_bits()..=f32::MAX.to_bits()).step_by(9973);
    let near_one = 1f32.to_bits() - 500..1f32.to_bits() + 500;
    assert_matches(ln_in_place, f64::ln, everywhere.chain(near_one).map(f32::from_bits).collect());
}

#[test]
fn extremes_take_their_limits() {
    let mut values = [f32::NAN, f32::NEG_INFINITY, -1e30, -87.0, 0.0, 89.0, f32::INFINITY];
    exp_in_place(&mut values);
    assert!(values[0].is_nan());
    assert_eq!(values[1..], [0.0, 0.0, 0.0, 1.0, f32::INFINITY, f32::INFINITY]);

    let mut values = [f32::NAN, 0.0, 1e-42, 1.0, f32::INFINITY];
    ln_in_place(&mut values);
    assert!(values[0].is_nan());
    assert_eq!(values[1..], [f32::NEG_INFINITY, f32::NEG_INFINITY, 0.0, f32::INFINITY]);
}

#[test]
fn sums_match_plain_loops_at_every_length() {
    // Small whole numbers make every order of summation exact.
    for length in 0..100 {
        let a: Vec<f32> = (0..length).map(|i| (i * 7 % 13 - 6) as f32).collect();
        let b: Vec<f32> = (0..length).map(|i| (i * 5 % 11 - 4) as f32).collect();
        let pairs = || a.iter().zip(&b);
        assert_eq!(dot(&a, &b), pairs().map(|(a, b)| a * b).sum());
        assert_eq!(squared_distance(&a, &b), pairs().map(|(a, b)| (a - b) * (a - b)).sum());
        assert_eq!(sum(&a), f64::from(a.iter().sum::<f32>()));
        let mut target = a.clone();
        add_scaled(&mut target, 3.0, &b);
        assert_eq!(target, pairs().map(|(a, b)| a + 3.0 * b).collect::<Vec<_>>());
    }
}

#[test]
fn long_sums_do_not_drift() {
    let values = vec![0.1; 4_000_000];
    assert!((sum(&values) / 400_000.0 - 1.0).abs() < 1e-6);
    assert!((sum_of_squares(&values) / 40_000.0 - 1.0).abs() < 1e-6);
}

#[test]
fn transpose_swaps_rows_and_lanes() {
    let columns = dispatch!(Level::new(), simd => {
        let row = |row: usize| f32x8::from_fn(simd, |lane| (8 * row + lane) as f32);
        vector::transpose(std::array::from_fn(row)).map(|column| column.to_array())
    });
    for (index, value) in columns.as_flattened().iter().enumerate() {
        assert_eq!(*value, (index % 8 * 8 + index / 8) as f32);
    }
}

#[test]
fn a_product_equals_the_plain_sums_for_any_number_of_rows() {
    let values =
        |count: usize, step: f32| Vec::from_iter((0..count).map(|at| (step * at as f32).sin()));
    let (depth, width) = (37, 2 * crate::PANEL);
    let (weights, biases) = (values(depth * width, 0.7), values(width, 1.3));
    for rows in 0..10 {
        let inputs = values(rows * depth, 1.9);
        let found = crate::product(&inputs, &weights, &biases);
        assert_eq!(found.len(), rows * width);
        for (at, found) in found.into_iter().enumerate() {
            let terms = (0..depth)
                .map(|k| inputs[at / width * depth + k] * weights[k * width + at % width]);
            assert!((found - biases[at % width] - terms.sum::<f32>()).abs() < 1e-4);
        }
    }
}

#[test]
#[cfg(all(target_arch = "x86_64", debug_assertions))]
fn kernels_run_on_the_instructions_that_are_asked_for() {
    let rank = |level: fearless_simd::Level| {
        let has =
            [level.as_sse4_2().is_some(), level.as_avx2().is_some(), level.as_avx512().is_some()];
        has.into_iter().filter(|&has| has).count()
    };
    let name = std::env::var("ECHOSIFT_SIMD").unwrap_or_default();
    let asked = ["sse2", "sse4.2", "avx2"].iter().position(|&level| level == name).unwrap_or(3);
    let used = dispatch!(Level::new(), simd => simd.level());
    assert_eq!(rank(used), asked.min(rank(fearless_simd::Level::new())));
}
