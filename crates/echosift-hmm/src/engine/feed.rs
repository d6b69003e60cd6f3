//! Between observations and vectors: emissions on the way forward, and what becomes of the
//! posteriors on the way back.

use std::ops::Range;

use echosift_simd::prelude::*;

use super::Source;
use super::cache::Scratch;
use super::gaussians::Gaussians;
use super::layout::{LANES, Vector};
use super::plan::Piece;
use super::table::row_length;
use super::tiles::{gather, scatter};

/// The observations of one batch.
pub struct Feed<'a, S: Simd> {
    simd: S,
    source: Source<'a>,
    states: usize,
    pieces: &'a [Piece],
    /// Whether `tiles` and `shares` cover all the frames, for counting, or just the latest tile.
    keeps: bool,
    /// Continuous frames.
    tiles: Scratch<f32x16<S>>,
    /// Each Gaussian's share of its state's density in them.
    shares: Scratch<f32x16<S>>,
}

impl<'a, S: Simd> Feed<'a, S> {
    /// A feed that can count if `keeps` is set.
    pub fn new(
        simd: S,
        source: Source<'a>,
        states: usize,
        pieces: &'a [Piece],
        keeps: bool,
    ) -> Self {
        let longest = pieces.iter().map(|piece| piece.length).max().unwrap_or(0);
        let count = match (keeps, pieces.len()) {
            (false, _) => 1,
            (true, 1) => longest.div_ceil(LANES),
            (true, _) => longest,
        };
        let (dimensions, gaussians) = match source {
            Source::Frames(mixture, _) => (mixture.dimensions(), mixture.gaussians().padded()),
            _ => (0, 0),
        };
        let buffer = |width| Scratch::new(count * width, f32x16::splat(simd, 0.0));
        Self {
            simd,
            source,
            states,
            pieces,
            keeps,
            tiles: buffer(dimensions),
            shares: buffer(gaussians),
        }
    }

    /// Each lane's observations from frame `first` on. A lane that has none borrows another's.
    fn lanes<T>(&self, sequences: &[&'a [T]], width: usize, first: usize) -> [&'a [T]; LANES] {
        let running = |piece: &&Piece| piece.length > first;
        let spare = self.pieces.iter().find(running).expect("a span is within some piece");
        std::array::from_fn(|lane| {
            let piece = self.pieces.get(lane).filter(running).unwrap_or(spare);
            &sequences[piece.sequence][(piece.first + first) * width..]
        })
    }

    /// The lanes to which the frames of a span belong.
    fn owners(&self, span: &Range<usize>) -> impl Iterator<Item = usize> {
        (0..self.pieces.len()).filter(|&lane| self.pieces[lane].own.contains(&span.start))
    }

    /// The states' log-densities in tile number `tile` of the batch.
    #[simd]
    fn densities(
        &mut self,
        simd: S,
        gaussians: &Gaussians,
        frames: &[&[f32]; LANES],
        tile: usize,
        logs: &mut [f32x16<S>],
    ) {
        let at = if self.keeps { tile } else { 0 };
        let values = &mut self.tiles[at * gaussians.dimensions..][..gaussians.dimensions];
        let shares = &mut self.shares[at * gaussians.padded()..][..gaussians.padded()];
        gather(simd, frames, values);
        gaussians.densities(simd, values, shares, logs, self.keeps);
    }

    fn count_tiles(
        &self,
        gaussians: &Gaussians,
        tiles: Range<usize>,
        posteriors: &[f32x16<S>],
        counts: &mut [f64],
    ) {
        let part = |width: usize| tiles.start * width..tiles.end * width;
        let (values, shares) = (part(gaussians.dimensions), part(gaussians.padded()));
        gaussians.count(self.simd, &self.tiles[values], &self.shares[shares], posteriors, counts);
    }
}

/// A vector whose rows a feed can fill and read. `rows` always has one for each frame of `span`.
pub trait Fed<S: Simd>: Vector<S> {
    /// Writes emission probabilities, or their logarithms. Only symbols come as the former.
    fn fill(simd: S, feed: &mut Feed<S>, span: Range<usize>, logs: bool, rows: &mut [Self]);

