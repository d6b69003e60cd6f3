//! The methods `texture` and `auto`: how they listen to a dataset, and what they learn from.

use std::ops::Range;

use echosift_learn::Scaler;
use echosift_signal::{Frames, Resampler, Texture, TextureOptions};
use echosift_simd::quantile_of;
use serde::{Deserialize, Serialize};

use super::{
    Answer, Classifier, ClassifierKind, Dataset, Embedded, Example, FrontEnd, Method, Piece,
    TrainOptions, Training,
};
use crate::{Progress, Result};

/// The length of a piece: enough for a dozen turns of a large ship's shaft.
const PIECE_S: f64 = 10.0;
/// Long recordings are thinned until training has about this many pieces.
const MOST_PIECES: usize = 8000;
/// An activity of under so many standard deviations may be plain noise.
const PLAIN_NOISE: f32 = 3.0;
/// The fewest clips of each class for which an accuracy is worth printing.
const FEWEST_TESTED: usize = 5;
/// With a band, the rate is this many times its top.
const RATE_OVER_BAND: f64 = 2.1 / Resampler::PASSBAND;

/// The front end that suits a dataset's rates and lengths.
pub(super) fn plan(
    dataset: &Dataset,
    options: &TrainOptions,
    progress: &dyn Progress,
) -> Result<FrontEnd> {
    let TrainOptions { topology, emission, states, features, .. } = TrainOptions::default();
    if (options.topology, options.emission, options.states, options.features)
        != (topology, emission, states, features)
    {
        progress.advise(
            "the options of HMMs and cepstra have no effect on auto and texture; see `method`"
                .into(),
        );
    }
    // A clip of a lower rate merely lacks the upper bands, so the few need not limit the many.
    let usual_rate = quantile_of(dataset.extents().iter().map(|extent| extent.rate), 0.75);
    let band = options.analysis.band.or(dataset.hints().band);
    let enough = band.map_or(usual_rate, |band| {
        usual_rate / (usual_rate / (RATE_OVER_BAND * band.high)).floor().max(1.0)
    });
    let rate = options.analysis_rate.unwrap_or(enough);

    let usual_s = quantile_of(dataset.extents().iter().map(|extent| extent.seconds()), 0.75);
    // With a recording or two a class, validation needs several pieces of each.
    let scarce = dataset.clips().len() < 2 * dataset.classes().len();
    let piece_s =
        options.piece.unwrap_or(if scarce { (usual_s / 5.0).clamp(2.0, PIECE_S) } else { PIECE_S });
    let (low_hz, high_hz) = band.map_or((0.0, rate / 2.0), Into::into);
    let texture =
        TextureOptions { low_hz, high_hz: high_hz.min(rate / 2.0), clip_s: usual_s.min(piece_s) };
    Texture::new(rate, &texture)?;
    let embedded =
        (options.method == Method::Auto).then(|| Embedded::new(texture.low_hz, texture.high_hz));
    Ok(FrontEnd { rate, piece_s, cepstra: None, texture: Some(texture), embedded })
}

/// A classifier on texture descriptions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Textures {
    /// The names of the views.
    views: Vec<String>,
    /// For a classifier that needs its features standardised, and none missing.
    scaler: Option<Scaler>,
    /// What classifies the descriptions.
    pub classifier: Classifier,
    /// For each class, the activity under which a sound is plain noise and so not of it.
    #[serde(default)]
    least_activity: Vec<Option<f32>>,
}

impl Textures {
    pub(super) fn fit(training: &Training<'_>) -> Result<Self> {
        let options = training.front_end.texture.expect("the method's front end has textures");
        let views = Texture::new(training.front_end.rate, &options)?.views();
        let width = training.examples[0].piece.texture.len();
        let embedded =
            training.front_end.embedded.iter().flat_map(|embedded| embedded.views(width));
        let (names, columns): (_, Vec<Range<usize>>) =
            views.into_iter().map(|view| (view.name, view.columns)).chain(embedded).unzip();
        let examples = thinned(training.examples);
        let mut rows = table(examples.iter().map(|example| example.piece));
        let plain =
            matches!(training.options.classifier_kind(), ClassifierKind::Knn | ClassifierKind::Svm);
        let scaler = plain.then(|| scaler_of_present(&rows));
        scaler.iter().for_each(|scaler| standardise(scaler, &mut rows));
        let classifier =
            Classifier::fit_views(&rows, &columns, &Training { examples: &examples, ..*training });
        let is_committee = matches!(classifier, Classifier::Committee(_));
        let least_activity = (0..training.classes)
            .filter(|_| is_committee)
            .map(|class| least_activity(training.examples, class))
            .collect();
        Ok(Self { views: names, scaler, classifier, least_activity })
    }

