//! Hidden Markov models, for the estimators of `echosift.hmm`.

use std::ops::ControlFlow;

use echosift::hmm::{
    self, Chain, Discrete, Genetic, Hmm, Mixture, THREADED_CELLS, Topology, Training,
};
use echosift::{Progress, Silent, generator};
use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;

use crate::job::{self, exception};
use crate::keywords::options;

type Numbers<'py> = Bound<'py, PyArray1<f64>>;
type States<'py> = Bound<'py, PyArray1<i64>>;

enum Model {
    Discrete(Hmm<Discrete>),
    Mixture(Hmm<Mixture>),
}

/// Sequences one after another in a flat array, of symbols or of frames; how many values each has;
/// and the threads that may work on them.
#[derive(FromPyObject)]
pub struct Data<'py>(Bound<'py, PyAny>, Vec<usize>, Option<isize>);

impl Data<'_> {
    /// Runs `work` on the sequences. If they are `light`, it is sure to start no threads.
    fn run<V: Element, T: Send>(
        &self,
        light: bool,
        work: impl FnOnce(&[&[V]], &dyn Progress) -> hmm::Result<T> + Send,
    ) -> PyResult<T> {
        let Self(array, lengths, threads) = self;
        let values: PyReadonlyArray1<'_, V> = array.extract()?;
        let mut rest = values.as_slice()?;
        let sequences: Option<Vec<_>> = lengths.iter().map(|&n| rest.split_off(..n)).collect();
        let sequences =
            sequences.ok_or_else(|| PyValueError::new_err("lengths run past the end"))?;
        let work = |progress: &dyn Progress| work(&sequences, progress);
        match light {
            true => array.py().detach(|| work(&Silent)).map_err(exception),
            false => job::run(array.py(), *threads, work),
        }
    }
}

fn checked<T>(result: hmm::Result<T>) -> PyResult<T> {
    result.map_err(exception)
}

fn parse<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

fn until_cancelled(progress: &dyn Progress) -> ControlFlow<()> {
    if progress.cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// The parts one after another, in a wider type. NumPy allocates the array, since it asks for huge
/// pages, which are several times quicker to fill.
fn joined<'py, T: Copy, Wider: Element + From<T>>(
    py: Python<'py>,
    parts: &[&[T]],
) -> PyResult<Bound<'py, PyArray1<Wider>>> {
    let array = PyArray1::zeros(py, parts.iter().map(|part| part.len()).sum::<usize>(), false);
    let mut writer = array.readwrite();
    let mut rest = writer.as_slice_mut()?;
    for part in parts {
        let slots = rest.split_off_mut(..part.len()).expect("the array holds all the parts");
        slots.iter_mut().zip(*part).for_each(|(slot, &value)| *slot = Wider::from(value));
    }
    Ok(array)
}

/// Evaluates the same code for either kind of model.
macro_rules! either {
    ($markov:expr, $model:ident => $work:expr) => {
        match &$markov.0 {
            Model::Discrete($model) => $work,
            Model::Mixture($model) => $work,
        }
    };
}

impl From<Hmm<Discrete>> for Markov {
    fn from(model: Hmm<Discrete>) -> Self {
        Self(Model::Discrete(model))
    }
}

impl From<Hmm<Mixture>> for Markov {
    fn from(model: Hmm<Mixture>) -> Self {
        Self(Model::Mixture(model))
    }
}

/// A model that does not change.
#[pyclass(frozen, module = "echosift._native")]
pub struct Markov(Model);

impl Markov {
    fn is_light(&self, data: &Data<'_>) -> bool {
        let (states, width) = match &self.0 {
            Model::Discrete(model) => (model.chain().states(), 1),
            Model::Mixture(model) => (model.chain().states(), model.emission().dimensions()),
        };
        data.1.iter().sum::<usize>() / width * states < THREADED_CELLS
    }
}

#[pymethods]
impl Markov {
    /// From flat arrays: the start, the transitions, and then the symbols' probabilities, or the
    /// weights, means and variances.
    #[new]
    fn new(parameters: Vec<PyReadonlyArray1<'_, f64>>) -> PyResult<Self> {
        let arrays =
            parameters.iter().map(|array| array.as_slice()).collect::<Result<Vec<_>, _>>()?;
        let [start, transitions, weights, ref gaussians @ ..] = arrays[..] else {
            return Err(PyValueError::new_err("a model has three or five arrays"));
        };
        let chain = checked(Chain::new(start.into(), transitions.into()))?;
        let width = weights.len() / chain.states();
        checked(match *gaussians {
            [means, variances] => {
                let dimensions = means.len() / weights.len().max(1);
                Mixture::new(width, dimensions, weights.into(), means.into(), variances.into())
                    .and_then(|emission| Hmm::new(chain, emission).map(Self::from))
            }
            _ => Discrete::new(width, weights.into())
                .and_then(|emission| Hmm::new(chain, emission).map(Self::from)),
        })
    }

