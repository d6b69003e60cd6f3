//! The search of a spectrogram for boxes of 1 or 3 bins by 1, 2, 4, ... frames.
//!
//! The sums form a pyramid. Each tier adds neighbouring rows of the one below, tests them all, and
//! hands every second one on, so all the lengths together cost three passes.

use std::ops::Range;

use echosift_learn::argmax;
use echosift_simd::prelude::*;

use super::budget::{BoxTest, Budget, lengths};
use crate::detect::auto::background::{Resolution, Scene};
use crate::detect::auto::parameters::LOUD;

/// Cells of which only the strongest box is reported. So it is of up to `RUN` loud groups in a row.
const GROUP: usize = 32;
const RUN: usize = 8;
/// The cells that a tier gathers before it works on them.
const BATCH: usize = 2048;

/// A box that passed its test, or with no test, the last cell of a track.
pub struct Cells {
    pub frames: Range<usize>,
    pub bins: Range<usize>,
    /// Over the background's.
    pub mean_power: f32,
    pub test: Option<BoxTest>,
    pub loud: bool,
}

/// The boxes of one length.
struct Tier {
    frames: usize,
    /// For 1 bin and for 3: the test, the sum that passes it, and the sum that is loud.
    tests: [(BoxTest, f32, f32); 2],
    /// Rows that are still to be added in pairs, and the frame at which the first starts.
    pending: Vec<f32>,
    first_frame: usize,
}

/// The search of one spectrogram, which is pushed through it a few frames at a time.
pub struct BoxScan {
    width: usize,
    tiers: Vec<Tier>,
    /// The index in the stream of frame 0. Boxes lie at fixed places in the stream.
    origin: isize,
    sums: Vec<f32>,
    found: Vec<Cells>,
}

impl BoxScan {
    pub fn new(scene: &Scene, budget: &Budget, view: usize, at: Resolution, first: usize) -> Self {
        let (width, origin) = (scene.bins(at), scene.baseband.origin / at.hop() as isize);
        let tier = |frames: usize| {
            let tests = [1, 3].map(|bins| {
                let test = budget.box_test(scene, view, at, [frames, bins]);
                let cells = if bins > width { f64::INFINITY } else { (frames * bins) as f64 };
                let sum = |least: f64| (test.null.threshold(least + test.trials) * cells) as f32;
                (test, sum(budget.threshold), sum(budget.threshold.max(0.0) + LOUD))
            });
            let skipped = (-origin - first as isize).rem_euclid(frames.div_ceil(2) as isize);
            Tier { frames, tests, pending: Vec::new(), first_frame: first + skipped as usize }
        };
        let tiers = lengths(scene, at).map(tier).collect();
        Self { width, tiers, origin, sums: Vec::new(), found: Vec::new() }
    }

    /// Searches the rows of `power`, which start at frame `first`. Loud cells are left as background:
    /// they have no need of a longer box or a track, and would only light them all.
    pub fn push(&mut self, power: &mut [f32], first: usize) {
        self.tiers[0].first_frame = first;
        dispatch!(Level::new(), simd => search(simd, &self.tiers[0], power, self.width, &mut self.found));
        self.tiers.iter_mut().skip(1).take(1).for_each(|next| next.pending.extend(&*power));
        self.climb(BATCH.max(2 * self.width));
    }

    pub fn finish(mut self) -> Vec<Cells> {
        self.climb(2 * self.width);
        self.found
    }

    /// Works on each tier that has at least so many cells.
    fn climb(&mut self, least: usize) {
        let (width, mut tiers) = (self.width, &mut self.tiers[1..]);
        while let [tier, above @ ..] = tiers {
            if tier.pending.len() >= least {
                let cells = tier.pending.len() - width;
                self.sums.resize(self.sums.len().max(cells), 0.0);
                let (sums, pairs) =
                    (&mut self.sums[..cells], tier.pending.iter().zip(&tier.pending[width..]));
                dispatch!(Level::new(), simd => {
                    sums.iter_mut().zip(pairs).for_each(|(sum, (a, b))| *sum = a + b);
                    search(simd, tier, sums, width, &mut self.found);
                });
                let odd = (self.origin + tier.first_frame as isize) % tier.frames as isize != 0;
                if let [next, ..] = above {
                    every_second_row(&sums[usize::from(odd) * width..], width, &mut next.pending);
                }
                tier.pending.drain(..cells);
                tier.first_frame += cells / width * (tier.frames / 2);
            }
            tiers = above;
        }
    }
}

