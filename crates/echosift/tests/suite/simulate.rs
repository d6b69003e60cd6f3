//! Simulated scenes are what they claim to be.

use std::sync::Arc;

use echosift::io::{Audio, ReadOptions, read, read_events};
use echosift::signal::MatchedFilter;
use echosift::simulate::*;
use echosift::{Error, Silent, Span};

const NOISES: [NoiseKind; 6] = {
    use NoiseKind::*;
    [White, Pink, Brown, Drifting, Tonal, Impulsive]
};

fn power(samples: &[f32]) -> f64 {
    samples.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / samples.len() as f64
}

/// A scene's channels with its background taken out again.
fn sounds_alone(scene: &Scene) -> Vec<Vec<f32>> {
    let background = Scene::new(scene.background.clone()).unwrap().audio().unwrap();
    let pairs = scene.audio().unwrap().channels.into_iter().zip(background.channels);
    pairs.map(|(all, noise)| all.iter().zip(noise).map(|(a, n)| a - n).collect()).collect()
}

/// The mean power within a band, by a plain Fourier transform.
fn power_in(samples: &[f32], rate: f64, band: Span) -> f64 {
    let mut input = samples.to_vec();
    let plan = echosift::signal::plan::real_forward(input.len());
    let mut spectrum = plan.make_output_vec();
    plan.process(&mut input, &mut spectrum).unwrap();
    let bin = |hz: f64| (hz / rate * samples.len() as f64).round() as usize;
    let inside =
        spectrum[bin(band.low)..bin(band.high)].iter().map(|value| f64::from(value.norm_sqr()));
    2.0 * inside.sum::<f64>() / (samples.len() as f64).powi(2)
}

#[test]
fn blocks_cut_anywhere_give_the_whole() {
    for noise in NOISES {
        let options =
            CallsOptions { noise, seconds: 4.0, count: Some(2), channels: 2, ..Default::default() };
        let scene = options.scene().unwrap();
        let whole = scene.audio().unwrap();
        for cut in [0, 1, 4095, 4096, 8200, 9000, 25_001, 32_000].windows(2) {
            let block = scene.render(cut[0]..cut[1]).unwrap();
            assert_eq!(block, whole.excerpt(cut[0] as usize..cut[1] as usize), "{noise:?}");
        }
    }
}

#[test]
fn noise_has_the_stated_spectrum() {
    for (kind, octave_db) in
        [(NoiseKind::White, 3.0), (NoiseKind::Pink, 0.0), (NoiseKind::Brown, -3.0)]
    {
        let noise = Noise { kind, rate: 8000.0, channels: 1, frames: 1 << 18, seed: 1 };
        let samples = noise.render(0, 0..noise.frames);
        let [lower, upper] = [500.0, 1000.0].map(|low| {
            let band = Span { low, high: 2.0 * low };
            let measured = power_in(&samples, 8000.0, band);
            assert!((measured / noise.power_in(band, 0.0) - 1.0).abs() < 0.03, "{kind:?}");
            measured
        });
        assert!((10.0 * (upper / lower).log10() - octave_db).abs() < 0.2, "{kind:?}");
    }
}

#[test]
fn every_kind_has_its_snr_and_lies_in_its_box() {
    let options =
        CallsOptions { noise: NoiseKind::Pink, snr: 7.0, count: Some(24), ..Default::default() };
    let simulated = options.scene().unwrap();
    let noise = Scene::new(simulated.background.clone()).unwrap().audio().unwrap();
    let recorded = Scene::new(Background::Memory(Arc::new(noise.clone()))).unwrap();
    for (scene, tolerance_db) in [(simulated, 0.7), (options.add_to(recorded).unwrap(), 1.5)] {
        let sounds = sounds_alone(&scene).remove(0);
        let mut boxed = 0.0;
        for row in &scene.truth {
            let frames = (row.start_s * 8e3).round() as usize..(row.end_s * 8e3).round() as usize;
            let band = Span { low: row.low_hz.unwrap(), high: row.high_hz.unwrap() };
            assert!(band.low > 199.0 && band.high < 3201.0, "{row:?}");
            let padded = &sounds[frames.start - 800..frames.end + 800];
            assert!(power_in(padded, 8e3, band) > 0.88 * power(padded), "{row:?}");
            boxed += power(&sounds[frames.clone()]) * frames.len() as f64;
            if row.label.as_deref() != Some("train") {
                let ratio = power(&sounds[frames]) / power_in(&noise.channels[0], 8e3, band);
                assert!((10.0 * ratio.log10() - 7.0).abs() < tolerance_db + 0.7, "{ratio} {row:?}");
            }
        }
        assert!((boxed / (power(&sounds) * sounds.len() as f64) - 1.0).abs() < 1e-6);
    }
}

#[test]
fn a_sound_from_the_east_reaches_the_eastern_hydrophone_first_by_part_of_a_sample() {
    let options = CallsOptions {
        kinds: vec![Kind::Click],
        band: Some(Span { low: 500.0, high: 1500.0 }),
        channels: 4,
        bearing: Some(90.0),
        seconds: 1.0,
        snr: 60.0,
        ..Default::default()
    };
    let scene = options.scene().unwrap();
    let centre = |samples: &Vec<f32>| {
        let moment = samples.iter().enumerate().map(|(at, &x)| at as f64 * f64::from(x).powi(2));
        moment.sum::<f64>() / (power(samples) * samples.len() as f64)
    };
    let centres: Vec<f64> = sounds_alone(&scene).iter().map(centre).collect();
    for (centre, [x, ..]) in centres.iter().zip(&scene.positions) {
        let expected = (scene.positions[0][0] - x) / 1500.0 * 8000.0;
        assert!((centre - centres[0] - expected).abs() < 0.02, "{centres:?}");
    }
    assert!((centres[2] - centres[0] - 3.771).abs() < 0.02);
}

