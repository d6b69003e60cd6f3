//! The report, one HTML file that needs no server and no network, and all that the review shares.
//!
//! [`rows`] turns a table into the columns that a page filters and counts, and [`recordings`] reads
//! the sound behind them. [`events`] and [`evaluation`] each choose the rows of a report, the
//! [`gallery`] adds a [`card`] for as many as fit, and [`html`] packs all with the sources in `web/`.

pub(crate) mod card;
mod cells;
mod channels;
mod evaluation;
mod events;
mod gallery;
pub(crate) mod html;
pub(crate) mod lines;
pub(crate) mod listen;
pub(crate) mod options;
pub(crate) mod recordings;
pub(crate) mod rows;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use echosift::io::Target;
use echosift::{Error, Progress, Result};

pub use self::html::Written;
pub use self::options::{PageOptions, ReportOptions};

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
