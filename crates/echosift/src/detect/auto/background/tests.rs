//! The background comes out as white noise of power 1. The other stages' tests start from these scenes.

use std::sync::LazyLock;

use echosift_io::Audio;
use echosift_signal::{Interval, Transforms};

use super::{Plan, Scene, scene};
use crate::detect::{DetectOptions, Format, Tile};
use crate::simulate::{self, NoiseKind, Sound, Wave};

pub fn audio(kind: NoiseKind, channels: usize, sounds: &[Sound]) -> Audio {
    let mut scene = simulate::Scene::noise(kind, 2000.0, channels, 60.0, 3).unwrap();
    sounds.iter().for_each(|sound| scene.add(sound).unwrap());
    scene.audio().unwrap()
}

pub fn sweep(hz: [f64; 2], start_s: f64, seconds: f64, snr_db: f64) -> Sound {
    Sound::new(Wave::Sweep { from_hz: hz[0], to_hz: hz[1], taper: 0.1 }, start_s, seconds, snr_db)
}

pub fn whitened(audio: &Audio) -> Scene<'static> {
    static TRANSFORMS: LazyLock<Transforms> = LazyLock::new(Transforms::default);
    let plan = Plan::new(&DetectOptions::default(), Format::of(audio));
    let tile = Tile { audio, first_frame: 0, core: 0..audio.frames(), seed: 0 };
    scene(&plan, &tile, None, &TRANSFORMS).unwrap()
}

pub fn seconds(scene: &Scene, time: Interval) -> [f64; 2] {
    [time.low, time.high].map(|it| scene.baseband.frame(it) / 2000.0)
}

/// The mean power of a signal between two times, in each quarter of the band.
fn powers(scene: &Scene, signal: usize, [start_s, end_s]: [f64; 2]) -> Vec<f32> {
    let [start, end] = [start_s, end_s].map(|it| scene.baseband.time(2000.0 * it));
    let power = scene.periodogram(&scene.views[signal], Interval::new(start, end));
    power.chunks(power.len() / 4).map(|it| it.iter().sum::<f32>() / it.len() as f32).collect()
}

#[test]
fn noise_of_any_colour_gets_a_power_of_one() {
    for kind in [NoiseKind::White, NoiseKind::Pink, NoiseKind::Brown, NoiseKind::Drifting] {
        let powers = powers(&whitened(&audio(kind, 1, &[])), 0, [5.0, 55.0]);
        assert!(powers.iter().all(|it| (0.85..1.1).contains(it)), "{kind:?}: {powers:?}");
    }
}

#[test]
fn the_floor_holds_when_loud_sounds_fill_most_of_the_time() {
    let call = |index: i32| sweep([360.0, 380.0], 1.5 * f64::from(index), 0.9, 50.0);
    let scene = whitened(&audio(NoiseKind::White, 1, &(0..40).map(call).collect::<Vec<_>>()));
    let [call, gap] = [[30.1, 30.8], [31.05, 31.35]].map(|time| powers(&scene, 0, time)[1]);
    assert!(call > 1000.0 && (0.4..2.0).contains(&gap), "{call} {gap}");
}

#[test]
fn the_floor_stays_above_one_count() {
    let flicker = |frame: usize| f32::from(frame.is_multiple_of(7919)) / 32768.0;
    let scene = whitened(&Audio::real(2000.0, vec![(0..120_000).map(flicker).collect()]));
    assert!(scene.signals[0].iter().all(|sample| sample.norm_sqr() < 10.0));
}

#[test]
fn noise_that_channels_share_is_cancelled() {
    let mut audio = audio(NoiseKind::White, 3, &[]);
    let common = audio.channels.pop().unwrap();
    for (channel, gain) in audio.channels.iter_mut().zip([5.0, -5.0]) {
        channel.iter_mut().zip(&common).for_each(|(sample, common)| *sample += gain * common);
    }
    let scene = whitened(&audio);
    let correlation = |first: usize| {
        let pairs = scene.signals[first].iter().zip(&scene.signals[first + 1]);
        pairs.map(|(a, b)| a * b.conj()).sum::<num_complex::Complex32>().norm() / 60_000.0
    };
    let summed = scene.views.last().unwrap().signals.start;
    assert!(correlation(0) > 0.8 && correlation(summed) < 0.05);
}
