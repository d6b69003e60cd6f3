//! The detector on real recordings: their own annotated calls, and simulated sounds added to them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use echosift::detect::DetectOptions;
use echosift::io::{self, Audio, Event};
use echosift::score::{Duplicates, Rule, ScoreOptions, Tables, score};
use echosift::simulate::{Background, Kind, NoiseKind, Scene};
use echosift::{Span, generator, subseed};
use rand::RngExt;

use super::baselines::{self, NAMES, Settings};
use super::{detect, named, recordings, shared_s};

fn average_precision(
    events: &[Event],
    truth: &[Event],
    rule: &ScoreOptions,
) -> anyhow::Result<f64> {
    Ok(score(&Tables { events, truth, ..Tables::default() }, rule)?
        .average_precision
        .unwrap_or(0.0))
}

/// The copies of the right whale recordings that are scored besides the recordings themselves. Each
/// starts up to a second later, so that its frames fall elsewhere.
const SHIFTS: usize = 12;

pub fn right_whale(data: &Path, seed: u64) -> anyhow::Result<()> {
    let (folder, band) = (data.join("right-whale"), Span { low: 50.0, high: 350.0 });
    let duration = Some(Span { low: 0.5, high: 3.0 });
    let options = DetectOptions {
        band: Some(band),
        duration,
        false_alarms_per_hour: 100.0,
        ..Default::default()
    };
    // The annotations are truncated to whole seconds.
    let rule = ScoreOptions {
        rule: Rule::Midpoint,
        tolerance: 1.5,
        duplicates: Duplicates::Ignore,
        dont_care: vec!["possible".into()],
        ..ScoreOptions::default()
    };
    let (recordings, truth) = (recordings(&folder)?, io::read_events(folder.join("truth.csv"))?);
    let precisions = |skipped_s: f64| -> anyhow::Result<Vec<f64>> {
        let mut tables: [Vec<Event>; 4] = Default::default();
        for (name, audio) in &recordings {
            let audio = audio.excerpt((skipped_s * audio.rate) as usize..audio.frames());
            let settings = Settings { band, frame: 512, length_s: 0.77, spacing_s: 2.0 };
            let found =
                [detect(&audio, &options)?].into_iter().chain(baselines::detect(&audio, settings));
            for (table, events) in tables.iter_mut().zip(found) {
                table.extend(named(events, name).map(|event| Event {
                    start_s: event.start_s + skipped_s,
                    end_s: event.end_s + skipped_s,
                    ..event
                }));
            }
        }
        tables.iter().map(|events| average_precision(events, &truth, &rule)).collect()
    };
    let mut random = generator(seed, 0);
    let shifted =
        (0..SHIFTS).map(|_| precisions(random.random())).collect::<anyhow::Result<Vec<_>>>()?;
    println!(
        "| Detector | As recorded | Shifted: mean | Least | Greatest |\n|---|---|---|---|---|"
    );
    for ((index, name), plain) in
        ["echosift"].iter().chain(&NAMES).enumerate().zip(precisions(0.0)?)
    {
        let own = || shifted.iter().map(|precisions| precisions[index]);
        let mean = own().sum::<f64>() / SHIFTS as f64;
        let (least, greatest) = (own().fold(1.0, f64::min), own().fold(0.0, f64::max));
        println!("| {name} | {plain:.2} | {mean:.2} | {least:.2} | {greatest:.2} |");
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Args {
    /// The folder of real recordings.
    data: PathBuf,
    /// The folders in it whose recordings are the backgrounds. They must share one rate.
    #[arg(long, value_delimiter = ',', default_value = "right-whale,humpback,minke")]
    sets: Vec<String>,
    /// The band in which sounds are added.
    #[arg(long, default_value = "100:600")]
    band: Span,
    /// The time for each sound.
    #[arg(long, default_value_t = 10.0)]
    slot: f64,
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "tone,sweep,call,click,knock,train"
    )]
    kinds: Vec<Kind>,
    /// Use half an hour of simulated pink noise in place of the recordings.
    #[arg(long)]
    noise: bool,
    /// Leave out the baselines, which take most of the time.
    #[arg(long)]
    alone: bool,
}

