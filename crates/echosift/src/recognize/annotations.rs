//! The options of training on an event table.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What goes with an event table that is trained on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Event tables"))]
#[serde(default)]
pub struct AnnotationOptions {
    /// The folder of the table's recordings, or the only one.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FOLDER"))]
    pub audio: Option<PathBuf>,

    /// The table marks every sound of interest in its recordings, so the rest is background.
    #[cfg_attr(feature = "clap", arg(long, conflicts_with = "effort"))]
    pub fully_annotated: bool,

    /// The same, but only within these stretches (file,start_s,end_s).
    #[cfg_attr(feature = "clap", arg(long, value_name = "EFFORT.csv"))]
    pub effort: Option<PathBuf>,
}
