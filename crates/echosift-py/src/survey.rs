//! Detection, classification, passages and levels, on arrays and over files.

use std::path::PathBuf;

use echosift::detect::{DetectOptions, Marks, detect_with_columns, mark_audio};
use echosift::levels::{Distribution, Levels, LevelsOptions, measure_levels};
use echosift::passages::{PassagesOptions, find_passages};
use echosift::recognize::Label;
use echosift::survey::{
    Batch, ClipOptions, Columns, Destination, Outcome, Settings, Shard, Survey, Task,
};
use echosift::{Error, Result};
use echosift_report::Statistics;
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::job;
use crate::json::json;
use crate::keywords::{Keywords, Replacing, options};
use crate::tables::{events_table, table};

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

#[pyfunction]
pub fn passages_in_samples<'py>(
    py: Python<'py>,
    samples: Array<'py>,
    rate: f64,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (samples, options) = (samples.at(rate), options::<PassagesOptions>(keywords)?);
    let events = job::run(py, threads, |progress| find_passages(&samples, &options, progress))?;
    events_table(py, &events, &options.columns())
}

#[pyfunction]
pub fn levels_of_samples<'py>(
    py: Python<'py>,
    samples: Array<'py>,
    rate: f64,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (samples, mut keywords) = (samples.at(rate), Keywords::parse(keywords)?);
    let (statistics, Replacing { force }): (Statistics, _) = (keywords.take()?, keywords.take()?);
    let options: LevelsOptions = keywords.finish()?;
    let taken = Vec::from_iter(options.scope.calibration.calibration.clone());
    let (levels, columns) = job::run(py, threads, |progress| -> Result<_> {
        statistics.check(&taken, force)?;
        let (levels, columns) = measure_levels(&samples, &options, progress)?;
        let mut distribution = Distribution::default();
        levels.iter().for_each(|levels| distribution.add(levels));
        statistics.save(&distribution, &taken, force).map(|()| (levels, columns))
    })?;
    levels_table(py, &levels, &columns)
}

fn levels_table<'py>(
    py: Python<'py>,
    levels: &[Levels],
    optional: &[String],
) -> PyResult<Bound<'py, PyAny>> {
    table(py, &Levels::columns(optional), levels.iter().flat_map(|levels| levels.rows(optional)))
}

/// A task's name, and the model of a classification.
type Job = (String, Option<PathBuf>);

/// A survey's settings, the statistics that it is to save, and whether it may replace any file.
fn settings((name, model): Job, keywords: &str) -> PyResult<(Settings, Statistics, bool)> {
    let (mut keywords, mut statistics) = (Keywords::parse(keywords)?, Statistics::default());
    let force = keywords.take::<Replacing>()?.force;
    let task = match (name.as_str(), model) {
        (_, Some(model)) => Task::Classify { model, options: keywords.take()? },
        ("passages", _) => Task::Passages { options: keywords.take()? },
        ("track", _) => Task::Track { options: Box::new(keywords.take()?) },
        ("levels", _) => {
            statistics = keywords.take()?;
            Task::Levels { options: keywords.take()? }
        }
        _ => Task::Detect {
            options: Box::new(keywords.take()?),
            clips: ClipOptions { force, ..keywords.take()? },
        },
    };
    Ok((Settings { task, read: keywords.finish()? }, statistics, force))
}

/// The rows of some files. A bad file is a warning, unless there is no good one.
#[pyfunction]
pub fn run_survey<'py>(
    py: Python<'py>,
    inputs: Vec<PathBuf>,
    task: Job,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (settings, statistics, force) = settings(task, keywords)?;
    let (mut all, taken) = (Batch::default(), [inputs.clone(), settings.files()].concat());
    let columns = job::run(py, threads, |progress| {
        statistics.check(&taken, force)?;
        let survey = Survey::plan(&inputs, settings, progress)?;
        let summary = survey.run(progress, |batch| {
            all.events.extend(batch.events);
            all.labels.extend(batch.labels);
            all.points.extend(batch.points);
            all.levels.extend(batch.levels);
            all.effort
                .extend(batch.effort.into_iter().filter(|row| row.outcome == Outcome::Failed));
            Ok(())
        })?;
        if let Some(row) = all.effort.first().filter(|_| summary.analysed_s == 0.0) {
            return Err(Error::Data(row.note.clone()).in_file(&row.file));
        }
        statistics.save(&summary.levels, &taken, force)?;
        Ok(survey.columns())
    })?;
    match columns {
        Columns::Tracks { track_columns: columns } => {
            crate::track::points_table(py, &all.points, &columns)
        }
        Columns::Events { event_columns: columns } => events_table(py, &all.events, &columns),
        Columns::Levels { level_columns: columns } => levels_table(py, &all.levels, &columns),
        Columns::Labels {} => table(py, &Label::columns(), all.labels.iter().map(Label::cells)),
    }
}

/// Saves a survey or a shard of it. Returns its summary as JSON, and its journal.
#[pyfunction]
pub fn save_survey(
    py: Python<'_>,
    inputs: Vec<PathBuf>,
    task: Job,
    keywords: &str,
    destination: (PathBuf, Option<(usize, usize)>, bool),
    threads: Option<isize>,
) -> PyResult<(String, PathBuf)> {
    let ((settings, statistics, force), (table, shard, restart)) =
        (settings(task, keywords)?, destination);
    let taken = [inputs.clone(), settings.files(), vec![table.clone()]].concat();
    job::run(py, threads, |progress| -> Result<_> {
        let is_whole = shard.is_none() || statistics == Statistics::default();
        Error::require(&[(
            is_whole,
            "a shard holds only some of the levels; give `percentiles` and `plot` to merge",
        )])?;
        statistics.check(&taken, force)?;
        let shard = shard.map(|(index, count)| Shard::new(index, count)).transpose()?;
        let destination = Destination { shard, restart, force, ..Destination::new(table) };
        let summary = Survey::plan(&inputs, settings, progress)?.save(&destination, progress)?;
        statistics.save(&summary.levels, &taken, force)?;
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
    keywords: &str,
) -> PyResult<String> {
    let (statistics, taken) =
        (options::<Statistics>(keywords)?, [shards.clone(), vec![table.clone()]].concat());
    let merge = || {
        statistics.check(&taken, force)?;
        let summary =
            echosift::survey::merge(&shards, &Destination { force, ..Destination::new(table) })?;
        statistics.save(&summary.levels, &taken, force).map(|()| summary)
    };
    Ok(json(&py.detach(merge).map_err(job::exception)?))
}
