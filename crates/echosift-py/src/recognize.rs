//! Trained models and vocabularies of acoustic words.

use std::path::PathBuf;
use std::sync::Arc;

use echosift::evaluate::EvaluateOptions;
use echosift::io::{Output, ReadOptions, Recording};
use echosift::recognize::{
    self, BagOfWords, ClassifyOptions, Clip, Dataset, Label, LabelType, Source, TrainOptions,
};
use echosift::signal::Frames;
use echosift::{Error, Result};
use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrays::{Array, Owned, View, frames_array};
use crate::job::{self, exception};
use crate::json::{from_json, json};
use crate::keywords::Keywords;
use crate::tables::table;

/// A recording, or an array with its rate.
#[derive(FromPyObject)]
enum Sound<Samples> {
    Array(Samples, f64),
    File(PathBuf),
}

impl<Samples> Sound<Samples> {
    /// What messages and tables call the sound at `index` of a list.
    fn name(&self, index: usize) -> String {
        match self {
            Self::Array(..) => format!("clip {index}"),
            Self::File(path) => echosift::io::name_of(path),
        }
    }
}

/// What to train on: a manifest, folder or event table, or sounds with their labels and groups.
#[derive(FromPyObject)]
enum Data<'py> {
    Paths(Vec<PathBuf>),
    Clips(Vec<(Sound<Bound<'py, PyAny>>, String, Option<String>)>),
}

/// The keyword by which `Recognizer.fit` says what its labels were.
#[derive(Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
struct Labels {
    label_type: LabelType,
}

/// A trained pipeline.
#[pyclass(frozen, module = "echosift._native")]
pub struct Model(recognize::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, content: &[u8]) -> PyResult<Self> {
        py.detach(|| recognize::Model::from_bytes(content)).map(Self).map_err(exception)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| recognize::Model::load(path)).map(Self).map_err(exception)
    }

    fn save(
        &self,
        py: Python<'_>,
        path: PathBuf,
        inputs: Vec<PathBuf>,
        force: bool,
    ) -> PyResult<()> {
        let target = echosift::io::Target::from(path).forced(force).holding(recognize::Model::KIND);
        py.detach(|| self.0.save(Output::create(target, inputs)?)).map_err(exception)
    }

    /// The model, and the files that it was trained on.
    #[staticmethod]
    fn train(
        py: Python<'_>,
        data: Data<'_>,
        keywords: &str,
        threads: Option<isize>,
    ) -> PyResult<(Self, Vec<PathBuf>)> {
        let mut keywords = Keywords::parse(keywords)?;
        let (options, annotations): (TrainOptions, _) = (keywords.take()?, keywords.take()?);
        let (Labels { label_type }, read): (_, ReadOptions) =
            (keywords.take()?, keywords.finish()?);
        let data = data.into_clips()?;
        job::run(py, threads, |progress| -> Result<_> {
            options.validate()?;
            let dataset = match data {
                Ok(clips) => Dataset::new(clips, &read, progress),
                Err(paths) => Dataset::open_all(&paths, &annotations, &read, progress),
            }?;
            let mut model = recognize::Model::train(&dataset, &options, progress)?;
            model.label_type = label_type;
            Ok((Self(model), dataset.files().into_iter().map(PathBuf::from).collect()))
        })
    }

    #[getter]
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    /// As JSON.
    #[getter]
    fn label_type(&self) -> String {
        json(&self.0.label_type)
    }

    #[getter]
    fn findings(&self) -> Vec<String> {
        self.0.findings()
    }

    /// The options that it was trained with, as JSON.
    #[getter]
    fn options(&self) -> String {
        json(self.0.options())
    }

    /// Each sound's probability of each class, and whether it is unlike all of them.
    fn answers(
        &self,
        py: Python<'_>,
        sounds: Vec<Sound<Array<'_>>>,
        keywords: &str,
        threads: Option<isize>,
    ) -> PyResult<(Vec<Vec<f64>>, Vec<bool>)> {
        let read: ReadOptions = Keywords::parse(keywords)?.finish()?;
        let sounds = views(&sounds);
        job::run(py, threads, |progress| -> Result<_> {
            let answer = |(index, sound): (usize, &Sound<View<'_>>)| {
                let answer = self.0.answer(sound.open(&read)?, progress);
                let answer = answer.map_err(|error| error.in_file(sound.name(index)))?;
                Ok((answer.probabilities, answer.unknown))
            };
            sounds.par_iter().enumerate().map(answer).collect()
        })
    }

    /// The table of labels that `echosift classify` gives.
    fn labels<'py>(
        &self,
        py: Python<'py>,
        sounds: Vec<Sound<Array<'_>>>,
        keywords: &str,
        threads: Option<isize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut keywords = Keywords::parse(keywords)?;
        let (options, read): (ClassifyOptions, ReadOptions) =
            (keywords.take()?, keywords.finish()?);
        let sounds = views(&sounds);
        let labels: Vec<Vec<Label>> = job::run(py, threads, |progress| -> Result<_> {
            let label = |(index, sound): (usize, &Sound<View<'_>>)| {
                self.0.label(sound.open(&read)?, &sound.name(index), &options, progress)
            };
            sounds.par_iter().enumerate().map(label).collect()
        })?;
        table(py, &Label::columns(), labels.iter().flatten().map(Label::cells))
    }
}

