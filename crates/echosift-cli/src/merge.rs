//! `echosift merge`.

use std::path::PathBuf;

use echosift::io::TableFormat;
use echosift::survey::{Destination, merge};
use echosift_report::Statistics;

use crate::force::Force;
use crate::survey::conclude;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Make one table from the shards of a survey";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Example:
  echosift detect deployment/ -o calls.csv --shard 1/2
  echosift detect deployment/ -o calls.csv --shard 2/2
  echosift merge -o calls.csv")]
pub struct Args {
    /// Every shard, in any order [default: those beside OUT]
    #[arg(value_name = "SHARD")]
    shards: Vec<PathBuf>,

    /// The table, in any format that its command writes
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    force: Force,

    /// The table's format, if not by its extension
    #[arg(long, value_enum)]
    format: Option<TableFormat>,

    #[command(flatten, next_help_heading = "For shards of `levels`")]
    statistics: Statistics,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let destination = Destination {
        format: args.format,
        force: args.force.force,
        ..Destination::new(args.output)
    };
    let taken = [&args.shards[..], std::slice::from_ref(&destination.table)].concat();
    args.statistics.check(&taken, destination.force)?;
    let summary = merge(&args.shards, &destination)?;
    let table = destination.table.display();
    anyhow::ensure!(
        summary.analysed_s > 0.0,
        "{table} is not written: no shard analysed any sound"
    );
    args.statistics.save(&summary.levels, &taken, destination.force)?;
    conclude(&summary, Some(destination.table), true, terminal)
}
