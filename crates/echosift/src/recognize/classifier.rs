//! Classifiers of one fixed-length summary a piece.

use std::ops::Range;

use echosift_learn::{Boundary, Committee, Item, Kernel, Knn, Svm, SvmOptions, softmax};
use echosift_signal::Frames;
use serde::{Deserialize, Serialize};

use super::{
    Answer, ClassifierKind, Example, KernelKind, Method, Multiclass, TrainOptions, Training,
};

/// A trained classifier.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Classifier {
    /// A vote among the nearest training pieces.
    Knn(Knn),
    /// A support vector machine.
    Svm(Svm),
    /// Ridge classifiers, calibrated and with a test for novelty.
    Committee(Committee),
}

impl Classifier {
    /// Trains on `rows`, one for each example.
    pub fn fit(rows: &Frames, training: &Training<'_>) -> Self {
        Self::fit_views(rows, std::slice::from_ref(&(0..rows.width)), training)
    }

    /// The same, where a committee has an expert for each range of columns.
    pub(super) fn fit_views(
        rows: &Frames,
        views: &[Range<usize>],
        training: &Training<'_>,
    ) -> Self {
        let Training { examples, options, .. } = training;
        let labels: Vec<_> = examples.iter().map(|example| example.class).collect();
        let committee = |boundary| {
            let items = examples.iter().map(|&Example { class, clip, group, .. }| Item {
                class,
                clip,
                group,
            });
            Self::Committee(Committee::fit(
                &rows.values,
                rows.width,
                views,
                &Vec::from_iter(items),
                boundary,
            ))
        };
        match options.classifier_kind() {
            ClassifierKind::Linear => committee(Boundary::Linear),
            ClassifierKind::Radial => committee(Boundary::Radial),
            ClassifierKind::Knn => {
                Self::Knn(Knn::fit(&rows.values, rows.width, &labels, options.neighbours))
            }
            ClassifierKind::Svm => {
                let kernel = match options.kernel_kind() {
                    KernelKind::Intersection => Kernel::Intersection,
                    KernelKind::Rbf => Kernel::rbf_for(&rows.values, rows.width),
                    KernelKind::Linear => Kernel::Linear,
                };
                let multiclass = match options.multiclass {
                    Multiclass::OneAgainstOne => echosift_learn::Multiclass::OneAgainstOne,
                    Multiclass::OneAgainstAll => echosift_learn::Multiclass::OneAgainstAll,
                };
                let options = SvmOptions { kernel, cost: options.cost, multiclass, balanced: true };
                Self::Svm(Svm::fit(&rows.values, rows.width, &labels, options))
            }
        }
    }

    /// For each row, a score for each class, then anything else that an answer needs.
    pub fn scores(&self, rows: &Frames) -> Vec<f32> {
        match self {
            Self::Knn(knn) => knn.scores(&rows.values),
            Self::Svm(svm) => svm.scores(&rows.values),
            Self::Committee(committee) => committee.scores(&rows.values),
        }
    }

    /// The answer for pooled scores.
    pub fn answer(&self, scores: &[f32]) -> Answer {
        let (probabilities, unknown) = match self {
            Self::Knn(_) => (scores.iter().map(|&share| share.into()).collect(), false),
            Self::Svm(_) => (softmax(scores), false),
            Self::Committee(committee) => committee.judge(scores),
        };
        Answer { probabilities, unknown }
    }
}

impl TrainOptions {
    pub(super) fn classifier_kind(&self) -> ClassifierKind {
        self.classifier.unwrap_or(match self.method {
            Method::Auto => ClassifierKind::Radial,
            Method::Texture => ClassifierKind::Linear,
            Method::Hmm | Method::Boaw | Method::Moments => ClassifierKind::Svm,
        })
    }

    pub(super) fn kernel_kind(&self) -> KernelKind {
        let suited =
            if self.method == Method::Boaw { KernelKind::Intersection } else { KernelKind::Rbf };
        self.kernel.unwrap_or(suited)
    }
}
