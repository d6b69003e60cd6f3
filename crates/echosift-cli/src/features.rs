//! `echosift features`.

use std::path::{Path, PathBuf};

use echosift::io::{
    Cell, Column, Kind, Output, ReadOptions, Recording, Target, find_recordings, name_of, write_npy,
};
use echosift::recognize::{AnalysisOptions, Cepstra, FeatureKind, LineKind, export_features};
use echosift::signal::Frames;
use echosift::{Error, Progress};

use crate::force::Force;
use crate::lines::Lines;
use crate::table::TableOutput;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Export the features of each frame, with the time of its middle";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift features passage.wav --features lpcc -o passage.npy
  echosift features passage.wav --features demon -o demon.csv")]
pub struct Args {
    /// A recording, a folder of them, or - for standard input
    input: PathBuf,

    /// A table (.csv, .tsv, .jsonl, .parquet), or NAME.npy with a row a frame, whose times go to
    /// NAME.times.npy
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    #[command(flatten)]
    force: Force,

    /// The channel to describe, counted from 1
    #[arg(long, value_name = "N", default_value_t = 1)]
    channel: usize,

    /// The kind of feature
    #[arg(long, value_enum, default_value_t)]
    features: Export,

    #[command(flatten)]
    analysis: AnalysisOptions,

    #[command(flatten, next_help_heading = "Reading")]
    read: ReadOptions,
}

/// What can be exported.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Export {
    /// Mel-frequency cepstral coefficients.
    #[default]
    Mfcc,
    /// Cepstral coefficients of linear prediction.
    Lpcc,
    /// Narrow lines over the background, in frames of 2 s up to 2 kHz.
    Lofar,
    /// The envelope's lines for each minute (--hop), with the shaft rate and the blade count.
    Demon,
}

/// Takes a table's row: its time, and the cells after that.
type WriteRow<'a> = &'a mut dyn FnMut(f64, &[Cell<'_>]) -> echosift::Result<()>;

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    args.read.validate().map_err(Error::Usage)?;
    let is_array =
        |path: &&Path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy"));
    let array = args.output.as_deref().filter(is_array);
    if array.is_some() && args.input.is_dir() {
        return Err(Error::Usage(
            "an array holds one recording; write a table for a folder".into(),
        )
        .into());
    }
    let cepstra = |kind| {
        let cepstra = Cepstra::new(kind, &args.analysis)?;
        match array {
            Some(path) => write_arrays(&args, &cepstra, path, terminal),
            None => write_cepstra(&args, &cepstra, terminal),
        }
    };
    let lines = |kind| {
        let Args { channel, analysis, read, .. } = &args;
        let lines = Lines { kind, channel: *channel, analysis, read, terminal };
        match array {
            Some(path) => Ok(lines.write_arrays(&args.input, &args.target(path))?),
            None => {
                write_table(&args, lines.columns(), terminal, |path, write| lines.rows(path, write))
            }
        }
    };
    match args.features {
        Export::Mfcc => cepstra(FeatureKind::Mfcc),
        Export::Lpcc => cepstra(FeatureKind::Lpcc),
        Export::Lofar => lines(LineKind::Lofar),
        Export::Demon => lines(LineKind::Demon),
    }
}

impl Args {
    fn target(&self, path: &Path) -> Target {
        self.force.at(path).holding("features")
    }

    fn deltas(&self) -> usize {
        self.analysis.deltas.unwrap_or(0)
    }

    fn export(
        &self,
        path: &Path,
        cepstra: &Cepstra,
        terminal: &Terminal,
        take: impl FnMut(&[f64], &Frames) -> echosift::Result<()>,
    ) -> echosift::Result<()> {
        let mut recording = Recording::open(path, &self.read)?;
        recording
            .info()
            .warnings
            .iter()
            .for_each(|warning| terminal.advise(warning.clone().about(path)));
        terminal.begin("Features", recording.info().frames.unwrap_or(0));
        export_features(&mut recording, self.channel, cepstra, self.deltas(), terminal, take)
            .map_err(|error| error.in_file(path))
    }
}

fn write_arrays(
    args: &Args,
    cepstra: &Cepstra,
    path: &Path,
    terminal: &Terminal,
) -> anyhow::Result<()> {
    let times_path = path.with_extension("times.npy");
    let mut output = Output::create(args.target(path), [&args.input])?;
    let mut times_output = Output::create(args.target(&times_path), [&args.input])?;
    let (mut times, mut values) = (Vec::new(), Vec::new());
    args.export(&args.input, cepstra, terminal, |more_times, rows| {
        times.extend_from_slice(more_times);
        values.extend_from_slice(&rows.values);
        Ok(())
    })?;
    let shape = [times.len(), values.len() / times.len()];
    write_npy(&mut output, &values, &shape)
        .map_err(|cause| echosift::io::Error::system(path, cause))?;
    write_npy(&mut times_output, &times, &shape[..1])
        .map_err(|cause| echosift::io::Error::system(&times_path, cause))?;
    Output::finish_all([times_output, output])?;
    terminal.clear();
    terminal.note(&format!(
        "Wrote {} frames to {}, and their times to {}.",
        shape[0],
        path.display(),
        times_path.display()
    ));
    Ok(())
}

fn write_cepstra(args: &Args, cepstra: &Cepstra, terminal: &Terminal) -> anyhow::Result<()> {
    let mut columns = Vec::new();
    for prefix in &["c", "d", "dd"][..=args.deltas()] {
        columns.extend(
            (0..args.analysis.coefficients)
                .map(|index| Column::new(format!("{prefix}{index}"), Kind::Number)),
        );
    }
    write_table(args, columns, terminal, |path, write| {
        args.export(path, cepstra, terminal, |times, rows| {
            times.iter().zip(rows.rows()).try_for_each(|(&time, row)| {
                write(time, &Vec::from_iter(row.iter().map(|&value| Cell::from(value))))
            })
        })
    })
}

/// Writes the rows that `export` gives for each recording, under `file`, `time_s` and `features`.
fn write_table(
    args: &Args,
    features: Vec<Column>,
    terminal: &Terminal,
    export: impl Fn(&Path, WriteRow<'_>) -> echosift::Result<()>,
) -> anyhow::Result<()> {
    let (found, many) = (find_recordings(std::slice::from_ref(&args.input)), args.input.is_dir());
    let mut columns = Vec::from_iter(many.then(|| Column::new("file", Kind::Text)));
    columns.push(Column::new("time_s", Kind::Seconds));
    columns.extend(features);
    let mut table = match &args.output {
        Some(path) => TableOutput::file(args.target(path), &found.files, columns)?,
        None => TableOutput::standard(columns)?,
    };
    let mut failures: Vec<Error> = found.failures.into_iter().map(Error::from).collect();
    for path in &found.files {
        let (name, mut writing) = (name_of(path), false);
        let exported = export(path, &mut |time, cells| {
            writing = true;
            let place = many.then(|| Cell::from(&name)).into_iter().chain([time.into()]);
            table.write(&Vec::from_iter(place.chain(cells.iter().cloned())))?;
            writing = false;
            Ok(())
        });
        match exported {
            Err(failure @ Error::File(_)) if !writing => failures.push(failure),
            other => other?,
        }
    }
    if !many && let Some(failure) = failures.pop() {
        return Err(failure.into());
    }
    terminal.clear();
    table.finish()?;
    failures.iter().for_each(|failure| terminal.advise(failure.message()));
    anyhow::ensure!(failures.is_empty(), "{} of the inputs could not be read", failures.len());
    Ok(())
}
