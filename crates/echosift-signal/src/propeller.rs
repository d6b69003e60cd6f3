//! Reads a propeller from DEMON spectra, or says that it cannot.
//!
//! A propeller puts a comb of lines into the envelope: one at each multiple of the shaft rate, and
//! stronger ones at each multiple of the blade rate. Every strong line is tried as the blade line of
//! every count of blades. So the rivals of a reading are weighed with it: half and double its rate,
//! its blade rate as a shaft rate, an engine's firing, and a blade line whose shaft is not seen.
//!
//! A comb's weight is its likelihood ratio against noise and stray lines. The logarithm of each
//! tooth's power scatters around a level, one for the blade lines and one for the shaft lines, over
//! which the ratio is summed. A tooth that should be seen and is not counts against the comb.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use serde::Serialize;

use crate::{Lines, Peak};

const SHAFT_HZ: RangeInclusive<f64> = 0.6..=60.0;
const BLADES: RangeInclusive<usize> = 2..=7;
/// The teeth from one strong line of a comb to the next, and how common each count is. One is a
/// comb with no shaft lines, and more than seven are an engine's cylinders.
#[rustfmt::skip]
const COUNTS: [(usize, f64); 12] = [
    (1, 0.2), (2, 0.01), (3, 0.17), (4, 0.3), (5, 0.18), (6, 0.07), (7, 0.02),
    (8, 0.015), (9, 0.01), (10, 0.005), (12, 0.015), (16, 0.005),
];
/// The significance from which a peak is looked at, and from which it may be a blade line.
const SEEN: f32 = 2.0;
const STRONG: f32 = 3.0;
/// How many of the strongest peaks are tried as the blade line.
const TRIED: usize = 10;
/// How far a comb is followed, in blade lines: for those, and for the shaft lines between them.
const REACH: [usize; 2] = [8, 3];
/// The scale of the logistic scatter of a tooth's log power, about 4 dB rms.
const SCATTER: f64 = 0.55;
/// The mean and deviation of the shaft lines' log power over the blade line's: -8 and 7 dB.
const SHAFT_LEVEL: (f64, f64) = (-1.8, 1.6);
/// The step between the levels that are summed over.
const LEVEL_STEP: f64 = 0.6;
/// The odds by which a reading must beat all its rivals together.
const CLEAR_ODDS: f64 = 20.0;
/// The odds by which a rival may lead in one half of the sound.
const HALF_ODDS: f64 = 3.0;

/// What a DEMON spectrum says of a propeller.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Propeller {
    /// Turns of the shaft a second.
    pub shaft_hz: f64,
    /// How many blades it has.
    pub blades: usize,
}

impl Propeller {
    /// The propeller that clearly explains one spectrum. [`Reading`] also requires it to last.
    pub fn read(lines: &Lines) -> Option<Self> {
        Reading::of_combs(&combs(lines, &|_| true)).propeller
    }
}

/// One explanation of a DEMON spectrum: lines at the multiples of a rate, every so many of them strong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comb {
    /// The rate of the shaft, or of an engine's cycle.
    pub base_hz: f64,
    /// Blades from 2 to 7, and cylinders above that. With 1 there is only a rate.
    pub count: usize,
    /// The log of its odds against there being no comb.
    pub log_odds: f64,
}

impl Comb {
    /// The propeller that it stands for, unless it is a bare rate or an engine.
    pub fn propeller(&self) -> Option<Propeller> {
        (BLADES.contains(&self.count) && SHAFT_HZ.contains(&self.base_hz))
            .then_some(Propeller { shaft_hz: self.base_hz, blades: self.count })
    }

    fn is_like(&self, other: &Self) -> bool {
        self.count == other.count && (self.base_hz / other.base_hz - 1.0).abs() < 0.025
    }
}

/// The verdict on a sound's envelope.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    /// The propeller, if it clearly wins and lasts.
    pub propeller: Option<Propeller>,
    /// The likeliest comb, if any is likelier than none.
    pub likeliest: Option<Comb>,
    /// The comb that keeps it from being a reading, if one does.
    pub rival: Option<Comb>,
}

