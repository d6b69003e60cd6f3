//! Simulated scenes, as arrays.

use echosift::io::event_columns;
use echosift::simulate::fleet::{Fleet, FleetOptions};
use echosift::simulate::{
    CallsOptions, PulseOptions, SourcesOptions, TankOptions, TargetsOptions, TrafficOptions,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrays::audio_array;
use crate::job;
use crate::keywords::options;
use crate::tables::events_table;

type Any<'py> = Bound<'py, PyAny>;
/// Samples, rate, truth, positions and replica.
type Scene<'py> = (Any<'py>, f64, Any<'py>, Vec<[f64; 3]>, Option<Any<'py>>);
/// Samples, rate, class, vessel, shaft rate and blades.
type Passage<'py> = (Any<'py>, f64, &'static str, String, f64, usize);

#[pyfunction]
pub fn simulate_scene<'py>(py: Python<'py>, name: &str, keywords: &str) -> PyResult<Scene<'py>> {
    let plan: Box<dyn FnOnce() -> _ + Send> = match name {
        "pulse" => options(keywords).map(|it: PulseOptions| Box::new(move || it.scene()))?,
        "tank" => options(keywords).map(|it: TankOptions| Box::new(move || it.scene()))?,
        "sources" => options(keywords).map(|it: SourcesOptions| Box::new(move || it.scene()))?,
        "targets" => options(keywords).map(|it: TargetsOptions| Box::new(move || it.scene()))?,
        "calls" => options(keywords).map(|it: CallsOptions| Box::new(move || it.scene()))?,
        "traffic" => options(keywords).map(|it: TrafficOptions| Box::new(move || it.scene()))?,
        _ => {
            let message = format!(
                "the scenes are pulse, tank, calls, traffic, sources, targets and fleet; not {name}"
            );
            return Err(PyValueError::new_err(message));
        }
    };
    let (audio, scene) = job::run(py, None, |_| plan().and_then(|it| Ok((it.audio()?, it))))?;
    let truth = events_table(py, &scene.truth, &event_columns(&scene.truth))?;
    let replica = scene.replica.map(|replica| audio_array(py, &replica)).transpose()?;
    Ok((audio_array(py, &audio)?, audio.rate, truth, scene.positions, replica))
}

#[pyfunction]
pub fn simulate_fleet<'py>(py: Python<'py>, keywords: &str) -> PyResult<Vec<Passage<'py>>> {
    let options: FleetOptions = options(keywords)?;
    let passages: Vec<_> = job::run(py, None, |progress| {
        let passages = Fleet::new(&options)?.passages.into_par_iter();
        passages.map(|it| progress.step(1).map(|()| (it.audio(), it))).collect()
    })?;
    let convert = passages.into_iter().map(|(audio, it)| {
        Ok((audio_array(py, &audio)?, audio.rate, it.class, it.vessel, it.shaft_hz, it.blades))
    });
    convert.collect()
}
