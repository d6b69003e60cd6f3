//! Figures and review pages.

use std::path::PathBuf;

use echosift::io::Target;
use echosift_report::{Boxes, Sound};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::job::{self, exception};
use crate::json::{from_json, json};
use crate::keywords::options;

/// A plot. It shows itself in a notebook.
#[pyclass(frozen, module = "echosift._native")]
pub struct Figure(echosift_report::Figure);

#[pymethods]
impl Figure {
    #[new]
    fn new(state: &str) -> PyResult<Self> {
        from_json(state).map(Self)
    }

    fn __getnewargs__(&self) -> (String,) {
        (json(&self.0),)
    }

    /// The figure as SVG.
    fn svg(&self) -> &str {
        self.0.svg()
    }

    /// The figure as PNG.
    fn png(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.png()).map_err(exception)
    }

    /// Write a .png or .svg file, whole or not at all. `force` replaces any other file.
    #[pyo3(signature = (path, *, force = false))]
    fn save(&self, py: Python<'_>, path: PathBuf, force: bool) -> PyResult<()> {
        py.detach(|| self.0.save(Target::from(path).forced(force))).map_err(exception)
    }

    /// Notebooks that are not trusted show PNG, and no SVG.
    fn _repr_png_(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.png(py)
    }

    fn _repr_svg_(&self) -> &str {
        self.svg()
    }
}

/// Plots an array at its rate or, without one, the files in `paths`.
#[pyfunction]
pub fn plot(
    py: Python<'_>,
    samples: Option<(Array<'_>, f64)>,
    paths: Vec<PathBuf>,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Figure> {
    let (samples, options) =
        (samples.as_ref().map(|(array, rate)| array.at(*rate)), options(keywords)?);
    let sound = samples.as_ref().map_or(Sound::Files(&paths), |samples| Sound::Memory(samples));
    job::run(py, threads, |progress| {
        echosift_report::plot(sound, &Boxes::default(), &options, progress)
    })
    .map(Figure)
}

#[pyfunction]
pub fn report(
    py: Python<'_>,
    results: PathBuf,
    page: PathBuf,
    force: bool,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<()> {
    let options = options(keywords)?;
    job::run(py, threads, |progress| {
        echosift_report::report(&results, Target::from(page).forced(force), &options, progress)
            .map(drop)
    })
}

/// A review that is being served.
#[pyclass(module = "echosift._native")]
pub struct Review(echosift_report::Review);

#[pymethods]
impl Review {
    #[new]
    fn new(
        py: Python<'_>,
        table: PathBuf,
        keywords: &str,
        threads: Option<isize>,
    ) -> PyResult<Self> {
        let options = options(keywords)?;
        job::run(py, threads, |progress| echosift_report::Review::start(&table, &options, progress))
            .map(Self)
    }

    /// The page's whole address.
    #[getter]
    fn address(&self) -> &str {
        self.0.address()
    }

    /// The reviewed table, which exists from the first verdict on.
    #[getter]
    fn reviewed(&self) -> PathBuf {
        self.0.reviewed().into()
    }

    /// Stop serving, and bring the reviewed table up to date.
    fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.close()).map_err(exception)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, py: Python<'_>, _exception: &Bound<'_, PyAny>) -> PyResult<()> {
        self.close(py)
    }

    fn __repr__(&self) -> String {
        format!("<Review at {}>", self.0.address())
    }
}
