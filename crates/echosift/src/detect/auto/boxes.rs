//! The search for boxes of raised power: one or three bins wide, and 1, 2, 4, ... frames long.
//!
//! Over the ladder of windows, these cover every length and bandwidth to within an octave. Boxes
//! of one length overlap by half, and each length is summed from the one before.

use std::ops::Range;

use echosift_simd::prelude::*;

use super::budget::Budget;
use super::law::Law;
use super::quantile;

/// The lengths of boxes are `1 << tier` frames. This tier is kept as a map of the surroundings.
const MAP_TIER: usize = 4;
/// The boxes on each side of a candidate that show what is usual there.
const FLANK: usize = 12;
/// The values tested at a time before a closer look.
const BATCH: usize = 64;

/// A box that noise does not explain.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hit {
    pub frame: u32,
    pub bin: u32,
    /// Its shape among those of its scan.
    pub shape: u8,
    pub power: f32,
    /// The power that is usual around it, and the variance of that beyond what noise explains.
    pub usual: f32,
    pub unrest: f32,
}

/// A size of box, with what noise does in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub frames: usize,
    pub bins: usize,
    pub law: Law,
    /// The logarithm of the number of tests an hour, over this shape's share of the false alarms.
    pub trials: f64,
    /// The sum over the box at which it becomes a hit.
    threshold: f32,
}

impl Shape {
    pub fn frames_of(&self, hit: &Hit) -> Range<usize> {
        hit.frame as usize..hit.frame as usize + self.frames
    }

    pub fn bins_of(&self, hit: &Hit) -> Range<usize> {
        hit.bin as usize..hit.bin as usize + self.bins
    }

    /// The surprise of a hit that has this power.
    pub fn surprise(&self, hit: &Hit, power: f64) -> f64 {
        self.law.doubting(hit.unrest.into()).surprise(power / f64::from(hit.usual)) - self.trials
    }
}

/// The widths of the boxes at a window length.
pub(super) fn widths(size: usize) -> &'static [usize] {
    if size == 1 { &[1] } else { &[1, 3] }
}

/// The lengths in frames of the boxes at a window length.
pub(super) fn lengths(size: usize, longest: usize) -> impl Iterator<Item = usize> {
    (0..)
        .map(|tier| 1 << tier)
        .take_while(move |&frames| frames == 1 || frames * size.div_ceil(2) <= longest)
}

/// The sums over boxes of one length, from which the next length is not yet made.
#[derive(Default)]
struct Tier {
    rows: Vec<f32>,
    /// The index in the stream of the first row. Rows are half a box apart, and at least a frame.
    first: usize,
}

/// The search of one spectrogram, which is pushed through it a few frames at a time.
pub(super) struct BoxScan {
    size: usize,
    channels: usize,
    /// By length, then by width.
    pub shapes: Vec<Shape>,
    tiers: Vec<Tier>,
    /// The index in the stream of frame 0.
    origin: usize,
    /// For each shape, in order of time.
    hits: Vec<Vec<Hit>>,
    /// For each shape, how many rows and bins apart its hits are kept. It grows when they are too many.
    spacings: Vec<u32>,
    most_hits: usize,
    /// Sums over consecutive runs of `1 << MAP_TIER` frames, from frame `map_start`.
    map: Vec<f32>,
    map_start: usize,
}

impl BoxScan {
    /// `share` is that of the false alarms which go to this view.
    pub fn new(size: usize, channels: usize, origin: usize, budget: &Budget, share: f64) -> Self {
        let shape = |frames: usize, bins: usize| {
            let law = Self::law(size, frames, bins, channels)
                .doubting(budget.doubt(bins as f64 / size as f64, channels));
            let trials = budget.box_trials(size, frames, bins) - share.ln();
            let threshold =
                (law.threshold(budget.threshold + trials) * (frames * bins) as f64) as f32;
            Shape { frames, bins, law, trials, threshold }
        };
        let shapes: Vec<Shape> = lengths(size, budget.longest)
            .flat_map(|frames| widths(size).iter().map(move |&bins| shape(frames, bins)))
            .collect();
        let mut tiers: Vec<Tier> = lengths(size, budget.longest).map(|_| Tier::default()).collect();
        let mut first = origin;
        for (index, tier) in tiers.iter_mut().enumerate() {
            first = if index < 2 { first } else { first.div_ceil(2) };
            tier.first = first;
        }
        let map_start = origin.next_multiple_of(1 << MAP_TIER) - origin;
        Self {
            size,
            channels,
            hits: vec![Vec::new(); shapes.len()],
            spacings: vec![1; shapes.len()],
            most_hits: budget.most_hits,
            shapes,
            tiers,
            origin,
            map: Vec::new(),
            map_start,
        }
    }

    fn law(size: usize, frames: usize, bins: usize, channels: usize) -> Law {
        if size == 1 {
            Law::of_samples(frames * channels)
        } else {
            Law::of_cells(frames, bins, channels)
        }
    }

