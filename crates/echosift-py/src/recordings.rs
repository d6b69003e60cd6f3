//! Recordings, read into arrays.

use std::path::PathBuf;
use std::sync::Mutex;

use echosift::detect::Format;
use echosift::io::{self, Audio, Info, ReadOptions, limits};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{interleave, samples_array};
use crate::job::{exception, warn, with_keywords};
use crate::keywords::options;

/// The samples that are read between two looks for Ctrl-C. They fit the processor's cache.
const BLOCK_SAMPLES: usize = 1 << 16;

/// An open recording.
#[pyclass(frozen, module = "echosift._native")]
pub struct Recording {
    info: Info,
    reader: Mutex<io::Recording>,
}

#[pymethods]
impl Recording {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, keywords: &str) -> PyResult<Self> {
        let options: ReadOptions = options(keywords)?;
        let reader = py.detach(|| io::Recording::open(&path, &options)).map_err(exception)?;
        let info = reader.info().clone();
        for warning in &info.warnings {
            warn(py, &with_keywords(&warning.clone().about(&path)))?;
        }
        Ok(Self { info, reader: reader.into() })
    }

    #[getter]
    fn rate(&self) -> f64 {
        self.info.rate
    }

    #[getter]
    fn channels(&self) -> usize {
        self.info.channels
    }

    #[getter]
    fn frames(&self) -> Option<u64> {
        self.info.frames
    }

    /// Microseconds since 1970 in UTC, and whether the zone was assumed.
    #[getter]
    fn start(&self) -> Option<(i64, bool)> {
        let clock = self.info.clock.as_ref()?;
        Some((clock.at(0, self.info.rate).as_microsecond(), clock.zone_assumed))
    }

    /// Frames `start` to `end`, or as many of them as there are.
    fn read<'py>(
        &self,
        py: Python<'py>,
        start: u64,
        end: Option<u64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Info { rate, channels, complex, frames, .. } = self.info;
        let end = end.unwrap_or(u64::MAX).min(frames.unwrap_or(u64::MAX));
        let mut block = Audio::empty(rate, channels, complex);
        let expected = frames.map_or(0, |_| end.saturating_sub(start)) * channels as u64;
        if expected > limits::SAMPLES_IN_MEMORY {
            let limit = limits::SAMPLES_IN_MEMORY;
            return Err(PyValueError::new_err(format!(
                "more than {limit} samples cannot be read at once; use echosift.blocks"
            )));
        }
        let mut values = Vec::new();
        values
            .try_reserve_exact(expected as usize * block.values_per_frame())
            .map_err(|error| pyo3::exceptions::PyMemoryError::new_err(error.to_string()))?;
        let step = BLOCK_SAMPLES / channels;
        for first in (start..end).step_by(step) {
            let read_block = || -> io::Result<_> {
                let mut reader = self.reader.lock().expect("reading does not panic");
                block.channels.iter_mut().for_each(Vec::clear);
                reader.seek(first)?;
                let read = reader.read((end - first).min(step as u64) as usize, &mut block)?;
                interleave(&block, &mut values);
                Ok(read)
            };
            if py.detach(read_block).map_err(exception)? < step {
                break;
            }
            py.check_signals()?;
        }
        samples_array(py, values, Format::of(&block))
    }
}
