//! The matched filter against direct correlation, and the envelope.

use echosift_signal::*;

use crate::{assert_close, noise};

fn direct(samples: &[Complex32], replica: &[Complex32]) -> Vec<Complex32> {
    let energy: f32 = replica.iter().map(Complex32::norm_sqr).sum();
    let at =
        |n: usize| samples[n..].iter().zip(replica).map(|(x, r)| x * r.conj()).sum::<Complex32>();
    (0..samples.len()).map(|n| at(n) / energy).collect()
}

#[test]
fn real_and_complex_outputs_equal_direct_correlation() {
    for (length, taps) in [(0, 5), (3, 40), (150, 1), (5_000, 37), (5_000, 600)] {
        for complex in [false, true] {
            let stride = 1 + usize::from(complex);
            let (samples, replica) = (noise(stride * length, 1), noise(stride * taps, 2));
            let values = |parts: &[f32]| -> Vec<Complex32> {
                parts
                    .chunks(stride)
                    .map(|z| Complex32::new(z[0], *z.get(1).unwrap_or(&0.0)))
                    .collect()
            };
            let parts = |values: Vec<Complex32>| -> Vec<f32> {
                values.iter().flat_map(|z| [z.re, z.im].into_iter().take(stride)).collect()
            };
            let output = MatchedFilter::new(&replica, complex).unwrap().apply(&samples);
            assert_close(
                &parts(output),
                &parts(direct(&values(&samples), &values(&replica))),
                1e-5,
            );
        }
    }
}

#[test]
fn an_echo_of_any_phase_peaks_where_it_starts() {
    let chirp =
        |phase: f32| (0..400).map(move |n| (0.5 * n as f32 + 0.002 * (n * n) as f32 + phase).sin());
    let filter = MatchedFilter::new(&chirp(0.0).collect::<Vec<_>>(), false).unwrap();
    for phase in [0.0, 1.5, 3.0] {
        let mut samples = vec![0.0; 3_000];
        samples[1_234..]
            .iter_mut()
            .zip(chirp(phase))
            .for_each(|(sample, echo)| *sample = 0.25 * echo);
        let levels = filter.apply(&samples).into_iter().map(Complex32::norm).enumerate();
        let (start, level) = levels.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        assert_eq!(start, 1_234);
        assert!((level - 0.25).abs() < 0.003);
    }
}

#[test]
fn a_useless_replica_is_refused() {
    for replica in [&[][..], &[0.0; 9], &[1.0, f32::NAN]] {
        assert!(MatchedFilter::new(replica, false).is_err());
    }
}

#[test]
fn the_envelope_of_a_modulated_tone_is_its_modulation() {
    let cycles = |count: usize, n: usize| {
        (std::f32::consts::TAU * (count * n % 1_000) as f32 / 1_000.0).cos()
    };
    let modulation: Vec<f32> = (0..1_000).map(|n| 1.0 + 0.5 * cycles(3, n)).collect();
    let mut samples: Vec<f32> = (0..1_000).map(|n| 4.0 + modulation[n] * cycles(200, n)).collect();
    remove_dc(&mut samples);
    assert_close(&envelope(&samples), &modulation, 1e-5);
    assert!(envelope(&[]).is_empty());
}
