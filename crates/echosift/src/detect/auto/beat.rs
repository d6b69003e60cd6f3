//! The hidden Markov model of a train: its state is the time of a pulse and the interval before it.
//!
//! A pulse counts by how far it stands over the gap before it, so that a steady sound or a burst of
//! noise is no evidence, and by no more than a cap, so that a train is long rather than loud.

use std::ops::Range;

use echosift_simd::prelude::*;

use super::tracks::strongest;

/// The intervals in the search, in steps. Longer ones are sought in steps that are pooled.
const INTERVALS: Range<usize> = 5..32;
/// Minus the logarithm of the probability that an interval differs from the last by 0, 1 or 2 steps.
const CHANGE: [f32; 3] = [0.8, 1.5, 3.0];
/// The signal-to-noise ratio of a pulse that the emissions are made for, on one channel.
const SNR: f32 = 6.0;
/// The most evidence that one pulse gives.
const CAP: f32 = 6.0;
/// A gap's power over the background's counts by this factor more, since it rests on few values.
const CAUTION: f32 = 1.3;
/// A pulse is missing if its power is under this, and under half of the others'. So many in a row
/// may be.
const HEARD: f32 = 7.0;
const MOST_MISSING: usize = 2;
/// Noise rarely reaches this power.
const STRAY: f32 = 9.0;
/// The steps on each side of a pulse that are no part of the gap.
const SKIRT: usize = 2;

/// A value for each interval.
type Row = [f32; INTERVALS.end];

/// The likeliest train in some powers.
#[derive(Clone, Debug, Default)]
pub(super) struct Beat {
    /// The index of each pulse.
    pub pulses: Vec<usize>,
    /// The log-likelihood ratio against no beat.
    pub evidence: f64,
}

impl Beat {
    /// Among snapping shrimp some beat can always be found. So a pulse counts by no more than the
    /// odds against a like one at any step off the beat, whether in the gaps or all around.
    fn uncrowded(self, peaks: &[f32]) -> Self {
        let (Some(first), Some(last)) = (self.pulses.first(), self.pulses.last()) else {
            return self;
        };
        let mut powers: Vec<f32> = self.pulses.iter().map(|&pulse| peaks[pulse]).collect();
        let like = super::quantile(&mut powers, 0.25).max(STRAY);
        let odds = |peaks: &mut dyn Iterator<Item = &f32>| {
            let (likes, all) = peaks.fold((0.0, 1.0), |(likes, all), &peak| {
                (likes + f64::from(peak > like), all + 1.0)
            });
            f64::ln(all / likes)
        };
        let gaps =
            self.pulses.windows(2).flat_map(|pair| &peaks[pair[0] + SKIRT..=pair[1] - SKIRT]);
        let outside =
            peaks[..first.saturating_sub(SKIRT)].iter().chain(peaks.iter().skip(last + SKIRT));
        let (within, around) = (odds(&mut gaps.clone()), odds(&mut gaps.chain(outside)));
        let count = self.pulses.len() as f64;
        let evidence = self.evidence - count * (f64::from(CAP) - within).max(0.0);
        Self { evidence: evidence.min(count * (around - f64::from(CHANGE[1]))), ..self }
    }

    /// The longest part with no run of missing pulses. A path crosses a pause at little cost.
    fn unbroken(self, peaks: &[f32]) -> Self {
        let mut powers: Vec<f32> = self.pulses.iter().map(|&pulse| peaks[pulse]).collect();
        powers.push(0.0);
        let least = (super::quantile(&mut powers, 0.5) / 2.0).clamp(1.0, HEARD);
        let heard: Vec<usize> =
            (0..self.pulses.len()).filter(|&pulse| peaks[self.pulses[pulse]] > least).collect();
        let runs = heard.chunk_by(|pulse, next| next - pulse <= MOST_MISSING + 1);
        let Some(run) = runs.max_by_key(|run| run.len()) else { return Self::default() };
        Self {
            pulses: self.pulses[run[0]..=run[run.len() - 1]].to_vec(),
            evidence: self.evidence * run.len() as f64 / heard.len() as f64,
        }
    }
}

