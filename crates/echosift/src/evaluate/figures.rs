//! The result of an evaluation, and the arithmetic behind it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use echosift_io::Output;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::{Folds, Split};
use crate::recognize::{Answer, Corpus, Described, Label, TrainOptions};
use crate::{Result, generator};

/// The version of a stored [`Evaluation`].
const VERSION: u32 = 1;
/// How often the groups are resampled for the interval.
const RESAMPLES: usize = 2000;
/// The standard normal deviate of a 95% interval.
const Z_95: f64 = 1.96;

/// How one pipeline did on held-out recordings. A recording is a clip: a row of the manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// The version of this format.
    pub version: u32,
    /// The pipeline in a few words.
    pub pipeline: String,
    /// The share of recordings whose nearest class is the true one.
    pub accuracy: f64,
    /// The mean of the classes' recalls.
    pub balanced_accuracy: f64,
    /// A 95% interval for `accuracy` on other groups like these.
    pub accuracy_interval: [f64; 2],
    /// The share of pieces that are right when each is judged alone.
    pub piece_accuracy: f64,
    /// The share of recordings labelled `unknown`.
    pub unknown_share: f64,
    /// What the folds were made from.
    pub split: Split,
    /// How many folds there were.
    pub folds: usize,
    /// How many groups.
    pub groups: usize,
    /// How many pieces were tested.
    pub pieces: usize,
    /// The classes, sorted.
    pub classes: Vec<String>,
    /// The share of each class's recordings that are right; `None` if it has none.
    pub recall: Vec<Option<f64>>,
    /// Counts of recordings: a row for each true class, a column for each nearest one.
    pub confusion: Vec<Vec<usize>>,
    /// The figure from the paper's protocol, if it was asked for.
    pub paper_protocol: Option<PaperProtocol>,
    /// What the user should know of the data.
    pub warnings: Vec<String>,
    /// The pipeline in full.
    pub options: TrainOptions,
    /// Each recording's truth and answer.
    pub recordings: Vec<Outcome>,
    /// Other pipelines on the same folds.
    pub compared: Vec<Evaluation>,
}

/// What a held-out recording was taken for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The recording and its answer.
    #[serde(flatten)]
    pub answer: Label,
    /// Its true class.
    pub truth: String,
    /// Its group.
    pub group: String,
    /// The fold that tested it.
    pub fold: String,
}

/// The result of training and testing on random pieces of the same recordings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaperProtocol {
    /// The share of test pieces that are right.
    pub piece_accuracy: f64,
    /// How many pieces were trained on.
    pub train_pieces: usize,
    /// How many were tested.
    pub test_pieces: usize,
}

impl Evaluation {
    /// The evaluation as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("an evaluation is plain data") + "\n"
    }

    /// Writes the JSON, whole or not at all.
    pub fn save(&self, mut output: Output) -> Result<()> {
        let written = output.write_all(self.to_json().as_bytes());
        written.map_err(|cause| echosift_io::Error::system(output.path(), cause))?;
        Ok(output.finish()?)
    }

    /// Reads what [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let refuse = |cause: String| Err(echosift_io::Error::content(&path, cause).into());
        let evaluation: Self = match serde_json::from_str(&echosift_io::read_text(path.as_ref())?) {
            Ok(evaluation) => evaluation,
            Err(cause) => {
                return refuse(format!("this is not a result of `echosift evaluate`: {cause}"));
            }
        };
        match evaluation.version {
            1..=VERSION => Ok(evaluation),
            other => refuse(format!(
                "the evaluation is of version {other}, and this echosift reads up to {VERSION}"
            )),
        }
    }
}

/// A held-out recording's answer, among all the dataset's classes.
pub(super) struct Tested<'a> {
    pub recording: &'a Described,
    pub fold: usize,
    pub answer: Answer,
    pub pieces: usize,
    pub right_pieces: usize,
}

