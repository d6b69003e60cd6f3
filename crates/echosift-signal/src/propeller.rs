//! Reads a propeller from DEMON spectra, or says that it cannot.
//!
//! A propeller puts a comb of lines into the envelope: one at each multiple of the shaft rate, and
//! stronger ones at each multiple of the blade rate. Every strong line is tried as the blade line of
//! every count of blades. So the rivals of a reading are weighed with it: half and double its rate,
//! its blade rate as a shaft rate, an engine's firing, and a blade line whose shaft is not seen.
//!
//! A comb's weight is its likelihood ratio against noise and stray lines. The logarithm of each
//! tooth's power scatters around a level, one for the blade lines and one for the shaft lines, that
//! falls along the comb. The ratio is summed over these. A tooth that should be seen and is not counts against the comb.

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
/// The scale of the logistic scatter of a tooth's log power, about 3 dB rms.
const SCATTER: f64 = 0.35;
/// The falls in log power from one blade line to the next that are summed over.
const SLOPES: [f64; 4] = [0.3, 0.9, 1.8, 3.0];
/// How far the line at the shaft rate stands over its harmonics.
const SHAFT_LINE: f64 = 0.6;
/// The chance that a tooth is missing whatever its level: a harmonic of the blade line, the shaft
/// line, one of its harmonics under the blade line, and one above.
const MISSING: [f64; 4] = [0.2, 0.1, 0.3, 0.45];
/// The mean and deviation of the shaft lines' log power over the blade line's: -10 and 6 dB.
const SHAFT_LEVEL: (f64, f64) = (-2.3, 1.3);
/// The step between the levels that are summed over.
const LEVEL_STEP: f64 = 0.5;
/// The log power by which a blade line must pass its neighbours, about 2 dB.
const STANDS_OUT: f64 = 0.4;
/// The odds by which a reading must beat all its rivals together.
const CLEAR_ODDS: f64 = 20.0;
/// The odds by which a rival may lead in one half of the sound, which must also hold the blade line.
const HALF_ODDS: f64 = 5.0;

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
    /// Whether its first strong line stands over the teeth beside it, as a blade line does.
    stands_out: bool,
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
            let Some(best) = reading.likeliest.filter(|_| reading.propeller.is_some()) else {
                break;
            };
            let (combs, blade_hz) = (combs(half, is_own), best.base_hz * best.count as f64);
            let own = combs.iter().find(|comb| comb.is_like(&best)).map_or(0.0, |it| it.log_odds);
            let rival = combs.first().filter(|comb| comb.log_odds > own.max(0.0) + HALF_ODDS.ln());
            let is_blade_line =
                |peak: &Peak| (peak.hz - blade_hz).abs() < half.bin_hz + 0.01 * blade_hz;
            if rival.is_some() || !half.peaks(STRONG).iter().any(is_blade_line) {
                (reading.propeller, reading.rival) = (None, rival.copied());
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
        let propeller = best.propeller().filter(|_| is_clear && best.stands_out);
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
        let stray =
            (0.005 + 0.1 / (1.0 + peak.hz * peak.hz)) * (0.8 * (faintest - excess.ln())).exp();
        Line {
            hz: peak.hz,
            error_hz: (spectrum.bin_hz * (0.1 + 1.0 / significance)).hypot(0.002 * peak.hz),
            log_power: excess.ln(),
            chance: noise * slope + stray,
        }
    };
    let steps = (f64::from(strongest.excess).ln() - faintest + 8.0) / LEVEL_STEP;
    let levels =
        (0..steps as usize).map(|step| faintest - 6.0 + step as f64 * LEVEL_STEP).collect();
    let evidence = Evidence { lines: peaks.iter().map(line).collect(), faintest, band_hz, levels };

    let tried = peaks.iter().take(TRIED).take_while(|peak| peak.significance >= STRONG).count();
    let mut combs = Vec::new();
    for blade_line in &evidence.lines[..tried] {
        combs.extend(COUNTS.iter().filter_map(|&(count, prior)| {
            let base_hz = blade_line.hz / count as f64;
            (count == 1 || SHAFT_HZ.contains(&base_hz)).then_some(())?;
            // Machinery has combs of its own. Only one that holds the strongest line can be the propeller's.
            let (mut teeth, strongest) =
                (evidence.teeth(blade_line, count), evidence.lines[0].log_power);
            let is_strongest = |tooth: &&mut Tooth| tooth.found.is_some_and(|it| it.0 == strongest);
            teeth.iter_mut().find(is_strongest)?.missing = 0.0;
            let is_beside = |tooth: &&Tooth| {
                !tooth.is_blade_line && (tooth.harmonic - 1.0).abs() * (count as f64) < 1.5
            };
            let mut beside = teeth.iter().filter(is_beside).filter_map(|tooth| tooth.found);
            let stands_out =
                beside.all(|(log_power, _)| log_power + STANDS_OUT < blade_line.log_power);
            Some(Comb { base_hz, count, stands_out, log_odds: prior.ln() + evidence.weigh(&teeth) })
        }));
    }
    combs.sort_by(|a, b| b.log_odds.total_cmp(&a.log_odds));
    combs
}

