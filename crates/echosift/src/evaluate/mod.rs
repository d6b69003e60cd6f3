//! How well a recogniser does on recordings that it has not heard.
//!
//! Cross-validation holds out whole groups. Only the front end, which knows no labels and describes
//! each piece by itself, sees all the data; codebooks, scaling and models see the training folds.
//! `split` makes the folds, `run` trains and tests, and `figures` sums up.

mod experiment;
mod figures;
mod run;
mod split;

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

pub use self::experiment::Experiment;
pub use self::figures::{Evaluation, Outcome, PaperProtocol};
use self::split::Folds;
pub use self::split::{Split, grouped_folds};
use crate::error::check;
use crate::recognize::{Corpus, Dataset, FrontEnd, TrainOptions};
use crate::{Error, Message, Progress, Result};

/// How to test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct EvaluateOptions {
    /// How many folds to make, if the manifest gives none.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().folds))]
    pub folds: usize,

    /// Also show the figure from the paper's protocol, in which pieces of one recording are used
    /// both to train and to test.
    #[cfg_attr(feature = "clap", arg(long))]
    pub paper_protocol: bool,
}

impl Default for EvaluateOptions {
    fn default() -> Self {
        Self { folds: 5, paper_protocol: false }
    }
}

/// Tests each pipeline on the same folds. The result is the first one's, with the others in its
/// `compared`. Neighbouring pipelines with the same front end share their features.
pub fn evaluate(
    dataset: &Dataset,
    pipelines: &[TrainOptions],
    options: &EvaluateOptions,
    progress: &dyn Progress,
) -> Result<Evaluation> {
    check("folds", options.folds, 2..=1_000_000)?;
    let first =
        pipelines.first().ok_or_else(|| Error::Usage("there is no method to evaluate".into()))?;
    let notes = Notes { progress, warnings: Mutex::default() };
    let plans = pipelines.iter().map(|pipeline| {
        let noise_seed = (pipeline.noise || options.paper_protocol).then_some(pipeline.seed);
        Ok((pipeline, (FrontEnd::plan(dataset, pipeline, &notes)?, noise_seed)))
    });
    let mut evaluations = Vec::new();
    for sharing in plans.collect::<Result<Vec<_>>>()?.chunk_by(|a, b| a.1 == b.1) {
        let (front_end, noise_seed) = sharing[0].1.clone();
        let corpus = Corpus::new(dataset, front_end, noise_seed, &notes)?;
        let folds = Folds::new(&corpus, options.folds, first.seed, &notes)?;
        for (pipeline, _) in sharing {
            let mut evaluation = run::cross_validate(&corpus, &folds, pipeline, &notes)?;
            if options.paper_protocol {
                evaluation.paper_protocol = Some(run::paper_protocol(&corpus, pipeline, &notes)?);
            }
            evaluations.push(evaluation);
        }
    }
    let first = evaluations.remove(0);
    let warnings = notes.warnings.into_inner().expect("noting does not panic");
    Ok(Evaluation { warnings, compared: evaluations, ..first })
}

/// Passes news on, but each warning only once, however many folds give it, and keeps the warnings.
struct Notes<'a> {
    progress: &'a dyn Progress,
    warnings: Mutex<Vec<String>>,
}

impl Progress for Notes<'_> {
    fn begin(&self, stage: &str, steps: u64) {
        self.progress.begin(stage, steps);
    }

    fn advance(&self, steps: u64) {
        self.progress.advance(steps);
    }

    fn warn(&self, message: &str) {
        let mut warnings = self.warnings.lock().expect("noting does not panic");
        if !warnings.iter().any(|warning| warning == message) {
            self.progress.warn(message);
            warnings.push(message.into());
        }
    }

    fn spell(&self, message: &Message) -> String {
        self.progress.spell(message)
    }

    fn cancelled(&self) -> bool {
        self.progress.cancelled()
    }
}
