//! Finds a sound's edges on a noisy profile of power, along time or across frequency.
//!
//! A staircase is fitted first: the Viterbi path of an HMM whose states are levels. A change of level
//! has a fixed cost, so a dip shows only if it is deep or long enough to pay for two, at any scale.

use std::ops::Range;

use echosift_learn::argmax;
use echosift_signal::Interval;
use echosift_simd::prelude::*;

use crate::detect::auto::parameters::*;

/// Mean power over the background's, in values that are `step` apart from `start` on.
pub struct Profile {
    pub power: Vec<f32>,
    pub start: f64,
    pub step: f64,
    /// The independent cells in each value.
    pub cells: f32,
    /// Only time has valleys: the dips between harmonics part nothing.
    pub valley: Option<Valley>,
}

/// What parts two sounds. Lengths are in values.
#[derive(Clone, Copy)]
pub struct Valley {
    /// One cell of the sound's own bandwidth.
    pub cell: f32,
    /// The usual length of the sounds asked for.
    pub usual: Option<f32>,
}

pub struct Edges {
    /// The sound proper, and the same with its skirts, down to the noise or to the bottom of a valley.
    pub body: Interval,
    pub footprint: Interval,
    /// Whether a valley, rather than noise, ends it before and after.
    pub valleys: [bool; 2],
    /// Its highest value.
    pub summit: Interval,
}

/// A stretch of one level.
struct Step {
    values: Range<usize>,
    power: f32,
    is_noise: bool,
}

impl Profile {
    /// The edges of the sound that is loudest within `seed`.
    pub fn edges(&self, seed: Interval) -> Edges {
        let seed = seed.shifted(-self.start).scaled(1.0 / self.step).indices(self.power.len());
        let inside = &self.power[seed.clone()];
        let excess = (inside.iter().sum::<f32>() / inside.len() as f32 - 1.0).max(0.1);
        let anchor = seed.start + best_stretch(inside, 1.0 + excess / 2.0);
        let steps = self.staircase(anchor, excess);
        let home = steps.partition_point(|step| step.values.end <= anchor);
        let (first, before) = self.walk(&steps, home, home, -1);
        let (last, after) = self.walk(&steps, home, first, 1);
        let own = &steps[first..=last];
        let inset = |step: &Step, valley: bool| usize::from(valley) * step.values.len() / 2;
        let start = steps[first].values.start + inset(&steps[first], before);
        let end = steps[last].values.end - inset(&steps[last], after);

        let sounding = || own.iter().filter(|step| !step.is_noise);
        let top = sounding().max_by(|a, b| a.power.total_cmp(&b.power)).unwrap_or(&steps[home]);
        let weakest = (sounding().map(|step| step.power).fold(top.power, f32::min) - 1.0).max(0.05);
        // The edge is where a value is as likely to be the sound as the noise, but no lower than a
        // quarter of the way up in dB, and not too far under the peak.
        let even = ((1.0 + weakest) * weakest.ln_1p() / weakest).max(top.power.powf(0.25));
        let level = even.max(1.0 + top.power / EDGE_DEPTHS[usize::from(self.valley.is_none())]);
        let mut above = own.iter().filter(|step| step.power > level).map(|step| &step.values);
        let from = above.next().unwrap_or(&top.values);
        let to = above.next_back().unwrap_or(from);
        let reach = |values: &mut dyn Iterator<Item = &f32>| {
            let mut sums = vec![0.0];
            values.for_each(|it| sums.push(sums[sums.len() - 1] + (it - level).min(2.0 * level)));
            argmax(&sums)
        };
        let [from, to] =
            [(from.start + from.len() / 2).max(start), (to.end - to.len() / 2).min(end)];
        let low = from - reach(&mut self.power[start..from].iter().rev());
        let high = (to + reach(&mut self.power[to..end].iter())).max(low + 1);

        // Whatever lies in a footprint is lost, so it must not run far along a plateau.
        let skirt = if self.valley.is_some() { 2 * (high - low) + 2 } else { self.power.len() };
        let summit = top.values.start + argmax(&self.power[top.values.clone()]);
        let at = |low: usize, high: usize| {
            Interval::new(low as f64, high as f64).scaled(self.step).shifted(self.start)
        };
        Edges {
            body: at(low, high),
            footprint: at(start.max(low.saturating_sub(skirt)), end.min(high + skirt)),
            valleys: [before && start + skirt >= low, after && end <= high + skirt],
            summit: at(summit, summit + 1),
        }
    }

