//! The figures of docs/detector.md.

mod added;
mod baselines;
mod field;
mod simulated;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use echosift::Silent;
use echosift::detect::{DetectOptions, detect_audio};
use echosift::io::{self, Audio, Event, ReadOptions};

/// Measure the default detector.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    part: Part,

    /// The seed of the simulations. The detector was tuned on seeds below 100.
    #[arg(long, global = true, default_value_t = 1000)]
    seed: u64,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Average precision on every annotated set, beside three usual detectors tuned to each.
    Field(field::Args),
    /// Records of 150 samples, with a pulse and without.
    Short {
        /// Records for each row.
        #[arg(long, default_value_t = 1000)]
        trials: u64,
    },
    /// False alarms in four kinds of noise.
    Noise(simulated::NoiseArgs),
    /// Bearings and delays on a simulated array.
    Array,
    /// Average precision on the right whale recordings, beside three usual detectors.
    RightWhale {
        /// The folder of real recordings.
        data: PathBuf,
    },
    /// Simulated sounds in real backgrounds, beside three usual detectors.
    Added(added::Args),
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    match &args.part {
        Part::Field(field) => field::run(field),
        Part::Short { trials } => simulated::short(*trials, args.seed),
        Part::Noise(noise) => simulated::noise(noise, args.seed),
        Part::Array => simulated::array(args.seed),
        Part::RightWhale { data } => added::right_whale(data, args.seed),
        Part::Added(added) => added::run(added, args.seed),
    }
}

fn detect(audio: &Audio, options: &DetectOptions) -> anyhow::Result<Vec<Event>> {
    Ok(detect_audio(audio, options, &Silent)?)
}

/// The first channel of each recording in a folder, with its name.
fn recordings(folder: &Path) -> anyhow::Result<Vec<(String, Arc<Audio>)>> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "wav" || ending == "flac"));
    paths.sort();
    let read = |path: &PathBuf| {
        let mut audio = io::read(path, &ReadOptions::default())?;
        audio.channels.truncate(1);
        Ok((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), Arc::new(audio)))
    };
    paths.iter().map(read).collect()
}

fn named(events: Vec<Event>, file: &str) -> impl Iterator<Item = Event> {
    events.into_iter().map(move |event| Event { file: file.into(), ..event })
}

/// The time in both events.
fn shared_s(a: &Event, b: &Event) -> f64 {
    (a.end_s.min(b.end_s) - a.start_s.max(b.start_s)).max(0.0)
}
