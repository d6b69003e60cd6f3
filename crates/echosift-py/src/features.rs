//! Features of arrays.

use echosift::Error;
use echosift::recognize::{self, AnalysisOptions, FeatureKind, LineKind, export_lines};
use echosift::signal::Frames;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Array, frames_array};
use crate::job::{self, exception};
use crate::keywords::options;

/// Up to this many frames, handing the work to other threads costs more than it saves.
const SHORT_FRAMES: usize = 1000;

/// MFCC or LPCC, planned for one rate.
#[pyclass(frozen, module = "echosift._native")]
pub struct Cepstra {
    transform: recognize::Transform,
    rate: f64,
    deltas: usize,
}

#[pymethods]
impl Cepstra {
    #[new]
    fn new(linear_prediction: bool, rate: f64, keywords: &str) -> PyResult<Self> {
        let options: AnalysisOptions = options(keywords)?;
        let kind = if linear_prediction { FeatureKind::Lpcc } else { FeatureKind::Mfcc };
        let plan =
            recognize::Cepstra::new(kind, &options).and_then(|cepstra| cepstra.transform(rate));
        Ok(Self { transform: plan.map_err(exception)?, rate, deltas: options.deltas.unwrap_or(0) })
    }

    fn compute<'py>(
        &self,
        py: Python<'py>,
        samples: PyReadonlyArray1<'py, f32>,
        threads: Option<isize>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let samples = samples.as_slice()?;
        let count = self.transform.plan().framing().count(samples.len());
        let frames = if count <= SHORT_FRAMES {
            let compute = || -> echosift::Result<_> {
                let mut frames = Frames::zeros(count, self.transform.plan().width());
                self.check(samples)?;
                self.transform.plan().compute_into(samples, &mut frames.values);
                Ok(self.with_deltas(frames))
            };
            py.detach(compute).map_err(exception)?
        } else {
            job::run(py, threads, |_| {
                self.check(samples)
                    .map(|()| self.with_deltas(self.transform.plan().compute(samples)))
            })?
        };
        frames_array(py, frames)
    }

    /// The middle of each frame of so many samples, in seconds.
    fn times<'py>(&self, py: Python<'py>, samples: usize) -> Bound<'py, PyArray1<f64>> {
        let framing = self.transform.plan().framing();
        PyArray1::from_iter(
            py,
            (0..framing.count(samples)).map(|at| framing.centre(at) / self.rate),
        )
    }
}

/// The frequencies of the spectra, the time of each, its levels and its shaft rate and blades.
type Spectra<'py> = (Vec<f64>, Vec<f64>, Bound<'py, PyArray2<f32>>, Vec<Option<(f64, usize)>>);

/// The DEMON spectra of one channel, or its LOFAR spectra.
#[pyfunction]
pub fn lines<'py>(
    py: Python<'py>,
    demon: bool,
    samples: Array<'py>,
    rate: f64,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<Spectra<'py>> {
    let (samples, options) = (samples.at(rate), options(keywords)?);
    let kind = if demon { LineKind::Demon } else { LineKind::Lofar };
    let (mut frequencies, mut times, mut values, mut propellers) = (vec![], vec![], vec![], vec![]);
    job::run(py, threads, |progress| {
        export_lines(recognize::Sound::Memory(&samples), 1, kind, &options, progress, |row| {
            row.frequencies_hz.clone_into(&mut frequencies);
            times.push(row.time_s);
            values.extend_from_slice(row.levels_db);
            propellers.push(row.propeller.map(|it| (it.shaft_hz, it.blades)));
            Ok(())
        })
    })?;
    let levels = frames_array(py, Frames { values, width: frequencies.len() })?;
    Ok((frequencies, times, levels, propellers))
}

impl Cepstra {
    fn check(&self, samples: &[f32]) -> echosift::Result<()> {
        let length = self.transform.plan().framing().length();
        if samples.len() < length {
            return Err(Error::Data(
                format!("{} samples are fewer than a frame of {length}", samples.len()).into(),
            ));
        }
        match echosift_simd::sum(samples).is_finite() {
            true => Ok(()),
            false => Err(Error::Data("a sample is NaN or infinite".into())),
        }
    }

    fn with_deltas(&self, frames: Frames) -> Frames {
        if self.deltas == 0 { frames } else { frames.with_deltas(self.deltas) }
    }
}
