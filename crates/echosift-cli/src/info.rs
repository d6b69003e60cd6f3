//! `echosift info`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use echosift::io::{Audio, Cell, Column, Kind, ReadOptions, Recording, find_recordings, name_of};
use echosift::{Error, Message, Progress};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use crate::InputsFailed;
use crate::table::TableOutput;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Show the rate, channels, length and start time of recordings";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Example:\n  echosift info deployment/")]
pub struct Args {
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Print a list of JSON objects
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadOptions,
}

#[derive(Serialize)]
struct Description {
    file: String,
    format: String,
    /// A whole number where the rate is one.
    rate: serde_json::Number,
    channels: usize,
    frames: u64,
    seconds: f64,
    complex: bool,
    start_utc: Option<Timestamp>,
    /// Whether the zone of `start_utc` is `stated` or `assumed`.
    zone: Option<&'static str>,
    warnings: Vec<Message>,
}

impl Description {
    fn read(path: &Path, options: &ReadOptions) -> echosift::io::Result<Self> {
        let mut recording = Recording::open(path, options)?;
        let info = recording.info().clone();
        let frames = info.frames.map_or_else(|| count_frames(&mut recording), Ok)?;
        let clock = info.clock.as_ref();
        Ok(Self {
            file: name_of(path),
            format: info.format.to_string(),
            rate: info.rate.to_string().parse().expect("a rate is finite"),
            channels: info.channels,
            frames,
            seconds: frames as f64 / info.rate,
            complex: info.complex,
            start_utc: clock.map(|clock| clock.at(0, info.rate)),
            zone: clock.map(|clock| if clock.zone_assumed { "assumed" } else { "stated" }),
            warnings: info.warnings,
        })
    }

    const COLUMNS: [(&str, Kind); 9] = [
        ("file", Kind::Text),
        ("format", Kind::Text),
        ("rate", Kind::Number),
        ("channels", Kind::Integer),
        ("frames", Kind::Integer),
        ("seconds", Kind::Seconds),
        ("samples", Kind::Text),
        ("start_utc", Kind::Time),
        ("zone", Kind::Text),
    ];

    fn cells(&self) -> [Cell<'_>; 9] {
        [
            (&self.file).into(),
            (&self.format).into(),
            self.rate.as_f64().into(),
            self.channels.into(),
            self.frames.into(),
            self.seconds.into(),
            if self.complex { "complex" } else { "real" }.into(),
            self.start_utc.into(),
            self.zone.into(),
        ]
    }
}

/// The length of a pipe, which only reading it tells.
fn count_frames(pipe: &mut Recording) -> echosift::io::Result<u64> {
    let mut frames = 0;
    while let read @ 1.. = pipe.read(1 << 14, &mut Audio::empty(1.0, 0, false))? {
        frames += read as u64;
    }
    Ok(frames)
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    args.read.validate().map_err(Error::Usage)?;
    let found = find_recordings(&args.inputs);
    terminal.begin("reading headers", found.files.len() as u64);
    let read = found.files.par_iter().map(|path| Description::read(path, &args.read));
    let read: Vec<_> = read.inspect(|_| terminal.advance(1)).collect();
    terminal.clear();

    let (mut descriptions, mut failures) = (Vec::new(), found.failures);
    for description in read {
        match description {
            Ok(description) => descriptions.push(description),
            Err(failure) => failures.push(failure),
        }
    }
    if args.json {
        let mut output = BufWriter::new(terminal);
        serde_json::to_writer_pretty(&mut output, &descriptions).map_err(std::io::Error::from)?;
        writeln!(output).and_then(|()| output.flush())?;
    } else if !descriptions.is_empty() {
        let columns = Description::COLUMNS.map(|(name, kind)| Column::new(name, kind));
        let mut table = TableOutput::standard(columns.into())?;
        descriptions.iter().try_for_each(|description| table.write(&description.cells()))?;
        table.finish()?;
    }
    for Description { file, warnings, .. } in &descriptions {
        warnings.iter().for_each(|warning| terminal.advise(warning.clone().about(file)));
    }
    failures.iter().for_each(|failure| terminal.fail(&failure.message().with_flags()));
    anyhow::ensure!(failures.is_empty(), InputsFailed);
    Ok(())
}
