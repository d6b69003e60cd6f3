//! The one description of a training job, shared by the command line, Python and model files.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::check;
use crate::{Result, Span};

/// A method of recognition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Texture, shape and lines at several frame lengths, fused by cross-validation.
    #[default]
    Auto,
    /// One hidden Markov model a class, on the sequence of cepstra.
    Hmm,
    /// A classifier on the histogram of acoustic words.
    Boaw,
    /// A classifier on the mean and standard deviation of the cepstra.
    Moments,
    /// The same features as auto, with a linear classifier.
    Texture,
}

/// A kind of cepstrum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum FeatureKind {
    /// Mel-frequency cepstral coefficients.
    #[default]
    Mfcc,
    /// Cepstral coefficients of linear prediction.
    Lpcc,
}

/// Which states of an HMM may follow which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Topology {
    /// Forward round a ring, from any start: for sounds that go on.
    #[default]
    Circular,
    /// From any state to any other.
    Ergodic,
    /// Forward from the first state: for sounds with a beginning and an end.
    LeftRight,
}

/// What an HMM's state emits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Emission {
    /// Cepstra, from a mixture of Gaussians.
    #[default]
    Gmm,
    /// Acoustic words, from a k-means codebook.
    Discrete,
}

/// What classifies a piece's summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum ClassifierKind {
    /// A vote among the nearest training pieces.
    Knn,
    /// A support vector machine.
    Svm,
    /// Ridge regression, with calibrated probabilities and "unknown".
    Linear,
    /// The same on the likeness to training pieces, so that a class may have several forms.
    Radial,
}

/// A support vector machine's kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum KernelKind {
    /// Histogram intersection.
    Intersection,
    /// A Gaussian of the distance.
    Rbf,
    /// The dot product.
    Linear,
}

/// How two-class machines decide among many classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Multiclass {
    /// A machine for each pair of classes, and a vote.
    #[default]
    OneAgainstOne,
    /// A machine for each class against the rest.
    OneAgainstAll,
}

/// How sound is cut into frames and described.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Features"))]
#[serde(default)]
pub struct AnalysisOptions {
    /// Use only these frequencies, in Hz.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LO:HI"))]
    pub band: Option<Span>,

    /// A frame's length (default: 0.025, longer at low rates).
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub frame: Option<f64>,

    /// The step between frames (default: 0.01, longer at low rates).
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub hop: Option<f64>,

    /// Cepstral coefficients a frame, counting the zeroth.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().coefficients))]
    pub coefficients: usize,

    /// Mel filters, for MFCC.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().filters))]
    pub filters: usize,

    /// Add each frame's slopes (1), and their slopes (2) (default: 2 for a GMM-HMM, 1 for
    /// other methods, 0 in an export).
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub deltas: Option<usize>,
}

impl Default for AnalysisOptions {
    fn default() -> Self {
        Self { band: None, frame: None, hop: None, coefficients: 13, filters: 26, deltas: None }
    }
}

impl AnalysisOptions {
    /// Refuses what is wrong whatever the data.
    pub fn validate(&self) -> Result<()> {
        Span::check("band", self.band)?;
        check("band", self.band.map(|band| band.low), 0.0..=1e8)?;
        check("frame", self.frame, 1e-6..=600.0)?;
        check("hop", self.hop, 1e-6..=600.0)?;
        check("coefficients", self.coefficients, 1..=256)?;
        check("filters", self.filters, 1..=512)?;
        check("deltas", self.deltas, 0..=2)
    }
}

