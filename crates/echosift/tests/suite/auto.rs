//! The default detector, on simulated scenes. The studies measure the same things at full size.

use std::io::Write;

use echosift::detect::{DetectOptions, Format, detect_audio, detector};
use echosift::io::{Audio, Channel, Event};
use echosift::simulate::{CallsOptions, Kind, NoiseKind, PulseOptions, Scene, Sound, Wave};
use echosift::{Silent, Span, generator};
use rand::RngExt;

const RATE: f64 = 2000.0;

fn detect(audio: &Audio, options: &DetectOptions) -> Vec<Event> {
    detect_audio(audio, options, &Silent).unwrap()
}

fn detect_plain(audio: &Audio) -> Vec<Event> {
    detect(audio, &DetectOptions::default())
}

fn noise(kind: NoiseKind, channels: usize, seconds: f64) -> Scene {
    Scene::noise(kind, RATE, channels, seconds, 7).unwrap()
}

fn sweep(from_hz: f64, to_hz: f64, start_s: f64, snr_db: f64) -> Sound {
    Sound::new(Wave::Sweep { from_hz, to_hz, taper: 0.1 }, start_s, 1.0, snr_db)
}

fn with(mut scene: Scene, sounds: &[Sound]) -> Scene {
    sounds.iter().for_each(|sound| scene.add(sound).unwrap());
    scene
}

fn shared_s(a: &Event, b: &Event) -> f64 {
    (a.end_s.min(b.end_s) - a.start_s.max(b.start_s)).max(0.0)
}

/// Each sound is one event, which covers most of its time, or has its edges to 15 ms, and has its
/// peak in its band.
#[track_caller]
fn assert_one_each(events: &[Event], truth: &[Event]) {
    let brief: Vec<_> = events.iter().map(|e| (e.start_s, e.end_s, e.low_hz, e.high_hz)).collect();
    assert_eq!(events.len(), truth.len(), "{brief:?}");
    for sound in truth {
        let fits = |event: &Event| {
            let either = event.end_s.max(sound.end_s) - event.start_s.min(sound.start_s);
            let error_s =
                (event.start_s - sound.start_s).abs().max((event.end_s - sound.end_s).abs());
            (shared_s(event, sound) >= 0.6 * either || error_s < 0.015)
                && (sound.low_hz..=sound.high_hz).contains(&event.peak_hz)
        };
        assert!(events.iter().any(fits), "{:?} at {} s in {brief:?}", sound.label, sound.start_s);
    }
}

#[test]
fn a_pulse_in_150_samples_is_found_to_within_a_few() {
    for (channels, snr, random_phases, least) in
        [(30, -6.0, false, 0.88), (30, -2.0, true, 0.88), (1, 8.0, false, 0.85)]
    {
        let (mut found, mut stray, mut fired) = (0.0, 0.0, 0);
        for seed in 0..200 {
            let mut random = generator(seed, 9);
            let (pulse_start, frequency) =
                (random.random_range(0..=120), random.random_range(30.0..150.0));
            let pulse = PulseOptions {
                channels,
                snr,
                random_phases,
                pulse_start,
                frequency,
                seed,
                ..Default::default()
            };
            let scene = pulse.scene().unwrap();
            for event in detect_plain(&scene.audio().unwrap()) {
                found += shared_s(&event, &scene.truth[0]) / 0.06 / 200.0;
                stray += (event.end_s - event.start_s - shared_s(&event, &scene.truth[0]))
                    / 0.24
                    / 200.0;
            }
            let empty = PulseOptions { pulse_samples: 0, ..pulse }.scene().unwrap();
            fired += detect_plain(&empty.audio().unwrap()).len();
        }
        assert!(
            found >= least && stray <= 0.03 && fired <= 3,
            "{channels} at {snr} dB: {found} {stray} {fired}"
        );
    }
}

