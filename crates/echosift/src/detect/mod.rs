//! Finding sounds without training data.
//!
//! [`detect_audio`] searches samples in memory, and [`survey`](crate::survey) searches files. Both
//! cut their stream into [`Tile`]s and hand them to the [`Detector`] that the options choose.

mod cutter;
mod level;
mod memory;
mod options;
mod search;
mod tile;

pub(crate) use cutter::{Grid, Source, overlap};
pub use level::Calibration;
pub use memory::{Samples, detect_audio};
pub use options::{DetectOptions, Method};
pub(crate) use search::{Found, Search};
pub use tile::{Detector, Format, Tile, Tiling};

use crate::{Error, Result};

/// The label of an event that a model takes for background.
pub const BACKGROUND: &str = "background";

/// The detector that `options` describe, for samples of `format`.
pub fn detector(options: &DetectOptions, _format: Format) -> Result<Box<dyn Detector>> {
    Err(Error::Usage(format!("no detector for {:?}", options.method)))
}