    /// The arrays that the model is made from.
    fn parameters<'py>(&self, py: Python<'py>) -> Vec<Numbers<'py>> {
        let mut arrays =
            either!(self, model => vec![model.chain().start(), model.chain().transitions()]);
        match &self.0 {
            Model::Discrete(model) => arrays.push(model.emission().probabilities()),
            Model::Mixture(model) => {
                let mixture = model.emission();
                arrays.extend([mixture.weights(), mixture.means(), mixture.variances()]);
            }
        }
        arrays.into_iter().map(|values| PyArray1::from_slice(py, values)).collect()
    }

    /// Whether the topology allows each start, then each transition.
    #[staticmethod]
    fn allowed(states: usize, topology: &str) -> PyResult<Vec<bool>> {
        let chain = checked(Chain::uniform(states, parse(topology)?))?;
        Ok(chain.start().iter().chain(chain.transitions()).map(|&p| p > 0.0).collect())
    }

    /// A model to start training from. Its shape is the states, their symbols or Gaussians, and the
    /// dimensions of the latter.
    #[staticmethod]
    fn start(
        data: Data<'_>,
        shape: (usize, usize, Option<usize>),
        topology: &str,
        seed: u64,
    ) -> PyResult<Self> {
        let (states, width, dimensions) = shape;
        let (topology, random) = (parse(topology)?, &mut generator(seed, 0));
        let chain = checked(Chain::random(states, topology, 0.0, random))?;
        let ordered = matches!(topology, Topology::LeftRight { .. });
        let Some(dimensions) = dimensions else {
            return data.run(true, |sequences, _| {
                let emission = match ordered {
                    true => Discrete::segmental(states, width, sequences),
                    false => Discrete::random(states, width, random),
                };
                Hmm::new(chain, emission?).map(Self::from)
            });
        };
        data.run(false, |sequences, _| {
            let emission = match ordered {
                true => Mixture::segmental(states, width, dimensions, sequences, random),
                false => Mixture::kmeans(states, width, dimensions, sequences, random),
            };
            Hmm::new(chain, emission?).map(Self::from)
        })
    }

    /// The fittest model of this one's shape that a genetic search finds.
    fn search(&self, data: Data<'_>, topology: &str, keywords: &str, seed: u64) -> PyResult<Self> {
        let (topology, settings): (_, Genetic) = (parse(topology)?, options(keywords)?);
        let random = &mut generator(seed, 1);
        match &self.0 {
            Model::Discrete(like) => data.run(false, |sequences, progress| {
                let (states, symbols) = (like.chain().states(), like.emission().symbols());
                let observer = &mut |_| until_cancelled(progress);
                settings
                    .search_observed(states, symbols, topology, sequences, random, observer)
                    .map(Self::from)
            }),
            Model::Mixture(like) => data.run(false, |sequences, progress| {
                let observer = &mut |_| until_cancelled(progress);
                settings
                    .search_mixture(like.emission(), topology, sequences, random, observer)
                    .map(Self::from)
            }),
        }
    }

    /// The trained model. `converged` is given each iteration's log-likelihood, and decides.
    fn fit(&self, data: Data<'_>, training: &str, converged: Py<PyAny>) -> PyResult<Self> {
        let training = Training { tolerance: f64::NEG_INFINITY, ..parse(training)? };
        let mut verdict = Ok(false);
        let fitted = either!(self, model => data.run(self.is_light(&data), |sequences, progress| {
            let mut model = model.clone();
            model.fit_observed(sequences, &training, &mut |log_likelihood| {
                verdict = Python::attach(|py| converged.call1(py, (log_likelihood,))?.is_truthy(py));
                if matches!(verdict, Ok(false)) { until_cancelled(progress) } else { ControlFlow::Break(()) }
            })?;
            Ok(Self::from(model))
        }));
        verdict.and(fitted)
    }

    fn score(&self, data: Data<'_>) -> PyResult<f64> {
        let light = self.is_light(&data);
        let scores = either!(self, model => data.run(light, |all, _| model.score_each(all)))?;
        Ok(scores.iter().sum())
    }

    fn decode<'py>(&self, py: Python<'py>, data: Data<'_>) -> PyResult<(f64, States<'py>)> {
        let light = self.is_light(&data);
        let paths = either!(self, model => data.run(light, |all, _| model.decode_each(all)))?;
        let states: Vec<_> = paths.iter().map(|path| path.states.as_slice()).collect();
        Ok((paths.iter().map(|path| path.log_probability).sum(), joined(py, &states)?))
    }

    fn posteriors<'py>(&self, py: Python<'py>, data: Data<'_>) -> PyResult<(f64, Numbers<'py>)> {
        let light = self.is_light(&data);
        let found = either!(self, model => data.run(light, |all, _| model.posteriors_each(all)))?;
        let all: Vec<_> = found.iter().map(|one| one.probabilities.as_slice()).collect();
        Ok((found.iter().map(|one| one.log_likelihood).sum(), joined(py, &all)?))
    }

    /// Flat values, and their states. `first` must be a state.
    fn sample<'py>(
        &self,
        py: Python<'py>,
        frames: usize,
        first: Option<usize>,
        seed: u64,
    ) -> PyResult<(Bound<'py, PyAny>, States<'py>)> {
        either!(self, model => {
            let sample = py.detach(|| model.sample(frames, first, &mut generator(seed, 0)));
            let states = joined(py, &[sample.states.as_slice()])?;
            Ok((PyArray1::from_vec(py, sample.values).into_any(), states))
        })
    }
}