#[test]
fn noise_gives_about_the_false_alarms_asked_for() {
    let options = DetectOptions { false_alarms_per_hour: 300.0, ..Default::default() };
    for kind in [NoiseKind::White, NoiseKind::Pink, NoiseKind::Drifting, NoiseKind::Tonal] {
        let events = detect(&noise(kind, 1, 360.0).audio().unwrap(), &options);
        assert!((8..=60).contains(&events.len()), "{kind:?}: {} for 30", events.len());
    }
}

#[test]
fn each_kind_of_sound_is_one_event_whether_faint_or_very_loud() {
    for (kind, snr) in
        [(Kind::Tone, 20.0), (Kind::Sweep, 0.0), (Kind::Click, 19.0), (Kind::Knock, 19.0)]
    {
        for snr in [snr, snr + 45.0] {
            let calls = CallsOptions {
                kinds: vec![kind],
                snr,
                rate: Some(RATE),
                band: Some(Span { low: 100.0, high: 600.0 }),
                seconds: 30.0,
                ..Default::default()
            };
            let mut scene = calls.scene().unwrap();
            // The second half of a knock holds 3% of its energy, which is under the noise unless it is loud.
            for sound in scene.truth.iter_mut().filter(|_| kind == Kind::Knock && snr < 30.0) {
                sound.end_s = f64::midpoint(sound.start_s, sound.end_s);
            }
            assert_one_each(&detect_plain(&scene.audio().unwrap()), &scene.truth);
        }
    }
}

#[test]
fn sounds_at_one_time_in_two_bands_are_two_events_and_harmonics_are_one() {
    let call =
        Sound::new(Wave::Harmonics { from_hz: 150.0, middle_hz: 190.0, count: 4 }, 20.0, 1.0, 10.0);
    let sounds = [sweep(130.0, 130.0, 10.0, 50.0), sweep(610.0, 700.0, 10.0, 5.0), call];
    let scene = with(noise(NoiseKind::Pink, 1, 30.0), &sounds);
    assert_one_each(&detect_plain(&scene.audio().unwrap()), &scene.truth);
}

#[test]
fn a_train_is_one_event_only_if_its_length_is_asked_for() {
    let train = train(400.0, 10.0, 12, 0.2, 20.0);
    let scene = with(noise(NoiseKind::White, 1, 30.0), std::slice::from_ref(&train));
    let audio = scene.audio().unwrap();
    assert_one_each(&detect(&audio, &asking(1.0, 5.0)), &scene.truth);
    let pulses = with(noise(NoiseKind::White, 1, 30.0), &train.each_pulse().collect::<Vec<_>>());
    assert_one_each(&detect_plain(&audio), &pulses.truth);
}

fn asking(low: f64, high: f64) -> DetectOptions {
    DetectOptions { duration: Some(Span { low, high }), ..Default::default() }
}

fn train(hz: f64, start_s: f64, pulses: usize, interval_s: f64, snr_db: f64) -> Sound {
    Sound { pulses, interval_s, ..Sound::new(Wave::Click { hz }, start_s, 0.04, snr_db) }
}

#[test]
fn pulses_too_faint_to_be_found_alone_are_found_by_their_beat() {
    let faint = train(400.0, 10.0, 16, 0.13, 5.0);
    let scene = with(noise(NoiseKind::White, 1, 30.0), std::slice::from_ref(&faint));
    assert_one_each(&detect(&scene.audio().unwrap(), &asking(1.0, 3.0)), &scene.truth);
    assert!(detect_plain(&scene.audio().unwrap()).len() < 8);
}

#[test]
fn trains_that_follow_closely_are_two_events() {
    let sounds = [train(400.0, 10.0, 40, 0.2, 18.0), train(400.0, 19.5, 40, 0.2, 18.0)];
    let scene = with(noise(NoiseKind::White, 1, 60.0), &sounds);
    assert_one_each(&detect(&scene.audio().unwrap(), &asking(4.0, 20.0)), &scene.truth);
}

