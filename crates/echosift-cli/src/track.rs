//! `echosift track`.

use echosift::survey::Task;
use echosift::track::TrackOptions;

use crate::survey;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Follow sources in bearing, or a sonar's targets in range";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift track towed.wav --array line.csv -o bearings.csv
  echosift track pings.wav --replica pulse.wav --ping-interval 3 --speeds=-15:15")]
pub struct Args {
    #[command(flatten)]
    survey: survey::Args,

    #[command(flatten)]
    options: TrackOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    survey::run(args.survey, Task::Track { options: args.options.into() }, terminal)
}