impl Reading {
    /// Reads the [spectra](crate::Demon::spectra) of a sound and of its two halves. Only the peaks that
    /// `is_own` passes are looked at.
    pub fn new([whole, halves @ ..]: &[Lines; 3], is_own: &dyn Fn(&Peak) -> bool) -> Self {
        let mut reading = Self::of_combs(&combs(whole, is_own));
        for half in halves {
            let Some(best) = reading.likeliest.filter(|_| reading.propeller.is_some()) else { break };
            let combs = combs(half, is_own);
            let leader = combs.first().filter(|comb| comb.log_odds > 0.0);
            let least = leader.map_or(0.0, |comb| comb.log_odds) - HALF_ODDS.ln();
            if !combs.iter().any(|comb| comb.is_like(&best) && comb.log_odds >= least) {
                (reading.propeller, reading.rival) = (None, leader.copied());
            }
        }
        reading
    }

    fn of_combs(combs: &[Comb]) -> Self {
        let Some(best) = combs.first().filter(|comb| comb.log_odds > 0.0) else {
            return Self::default();
        };
        let rivals = || combs.iter().filter(|comb| !comb.is_like(best));
        let against = rivals().map(|comb| comb.log_odds).chain([0.0]);
        let is_clear = CLEAR_ODDS * against.map(|it| (it - best.log_odds).exp()).sum::<f64>() < 1.0;
        let propeller = best.propeller().filter(|_| is_clear);
        let rival = rivals().next().filter(|comb| !is_clear && comb.log_odds > 0.0).copied();
        Self { propeller, likeliest: Some(*best), rival }
    }
}

/// A peak, as the combs see it.
struct Line {
    hz: f64,
    /// The standard deviation of `hz`.
    error_hz: f64,
    log_power: f64,
    /// How many peaks like it noise and stray lines give, for each hertz and unit of `log_power`.
    chance: f64,
}

/// What a spectrum offers to any comb.
struct Evidence {
    lines: Vec<Line>,
    /// The log power under which a line is not seen.
    faintest: f64,
    /// The frequencies at which lines can be seen.
    band_hz: RangeInclusive<f64>,
    levels: Vec<f64>,
}

/// Every comb that was tried, the likeliest first.
fn combs(spectrum: &Lines, is_own: &dyn Fn(&Peak) -> bool) -> Vec<Comb> {
    let band_hz = (2.5 * spectrum.bin_hz).max(*SHAFT_HZ.start())..=spectrum.high_hz();
    let mut peaks = spectrum.peaks(SEEN);
    peaks.retain(|peak| band_hz.contains(&peak.hz) && is_own(peak));
    let Some(strongest) = peaks.first() else { return Vec::new() };
    let root_averages = (spectrum.averages.max(1) as f64).sqrt();
    let faintest = ((1.0 + f64::from(SEEN) / (3.0 * root_averages)).powi(3) - 1.0).ln();
    let line = |peak: &Peak| {
        let (excess, significance) = (f64::from(peak.excess), f64::from(peak.significance));
        // Rice's rate of peaks. A real envelope is rougher than Gaussian noise's, by about this much.
        let deviations = significance / 1.15;
        let noise = deviations * (-deviations * deviations / 2.0).exp() / (6.0 * spectrum.bin_hz);
        let slope = root_averages * excess / (1.0 + excess).powf(2.0 / 3.0);
        // Stray lines are mostly faint, and swell and knocks crowd them at the bottom.
        let stray = (0.02 + 0.3 / (1.0 + peak.hz * peak.hz)) * (0.5 * (faintest - excess.ln())).exp();
        Line {
            hz: peak.hz,
            error_hz: (spectrum.bin_hz * (0.1 + 1.0 / significance)).hypot(0.002 * peak.hz),
            log_power: excess.ln(),
            chance: noise * slope + stray,
        }
    };
    let steps = (f64::from(strongest.excess).ln() - faintest + 8.0) / LEVEL_STEP;
    let levels = (0..steps as usize).map(|step| faintest - 6.0 + step as f64 * LEVEL_STEP).collect();
    let evidence = Evidence { lines: peaks.iter().map(line).collect(), faintest, band_hz, levels };

    let tried = peaks.iter().take(TRIED).take_while(|peak| peak.significance >= STRONG).count();
    let mut combs = Vec::new();
    for blade_line in &evidence.lines[..tried] {
        combs.extend(COUNTS.iter().filter_map(|&(count, prior)| {
            let base_hz = blade_line.hz / count as f64;
            let is_possible = count == 1 || SHAFT_HZ.contains(&base_hz);
            let log_odds = is_possible.then(|| prior.ln() + evidence.weigh(blade_line, count))?;
            Some(Comb { base_hz, count, log_odds })
        }));
    }
    combs.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
    combs
}