    /// For each piece, the classifier's scores and then its activity.
    pub(super) fn scores(&self, pieces: &[&Piece]) -> Vec<f32> {
        let mut rows = table(pieces.iter().copied());
        self.scaler.iter().for_each(|scaler| standardise(scaler, &mut rows));
        let scores = self.classifier.scores(&rows);
        let rows = scores.chunks(scores.len() / pieces.len()).zip(pieces);
        rows.flat_map(|(row, piece)| row.iter().copied().chain([piece.activity])).collect()
    }

    /// The answer for pooled [`scores`](Self::scores).
    pub(super) fn answer(&self, scores: &[f32]) -> Answer {
        let (activity, scores) = scores.split_last().expect("the activity is last");
        let answer = self.classifier.answer(scores);
        let least = self.least_activity.get(answer.nearest()).copied().flatten();
        Answer { unknown: answer.unknown || least.is_some_and(|least| *activity < least), ..answer }
    }

    /// What validation inside the training data chose and found, a sentence or a view a line.
    pub(super) fn findings(&self, classes: &[String]) -> Vec<String> {
        let Classifier::Committee(committee) = &self.classifier else { return Vec::new() };
        let findings = &committee.findings;
        let mut shares: Vec<_> =
            findings.shares.iter().zip(&self.views).filter(|(share, _)| **share >= 0.005).collect();
        shares.sort_by(|a, b| b.0.total_cmp(a.0));
        let mut lines = vec![match findings.accuracy {
            _ if shares.is_empty() => "Nothing in the sound tells the classes apart.".into(),
            Some(_) if findings.fewest < FEWEST_TESTED => format!(
                "A class has under {FEWEST_TESTED} examples to test with, too few to say how often the model is right. The vote:"
            ),
            Some(accuracy) => format!(
                "With each group left out in turn, {:.0}% came out right (`echosift evaluate` gives an unbiased figure). The vote:",
                100.0 * accuracy
            ),
            None => "There is too little to leave any out, so the probabilities are not calibrated. The vote:".into(),
        }];
        lines.extend(
            shares.iter().map(|(share, view)| format!("  {:3.0}%  {view}", 100.0 * *share)),
        );
        let blocked: Vec<_> =
            findings.blocked.iter().map(|&class| classes[class].as_str()).collect();
        if !blocked.is_empty() && findings.accuracy.is_some() {
            lines.push(format!(
                "Blocks of time stood in for the one group of {}, so expect more errors on new recordings.",
                blocked.join(", ")
            ));
        }
        lines
    }
}

/// The views keep the recorder's colour out, so plain noise lies in the middle of them and looks like
/// anything. It is no member of a class whose clips nearly all stand clear of noise.
fn least_activity(examples: &[Example<'_>], class: usize) -> Option<f32> {
    let clips = examples.chunk_by(|a, b| a.clip == b.clip).filter(|clip| clip[0].class == class);
    let mean = |clip: &[Example<'_>]| {
        clip.iter().map(|it| f64::from(it.piece.activity)).sum::<f64>() / clip.len() as f64
    };
    let faintest = quantile_of(clips.map(mean), 0.1) as f32;
    (faintest > PLAIN_NOISE).then_some(PLAIN_NOISE.min(faintest / 2.0))
}

/// The examples, with the longest clips thinned evenly if there are too many.
fn thinned<'a>(examples: &[Example<'a>]) -> Vec<Example<'a>> {
    let clips: Vec<_> = examples.chunk_by(|a, b| a.clip == b.clip).collect();
    let fits =
        |most: &usize| clips.iter().map(|clip| clip.len().min(*most)).sum::<usize>() <= MOST_PIECES;
    let most = Vec::from_iter(1..=MOST_PIECES).partition_point(fits).max(1);
    let thin = |clip: &&[Example<'a>]| {
        let kept = clip.len().min(most);
        Vec::from_iter((0..kept).map(|index| clip[index * clip.len() / kept]))
    };
    clips.iter().flat_map(thin).collect()
}

fn table<'a>(pieces: impl Iterator<Item = &'a Piece>) -> Frames {
    let rows: Vec<_> = pieces.map(|piece| piece.texture.as_slice()).collect();
    Frames { width: rows[0].len(), values: rows.concat() }
}

/// The mean and deviation of the values of each column that are not missing.
fn scaler_of_present(rows: &Frames) -> Scaler {
    let column = |column: usize| {
        let present: Vec<_> =
            rows.rows().map(|row| row[column]).filter(|value| value.is_finite()).collect();
        let Scaler { means, deviations } = Scaler::fit(&present, 1);
        (means[0], deviations[0])
    };
    let (means, deviations) = (0..rows.width).map(column).unzip();
    Scaler { means, deviations }
}

/// A missing value takes the mean.
fn standardise(scaler: &Scaler, rows: &mut Frames) {
    scaler.apply(&mut rows.values);
    rows.values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
}
