//! Between observations and vectors: emissions on the way forward, and what becomes of the
//! posteriors on the way back.

use std::ops::Range;

use echosift_simd::prelude::*;

use super::frames::Frames;
use super::source::Source;
use super::symbols::row_length;
use crate::engine::float::{LANES, Vector};
use crate::engine::segment::Segment;
use crate::engine::transpose::{gather, scatter};

/// The observations of one batch.
pub struct Emissions<'a, S: Simd> {
    source: Source<'a>,
    states: usize,
    segments: &'a [Segment],
    /// For continuous frames.
    frames: Option<Frames<'a, S>>,
}

impl<'a, S: Simd> Emissions<'a, S> {
    /// Emissions that can count if `keeps` is set.
    pub fn new(
        simd: S,
        source: Source<'a>,
        states: usize,
        segments: &'a [Segment],
        keeps: bool,
    ) -> Self {
        let frames = match source {
            Source::Frames(densities, all) => {
                Some(Frames::new(simd, densities, all, segments, keeps))
            }
            _ => None,
        };
        Self { source, states, segments, frames }
    }

    /// What has been taken out of a lane's emissions so far to keep them in range, in nats.
    pub fn taken(&self, lane: usize) -> f64 {
        self.frames.as_ref().map_or(0.0, |frames| frames.taken[lane])
    }

    /// Completes the emission's counts, after the last posteriors.
    pub fn finish(&mut self, simd: S, counts: &mut [f64]) {
        if let Some(frames) = &mut self.frames {
            frames.count(simd, counts);
        }
    }

    /// Each lane's observations from frame `first` on. A lane that has none borrows another's.
    fn lanes<T>(&self, sequences: &[&'a [T]], width: usize, first: usize) -> [&'a [T]; LANES] {
        let running = |segment: &&Segment| segment.length > first;
        let spare = self.segments.iter().find(running).expect("a span is within some segment");
        std::array::from_fn(|lane| {
            let segment = self.segments.get(lane).filter(running).unwrap_or(spare);
            &sequences[segment.sequence][(segment.first + first) * width..]
        })
    }

    /// The lanes to which the frames of a span belong.
    fn owners(&self, span: &Range<usize>) -> impl Iterator<Item = usize> {
        (0..self.segments.len()).filter(|&lane| self.segments[lane].own.contains(&span.start))
    }

    fn frames(&mut self) -> &mut Frames<'a, S> {
        self.frames.as_mut().expect("the source is frames")
    }
}

/// A vector whose rows [`Emissions`] can fill and read. `rows` always has one for each frame of `span`.
pub trait EmissionRows<S: Simd>: Vector<S> {
    /// Writes emission probabilities, or their logarithms. Supplied ones come only as the latter.
    fn fill(simd: S, feed: &mut Emissions<S>, span: Range<usize>, logs: bool, rows: &mut [Self]);

    /// Adds posteriors to the emission's counts. It may change them.
    fn count(
        simd: S,
        feed: &mut Emissions<S>,
        span: Range<usize>,
        rows: &mut [Self],
        counts: &mut [f64],
    );
}

/// Adds a row of posteriors to its symbol's counts.
#[inline(always)]
fn count_symbol<S: Simd>(row: &[f32x8<S>], counts: &mut [f64]) {
    for (counts, posteriors) in counts.as_chunks_mut::<8>().0.iter_mut().zip(row) {
        *counts = std::array::from_fn(|lane| counts[lane] + f64::from(posteriors[lane]));
    }
}

/// A lane a sequence.
impl<S: Simd> EmissionRows<S> for f32x16<S> {
    #[simd]
    fn fill(simd: S, feed: &mut Emissions<S>, span: Range<usize>, logs: bool, rows: &mut [Self]) {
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
            Source::Frames(..) => feed.frames().fill_together(simd, span, logs, rows),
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
    fn count(
        simd: S,
        feed: &mut Emissions<S>,
        span: Range<usize>,
        rows: &mut [Self],
        counts: &mut [f64],
    ) {
        let width = rows.len() / span.len();
        let owners = feed.owners(&span).fold(0, |bits, lane| bits | 1 << lane);
        let (owned, zero) =
            (<Self as SimdBase<S>>::Mask::from_bitmask(simd, owners), Self::splat(simd, 0.0));
        match feed.source {
            Source::Symbols(..) if owners == 0 => {}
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
            Source::Frames(..) => feed.frames().weigh_together(simd, span, owned, rows),
            Source::Logs(_) => {}
        }
    }
}

/// A lane a state.
impl<S: Simd> EmissionRows<S> for f32x8<S> {
    #[simd]
    fn fill(simd: S, feed: &mut Emissions<S>, span: Range<usize>, logs: bool, rows: &mut [Self]) {
        let (states, width) = (feed.states, rows.len() / span.len());
        match feed.source {
            Source::Symbols(emission, sequences) => {
                let (table, length) = (emission.table(logs), row_length(states));
                let symbols = feed.lanes(sequences, 1, span.start)[0];
                for (row, &symbol) in rows.chunks_exact_mut(width).zip(symbols) {
                    load_row(simd, &table[symbol as usize * length..][..length], row);
                }
            }
            Source::Frames(..) => feed.frames().fill_alone(simd, span, logs, rows),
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
    fn count(
        simd: S,
        feed: &mut Emissions<S>,
        span: Range<usize>,
        rows: &mut [Self],
        counts: &mut [f64],
    ) {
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
            Source::Frames(..) => feed.frames().weigh_alone(simd, span, rows),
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
