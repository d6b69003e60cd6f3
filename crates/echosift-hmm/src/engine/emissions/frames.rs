//! The frames of a batch, as tiles for [`Densities`].
//!
//! A column is eight frames: one from each of eight segments, or consecutive ones of a segment that runs
//! alone. The second eight lanes of a batch have columns only while one of them runs, so a batch
//! that is half empty costs half as much.

use std::f64::consts::LN_2;
use std::ops::Range;

use echosift_simd::fearless_simd::mask32x16;
use echosift_simd::prelude::*;

use super::densities::{Densities, Terms};
use super::tile::{COLUMNS, Tile};
use crate::engine::float::LANES;
use crate::engine::segment::Segment;
use crate::engine::transpose::gather_eight;
use crate::engine::workspace::Scratch;

/// See the module.
pub struct Frames<'a, S: Simd> {
    densities: &'a Densities,
    states: usize,
    /// Each lane's values from its segment's start on, and where its last frame is in them. A lane
    /// with no segment borrows the first.
    lanes: [(&'a [f32], usize); LANES],
    alone: bool,
    /// How many steps have two columns.
    wide_steps: usize,
    columns: usize,
    /// Whether the next three cover all the tiles, for counting, or just the latest.
    keeps: bool,
    values: Scratch<Tile<S>>,
    terms: Scratch<Tile<S>>,
    /// On the way back, each becomes its state's posterior over it.
    totals: Scratch<Tile<S>>,
    /// The latest tile's number, and its log-densities or the octaves taken out of its totals.
    latest: Option<usize>,
    logs: Scratch<Tile<S>>,
    octaves: Tile<S>,
    /// What has been taken out of each lane's densities since its first frame, in nats.
    pub taken: [f64; LANES],
}

impl<'a, S: Simd> Frames<'a, S> {
    /// Frames that can be counted if `keeps` is set.
    pub fn new(
        simd: S,
        densities: &'a Densities,
        sequences: &[&'a [f32]],
        segments: &[Segment],
        keeps: bool,
    ) -> Self {
        let (states, alone) = (densities.states, segments.len() == 1);
        let longest =
            |from| segments.iter().skip(from).map(|segment| segment.length).max().unwrap_or(0);
        let columns = if alone { longest(0).div_ceil(8) } else { longest(0) + longest(8) };
        let tiles = if keeps { columns.div_ceil(COLUMNS) } else { 1 };
        let zero = [f32x8::splat(simd, 0.0); COLUMNS];
        let lane = |lane: usize| {
            let (segment, width) =
                (segments.get(lane).unwrap_or(&segments[0]), densities.dimensions);
            (
                &sequences[segment.sequence][segment.first * width..],
                segment.length.saturating_sub(1) * width,
            )
        };
        Self {
            densities,
            states,
            lanes: std::array::from_fn(lane),
            alone,
            wide_steps: longest(8),
            columns,
            keeps,
            values: Scratch::new(tiles * densities.dimensions, zero),
            terms: Scratch::new(tiles * densities.len(), zero),
            totals: Scratch::new(tiles * states, zero),
            latest: None,
            logs: Scratch::new(states, zero),
            octaves: zero,
            taken: [0.0; LANES],
        }
    }

    /// The columns of one step of segments that run together.
    #[inline(always)]
    fn columns_of(&self, step: usize) -> Range<usize> {
        let first = |step: usize| step + step.min(self.wide_steps);
        first(step)..first(step + 1)
    }

    /// The values of a column's frames. A lane that has ended repeats its last.
    #[inline(always)]
    fn rows(&self, column: usize) -> [&'a [f32]; 8] {
        let (step, half) = match column.checked_sub(2 * self.wide_steps) {
            Some(past) => (self.wide_steps + past, 0),
            None => (column / 2, column % 2),
        };
        let mut rows = [&[][..]; 8];
        for (lane, row) in rows.iter_mut().enumerate() {
            let (values, last) = self.lanes[8 * half + lane];
            let frame = if self.alone { 8 * column + lane } else { step };
            *row = &values[last.min(frame * self.densities.dimensions)..];
        }
        rows
    }

    /// Makes a tile the latest.
    #[simd]
    fn evaluate(&mut self, simd: S, tile: usize, logs: bool) {
        let (densities, at) = (self.densities, if self.keeps { tile } else { 0 });
        let part = |width: usize| at * width..(at + 1) * width;
        for column in 0..COLUMNS {
            gather_eight(
                simd,
                &self.rows(tile * COLUMNS + column),
                &mut self.values[part(densities.dimensions)],
                #[inline(always)]
                |tile| tile[column].as_mut_array(),
            );
        }
        let values = &self.values[part(densities.dimensions)];
        let terms = &mut self.terms[part(densities.len())];
        let found = Terms { terms, totals: &mut self.totals[part(self.states)] };
        match logs {
            true => densities.logs(simd, values, found, &mut self.logs),
            false => self.octaves = densities.scaled(simd, values, found),
        }
        self.latest = Some(tile);
    }

    /// The emissions of each state in the tile that has this column.
    #[inline(always)]
    fn emissions(&mut self, simd: S, column: usize, logs: bool) -> &[Tile<S>] {
        let tile = column / COLUMNS;
        // The first column starts a pass, which may want the other kind of emissions.
        if column == 0 {
            (self.latest, self.taken) = (None, [0.0; LANES]);
        }
        if self.latest != Some(tile) {
            self.evaluate(simd, tile, logs);
        }
        let first = if self.keeps { tile * self.states } else { 0 };
        if logs { &self.logs } else { &self.totals[first..][..self.states] }
    }

    /// Writes a row of emissions for each step of the span, with a lane a segment.
    #[simd]
    pub fn fill_together(
        &mut self,
        simd: S,
        span: Range<usize>,
        logs: bool,
        rows: &mut [f32x16<S>],
    ) {
        let (width, zero) = (rows.len() / span.len(), f32x8::splat(simd, 0.0));
        let mut octaves = [zero; 2];
        for (step, row) in span.zip(rows.chunks_exact_mut(width)) {
            row[width - 1] = zero.combine(zero);
            for (half, column) in self.columns_of(step).enumerate() {
                for (vector, tile) in row.iter_mut().zip(self.emissions(simd, column, logs)) {
                    let values = tile[column % COLUMNS];
                    *vector = match half {
                        0 => values.combine(values),
                        _ => vector.split().0.combine(values),
                    };
                }
                octaves[half] += self.octaves[column % COLUMNS];
            }
        }
        if !logs {
            for (taken, octaves) in
                self.taken.iter_mut().zip(octaves[0].combine(octaves[1]).to_array())
            {
                *taken += f64::from(octaves) * LN_2;
            }
        }
    }

    /// The same with a lane a state. The span starts on a column.
    #[simd]
    pub fn fill_alone(&mut self, simd: S, span: Range<usize>, logs: bool, rows: &mut [f32x8<S>]) {
        let width = rows.len() / span.len();
        for (column, rows) in (span.start / 8..).zip(rows.chunks_mut(8 * width)) {
            for (block, tiles) in self.emissions(simd, column, logs).chunks(8).enumerate() {
                let mut square = [f32x8::splat(simd, 0.0); 8];
                for (vector, tile) in square.iter_mut().zip(tiles) {
                    *vector = tile[column % COLUMNS];
                }
                for (row, vector) in rows.chunks_exact_mut(width).zip(vector::transpose(square)) {
                    row[block] = vector;
                }
            }
            if !logs {
                let octaves = &self.octaves[column % COLUMNS].as_slice()[..rows.len() / width];
                self.taken[0] += f64::from(octaves.iter().sum::<f32>()) * LN_2;
            }
        }
    }

    /// Takes a state's posteriors in a column.
    #[inline(always)]
    fn weigh(&mut self, column: usize, state: usize, posteriors: f32x8<S>) {
        let total = &mut self.totals[column / COLUMNS * self.states + state][column % COLUMNS];
        *total = posteriors / *total;
    }

    /// Takes rows of posteriors, laid out as [`fill_together`](Self::fill_together)'s. Only the
    /// `owned` lanes count.
    #[simd]
    pub fn weigh_together(
        &mut self,
        simd: S,
        span: Range<usize>,
        owned: mask32x16<S>,
        rows: &[f32x16<S>],
    ) {
        let zero = f32x16::splat(simd, 0.0);
        for (row, step) in rows.chunks_exact(rows.len() / span.len()).zip(span) {
            for (half, column) in self.columns_of(step).enumerate() {
                for (state, vector) in row[..self.states].iter().enumerate() {
                    let (low, high) = owned.select(*vector, zero).split();
                    self.weigh(column, state, if half == 0 { low } else { high });
                }
            }
        }
    }

    /// Takes rows of posteriors, laid out as [`fill_alone`](Self::fill_alone)'s.
    #[simd]
    pub fn weigh_alone(&mut self, simd: S, span: Range<usize>, rows: &[f32x8<S>]) {
        let width = rows.len() / span.len();
        for (column, rows) in (span.start / 8..).zip(rows.chunks(8 * width)) {
            for block in 0..width {
                let mut square = [f32x8::splat(simd, 0.0); 8];
                for (vector, row) in square.iter_mut().zip(rows.chunks_exact(width)) {
                    *vector = row[block];
                }
                for (state, vector) in (8 * block..self.states).zip(vector::transpose(square)) {
                    self.weigh(column, state, vector);
                }
            }
        }
    }

    /// Adds to the emission's counts, once every frame has its posteriors.
    #[simd]
    pub fn count(&mut self, simd: S, counts: &mut [f64]) {
        for column in self.columns..self.columns.next_multiple_of(COLUMNS) {
            for state in 0..self.states {
                self.weigh(column, state, f32x8::splat(simd, 0.0));
            }
        }
        self.densities.count(simd, &self.values, &self.terms, &self.totals, counts);
    }
}