/// `power` is the mean over `channels`, in windows that overlap by half.
pub(super) fn likeliest(power: &[f32], channels: usize, intervals: Range<usize>) -> Beat {
    let pools = std::iter::successors(Some(1), |pool| Some(2 * pool));
    let pools = pools.take_while(|pool| *pool == 1 || pool * INTERVALS.end / 2 < intervals.end);
    let beats = pools.map(|pool| {
        let least = if pool == 1 { INTERVALS.start } else { INTERVALS.end / 2 - 2 };
        let intervals = least.max(intervals.start / pool)..intervals.end.div_ceil(pool);
        if intervals.start >= intervals.end.min(INTERVALS.end) {
            return Beat::default();
        }
        let emission = Emission::new(power, channels as f32, pool, intervals);
        let beat = dispatch!(Level::new(), simd => decode(simd, &emission));
        let mut beat = beat.unbroken(&emission.peaks).uncrowded(&emission.peaks);
        for pulse in &mut beat.pulses {
            *pulse = *pulse * pool + strongest(&power[*pulse * pool..][..pool]);
        }
        beat
    });
    beats.max_by(|a, b| a.evidence.total_cmp(&b.evidence)).unwrap_or_default()
}

/// The evidence of a pulse at each step, where a step is the strongest of some powers.
struct Emission {
    peaks: Vec<f32>,
    /// The sum of the powers before each step, with a row's length of steps more at each end.
    totals: Vec<f64>,
    /// For each interval: one over the number of powers in a gap, and what a pulse costs.
    shares: Row,
    costs: Row,
    slope: f32,
}

impl Emission {
    fn new(power: &[f32], weight: f32, pool: usize, intervals: Range<usize>) -> Self {
        let steps = power.chunks_exact(pool);
        let none = || std::iter::repeat_n(0.0, INTERVALS.end);
        let sums = steps.clone().map(|step| f64::from(step.iter().sum::<f32>()));
        let totals = none()
            .chain(sums)
            .chain(none())
            .scan(0.0, |total, sum| Some(std::mem::replace(total, *total + sum)));
        let snr = SNR / weight.sqrt();
        let cost = weight * snr.ln_1p() + (pool as f32).ln();
        Self {
            peaks: steps.map(|step| step.iter().copied().fold(0.0, f32::max)).collect(),
            totals: totals.collect(),
            shares: std::array::from_fn(|interval| {
                1.0 / ((interval.max(2 * SKIRT) + 1 - 2 * SKIRT) * pool) as f32
            }),
            costs: std::array::from_fn(|interval| {
                if intervals.contains(&interval) { cost } else { f32::INFINITY }
            }),
            slope: weight * snr / (1.0 + snr),
        }
    }

    /// For each interval, against the louder of the gaps on the two sides of the pulse.
    #[inline(always)]
    fn at(&self, step: usize) -> Row {
        const MIDDLE: usize = INTERVALS.end;
        let totals: &[f64; 2 * MIDDLE] =
            self.totals[step..].first_chunk().expect("the totals are padded");
        let (peak, mut row) = (self.slope * self.peaks[step], [0.0; _]);
        for (interval, evidence) in row.iter_mut().enumerate() {
            let before = totals[MIDDLE + 1 - SKIRT] - totals[MIDDLE + SKIRT - interval];
            let after = totals[MIDDLE + interval + 1 - SKIRT] - totals[MIDDLE + SKIRT];
            let gap = greater(before as f32, after as f32) * self.shares[interval];
            let ratio = peak / greater(1.0, 1.0 + CAUTION * (gap - 1.0)) - self.costs[interval];
            *evidence = if ratio < CAP { ratio } else { CAP };
        }
        row
    }
}

