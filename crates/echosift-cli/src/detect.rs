//! `echosift detect`.

use echosift::detect::DetectOptions;
use echosift::survey::{ClipOptions, Task};

use crate::terminal::Terminal;
use crate::{states, survey};

pub const PURPOSE: &str = "Find sounds in recordings, with no training";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift detect recording.wav
  echosift detect deployment/ --band 50:350 --duration 0.5:3 -o calls.csv
  echosift detect deployment/ --like one-call.txt -o found.csv
  echosift detect ping.wav --replica pulse.wav --method cfar")]
pub struct Args {
    #[command(flatten)]
    survey: survey::Args,

    #[command(flatten)]
    options: DetectOptions,

    #[command(flatten)]
    clips: ClipOptions,

    #[command(flatten)]
    states: states::Args,
}

pub fn run(mut args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    args.options.arrange_pings(&args.survey.inputs, &mut args.survey.read);
    let survey::Args { inputs, output, read, force, .. } = &args.survey;
    states::save(&args.states, inputs, output.as_deref(), read, &args.options, *force, terminal)?;
    let task = Task::Detect {
        options: args.options.into(),
        clips: ClipOptions { force: force.force, ..args.clips },
    };
    survey::run(args.survey, task, terminal)
}
