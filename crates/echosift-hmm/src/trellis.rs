//! Track before detect: the strongest track through some frames, on the [`Lattice`] of its motion.
//!
//! The forward algorithm sums the likelihood ratio over all paths, of which one may be born in every
//! bin and frame. The track ends where that sum is greatest, and is traced back from there.

use echosift_simd::prelude::*;

use crate::lattice::{LEAST_BIRTH, Lattice, Motion};

/// The motion of a source in bearing or range: nearly constant velocity.
#[derive(Clone, Debug)]
pub struct Kinematics {
    /// The rates, rising, in bins a frame.
    pub slopes: Vec<f32>,
    /// For each, the probability of having turned to it from each neighbouring rate.
    pub turns: Vec<f32>,
    /// The probability that a track goes on for another frame.
    pub survival: f32,
    /// Whether the last bin is next to the first, as bearings are.
    pub circular: bool,
    /// Whether the source that is sought is so faint that a track runs on into the noise beside a clear one.
    pub overruns: bool,
}

impl Kinematics {
    /// The whole bins that a slope moves on the way into a frame. Sharing a fraction between two bins
    /// would add a random walk, which a faint track is too weak to be traced through.
    pub fn shift(&self, slope: usize, frame: isize) -> isize {
        let travelled = |frame: isize| (self.slopes[slope] * frame as f32).round() as isize;
        travelled(frame) - travelled(frame - 1)
    }

    /// The one of so many bins at an index that may lie past the ends.
    pub fn bin(&self, index: isize, bins: usize) -> Option<usize> {
        let bins = bins as isize;
        (self.circular || (0..bins).contains(&index)).then(|| index.rem_euclid(bins) as usize)
    }
}

/// The motion into one frame.
struct Step<'a> {
    motion: &'a Kinematics,
    shifts: Vec<f32>,
}

impl Motion for Step<'_> {
    #[inline(always)]
    fn slopes(&self) -> &[f32] {
        &self.shifts
    }

    fn turn(&self) -> f32 {
        self.motion.turns[0]
    }

    #[inline(always)]
    fn turn_to(&self, slope: usize) -> f32 {
        self.motion.turns[slope]
    }

    fn survival(&self) -> f32 {
        self.motion.survival
    }

    fn margin(&self) -> usize {
        let steepest = self.motion.slopes.iter().fold(0.0, |most, slope| slope.abs().max(most));
        (2 * (steepest as usize + 3)).next_multiple_of(Lattice::LANES)
    }
}

/// A path through the lattice.
#[derive(Clone, Debug, PartialEq)]
pub struct Trail {
    /// The frame in which it starts.
    pub first: usize,
    /// The index of its slope, and its bin, in each frame.
    pub states: Vec<State>,
}

type State = (usize, usize);

/// The log-likelihood ratio that an end of a true track can lose by luck.
const LUCK: f32 = 3.0;
/// A track that gains less than this in a frame cannot show where it ends, to within a few frames.
const FAINT: f32 = 0.3;

impl Trail {
    /// Runs straight on to the first and the last frame, if nothing but luck speaks against that: a
    /// source is likelier to go on than to start or stop. `gain` is a state's log-likelihood ratio.
    fn extended(
        mut self,
        motion: &Kinematics,
        [frames, bins]: [usize; 2],
        gain: impl Fn(usize, State) -> f32,
    ) -> Self {
        let run = |(slope, mut bin): State, frames: Vec<usize>, way: isize| {
            let (mut states, mut sum) = (Vec::new(), 0.0);
            for frame in frames {
                let shift = motion.shift(slope, frame as isize + isize::from(way < 0));
                bin = motion.bin(bin as isize + way * shift, bins)?;
                sum += gain(frame, (slope, bin));
                states.push((slope, bin));
            }
            (sum > -LUCK).then_some(states)
        };
        let length = self.states.len();
        let after = run(self.states[length - 1], (self.first + length..frames).collect(), 1);
        self.states.extend(after.into_iter().flatten());
        if let Some(before) = run(self.states[0], (0..self.first).rev().collect(), -1) {
            self.states.splice(..0, before.into_iter().rev());
            self.first = 0;
        }
        self
    }

    /// Without the ends that add less than one of its frames usually does: noise beside a clear source.
    fn trimmed(mut self, gain: impl Fn(usize, State) -> f32) -> Self {
        let gains =
            Vec::from_iter(self.states.iter().zip(self.first..).map(|(it, at)| gain(at, *it)));
        let least = gains.iter().sum::<f32>() / gains.len() as f32 - FAINT;
        if least <= 0.0 {
            return self;
        }
        // The most frames from an end whose sum rises by less than that from its lowest.
        let spare = |gains: &mut dyn Iterator<Item = &f32>| {
            let mut sum = 0.0;
            let sums = Vec::from_iter(gains.map(|gain| {
                sum += gain;
                sum
            }));
            let lowest = sums.iter().copied().fold(0.0, f32::min);
            sums.iter().rposition(|sum| *sum < lowest + least).map_or(0, |at| at + 1)
        };
        let before = spare(&mut gains.iter()).min(gains.len() - 1);
        let after = spare(&mut gains[before + 1..].iter().rev());
        self.states.truncate(gains.len() - after);
        self.states.drain(..before);
        self.first += before;
        self
    }
}

/// The forward sums of every frame. It is kept between searches, to spare their memory.
#[derive(Default)]
pub struct Trellis {
    /// By frame, slope and bin.
    sums: Vec<f32>,
    /// For each frame, the logarithm of what its sums have been divided by.
    scales: Vec<f32>,
}

