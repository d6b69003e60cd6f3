//! `echosift classify`.

use std::path::PathBuf;

use echosift::recognize::ClassifyOptions;
use echosift::survey::Task;

use crate::survey;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Name the source of recordings with a trained model";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(
    after_help = "Example:\n  echosift classify ships.model passages/ --segment 10 -o labels.csv"
)]
pub struct Args {
    /// A model from `echosift train`
    model: PathBuf,

    #[command(flatten)]
    survey: survey::Args,

    #[command(flatten)]
    options: ClassifyOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    survey::run(args.survey, Task::Classify { model: args.model, options: args.options }, terminal)
}
