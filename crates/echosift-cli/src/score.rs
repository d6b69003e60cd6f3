//! `echosift score`: events against annotations.

use std::io::{self, Write};
use std::path::PathBuf;

use echosift::Result;
use echosift::io::{Column, Kind, ReadOptions};
use echosift::score::{Score, ScoreOptions, TableFiles, Threshold, score_files};
use serde_json::Value;

use crate::force::Force;
use crate::table::TableOutput;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Compare events with annotations, by event and by sample";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:\n  echosift score events.csv truth.csv\n  \
    echosift score events.csv truth.csv --tolerance 0.5 --dont-care possible --effort effort.csv")]
pub struct Args {
    #[command(flatten)]
    files: TableFiles,

    /// Print one JSON object, not a table.
    #[arg(long)]
    json: bool,

    /// Write the precision, recall and false alarms an hour at each threshold on the score.
    #[arg(long, value_name = "TABLE")]
    curve: Option<PathBuf>,

    #[command(flatten)]
    force: Force,

    /// The sample rate of recordings that state none.
    #[arg(long, value_name = "HZ")]
    rate: Option<f64>,

    #[command(flatten, next_help_heading = "Matching")]
    options: ScoreOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let reading = ReadOptions { rate: args.rate, ..ReadOptions::default() };
    reading.validate().map_err(echosift::Error::Usage)?;
    let score = score_files(&args.files, &args.options, &reading, terminal)?;
    if let Some(path) = &args.curve {
        let TableFiles { events, truth, effort, .. } = &args.files;
        let names = ["score", "precision", "recall", "false_alarms_per_hour"];
        let columns = names.map(|name| Column::new(name, Kind::Number));
        let inputs = [events, truth].into_iter().chain(effort);
        let target = args.force.at(path).holding("a curve");
        write_curve(TableOutput::file(target, inputs, columns.into())?, &score.curve)?;
    }
    if args.json {
        writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&score)?)?;
        return Ok(());
    }
    print_table(&score)
}

fn write_curve(mut table: TableOutput, curve: &[Threshold]) -> Result<()> {
    for row in curve {
        let values = [row.score, Some(row.precision), row.recall, row.false_alarms_per_hour];
        table.write(&values.map(Into::into))?;
    }
    table.finish()
}

/// One row a measure, under the names that `--json` uses.
fn print_table(score: &Score) -> anyhow::Result<()> {
    let columns = vec![Column::new("measure", Kind::Text), Column::new("value", Kind::Number)];
    let mut table = TableOutput::standard(columns)?;
    for (name, value) in serde_json::to_value(score)?.as_object().into_iter().flatten() {
        match value {
            Value::Object(parts) => parts.iter().try_for_each(|(part, value)| {
                table.write(&[format!("{name}.{part}").as_str().into(), value.as_f64().into()])
            })?,
            _ => table.write(&[name.as_str().into(), value.as_f64().into()])?,
        }
    }
    Ok(table.finish()?)
}
