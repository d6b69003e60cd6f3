//! `echosift plot`.

use std::path::PathBuf;

use echosift_report::{Boxes, ImageFormat, PlotOptions, Sound, plot};

use crate::InputsFailed;
use crate::force::Force;
use crate::terminal::Terminal;

pub const PURPOSE: &str =
    "Draw a spectrogram, a waveform with its states, echoes, LOFAR, DEMON or a long-term average";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift plot call.wav --events calls.csv --band 0:400 --start 90 --end 150 -o calls.png
  echosift plot array.npy --rate 1e6 --kind waveform --method ga-hmm -o states.svg
  echosift plot ping.wav --replica pulse.wav --method cfar -o echoes.png
  echosift plot ship.flac --kind demon -o propeller.png
  echosift plot deployment/ --log-frequency -o month.png")]
pub struct Args {
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The figure to write: .png or .svg
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    force: Force,

    #[command(flatten)]
    options: PlotOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    ImageFormat::of(&args.output)?;
    let figure = plot(Sound::Files(&args.inputs), &Boxes::default(), &args.options, terminal)?;
    figure.save(args.force.at(&args.output))?;
    if terminal.saw_failure() { Err(InputsFailed.into()) } else { Ok(()) }
}
