//! Tables as NumPy record arrays, and the jobs that take tables.

use std::path::PathBuf;

use echosift::io::{
    self, Cell, Column, Event, Kind, ReadOptions, Target, event_columns, event_table,
};
use echosift::score::{ScoreOptions, TableFiles, score_files};
use echosift::tables;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::job::{self, exception};
use crate::json::json;
use crate::keywords::{Keywords, options};

/// A record array with a field for each column. Missing numbers are NaN, and missing times NaT.
pub fn table<'py, 'a>(
    py: Python<'py>,
    columns: &[Column],
    rows: impl Iterator<Item: AsRef<[Cell<'a>]>>,
) -> PyResult<Bound<'py, PyAny>> {
    let field = |column: &Column| {
        let dtype = match column.kind {
            Kind::Text => "O",
            Kind::Integer => "i8",
            Kind::Number | Kind::Seconds => "f8",
            Kind::Time => "M8[us]",
        };
        (column.name.clone(), dtype)
    };
    let value = |cell: &Cell<'_>| match cell {
        Cell::Empty => py.None().into_bound_py_any(py),
        Cell::Text(text) => text.into_bound_py_any(py),
        Cell::Integer(value) => value.into_bound_py_any(py),
        Cell::Number(value) => value.into_bound_py_any(py),
        Cell::Single(value) => value.into_bound_py_any(py),
        Cell::Time(time) => io::microseconds(*time).into_bound_py_any(py),
        Cell::Numbers(values) => {
            PyTuple::new(py, values.iter().map(|it| it.unwrap_or(f64::NAN))).map(Bound::into_any)
        }
    };
    let record = |cells: &[Cell<'_>]| {
        PyTuple::new(py, cells.iter().map(value).collect::<PyResult<Vec<_>>>()?)
    };
    let records = rows.map(|row| record(row.as_ref())).collect::<PyResult<Vec<_>>>()?;
    let numpy = py.import("numpy")?;
    let fields: Vec<_> = columns.iter().map(field).collect();
    numpy
        .call_method1("array", (records, fields))?
        .call_method1("view", (numpy.getattr("recarray")?,))
}

/// Events with the fixed columns and these optional ones.
pub fn events_table<'py>(
    py: Python<'py>,
    events: &[Event],
    optional: &[impl AsRef<str>],
) -> PyResult<Bound<'py, PyAny>> {
    let (columns, rows) = event_table(events, optional);
    table(py, &columns, rows)
}

#[pyfunction]
pub fn read_events(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    let events = py.detach(|| io::read_events(path)).map_err(exception)?;
    events_table(py, &events, &event_columns(&events))
}

/// Joins tables, and returns how many rows were written.
#[pyfunction]
pub fn convert(
    py: Python<'_>,
    tables: Vec<PathBuf>,
    output: PathBuf,
    force: bool,
    keywords: &str,
) -> PyResult<usize> {
    let (target, options) = (Target::from(output).forced(force), options(keywords)?);
    job::run(py, None, |progress| tables::convert(&tables, target, &options, progress))
        .map(|it| it.rows)
}

/// Presence by period and label, which is also saved if there is an `output`.
#[pyfunction]
pub fn summary<'py>(
    py: Python<'py>,
    tables: Vec<PathBuf>,
    output: Option<PathBuf>,
    force: bool,
    keywords: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let options = options(keywords)?;
    let presence = job::run(py, None, |progress| -> echosift::Result<_> {
        let presence = tables::summary(&tables, &options, progress)?;
        output.map(|path| presence.save(Target::from(path).forced(force))).transpose()?;
        Ok(presence)
    })?;
    // A count is missing where nothing was searched, and NumPy's integers cannot be.
    let mut columns = presence.columns();
    columns.iter_mut().filter(|it| it.kind == Kind::Integer).for_each(|it| it.kind = Kind::Number);
    table(py, &columns, presence.rows())
}

/// The score as JSON.
#[pyfunction]
pub fn score(py: Python<'_>, keywords: &str) -> PyResult<String> {
    let mut keywords = Keywords::parse(keywords)?;
    let (files, read): (TableFiles, ReadOptions) = (keywords.take()?, keywords.take()?);
    let options: ScoreOptions = keywords.finish()?;
    let score = job::run(py, None, |progress| score_files(&files, &options, &read, progress))?;
    Ok(json(&score))
}