fn every_second_row(rows: &[f32], width: usize, into: &mut Vec<f32>) {
    /// Short rows are copied as values rather than by a call each.
    #[inline(always)]
    fn of_width<const WIDTH: usize>(rows: &[f32], into: &mut Vec<f32>) {
        let ((pairs, last), start) = (rows.as_chunks::<WIDTH>().0.as_chunks::<2>(), into.len());
        into.resize(start + pairs.len() * WIDTH, 0.0);
        into[start..].as_chunks_mut().0.iter_mut().zip(pairs).for_each(|(to, [row, _])| *to = *row);
        into.extend(last.as_flattened());
    }
    dispatch!(Level::new(), _simd => match width {
        1 => of_width::<1>(rows, into),
        8 => of_width::<8>(rows, into),
        32 => of_width::<32>(rows, into),
        _ => rows.chunks(width).step_by(2).for_each(|row| into.extend_from_slice(row)),
    });
}

/// Tests rows of sums over a tier's frames, and levels the groups that are loud.
#[simd]
fn search<S: Simd>(simd: S, tier: &Tier, sums: &mut [f32], width: usize, found: &mut Vec<Cells>) {
    let [(_, narrow, _), (_, wide, _)] = tier.tests;
    // The present run of loud groups.
    let (mut run, least) = (0..0, narrow.min(wide / 3.0));
    for stretch in (0..sums.len()).step_by(4 * GROUP) {
        // Most stretches have no cell with even a third of what three need.
        if let Some(cells) = sums[stretch..].first_chunk::<{ 4 * GROUP }>() {
            let mut greatest = f32x16::splat(simd, 0.0);
            for cells in cells.as_chunks().0 {
                greatest = greatest.max(f32x16::load_array_ref(simd, cells));
            }
            if !greatest.simd_gt(least).any_true() {
                continue;
            }
        }
        for start in (stretch..sums.len().min(stretch + 4 * GROUP)).step_by(GROUP) {
            let end = sums.len().min(start + GROUP);
            let at = start
                + if end - start < GROUP {
                    argmax(&sums[start..end])
                } else {
                    let low = f32x16::from_slice(simd, &sums[start..start + 16]);
                    let high = f32x16::from_slice(simd, &sums[start + 16..end]);
                    let top = low.max(high).reduce_max();
                    let places =
                        low.simd_eq(top).to_bitmask() | high.simd_eq(top).to_bitmask() << 16;
                    places.trailing_zeros() as usize % GROUP
                };
            let (row, bin) = (at >> width.ilog2(), at & (width - 1));
            let middle = bin.min(width.saturating_sub(2)).max(1);
            let three = if width < 3 { bin..bin + 1 } else { middle - 1..middle + 2 };
            let triple: f32 = sums[row * width..][three.clone()].iter().sum();
            let (bins, sum) = if sums[at] * wide > triple * narrow {
                (bin..bin + 1, sums[at])
            } else {
                (three, triple)
            };
            let (test, passes, loud) = tier.tests[bins.len() / 2];
            if sum <= passes {
                continue;
            }
            let (first, loud) = (tier.first_frame + row * tier.frames.div_ceil(2), sum > loud);
            let mean_power = sum / (tier.frames * bins.len()) as f32;
            let cells = Cells {
                frames: first..first + tier.frames,
                bins,
                mean_power,
                test: Some(test),
                loud,
            };
            let goes_on = loud && run.end == start && (1..RUN * GROUP).contains(&run.len());
            match found.last_mut().filter(|_| goes_on) {
                Some(last) if last.mean_power < mean_power => *last = cells,
                Some(_) => {}
                None => found.push(cells),
            }
            if loud {
                sums[start..end].fill(tier.frames as f32);
                run = if goes_on { run.start..end } else { start..end };
            }
        }
    }
}