pub(super) fn summarise(
    corpus: &Corpus<'_>,
    folds: &Folds,
    options: &TrainOptions,
    tested: &[Tested<'_>],
) -> Evaluation {
    let classes = corpus.dataset.classes();
    let mut confusion = vec![vec![0; classes.len()]; classes.len()];
    let mut groups = BTreeMap::<usize, Tally>::new();
    for Tested { recording, answer, .. } in tested {
        confusion[recording.class][answer.nearest()] += 1;
        let tally = groups.entry(recording.group).or_default();
        tally.right += usize::from(answer.nearest() == recording.class);
        tally.all += 1;
    }
    let groups: Vec<_> = groups.into_values().collect();
    let recall = |(class, row): (usize, &Vec<usize>)| {
        Some(row.iter().sum::<usize>())
            .filter(|all| *all > 0)
            .map(|all| row[class] as f64 / all as f64)
    };
    let recall: Vec<_> = confusion.iter().enumerate().map(recall).collect();
    let total = |count: fn(&Tested<'_>) -> usize| tested.iter().map(count).sum::<usize>();
    let outcome = |tested: &Tested<'_>| {
        let (clip, extent) = (
            &corpus.dataset.clips()[tested.recording.clip],
            &corpus.dataset.extents()[tested.recording.clip],
        );
        let [start_s, end_s] =
            [extent.frames.start, extent.frames.end].map(|frame| frame as f64 / extent.rate);
        Outcome {
            answer: Label::new(&clip.name, start_s, end_s, &tested.answer, classes),
            truth: clip.label.clone(),
            group: clip.group_name().into(),
            fold: folds.names[tested.fold].clone(),
        }
    };
    Evaluation {
        version: VERSION,
        pipeline: options.to_string(),
        accuracy: accuracy(groups.iter()),
        balanced_accuracy: recall.iter().flatten().sum::<f64>()
            / recall.iter().flatten().count() as f64,
        accuracy_interval: interval(&groups, options.seed),
        piece_accuracy: total(|tested| tested.right_pieces) as f64
            / total(|tested| tested.pieces) as f64,
        unknown_share: total(|tested| tested.answer.unknown.into()) as f64 / tested.len() as f64,
        split: folds.split,
        folds: folds.names.len(),
        groups: groups.len(),
        pieces: total(|tested| tested.pieces),
        classes: classes.to_vec(),
        recall,
        confusion,
        paper_protocol: None,
        warnings: Vec::new(),
        options: options.clone(),
        recordings: tested.iter().map(outcome).collect(),
        compared: Vec::new(),
    }
}

/// How many of a group's recordings are right.
#[derive(Clone, Copy, Default)]
struct Tally {
    right: usize,
    all: usize,
}

fn accuracy<'a>(groups: impl Iterator<Item = &'a Tally>) -> f64 {
    let (right, all) =
        groups.fold((0, 0), |(right, all), group| (right + group.right, all + group.all));
    right as f64 / all as f64
}

/// The central 95% of the accuracies of groups drawn with replacement. Resampling sees no spread
/// when all are right or all wrong, so the interval is widened to hold Wilson's for the recordings.
fn interval(groups: &[Tally], seed: u64) -> [f64; 2] {
    let mut random = generator(seed, 0);
    let mut resample = || accuracy((0..groups.len()).filter_map(|_| groups.choose(&mut random)));
    let mut accuracies: Vec<_> = (0..RESAMPLES).map(|_| resample()).collect();
    accuracies.sort_by(f64::total_cmp);
    let tail = RESAMPLES / 40;

    let (share, count) =
        (accuracy(groups.iter()), groups.iter().map(|group| group.all).sum::<usize>() as f64);
    let pull = Z_95 * Z_95 / count;
    let reach = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt();
    let wilson = |side: f64| ((share + pull / 2.0 + side * reach) / (1.0 + pull)).clamp(0.0, 1.0);
    [accuracies[tail].min(wilson(-1.0)), accuracies[RESAMPLES - 1 - tail].max(wilson(1.0))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_follows_the_groups_not_the_recordings() {
        let halves = |groups: usize, all: usize| -> Vec<_> {
            (0..groups).map(|group| Tally { right: all * (group % 2), all }).collect()
        };
        let ([low, high], [few_low, few_high]) =
            (interval(&halves(400, 1), 0), interval(&halves(8, 50), 0));
        // 1.96 sqrt(0.25 / 400) = 0.049.
        assert!((low - 0.451).abs() < 0.005 && (high - 0.549).abs() < 0.005, "{low} {high}");
        assert!(few_low <= 0.25 && few_high >= 0.75);
    }

    #[test]
    fn ten_right_of_ten_is_not_certainty() {
        let [low, high] = interval(&[Tally { right: 1, all: 1 }; 10], 0);
        assert!((low - 0.7225).abs() < 1e-3 && high == 1.0);
    }
}
