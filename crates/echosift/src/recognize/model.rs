//! A whole trained pipeline. `file` stores it, and `label` runs it on sound.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Corpus, Dataset, Describer, FrontEnd, Hints, Recognizer, TrainOptions};
use crate::likeness::Query;
use crate::{Progress, Result};

/// What labels were before they became a model's text, so that a front can give them back as such.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LabelType {
    /// Text, even if it spells numbers.
    #[default]
    Text,
    /// Whole numbers.
    Integer,
    /// Other numbers.
    Float,
    /// `False` and `True`.
    Boolean,
}

/// A front end and the recogniser that was trained on it.
#[derive(Debug)]
pub struct Model {
    pub(super) classes: Vec<String>,
    /// What the names of its classes stand for.
    pub label_type: LabelType,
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
            label_type: LabelType::Text,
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
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use echosift_io::Audio;
    use rand::RngExt;

    use crate::recognize::{Clip, Method, Sound, Topology, TrainOptions};

    /// A little over one period, so that every clip holds each of the four changes of note.
    fn tune(notes_hz: [f64; 4], shift_s: f64, seed: u64) -> Audio {
        let (mut random, rate) = (crate::generator(seed, 0), 8000.0);
        let sample = |frame: u32| {
            let time = f64::from(frame) / rate;
            let note_hz = notes_hz[((time + shift_s) * 4.0) as usize % 4];
            (0.2 * (TAU * note_hz * time).sin() + random.random_range(-0.02..0.02)) as f32
        };
        Audio::real(rate, vec![(0..8800).map(sample).collect()])
    }

    #[test]
    fn the_start_of_a_periodic_sound_moves_the_left_right_score_but_not_the_circular() {
        const NOTES: [f64; 4] = [500.0, 1800.0, 900.0, 2900.0];
        let drop = |topology| {
            let clip = |seed| Clip::memory(format!("tune{seed}"), tune(NOTES, 0.0, seed), "tune");
            let other = Clip::memory("other", tune([200.0; 4], 0.0, 9), "other");
            let options = TrainOptions {
                method: Method::Hmm,
                topology,
                states: 4,
                jumps: 1,
                mixtures: 2,
                variance_prior: 2.0,
                iterations: 8,
                ..TrainOptions::default()
            };
            let model = crate::train((0..6).map(clip).chain([other]), &options).unwrap();
            let score = |shift| {
                let heard = tune(NOTES, shift, 20);
                let cut = model.cut(Sound::Memory(&heard)).next().unwrap().unwrap();
                let pieces = model.describer.pieces(&cut).unwrap();
                model.recognizer.scores(&[&pieces[0]]).unwrap().values[1]
            };
            [0.25, 0.5, 0.6, 0.75].map(|shift| score(0.0) - score(shift))
        };
        // In nats a frame.
        let (circular, left_right) = (drop(Topology::Circular), drop(Topology::LeftRight));
        assert!(circular.iter().all(|drop| drop.abs() < 1.5), "{circular:?} {left_right:?}");
        assert!(left_right.iter().all(|drop| *drop > 12.0), "{circular:?} {left_right:?}");
    }
}
