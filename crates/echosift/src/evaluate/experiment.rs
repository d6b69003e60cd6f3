//! Many recognisers on features that are computed once.

use super::{Evaluation, Folds, PaperProtocol, run};
use crate::error::check;
use crate::recognize::{Corpus, Dataset, FrontEnd, TrainOptions};
use crate::{Progress, Result};

/// The features of a dataset and of a noisy copy, on which to try one recogniser after another.
/// The options of a trial choose the recogniser; those of the features are fixed at the start.
#[derive(Debug)]
pub struct Experiment<'a> {
    corpus: Corpus<'a>,
}

impl<'a> Experiment<'a> {
    /// Describes every clip as `options` would for training.
    pub fn new(
        dataset: &'a Dataset<'a>,
        options: &TrainOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let front_end = FrontEnd::plan(dataset, options, progress)?;
        Ok(Self { corpus: Corpus::new(dataset, front_end, Some(options.seed), progress)? })
    }

    /// Tests every recording with a recogniser that has heard nothing of its group: in the data's
    /// own folds if it has any, else in so many.
    pub fn cross_validate(
        &self,
        folds: usize,
        options: &TrainOptions,
        progress: &dyn Progress,
    ) -> Result<Evaluation> {
        check("folds", folds, 2..=1_000_000)?;
        self.check(options)?;
        let folds = Folds::new(&self.corpus, folds, options.seed, progress)?;
        run::cross_validate(&self.corpus, &folds, options, progress)
    }

    /// The recognition paper's protocol, in which pieces of one recording both train and test.
    pub fn paper_protocol(
        &self,
        options: &TrainOptions,
        progress: &dyn Progress,
    ) -> Result<PaperProtocol> {
        self.check(options)?;
        run::paper_protocol(&self.corpus, options, progress)
    }

    fn check(&self, options: &TrainOptions) -> Result<()> {
        let wanted = FrontEnd::plan(self.corpus.dataset, options, &crate::Silent)?;
        let same = wanted == *self.corpus.describer.front_end();
        crate::Error::require(&[(
            same,
            "these options need other features than the experiment has",
        )])
    }
}
