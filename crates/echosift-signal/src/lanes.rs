//! Eight frames side by side, one in each vector lane.
//!
//! In this layout a transform is its scalar algorithm run on vectors: no shuffles, no sums across
//! lanes, and a frame's result cannot depend on its neighbours. This module moves frames in and out.

use std::ops::Range;

use echosift_simd::prelude::*;

use crate::Framing;

/// The frames in a group.
pub(crate) const LANES: usize = 8;

/// One value of each frame in a group.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub fn zeros(count: usize) -> Vec<Self> {
        vec![Self::default(); count]
    }

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, vector: f32x8<S>) {
        vector.store_array(&mut self.0);
    }
}

/// Cuts frames out of a signal, tapers them and lays them side by side.
#[derive(Clone, Debug)]
pub(crate) struct Framer {
    framing: Framing,
    weights: Vec<f32>,
    /// The reciprocal of the weights' sum, if each frame is to lose its weighted mean.
    mean_scale: Option<f32>,
}

impl Framer {
    /// Removing the mean as the taper weighs it nulls zero frequency exactly. The plain mean would
    /// put leakage from strong low tones there.
    pub fn new(hop: usize, weights: Vec<f32>, remove_dc: bool) -> Self {
        let mean_scale = remove_dc.then(|| echosift_simd::sum(&weights).recip() as f32);
        Self { framing: Framing::new(weights.len(), hop), weights, mean_scale }
    }

    /// The frames of a signal, up to eight at a time.
    pub fn groups(&self, values: &[f32]) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.framing.count(values.len());
        (0..count).step_by(LANES).map(move |first| first..count.min(first + LANES))
    }

    /// Fills `target` with a group's frames, then zeros. Spare lanes repeat the last frame.
    pub fn load(&self, values: &[f32], group: Range<usize>, target: &mut [Lanes]) {
        let starts =
            std::array::from_fn(|lane| self.framing.start((group.start + lane).min(group.end - 1)));
        let (target, padding) = target.split_at_mut(self.weights.len());
        dispatch!(Level::new(), simd => load(simd, self, values, starts, target));
        padding.fill(Lanes::default());
    }
}

#[simd]
fn load<S: Simd>(
    simd: S,
    framer: &Framer,
    values: &[f32],
    starts: [usize; LANES],
    target: &mut [Lanes],
) {
    let (weights, last_weights) = framer.weights.as_chunks::<LANES>();
    let (target, last_targets) = target.as_chunks_mut::<LANES>();
    let whole = weights.len() * LANES;
    // Slices of one known length spare the loops their bounds checks.
    let frame = |lane: usize| &values[starts[lane]..].as_chunks::<LANES>().0[..weights.len()];
    let frames = [frame(0), frame(1), frame(2), frame(3), frame(4), frame(5), frame(6), frame(7)];
    let zero = f32x8::splat(simd, 0.0);

    for (offset, target) in last_targets.iter_mut().enumerate() {
        target.0 = starts.map(|start| values[start + whole + offset]);
    }
    let mut means = zero;
    if let Some(scale) = framer.mean_scale {
        let mut sums = [zero; LANES];
        for chunk in 0..weights.len() {
            for lane in 0..LANES {
                let samples = f32x8::load_array_ref(simd, &frames[lane][chunk]);
                sums[lane] = samples.mul_add(weights[chunk], sums[lane]);
            }
        }
        for sum in vector::transpose(sums) {
            means += sum;
        }
        for (samples, &weight) in last_targets.iter().zip(last_weights) {
            means = samples.get(simd).mul_add(weight, means);
        }
        means *= scale;
    }

    let target = &mut target[..weights.len()];
    for chunk in 0..weights.len() {
        let mut rows = [zero; LANES];
        for lane in 0..LANES {
            rows[lane] = f32x8::load_array_ref(simd, &frames[lane][chunk]);
        }
        let columns = vector::transpose(rows).into_iter().zip(&weights[chunk]);
        for (target, (samples, &weight)) in target[chunk].iter_mut().zip(columns) {
            target.set((samples - means) * weight);
        }
    }
    for (target, &weight) in last_targets.iter_mut().zip(last_weights) {
        target.set((target.get(simd) - means) * weight);
    }
}

/// Writes a group's rows into a table whose rows have a value for each of `columns`.
pub(crate) fn store_rows(columns: &[Lanes], group: Range<usize>, table: &mut [f32]) {
    let rows = &mut table[group.start * columns.len()..group.end * columns.len()];
    if !rows.is_empty() {
        dispatch!(Level::new(), simd => store(simd, columns, rows));
    }
}

#[simd]
fn store<S: Simd>(simd: S, columns: &[Lanes], rows: &mut [f32]) {
    let width = columns.len();
    if width < LANES || rows.len() < LANES * width {
        for (lane, row) in rows.chunks_exact_mut(width).enumerate() {
            row.iter_mut().zip(columns).for_each(|(value, column)| *value = column.0[lane]);
        }
        return;
    }
    for first in (0..width).step_by(LANES) {
        // The last block overlaps its neighbour rather than run short.
        let first = first.min(width - LANES);
        let mut block = [f32x8::splat(simd, 0.0); LANES];
        for (vector, column) in block.iter_mut().zip(&columns[first..first + LANES]) {
            *vector = column.get(simd);
        }
        for (lane, part) in vector::transpose(block).into_iter().enumerate() {
            part.store_slice(&mut rows[lane * width + first..][..LANES]);
        }
    }
}

/// A matrix whose rows are each one run of weights, applied to every lane.
#[derive(Clone, Debug, Default)]
pub(crate) struct Banded {
    /// Each row's first column, and its weights, padded with zeros.
    rows: Vec<(usize, Vec<[f32; Self::STEP]>)>,
}

impl Banded {
    /// Independent sums, which hide the latency of an addition.
    const STEP: usize = 4;

    pub fn push_row(&mut self, first_column: usize, weights: impl Iterator<Item = f64>) {
        let mut weights: Vec<f32> = weights.map(|weight| weight as f32).collect();
        weights.resize(weights.len().next_multiple_of(Self::STEP), 0.0);
        self.rows.push((first_column, weights.as_chunks().0.to_vec()));
    }

    /// A buffer for so many input values, and for the padding of the rows.
    pub fn input(columns: usize) -> Vec<Lanes> {
        Lanes::zeros(columns + Self::STEP)
    }

    pub fn apply(&self, input: &[Lanes], output: &mut [Lanes]) {
        dispatch!(Level::new(), simd => multiply(simd, self, input, output));
    }
}

#[simd]
fn multiply<S: Simd>(simd: S, matrix: &Banded, input: &[Lanes], output: &mut [Lanes]) {
    for ((first, weights), output) in matrix.rows.iter().zip(output) {
        let mut sums = [f32x8::splat(simd, 0.0); Banded::STEP];
        let inputs = &input[*first..].as_chunks::<{ Banded::STEP }>().0[..weights.len()];
        for (weights, inputs) in weights.iter().zip(inputs) {
            for ((sum, input), &weight) in sums.iter_mut().zip(inputs).zip(weights) {
                *sum = input.get(simd).mul_add(weight, *sum);
            }
        }
        output.set((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
}
