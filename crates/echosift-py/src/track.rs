//! Tracks, the bearing-time record and the range-Doppler map, of arrays.

use echosift::detect::DetectOptions;
use echosift::track::{Point, TrackOptions, bearing_time_record, track_audio};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::job;
use crate::keywords::options;
use crate::tables::table;

type Levels<'py> = Bound<'py, PyArray1<f32>>;

pub fn points_table<'py>(
    py: Python<'py>,
    points: &[Point],
    optional: &[String],
) -> PyResult<Bound<'py, PyAny>> {
    table(py, &Point::columns(optional), points.iter().map(|point| point.cells(optional)))
}

#[pyfunction]
pub fn track_samples<'py>(
    py: Python<'py>,
    samples: Array<'py>,
    rate: f64,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (samples, options) = (samples.at(rate), options::<TrackOptions>(keywords)?);
    let points = job::run(py, threads, |progress| track_audio(&samples, &options, progress))?;
    points_table(py, &points, &options.optional_columns(false))
}

/// Times, bearings, levels and deflections.
#[pyfunction]
pub fn bearing_time<'py>(
    py: Python<'py>,
    samples: Array<'py>,
    rate: f64,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<(Vec<f64>, Vec<f64>, Levels<'py>, Levels<'py>)> {
    let (samples, options) = (samples.at(rate), options::<TrackOptions>(keywords)?);
    let it = job::run(py, threads, |progress| bearing_time_record(&samples, &options, progress))?;
    Ok((
        it.times_s,
        it.bearings_deg,
        PyArray1::from_vec(py, it.levels_db),
        PyArray1::from_vec(py, it.deflections),
    ))
}

/// Speeds, the first range, the step in range, and levels.
#[pyfunction]
pub fn range_doppler<'py>(
    py: Python<'py>,
    samples: Array<'py>,
    rate: f64,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<(Vec<f64>, f64, f64, Levels<'py>)> {
    let (samples, options) = (samples.at(rate), options::<DetectOptions>(keywords)?);
    let map = job::run(py, threads, |_| echosift::detect::range_doppler(&samples, &options))?;
    Ok((map.speeds, map.first_m, map.step_m, PyArray1::from_vec(py, map.levels_db.concat())))
}
