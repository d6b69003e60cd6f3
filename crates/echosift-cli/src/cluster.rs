//! `echosift cluster`.

use std::io::{self, BufWriter};
use std::path::PathBuf;

use echosift::io::{TableFormat, TableWriter};
use echosift::tables::{ClusterOptions, Clustered, cluster};

use crate::force::Force;
use crate::table::standard_format;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Sort events into kinds of sound, with no labels";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Example:\n  echosift cluster events.csv -o kinds.csv")]
pub struct Args {
    /// Event tables in any format, or folders with a table for each recording
    #[arg(required = true, value_name = "EVENTS")]
    tables: Vec<PathBuf>,

    /// The same table with a column `kind`: .csv, .tsv, .txt (Raven), .jsonl or .parquet
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    #[command(flatten)]
    force: Force,

    #[command(flatten)]
    options: ClusterOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let target = args.output.map(|path| args.force.at(path));
    target.iter().try_for_each(|target| Clustered::check(target, &args.tables, &args.options))?;
    let mut clustered = cluster(&args.tables, &args.options, terminal)?;
    match target {
        Some(target) => terminal.note(&clustered.save(target, terminal)?.to_string()),
        None => clustered.print(BufWriter::new(io::stdout()), standard_format(), terminal)?,
    }
    terminal.clear();
    let (columns, rows) = clustered.profiles();
    let mut table = TableWriter::new(Vec::new(), TableFormat::Aligned, columns)?;
    rows.iter().try_for_each(|row| table.write(row))?;
    terminal.note(String::from_utf8(table.finish()?)?.trim_end());
    Ok(())
}