impl Sound<View<'_>> {
    fn open(&self, read: &ReadOptions) -> Result<recognize::Sound<'_>> {
        Ok(match self {
            Self::Array(samples, _) => recognize::Sound::Memory(samples),
            Self::File(path) => Recording::open(path, read)?.into(),
        })
    }
}

fn views<'a>(sounds: &'a [Sound<Array<'_>>]) -> Vec<Sound<View<'a>>> {
    let view = |sound: &'a Sound<Array<'_>>| match sound {
        Sound::Array(array, rate) => Sound::Array(array.at(*rate), *rate),
        Sound::File(path) => Sound::File(path.clone()),
    };
    sounds.iter().map(view).collect()
}

impl Data<'_> {
    /// The clips, or else the paths that list them.
    fn into_clips(self) -> PyResult<Result<Vec<Clip<'static>>, Vec<PathBuf>>> {
        let rows = match self {
            Self::Paths(paths) => return Ok(Err(paths)),
            Self::Clips(rows) => rows,
        };
        let clips = rows.into_iter().enumerate().map(|(index, (sound, label, group))| {
            let clip = Clip { group, ..Clip::file(sound.name(index), label) };
            let source = match sound {
                Sound::Array(array, rate) => Source::Memory(Arc::new(Owned::new(array, rate)?)),
                Sound::File(path) => Source::File(path),
            };
            Ok(Clip { source, ..clip })
        });
        clips.collect::<PyResult<_>>().map(Ok)
    }
}

/// The cross-validation of a manifest or folder, as JSON.
#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    data: PathBuf,
    keywords: &str,
    threads: Option<isize>,
) -> PyResult<String> {
    let mut keywords = Keywords::parse(keywords)?;
    let (training, options): (TrainOptions, EvaluateOptions) = (keywords.take()?, keywords.take()?);
    let (annotations, read) = (keywords.take()?, keywords.finish()?);
    let evaluation = job::run(py, threads, |progress| {
        training.validate()?;
        let dataset = Dataset::open_annotated(&data, &annotations, &read, progress)?;
        echosift::evaluate::evaluate(&dataset, &[training], &options, progress)
    })?;
    Ok(json(&evaluation))
}

/// A vocabulary of acoustic words.
#[pyclass(frozen, module = "echosift._native")]
pub struct Vocabulary(BagOfWords);

#[pymethods]
impl Vocabulary {
    #[new]
    fn new(state: &str) -> PyResult<Self> {
        from_json(state).map(Self)
    }

    fn __getnewargs__(&self) -> (String,) {
        (json(&self.0),)
    }

    #[staticmethod]
    fn fit(
        py: Python<'_>,
        sounds: Vec<PyReadonlyArray2<'_, f32>>,
        words: usize,
        seed: u64,
        threads: Option<isize>,
    ) -> PyResult<Self> {
        let sounds = frames_of(&sounds)?;
        job::run(py, threads, |_| {
            TrainOptions { words, ..TrainOptions::default() }.validate()?;
            BagOfWords::fit(&sounds.iter().collect::<Vec<_>>(), words, 0, seed).map(Self)
        })
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn histograms<'py>(
        &self,
        py: Python<'py>,
        sounds: Vec<PyReadonlyArray2<'_, f32>>,
        threads: Option<isize>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let sounds = frames_of(&sounds)?;
        let histograms =
            job::run(py, threads, |_| self.0.histograms(&sounds.iter().collect::<Vec<_>>()))?;
        frames_array(py, histograms)
    }
}

fn frames_of(sounds: &[PyReadonlyArray2<'_, f32>]) -> PyResult<Vec<Frames>> {
    let frames = |sound: &PyReadonlyArray2<'_, f32>| match sound.as_array() {
        array if array.ncols() == 0 => Err(exception(Error::Data("frames hold no values".into()))),
        array => Ok(Frames { values: array.iter().copied().collect(), width: array.ncols() }),
    };
    sounds.iter().map(frames).collect()
}
