//! `echosift convert`.

use std::path::PathBuf;

use echosift::tables::{ConvertOptions, convert};

use crate::force::Force;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Join event tables, and write them in any format";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift convert calls.csv -o calls.selections.txt
  echosift convert north.csv south.csv -o both.parquet
  echosift convert selections/ --audio deployment/ -o annotations.csv")]
pub struct Args {
    /// Event tables in any format, or folders with a table for each recording
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<PathBuf>,

    /// The table to write: .csv, .tsv, .txt (Raven), .labels.txt (Audacity), .jsonl or .parquet
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    force: Force,

    #[command(flatten)]
    options: ConvertOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let converted = convert(&args.tables, args.force.at(&args.output), &args.options, terminal)?;
    terminal.clear();
    terminal.note(&converted.to_string());
    Ok(())
}
