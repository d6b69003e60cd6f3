//! `echosift evaluate`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use echosift::Error;
use echosift::evaluate::{EvaluateOptions, Evaluation, Split, evaluate};
use echosift::io::{Cell, Column, Kind, Output, ReadOptions, TableFormat, TableWriter};
use echosift::recognize::{AnnotationOptions, Dataset, Method, TrainOptions};

use crate::force::Force;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Measure a method's accuracy on recordings that it was not trained on";

#[derive(clap::Args)]
#[command(
    about = PURPOSE,
    long_about = format!(
        "{PURPOSE}.\n\nFolds are the manifest's `fold`, else whole groups, else whole files."
    ),
    after_help = "Example:\n  echosift evaluate ships/manifest.csv --method hmm,boaw,moments"
)]
pub struct Args {
    /// A folder of class folders, a CSV manifest with path,label and optionally
    /// group,fold,start_s,end_s, or an event table
    data: PathBuf,

    /// The method of recognition, or several to compare
    #[arg(long, value_enum, value_delimiter = ',', default_values_t = [Method::default()])]
    method: Vec<Method>,

    /// Print everything as JSON, with each recording's answer
    #[arg(long)]
    json: bool,

    /// Also save that JSON, for `echosift report`
    #[arg(short, long, value_name = "OUT.json")]
    output: Option<PathBuf>,

    #[command(flatten)]
    force: Force,

    #[command(flatten)]
    testing: EvaluateOptions,

    #[command(flatten)]
    options: TrainOptions,

    #[command(flatten)]
    annotations: AnnotationOptions,

    #[command(flatten, next_help_heading = "Reading")]
    read: ReadOptions,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    args.options.validate()?;
    let is_json =
        |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    if !args.output.iter().all(is_json) {
        return Err(
            Error::Usage("an evaluation is saved as JSON, so -o must end in .json".into()).into()
        );
    }
    let pipelines: Vec<_> =
        args.method.iter().map(|&method| TrainOptions { method, ..args.options.clone() }).collect();
    let dataset = Dataset::open_annotated(&args.data, &args.annotations, &args.read, terminal)?;
    let inputs =
        dataset.files().into_iter().chain([&*args.data]).chain(args.annotations.effort.as_deref());
    let target = args.output.map(|path| args.force.at(path).holding("an evaluation"));
    let output = target.map(|target| Output::create(target, inputs)).transpose()?;
    let evaluation = evaluate(&dataset, &pipelines, &args.testing, terminal)
        .map_err(|error| error.in_file(&args.data))?;
    terminal.clear();
    output.map(|output| evaluation.save(output)).transpose()?;

    let mut out = io::stdout().lock();
    if args.json {
        return Ok(out.write_all(evaluation.to_json().as_bytes())?);
    }
    terminal.note(&describe_split(&evaluation));
    let all: Vec<_> = std::iter::once(&evaluation).chain(&evaluation.compared).collect();
    if out.is_terminal() {
        write_summary(&mut out, TableFormat::Aligned, &all)?;
        all.iter().try_for_each(|evaluation| write_confusion(&mut out, evaluation))?;
    } else {
        // One table a stream keeps the CSV readable; the matrices are for the person watching.
        write_summary(&mut out, TableFormat::Csv, &all)?;
        all.iter().try_for_each(|evaluation| write_confusion(io::stderr(), evaluation))?;
    }
    Ok(())
}

fn describe_split(evaluation: &Evaluation) -> String {
    let Evaluation { folds, groups, pieces, .. } = evaluation;
    let split = match evaluation.split {
        Split::Fold => format!("the manifest's {folds} folds"),
        Split::Group => format!("{folds} folds of whole groups"),
        Split::File => format!("{folds} folds of whole files"),
    };
    let mut text = format!(
        "{} recordings, {pieces} pieces and {groups} groups, in {split}.",
        evaluation.recordings.len()
    );
    if evaluation.split == Split::File {
        text += "\nIf several files are of one vessel or session, say so in a group column, or the figures flatter.";
    }
    if let Some(paper) = evaluation.paper_protocol {
        text += &format!(
            "\npaper_protocol trains on {} random pieces and tests on {} others of the same recordings, so it flatters.",
            paper.train_pieces, paper.test_pieces
        );
    }
    text
}

fn share<'a>(value: f64) -> Cell<'a> {
    ((value * 1e3).round() / 1e3).into()
}

fn write_summary(
    out: impl Write,
    format: TableFormat,
    evaluations: &[&Evaluation],
) -> io::Result<()> {
    let paper = evaluations[0].paper_protocol.map(|_| "paper_protocol");
    let figures =
        ["accuracy", "low_95", "high_95", "balanced_accuracy", "piece_accuracy", "unknown_share"];
    let figures = figures.into_iter().chain(paper).map(|name| Column::new(name, Kind::Number));
    let columns = std::iter::once(Column::new("pipeline", Kind::Text)).chain(figures);
    let mut table = TableWriter::new(out, format, columns.collect())?;
    for evaluation in evaluations {
        let Evaluation {
            accuracy,
            accuracy_interval: [low, high],
            balanced_accuracy,
            piece_accuracy,
            unknown_share,
            ..
        } = **evaluation;
        let paper = evaluation.paper_protocol.map(|paper| paper.piece_accuracy);
        let figures = [accuracy, low, high, balanced_accuracy, piece_accuracy, unknown_share]
            .into_iter()
            .chain(paper);
        table.write(
            &std::iter::once((&evaluation.pipeline).into())
                .chain(figures.map(share))
                .collect::<Vec<_>>(),
        )?;
    }
    table.finish().map(drop)
}

/// Classes are numbered across the top, since their names may be long.
fn write_confusion(mut out: impl Write, evaluation: &Evaluation) -> io::Result<()> {
    writeln!(out, "\n{}: true classes down, answers across", evaluation.pipeline)?;
    let mut columns = vec![
        Column::new("#", Kind::Integer),
        Column::new("class", Kind::Text),
        Column::new("recall", Kind::Number),
    ];
    columns.extend(
        (1..=evaluation.classes.len())
            .map(|number| Column::new(format!("#{number}"), Kind::Integer)),
    );
    let mut table = TableWriter::new(out, TableFormat::Aligned, columns)?;
    for (class, name) in evaluation.classes.iter().enumerate() {
        let mut row = vec![
            (class + 1).into(),
            name.into(),
            evaluation.recall[class].map_or(Cell::Empty, share),
        ];
        row.extend(evaluation.confusion[class].iter().map(|&count| Cell::from(count)));
        table.write(&row)?;
    }
    table.finish().map(drop)
}