#[test]
fn nothing_is_found_on_the_beat_between_trains() {
    let sounds: Vec<Sound> =
        (0..5).map(|index| train(400.0, 10.0 + 9.0 * f64::from(index), 30, 0.2, 14.0)).collect();
    let scene = with(noise(NoiseKind::White, 1, 80.0), &sounds);
    assert_one_each(&detect(&scene.audio().unwrap(), &asking(2.0, 10.0)), &scene.truth);
}

#[test]
fn trains_in_two_bands_are_two_events() {
    let sounds = [train(200.0, 20.0, 24, 0.25, 18.0), train(800.0, 24.0, 26, 0.23, 18.0)];
    let scene = with(noise(NoiseKind::White, 1, 60.0), &sounds);
    assert_one_each(&detect(&scene.audio().unwrap(), &asking(2.0, 10.0)), &scene.truth);
}

#[test]
fn a_train_that_fades_is_one_event_in_its_own_band() {
    let whole = train(400.0, 20.0, 32, 0.25, 0.0);
    let fading = whole
        .each_pulse()
        .zip(0..)
        .map(|(pulse, index)| Sound { snr_db: 50.0 - f64::from(index), ..pulse });
    let audio =
        with(noise(NoiseKind::White, 1, 60.0), &fading.collect::<Vec<_>>()).audio().unwrap();
    let events = detect(&audio, &asking(2.0, 10.0));
    assert_one_each(&events, &with(noise(NoiseKind::White, 1, 60.0), &[whole]).truth);
    assert!(events[0].low_hz > Some(300.0) && events[0].high_hz < Some(500.0), "{events:?}");
}

#[test]
fn a_threshold_deep_in_the_noise_still_ends() {
    let options = DetectOptions { false_alarms_per_hour: 1e4, ..asking(10.0, 30.0) };
    let events = detect(&noise(NoiseKind::White, 1, 240.0).audio().unwrap(), &options);
    assert!((1..667).contains(&events.len()), "{}", events.len());
}

#[test]
fn a_train_far_longer_than_asked_is_no_event() {
    let scene = with(noise(NoiseKind::White, 1, 60.0), &[train(400.0, 20.0, 80, 0.15, 18.0)]);
    assert_eq!(detect(&scene.audio().unwrap(), &asking(0.5, 2.0)), []);
}

#[test]
fn a_call_reaches_up_to_its_last_harmonic_whether_faint_or_loud() {
    for snr_db in [-1.0, 10.0, 20.0] {
        let wave = Wave::Harmonics { from_hz: 150.0, middle_hz: 180.0, count: 3 };
        let scene = with(noise(NoiseKind::White, 1, 30.0), &[Sound::new(wave, 10.0, 1.0, snr_db)]);
        let events = detect_plain(&scene.audio().unwrap());
        assert_one_each(&events, &scene.truth);
        let band = [events[0].low_hz.unwrap(), events[0].high_hz.unwrap()];
        assert!(band[0] < 165.0 && (520.0..600.0).contains(&band[1]), "{snr_db} dB: {band:?}");
    }
}

#[test]
fn a_click_beside_a_loud_sound_in_another_band_is_found() {
    let click = Sound::new(Wave::Click { hz: 600.0 }, 10.05, 0.012, 16.0);
    let moan = Sound::new(Wave::Sweep { from_hz: 24.0, to_hz: 18.0, taper: 1.0 }, 10.0, 1.0, 40.0);
    let scene = with(noise(NoiseKind::White, 1, 30.0), &[click, moan]);
    assert_one_each(&detect_plain(&scene.audio().unwrap()), &scene.truth);
}