#[test]
fn the_papers_pulse_is_three_cycles_at_a_peak_snr() {
    let scene = PulseOptions::default().scene().unwrap();
    assert_eq!((scene.truth[0].start_s, scene.truth[0].end_s), (0.1, 0.16));
    let sounds = sounds_alone(&scene);
    assert_eq!((sounds.len(), sounds[0].len()), (30, 150));
    for (at, &sample) in sounds[29].iter().enumerate() {
        let sine = 0.01 * 10f64.powf(0.4) * (std::f64::consts::TAU * at as f64 / 10.0).sin();
        let expected = if (50..80).contains(&at) { sine } else { 0.0 };
        assert!((f64::from(sample) - expected).abs() < 1e-7);
    }
}

#[test]
fn tank_echoes_compress_to_their_stated_times_and_levels() {
    let scene = TankOptions { chirp_seconds: 0.1, ..Default::default() }.scene().unwrap();
    let filter = MatchedFilter::new(&scene.replica.as_ref().unwrap().channels[0], false).unwrap();
    let echo = filter.apply(&sounds_alone(&scene)[0]);
    for (at, expected_db) in [(1030, -10.0), (1080, -13.0)] {
        let db = 20.0 * (echo[at].norm() / echo[1000].norm()).log10();
        assert!((db - expected_db).abs() < 1.0, "{db}");
    }
    let noise = Scene::new(scene.background.clone()).unwrap().audio().unwrap();
    let noise: Vec<f32> = filter.apply(&noise.channels[0])[..5000].iter().map(|z| z.re).collect();
    let snr_db = 10.0 * (f64::from(echo[1000].norm_sqr()) / power(&noise)).log10();
    assert!((snr_db - 26.0).abs() < 0.5, "{snr_db}");
}

#[test]
fn a_saved_scene_reads_back_and_spares_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let scene = CallsOptions { seconds: 70.0, channels: 2, ..Default::default() }.scene().unwrap();
    let written = scene.save(folder.path(), "calls", &[], &Silent).unwrap();
    let audio: Audio = read(&written[0], &ReadOptions::default()).unwrap();
    assert!(audio == scene.audio().unwrap());
    assert_eq!(read_events(folder.path().join("truth.csv")).unwrap().len(), scene.truth.len());

    assert!(scene.save(folder.path(), "other", &[], &Silent).is_err());
    let over = CallsOptions { background: Some(written[0].clone()), ..Default::default() };
    assert!(over.scene().unwrap().save(&written[0], "", &over.files(), &Silent).is_err());
    // With the list of outputs.
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 4);
}

#[test]
fn absurd_options_are_wrong_usage() {
    let usual = CallsOptions::default;
    let scenes = [
        CallsOptions { seconds: f64::NAN, ..usual() }.scene(),
        CallsOptions { seconds: 1e30, ..usual() }.scene(),
        CallsOptions { rate: Some(0.0), ..usual() }.scene(),
        CallsOptions { channels: 0, ..usual() }.scene(),
        CallsOptions { count: Some(usize::MAX), ..usual() }.scene(),
        CallsOptions { count: Some(500), ..usual() }.scene(),
        CallsOptions { snr: f64::INFINITY, ..usual() }.scene(),
        CallsOptions { band: Some(Span { low: 10.0, high: 5000.0 }), ..usual() }.scene(),
        PulseOptions { pulse_start: usize::MAX, ..Default::default() }.scene(),
        PulseOptions { records: usize::MAX, ..Default::default() }.scene(),
        TankOptions { pings: 0, ..Default::default() }.scene(),
    ];
    for (case, scene) in scenes.into_iter().enumerate() {
        assert!(matches!(scene, Err(Error::Usage(_))), "case {case}");
    }
}

#[test]
fn traffic_has_its_rise_and_is_the_same_however_it_is_cut() {
    use echosift::simulate::TrafficOptions;

    let rise = echosift::Span { low: 20.0, high: 20.01 };
    let options = TrafficOptions { seconds: 200.0, passages: 1, rise, ..Default::default() };
    let scene = options.scene().unwrap();
    let (whole, part) = (scene.audio().unwrap(), scene.render(123_457..600_001).unwrap());
    assert!(whole.channels[0][123_457..600_001] == part.channels[0]);

    let scene = TrafficOptions { calm: true, ..options }.scene().unwrap();
    let closest =
        (4000.0 * scene.truth[0].extra("closest_s").unwrap().parse::<f64>().unwrap()) as u64;
    let top = &scene.render(closest - 16_000..closest + 16_000).unwrap().channels[0];
    let rise_db = 10.0 * (top.iter().map(|it| it * it).sum::<f32>() / 32_000.0 / 1e-4).log10();
    assert!((rise_db - 20.0).abs() < 0.3, "{rise_db}");
}