/// The energies of the sounds over the background's spectral density, in dB.
const ENERGIES: Span = Span { low: 12.0, high: 30.0 };

/// A recording with sounds added. The truth's `score` holds each sound's energy.
struct Trial {
    name: String,
    audio: Audio,
    truth: Vec<Event>,
}

fn trials(
    backgrounds: &[(String, Arc<Audio>)],
    args: &Args,
    kind: Kind,
    energies: Span,
    seed: u64,
) -> anyhow::Result<Vec<Trial>> {
    let trial = |(index, (name, background)): (usize, &(String, Arc<Audio>))| {
        let mut scene = Scene::new(Background::Memory(background.clone()))?;
        let mut random = generator(subseed(seed, kind as u64), index as u64);
        for slot in 0..(background.seconds() / args.slot) as usize {
            let mut sound =
                kind.draw(args.band, args.slot * random.random_range(0.06..0.2), &mut random);
            sound.start_s = args.slot * (slot as f64 + random.random_range(0.2..0.6));
            let energy = energies.low + energies.width() * random.random::<f64>();
            let cells =
                sound.pulses as f64 * sound.duration_s * sound.wave.band(sound.duration_s).width();
            sound.snr_db = energy - 10.0 * cells.log10();
            scene.add(&sound)?;
            scene.truth[slot].score = Some(energy);
        }
        Ok(Trial {
            name: name.clone(),
            audio: scene.audio()?,
            truth: named(scene.truth, name).collect(),
        })
    };
    backgrounds.iter().enumerate().map(trial).collect()
}

/// The events of a trial that share time and band with a sound.
fn on<'a>(events: &'a [Event], sound: &Event) -> Vec<&'a Event> {
    let meets = |event: &&Event| {
        event.file == sound.file && event.low_hz < sound.high_hz && event.high_hz > sound.low_hz
    };
    events.iter().filter(meets).filter(|event| shared_s(event, sound) > 0.0).collect()
}

fn detect_all(trials: &[Trial], options: &DetectOptions) -> anyhow::Result<Vec<Event>> {
    let each = trials
        .iter()
        .map(|trial| Ok(named(detect(&trial.audio, options)?, &trial.name).collect::<Vec<_>>()));
    Ok(each.collect::<anyhow::Result<Vec<_>>>()?.concat())
}

/// Each baseline's average precision at the frame length that suits it best.
fn best_baselines(
    trials: &[Trial],
    truth: &[Event],
    band: Span,
    length_s: f64,
    rule: &ScoreOptions,
) -> anyhow::Result<[f64; 3]> {
    let rate = trials[0].audio.rate;
    let longest = ((2.0 * length_s * rate) as usize).next_power_of_two().min(1 << 14);
    let frames = (3..=longest.ilog2())
        .map(|octave| 1 << octave)
        .filter(|&frame| frame as f64 * band.width() >= 2.0 * rate);
    let mut best = [0.0f64; 3];
    for frame in frames {
        let mut tables: [Vec<Event>; 3] = Default::default();
        for trial in trials {
            let settings =
                Settings { band, frame, length_s, spacing_s: (2.0 * length_s).max(0.25) };
            for (table, events) in tables.iter_mut().zip(baselines::detect(&trial.audio, settings))
            {
                table.extend(named(events, &trial.name));
            }
        }
        for (best, events) in best.iter_mut().zip(&tables) {
            *best = best.max(average_precision(events, truth, rule)?);
        }
    }
    Ok(best)
}