#[test]
fn a_score_rises_with_the_level_and_depends_little_on_where_the_frames_fall() {
    let score = |start_s: f64, snr_db: f64| {
        let scene = with(noise(NoiseKind::White, 1, 30.0), &[sweep(150.0, 300.0, start_s, snr_db)]);
        let events = detect_plain(&scene.audio().unwrap());
        assert_one_each(&events, &scene.truth);
        events[0].score.unwrap()
    };
    let rising = [-2.0, 4.0, 20.0, 35.0, 50.0, 65.0].map(|snr_db| score(10.0, snr_db));
    assert!(rising.is_sorted(), "{rising:?}");
    let shifted = [10.013, 10.05, 10.11, 10.3].map(|start_s| score(start_s, 20.0) / rising[2]);
    assert!(shifted.iter().all(|ratio| (0.75..1.33).contains(ratio)), "{shifted:?}");
}

#[test]
fn snaps_are_no_train() {
    let scene = with(noise(NoiseKind::Impulsive, 1, 30.0), &[sweep(300.0, 500.0, 12.0, 8.0)]);
    assert_one_each(&detect(&scene.audio().unwrap(), &asking(0.5, 3.0)), &scene.truth);
}

#[test]
fn sounds_at_the_ends_and_on_the_seam_between_tiles_are_found_once() {
    let format = Format { rate: RATE, channels: 1, complex: false };
    let seam_s = detector(&DetectOptions::default(), format).unwrap().tiling().core as f64 / RATE;
    let sounds = [
        (200.0, 0.0),
        (100.0, seam_s - 0.5),
        (470.0, seam_s),
        (830.0, seam_s - 0.01),
        (300.0, seam_s + 39.0),
    ];
    let sounds = sounds.map(|(hz, start_s)| sweep(hz, hz + 40.0, start_s, 12.0));
    let scene = with(noise(NoiseKind::Brown, 1, seam_s + 40.0), &sounds);
    let options = DetectOptions { false_alarms_per_hour: 0.01, ..Default::default() };
    assert_one_each(&detect(&scene.audio().unwrap(), &options), &scene.truth);
}

#[test]
fn loud_pings_every_second_are_not_taken_for_background() {
    let ping =
        |index: i32| Sound { duration_s: 0.3, ..sweep(400.0, 400.0, 0.5 + f64::from(index), 50.0) };
    let scene = with(noise(NoiseKind::Pink, 1, 40.0), &(0..39).map(ping).collect::<Vec<_>>());
    let events = detect_plain(&scene.audio().unwrap());
    let starts = events.iter().zip(&scene.truth).map(|(a, b)| (a.start_s - b.start_s).abs());
    assert!(events.len() == 39 && starts.fold(0.0, f64::max) < 0.05, "{events:?}");
}

#[test]
fn a_long_sound_comes_out_whole_at_any_rate() {
    for (rate, seconds) in [(RATE, 55.0), (16_000.0, 15.0), (16_000.0, 50.0)] {
        let mut scene = Scene::noise(NoiseKind::White, rate, 1, 200.0, 7).unwrap();
        scene.add(&Sound { duration_s: seconds, ..sweep(300.0, 330.0, 80.0, 30.0) }).unwrap();
        let events = detect_plain(&scene.audio().unwrap());
        assert_one_each(&events, &scene.truth);
        assert!(shared_s(&events[0], &scene.truth[0]) > 0.95 * seconds, "{events:?}");
    }
}

#[test]
fn gusts_and_fading_lines_give_next_to_nothing() {
    let steady = noise(NoiseKind::White, 1, 600.0).audio().unwrap().channels.remove(0);
    let level = (steady.iter().map(|it| it * it).sum::<f32>() / steady.len() as f32).sqrt();
    let swell = |t: f64| ((0.37 * t).sin() + (0.83 * t).sin() + (1.31 * t).sin()) as f32;
    let line = |t: f64| level * (std::f64::consts::TAU * 217.0 * t).sin() as f32;
    let gusts: &dyn Fn(f64, f32) -> f32 = &|t, noise| noise * (0.2 * swell(t)).exp();
    let fading: &dyn Fn(f64, f32) -> f32 = &|t, noise| noise + line(t) * (0.3 * swell(t)).exp();
    for change in [gusts, fading] {
        let samples = steady.iter().zip(0..).map(|(&it, at)| change(f64::from(at) / RATE, it));
        let events = detect_plain(&Audio::real(RATE, vec![samples.collect()]));
        assert!(events.len() <= 2, "{events:?}");
    }
}

