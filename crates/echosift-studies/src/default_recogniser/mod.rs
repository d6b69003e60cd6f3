//! The figures of docs/default-recogniser.md.

mod fleet;
mod unknown;
mod whales;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use echosift::Silent;
use echosift::evaluate::{EvaluateOptions, Evaluation, evaluate};
use echosift::io::{ReadOptions, Recording};
use echosift::recognize::{Answer, Clip, Dataset, Method, Model, Sound, Source, TrainOptions};
use echosift::simulate::fleet::FleetOptions;
use rayon::prelude::*;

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
    /// How classes come out that were left out of training, on a manifest of whole files with folds.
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

/// The names of the clips' own folds.
fn folds<'a>(clips: &'a [Clip<'_>]) -> Result<BTreeSet<&'a String>> {
    clips.iter().map(|clip| clip.fold.as_ref().context("every clip needs a fold")).collect()
}

/// The default model of the clips outside a fold.
fn trained(clips: &[Clip<'_>], fold: &String) -> Result<Model> {
    let others = clips.iter().filter(|clip| clip.fold.as_ref() != Some(fold));
    Ok(echosift::train(others.cloned(), &TrainOptions::default())?)
}

/// The class of each clip of a fold, and the model's answer for it.
fn answers<'a>(
    model: &Model,
    clips: &'a [Clip<'_>],
    fold: &String,
) -> Result<Vec<(&'a String, Answer)>> {
    let answer = |clip: &'a Clip<'_>| {
        let sound = match &clip.source {
            Source::File(path) => Recording::open(path, &ReadOptions::default())?.into(),
            Source::Memory(samples) => Sound::Memory(&**samples),
        };
        Ok((&clip.label, model.answer(sound, &Silent)?))
    };
    clips.par_iter().filter(|clip| clip.fold.as_ref() == Some(fold)).map(answer).collect()
}