pub fn run(args: &Args, seed: u64) -> anyhow::Result<()> {
    let mut backgrounds = Vec::new();
    for set in &args.sets {
        backgrounds.extend(recordings(&args.data.join(set))?);
    }
    // Unbroken song is no background.
    backgrounds.retain(|(name, _)| !name.contains("20090225_231000"));
    if args.noise {
        let noise = Scene::noise(NoiseKind::Pink, 2000.0, 1, 1800.0, seed)?.audio()?;
        backgrounds = vec![("noise".into(), Arc::new(noise))];
    }
    let bare = |(name, audio): &(String, Arc<Audio>)| Trial {
        name: name.clone(),
        audio: (**audio).clone(),
        truth: Vec::new(),
    };
    let bare: Vec<Trial> = backgrounds.iter().map(bare).collect();
    println!(
        "| Sound | With hints | Band only | {} | Limit | Whole, with hints | Whole, with none |",
        NAMES.join(" | ")
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for &kind in &args.kinds {
        let mixed = trials(&backgrounds, args, kind, ENERGIES, seed)?;
        let truth: Vec<Event> = mixed.iter().flat_map(|trial| trial.truth.clone()).collect();
        let mut lengths: Vec<f64> = truth.iter().map(|sound| sound.end_s - sound.start_s).collect();
        lengths.sort_by(f64::total_cmp);
        let duration = Span { low: 0.8 * lengths[0], high: 1.25 * lengths[lengths.len() - 1] };
        let hinted =
            DetectOptions { band: Some(args.band), duration: Some(duration), ..Default::default() };
        let rule = ScoreOptions::default();

        let ranked = |options: &DetectOptions| {
            detect_all(&mixed, &DetectOptions { false_alarms_per_hour: 100.0, ..options.clone() })
        };
        let events = ranked(&hinted)?;
        let with_hints = average_precision(&events, &truth, &rule)?;
        let band_only = average_precision(
            &ranked(&DetectOptions { duration: None, ..hinted.clone() })?,
            &truth,
            &rule,
        )?;
        let others = match args.alone {
            true => [f64::NAN; 3],
            false => best_baselines(&mixed, &truth, args.band, lengths[lengths.len() / 2], &rule)?,
        };

        // With energies spread evenly, the share that is missed puts the limit where half are.
        let missed = truth
            .iter()
            .filter(|sound| !on(&events, sound).iter().any(|event| event.score >= Some(0.0)))
            .count();
        let limit = ENERGIES.low + ENERGIES.width() * missed as f64 / truth.len() as f64;
        let clear = trials(
            &backgrounds,
            args,
            kind,
            Span { low: limit + 6.0, high: limit + 6.0 },
            subseed(seed, 1),
        )?;
        let whole = |options: &DetectOptions| -> anyhow::Result<String> {
            let (events, own) = (detect_all(&clear, options)?, detect_all(&bare, options)?);
            let mut new = events.clone();
            new.retain(|event| !on(&own, event).iter().any(|other| is_same(event, other)));
            let sounds = || clear.iter().flat_map(|trial| &trial.truth);
            let [all, new] = [events, new].map(|events| {
                let right = |sound: &&Event| matches!(on(&events, sound)[..], [event] if overlap(event, sound) >= 0.6);
                sounds().filter(right).count() as f64 / sounds().count() as f64
            });
            Ok(format!("{all:.2} ({new:.2})"))
        };
        // Without `--duration`, a train is meant to come out as its pulses.
        let unhinted =
            if kind == Kind::Train { "-".into() } else { whole(&DetectOptions::default())? };
        println!(
            "| {} | {with_hints:.3} | {band_only:.3} | {} | {limit:.1} dB | {} | {unhinted} |",
            kind.label(),
            others.map(|precision| format!("{precision:.3}")).join(" | "),
            whole(&hinted)?,
        );
    }
    Ok(())
}

/// Whether two events share over half of their time, and of their band.
fn is_same(a: &Event, b: &Event) -> bool {
    let band = |event: &Event| Event {
        start_s: event.low_hz.unwrap_or(0.0),
        end_s: event.high_hz.unwrap_or(0.0),
        ..Event::default()
    };
    overlap(a, b) > 0.5 && overlap(&band(a), &band(b)) > 0.5
}

/// The time in both events, over the time in either.
fn overlap(a: &Event, b: &Event) -> f64 {
    shared_s(a, b) / (a.end_s.max(b.end_s) - a.start_s.min(b.start_s))
}
