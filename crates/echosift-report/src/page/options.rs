//! The options of a report, and those that a review shares.

use std::path::{Path, PathBuf};

use echosift::io::ReadOptions;
use echosift::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Palette;
use crate::source::centre_rule;

/// How to find and show the recordings behind a result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[command(about = None, long_about = None)]
#[command(mut_arg("time_zone", |it| it.help(ZONE_HELP).help_heading(None)))]
#[serde(default)]
pub struct PageOptions {
    /// The folder of the recordings, or the only one, if the results do not lead to them.
    #[arg(long, value_name = "FOLDER")]
    pub audio: Option<PathBuf>,

    /// The stretches that were analysed [default: the effort table beside the results]
    #[arg(long, value_name = "EFFORT.csv")]
    pub effort: Option<PathBuf>,

    /// The page's heading [default: the name of the results]
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,

    /// The colours of the spectrograms.
    #[arg(long, value_enum, default_value_t, alias = "colors")]
    pub colours: Palette,

    /// The frequency that zero stands for in complex baseband samples.
    #[arg(long, value_name = "HZ", default_value_t)]
    pub centre_frequency: f64,

    /// The zone of the recorder's clock, for tables that have no times in UTC.
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    pub recorder_zone: Option<String>,

    /// How to read the recordings. Its `time_zone` is that of the page's times, as in a summary.
    #[command(flatten)]
    #[serde(flatten)]
    pub read: ReadOptions,
}

pub(super) const ZONE_HELP: &str =
    "The zone of the times shown: -05:00 or America/Halifax [default: UTC]";

impl PageOptions {
    /// Fails on options that are wrong whatever the results.
    pub fn validate(&self) -> Result<()> {
        Error::require(&[centre_rule(self.centre_frequency)])?;
        self.read.validate().map_err(Error::Usage)
    }

    pub(crate) fn title_for(&self, results: &Path) -> String {
        let name = || results.file_name().unwrap_or_default().to_string_lossy().into();
        self.title.clone().unwrap_or_else(name)
    }
}

/// How to make a report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, clap::Args)]
#[command(about = None, long_about = None)]
#[serde(default)]
pub struct ReportOptions {
    /// The most rows that get a picture and sound.
    #[arg(long, value_name = "N", default_value_t = Self::default().pictures)]
    pub pictures: usize,

    /// Add no more pictures and sounds once the page is this large.
    #[arg(long, value_name = "MB", default_value_t = Self::default().megabytes)]
    pub megabytes: f64,

    /// How to find and show the recordings.
    #[command(flatten)]
    #[serde(flatten)]
    pub page: PageOptions,
}

impl Default for ReportOptions {
    fn default() -> Self {
        Self { pictures: 2000, megabytes: 32.0, page: PageOptions::default() }
    }
}

impl ReportOptions {
    /// Fails on options that are wrong whatever the results.
    pub fn validate(&self) -> Result<()> {
        Error::require(&[(
            self.megabytes > 0.0 && self.megabytes <= 500.0,
            "`megabytes` must be above 0, and at most 500",
        )])?;
        self.page.validate()
    }
}
