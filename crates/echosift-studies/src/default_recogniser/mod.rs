//! The figures of docs/default-recogniser.md.

mod fleet;
mod unknown;
mod whales;

use std::path::PathBuf;

use anyhow::Result;
use echosift::Silent;
use echosift::evaluate::{EvaluateOptions, Evaluation, evaluate};
use echosift::io::ReadOptions;
use echosift::recognize::{Corpus, Dataset, Described, FrontEnd, Method, Pool, TrainOptions};
use echosift::simulate::fleet::FleetOptions;

use crate::page::Page;

/// Measure the default recogniser.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    part: Part,

    #[command(flatten)]
    page: Page,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Accuracy and calibration on some manifests.
    Accuracy { manifests: Vec<PathBuf> },
    /// How classes come out that were left out of training, on a manifest.
    Unknown { manifest: PathBuf },
    /// The simulated fleet, heard plainly and through misleading recorders, and DEMON's readings.
    Fleet(FleetOptions),
    /// Detection with a model, on a folder of two or more recordings and their truth.csv.
    Whales { folder: PathBuf },
}

pub fn run(Args { part, page }: Args) -> Result<()> {
    match part {
        Part::Accuracy { manifests } => accuracy(&manifests, &page),
        Part::Unknown { manifest } => unknown::run(&manifest, &page),
        Part::Fleet(options) => fleet::run(&options, &page),
        Part::Whales { folder } => whales::run(&folder, &page),
    }
}

fn accuracy(manifests: &[PathBuf], page: &Page) -> Result<()> {
    let pipelines = [Method::Auto, Method::Texture]
        .map(|method| TrainOptions { method, ..TrainOptions::default() });
    let mut rows = Vec::new();
    for manifest in manifests {
        let dataset = Dataset::open(manifest, &ReadOptions::default(), &Silent)?;
        let auto = evaluate(&dataset, &pipelines, &EvaluateOptions::default(), &Silent)?;
        let folder = manifest.parent().and_then(|folder| folder.file_name()).unwrap_or_default();
        let [low, high] = auto.accuracy_interval;
        rows.push(vec![
            folder.to_string_lossy().into(),
            format!("{:.3} ({low:.2} to {high:.2})", auto.accuracy),
            format!("{:.3}", calibration_error(&auto)),
            format!("{:.3}", auto.unknown_share),
            format!("{:.3}", auto.compared[0].accuracy),
        ]);
    }
    page.table(
        "accuracy",
        &["Set", "`auto`", "Calibration error", "Called unknown", "`texture`"],
        &rows,
    )
}

/// The expected calibration error: the gap between the stated probability and the share that is
/// right, in ten bins of equal width, weighted by their counts.
fn calibration_error(evaluation: &Evaluation) -> f64 {
    let mut gaps = [0.0; 10];
    for outcome in &evaluation.recordings {
        let stated = outcome.answer.probability;
        gaps[((stated * 10.0) as usize).min(9)] +=
            stated - f64::from(outcome.answer.nearest == outcome.truth);
    }
    gaps.iter().map(|gap| gap.abs()).sum::<f64>() / evaluation.recordings.len() as f64
}

/// The class, among the dataset's, that a recogniser gives each tested recording, and whether it
/// calls it unknown.
fn answers(
    corpus: &Corpus<'_>,
    training: &[&Described],
    testing: &[&Described],
) -> Result<Vec<(usize, bool)>> {
    let examples = training.iter().flat_map(|recording| recording.examples(false)).collect();
    let (classes, recognizer) = corpus.fit(examples, &TrainOptions::default(), &Silent)?;
    let answer = |recording: &&Described| {
        let (pieces, mut pool) = (Vec::from_iter(&recording.pieces), Pool::default());
        pieces
            .iter()
            .zip(recognizer.scores(&pieces)?.rows())
            .for_each(|(piece, row)| pool.add(piece, row));
        let answer = pool.answer(&recognizer);
        Ok((classes[answer.nearest()], answer.unknown))
    };
    testing.iter().map(answer).collect()
}

/// A dataset as the default method hears it.
fn described(dataset: &Dataset) -> Result<Corpus<'_>> {
    let front_end = FrontEnd::plan(dataset, &TrainOptions::default(), &Silent)?;
    Ok(Corpus::new(dataset, front_end, None, &Silent)?)
}
