//! `echosift._native`: the library, for the Python package in `python/echosift`.
//!
//! Python shapes arguments and documents them; this crate moves data across and runs jobs. Options
//! arrive as JSON and become each job's own type, so no default or rule is written twice.

mod arrays;
mod features;
mod hmm;
mod job;
mod json;
mod keywords;
mod likeness;
mod pictures;
mod recognize;
mod recordings;
mod simulate;
mod survey;
mod tables;
mod track;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::features::{Cepstra, lines};
    #[pymodule_export]
    use super::hmm::Markov;
    #[pymodule_export]
    use super::job::EchosiftWarning;
    #[pymodule_export]
    use super::keywords::describe;
    #[pymodule_export]
    use super::likeness::{cluster, embed};
    #[pymodule_export]
    use super::pictures::{Figure, Review, plot, report};
    #[pymodule_export]
    use super::recognize::{Model, Vocabulary, evaluate};
    #[pymodule_export]
    use super::recordings::Recording;
    #[pymodule_export]
    use super::simulate::{simulate_fleet, simulate_scene};
    #[pymodule_export]
    use super::survey::{
        detect_samples, levels_of_samples, mark_samples, merge, passages_in_samples, run_survey,
        save_survey,
    };
    #[pymodule_export]
    use super::tables::{convert, read_events, score, summary};
    #[pymodule_export]
    use super::track::{bearing_time, range_doppler, track_samples};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs a command line, program name first, and returns its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| echosift_cli::run(arguments))
    }
}