    /// Takes the next frames.
    pub fn push(&mut self, power: &[f32]) {
        let size = self.size;
        let done = self.tiers[0].rows.len();
        self.tiers[0].rows.extend_from_slice(power);
        self.test(0, done);
        for tier in 1..self.tiers.len() {
            let [source, target] =
                self.tiers.get_disjoint_mut([tier - 1, tier]).expect("two tiers");
            let stride = if tier == 1 { 1 } else { 2 };
            let skipped = (target.first + target.rows.len() / size) * stride - source.first;
            let count = (source.rows.len() / size).saturating_sub(skipped + 1) / stride;
            if count == 0 {
                return;
            }
            let done = target.rows.len();
            target.rows.resize(done + count * size, 0.0);
            let (halves, sums) = (&source.rows[skipped * size..], &mut target.rows[done..]);
            dispatch!(Level::new(), simd => add_halves(simd, halves, size, stride, sums));
            if tier == MAP_TIER {
                let rows = (target.first + done / size..).zip(sums.chunks_exact(size));
                rows.filter(|(row, _)| row % 2 == 0)
                    .for_each(|(_, sums)| self.map.extend_from_slice(sums));
            }
            self.test(tier, done);
            let source = &mut self.tiers[tier - 1];
            source.rows.drain(..(skipped + count * stride) * size);
            source.first += skipped + count * stride;
        }
    }

    /// Looks for hits among a tier's values from `start` on.
    fn test(&mut self, tier: usize, start: usize) {
        let widths = widths(self.size);
        let shapes = tier * widths.len()..(tier + 1) * widths.len();
        let wide = self.shapes[shapes.clone()].get(1).map_or(f32::MAX, |shape| shape.threshold);
        let (narrow, values) =
            (self.shapes[shapes.start].threshold, &self.tiers[tier].rows[start..]);
        let batches = dispatch!(Level::new(), simd => batches_over(simd, values, narrow, wide));
        let end = self.tiers[tier].rows.len();
        for first in batches.into_iter().map(|batch| start + batch * BATCH) {
            for shape in shapes.clone() {
                let Shape { bins, threshold, .. } = self.shapes[shape];
                for index in first..(end + 1).saturating_sub(bins).min(first + BATCH) {
                    let rows = &self.tiers[tier].rows;
                    if sum(rows, index, bins) >= threshold {
                        self.consider(tier, shape, index);
                    }
                }
            }
        }
    }

    /// Keeps the box that starts at a tier's value, if it is a hit that no shorter or neighbouring
    /// box describes better.
    fn consider(&mut self, tier: usize, shape: usize, index: usize) {
        let Shape { frames, bins, .. } = self.shapes[shape];
        let rows = &self.tiers[tier].rows;
        let bin = index & (self.size - 1);
        let sum = |rows: &[f32], start: usize| sum(rows, start, bins);
        if bin + bins > self.size {
            return;
        }
        let total = sum(rows, index);
        let inner = |side: usize| side & (self.size - 1) == 0 || side + bins > rows.len();
        if (bin > 0 && sum(rows, index - 1) > total)
            || (!inner(index + bins) && sum(rows, index + 1) > total)
        {
            return;
        }
        let row = self.tiers[tier].first + index / self.size;
        let cells = (frames * bins) as f32;
        if tier > 1 {
            let source = &self.tiers[tier - 1];
            let halves = (0..3)
                .map(|half| sum(&source.rows, (2 * row + half - source.first) * self.size + bin));
            if halves.fold(0.0, f32::max) - cells / 2.0 > 0.8 * (total - cells) {
                return;
            }
        }
        let step = frames.div_ceil(2);
        let frame = (row * step - self.origin) as u32;
        let hit = Hit {
            frame,
            bin: bin as u32,
            shape: shape as u8,
            power: total / cells,
            usual: 1.0,
            unrest: 0.0,
        };
        self.keep(hit);
        if self.hits[shape].len() > self.most_hits && self.spacings[shape] < 1 << 10 {
            self.spacings[shape] *= 2;
            std::mem::take(&mut self.hits[shape]).into_iter().for_each(|hit| self.keep(hit));
        }
    }

    /// Adds a hit, unless it shares a patch of the spectrogram with a stronger one of its shape.
    fn keep(&mut self, hit: Hit) {
        let shape = usize::from(hit.shape);
        let (spacing, step) = (self.spacings[shape], self.shapes[shape].frames.div_ceil(2) as u32);
        let (rows, bins) = (
            (2 * step).ilog2() + spacing.ilog2(),
            (4 * spacing).min(self.size as u32 / 4).max(2).ilog2(),
        );
        let origin = self.origin as u64;
        let row = |hit: &Hit| (u64::from(hit.frame) + origin) >> rows;
        let recent = self.hits[shape].iter_mut().rev().take_while(|other| row(other) == row(&hit));
        match recent.take(32).find(|other| other.bin >> bins == hit.bin >> bins) {
            Some(other) if other.power < hit.power => *other = hit,
            Some(_) => {}
            None => self.hits[shape].push(hit),
        }
    }