    /// Adds posteriors to the emission's counts. It may change them.
    fn count(simd: S, feed: &Feed<S>, span: Range<usize>, rows: &mut [Self], counts: &mut [f64]);
}

/// Adds a row of posteriors to its symbol's counts.
#[inline(always)]
fn count_symbol<S: Simd>(row: &[f32x8<S>], counts: &mut [f64]) {
    for (counts, posteriors) in counts.as_chunks_mut::<8>().0.iter_mut().zip(row) {
        *counts = std::array::from_fn(|lane| counts[lane] + f64::from(posteriors[lane]));
    }
}

/// A lane a sequence.
impl<S: Simd> Fed<S> for f32x16<S> {
    #[simd]
    fn fill(simd: S, feed: &mut Feed<S>, span: Range<usize>, logs: bool, rows: &mut [Self]) {
        let (states, width) = (feed.states, rows.len() / span.len());
        let mut frames: [&[f32]; LANES] = [&[]; LANES];
        match feed.source {
            Source::Symbols(emission, sequences) if width == 2 => {
                // Both states' values move as one word, and are parted sixteen at a time.
                let table = emission.table(logs).as_chunks::<2>().0;
                let rows = rows.as_chunks_mut::<2>().0;
                for (pair, lanes) in
                    feed.lanes(sequences, 1, span.start).as_chunks::<2>().0.iter().enumerate()
                {
                    for ((row, &even), &odd) in rows.iter_mut().zip(lanes[0]).zip(lanes[1]) {
                        let slots = &mut row[pair / 4].as_mut_slice().as_chunks_mut::<2>().0
                            [pair % 4 * 2..];
                        (slots[0], slots[1]) = (table[even as usize], table[odd as usize]);
                    }
                }
                for row in rows {
                    (row[0], row[1]) = row[0].deinterleave(row[1]);
                }
            }
            Source::Symbols(emission, sequences) => {
                let (table, length) = (emission.table(logs), row_length(states));
                let lanes = feed.lanes(sequences, 1, span.start);
                for (step, row) in rows.chunks_exact_mut(width).enumerate() {
                    for (frame, symbols) in frames.iter_mut().zip(lanes) {
                        *frame = &table[symbols[step] as usize * length..][..length];
                    }
                    gather(simd, &frames, row);
                }
            }
            Source::Frames(mixture, sequences) => {
                let lanes = feed.lanes(sequences, mixture.dimensions(), span.start);
                for (step, row) in rows.chunks_exact_mut(width).enumerate() {
                    frames = lanes.map(|values| &values[step * mixture.dimensions()..]);
                    row[width - 1] = f32x16::splat(simd, 0.0);
                    feed.densities(
                        simd,
                        mixture.gaussians(),
                        &frames,
                        span.start + step,
                        &mut row[..states],
                    );
                }
            }
            Source::Logs(sequences) => {
                let lanes = feed.lanes(sequences, states, span.start);
                for (step, row) in rows.chunks_exact_mut(width).enumerate() {
                    row[width - 1] = f32x16::splat(simd, 0.0);
                    gather(simd, &lanes.map(|values| &values[step * states..]), &mut row[..states]);
                }
            }
        }
    }

