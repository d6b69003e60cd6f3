//! A stream that can be read anywhere, in tiles.

use std::ops::Range;

use crate::detect::{Format, Grid, Part, Source, Tile, Tiling};
use crate::{Message, Result};

/// The chosen channels of a stream.
pub(crate) struct Feed<'a> {
    pub format: Format,
    pub frames: Range<u64>,
    /// Whether it is a pipe: it can be read only once, and may end before `frames` do.
    pub live: bool,
    pub open: Box<dyn Fn() -> Box<dyn Source + 'a> + Sync + 'a>,
}

/// What became of some frames.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fate {
    Heard,
    /// Nothing was recorded.
    Gap,
    /// They could not be read, for this cause.
    Failed(Message),
}

impl Feed<'_> {
    /// Visits `frames` in order, in tiles that own up to `core` frames and see `after` more. Frames with
    /// no sound come without a tile, and those that were missing from the source come last.
    pub fn walk(
        &self,
        frames: Range<u64>,
        [core, after]: [usize; 2],
        visit: impl FnMut(Range<u64>, Fate, Option<&Tile<'_>>) -> Result<()>,
    ) -> Result<()> {
        self.walk_tiles(frames, Tiling { core, before: 0, after }, true, visit)
    }

    /// The same in any tiles. Zeros are gaps only if they may be `dropouts`.
    pub fn walk_tiles(
        &self,
        frames: Range<u64>,
        tiling: Tiling,
        dropouts: bool,
        mut visit: impl FnMut(Range<u64>, Fate, Option<&Tile<'_>>) -> Result<()>,
    ) -> Result<()> {
        let (core, mut source) = (tiling.core, (self.open)());
        let tiles = frames.start / core as u64..frames.end.div_ceil(core as u64);
        let Self { format, live, .. } = *self;
        let grid = Grid { format, tiling, frames, live, seed: 0, reach: 0, dropouts };
        grid.visit(tiles, &mut *source, |part| match part {
            Part::Dropout(frames) => visit(frames, Fate::Gap, None),
            Part::Sound(tile) => {
                let frame = |index: usize| tile.first_frame + index as u64;
                visit(frame(tile.core.start)..frame(tile.core.end), Fate::Heard, Some(tile))
            }
        })?;
        source.holes().iter().enumerate().try_for_each(|(index, hole)| {
            visit(hole.clone(), source.cause(index).map_or(Fate::Gap, Fate::Failed), None)
        })
    }

    /// A core for transforms of `length` frames: many of them, yet few enough to stay in the cache and
    /// to keep live input prompt.
    pub fn core(&self, length: usize) -> usize {
        ((1 << 19) / self.format.channels).min((32.0 * self.format.rate) as usize).max(2 * length)
    }
}
