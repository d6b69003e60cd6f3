//! Training and testing, fold by fold or as the paper did.

use crate::{Error, Message, Progress, Result};

use super::figures::{Tested, summarise};
use super::{Evaluation, Folds, PaperProtocol};
use crate::recognize::{
    Answer, Corpus, Described, Example, Piece, Pool, Recognizer, TrainOptions, draw_per_class,
};

use echosift_learn::argmax;

/// How many pieces of each class the paper trains on.
const PAPER_PIECES: usize = 240;
/// Pieces scored at a time, which bounds the memory for their deltas.
const BATCH: usize = 1024;

/// Tests every recording of the corpus with a recogniser that has heard nothing of its group.
pub fn cross_validate(
    corpus: &Corpus<'_>,
    folds: &Folds,
    options: &TrainOptions,
    progress: &dyn Progress,
) -> Result<Evaluation> {
    progress.begin(&options.to_string(), folds.names.len() as u64);
    let mut tested = Vec::new();
    for (fold, name) in folds.names.iter().enumerate() {
        let (testing, training) = folds.sides(corpus, fold);
        if training.is_empty() {
            return Err(Error::Data(
                format!("every group has a clip in fold {name}, so none is left to train on")
                    .into(),
            ));
        }
        let examples = training.iter().flat_map(|recording| recording.examples(options.noise));
        let judge = Judge::train(corpus, examples.collect(), options, progress)?;
        tested.extend(judge.test(&testing, fold, progress)?);
        progress.step(1)?;
    }
    tested.sort_by_key(|tested| tested.recording.clip);
    Ok(summarise(corpus, folds, options, &tested))
}

/// The paper's protocol. The corpus's noisy copies join its pieces; 240 pieces a class, or half of a
/// smaller class, are drawn at random to train on; the rest are tested. Pieces of one recording, and
/// even a piece and its noisy copy, stand on both sides, so the figure flatters.
pub fn paper_protocol(
    corpus: &Corpus<'_>,
    options: &TrainOptions,
    progress: &dyn Progress,
) -> Result<PaperProtocol> {
    progress.begin("The paper's protocol", 2);
    let all = corpus.recordings.iter().flat_map(|recording| recording.examples(true)).collect();
    let (training, testing) =
        draw_per_class(all, |pieces| pieces.div_ceil(2).min(PAPER_PIECES), options.seed);
    let train_pieces = training.len();
    let judge = Judge::train(corpus, training, options, progress)?;
    progress.step(1)?;
    let pieces: Vec<_> = testing.iter().map(|example| example.piece).collect();
    let scores = judge.scores(&pieces, progress)?;
    let right = testing
        .iter()
        .zip(&scores)
        .filter(|(example, row)| judge.nearest(row) == example.class)
        .count();
    progress.step(1)?;
    let piece_accuracy = right as f64 / testing.len().max(1) as f64;
    Ok(PaperProtocol { piece_accuracy, train_pieces, test_pieces: testing.len() })
}

/// A fold's recogniser, answering in the classes of the whole dataset.
struct Judge {
    /// The classes that it was trained on.
    known: Vec<usize>,
    /// How many the dataset has.
    classes: usize,
    /// `None` if it knows one class only, which is then every answer.
    recognizer: Option<Recognizer>,
}

impl Judge {
    fn train(
        corpus: &Corpus<'_>,
        examples: Vec<Example<'_>>,
        options: &TrainOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let classes = corpus.dataset.classes().len();
        if let Some(first) =
            examples.first().filter(|first| examples.iter().all(|other| other.class == first.class))
        {
            return Ok(Self { known: vec![first.class], classes, recognizer: None });
        }
        let (known, recognizer) = corpus.fit(examples, options, &WithoutBar(progress))?;
        Ok(Self { known, classes, recognizer: Some(recognizer) })
    }

    fn scores(&self, pieces: &[&Piece], progress: &dyn Progress) -> Result<Vec<Vec<f32>>> {
        let Some(recognizer) = &self.recognizer else { return Ok(vec![vec![1.0]; pieces.len()]) };
        let mut rows = Vec::with_capacity(pieces.len());
        for batch in pieces.chunks(BATCH) {
            rows.extend(recognizer.scores(batch)?.rows().map(<[f32]>::to_vec));
            progress.step(0)?;
        }
        Ok(rows)
    }

    /// The class that one piece would be given.
    fn nearest(&self, scores: &[f32]) -> usize {
        self.known[self
            .recognizer
            .as_ref()
            .map_or(0, |recognizer| argmax(&recognizer.answer(scores).probabilities))]
    }

    fn answer(&self, pool: &Pool) -> Answer {
        let sure = || Answer { probabilities: vec![1.0], unknown: false };
        let answer =
            self.recognizer.as_ref().map_or_else(sure, |recognizer| pool.answer(recognizer));
        let mut probabilities = vec![0.0; self.classes];
        self.known
            .iter()
            .zip(answer.probabilities)
            .for_each(|(&class, share)| probabilities[class] = share);
        Answer { probabilities, unknown: answer.unknown }
    }

    fn test<'a>(
        &self,
        recordings: &[&'a Described],
        fold: usize,
        progress: &dyn Progress,
    ) -> Result<Vec<Tested<'a>>> {
        let pieces =
            |recording: &'a Described| recording.examples(false).map(|example| example.piece);
        let all: Vec<_> = recordings.iter().copied().flat_map(pieces).collect();
        let mut rows = self.scores(&all, progress)?.into_iter();
        let test = |recording: &'a Described| {
            let (mut pool, mut count, mut right_pieces) = (Pool::default(), 0, 0);
            for (piece, row) in pieces(recording).zip(&mut rows) {
                pool.add(piece, &row);
                count += 1;
                right_pieces += usize::from(self.nearest(&row) == recording.class);
            }
            Tested { recording, fold, answer: self.answer(&pool), pieces: count, right_pieces }
        };
        Ok(recordings.iter().copied().map(test).collect())
    }
}

/// Keeps a fold's training from taking over the bar that counts the folds.
struct WithoutBar<'a>(&'a dyn Progress);

impl Progress for WithoutBar<'_> {
    fn warn(&self, message: &str) {
        self.0.warn(message);
    }

    fn spell(&self, message: &Message) -> String {
        self.0.spell(message)
    }

    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }
}
