//! The detector on simulated noise: short records, false alarms, and an array.

use std::io::Write;

use echosift::detect::DetectOptions;
use echosift::io::Event;
use echosift::score::{Extent, ScoreOptions, Tables, score};
use echosift::simulate::{CallsOptions, Kind, NoiseKind, PulseOptions, Scene};
use echosift::{Span, generator, subseed};
use rand::RngExt;
use rayon::prelude::*;

use super::{detect, shared_s};

pub fn short(trials: u64, seed: u64) -> anyhow::Result<()> {
    println!("| Channels | SNR | Recall | False alarm rate | Records of noise with an event |");
    println!("|---|---|---|---|---|");
    for (name, channels, snr, random_phases) in [
        ("30, aligned", 30, -6.0, false),
        ("30, unrelated phases", 30, -2.0, true),
        ("1", 1, 8.0, false),
    ] {
        let trial = |index: u64| -> anyhow::Result<[f64; 3]> {
            let seed = subseed(subseed(seed, snr as i64 as u64), index);
            let mut random = generator(seed, 0);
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
            let scene = pulse.scene()?;
            let events = detect(&scene.audio()?, &DetectOptions::default())?;
            let recordings = [Extent { seconds: 0.3, channels, ..Extent::default() }];
            let tables = Tables {
                events: &events,
                truth: &scene.truth,
                recordings: &recordings,
                effort: None,
            };
            let found = score(&tables, &ScoreOptions::default())?.by_sample;
            let noise = PulseOptions { pulse_samples: 0, ..pulse }.scene()?.audio()?;
            let fired = !detect(&noise, &DetectOptions::default())?.is_empty();
            Ok([
                found.recall.unwrap_or(0.0),
                found.false_alarm_rate.unwrap_or(0.0),
                f64::from(fired),
            ])
        };
        let results = (0..trials).into_par_iter().map(trial).collect::<anyhow::Result<Vec<_>>>()?;
        let [recall, false_rate, fired] = [0, 1, 2]
            .map(|column| results.iter().map(|row| row[column]).sum::<f64>() / trials as f64);
        println!("| {name} | {snr:+} dB | {recall:.3} | {false_rate:.3} | {fired:.3} |");
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct NoiseArgs {
    /// Hours of each kind of noise, in recordings of half an hour at most.
    #[arg(long, default_value_t = 20.0)]
    hours: f64,
    #[arg(long, default_value_t = 2000.0)]
    rate: f64,
    #[arg(long, default_value_t = 1)]
    channels: usize,
    #[arg(long)]
    band: Option<Span>,
    #[arg(long)]
    duration: Option<Span>,
    #[arg(long, value_enum, value_delimiter = ',', default_value = "white,pink,drifting,tonal")]
    kinds: Vec<NoiseKind>,
    /// The false alarms an hour to ask for.
    #[arg(long, value_delimiter = ',', default_value = "1,100")]
    asked: Vec<f64>,
}

pub fn noise(args: &NoiseArgs, seed: u64) -> anyhow::Result<()> {
    println!("| Noise | Asked for, an hour | Events | Events an hour |\n|---|---|---|---|");
    let recordings = (2.0 * args.hours).ceil();
    for &kind in &args.kinds {
        let mut counts = vec![0; args.asked.len()];
        for index in 0..recordings as u64 {
            let seed = subseed(subseed(seed, kind as u64), index);
            let audio = Scene::noise(
                kind,
                args.rate,
                args.channels,
                3600.0 * args.hours / recordings,
                seed,
            )?
            .audio()?;
            for (count, &false_alarms_per_hour) in counts.iter_mut().zip(&args.asked) {
                let (band, duration) = (args.band, args.duration);
                *count += detect(
                    &audio,
                    &DetectOptions { false_alarms_per_hour, band, duration, ..Default::default() },
                )?
                .len();
            }
        }
        for (count, asked) in counts.iter().zip(&args.asked) {
            println!("| {kind:?} | {asked} | {count} | {:.2} |", *count as f64 / args.hours);
        }
    }
    Ok(())
}

pub fn array(seed: u64) -> anyhow::Result<()> {
    println!(
        "| Sound | SNR on a channel | Found | Bearing error: median, worst | Delay error: median |"
    );
    println!("|---|---|---|---|---|");
    for (kind, snr) in [
        (Kind::Tone, 20.0),
        (Kind::Sweep, -5.0),
        (Kind::Call, 0.0),
        (Kind::Click, 20.0),
        (Kind::Knock, 20.0),
    ] {
        let (band, count) = (Some(Span { low: 1000.0, high: 3200.0 }), Some(20));
        let scene = CallsOptions {
            kinds: vec![kind],
            channels: 8,
            snr,
            band,
            count,
            seed,
            ..Default::default()
        }
        .scene()?;
        let mut geometry = tempfile::NamedTempFile::new()?;
        writeln!(geometry, "channel,x_m,y_m,z_m")?;
        for (channel, [x, y, z]) in (1..).zip(&scene.positions) {
            writeln!(geometry, "{channel},{x},{y},{z}")?;
        }
        let events = detect(
            &scene.audio()?,
            &DetectOptions { array: Some(geometry.path().into()), ..Default::default() },
        )?;
        let (mut bearings, mut delays) = (Vec::new(), Vec::new());
        for truth in &scene.truth {
            let on_it = events.iter().filter(|event| shared_s(event, truth) > 0.0);
            let Some(event) =
                on_it.max_by(|a, b| shared_s(a, truth).total_cmp(&shared_s(b, truth)))
            else {
                continue;
            };
            let turn = event
                .bearing_deg
                .zip(truth.bearing_deg)
                .map_or(180.0, |(found, right)| found - right);
            bearings.push(((turn + 180.0).rem_euclid(360.0) - 180.0).abs());
            let from_first = |event: &Event, channel: usize| {
                Some((*event.delays_s.get(channel)?)? - event.delays_s[0]?)
            };
            let error =
                |channel| Some((from_first(event, channel)? - from_first(truth, channel)?).abs());
            delays.extend((1..8).map(|channel| error(channel).unwrap_or(f64::INFINITY)));
        }
        let [bearings, delays] = [bearings, delays].map(|mut errors| {
            errors.sort_by(f64::total_cmp);
            errors
        });
        let at = |errors: &[f64], index: usize| errors.get(index).copied().unwrap_or(f64::NAN);
        println!(
            "| {} | {snr:+} dB | {} of {} | {:.2}°, {:.2}° | {:.1} µs |",
            kind.label(),
            bearings.len(),
            scene.truth.len(),
            at(&bearings, bearings.len() / 2),
            at(&bearings, bearings.len().saturating_sub(1)),
            1e6 * at(&delays, delays.len() / 2),
        );
    }
    Ok(())
}
