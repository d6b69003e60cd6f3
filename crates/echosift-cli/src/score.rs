//! `echosift score`: events against annotations.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use echosift::io::{Column, Error, Kind, Output, ReadOptions, TableFormat, TableWriter};
use echosift::score::{Score, ScoreOptions, TableFiles, Threshold, score_files};
use serde_json::Value;

use crate::terminal::Terminal;

/// Compare events with annotations, by event and by sample.
#[derive(clap::Args)]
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
        let format = TableFormat::of(path).map_err(|e| echosift::Error::Usage(e.to_string()))?;
        let TableFiles { events, truth, effort, .. } = &args.files;
        let mut output = Output::create(path, [events, truth].into_iter().chain(effort))?;
        write_curve(&mut output, format, &score.curve).map_err(|e| Error::system(path, e))?;
        output.finish()?;
    }
    if args.json {
        writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&score)?)?;
        return Ok(());
    }
    Ok(print_table(&score)?)
}

fn write_curve(output: &mut Output, format: TableFormat, curve: &[Threshold]) -> io::Result<()> {
    let names = ["score", "precision", "recall", "false_alarms_per_hour"];
    let columns = names.map(|name| Column::new(name, Kind::Number));
    let mut table = TableWriter::new(output, format, columns.into())?;
    for row in curve {
        let values = [row.score, Some(row.precision), row.recall, row.false_alarms_per_hour];
        table.write(&values.map(Into::into))?;
    }
    table.finish().map(drop)
}

/// One row a measure, under the names that `--json` uses.
fn print_table(score: &Score) -> io::Result<()> {
    let format = if io::stdout().is_terminal() { TableFormat::Aligned } else { TableFormat::Csv };
    let columns = vec![Column::new("measure", Kind::Text), Column::new("value", Kind::Number)];
    let mut table = TableWriter::new(io::stdout().lock(), format, columns)?;
    for (name, value) in serde_json::to_value(score)?.as_object().into_iter().flatten() {
        match value {
            Value::Object(parts) => parts.iter().try_for_each(|(part, value)| {
                table.write(&[format!("{name}.{part}").as_str().into(), value.as_f64().into()])
            })?,
            _ => table.write(&[name.as_str().into(), value.as_f64().into()])?,
        }
    }
    table.finish().map(drop)
}