/// A place in a comb.
struct Tooth {
    /// Its frequency over the blade rate.
    harmonic: f64,
    is_blade_line: bool,
    /// Its usual log power over its level, apart from the slope, and the chance that it is missing anyway.
    usual: f64,
    missing: f64,
    /// The log power of the line there, and how much likelier its frequency is for a tooth than by chance.
    found: Option<(f64, f64)>,
}

impl Evidence {
    /// The teeth of the comb that has `blade_line` as its tooth `count`, as far as they could be seen.
    fn teeth(&self, blade_line: &Line, count: usize) -> Vec<Tooth> {
        let tooth = |number: usize| {
            let (harmonic, is_blade_line) =
                (number as f64 / count as f64, number.is_multiple_of(count));
            let (usual, missing) = match number {
                _ if number == count => (0.0, 0.0),
                _ if is_blade_line => (0.0, MISSING[0]),
                1 => (SHAFT_LINE, MISSING[1]),
                _ if number < count => (0.0, MISSING[2]),
                _ if number < REACH[1] * count => (0.0, MISSING[3]),
                _ => return None,
            };
            let (hz, error_hz) = (harmonic * blade_line.hz, harmonic * blade_line.error_hz);
            let fit = |line: &Line| {
                let error = line.error_hz.hypot(error_hz);
                let away = (line.hz - hz) / error;
                let density = || (-away * away / 2.0).exp() / (error * TAU.sqrt());
                (away.abs() < 3.5).then(|| (line.log_power, density() / line.chance))
            };
            let found = match number == count {
                // The rate is unknown beforehand, and as likely in one octave as in another.
                true => Some((blade_line.log_power, 0.2 / hz / blade_line.chance)),
                false => self.lines.iter().filter_map(fit).max_by(|a, b| a.1.total_cmp(&b.1)),
            };
            self.band_hz.contains(&hz).then_some(Tooth {
                harmonic,
                is_blade_line,
                usual,
                missing,
                found,
            })
        };
        (1..=REACH[0] * count).filter_map(tooth).collect()
    }

    /// The log-likelihood ratio of a comb, summed over its slope and its two levels.
    fn weigh(&self, teeth: &[Tooth]) -> f64 {
        let (mean, deviation) = SHAFT_LEVEL;
        let mut terms = Vec::new();
        for slope in SLOPES {
            let ratio = |tooth: &Tooth, level: f64| {
                let usual = level + tooth.usual - slope * (tooth.harmonic - 1.0);
                let below = |log_power: f64| 1.0 / (1.0 + ((usual - log_power) / SCATTER).exp());
                let seen = tooth.found.map_or(0.0, |(log_power, ratio)| {
                    let below = below(log_power);
                    ratio * below * (1.0 - below) / SCATTER
                });
                let unseen = if tooth.missing > 0.0 { below(self.faintest) } else { 0.0 };
                tooth.missing + (1.0 - tooth.missing) * (unseen + seen)
            };
            let [blades, shaft] = [true, false].map(|kind| {
                let own = || teeth.iter().filter(|tooth| tooth.is_blade_line == kind);
                let product =
                    |&level: &f64| own().map(|tooth| ratio(tooth, level)).product::<f64>();
                self.levels.iter().map(product).map(|it| it.max(1e-300).ln()).collect::<Vec<_>>()
            });
            for (blades, blade_level) in blades.iter().zip(&self.levels) {
                terms.extend(shaft.iter().zip(&self.levels).map(|(shaft, shaft_level)| {
                    blades + shaft - ((shaft_level - blade_level - mean) / deviation).powi(2) / 2.0
                }));
            }
        }
        let top = terms.iter().copied().fold(f64::MIN, f64::max);
        let sum: f64 =
            terms.iter().filter(|term| **term > top - 12.0).map(|term| (term - top).exp()).sum();
        // The blade line's level is taken as even over a range of 6.
        top + (sum * LEVEL_STEP.powi(2) / (6.0 * deviation * TAU.sqrt() * SLOPES.len() as f64)).ln()
    }
}
