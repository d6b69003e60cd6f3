//! Finding sounds without training data.
//!
//! [`detect_audio`] searches samples in memory, and [`survey`](crate::survey) searches files. Both
//! cut their stream into [`Tile`]s and hand them to the [`Detector`] that the options choose.

mod active;
mod applicable;
mod array;
mod auto;
mod cutter;
mod dropouts;
mod labelled;
mod level;
mod like;
mod memory;
mod options;
mod schemes;
mod search;
mod tile;

pub use active::{Chirp, Echoes, RangeDoppler, SonarOptions, echo_levels, range_doppler};
pub(crate) use active::{Map, Sonar, vertex};
pub(crate) use array::Steering;
pub(crate) use cutter::{Grid, Part, Source, overlap, touching};
pub(crate) use dropouts::dropouts;
pub use labelled::SharedModel;
pub(crate) use labelled::candidates;
pub use like::Examples;
pub(crate) use like::{Unnamed, tightened};
pub(crate) use memory::{Chosen, selection};
pub use memory::{detect_audio, detect_with_columns, mark_audio};
pub use options::{DetectOptions, Method};
pub use schemes::{Averaging, CfarOptions, EnergyOptions, HmmOptions, Marks, SchemeOptions, State};
pub(crate) use search::{Found, Search, check_band, chosen_channels};
pub use tile::{Detector, Tile, Tiling};

use self::schemes::Input;
use crate::Result;
pub use crate::calibration::Calibration;
pub use crate::recognize::BACKGROUND;
pub use crate::samples::{Format, Samples};
pub use crate::slow::overview::{Overview, OverviewPlan};

/// The detector that `options` describe, for samples of `format`.
pub fn detector(options: &DetectOptions, format: Format) -> Result<Box<dyn Detector>> {
    options.validate()?;
    unchecked(&options.with_examples(Unnamed::Inputs(&[]), &Default::default())?, format)
}

/// The same for options that are known to be valid.
fn unchecked(options: &DetectOptions, format: Format) -> Result<Box<dyn Detector>> {
    if let Some(steered) = array::Steered::new(options, format)? {
        return Ok(Box::new(steered));
    }
    if let Some(located) = array::Located::new(options, format)? {
        return Ok(Box::new(located));
    }
    if let Some(labelled) = labelled::Labelled::new(options, format)? {
        return Ok(Box::new(labelled));
    }
    if let Some(examples) = &options.examples {
        return Ok(Box::new(like::Like::new(examples.clone(), options, format)?));
    }
    // Bearings come from the method that works on spectra.
    let is_default = options.method == Method::Auto && options.array.is_none();
    if options.sonar.speeds.is_some() || options.sonar.is_active() && is_default {
        return Ok(Box::new(active::EchoFinder::new(options, format)?));
    }
    // The other methods work on spectra, and pick out their band themselves.
    let by_sample = !matches!(options.method, Method::Auto | Method::Energy);
    if options.sonar.is_active() || (by_sample && options.band.is_some()) {
        return Ok(Box::new(active::Filtered::new(options, format)?));
    }
    method(options, Input { format, cell: None, ping: None })
}

/// The method that `options` name, with nothing in front of it.
fn method(options: &DetectOptions, input: Input) -> Result<Box<dyn Detector>> {
    match options.method {
        Method::Auto => Ok(Box::new(auto::Auto::new(options, input.format)?)),
        Method::GaHmm | Method::RandomHmm | Method::EmVa => schemes::hmm(options, input),
        Method::Energy => schemes::energy(options, input),
        Method::Cfar => schemes::cfar(options, input),
    }
}
