//! Hidden Markov models, for the estimators of `echosift.hmm`.

use std::ops::ControlFlow;

use echosift::hmm::{
    self, Chain, Covariance, Discrete, Genetic, Hmm, Mixture, Multinomial, Poisson, Statistics,
    Supplied, THREADED_CELLS, Topology, Training,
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
    Poisson(Hmm<Poisson>),
    Multinomial(Hmm<Multinomial>),
    Supplied(Hmm<Supplied>),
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

/// Posteriors whose rows sum to 1 as closely as `numpy.random.choice` demands.
fn normalised<'py>(py: Python<'py>, parts: &[&[f32]], states: usize) -> PyResult<Numbers<'py>> {
    let array: Numbers = joined(py, parts)?;
    for row in array.readwrite().as_slice_mut()?.chunks_exact_mut(states) {
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|p| *p /= total);
    }
    Ok(array)
}

fn slices<'a>(arrays: &'a [PyReadonlyArray1<'_, f64>]) -> PyResult<Vec<&'a [f64]>> {
    arrays.iter().map(|array| Ok(array.as_slice()?)).collect()
}

/// Evaluates the same code for any kind of model.
macro_rules! any_kind {
    ($markov:expr, $model:ident => $work:expr) => {
        match &$markov.0 {
            Model::Discrete($model) => $work,
            Model::Mixture($model) => $work,
            Model::Poisson($model) => $work,
            Model::Multinomial($model) => $work,
            Model::Supplied($model) => $work,
        }
    };
}

macro_rules! from_each_kind {
    ($($kind:ident),+) => {$(
        impl From<Hmm<$kind>> for Markov {
            fn from(model: Hmm<$kind>) -> Self {
                Self(Model::$kind(model))
            }
        }
    )+};
}
from_each_kind!(Discrete, Mixture, Poisson, Multinomial, Supplied);

/// A model that does not change.
#[pyclass(frozen, module = "echosift._native")]
pub struct Markov(Model);

impl Markov {
    fn assemble(kind: &str, arrays: &[&[f64]]) -> hmm::Result<Self> {
        let unknown = || hmm::Error::Model(format!("no {kind} model has {} arrays", arrays.len()));
        let [start, transitions, ref emission @ ..] = *arrays else { return Err(unknown()) };
        let chain = Chain::new(start.into(), transitions.into())?;
        let states = chain.states();
        let width = emission.first().map_or(0, |table| table.len() / states);
        Ok(match (kind, emission) {
            ("supplied", []) => Hmm::new(chain, Supplied { states })?.into(),
            ("categorical", &[table]) => {
                Hmm::new(chain, Discrete::new(width, table.into())?)?.into()
            }
            ("poisson", &[table]) => Hmm::new(chain, Poisson::new(width, table.into())?)?.into(),
            ("multinomial", &[table]) => {
                Hmm::new(chain, Multinomial::new(width, table.into())?)?.into()
            }
            (_, &[weights, means, variances]) => {
                let covariance = match kind {
                    "diag" => Covariance::Diagonal,
                    _ => serde_json::from_value(kind.into()).map_err(|_| unknown())?,
                };
                let dimensions = means.len() / weights.len().max(1);
                let [weights, means, variances] = [weights, means, variances].map(Vec::from);
                let emission = Mixture::with_covariance(
                    covariance, width, dimensions, weights, means, variances,
                )?;
                Hmm::new(chain, emission)?.into()
            }
            _ => return Err(unknown()),
        })
    }

    fn states(&self) -> usize {
        any_kind!(self, model => model.chain().states())
    }

    fn is_light(&self, data: &Data<'_>) -> bool {
        let width = match &self.0 {
            Model::Discrete(_) => 1,
            Model::Mixture(model) => model.emission().dimensions(),
            Model::Poisson(model) => model.emission().dimensions(),
            Model::Multinomial(model) => model.emission().dimensions(),
            Model::Supplied(model) => model.emission().states,
        };
        data.1.iter().sum::<usize>() / width * self.states() < THREADED_CELLS
    }
}

#[pymethods]
impl Markov {
    /// From flat arrays: the start, the transitions, and then the emission's table, or the weights,
    /// means and variances. For Gaussians, `kind` is their covariance.
    #[new]
    fn new(kind: &str, parameters: Vec<PyReadonlyArray1<'_, f64>>) -> PyResult<Self> {
        checked(Self::assemble(kind, &slices(&parameters)?))
    }

    /// The arrays that the model is made from.
    fn parameters<'py>(&self, py: Python<'py>) -> Vec<Numbers<'py>> {
        let mut arrays =
            any_kind!(self, model => vec![model.chain().start(), model.chain().transitions()]);
        match &self.0 {
            Model::Discrete(model) => arrays.push(model.emission().probabilities()),
            Model::Poisson(model) => arrays.push(model.emission().rates()),
            Model::Multinomial(model) => arrays.push(model.emission().probabilities()),
            Model::Supplied(_) => {}
            Model::Mixture(model) => {
                let mixture = model.emission();
                arrays.extend([mixture.weights(), mixture.means(), mixture.variances()]);
            }
        }
        arrays.into_iter().map(|values| PyArray1::from_slice(py, values)).collect()
    }

    /// Whether the topology allows each start, then each transition.
    #[staticmethod]
    fn allowed<'py>(
        py: Python<'py>,
        states: usize,
        topology: &str,
    ) -> PyResult<Bound<'py, PyArray1<bool>>> {
        let chain = checked(Chain::uniform(states, parse(topology)?))?;
        Ok(PyArray1::from_iter(
            py,
            chain.start().iter().chain(chain.transitions()).map(|&p| p > 0.0),
        ))
    }

    /// A model to start training from. Its shape is the states, their symbols or Gaussians, and the
    /// dimensions of the latter, which are diagonal.
    #[staticmethod]
    fn start(
        data: Data<'_>,
        kind: &str,
        shape: (usize, usize, usize),
        topology: &str,
        seed: u64,
    ) -> PyResult<Self> {
        let (states, width, dimensions) = shape;
        let (topology, random) = (parse(topology)?, &mut generator(seed, 0));
        let chain = checked(Chain::random(states, topology, 0.0, random))?;
        let ordered = matches!(topology, Topology::LeftRight { .. });
        if kind == "supplied" {
            return checked(Hmm::new(chain, Supplied { states }).map(Self::from));
        }
        if kind == "categorical" {
            return data.run(true, |sequences, _| {
                let emission = match ordered {
                    true => Discrete::segmental(states, width, sequences),
                    false => Discrete::random(states, width, random),
                };
                Hmm::new(chain, emission?).map(Self::from)
            });
        }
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
            _ => Err(PyValueError::new_err("the genetic start is for symbols and Gaussians")),
        }
    }

    /// The trained model. `converged` is given each iteration's log-likelihood, and decides.
    fn fit(&self, data: Data<'_>, training: &str, converged: Py<PyAny>) -> PyResult<Self> {
        let training = Training { tolerance: f64::NEG_INFINITY, ..parse(training)? };
        let mut verdict = Ok(false);
        let fitted = any_kind!(self, model => data.run(self.is_light(&data), |sequences, progress| {
            let mut model = model.clone();
            model.fit_observed(sequences, &training, &mut |log_likelihood| {
                verdict = Python::attach(|py| converged.call1(py, (log_likelihood,))?.is_truthy(py));
                if matches!(verdict, Ok(false)) { until_cancelled(progress) } else { ControlFlow::Break(()) }
            })?;
            Ok(Self::from(model))
        }));
        verdict.and(fitted)
    }

    /// For one sequence of supplied log-likelihoods: its own, the expected transitions, the
    /// posteriors, and the forward and backward lattices.
    fn smooth<'py>(
        &self,
        py: Python<'py>,
        data: Data<'_>,
    ) -> PyResult<(f64, Numbers<'py>, Numbers<'py>, Numbers<'py>, Numbers<'py>)> {
        let Model::Supplied(model) = &self.0 else {
            return Err(PyValueError::new_err("the model has an emission of its own"));
        };
        let ((total, found), posteriors, lattices) = data.run(self.is_light(&data), |all, _| {
            let (expected, chain) = (model.expect(all)?, model.chain());
            let posteriors = model.posteriors(all[0])?.probabilities;
            Ok((expected, posteriors, [chain.forward(all[0])?, chain.backward(all[0])?]))
        })?;
        let [forward, backward] = lattices.map(|lattice| PyArray1::from_vec(py, lattice));
        let posteriors = normalised(py, &[&posteriors], self.states())?;
        Ok((total, PyArray1::from_vec(py, found.transitions), posteriors, forward, backward))
    }

    /// The model that an M-step makes of the five arrays of its statistics.
    fn maximise(
        &self,
        statistics: [PyReadonlyArray1<'_, f64>; 5],
        training: &str,
    ) -> PyResult<Self> {
        let [start, transitions, frames, sums, squares] =
            statistics.map(|array| array.as_array().to_vec());
        let (found, training) =
            (Statistics { start, transitions, frames, sums, squares }, parse(training)?);
        any_kind!(self, model => {
            let mut model = model.clone();
            checked(model.maximise(found, &training)).map(|()| model.into())
        })
    }

    /// Those of one sequence, a row of states a frame.
    fn log_likelihoods<'py>(&self, py: Python<'py>, data: Data<'_>) -> PyResult<Numbers<'py>> {
        let logs =
            any_kind!(self, model => data.run(true, |all, _| model.log_likelihoods(all[0])))?;
        joined(py, &[logs.as_slice()])
    }

    fn score(&self, data: Data<'_>) -> PyResult<f64> {
        let light = self.is_light(&data);
        let scores = any_kind!(self, model => data.run(light, |all, _| model.score_each(all)))?;
        Ok(scores.iter().sum())
    }

    fn decode<'py>(&self, py: Python<'py>, data: Data<'_>) -> PyResult<(f64, States<'py>)> {
        let light = self.is_light(&data);
        let paths = any_kind!(self, model => data.run(light, |all, _| model.decode_each(all)))?;
        let states: Vec<_> = paths.iter().map(|path| path.states.as_slice()).collect();
        Ok((paths.iter().map(|path| path.log_probability).sum(), joined(py, &states)?))
    }

    fn posteriors<'py>(&self, py: Python<'py>, data: Data<'_>) -> PyResult<(f64, Numbers<'py>)> {
        let light = self.is_light(&data);
        let found = any_kind!(self, model => data.run(light, |all, _| model.posteriors_each(all)))?;
        let all: Vec<_> = found.iter().map(|one| one.probabilities.as_slice()).collect();
        Ok((found.iter().map(|one| one.log_likelihood).sum(), normalised(py, &all, self.states())?))
    }

    /// Flat values, and their states. `first` must be a state. `trials` are for multinomial counts.
    fn sample<'py>(
        &self,
        py: Python<'py>,
        frames: usize,
        first: Option<usize>,
        seed: (u64, u64),
        trials: u32,
    ) -> PyResult<(Bound<'py, PyAny>, States<'py>)> {
        let with_trials = match &self.0 {
            Model::Multinomial(model) => {
                let emission = model.emission().clone().with_trials(trials);
                Some(checked(Hmm::new(model.chain().clone(), emission))?.into())
            }
            _ => None,
        };
        any_kind!(with_trials.as_ref().unwrap_or(self), model => {
            let sample = py.detach(|| model.sample(frames, first, &mut generator(seed.0, seed.1)));
            let states = joined(py, &[sample.states.as_slice()])?;
            Ok((PyArray1::from_vec(py, sample.values).into_any(), states))
        })
    }
}
