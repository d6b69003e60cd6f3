//! What all methods share: they learn from pieces, score pieces, and answer from pooled scores.

use echosift_learn::{Scaler, softmax};
use echosift_signal::Frames;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::markov::Markov;
use super::{BagOfWords, Classifier, FrontEnd, Method, Piece, Textures, TrainOptions};
use crate::{Progress, Result};

/// A piece with what is known of it.
#[derive(Clone, Copy, Debug)]
pub struct Example<'a> {
    /// Its features.
    pub piece: &'a Piece,
    /// Its class.
    pub class: usize,
    /// The clip it was cut from.
    pub clip: usize,
    /// The clip's group, which must stay on one side of any split.
    pub group: usize,
}

/// All that a method may learn from.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    /// The training pieces. Those of a clip are together.
    pub examples: &'a [Example<'a>],
    /// How many classes there are: two or more, each with an example.
    pub classes: usize,
    /// What made the pieces.
    pub front_end: &'a FrontEnd,
    /// The job.
    pub options: &'a TrainOptions,
    /// Who is waiting.
    pub progress: &'a dyn Progress,
}

impl Training<'_> {
    /// The cepstra of each example.
    pub fn cepstra(&self) -> Vec<&Frames> {
        self.examples.iter().map(|example| &example.piece.cepstra).collect()
    }

    /// A vocabulary of the size that the options ask for.
    pub(super) fn vocabulary(&self) -> Result<BagOfWords> {
        let TrainOptions { words, seed, .. } = *self.options;
        let vocabulary = BagOfWords::fit(&self.cepstra(), words, self.options.deltas(), seed)?;
        if vocabulary.size() < words {
            let size = vocabulary.size();
            self.progress.warn(&format!(
                "only {size} frames are distinct, so the codebook has {size} words, not {words}"
            ));
        }
        Ok(vocabulary)
    }
}

/// What a recogniser makes of a sound.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The probability of each class. They sum to 1.
    pub probabilities: Vec<f64>,
    /// Whether the sound is unlike every class.
    pub unknown: bool,
}

impl Answer {
    /// The most probable class.
    pub fn nearest(&self) -> usize {
        echosift_learn::argmax(&self.probabilities)
    }
}

/// A trained method.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recognizer {
    /// One hidden Markov model a class.
    Hmm(Markov),
    /// A classifier on the histogram of acoustic words.
    Boaw {
        /// The words.
        vocabulary: BagOfWords,
        /// What classifies their histogram.
        classifier: Classifier,
    },
    /// A classifier on the mean and standard deviation of the cepstra.
    Moments {
        /// The orders of deltas that count as cepstra too.
        deltas: usize,
        /// What standardises the moments.
        scaler: Scaler,
        /// What classifies them.
        classifier: Classifier,
    },
    /// A classifier on texture descriptions.
    Texture(Textures),
}

impl Recognizer {
    /// Trains the method that the options name.
    pub fn fit(training: &Training<'_>) -> Result<Self> {
        Ok(match training.options.method {
            Method::Auto | Method::Texture => Self::Texture(Textures::fit(training)?),
            Method::Hmm => Self::Hmm(Markov::fit(training)?),
            Method::Boaw => {
                let vocabulary = training.vocabulary()?;
                let classifier =
                    Classifier::fit(&vocabulary.histograms(&training.cepstra())?, training);
                Self::Boaw { vocabulary, classifier }
            }
            Method::Moments => {
                let deltas = training.options.deltas();
                let mut rows = moments(&training.cepstra(), deltas);
                let scaler = Scaler::fit(&rows.values, rows.width);
                scaler.apply(&mut rows.values);
                Self::Moments { deltas, scaler, classifier: Classifier::fit(&rows, training) }
            }
        })
    }

    /// A row for each piece, of which there must be some: a score for each class, higher for the
    /// likelier, then anything else that [`answer`](Self::answer) needs pooled.
    pub fn scores(&self, pieces: &[&Piece]) -> Result<Frames> {
        let cepstra: Vec<_> = pieces.iter().map(|piece| &piece.cepstra).collect();
        let values = match self {
            Self::Texture(textures) => textures.scores(pieces),
            Self::Hmm(markov) => markov.scores(&cepstra)?,
            Self::Boaw { vocabulary, classifier } => {
                classifier.scores(&vocabulary.histograms(&cepstra)?)
            }
            Self::Moments { deltas, scaler, classifier } => {
                let mut rows = moments(&cepstra, *deltas);
                scaler.apply(&mut rows.values);
                classifier.scores(&rows)
            }
        };
        Ok(Frames { width: values.len() / pieces.len(), values })
    }

    /// The answer for a sound whose pieces' scores have this mean.
    pub fn answer(&self, scores: &[f32]) -> Answer {
        match self {
            Self::Hmm(_) => Answer { probabilities: softmax(scores), unknown: false },
            Self::Boaw { classifier, .. } | Self::Moments { classifier, .. } => {
                classifier.answer(scores)
            }
            Self::Texture(textures) => textures.answer(scores),
        }
    }
}

/// A row for each sound: the mean of each column of its frames, then the standard deviations.
fn moments(sounds: &[&Frames], deltas: usize) -> Frames {
    let describe = |frames: &&Frames| {
        let frames = frames.with_deltas(deltas);
        let (means, deviations) = Scaler::moments(&frames.values, frames.width);
        [means, deviations].concat()
    };
    let rows: Vec<_> = sounds.par_iter().map(describe).collect();
    Frames { width: rows[0].len(), values: rows.concat() }
}

/// The running mean of a sound's scores, each piece weighted by its length. Pieces of digital
/// silence count only if there is nothing else.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    sums: Vec<f64>,
    seconds: f64,
    audible: bool,
}

impl Pool {
    /// Counts a piece's row of scores.
    pub fn add(&mut self, piece: &Piece, scores: &[f32]) {
        if self.audible && piece.silent {
            return;
        }
        if self.sums.is_empty() || !(self.audible || piece.silent) {
            *self = Self { sums: vec![0.0; scores.len()], seconds: 0.0, audible: !piece.silent };
        }
        let seconds = piece.end_s - piece.start_s;
        self.sums
            .iter_mut()
            .zip(scores)
            .for_each(|(sum, &score)| *sum += seconds * f64::from(score));
        self.seconds += seconds;
    }

    /// The mean row.
    pub fn mean(&self) -> Vec<f32> {
        self.sums.iter().map(|sum| (sum / self.seconds) as f32).collect()
    }

    /// The answer for the pieces so far, of which there must be some. Silence is unknown.
    pub fn answer(&self, recognizer: &Recognizer) -> Answer {
        let answer = recognizer.answer(&self.mean());
        Answer { unknown: answer.unknown || !self.audible, ..answer }
    }
}
