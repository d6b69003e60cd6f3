//! The report, one HTML file that needs no server and no network, and all that the review shares.
//!
//! [`rows`] turns a table into the columns that a page filters and counts, and [`recordings`] reads
//! the sound behind them. [`events`] and [`evaluation`] each choose the rows of a report, the
//! [`gallery`] adds a [`card`] for as many as fit, and [`html`] packs all with the sources in `web/`.

pub(crate) mod card;
mod channels;
mod evaluation;
mod events;
mod gallery;
pub(crate) mod html;
pub(crate) mod lines;
pub(crate) mod listen;
pub(crate) mod recordings;
pub(crate) mod rows;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use echosift::io::{ReadOptions, Target};
use echosift::{Error, Progress, Result};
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

const ZONE_HELP: &str = "The zone of the times shown: -05:00 or America/Halifax [default: UTC]";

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

/// What a report holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Written {
    /// The page.
    pub path: PathBuf,
    /// Its events, or the recordings of its evaluation.
    pub rows: usize,
    /// How many of them have a picture and sound.
    pub pictures: usize,
    /// Its size.
    pub bytes: usize,
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, rows, pictures, bytes } = self;
        let (megabytes, plural) = (*bytes as f64 / 1e6, if *rows == 1 { "" } else { "s" });
        write!(f, "Wrote {} ({megabytes:.1} MB): {rows} row{plural}, ", path.display())?;
        write!(f, "{pictures} with a picture and sound. Open it in a browser.")
    }
}

/// Writes the report on `results`: a table of events or labels, or the JSON of an evaluation.
///
/// A recording that is missing or damaged gets a warning, and costs only its own pictures.
pub fn report(
    results: &Path,
    output: impl Into<Target>,
    options: &ReportOptions,
    progress: &dyn Progress,
) -> Result<Written> {
    options.validate()?;
    let output = output.into();
    let is_page =
        |end: &std::ffi::OsStr| ["html", "htm"].iter().any(|it| end.eq_ignore_ascii_case(it));
    Error::require(&[(
        output.path().extension().is_some_and(is_page),
        "a report's name must end in .html",
    )])?;
    let page = match is_evaluation(results)? {
        true => evaluation::page(results, options)?,
        false => events::page(results, options, progress)?,
    };
    html::write(page, &options.page.title_for(results), output, options, progress)
}

/// Tells by the content, since `evaluate --json` can be sent to a file of any name.
pub(crate) fn is_evaluation(results: &Path) -> Result<bool> {
    if results.is_dir() {
        return Ok(false);
    }
    if results == Path::new("-") || (results.exists() && !results.is_file()) {
        return Err(
            Error::Data("a page needs results that are saved in a file".into()).in_file(results)
        );
    }
    let mut head = Vec::new();
    let read = File::open(results).and_then(|file| file.take(4096).read_to_end(&mut head));
    read.map_err(|cause| echosift::io::Error::system(results, cause))?;
    // PowerShell saves what a command prints as UTF-16.
    let (head, ..) = encoding_rs::UTF_8.decode(&head);
    Ok(head.trim_start().starts_with('{') && head.contains("\"balanced_accuracy\""))
}
