//! Cuts a stream into tiles, holding one tile in memory at a time.

use std::cell::Cell;
use std::ops::Range;

use crate::{Message, Result, pages, subseed};

use super::dropouts::dropouts;
use super::{Format, Tile, Tiling};

use echosift_io::Audio;

/// Where a stream's samples come from.
pub(crate) trait Source {
    /// Appends `frames` of the stream to `into`; fewer only where the stream ends. Requests go
    /// forward and never overlap.
    fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()>;

    /// The stretches so far, in order, that are missing or could not be read, and were filled
    /// with zeros.
    fn holes(&self) -> &[Range<u64>] {
        &[]
    }

    /// Why one of the holes could not be read, unless it is simply missing.
    fn cause(&self, _hole: usize) -> Option<Message> {
        None
    }
}

/// A piece of what a tile owns.
pub(crate) enum Part<T> {
    /// Samples, with their context as far as the nearest gaps.
    Sound(T),
    /// Frames of the stream that were found to be filled with zeros.
    Dropout(Range<u64>),
}

/// The tiles of one stream.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub format: Format,
    pub tiling: Tiling,
    pub frames: Range<u64>,
    /// Whether the stream is a pipe: it can be read only once, and may end before `frames` do.
    pub live: bool,
    pub seed: u64,
    /// The frames on each side of a run that are read for an overview.
    pub reach: u64,
    /// Whether zeros may be dropouts.
    pub dropouts: bool,
}

impl Grid {
    /// The tiles in runs that are worth a thread each: long enough that little context is read
    /// twice, short enough that one file keeps many threads busy. They depend on the stream alone.
    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> + Send + use<> {
        const FEWEST_FRAMES: usize = 1 << 16;
        let Tiling { core, before, after } = self.tiling;
        let for_context = (before + after).saturating_mul(8).div_ceil(core).min(4);
        let length = match self.live {
            true => usize::MAX,
            false => for_context.max(FEWEST_FRAMES.max(3 * self.reach as usize).div_ceil(core)),
        };
        let (first, end) = (self.frames.start / core as u64, self.frames.end.div_ceil(core as u64));
        (first..end).step_by(length).map(move |k| k..k.saturating_add(length as u64).min(end))
    }

    /// The frames that `tiles` own.
    pub fn owned(&self, tiles: Range<u64>) -> Range<u64> {
        let edge = |tile: u64| tile.saturating_mul(self.tiling.core as u64);
        overlap(&(edge(tiles.start)..edge(tiles.end)), &self.frames)
    }

    /// The frames that a tile sees.
    pub fn window(&self, tile: u64) -> Range<u64> {
        let Tiling { core, before, after } = self.tiling;
        let owned = self.owned(tile..tile + 1);
        let cut_at_start = owned.start - tile * core as u64;
        let cut_at_end = core as u64 - (owned.end - tile * core as u64);
        let start = owned.start.saturating_sub(before as u64).saturating_sub(cut_at_end);
        let end = owned.end.saturating_add(after as u64 + cut_at_start);
        overlap(&(start..end), &self.frames)
    }

