//! The tables that analysts hand in: events joined, in any format or sorted into kinds, and presence against effort.

mod cluster;
mod collection;
mod convert;
mod periods;
mod summary;
mod timeline;

pub use cluster::{ClusterOptions, Clustered, KIND, cluster, embed_rows};
pub use collection::Listed;
pub use convert::{ConvertOptions, Converted, convert};
pub use periods::Period;
pub use summary::{Presence, SummaryOptions, summary};
pub use timeline::Timeline;

use std::path::Path;

use crate::Progress;

/// Warns of rows that start past the end of their recording. `rows` gives each row's recording, its
/// start and the recording's length, in seconds.
pub fn warn_past_end<'a>(
    table: &Path,
    rows: impl Iterator<Item = (&'a str, f64, f64)>,
    progress: &dyn Progress,
) {
    if let Some((file, start_s, seconds)) =
        { rows }.find(|(_, start_s, seconds)| start_s >= seconds)
    {
        let file = if file.is_empty() { "its recording" } else { file };
        progress.warn(&format!(
            "{}: a row starts at {start_s} s, past the end of {file}, which lasts {seconds} s; \
             times must count from the start of their own recording",
            table.display()
        ));
    }
}