    /// Whether hits were so many that some were left out.
    pub fn thinned(&self) -> bool {
        self.spacings.iter().any(|&spacing| spacing > 1)
    }

    /// The hits that also stand out from their surroundings.
    pub fn finish(mut self, threshold: f64) -> (Vec<Shape>, Vec<Hit>) {
        let mut hits: Vec<Hit> = std::mem::take(&mut self.hits).into_iter().flatten().collect();
        hits.retain_mut(|hit| {
            self.survey(hit);
            self.shapes[usize::from(hit.shape)].surprise(hit, hit.power.into()) >= threshold
        });
        (self.shapes, hits)
    }

    /// Measures boxes like the hit on both sides of it. A real sea swells and fades in every band
    /// by more than Gaussian noise would, and a hit must stand out from that too.
    fn survey(&self, hit: &mut Hit) {
        let shape = &self.shapes[usize::from(hit.shape)];
        let rows = (shape.frames >> MAP_TIER).max(1);
        let own = (hit.frame as usize).saturating_sub(self.map_start) >> MAP_TIER;
        let variance =
            Self::law(self.size, rows << MAP_TIER, shape.bins, self.channels).variance() as f32;
        let before = (2..FLANK + 2).filter_map(|distance| own.checked_sub(distance * rows));
        let after = (2..FLANK + 2).map(|distance| own + distance * rows);
        let mean = |first: usize| {
            let sums = self
                .map
                .get(first * self.size..(first + rows) * self.size)?
                .chunks_exact(self.size);
            let total: f32 = sums.map(|sums| sum(sums, hit.bin as usize, shape.bins)).sum();
            Some(total / ((rows << MAP_TIER) * shape.bins) as f32)
        };
        // What is much louder than the background is another sound, and no guide to the background.
        let loud = 2.5 + 3.0 * variance.sqrt();
        let mut flanks: Vec<f32> =
            before.chain(after).filter_map(mean).filter(|&power| power < loud).collect();
        if flanks.len() < 4 {
            return;
        }
        let median = quantile(&mut flanks, 0.5);
        hit.usual = (median - 2.0 * (variance / flanks.len() as f32).sqrt()).max(1.0);
        flanks.iter_mut().for_each(|power| *power = (*power - median).abs());
        let spread = 1.48 * quantile(&mut flanks, 0.5) / hit.usual;
        hit.unrest = (spread * spread - 2.0 * variance).max(0.0);
    }
}

/// The sum of one value, or of three.
#[inline(always)]
fn sum(rows: &[f32], start: usize, bins: usize) -> f32 {
    if bins == 1 { rows[start] } else { rows[start] + rows[start + 1] + rows[start + 2] }
}

/// Row `i` of `sums` becomes the sum of rows `i * stride` and `(i + 1) * stride` of `halves`.
#[simd]
fn add_halves<S: Simd>(simd: S, halves: &[f32], size: usize, stride: usize, sums: &mut [f32]) {
    let later = &halves[stride * size..];
    if stride == 1 {
        sums.iter_mut()
            .zip(halves)
            .zip(later)
            .for_each(|((sum, first), second)| *sum = first + second);
    } else if size == 1 {
        let pairs = halves.as_chunks::<2>().0.iter().zip(halves[1..].as_chunks::<2>().0);
        sums.iter_mut()
            .zip(pairs)
            .for_each(|(sum, ([first, _], [_, second]))| *sum = first + second);
    } else {
        for ((sums, first), second) in
            sums.chunks_exact_mut(size).zip(halves.chunks(2 * size)).zip(later.chunks(2 * size))
        {
            for ((sum, first), second) in
                sums.as_chunks_mut().0.iter_mut().zip(first.as_chunks().0).zip(second.as_chunks().0)
            {
                (f32x8::load_array_ref(simd, first) + f32x8::load_array_ref(simd, second))
                    .store_array(sum);
            }
        }
    }
}

/// The batches in which a value may reach `narrow`, or a sum of three values `wide`.
#[simd]
fn batches_over<S: Simd>(simd: S, values: &[f32], narrow: f32, wide: f32) -> Vec<usize> {
    let mut batches = Vec::new();
    for batch in 0..values.len().div_ceil(BATCH) {
        let rest = &values[batch * BATCH..];
        let mut padded = [0.0; BATCH + 2];
        let values = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let (mut one, mut three) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 0.0));
        for start in (0..BATCH).step_by(8) {
            let first = f32x8::from_slice(simd, &values[start..start + 8]);
            let second = f32x8::from_slice(simd, &values[start + 1..start + 9]);
            one = one.max(first);
            three =
                three.max(first + second + f32x8::from_slice(simd, &values[start + 2..start + 10]));
        }
        if (one - narrow).max(three - wide).simd_ge(0.0).any_true() {
            batches.push(batch);
        }
    }
    batches
}
