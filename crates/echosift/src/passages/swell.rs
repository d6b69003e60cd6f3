//! The rises and falls of the level, each of which may be a passage. Rows are those of a timeline.

use std::ops::{Range, RangeInclusive};

use echosift_hmm::Chain;

use crate::Result;

/// How far from its peak a swell is followed, in seconds.
pub const REACH_S: usize = 2400;
/// The least prominence of a swell, and the least fall that makes a side of one, in dB.
const PROMINENCE_DB: f32 = 1.5;
const FALL_DB: f32 = 1.0;
/// Under spherical spreading a rise of 30 dB is over within so many of its half-widths at half its height.
const HALF_WIDTHS: usize = 6;
/// A vessel is heard, or at its closest, while it is within this of the ambient level, or of its peak.
const HALF_POWER_DB: f32 = 3.0;

/// A peak of the level that stands clear of any higher one.
#[derive(Clone, Debug)]
pub struct Swell {
    pub peak: usize,
    /// Its height over the valley that parts it from higher ground, in dB.
    pub prominence: f32,
    /// The lowest row nearby, before it and after it.
    pub feet: [usize; 2],
}

/// The row of the lowest level among some.
pub fn valley(curve: &[f32], rows: RangeInclusive<usize>) -> usize {
    rows.min_by(|&a, &b| curve[a].total_cmp(&curve[b])).expect("the range is not empty")
}

/// The swells of a curve of levels, in order.
pub fn swells(curve: &[f32]) -> Vec<Swell> {
    let swell = |peak: usize| {
        let top = curve[peak];
        let before = (0..peak).rev().take(REACH_S).take_while(|&row| curve[row] < top).count();
        let after =
            (peak + 1..curve.len()).take(REACH_S).take_while(|&row| curve[row] <= top).count();
        let valleys = [valley(curve, peak - before..=peak), valley(curve, peak..=peak + after)];
        let falls = valleys.map(|row| top - curve[row]);
        // The end of the recording is no higher ground.
        let prominence = match [before == peak, peak + after + 1 == curve.len()] {
            [true, true] => falls[0].max(falls[1]),
            [true, false] => falls[1],
            [false, true] => falls[0],
            [false, false] => falls[0].min(falls[1]),
        };
        (prominence >= PROMINENCE_DB).then_some(())?;
        let upper = above(curve, peak, valleys[0]..valleys[1] + 1, top - prominence / 2.0);
        let reach = HALF_WIDTHS * upper.len().div_ceil(2);
        let first = (upper.start.min(peak.saturating_sub(reach))).max(valleys[0]);
        let last = upper.end.max(peak + reach).min(valleys[1]);
        let feet = [valley(curve, first..=peak), valley(curve, peak..=last)];
        // A side that does not fall runs on as far as it is seen.
        let ends = [peak - before, peak + after];
        let feet = [0, 1]
            .map(|side| if top - curve[feet[side]] < FALL_DB { ends[side] } else { feet[side] });
        Some(Swell { peak, prominence, feet })
    };
    let is_peak = |&row: &usize| {
        (row == 0 || curve[row - 1] < curve[row])
            && curve.get(row + 1).is_none_or(|next| *next <= curve[row])
    };
    (0..curve.len()).filter(is_peak).filter_map(swell).collect()
}

/// The unbroken rows around `peak`, and `within` some, that are at `level` or over.
fn above(curve: &[f32], peak: usize, within: Range<usize>, level: f32) -> Range<usize> {
    let before = (within.start..peak).rev().take_while(|&row| curve[row] >= level).count();
    peak - before..peak + (peak..within.end).take_while(|&row| curve[row] >= level).count()
}

/// For each of some swells in order, its rows: from foot to foot, or to the valley before its neighbour.
pub fn territories(curve: &[f32], swells: &[&Swell]) -> Vec<Range<usize>> {
    let border = |pair: &[&Swell]| valley(curve, pair[0].peak..=pair[1].peak);
    let borders: Vec<_> =
        [0].into_iter().chain(swells.windows(2).map(border)).chain([curve.len()]).collect();
    let rows = |(swell, ends): (&&Swell, &[usize])| {
        swell.feet[0].max(ends[0])..swell.feet[1].min(ends[1]) + 1
    };
    swells.iter().zip(borders.windows(2)).map(rows).collect()
}

impl Swell {
    /// The feet to which the level falls. A swell that the recording cuts off has only one.
    pub fn sides(&self, curve: &[f32]) -> Vec<usize> {
        self.feet.into_iter().filter(|&foot| curve[self.peak] - curve[foot] >= FALL_DB).collect()
    }

    /// The rows of its top, and their centre of gravity: the closest approach. That is steadier than
    /// the peak, which the ripple of Lloyd's mirror moves about.
    pub fn top(&self, curve: &[f32], territory: Range<usize>) -> (Range<usize>, f64) {
        let level = curve[self.peak] - HALF_POWER_DB.min(self.prominence / 2.0);
        // A top that is cut off on one side alone would lean to the other.
        let ends = [territory.start, territory.end - 1].map(|row| curve[row]);
        let level =
            ends.into_iter().filter(|end| *end < curve[self.peak] - 0.5).fold(level, f32::max);
        let rows = above(curve, self.peak, territory, level);
        let height = |row: usize| f64::from(curve[row] - level);
        let moment: f64 = rows.clone().map(|row| height(row) * row as f64).sum();
        (rows.clone(), moment / rows.map(height).sum::<f64>())
    }

    /// The rows in which the vessel is heard: the likeliest path through ambient noise, the vessel and
    /// ambient noise again. `ambient` is the level before it and after it.
    pub fn heard(
        &self,
        curve: &[f32],
        territory: Range<usize>,
        ambient: [f32; 2],
    ) -> Result<Range<usize>> {
        const LEAVE: f64 = 0.01;
        let transitions = vec![1.0 - LEAVE, LEAVE, 0.0, 0.0, 1.0 - LEAVE, LEAVE, 0.0, 0.0, 1.0];
        let emission = |row: usize| {
            let ambient = ambient[usize::from(row > self.peak)];
            let threshold = ambient + HALF_POWER_DB.min((curve[self.peak] - ambient) / 3.0);
            // The log-likelihood ratio of two Gaussians of equal spread is linear in the level.
            let [before, after] = [row < self.peak, row > self.peak]
                .map(|it| if it { 0.0 } else { f32::NEG_INFINITY });
            [before, (curve[row] - threshold).min(HALF_POWER_DB), after]
        };
        let emissions: Vec<f32> = territory.clone().flat_map(emission).collect();
        let states = Chain::new(vec![0.5, 0.5, 0.0], transitions)?.decode(&emissions)?.states;
        let row = |state: u32| territory.start + states.partition_point(|it| *it < state);
        Ok(row(1)..row(2))
    }
}