/// One vector instruction, which `f32::max` is not.
#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Viterbi's algorithm, with lanes across the intervals.
#[simd]
fn decode<S: Simd>(_: S, emission: &Emission) -> Beat {
    const COUNT: usize = INTERVALS.end;
    let steps = emission.peaks.len();
    // The best evidence of a train up to a pulse, by the interval before it.
    let mut ending: Vec<Row> = vec![[f32::NEG_INFINITY; _]; steps + COUNT];
    let mut best: Row = [0.0; _];
    for step in 0..steps {
        let (own, mut padded) = (emission.at(step), [f32::NEG_INFINITY; COUNT + 4]);
        for interval in 0..COUNT {
            let evidence = ending[step][interval] + own[interval];
            (ending[step][interval], padded[interval + 2]) = (evidence, evidence);
            best[interval] = greater(best[interval], evidence);
        }
        let mut going_on = own;
        for (interval, evidence) in going_on.iter_mut().enumerate() {
            for (change, cost) in CHANGE.into_iter().enumerate() {
                let before = greater(padded[interval + 2 - change], padded[interval + 2 + change]);
                *evidence = greater(*evidence, before - cost);
            }
        }
        let later = &mut ending[step..step + COUNT];
        INTERVALS.for_each(|interval| later[interval][interval] = going_on[interval]);
    }

    let mut interval = strongest(&best);
    let evidence = best[interval];
    let Some(mut step) = ending[..steps].iter().position(|row| row[interval] == evidence) else {
        return Beat::default();
    };
    let mut pulses = vec![step];
    loop {
        step -= interval;
        pulses.push(step);
        let first = emission.at(step)[interval];
        let before = |other: &usize| ending[step][*other] - CHANGE[other.abs_diff(interval)];
        let earlier = (interval - 2..COUNT.min(interval + 3)).filter(|other| before(other) > first);
        let Some(earlier) = earlier.max_by(|a, b| before(a).total_cmp(&before(b))) else { break };
        interval = earlier;
    }
    pulses.reverse();
    Beat { pulses, evidence: evidence.into() }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// The evidence of every train that goes on from a pulse, by trying them all.
    fn best_from(emission: &Emission, step: usize, before: Option<usize>) -> f32 {
        let onward =
            INTERVALS.filter(|next| step + next < emission.peaks.len()).filter_map(|next| {
                let own = match before {
                    Some(before) => -*CHANGE.get(next.abs_diff(before))?,
                    None => emission.at(step)[next],
                };
                let reached = own + emission.at(step + next)[next];
                reached.is_finite().then(|| reached + best_from(emission, step + next, Some(next)))
            });
        onward.fold(0.0, f32::max)
    }

    #[test]
    fn the_likeliest_train_is_the_best_of_all() {
        for seed in 0..10 {
            let mut random = crate::generator(seed, 0);
            let power: Vec<f32> = (0..44).map(|_| 12.0 * random.random::<f32>().powi(8)).collect();
            let emission = Emission::new(&power, 1.0, 1, 6..14);
            let right =
                (0..power.len()).map(|step| best_from(&emission, step, None)).fold(0.0, f32::max);
            let found = dispatch!(Level::new(), simd => decode(simd, &emission)).evidence;
            assert!(right > 0.0 && (found - f64::from(right)).abs() < 1e-4, "{found} {right}");
        }
    }

    #[test]
    fn pulses_that_slow_down_are_followed_at_any_interval() {
        for first in [7, 20, 150] {
            let places = (0..12).map(|pulse| 30 + first * pulse + first * pulse * pulse / 60);
            let mut power = vec![1.0; 60 + 15 * first];
            places.clone().for_each(|place| power[place] = 30.0);
            assert_eq!(likeliest(&power, 1, 5..400).pulses, places.collect::<Vec<_>>());
        }
    }
}
