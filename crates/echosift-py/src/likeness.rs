//! Embeddings, and kinds of sound.

use std::path::PathBuf;

use echosift::Result;
use echosift::io::{Target, event_columns, read_events};
use echosift::likeness::{self, Bounds, Embedding, Origin};
use echosift::signal::Frames;
use echosift::tables::{self, Clustered, KIND};
use numpy::PyArray2;
use pyo3::prelude::*;

use crate::arrays::{Array, frames_array};
use crate::job;
use crate::keywords::options;
use crate::tables::events_table;

/// The vector of each row of a table, whose sounds are in `samples` or else in the files that it names.
#[pyfunction]
pub fn embed<'py>(
    py: Python<'py>,
    table: PathBuf,
    samples: Option<(Array<'py>, f64)>,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (samples, options) =
        (samples.as_ref().map(|(array, rate)| array.at(*rate)), options(keywords)?);
    let embeddings = job::run(py, threads, |progress| match &samples {
        Some(samples) => {
            let bounds: Vec<Bounds> = read_events(&table)?.iter().map(Bounds::from).collect();
            likeness::embed(Origin::Memory(samples), &bounds, progress)
        }
        None => tables::embed_rows(&[table], &options, progress),
    })?;
    let values = embeddings.iter().flat_map(Embedding::vector).collect();
    frames_array(py, Frames { values, width: Embedding::WIDTH })
}

/// The rows of some tables without any `kind` that they had, and the kind of each, counted from 1.
#[pyfunction]
pub fn cluster<'py>(
    py: Python<'py>,
    tables: Vec<PathBuf>,
    output: Option<PathBuf>,
    force: bool,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<(Bound<'py, PyAny>, Vec<usize>)> {
    let (target, options) =
        (output.map(|path| Target::from(path).forced(force)), options(keywords)?);
    let (events, kinds) = job::run(py, threads, |progress| -> Result<(Vec<_>, Vec<_>)> {
        target.iter().try_for_each(|target| Clustered::check(target, &tables, &options))?;
        let mut clustered = tables::cluster(&tables, &options, progress)?;
        target.map(|target| clustered.save(target, progress)).transpose()?;
        Ok((
            clustered.events().collect::<Result<_>>()?,
            clustered.kinds().of.iter().map(|kind| kind + 1).collect(),
        ))
    })?;
    let mut columns = event_columns(&events);
    columns.retain(|name| name != KIND);
    Ok((events_table(py, &events, &columns)?, kinds))
}