    /// The sound's last step one `way` from `home`, and whether that is the bottom of a valley. The
    /// sound is known to reach back to `first`.
    fn walk(&self, steps: &[Step], home: usize, first: usize, way: isize) -> (usize, bool) {
        let length = |step: &Step| step.values.len() as f32;
        let (mut high, mut low, mut last, mut at) = (home, home, home, home);
        while let Some(step) = steps.get(at.wrapping_add_signed(way)) {
            at = at.wrapping_add_signed(way);
            let Some(Valley { cell, usual }) = self.valley else {
                last = if step.is_noise { break } else { at };
                continue;
            };
            let so_far = steps[at.min(first)..=at.max(home)].iter();
            let so_far: f32 =
                so_far.filter(|it| it.power * 100.0 > steps[high].power).map(length).sum();
            let usual_length = usual.map_or(so_far, |usual| usual.min(4.0 * so_far));
            if step.is_noise {
                low = if length(step) >= PAUSE * usual_length { break } else { at };
                continue;
            }
            // A valley that reaches the noise counts in full, and one half as deep in dB by a quarter.
            let rim = step.power.min(steps[high].power);
            let deep =
                steps[high.min(at)..high.max(at)].iter().filter(|it| it.power * VALLEY_DEPTH < rim);
            let weighed =
                |it: &Step| length(it) * ((rim / it.power).ln() / rim.ln().max(0.5)).powi(2);
            let least = (cell * VALLEY_CELLS[usize::from(usual.is_none())]).max(1.0);
            let area = (VALLEY_AREA.0 * usual_length).min(VALLEY_AREA.1 * cell);
            if deep.clone().map(length).sum::<f32>() >= least
                && deep.map(weighed).sum::<f32>() >= area
            {
                return (low, true);
            }
            high = if step.power > steps[high].power { at } else { high };
            low = if high == at || step.power < steps[low].power { at } else { low };
            last = at;
        }
        (last, false)
    }

    /// The likeliest staircase that is above the noise at `anchor`, where a sound has about `excess`.
    fn staircase(&self, anchor: usize, excess: f32) -> Vec<Step> {
        let lowest = (excess / 2.0).min(1.0);
        let ratio =
            (self.power.iter().copied().fold(2.0 * lowest, f32::max) / lowest).powf(1.0 / 14.0);
        let mut levels = [1.0; 16];
        (1..16).for_each(|state| levels[state] += lowest * ratio.powi(state as i32 - 1));
        let (states, mut end) =
            (dispatch!(Level::new(), simd => viterbi(simd, self, levels, anchor)), 0);
        let step = |run: &[u32]| {
            let values = end..end + run.len();
            end = values.end;
            let power = self.power[values.clone()].iter().sum::<f32>() / run.len() as f32;
            Step { values, power, is_noise: run[0] == 0 }
        };
        states.chunk_by(|a, b| a == b).map(step).collect()
    }
}

/// The strongest value of the stretch whose sum over `level` is greatest.
fn best_stretch(values: &[f32], level: f32) -> usize {
    let (mut best, mut sum, mut start) = ((f32::MIN, 0..1), 0.0, 0);
    for (index, value) in values.iter().enumerate() {
        (sum, start) =
            if sum > 0.0 { (sum + value - level, start) } else { (value - level, index) };
        best = if sum > best.0 { (sum, start..index + 1) } else { best };
    }
    best.1.start + argmax(&values[best.1])
}

/// The mean of `n` cells of power `x` costs `n (x / level + ln level)` at a level.
#[simd]
fn viterbi<S: Simd>(simd: S, profile: &Profile, levels: [f32; 16], anchor: usize) -> Vec<u32> {
    let (levels, cells) = (f32x16::from_slice(simd, &levels), f32x16::splat(simd, profile.cells));
    let (slopes, offsets, mut costs) = (cells / levels, vector::ln(levels) * cells, cells * 0.0);
    // For each value, the states that are better jumped from, and above them the best ones.
    let mut trail = vec![0; profile.power.len()];
    for (index, (&power, trail)) in profile.power.iter().zip(&mut trail).enumerate() {
        costs = costs.min(JUMP) + slopes.mul_add(power, offsets);
        if index == anchor {
            costs[0] = f32::MAX;
        }
        costs -= costs.reduce_min();
        *trail = (costs.simd_gt(JUMP).to_bitmask() | costs.simd_eq(0.0).to_bitmask() << 16) as u32;
    }
    let mut state = None;
    for slot in trail.iter_mut().rev() {
        let stays = state.filter(|state| *slot >> state & 1 == 0);
        *slot = stays.unwrap_or((*slot >> 16).trailing_zeros() % 16);
        state = Some(*slot);
    }
    trail
}