impl Trellis {
    /// The strongest track, if its log-likelihood ratio passes `threshold`. `ratios` gives, for a frame
    /// and a slope, the likelihood ratio of each of the `bins`, which are a multiple of [`Lattice::LANES`].
    pub fn strongest<'a>(
        &mut self,
        motion: &Kinematics,
        [frames, bins]: [usize; 2],
        ratios: &dyn Fn(usize, usize) -> &'a [f32],
        threshold: f32,
    ) -> Option<Trail> {
        let count = motion.slopes.len();
        let mut lattice = Lattice::moving(Step { motion, shifts: vec![0.0; count] }, bins);
        self.sums.clear();
        self.scales.clear();
        let (mut scale, mut evidence, mut best) = (0.0, 0.0_f32, (threshold, None));
        for frame in 0..frames {
            let rows: Vec<&[f32]> = (0..count).map(|slope| ratios(frame, slope)).collect();
            for (slope, shift) in lattice.motion.shifts.iter_mut().enumerate() {
                *shift = motion.shift(slope, frame as isize) as f32;
            }
            if motion.circular {
                lattice.wrap();
            }
            let next = evidence.max(0.0);
            let (old, birth) = ((scale - next).exp(), (-next.min(60.0)).exp());
            let greatest =
                dispatch!(Level::new(), simd => forward(simd, &mut lattice, &rows, old, birth));
            (scale, evidence) = (next, next + greatest.max(1e-10).ln());
            if evidence > best.0 {
                best = (
                    evidence,
                    lattice.totals.iter().position(|it| *it == greatest).map(|bin| (frame, bin)),
                );
            }
            lattice.rows_mut().for_each(|row| self.sums.extend_from_slice(row));
            self.scales.push(scale);
        }
        let gain = |frame: usize, (slope, bin): State| ratios(frame, slope)[bin].ln();
        let trail = self.trace(motion, bins, best.1?, threshold);
        let trail = trail.extended(motion, [frames, bins], gain);
        Some(if motion.overruns { trail.trimmed(gain) } else { trail })
    }

    /// Follows the likeliest predecessors to the track's birth, or to a lull that cost as much as a
    /// birth does, beyond which lies another track.
    fn trace(
        &self,
        motion: &Kinematics,
        bins: usize,
        (last, bin): (usize, usize),
        threshold: f32,
    ) -> Trail {
        let count = motion.slopes.len();
        let sum = |frame: usize, (slope, bin): (usize, usize)| {
            self.sums[(frame * count + slope) * bins + bin]
        };
        let by_weight = |a: &(f32, _), b: &(f32, _)| a.0.total_cmp(&b.0);
        let ends = (0..count).map(|slope| (sum(last, (slope, bin)), (slope, bin)));
        let mut states = Vec::from_iter(ends.max_by(by_weight).map(|it| it.1));
        let mut lowest = (f32::MAX, 1);
        for frame in (0..last).rev() {
            let (slope, bin) = states[states.len() - 1];
            let sources = (slope.saturating_sub(1)..count.min(slope + 2)).filter_map(|from| {
                let turn = motion.turns[slope];
                let turn = if from == slope { 1.0 - 2.0 * turn } else { turn };
                let source =
                    motion.bin(bin as isize - motion.shift(from, frame as isize + 1), bins)?;
                Some((sum(frame, (from, source)) * turn, (from, source)))
            });
            let Some((weight, state)) = sources.max_by(by_weight) else { break };
            let scale = self.scales[frame];
            let floor = self.scales[frame + 1] + LEAST_BIRTH.ln();
            if scale + weight.ln() < floor.max(-(count as f32).ln()) {
                break;
            }
            let evidence = scale + sum(frame, state).ln();
            if evidence > lowest.0 + threshold {
                states.truncate(lowest.1);
                break;
            }
            if evidence < lowest.0 {
                lowest = (evidence, states.len());
            }
            states.push(state);
        }
        states.reverse();
        Trail { first: last + 1 - states.len(), states }
    }
}

#[simd]
fn forward<S: Simd>(
    simd: S,
    lattice: &mut Lattice<Step<'_>>,
    rows: &[&[f32]],
    scale: f32,
    birth: f32,
) -> f32 {
    lattice.advance(
        simd,
        #[inline(always)]
        |slope| rows[slope],
        scale,
        birth,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_track_is_traced_round_the_circle_and_not_joined_to_a_later_one() {
        let slopes = vec![-1.0, 0.0, 1.0, 2.0];
        let motion = Kinematics {
            slopes,
            turns: vec![0.05; 4],
            survival: 0.98,
            circular: true,
            overruns: true,
        };
        let mut ratios = vec![[0.2_f32; 32]; 60];
        (5..20).for_each(|frame| ratios[frame][(20 + frame) % 32] = 30.0);
        (35..55).for_each(|frame| ratios[frame][12] = 30.0);
        let find = |ratios: &[[f32; 32]]| {
            Trellis::default().strongest(&motion, [60, 32], &|frame, _| &ratios[frame], 12.0)
        };
        assert_eq!(find(&ratios), Some(Trail { first: 35, states: vec![(1, 12); 20] }));
        ratios[35..].fill([0.2; 32]);
        let states = (5..20).map(|frame| (2, (20 + frame) % 32)).collect();
        assert_eq!(find(&ratios), Some(Trail { first: 5, states }));
        assert_eq!(find(&[[1.0; 32]; 60]), None);
    }
}