    /// Reads `tiles` in order and visits each. A hole or a dropout in a tile is a gap: what lies
    /// on either side of it is visited alone.
    pub fn visit(
        mut self,
        tiles: Range<u64>,
        source: &mut dyn Source,
        mut visit: impl FnMut(Part<&Tile<'_>>) -> Result<()>,
    ) -> Result<()> {
        let mut held = Held::new(self.format);
        for index in tiles {
            if self.owned(index..index + 1).is_empty() {
                break;
            }
            let wanted = self.window(index);
            // If live input ends within this tile, the tile sees up to a core more of the past.
            let spare = if self.live { self.tiling.core as u64 } else { 0 };
            held.drop_before(wanted.start.saturating_sub(spare).max(self.frames.start));
            if !self.live {
                held.reserve_until(wanted.end);
            }
            source.append(held.end()..wanted.end, &mut held.audio)?;
            if held.end() < wanted.end {
                self.frames.end = held.end();
            }
            let owned = self.owned(index..index + 1);
            if owned.is_empty() {
                break;
            }
            held.drop_before(self.window(index).start);
            let seed = subseed(self.seed, index);
            let whole = Tile { audio: &held.audio, first_frame: held.start, core: 0..0, seed };
            for frames in without(held.start..held.end(), source.holes()) {
                narrow(&whole, frames, &owned, |tile| {
                    self.visit_between_dropouts(tile, &mut visit)
                })?;
            }
        }
        Ok(())
    }

    fn visit_between_dropouts(
        &self,
        tile: &Tile<'_>,
        mut visit: impl FnMut(Part<&Tile<'_>>) -> Result<()>,
    ) -> Result<()> {
        let placed = |at: &Range<usize>| {
            tile.first_frame + at.start as u64..tile.first_frame + at.end as u64
        };
        let (seen, owned) = (placed(&(0..tile.audio.frames())), placed(&tile.core));
        let open = [seen.start > self.frames.start, seen.end < self.frames.end];
        let found = if self.dropouts { dropouts(tile.audio, open) } else { Vec::new() };
        let mut start = seen.start;
        for gap in found.iter().map(placed).chain(std::iter::once(seen.end..seen.end)) {
            narrow(tile, start..gap.start, &owned, |tile| visit(Part::Sound(tile)))?;
            start = gap.end;
            if let Some(own) = Some(overlap(&gap, &owned)).filter(|own| !own.is_empty()) {
                visit(Part::Dropout(own))?;
            }
        }
        Ok(())
    }
}

/// Visits some `frames` of the stream within `tile` as a tile by itself, if any are `owned`.
fn narrow(
    tile: &Tile<'_>,
    frames: Range<u64>,
    owned: &Range<u64>,
    visit: impl FnOnce(&Tile<'_>) -> Result<()>,
) -> Result<()> {
    let core = overlap(owned, &frames);
    if core.is_empty() {
        return Ok(());
    }
    let from = |origin, at: &Range<u64>| (at.start - origin) as usize..(at.end - origin) as usize;
    let kept = from(tile.first_frame, &frames);
    let excerpt = (kept.len() < tile.audio.frames()).then(|| tile.audio.excerpt(kept));
    visit(&Tile {
        audio: excerpt.as_ref().unwrap_or(tile.audio),
        first_frame: frames.start,
        core: from(frames.start, &core),
        seed: tile.seed,
    })
}

/// The stretch of the stream that is in memory.
struct Held {
    audio: Audio,
    start: u64,
}

thread_local! {
    /// The buffers of this thread's last run, which are quicker to fill than fresh [`pages`].
    static SPARE: Cell<Vec<Vec<f32>>> = const { Cell::new(Vec::new()) };
}

impl Drop for Held {
    fn drop(&mut self) {
        SPARE.set(std::mem::take(&mut self.audio.channels));
    }
}

impl Held {
    fn new(format: Format) -> Self {
        let mut channels = SPARE.take();
        channels.resize(format.channels, Vec::new());
        channels.iter_mut().for_each(Vec::clear);
        Self { audio: Audio { rate: format.rate, complex: format.complex, channels }, start: 0 }
    }

    fn end(&self) -> u64 {
        self.start + self.audio.frames() as u64
    }

    fn drop_before(&mut self, frame: u64) {
        let start = frame.max(self.start);
        let values = (start.min(self.end()) - self.start) as usize * self.audio.values_per_frame();
        self.audio.channels.iter_mut().for_each(|channel| drop(channel.drain(..values)));
        self.start = start;
    }

    /// Spares the buffers from growing by doubling, which could take twice the memory.
    fn reserve_until(&mut self, frame: u64) {
        let values = (frame - self.end()) as usize * self.audio.values_per_frame();
        self.audio.channels.iter_mut().for_each(|channel| pages::reserve(channel, values));
    }
}

/// What two ranges share; empty, and not reversed, if nothing.
pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

/// Those of `holes`, which are in order, that reach into `range`.
pub(crate) fn touching<'a>(holes: &'a [Range<u64>], range: &Range<u64>) -> &'a [Range<u64>] {
    let holes = &holes[holes.partition_point(|hole| hole.end <= range.start)..];
    &holes[..holes.partition_point(|hole| hole.start < range.end)]
}

/// The parts of `range` between `holes`, which are in order.
pub(super) fn without(range: Range<u64>, holes: &[Range<u64>]) -> Vec<Range<u64>> {
    let holes = touching(holes, &range);
    let starts = std::iter::once(0).chain(holes.iter().map(|hole| hole.end));
    let ends = holes.iter().map(|hole| hole.start).chain([u64::MAX]);
    let parts = starts.zip(ends).map(|(start, end)| overlap(&(start..end), &range));
    parts.filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// A stream in which each sample is its own index.
    struct Ramp {
        end: u64,
        holes: Vec<Range<u64>>,
    }

    impl Source for Ramp {
        fn append(&mut self, frames: Range<u64>, into: &mut Audio) -> Result<()> {
            into.channels[0].extend((frames.start..frames.end.min(self.end)).map(|n| n as f32));
            Ok(())
        }

        fn holes(&self) -> &[Range<u64>] {
            &self.holes
        }
    }

    /// (seen frames, owned frames, seed) of each tile.
    type Cut = Vec<(Range<u64>, Range<u64>, u64)>;

    fn grid(tiling: Tiling, frames: Range<u64>) -> Grid {
        Grid {
            format: Format { rate: 1.0, channels: 1, complex: false },
            tiling,
            frames,
            live: false,
            seed: 7,
            reach: 0,
            dropouts: false,
        }
    }

    fn cut(grid: &Grid, runs: impl Iterator<Item = Range<u64>>, source: &mut Ramp) -> Cut {
        let mut tiles = Cut::new();
        for run in runs {
            let visit = |part: Part<&Tile<'_>>| {
                let Part::Sound(tile) = part else { panic!("a ramp has no dropout") };
                let seen = tile.first_frame..tile.first_frame + tile.audio.frames() as u64;
                assert!(tile.audio.channels[0].iter().copied().eq(seen.clone().map(|n| n as f32)));
                let owned = seen.start + tile.core.start as u64..seen.start + tile.core.end as u64;
                tiles.push((seen, owned, tile.seed));
                Ok(())
            };
            grid.clone().visit(run, source, visit).unwrap();
        }
        tiles
    }

