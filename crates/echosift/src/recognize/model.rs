//! A whole trained pipeline. `file` stores it, and `label` runs it on sound.

use std::collections::BTreeMap;

use super::{Corpus, Dataset, Describer, FrontEnd, Hints, Recognizer, TrainOptions};
use crate::likeness::Query;
use crate::{Progress, Result};

/// A front end and the recogniser that was trained on it.
#[derive(Debug)]
pub struct Model {
    pub(super) classes: Vec<String>,
    pub(super) options: TrainOptions,
    pub(super) describer: Describer,
    pub(super) recognizer: Recognizer,
    pub(super) hints: Hints,
    /// Some sounds of each class that came from an event table, each within its own time and band.
    pub(crate) sounds: BTreeMap<String, Query>,
}

impl Model {
    /// Trains on all of a dataset.
    pub fn train(
        dataset: &Dataset,
        options: &TrainOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let front_end = FrontEnd::plan(dataset, options, progress)?;
        let corpus =
            Corpus::new(dataset, front_end, options.noise.then_some(options.seed), progress)?;
        let examples =
            corpus.recordings.iter().flat_map(|recording| recording.examples(options.noise));
        let (classes, recognizer) = corpus.fit(examples.collect(), options, progress)?;
        let classes = classes.into_iter().map(|class| dataset.classes()[class].clone()).collect();
        let hints =
            Hints { band: options.analysis.band.or(dataset.hints().band), ..dataset.hints() };
        Ok(Self {
            classes,
            hints,
            sounds: dataset.sounds.clone(),
            options: options.clone(),
            describer: corpus.describer,
            recognizer,
        })
    }

    /// The names of the classes, sorted.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The job that made it.
    pub fn options(&self) -> &TrainOptions {
        &self.options
    }

    /// How it turns sound into features.
    pub fn front_end(&self) -> &FrontEnd {
        self.describer.front_end()
    }

    /// Where its sounds lie.
    pub fn hints(&self) -> Hints {
        self.hints
    }

    /// What validation inside the training data chose and found, in lines of text.
    pub fn findings(&self) -> Vec<String> {
        match &self.recognizer {
            Recognizer::Texture(textures) => textures.findings(&self.classes),
            _ => Vec::new(),
        }
    }

    /// What it has learnt.
    pub fn recognizer(&self) -> &Recognizer {
        &self.recognizer
    }
}
