//! Detection with a model that was trained on another recording.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use echosift::detect::{DetectOptions, SharedModel, detect_audio};
use echosift::io::{self, Event, EventWriter, ReadOptions, TableFormat};
use echosift::recognize::{AnnotationOptions, Dataset, Model, TrainOptions};
use echosift::score::{Duplicates, Rule, ScoreOptions, Tables, score};
use echosift::{Silent, Span};

use crate::page::Page;

/// Annotations with this in their label count neither way.
const UNSURE: &str = "possible";

pub fn run(folder: &Path, page: &Page) -> Result<()> {
    let truth = io::read_events(folder.join("truth.csv"))?;
    let files = Vec::from_iter(BTreeSet::from_iter(truth.iter().map(|event| event.file.as_str())));
    let told = |false_alarms_per_hour| DetectOptions {
        band: Some(Span { low: 50.0, high: 350.0 }),
        duration: Some(Span { low: 0.5, high: 3.0 }),
        false_alarms_per_hour,
        ..DetectOptions::default()
    };
    let with_model = |file: usize, calls| -> Result<_> {
        let model = train(folder, files[(file + 1) % files.len()], &truth, calls)?;
        Ok(DetectOptions {
            trained: Some(SharedModel(Arc::new(model))),
            ..DetectOptions::default()
        })
    };
    let searches: [(_, &dyn Fn(usize) -> Result<DetectOptions>); 4] = [
        ("`--band 50:350 --duration 0.5:3`", &|_| Ok(told(1.0))),
        ("The same with `--false-alarms-per-hour 100`", &|_| Ok(told(100.0))),
        ("`--model`, trained on the other file", &|file| with_model(file, usize::MAX)),
        ("`--model`, trained on the other file up to its fifth call", &|file| with_model(file, 5)),
    ];
    let rule = ScoreOptions {
        rule: Rule::Midpoint,
        tolerance: 1.5,
        duplicates: Duplicates::Ignore,
        dont_care: vec![UNSURE.into()],
        ..ScoreOptions::default()
    };
    let mut rows = Vec::new();
    for (name, options) in searches {
        let mut events = Vec::new();
        for (index, &file) in files.iter().enumerate() {
            let audio = io::read(folder.join(file), &ReadOptions::default())?;
            let found = detect_audio(&audio, &options(index)?, &Silent)?;
            events.extend(found.into_iter().map(|event| Event { file: file.into(), ..event }));
        }
        let result = score(&Tables { events: &events, truth: &truth, ..Tables::default() }, &rule)?;
        let figures = [result.average_precision, result.precision, result.recall]
            .map(|figure| format!("{:.3}", figure.unwrap_or(0.0)));
        rows.push([name.into()].into_iter().chain(figures).collect());
    }
    page.table("whales", &["Detection", "Average precision", "Precision", "Recall"], &rows)
}

/// Trains on one recording, taken as fully annotated as far as so many sure calls reach.
fn train(folder: &Path, file: &str, truth: &[Event], calls: usize) -> Result<Model> {
    let mut marked: Vec<_> = truth.iter().filter(|event| event.file == file).collect();
    marked.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    let mut sure =
        marked.iter().filter(|event| !event.label.as_deref().unwrap_or_default().contains(UNSURE));
    let end_s = sure.nth(calls).map_or(1e9, |next| next.start_s);

    let scratch = tempfile::tempdir()?;
    let (table, effort) = (scratch.path().join("calls.csv"), scratch.path().join("effort.csv"));
    let mut writer =
        EventWriter::new(fs::File::create(&table)?, TableFormat::Csv, &["label"], &[])?;
    marked
        .iter()
        .filter(|event| event.start_s < end_s)
        .try_for_each(|event| writer.write(event))?;
    writer.finish()?;
    fs::write(&effort, format!("file,start_s,end_s\n{file},0,{end_s}\n"))?;
    let annotations = AnnotationOptions {
        audio: Some(folder.into()),
        effort: Some(effort),
        ..AnnotationOptions::default()
    };
    let dataset = Dataset::open_annotated(&table, &annotations, &ReadOptions::default(), &Silent)?;
    Model::train(&dataset, &TrainOptions::default(), &Silent).context(file.to_owned())
}
