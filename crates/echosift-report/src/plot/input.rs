//! What a figure is drawn from.

use std::path::PathBuf;

use echosift::detect::Samples;
use echosift::io::Event;

/// What is plotted.
#[derive(Clone, Copy)]
pub enum Sound<'a> {
    /// Recordings, or folders of them; or `-` alone, for standard input.
    Files(&'a [PathBuf]),
    /// Samples in memory.
    Memory(&'a dyn Samples),
}

/// What is drawn over the sound, besides the tables that the options name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Boxes {
    /// Detections.
    pub events: Vec<Event>,
    /// What is known to be there.
    pub annotations: Vec<Event>,
}