#[test]
fn a_channel_whose_last_bit_flickers_hides_nothing() {
    let scene = with(noise(NoiseKind::White, 1, 30.0), &[sweep(200.0, 300.0, 10.0, 3.0)]);
    let mut audio = scene.audio().unwrap();
    let mut random = generator(1, 1);
    audio
        .channels
        .push((0..60_000).map(|_| f32::from(random.random_bool(1e-3)) / 32768.0).collect());
    assert_one_each(&detect_plain(&audio), &scene.truth);
}

#[test]
fn gain_and_offset_change_nothing() {
    let audio = CallsOptions { rate: Some(RATE), seconds: 30.0, ..Default::default() }
        .scene()
        .unwrap()
        .audio()
        .unwrap();
    let boxes = |gain: f32, offset: f32| {
        let samples = audio.channels[0].iter().map(|sample| gain * (sample + offset)).collect();
        let events = detect_plain(&Audio::real(RATE, vec![samples]));
        let band = |event: &Event| [event.low_hz, event.high_hz].map(|hz| hz.map(f64::round));
        events.iter().map(|event| (event.start_s, event.end_s, band(event))).collect::<Vec<_>>()
    };
    let plain = boxes(1.0, 0.0);
    assert!(plain.len() >= 4);
    for (gain, offset) in [(1e-9, 0.0), (3e9, 0.0), (1.0, 0.4)] {
        assert_eq!(boxes(gain, offset), plain, "gain {gain}, offset {offset}");
    }
}

#[test]
fn silence_gives_nothing_and_a_sound_in_silence_one_event() {
    for frames in [1, 2, 31, 150, 20_000] {
        assert_eq!(detect_plain(&Audio::real(RATE, vec![vec![0.25; frames]; 2])), []);
    }
    let burst =
        |frame: usize| if (8000..9000).contains(&frame) { (frame as f32).sin() } else { 0.0 };
    let events = detect_plain(&Audio::real(RATE, vec![(0..20_000).map(burst).collect()]));
    let truth = Event {
        start_s: 4.0,
        end_s: 4.5,
        low_hz: Some(310.0),
        high_hz: Some(326.0),
        ..Event::default()
    };
    assert_one_each(&events, &[truth]);
}

#[test]
fn noise_of_any_length_gives_next_to_nothing() {
    let audio = noise(NoiseKind::White, 3, 2.0).audio().unwrap();
    let events = (1..4000)
        .step_by(37)
        .chain(2..70)
        .map(|frames| detect_plain(&audio.excerpt(0..frames)).len());
    let events: Vec<usize> = events.collect();
    assert!(events.iter().sum::<usize>() <= 3, "{events:?}");
}

#[test]
fn complex_baseband_keeps_the_sign_of_its_frequencies() {
    let parts = noise(NoiseKind::White, 2, 20.0).audio().unwrap().channels;
    let sample = |frame: usize| {
        let amplitude = if (20_000..22_000).contains(&frame) { 0.01 } else { 0.0 };
        let (sin, cos) = (std::f64::consts::TAU * -300.0 * frame as f64 / RATE).sin_cos();
        [parts[0][frame] + amplitude * cos as f32, parts[1][frame] + amplitude * sin as f32]
    };
    let audio =
        Audio { rate: RATE, complex: true, channels: vec![(0..40_000).flat_map(sample).collect()] };
    let truth = Event {
        start_s: 10.0,
        end_s: 11.0,
        low_hz: Some(9698.0),
        high_hz: Some(9702.0),
        ..Event::default()
    };
    assert_one_each(
        &detect(&audio, &DetectOptions { centre_frequency: 1e4, ..Default::default() }),
        &[truth],
    );
}