impl Evidence {
    /// The log-likelihood ratio of the comb that has `blade_line` as its tooth `count`.
    fn weigh(&self, blade_line: &Line, count: usize) -> f64 {
        let (mut blades, mut shaft) = (vec![0.0; self.levels.len()], vec![0.0; self.levels.len()]);
        for tooth in 1..=REACH[0] * count {
            let harmonic = tooth as f64 / count as f64;
            // The tooth's usual log power over its level, and the chance that it is missing anyway.
            let (sums, usual, missing) = match tooth {
                _ if tooth == count => (&mut blades, 0.0, 0.0),
                _ if tooth % count == 0 => (&mut blades, -1.7 * harmonic.ln(), 0.3),
                1 => (&mut shaft, 0.7, 0.1),
                _ if tooth < count => (&mut shaft, -0.3, 0.25),
                _ if tooth < REACH[1] * count => (&mut shaft, -0.9 * harmonic, 0.5),
                _ => continue,
            };
            let (hz, error_hz) = (harmonic * blade_line.hz, harmonic * blade_line.error_hz);
            if !self.band_hz.contains(&hz) {
                continue;
            }
            let fit = |line: &Line| {
                let error = line.error_hz.hypot(error_hz);
                let away = (line.hz - hz) / error;
                let density = || (-away * away / 2.0).exp() / (error * TAU.sqrt());
                (away.abs() < 3.5).then(|| (line.log_power, density() / line.chance))
            };
            let found = match tooth == count {
                // The rate is unknown beforehand, and as likely in one octave as in another.
                true => Some((blade_line.log_power, 0.2 / hz / blade_line.chance)),
                false => self.lines.iter().filter_map(fit).max_by(|a, b| a.1.total_cmp(&b.1)),
            };
            for (sum, level) in sums.iter_mut().zip(&self.levels) {
                let below = |log_power: f64| 1.0 / (1.0 + ((level + usual - log_power) / SCATTER).exp());
                let seen = found.map_or(0.0, |(log_power, ratio)| {
                    ratio * below(log_power) * (1.0 - below(log_power)) / SCATTER
                });
                let unseen = if tooth == count { 0.0 } else { below(self.faintest) };
                *sum += (missing + (1.0 - missing) * (unseen + seen)).max(1e-30).ln();
            }
        }
        let (mean, deviation) = SHAFT_LEVEL;
        let mut terms = Vec::new();
        for (blades, blade_level) in blades.iter().zip(&self.levels) {
            terms.extend(shaft.iter().zip(&self.levels).map(|(shaft, shaft_level)| {
                blades + shaft - ((shaft_level - blade_level - mean) / deviation).powi(2) / 2.0
            }));
        }
        let top = terms.iter().copied().fold(f64::MIN, f64::max);
        let sum: f64 = terms.iter().map(|term| (term - top).exp()).sum();
        // The blade line's level is taken as even over a range of 6.
        top + (sum * LEVEL_STEP.powi(2) / (6.0 * deviation * TAU.sqrt())).ln()
    }
}
