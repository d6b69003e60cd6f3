//! What a detector is given, and what it gives back.
//!
//! A stream is cut into tiles at fixed sample indices, and a tile's events depend on nothing but
//! the tile. So threads, shards, resume and live input all give the same events.

use std::ops::Range;

use echosift_io::{Audio, Event};

use super::{Marks, Overview, OverviewPlan};
use crate::{Error, Result};

/// How a detector wants its stream cut, in frames.
///
/// Tile `k` owns frames `k * core..(k + 1) * core`, and sees `before` and `after` more where the
/// stream has them. Where the stream's start or end cuts a core short, the tile sees that much more
/// on its other side, so that it has as much to judge by as its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The frames that a tile owns.
    pub core: usize,
    /// The context before them.
    pub before: usize,
    /// The context after them.
    pub after: usize,
}

/// A stretch of a stream with its context. All samples are finite, and as stored: DC included.
#[derive(Clone, Debug)]
pub struct Tile<'a> {
    /// The samples, context included.
    pub audio: &'a Audio,
    /// The index of the first frame of `audio`, counted from the start of the stream's first file.
    pub first_frame: u64,
    /// The frames of `audio` that this tile owns. Never empty.
    pub core: Range<usize>,
    /// A seed made from the job's seed and the tile's position.
    pub seed: u64,
}

/// A method of detection, set up for one [`Format`].
pub trait Detector: Send + Sync {
    /// How to cut the stream.
    fn tiling(&self) -> Tiling;

    /// The optional columns that its events fill, such as `snr_db`. Tables show no others.
    fn columns(&self) -> Vec<&'static str>;

    /// The events that this tile owns. Neighbours share context, so each sound needs one owner: as
    /// a rule, the tile in whose core it starts.
    ///
    /// Times count from the first frame of `tile.audio`, channels count from 1 among those of
    /// `tile.audio`, and `file` and `start_utc` are left for the caller.
    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>>;

    /// How to make an overview of the stream around each tile, if the method has a use for one.
    fn overview_plan(&self) -> Option<&OverviewPlan> {
        None
    }

    /// [`detect`](Self::detect), with the overview. An event may then end after the tile does.
    fn detect_in(&self, tile: &Tile<'_>, _overview: Option<&Overview>) -> Result<Vec<Event>> {
        self.detect(tile)
    }

    /// The state of each sample of the tile's core, with times and channels as for events.
    fn marks(&self, _tile: &Tile<'_>) -> Result<Vec<Marks>> {
        Err(Error::Usage("this method finds events, and gives no state for each sample".into()))
    }
}
