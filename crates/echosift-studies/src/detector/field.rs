//! The detector on the field sets: real recordings in which people have marked the calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use echosift::Span;
use echosift::detect::DetectOptions;
use echosift::io::{self, Audio, Effort, Event};
use echosift::score::{ScoreOptions, Tables, score};
use rayon::prelude::*;

use super::baselines::{self, NAMES, Trace};
use super::{detect, named, recordings};

#[derive(clap::Args)]
pub struct Args {
    /// A folder whose subfolders each hold recordings, truth.csv, set.json and perhaps effort.csv.
    data: PathBuf,
    /// Leave out the usual detectors, which take most of the time.
    #[arg(long)]
    alone: bool,
}

/// A set's set.json.
#[derive(serde::Deserialize)]
struct Description {
    band: Span,
    duration: Span,
    /// The least overlap in time (IoU) of a hit.
    overlap: f64,
}

struct Set {
    description: Description,
    recordings: Vec<(String, Arc<Audio>)>,
    truth: Vec<Event>,
    effort: Option<Vec<Effort>>,
}

impl Set {
    fn read(folder: &Path) -> anyhow::Result<Self> {
        let effort = folder.join("effort.csv");
        Ok(Self {
            description: serde_json::from_slice(&std::fs::read(folder.join("set.json"))?)?,
            recordings: recordings(folder)?,
            truth: io::read_events(folder.join("truth.csv"))?,
            effort: effort.exists().then(|| io::read_effort(effort)).transpose()?,
        })
    }

    /// Average precision, matched one to one: a second event on a call is a false alarm.
    fn precision(&self, events: impl IntoIterator<Item = Vec<Event>>) -> anyhow::Result<f64> {
        let each = self.recordings.iter().zip(events);
        let events: Vec<Event> = each.flat_map(|((name, _), found)| named(found, name)).collect();
        let (truth, effort) = (&self.truth, self.effort.as_deref());
        let rule = ScoreOptions {
            min_overlap: self.description.overlap,
            dont_care: vec!["possible".into()],
            ..ScoreOptions::default()
        };
        let result = score(&Tables { events: &events, truth, effort, recordings: &[] }, &rule)?;
        Ok(result.average_precision.unwrap_or(0.0))
    }

    fn echosift(&self, hints: bool) -> anyhow::Result<f64> {
        let options = DetectOptions {
            band: hints.then_some(self.description.band),
            duration: hints.then_some(self.description.duration),
            false_alarms_per_hour: 100.0,
            ..Default::default()
        };
        let events = self.recordings.par_iter().map(|(_, audio)| detect(audio, &options));
        self.precision(events.collect::<anyhow::Result<Vec<_>>>()?)
    }

    /// Each usual detector at the frame length and threshold that score best on this very set, as
    /// an expert with the answers would tune it.
    fn usual(&self) -> anyhow::Result<[f64; 3]> {
        let Description { band, duration, .. } = self.description;
        let usual_s = (duration.low * duration.high).sqrt();
        let mut best = [0.0f64; 3];
        for frame_s in [usual_s / 4.0, usual_s / 12.0] {
            let traces = |(_, audio): &(String, Arc<Audio>)| {
                let frame = 4 * (frame_s * audio.rate / 4.0).round() as usize;
                baselines::traces(audio, band, frame, 125.0 * frame_s)
            };
            let traces: Vec<[Trace; 3]> = self.recordings.par_iter().map(traces).collect();
            for (index, best) in best.iter_mut().enumerate() {
                let own = || traces.iter().map(|traces| &traces[index]);
                let peaks = own().map(|trace| trace.peaks(usual_s, usual_s));
                *best = best.max(self.precision(peaks)?);
                let smoothing_s = usual_s / 4.0;
                let mut all: Vec<f64> = own().flat_map(|trace| trace.smooth(smoothing_s)).collect();
                all.sort_by(f64::total_cmp);
                for percentile in [40, 50, 60, 70, 80, 90, 95, 98] {
                    let runs = own().map(|trace| {
                        let mut events = trace.runs(smoothing_s, all[all.len() * percentile / 100]);
                        let lengths = duration.low / 2.0..=duration.high * 2.0;
                        events.retain(|event| lengths.contains(&(event.end_s - event.start_s)));
                        events
                    });
                    *best = best.max(self.precision(runs)?);
                }
            }
        }
        Ok(best)
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let folders = args.data.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut folders: Vec<PathBuf> = folders.collect::<anyhow::Result<_>>()?;
    folders.retain(|folder| folder.join("set.json").exists());
    folders.sort();
    anyhow::ensure!(!folders.is_empty(), "no folder in {} has a set.json", args.data.display());

    let usual = if args.alone { &[][..] } else { &[NAMES[0], NAMES[1], NAMES[2], "Best of these"] };
    let titles = [&["echosift, both hints", "echosift, none"], usual].concat();
    println!("| Set | {} |\n|---|{}", titles.join(" | "), "---|".repeat(titles.len()));
    let print = |name: &str, row: &[f64]| {
        let cells: Vec<String> = row.iter().map(|value| format!("{value:.3}")).collect();
        println!("| {name} | {} |", cells.join(" | "));
    };
    let mut means = vec![0.0; titles.len()];
    for folder in &folders {
        let set = Set::read(folder)?;
        let mut row = vec![set.echosift(true)?, set.echosift(false)?];
        if !args.alone {
            let usual = set.usual()?;
            row.extend(usual.into_iter().chain([usual.into_iter().fold(0.0, f64::max)]));
        }
        print(&folder.file_name().unwrap_or_default().to_string_lossy(), &row);
        means.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / folders.len() as f64);
    }
    print("Mean", &means);
    Ok(())
}
