//! The parameters of the schemes. Where the paper gives a value, it is the default.

use echosift_hmm::Genetic;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Span};

/// The options of every method but `auto`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Every method but auto"))]
#[serde(default)]
pub struct SchemeOptions {
    /// Give each channel a model or a threshold of its own.
    #[cfg_attr(feature = "clap", arg(long))]
    pub per_channel: bool,

    /// Join events that are at most this far apart [default: to suit the method]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub merge_gap: Option<f64>,

    /// For `ga-hmm`, `random-hmm` and `em-va`.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub hmm: HmmOptions,

    /// For `cfar`.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub cfar: CfarOptions,

    /// For `energy`.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub energy: EnergyOptions,
}

/// The two-state HMM on quantised samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Methods ga-hmm, random-hmm and em-va"))]
#[serde(default)]
pub struct HmmOptions {
    /// Fit a model to each stretch of this length [default: a gated ping, five times the longest
    /// duration, or 4096 samples]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub window: Option<f64>,

    /// How many levels the magnitudes are quantised to.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().levels))]
    pub levels: usize,

    /// How many genes a generation has.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().genes))]
    pub genes: usize,

    /// How many generations the genetic search runs.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().generations))]
    pub generations: usize,

    /// The probability that a parameter mutates.
    #[cfg_attr(feature = "clap", arg(long, value_name = "P", default_value_t = Self::default().mutation))]
    pub mutation: f64,

    /// The probability that a gene has two parents.
    #[cfg_attr(feature = "clap", arg(long, value_name = "P", default_value_t = Self::default().crossover))]
    pub crossover: f64,

    /// The least self-transition probability at the start [default: ga-hmm 0.5, random-hmm 0]
    #[cfg_attr(feature = "clap", arg(long, value_name = "P"))]
    pub min_stay: Option<f64>,

    /// The most Baum-Welch iterations; 0 decodes with the start itself.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().iterations))]
    pub iterations: usize,

    /// Baum-Welch has converged when an iteration gains less log-likelihood than this.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NATS", default_value_t = Self::default().convergence))]
    pub convergence: f64,

    /// In em-va's start, loud samples at most this many samples apart form one group.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().group_gap))]
    pub group_gap: usize,

    /// Repeat a randomised method this many times, and let the repeats vote on each sample.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().votes))]
    pub votes: usize,

    /// A sample is noise below this share of the votes, signal above it, and unclear within.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LO:HI", default_value_t = Self::default().unclear))]
    pub unclear: Span,

    /// Report what most channels agree on, as channel "all", not each channel's own events.
    #[cfg_attr(feature = "clap", arg(long))]
    pub majority: bool,
}

impl Default for HmmOptions {
    fn default() -> Self {
        let Genetic { genes, generations, mutation, crossover, .. } = Genetic::default();
        Self {
            window: None,
            levels: 150,
            genes,
            generations,
            mutation,
            crossover,
            min_stay: None,
            iterations: 500,
            convergence: 1e-4,
            group_gap: 4,
            votes: 1,
            unclear: Span { low: 0.3, high: 0.7 },
            majority: false,
        }
    }
}

impl HmmOptions {
    pub(super) fn genetic(&self) -> Genetic {
        let Self { genes, generations, mutation, crossover, .. } = *self;
        let usual = Genetic { genes, generations, mutation, crossover, ..Genetic::default() };
        Genetic { min_stay: self.min_stay.unwrap_or(usual.min_stay), ..usual }
    }
}

/// How CFAR judges the background from the reference cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Averaging {
    /// By one of them in order of power, which a strong neighbour does not move.
    #[default]
    #[cfg_attr(feature = "clap", value(alias = "os"))]
    OrderStatistic,
    /// By their mean.
    #[cfg_attr(feature = "clap", value(alias = "ca"))]
    CellAveraging,
}

