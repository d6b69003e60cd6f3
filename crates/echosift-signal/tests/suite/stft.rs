//! Framing, and the transform in lanes against realfft and RustFFT.

use echosift_signal::*;

use crate::{assert_close, noise};

#[test]
fn framing_agrees_with_counting() {
    for (length, hop) in [(1, 1), (4, 2), (5, 3), (3, 7)] {
        let framing = Framing::new(length, hop);
        for end in 0..30 {
            let count = (0..30).filter(|frame| frame * hop + length <= end).count();
            assert_eq!(framing.count(end), count);
            assert_eq!(framing.count(framing.span(0..count).len()), count);
            let inside = (0..count).filter(|frame| frame * hop >= 5);
            assert!(framing.frames_within(5..end).eq(inside));
        }
    }
}

#[test]
fn default_frames_grow_at_low_rates() {
    let at = |rate| FrameOptions::default().at(rate).unwrap();
    assert_eq!(at(16_000.0), Framing::new(400, 160));
    assert_eq!(at(44_100.0), Framing::new(1_103, 441));
    assert_eq!(at(2_000.0), Framing::new(128, 51));
    assert_eq!(at(50.0), Framing::new(128, 51));
}

/// One frame's spectrum by the libraries, by rising frequency.
fn library_spectrum(
    frame: &[f32],
    weights: &[f32],
    length: usize,
    complex: bool,
) -> Vec<Complex32> {
    if complex {
        let tapered = frame.chunks(2).zip(weights).map(|(z, w)| Complex32::new(z[0], z[1]) * w);
        let mut bins: Vec<_> = tapered.collect();
        bins.resize(length, Complex32::ZERO);
        rustfft::FftPlanner::new().plan_fft_forward(length).process(&mut bins);
        bins.rotate_left(length / 2);
        return bins;
    }
    let mut tapered: Vec<f32> = frame.iter().zip(weights).map(|(x, w)| x * w).collect();
    tapered.resize(length, 0.0);
    let fft = realfft::RealFftPlanner::new().plan_fft_forward(length);
    let mut bins = fft.make_output_vec();
    fft.process(&mut tapered, &mut bins).unwrap();
    bins
}

#[test]
fn every_length_agrees_with_the_libraries() {
    let parts = |bins: &[Complex32]| bins.iter().flat_map(|z| [z.re, z.im]).collect::<Vec<_>>();
    for length in (0..15).map(|power| 1 << power).chain([3, 7, 13, 400, 1_103]) {
        for complex in [false, true] {
            let (framing, stride) =
                (Framing::new(length, length / 3 + 1), 1 + usize::from(complex));
            let stft =
                Stft::with(StftOptions { complex, ..StftOptions::new(framing, Window::Hamming) });
            let samples = noise(stride * framing.span(0..11).len(), length as u64);
            let spectrum = stft.spectrum(&samples, stft.bins());
            assert_eq!(spectrum.len(), 11);
            for frame in [0, 5, 10] {
                let own = &samples[stride * framing.start(frame)..][..stride * length];
                let weights = Window::Hamming.weights(length);
                let expected = library_spectrum(own, &weights, stft.fft_length(), complex);
                assert_close(
                    &parts(spectrum.row(frame)),
                    &parts(&expected),
                    1e-6 * (length as f32).sqrt(),
                );
            }
        }
    }
}

#[test]
fn power_and_band_power_follow_from_the_spectrum() {
    let stft = Stft::new(Framing::new(100, 40), Window::Hann);
    let samples = noise(900, 1);
    let whole = stft.spectrum(&samples, stft.bins());
    for bins in [0..65, 3..5, 10..29, 64..65] {
        let expected: Vec<f32> =
            whole.rows().flat_map(|row| &row[bins.clone()]).map(Complex32::norm_sqr).collect();
        assert_close(&stft.power(&samples, bins.clone()).values, &expected, 1e-4);
        let sums: Vec<f32> = expected.chunks(bins.len()).map(|row| row.iter().sum()).collect();
        assert_close(&stft.band_power(&samples, bins), &sums, 1e-3);
    }
    assert!(stft.power(&samples, 7..7).is_empty());
    assert!(stft.power(&samples[..99], stft.bins()).is_empty());
}

#[test]
fn white_noise_has_the_stated_gain() {
    let stft = Stft::new(Framing::new(200, 100), Window::Blackman);
    let power = stft.power(&noise(100_000, 2), stft.bins());
    let mean = echosift_simd::sum(&power.values) / power.values.len() as f64;
    assert!((mean * 3.0 / stft.noise_gain() - 1.0).abs() < 0.02);
}

#[test]
fn baseband_tones_land_on_their_signed_frequencies() {
    let plain = StftOptions::new(Framing::new(64, 64), Window::Rectangular);
    let stft = Stft::with(StftOptions { complex: true, remove_dc: true, ..plain });
    for hz in [-500.0, -125.0, 0.0, 250.0] {
        let tone = (0..64).map(|n| Complex32::cis(std::f32::consts::TAU * hz / 1_000.0 * n as f32));
        let samples: Vec<f32> = tone.flat_map(|z| [z.re, z.im]).collect();
        let bins = stft.bins_within(hz.into(), hz.into(), 1_000.0);
        assert_eq!(stft.frequency(bins.start, 1_000.0), f64::from(hz));
        assert_close(&stft.power(&samples, bins).values, &[4_096.0], 0.1);
    }
    assert!(stft.bins_within(600.0, 700.0, 1_000.0).is_empty());
    assert!(stft.bins_within(-700.0, -600.0, 1_000.0).is_empty());
}