    #[test]
    fn tiles_are_the_same_live_in_runs_and_one_by_one() {
        let mut random = crate::generator(1, 0);
        for _ in 0..500 {
            let mut below = |limit: usize| random.random_range(0..limit);
            let tiling = Tiling { core: 1 + below(20), before: below(30), after: below(30) };
            let start = below(40) as u64;
            let end = start + 1 + below(100) as u64;
            let mut source = Ramp { end, holes: Vec::new() };
            let known = grid(tiling, start..end);
            let limit = [end, end + 7, u64::MAX][below(3)];
            let live = Grid { live: true, ..grid(tiling, start..limit) };

            let tiles = cut(&known, known.runs(), &mut source);
            assert!(tiles.iter().flat_map(|tile| tile.1.clone()).eq(start..end));
            assert_eq!(cut(&live, live.runs(), &mut source), tiles, "{tiling:?} {start}..{end}");
            let singly = known.runs().flatten().map(|tile| tile..tile + 1);
            assert_eq!(cut(&known, singly, &mut source), tiles);
        }
    }

    #[test]
    fn a_short_last_tile_sees_more_of_the_past() {
        let grid = grid(Tiling { core: 100, before: 10, after: 5 }, 0..203);
        let tiles = cut(&grid, grid.runs(), &mut Ramp { end: 203, holes: Vec::new() });
        let seen: Vec<_> = tiles.into_iter().map(|tile| tile.0).collect();
        assert_eq!(seen, [0..105, 90..203, 93..203]);
    }

    #[test]
    fn no_tile_sees_a_hole() {
        let grid = grid(Tiling { core: 100, before: 10, after: 10 }, 0..200);
        let tiles = cut(&grid, grid.runs(), &mut Ramp { end: 200, holes: vec![20..30, 95..105] });
        let parts: Vec<_> = tiles.into_iter().map(|tile| (tile.0, tile.1)).collect();
        assert_eq!(parts, [(0..20, 0..20), (30..95, 30..95), (105..200, 105..200)]);
    }
}
