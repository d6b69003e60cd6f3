//! The options of training on an event table.

use std::path::{Path, PathBuf};

use echosift_io::locate;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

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

impl AnnotationOptions {
    /// The recording that a row of `table` calls `file`, under one spelling.
    pub(crate) fn find(&self, file: &str, table: &Path) -> Result<PathBuf> {
        let only = self.audio.as_ref().filter(|audio| audio.is_file());
        let path = match only {
            Some(only) if file.is_empty() => only.clone(),
            None if file.is_empty() => {
                return Err(Error::Data(
                    "the table does not name its recording; give it with --audio".into(),
                ));
            }
            _ => locate(file, table, only.map_or(self.audio.as_deref(), |only| only.parent()))?,
        };
        Ok(path.canonicalize().map_err(|cause| echosift_io::Error::system(&path, cause))?)
    }
}