    #[simd]
    fn count(simd: S, feed: &Feed<S>, span: Range<usize>, rows: &mut [Self], counts: &mut [f64]) {
        let width = rows.len() / span.len();
        let owners = feed.owners(&span).fold(0, |bits, lane| bits | 1 << lane);
        let (owned, zero) =
            (<Self as SimdBase<S>>::Mask::from_bitmask(simd, owners), Self::splat(simd, 0.0));
        match feed.source {
            Source::Symbols(_, sequences) if width == 2 => {
                let (counts, rows) = (counts.as_chunks_mut::<2>().0, rows.as_chunks_mut::<2>().0);
                for row in rows.iter_mut() {
                    (row[0], row[1]) =
                        owned.select(row[0], zero).interleave(owned.select(row[1], zero));
                }
                for (pair, lanes) in
                    feed.lanes(sequences, 1, span.start).as_chunks::<2>().0.iter().enumerate()
                {
                    for ((row, &even), &odd) in rows.iter().zip(lanes[0]).zip(lanes[1]) {
                        let slots = &row[pair / 4].as_slice().as_chunks::<2>().0[pair % 4 * 2..];
                        for (symbol, [first, second]) in [(even, slots[0]), (odd, slots[1])] {
                            let count = &mut counts[symbol as usize];
                            *count = [count[0] + f64::from(first), count[1] + f64::from(second)];
                        }
                    }
                }
            }
            Source::Symbols(_, sequences) => {
                let (lanes, length) =
                    (feed.lanes(sequences, 1, span.start), row_length(feed.states));
                let mut frames = vec![f32x8::splat(simd, 0.0); LANES * length / 8];
                for (step, row) in rows.chunks_exact(width).enumerate() {
                    scatter(simd, row, &mut frames);
                    for (lane, frame) in frames.chunks_exact(length / 8).enumerate() {
                        if owners >> lane & 1 == 1 {
                            count_symbol(frame, &mut counts[lanes[lane][step] as usize * length..]);
                        }
                    }
                }
            }
            Source::Frames(mixture, _) => {
                for posterior in rows.iter_mut() {
                    *posterior = owned.select(*posterior, zero);
                }
                feed.count_tiles(mixture.gaussians(), span, rows, counts);
            }
            Source::Logs(_) => {}
        }
    }
}

/// A lane a state. Densities still take sixteen frames at a time, here consecutive ones.
impl<S: Simd> Fed<S> for f32x8<S> {
    #[simd]
    fn fill(simd: S, feed: &mut Feed<S>, span: Range<usize>, logs: bool, rows: &mut [Self]) {
        let (states, width) = (feed.states, rows.len() / span.len());
        match feed.source {
            Source::Symbols(emission, sequences) => {
                let (table, length) = (emission.table(logs), row_length(states));
                let symbols = feed.lanes(sequences, 1, span.start)[0];
                for (row, &symbol) in rows.chunks_exact_mut(width).zip(symbols) {
                    load_row(simd, &table[symbol as usize * length..][..length], row);
                }
            }
            Source::Frames(mixture, sequences) => {
                let values = feed.lanes(sequences, mixture.dimensions(), span.start)[0];
                let mut logs = vec![f32x16::splat(simd, 0.0); states];
                let mut spare = vec![Self::splat(simd, 0.0); LANES * width];
                for (tile, rows) in rows.chunks_mut(LANES * width).enumerate() {
                    let frame = |lane: usize| (tile * LANES + lane).min(span.len() - 1);
                    let frames =
                        std::array::from_fn(|lane| &values[frame(lane) * mixture.dimensions()..]);
                    feed.densities(
                        simd,
                        mixture.gaussians(),
                        &frames,
                        span.start / LANES + tile,
                        &mut logs,
                    );
                    scatter(simd, &logs, &mut spare);
                    rows.copy_from_slice(&spare[..rows.len()]);
                }
            }
            Source::Logs(sequences) => {
                // The padding takes the next frame's values, which is harmless: nothing leads there.
                let values = feed.lanes(sequences, states, span.start)[0];
                for (step, row) in rows.chunks_exact_mut(width).enumerate() {
                    load_row(simd, &values[step * states..], row);
                }
            }
        }
    }

    #[simd]
    fn count(simd: S, feed: &Feed<S>, span: Range<usize>, rows: &mut [Self], counts: &mut [f64]) {
        let (states, width) = (feed.states, rows.len() / span.len());
        match feed.source {
            Source::Symbols(_, sequences) => {
                let (symbols, length) =
                    (feed.lanes(sequences, 1, span.start)[0], row_length(states));
                for (row, &symbol) in rows.chunks_exact(width).zip(symbols) {
                    match &mut counts[symbol as usize * length..][..length] {
                        [first, second] => {
                            *first += f64::from(row[0][0]);
                            *second += f64::from(row[0][1]);
                        }
                        counts => count_symbol(row, counts),
                    }
                }
            }
            Source::Frames(mixture, _) => {
                let mut tiles = vec![f32x16::splat(simd, 0.0); span.len().div_ceil(LANES) * states];
                for (step, row) in rows.chunks_exact(width).enumerate() {
                    for (state, vector) in
                        tiles[step / LANES * states..][..states].iter_mut().enumerate()
                    {
                        vector[step % LANES] = row[state / 8][state % 8];
                    }
                }
                let numbers = span.start / LANES..span.end.div_ceil(LANES);
                feed.count_tiles(mixture.gaussians(), numbers, &tiles, counts);
            }
            Source::Logs(_) => {}
        }
    }
}

/// Fills a row from the first values, and with zeros if they run out.
#[inline(always)]
fn load_row<S: Simd>(simd: S, values: &[f32], row: &mut [f32x8<S>]) {
    for (vector, values) in row.iter_mut().zip(values.chunks(8)) {
        *vector = match values.first_chunk() {
            Some(whole) => f32x8::load_array_ref(simd, whole),
            None => vector::load_padded(simd, values),
        };
    }
}