/// The constant false alarm rate detector. A cell is a sample or, after filtering, as many samples
/// as go together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Method cfar"))]
#[serde(default)]
pub struct CfarOptions {
    /// How the background is judged.
    #[cfg_attr(
        feature = "clap",
        arg(long = "cfar", value_name = "KIND", value_enum, default_value_t)
    )]
    #[serde(rename = "cfar")]
    pub averaging: Averaging,

    /// The probability that a sample of Gaussian noise passes [default: from
    /// the false alarms an hour]
    #[cfg_attr(feature = "clap", arg(long, visible_alias = "pfa", value_name = "P"))]
    pub false_alarm_probability: Option<f64>,

    /// The reference cells on each side [default: 512, with cell-averaging 32, or four times the
    /// longest duration]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub reference_cells: Option<usize>,

    /// The cells left out on each side of the one under test.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().guard_cells))]
    pub guard_cells: usize,

    /// The order statistic's place among the reference cells, from 0 (weakest) to 1.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", default_value_t = Self::default().rank))]
    pub rank: f64,
}

impl CfarOptions {
    /// The most reference or guard cells on each side.
    pub(super) const MOST_CELLS: usize = 1 << 16;
}

impl Default for CfarOptions {
    fn default() -> Self {
        Self {
            averaging: Averaging::OrderStatistic,
            false_alarm_probability: None,
            reference_cells: None,
            guard_cells: 8,
            rank: 0.75,
        }
    }
}

/// The band-limited energy detector.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Method energy"))]
#[serde(default)]
pub struct EnergyOptions {
    /// How far the energy must rise over its floor [default: from the false alarms an hour]
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB"))]
    pub threshold: Option<f64>,

    /// The length of a frame [default: about 20 ms, or more for a narrow band]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub frame: Option<f64>,

    /// The floor is the median over this time [default: 512 frames, or 20 times the longest
    /// duration]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub floor_time: Option<f64>,
}

impl SchemeOptions {
    pub(in crate::detect) fn validate(&self) -> Result<()> {
        let Self { hmm, cfar, energy, .. } = self;
        let positive = |value: Option<f64>| value.is_none_or(|x| x > 0.0 && x.is_finite());
        let cells = CfarOptions::MOST_CELLS;
        Span::check("unclear", hmm.unclear)?;
        Error::require(&[
            (
                self.merge_gap.is_none_or(|gap| (0.0..=1e6).contains(&gap)),
                "`merge_gap` must be 0 or more",
            ),
            (positive(hmm.window), "`window` must be above 0"),
            ((2..=4096).contains(&hmm.levels), "`levels` must lie between 2 and 4096"),
            (hmm.generations <= 100_000, "`generations` may be at most 100000"),
            (hmm.iterations <= 1_000_000, "`iterations` may be at most 1000000"),
            ((0.0..f64::INFINITY).contains(&hmm.convergence), "`convergence` must be 0 or more"),
            ((1..=10_000).contains(&hmm.votes), "`votes` must lie between 1 and 10000"),
            (hmm.unclear.low > 0.0 && hmm.unclear.high < 1.0, "`unclear` must lie between 0 and 1"),
            (
                cfar.false_alarm_probability.is_none_or(|p| (1e-30..=0.5).contains(&p)),
                "`false_alarm_probability` must lie between 1e-30 and 0.5",
            ),
            (
                cfar.reference_cells.is_none_or(|count| (1..=cells).contains(&count)),
                "`reference_cells` must lie between 1 and 65536",
            ),
            (cfar.guard_cells <= cells, "`guard_cells` may be at most 65536"),
            (cfar.rank > 0.0 && cfar.rank <= 1.0, "`rank` must be above 0 and at most 1"),
            (positive(energy.threshold), "`threshold` must be above 0"),
            (positive(energy.frame), "`frame` must be above 0"),
            (positive(energy.floor_time), "`floor_time` must be above 0"),
        ])?;
        Ok(hmm.genetic().check()?)
    }
}
