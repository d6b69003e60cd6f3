//! `echosift report`.

use std::path::PathBuf;

use echosift_report::{ReportOptions, report};

use crate::force::Force;
use crate::terminal::Terminal;

pub const PURPOSE: &str =
    "Write one file to share, on which to see, hear and judge results. It needs no server";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift report calls.csv -o calls.html
  echosift report selections.txt --audio deployment/ -o selections.html
  echosift report evaluation.json -o evaluation.html")]
pub struct Args {
    /// A table of events or labels, or what `evaluate --json` printed
    results: PathBuf,

    /// The page to write
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,

    #[command(flatten)]
    force: Force,

    #[command(flatten)]
    options: ReportOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let written = report(&args.results, args.force.at(&args.output), &args.options, terminal)?;
    terminal.clear();
    terminal.note(&written.to_string());
    Ok(())
}
