//! `echosift passages`.

use echosift::passages::PassagesOptions;
use echosift::survey::Task;

use crate::survey;
use crate::terminal::Terminal;

pub const PURPOSE: &str =
    "Find each vessel's passage, with its closest approach, lines and propeller";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift passages deployment/ --sensitivity -165 -o ships.csv
  echosift passages deployment/ --model ships.model -o ships.csv")]
pub struct Args {
    #[command(flatten)]
    survey: survey::Args,

    #[command(flatten)]
    options: PassagesOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    survey::run(args.survey, Task::Passages { options: args.options }, terminal)
}