#[test]
fn an_array_gives_delays_whatever_its_dead_and_noisy_channels_do() {
    let delays = [Some(0.0), Some(0.0123), None, None, Some(0.0031)];
    let everywhere = Sound { delays_s: delays.to_vec(), ..sweep(200.0, 500.0, 5.0, 0.0) };
    let alone = Sound {
        delays_s: vec![None, None, None, None, Some(0.0)],
        ..sweep(700.0, 600.0, 12.0, 3.0)
    };
    let scene = with(noise(NoiseKind::White, 5, 20.0), &[everywhere, alone]);
    let mut audio = scene.audio().unwrap();
    audio.channels[2].fill(0.0);
    audio.channels[3].iter_mut().for_each(|sample| *sample *= 100.0);
    let events = detect_plain(&audio);
    assert_one_each(&events, &scene.truth);
    assert_eq!([events[0].channel, events[1].channel], [Channel::All, Channel::Number(5)]);
    assert_eq!(events[0].delays_s.len(), 5);
    for (found, right) in events[0].delays_s.iter().zip(delays) {
        assert_eq!(found.is_some(), right.is_some());
        assert!(
            found.zip(right).is_none_or(|(found, right)| (found - right).abs() < 1e-4),
            "{found:?}"
        );
    }
}

#[test]
fn channels_that_share_their_noise_give_no_more_false_alarms() {
    let mut audio = noise(NoiseKind::White, 6, 30.0).audio().unwrap();
    let common = audio.channels.pop().unwrap();
    for channel in &mut audio.channels {
        channel.iter_mut().zip(&common).for_each(|(sample, common)| *sample += 2.0 * common);
    }
    assert_eq!(detect_plain(&audio), []);
}

#[test]
fn a_known_array_gives_bearings() {
    let calls = CallsOptions {
        kinds: vec![Kind::Sweep],
        channels: 6,
        snr: 3.0,
        band: Some(Span { low: 400.0, high: 800.0 }),
        rate: Some(RATE),
        seconds: 20.0,
        ..Default::default()
    };
    let scene = calls.scene().unwrap();
    let mut geometry = tempfile::NamedTempFile::new().unwrap();
    writeln!(geometry, "channel,x_m,y_m,z_m").unwrap();
    for (channel, [x, y, z]) in (1..).zip(&scene.positions) {
        writeln!(geometry, "{channel},{x},{y},{z}").unwrap();
    }
    let options = DetectOptions {
        array: Some(geometry.path().into()),
        channels: vec![6, 1, 2, 4, 5],
        ..Default::default()
    };
    let events = detect(&scene.audio().unwrap(), &options);
    assert_one_each(&events, &scene.truth);
    for (event, sound) in events.iter().zip(&scene.truth) {
        let turn = (event.bearing_deg.unwrap() - sound.bearing_deg.unwrap() + 180.0)
            .rem_euclid(360.0)
            - 180.0;
        assert!(turn.abs() < 2.0, "{turn}");
    }
}

#[test]
fn minutes_of_faint_sound_are_one_event_with_the_level_of_all_of_it() {
    // On 16 channels, no tile holds over 66 s at this rate.
    let mut audio = Scene::noise(NoiseKind::White, 8000.0, 16, 300.0, 7).unwrap().audio().unwrap();
    for channel in &mut audio.channels {
        channel[400_000..1_200_000].iter_mut().for_each(|sample| *sample *= 2.0);
        channel[1_200_000..2_000_000].iter_mut().for_each(|sample| *sample *= 4.0);
    }
    let mut options =
        DetectOptions { duration: Some(Span { low: 100.0, high: 900.0 }), ..Default::default() };
    options.calibration.full_scale = Some(170.0);
    let [event] = &detect(&audio, &options)[..] else { panic!("it is not one event") };
    assert!((event.start_s - 50.0).abs() < 3.0 && (event.end_s - 250.0).abs() < 3.0, "{event:?}");
    assert!((event.level_db.unwrap() - 140.0).abs() < 0.3, "{event:?}");
}
