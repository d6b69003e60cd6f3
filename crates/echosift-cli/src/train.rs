//! `echosift train`.

use std::path::PathBuf;

use echosift::io::{Output, ReadOptions};
use echosift::recognize::{AnnotationOptions, Dataset, Method, Model, TrainOptions};

use crate::force::Force;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Learn to name sounds from labelled recordings";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift train ships/manifest.csv -o ships.model
  echosift train calls.selections.txt --audio day1.wav --fully-annotated -o calls.model
  echosift train calls.selections.txt found.reviewed.csv -o better.model")]
pub struct Args {
    /// A folder of class folders, a CSV manifest with path,label and optionally
    /// group,fold,start_s,end_s, or an event table. Where several differ on a sound, the last holds
    #[arg(required = true)]
    data: Vec<PathBuf>,

    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,

    #[command(flatten)]
    force: Force,

    /// The method of recognition
    #[arg(long, value_enum, default_value_t)]
    method: Method,

    #[command(flatten)]
    options: TrainOptions,

    #[command(flatten)]
    annotations: AnnotationOptions,

    #[command(flatten, next_help_heading = "Reading")]
    read: ReadOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let options = TrainOptions { method: args.method, ..args.options };
    options.validate()?;
    let dataset = Dataset::open_all(&args.data, &args.annotations, &args.read, terminal)?;
    let output = Output::create(
        args.force.at(&args.output).holding(Model::KIND),
        dataset
            .files()
            .into_iter()
            .chain(args.data.iter().map(PathBuf::as_path))
            .chain(args.annotations.effort.as_deref()),
    )?;
    let model = Model::train(&dataset, &options, terminal)?;
    model.save(output)?;
    terminal.clear();
    terminal.note(&format!(
        "Trained {options} at {} Hz on {} clips of {} classes, and wrote {}.",
        model.front_end().rate,
        dataset.clips().len(),
        model.classes().len(),
        args.output.display()
    ));
    let count = |class: &String| dataset.clips().iter().filter(|clip| clip.label == *class).count();
    let classes: Vec<_> =
        model.classes().iter().map(|class| format!("{class} ({})", count(class))).collect();
    terminal.note(&format!("Classes: {}.", classes.join(", ")));
    model.findings().iter().for_each(|line| terminal.note(line));
    Ok(())
}