/// What to learn, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct TrainOptions {
    /// The method of recognition. Each command declares its own `--method`, since `evaluate` takes
    /// several.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub method: Method,

    /// Cut recordings into pieces of this length, and pool their scores (default: 2; 10 for auto
    /// and texture).
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub piece: Option<f64>,

    /// Also train on a copy of each recording with white noise of a random level.
    #[cfg_attr(feature = "clap", arg(long))]
    pub noise: bool,

    /// Train on at most this many pieces a class, drawn at random.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub max_pieces: Option<usize>,

    /// The seed of all that is random.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,

    /// Which states may follow which.
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t, help_heading = "HMM"))]
    pub topology: Topology,

    /// What a state emits.
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t, help_heading = "HMM"))]
    pub emission: Emission,

    /// States a class.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().states, help_heading = "HMM"))]
    pub states: usize,

    /// How many states ahead a step may go, unless the topology is ergodic.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().jumps, help_heading = "HMM"))]
    pub jumps: usize,

    /// Gaussians a state.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().mixtures, help_heading = "HMM"))]
    pub mixtures: usize,

    /// Draw each Gaussian's variance towards that of all the data, as if by this many frames. It
    /// keeps Gaussians with little data from fitting the training recordings too closely.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FRAMES", default_value_t = Self::default().variance_prior, help_heading = "HMM"))]
    pub variance_prior: f64,

    /// Baum-Welch iterations.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().iterations, help_heading = "HMM"))]
    pub iterations: usize,

    /// The size of the codebook, for boaw and the discrete HMM.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().words, help_heading = "Features"))]
    pub words: usize,

    /// What classifies a piece (default: radial for auto, linear for texture, else svm).
    #[cfg_attr(feature = "clap", arg(long, value_enum, help_heading = "Classifier"))]
    pub classifier: Option<ClassifierKind>,

    /// How many neighbours vote.
    #[cfg_attr(feature = "clap", arg(short = 'k', long, value_name = "N", default_value_t = Self::default().neighbours, help_heading = "Classifier"))]
    pub neighbours: usize,

    /// The SVM's kernel (default: intersection for boaw, else rbf).
    #[cfg_attr(feature = "clap", arg(long, value_enum, help_heading = "Classifier"))]
    pub kernel: Option<KernelKind>,

    /// The SVM's cost of an error, C.
    #[cfg_attr(feature = "clap", arg(long, value_name = "C", default_value_t = Self::default().cost, help_heading = "Classifier"))]
    pub cost: f64,

    /// How the SVM decides among many classes.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_enum, default_value_t, help_heading = "Classifier")
    )]
    pub multiclass: Multiclass,

    /// Resample to this rate first (default: from the rates in the data).
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ", help_heading = "Features"))]
    pub analysis_rate: Option<f64>,

    /// The kind of cepstrum.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_enum, default_value_t, help_heading = "Features")
    )]
    pub features: FeatureKind,

    /// How sound is cut into frames and described.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub analysis: AnalysisOptions,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            method: Method::default(),
            piece: None,
            noise: false,
            max_pieces: None,
            seed: 0,
            topology: Topology::Circular,
            emission: Emission::Gmm,
            states: 20,
            jumps: 10,
            mixtures: 4,
            variance_prior: 80.0,
            iterations: 10,
            words: 128,
            classifier: None,
            neighbours: 5,
            kernel: None,
            cost: 10.0,
            multiclass: Multiclass::OneAgainstOne,
            analysis_rate: None,
            features: FeatureKind::Mfcc,
            analysis: AnalysisOptions::default(),
        }
    }
}

impl TrainOptions {
    /// Refuses what is wrong whatever the data.
    pub fn validate(&self) -> Result<()> {
        check("piece", self.piece, 1e-3..=600.0)?;
        check("max_pieces", self.max_pieces, 1..=1_000_000_000)?;
        check("states", self.states, 1..=512)?;
        check("jumps", self.jumps, 1..=512)?;
        check("mixtures", self.mixtures, 1..=256)?;
        check("variance_prior", self.variance_prior, 0.0..=1e9)?;
        check("iterations", self.iterations, 0..=10_000)?;
        check("words", self.words, 1..=1_000_000)?;
        check("neighbours", self.neighbours, 1..=1_000_000)?;
        check("cost", self.cost, 1e-6..=1e6)?;
        check("analysis_rate", self.analysis_rate, 1e-3..=1e9)?;
        self.analysis.validate()
    }

    /// The orders of deltas that the method adds to the cepstra.
    pub(super) fn deltas(&self) -> usize {
        let continuous = self.method == Method::Hmm && self.emission == Emission::Gmm;
        self.analysis.deltas.unwrap_or(if continuous { 2 } else { 1 })
    }
}

/// A choice as the command line spells it.
fn name(choice: impl Serialize) -> String {
    let value = serde_json::to_value(choice).expect("a choice is a word");
    value.as_str().unwrap_or_default().to_owned()
}

/// The pipeline in a few words, such as `boaw (mfcc, 128 words, intersection svm)`.
impl fmt::Display for TrainOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (features, words) = (name(self.features), format!("{} words", self.words));
        let classifier = match self.classifier_kind() {
            ClassifierKind::Knn => format!("{} neighbours", self.neighbours),
            ClassifierKind::Svm => format!("{} svm", name(self.kernel_kind())),
            kind @ (ClassifierKind::Linear | ClassifierKind::Radial) => name(kind),
        };
        let parts = match self.method {
            Method::Hmm => {
                let states = format!("{} {} states", self.states, name(self.topology));
                match self.emission {
                    Emission::Gmm => vec![features, states, format!("{} Gaussians", self.mixtures)],
                    Emission::Discrete => vec![features, states, words],
                }
            }
            Method::Boaw => vec![features, words, classifier],
            Method::Moments => vec![features, classifier],
            Method::Auto if self.classifier.is_none() => return f.write_str("auto"),
            Method::Auto | Method::Texture => vec![classifier],
        };
        write!(f, "{} ({})", name(self.method), parts.join(", "))
    }
}
