//! `echosift classify`.

use std::path::PathBuf;

use echosift::io::{ReadOptions, find_recordings};
use echosift::recognize::{ClassifyOptions, Label, Model};
use echosift::{Error, Progress};
use rayon::prelude::*;

use crate::table::TableOutput;
use crate::terminal::Terminal;

/// Name the source of recordings with a trained model.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  echosift classify ships.model passages/ --segment 10 -o labels.csv"
)]
pub struct Args {
    /// A model from `echosift train`
    model: PathBuf,

    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Write the labels here: .csv, .tsv, .jsonl or .parquet
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    #[command(flatten)]
    options: ClassifyOptions,

    #[command(flatten, next_help_heading = "Reading")]
    read: ReadOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    args.options.validate()?;
    args.read.validate().map_err(Error::Usage)?;
    let model = Model::load(&args.model)?;
    let found = find_recordings(&args.inputs);
    let inputs = found.files.iter().chain([&args.model]);
    let mut table = TableOutput::create(args.output.as_deref(), inputs, Label::columns())?;
    let mut failures: Vec<Error> = found.failures.into_iter().map(Error::from).collect();
    terminal.begin("Classifying", found.files.len() as u64);
    let label = |path: &PathBuf| {
        let labels = model.label_recording(path, &args.read, &args.options, terminal);
        terminal.advance(1);
        labels
    };
    for labels in found.files.par_iter().map(label).collect::<Vec<_>>() {
        match labels {
            Ok(labels) => labels.iter().try_for_each(|label| table.write(&label.cells()))?,
            Err(failure) => failures.push(failure),
        }
    }
    terminal.clear();
    table.finish()?;
    failures.iter().for_each(|failure| terminal.warn(&failure.to_string()));
    anyhow::ensure!(failures.is_empty(), "{} of the inputs could not be read", failures.len());
    Ok(())
}
