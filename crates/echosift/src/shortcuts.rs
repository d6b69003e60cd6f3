//! The usual jobs in one call each. They read files in the default way, and tell of neither progress
//! nor warnings; the modules have the longer forms that do.

use std::path::Path;

use echosift_io::{Event, Output, ReadOptions, Recording, Target};

use crate::detect::{DetectOptions, detect_audio};
use crate::recognize::{Clip, Dataset, Model, Sound, TrainOptions};
use crate::samples::Samples;
use crate::survey::{Outcome, Settings, Survey};
use crate::{Error, Result, Silent};

/// The events in samples, in order of time. [`detect_audio`] is the longer form.
pub fn detect(samples: impl Samples, options: &DetectOptions) -> Result<Vec<Event>> {
    detect_audio(&samples, options, &Silent)
}

/// The events in a recording, or in a folder of them. A file that cannot be analysed is an error,
/// so that none is passed over unseen. A [`Survey`] goes on without it, and accounts for it.
pub fn detect_files(path: impl AsRef<Path>, options: &DetectOptions) -> Result<Vec<Event>> {
    let survey = Survey::plan(&[path.as_ref().into()], Settings::detect(options.clone()), &Silent)?;
    let mut events = Vec::new();
    survey.run(&Silent, |batch| {
        events.extend(batch.events);
        let failed = batch.effort.into_iter().find(|row| row.outcome == Outcome::Failed);
        failed.map_or(Ok(()), |row| Err(Error::Data(row.note).in_file(row.file)))
    })?;
    Ok(events)
}

/// Trains on labelled clips of two classes or more. [`Model::train`] is the longer form.
pub fn train<'a>(
    clips: impl IntoIterator<Item = Clip<'a>>,
    options: &TrainOptions,
) -> Result<Model> {
    let dataset = Dataset::new(clips.into_iter().collect(), &ReadOptions::default(), &Silent)?;
    Model::train(&dataset, options, &Silent)
}

/// Trains on a folder of class folders, a manifest or a reviewed event table.
pub fn train_files(path: impl AsRef<Path>, options: &TrainOptions) -> Result<Model> {
    Model::train(&Dataset::open(path.as_ref(), &ReadOptions::default(), &Silent)?, options, &Silent)
}

/// What a model calls a sound. There is no class to be had from it without a look at which case it is.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub enum Prediction {
    /// It is of one of the model's classes.
    Known {
        /// The class.
        class: String,
        /// The probability of that class among the model's.
        probability: f64,
    },
    /// It is silent, or unlike every class.
    Unknown {
        /// The class that it is least unlike.
        nearest: String,
    },
}

impl Prediction {
    /// The class, unless the sound is unknown.
    pub fn class(&self) -> Option<&str> {
        match self {
            Self::Known { class, .. } => Some(class),
            Self::Unknown { .. } => None,
        }
    }
}

impl Model {
    /// Names the source of samples. [`Model::answer`] gives every class's probability.
    pub fn classify(&self, samples: impl Samples) -> Result<Prediction> {
        self.predict(Sound::Memory(&samples))
    }

    /// Names the source of a recording of any length.
    pub fn classify_file(&self, path: impl AsRef<Path>) -> Result<Prediction> {
        let recording = Recording::open(path.as_ref(), &ReadOptions::default())?;
        self.predict(recording.into()).map_err(|error| error.in_file(path))
    }

    /// Writes the model's file, whole or not at all. It replaces only a model that echosift wrote.
    pub fn save_as(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save(Output::create(Target::from(path.as_ref()).holding(Self::KIND), [""; 0])?)
    }

    fn predict(&self, sound: Sound<'_>) -> Result<Prediction> {
        let answer = self.answer(sound, &Silent)?;
        let class = self.classes()[answer.nearest()].clone();
        Ok(match answer.unknown {
            true => Prediction::Unknown { nearest: class },
            false => {
                Prediction::Known { class, probability: answer.probabilities[answer.nearest()] }
            }
        })
    }
}
