//! The recognition paper's experiments, each under its own protocol and with whole groups held out.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use echosift::Silent;
use echosift::evaluate::{EvaluateOptions, Experiment};
use echosift::io::ReadOptions;
use echosift::recognize::{
    ClassifierKind, Clip, Dataset, Emission, FeatureKind, KernelKind, Method, Multiclass, Topology,
    TrainOptions,
};
use echosift::simulate::fleet::{Fleet, FleetOptions};
use rayon::prelude::*;

use crate::page::Page;

/// The paper trains on this many pieces a class. With groups held out the limit is the same.
const PIECES: usize = 240;

/// Tables 1, 2 and 3 of the recognition paper, its SVM comparison and its mixture counts, on the
/// simulated fleet and on any other data.
#[derive(clap::Args)]
pub struct Args {
    /// Manifests, or folders of class folders
    data: Vec<PathBuf>,

    /// Leave out the simulated fleet
    #[arg(long, requires = "data")]
    no_fleet: bool,

    /// Leave out the timing of the circular and ergodic models
    #[arg(long)]
    no_timing: bool,

    #[command(flatten)]
    page: Page,

    #[command(flatten, next_help_heading = "Fleet")]
    fleet: FleetOptions,
}

/// Only the timing of the circular and ergodic models, under the recognition paper's protocol.
#[derive(clap::Args)]
pub struct TimingArgs {
    /// A manifest or a folder of class folders [default: the simulated fleet]
    data: Option<PathBuf>,

    #[command(flatten)]
    page: Page,

    #[command(flatten, next_help_heading = "Fleet")]
    fleet: FleetOptions,
}

/// One pipeline in a table.
struct Row {
    name: String,
    /// The paper's accuracy in per cent, where it gives one.
    paper: Option<f64>,
    options: TrainOptions,
}

fn row(name: impl Into<String>, paper: impl Into<Option<f64>>, options: TrainOptions) -> Row {
    Row { name: name.into(), paper: paper.into(), options }
}

fn pipeline(method: Method) -> TrainOptions {
    TrainOptions { method, max_pieces: Some(PIECES), ..TrainOptions::default() }
}

