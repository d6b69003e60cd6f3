//! Classifiers of one fixed-length summary a piece.

use echosift_learn::{Kernel, Knn, Svm, SvmOptions};
use echosift_signal::Frames;
use serde::{Deserialize, Serialize};

use super::{ClassifierKind, KernelKind, Method, Multiclass, TrainOptions, Training, softmax};

/// A trained classifier.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Classifier {
    /// A vote among the nearest training pieces.
    Knn(Knn),
    /// A support vector machine.
    Svm(Svm),
}

impl Classifier {
    /// Trains on `rows`, one for each example.
    pub fn fit(rows: &Frames, training: &Training<'_>) -> Self {
        let Training { examples, options, .. } = training;
        let labels: Vec<_> = examples.iter().map(|example| example.class).collect();
        match options.classifier_kind() {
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

    /// For each row, a score for each class.
    pub fn scores(&self, rows: &Frames) -> Vec<f32> {
        match self {
            Self::Knn(knn) => knn.scores(&rows.values),
            Self::Svm(svm) => svm.scores(&rows.values),
        }
    }

    /// Pooled scores as shares that sum to 1.
    pub fn probabilities(&self, scores: &[f32]) -> Vec<f64> {
        match self {
            Self::Knn(_) => scores.iter().map(|&share| share.into()).collect(),
            Self::Svm(_) => softmax(scores),
        }
    }
}

impl TrainOptions {
    pub(super) fn classifier_kind(&self) -> ClassifierKind {
        self.classifier.unwrap_or(ClassifierKind::Svm)
    }

    pub(super) fn kernel_kind(&self) -> KernelKind {
        let suited =
            if self.method == Method::Boaw { KernelKind::Intersection } else { KernelKind::Rbf };
        self.kernel.unwrap_or(suited)
    }
}
