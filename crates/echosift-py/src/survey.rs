//! Detection and classification, on arrays and over files.

use std::path::PathBuf;

use echosift::detect::{DetectOptions, Marks, detect_with_columns, mark_audio};
use echosift::recognize::Label;
use echosift::survey::{Batch, ClipOptions, Destination, Outcome, Settings, Shard, Survey, Task};
use echosift::{Error, Result};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::job;
use crate::keywords::{Keywords, Replacing, options};
use crate::tables::{events_table, json, table};

#[pyfunction]
pub fn detect_samples<'py>(
    py: Python<'py>,
    samples: Array<'py>,
    rate: f64,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (samples, options) = (samples.at(rate), options::<DetectOptions>(keywords)?);
    let (events, columns) =
        job::run(py, threads, |progress| detect_with_columns(&samples, &options, progress))?;
    events_table(py, &events, &columns)
}

/// A table of each sample's state and vote.
#[pyfunction]
pub fn mark_samples<'py>(
    py: Python<'py>,
    samples: Array<'py>,
    rate: f64,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (samples, options) = (samples.at(rate), options::<DetectOptions>(keywords)?);
    let marks = job::run(py, threads, |progress| mark_audio(&samples, &options, progress))?;
    table(py, &Marks::columns(), marks.iter().flat_map(Marks::rows))
}

/// The settings of a classification with `model`, or without one of a detection.
fn settings(model: Option<PathBuf>, keywords: &str) -> PyResult<Settings> {
    let mut keywords = Keywords::parse(keywords)?;
    let force = keywords.take::<Replacing>()?.force;
    let task = match model {
        Some(model) => Task::Classify { model, options: keywords.take()? },
        None => Task::Detect {
            options: Box::new(keywords.take()?),
            clips: ClipOptions { force, ..keywords.take()? },
        },
    };
    Ok(Settings { task, read: keywords.finish()? })
}

/// The events or labels of some files. A bad file is a warning, unless there is no good one.
#[pyfunction]
pub fn run_survey<'py>(
    py: Python<'py>,
    inputs: Vec<PathBuf>,
    model: Option<PathBuf>,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let settings = settings(model, keywords)?;
    let mut all = Batch::default();
    let columns = job::run(py, threads, |progress| {
        let survey = Survey::plan(&inputs, settings, progress)?;
        let summary = survey.run(progress, |batch| {
            all.events.extend(batch.events);
            all.labels.extend(batch.labels);
            all.effort
                .extend(batch.effort.into_iter().filter(|row| row.outcome == Outcome::Failed));
            Ok(())
        })?;
        match all.effort.first().filter(|_| summary.analysed_s == 0.0) {
            Some(row) => Err(Error::Data(row.note.clone()).in_file(&row.file)),
            None => Ok(survey.event_columns()),
        }
    })?;
    match columns {
        Some(columns) => events_table(py, &all.events, &columns),
        None => table(py, &Label::columns(), all.labels.iter().map(Label::cells)),
    }
}

/// Saves a survey or a shard of it. Returns its summary as JSON, and its journal.
#[pyfunction]
pub fn save_survey(
    py: Python<'_>,
    inputs: Vec<PathBuf>,
    model: Option<PathBuf>,
    keywords: &str,
    destination: (PathBuf, Option<(usize, usize)>, bool),
    threads: Option<isize>,
) -> PyResult<(String, PathBuf)> {
    let (settings, (table, shard, restart)) = (settings(model, keywords)?, destination);
    let Replacing { force } = Keywords::parse(keywords)?.take()?;
    job::run(py, threads, |progress| -> Result<_> {
        let shard = shard.map(|(index, count)| Shard::new(index, count)).transpose()?;
        let destination = Destination { shard, restart, force, ..Destination::new(table) };
        let summary = Survey::plan(&inputs, settings, progress)?.save(&destination, progress)?;
        Ok((json(&summary), destination.journal()))
    })
}

/// Makes the table of some shards, and returns its summary as JSON.
#[pyfunction]
pub fn merge(
    py: Python<'_>,
    shards: Vec<PathBuf>,
    table: PathBuf,
    force: bool,
) -> PyResult<String> {
    let merge =
        || echosift::survey::merge(&shards, &Destination { force, ..Destination::new(table) });
    Ok(json(&py.detach(merge).map_err(job::exception)?))
}
