//! `echosift simulate`: recordings whose truth is known.

use std::path::PathBuf;

use echosift::simulate::fleet::{Fleet, FleetOptions};
use echosift::simulate::{
    CallsOptions, DeploymentOptions, PulseOptions, SourcesOptions, TankOptions, TargetsOptions,
    TrafficOptions,
};

use crate::force::Force;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Make a recording whose truth is known";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Example:\n  echosift simulate calls -o scene.wav --snr 6 --noise pink")]
pub struct Args {
    #[command(subcommand)]
    scene: Scene,

    #[command(flatten)]
    force: Force,
}

#[derive(clap::Subcommand)]
enum Scene {
    /// A moored recorder's folder: a minute of each hour, with whales, fish and knocks.
    #[command(after_help = "Example:\n  echosift simulate deployment -o deployment\n  \
        echosift detect deployment --like deployment/one-call.csv -o found.csv")]
    Deployment {
        /// The folder to write.
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,

        #[command(flatten)]
        options: DeploymentOptions,
    },
    /// The detection paper's passive scene: a short sine pulse in white noise, on 30 channels.
    #[command(after_help = "Example:\n  echosift simulate pulse -o pulse.wav --snr 8")]
    Pulse(Job<PulseOptions>),
    /// The detection paper's active scene: a chirp's echoes from a shell, on two hydrophones.
    #[command(after_help = "Example:\n  echosift simulate tank -o tank.wav\n  \
        echosift detect tank.wav --replica tank.replica.wav --method cfar")]
    Tank(Job<TankOptions>),
    /// Tones, sweeps, calls, clicks, knocks and pulse trains, in noise or in your own recording.
    #[command(
        after_help = "Examples:\n  echosift simulate calls -o array.wav --channels 8 --bearing 40\n  \
        echosift simulate calls -o test.wav --background sea.flac --kinds sweep --band 50:350"
    )]
    Calls(Job<CallsOptions>),
    /// Vessels that pass a hydrophone, among wind, rain, calls and choruses.
    #[command(
        after_help = "Example:\n  echosift simulate traffic -o sea.wav --seconds 7200 --passages 5\n  \
        echosift passages sea.wav"
    )]
    Traffic(Job<TrafficOptions>),
    /// Sources that move in bearing past an array.
    #[command(after_help = "Example:\n  echosift simulate sources -o towed.wav\n  \
        echosift track towed.wav --array towed.geometry.csv")]
    Sources(Job<SourcesOptions>),
    /// A sonar's pings, with moving targets in reverberation.
    #[command(after_help = "Example:\n  echosift simulate targets -o pings.wav\n  \
        echosift track pings.wav --replica pings.replica.wav --ping-interval 2")]
    Targets(Job<TargetsOptions>),
    /// Labelled recordings of ships, with a manifest that names each vessel. The default is the
    /// size of the recognition paper's data, and takes 800 MB.
    #[command(after_help = "Example:\n  \
        echosift simulate fleet -o fleet --classes 4 --recordings 20 --seconds 10\n  \
        echosift evaluate fleet/manifest.csv")]
    Fleet {
        /// The folder to write.
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,

        #[command(flatten)]
        options: FleetOptions,
    },
}

#[derive(clap::Args)]
struct Job<Options: clap::Args> {
    /// A .wav or .npy file, which gets NAME.truth.csv beside it, or a folder.
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let written = match args.scene {
        Scene::Deployment { output, options } => options.write(args.force.at(output), terminal),
        Scene::Pulse(job) => {
            job.options.scene()?.save(args.force.at(job.output), "pulse", &[], terminal)
        }
        Scene::Tank(job) => {
            job.options.scene()?.save(args.force.at(job.output), "tank", &[], terminal)
        }
        Scene::Calls(Job { output, options }) => {
            options.scene()?.save(args.force.at(output), "calls", &options.files(), terminal)
        }
        Scene::Traffic(job) => {
            job.options.scene()?.save(args.force.at(job.output), "traffic", &[], terminal)
        }
        Scene::Sources(job) => {
            job.options.scene()?.save(args.force.at(job.output), "sources", &[], terminal)
        }
        Scene::Targets(job) => {
            job.options.scene()?.save(args.force.at(job.output), "targets", &[], terminal)
        }
        Scene::Fleet { output, options } => Fleet::new(&options)?
            .write(args.force.at(output), terminal)
            .map(|manifest| vec![manifest]),
    }?;
    written.iter().for_each(|path| terminal.note(&format!("wrote {}", path.display())));
    Ok(())
}
