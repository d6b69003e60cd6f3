//! `echosift summary`.

use std::path::PathBuf;

use echosift::tables::{SummaryOptions, summary};

use crate::force::Force;
use crate::table::TableOutput;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Count events by hour or day and by label, against the time searched";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift summary calls.csv --by day -o daily.csv
  echosift summary calls.csv --by hour-of-day --time-zone America/Halifax")]
pub struct Args {
    /// Event tables in any format, or folders with a table for each recording
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<PathBuf>,

    /// The table to write: .csv, .tsv, .jsonl or .parquet
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    #[command(flatten)]
    force: Force,

    #[command(flatten)]
    options: SummaryOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let presence = summary(&args.tables, &args.options, terminal)?;
    terminal.clear();
    if let Some(path) = &args.output {
        return Ok(presence.save(args.force.at(path))?);
    }
    let mut table = TableOutput::standard(presence.columns())?;
    presence.rows().try_for_each(|row| table.write(&row))?;
    Ok(table.finish()?)
}