fn tables() -> [(&'static str, Vec<Row>); 5] {
    let hmm = |emission, topology| TrainOptions { emission, topology, ..pipeline(Method::Hmm) };
    let summaries = [("Words", Method::Boaw), ("Moments", Method::Moments)];

    let mut codebooks = Vec::new();
    for (name, features, paper) in [
        ("MFCC", FeatureKind::Mfcc, [60.72, 74.84, 83.09, 87.57, 89.08]),
        ("LPCC", FeatureKind::Lpcc, [69.19, 79.00, 85.67, 87.96, 87.70]),
    ] {
        for (words, paper) in [8, 16, 32, 64, 128].into_iter().zip(paper) {
            let options =
                TrainOptions { features, words, ..hmm(Emission::Discrete, Topology::Circular) };
            codebooks.push(row(format!("{name}, {words} words"), paper, options));
        }
    }

    let mut topologies = Vec::new();
    for (name, emission, paper) in [
        ("Discrete", Emission::Discrete, [91.44, 91.05, 88.31]),
        ("Continuous", Emission::Gmm, [95.65, 95.94, 93.46]),
    ] {
        let shapes = [
            ("circular", Topology::Circular),
            ("ergodic", Topology::Ergodic),
            ("left-right", Topology::LeftRight),
        ];
        for ((shape, topology), paper) in shapes.into_iter().zip(paper) {
            topologies.push(row(format!("{name}, {shape}"), paper, hmm(emission, topology)));
        }
    }

    let mut votes = Vec::new();
    for ((name, method), paper) in
        summaries.into_iter().zip([[86.71, 88.16, 89.17, 90.99], [79.64, 81.44, 80.51, 83.28]])
    {
        for (neighbours, paper) in [10, 5, 3, 1].into_iter().zip(paper) {
            let options = TrainOptions {
                classifier: Some(ClassifierKind::Knn),
                neighbours,
                ..pipeline(method)
            };
            votes.push(row(format!("{name}, k = {neighbours}"), paper, options));
        }
    }

    let mut machines = Vec::new();
    for (name, method) in summaries {
        for (shape, kernel) in [
            ("intersection", KernelKind::Intersection),
            ("RBF", KernelKind::Rbf),
            ("linear", KernelKind::Linear),
        ] {
            for (against, multiclass) in
                [("one", Multiclass::OneAgainstOne), ("all", Multiclass::OneAgainstAll)]
            {
                if method == Method::Boaw || kernel == KernelKind::Rbf {
                    let options =
                        TrainOptions { kernel: Some(kernel), multiclass, ..pipeline(method) };
                    machines.push(row(
                        format!("{name}, {shape}, against {against}"),
                        None,
                        options,
                    ));
                }
            }
        }
    }

    let continuous = hmm(Emission::Gmm, Topology::Circular);
    let mixtures = vec![
        row("MFCC, 4 Gaussians", 95.65, continuous.clone()),
        row("MFCC, 6 Gaussians", None, TrainOptions { mixtures: 6, ..continuous.clone() }),
        row("LPCC, 4 Gaussians", None, TrainOptions { features: FeatureKind::Lpcc, ..continuous }),
    ];
    [
        ("table-1", codebooks),
        ("table-2", topologies),
        ("table-3", votes),
        ("svm", machines),
        ("mixtures", mixtures),
    ]
}

/// The fleet, or the data at a path, with a name for the tables.
fn open(path: Option<&PathBuf>, fleet: &FleetOptions) -> Result<(String, Dataset<'static>)> {
    if let Some(path) = path {
        let dataset = Dataset::open(path, &ReadOptions::default(), &Silent)?;
        let path = path.canonicalize()?;
        let folder = if path.is_dir() {
            path.file_name()
        } else {
            path.parent().and_then(|folder| folder.file_name())
        };
        return Ok((folder.unwrap_or_default().to_string_lossy().into(), dataset));
    }
    let passages = Fleet::new(fleet)?.passages;
    let clips = passages.par_iter().map(|passage| Clip {
        group: Some(passage.vessel.clone()),
        fold: Some(passage.fold.to_string()),
        ..Clip::memory(&passage.name, passage.audio(), passage.class)
    });
    Ok(("Simulated fleet".into(), Dataset::new(clips.collect(), &ReadOptions::default(), &Silent)?))
}

fn describe<'a>(dataset: &'a Dataset<'a>, features: FeatureKind) -> Result<Experiment<'a>> {
    Ok(Experiment::new(dataset, &TrainOptions { features, ..pipeline(Method::Hmm) }, &Silent)?)
}

pub fn run(args: Args) -> Result<()> {
    let tables = tables();
    let mut headings = vec!["Pipeline".to_owned(), "Paper".to_owned()];
    // By the pipeline's options: its cells so far. Some pipelines are in two tables.
    let mut cells = HashMap::<String, Vec<String>>::new();
    let mut timings = Vec::new();
    for path in (!args.no_fleet).then_some(None).into_iter().chain(args.data.iter().map(Some)) {
        let (name, dataset) = open(path, &args.fleet)?;
        headings.extend([format!("{name}: random pieces"), format!("{name}: held out")]);
        for features in [FeatureKind::Mfcc, FeatureKind::Lpcc] {
            let experiment = describe(&dataset, features)?;
            for Row { options, .. } in tables.iter().flat_map(|table| &table.1) {
                let cells = cells.entry(format!("{options:?}")).or_default();
                if options.features == features && cells.len() < headings.len() - 2 {
                    cells.extend(measure(&experiment, options)?);
                    eprintln!(
                        "{name}, {options}: {}",
                        cells[cells.len() - 2..].join(", held out ")
                    );
                }
            }
        }
        if !args.no_timing {
            timings.extend(time(&name, &dataset)?);
        }
    }
    let headings: Vec<_> = headings.iter().map(String::as_str).collect();
    for (name, rows) in &tables {
        let line = |row: &Row| {
            let paper = row.paper.map_or(String::new(), |paper| format!("{paper:.1}"));
            [&[row.name.clone(), paper][..], &cells[&format!("{:?}", row.options)]].concat()
        };
        args.page.table(name, &headings, &rows.iter().map(line).collect::<Vec<_>>())?;
    }
    if args.no_timing { Ok(()) } else { show_timings(&args.page, &timings) }
}

/// Per cent right under the paper's protocol, then held out: by piece, and in brackets by recording.
fn measure(experiment: &Experiment<'_>, options: &TrainOptions) -> Result<[String; 2]> {
    // The paper's Table 3 is the mean of three draws.
    let draws = if options.classifier == Some(ClassifierKind::Knn) { 3 } else { 1 };
    let mut random = 0.0;
    for seed in 0..draws {
        random += experiment
            .paper_protocol(&TrainOptions { seed, ..options.clone() }, &Silent)?
            .piece_accuracy
            / draws as f64;
    }
    let held_out = experiment.cross_validate(EvaluateOptions::default().folds, options, &Silent)?;
    Ok([
        format!("{:.1}", 100.0 * random),
        format!("{:.1} ({:.1})", 100.0 * held_out.piece_accuracy, 100.0 * held_out.accuracy),
    ])
}

pub fn run_timing(args: TimingArgs) -> Result<()> {
    let (name, dataset) = open(args.data.as_ref(), &args.fleet)?;
    show_timings(&args.page, &time(&name, &dataset)?)
}

/// A row for each topology. Each time is the best of three, taken in turns.
fn time(name: &str, dataset: &Dataset) -> Result<Vec<Vec<String>>> {
    let started = Instant::now();
    let experiment = describe(dataset, FeatureKind::Mfcc)?;
    let features_s = started.elapsed().as_secs_f64();
    let mut best = [("Circular", Topology::Circular), ("Ergodic", Topology::Ergodic)]
        .map(|shape| (shape, f64::INFINITY, Vec::new()));
    for _ in 0..3 {
        for ((shape, topology), fastest_s, row) in &mut best {
            let started = Instant::now();
            let result = experiment.paper_protocol(
                &TrainOptions { topology: *topology, ..pipeline(Method::Hmm) },
                &Silent,
            )?;
            *fastest_s = fastest_s.min(started.elapsed().as_secs_f64());
            *row = vec![
                name.to_owned(),
                (*shape).to_owned(),
                format!("{} and {}", result.train_pieces, result.test_pieces),
                rayon::current_num_threads().to_string(),
                format!("{features_s:.2}"),
                format!("{fastest_s:.2}"),
            ];
        }
    }
    Ok(best.map(|(_, _, row)| row).into())
}

fn show_timings(page: &Page, rows: &[Vec<String>]) -> Result<()> {
    let headings = [
        "Data",
        "Topology",
        "Pieces to train and test",
        "Threads",
        "Features, s",
        "Training and testing, s",
    ];
    page.table("timing", &headings, rows)
}
