//! What tells a vessel from weather and animals: narrow lines, or a propeller's beat, that last and
//! that come and go with the swell. The tones of the recorder or of a distant ship last, but do not
//! rise with it.

use echosift_signal::{Lines, Peak, Propeller, Reading, quantile};

use super::tracks::{DRIFT, tracks};
use crate::slow::excerpt::{Excerpt, Narrowband};
use crate::{Result, Span};

/// The fewest LOFAR frames that can be judged.
const FEWEST_ROWS: usize = 6;
/// How many times stronger a vessel's own line is at its closest than at the foot of its swell.
const RISE: f32 = 1.6;
/// How many times its broadband noise must have risen around a line, for that to speak for a vessel.
const BROADBAND_RISE: f32 = 1.25;
/// The significance that a beat needs in all of the excerpt, and in each half.
const BEAT: [f32; 2] = [6.0, 3.0];
/// Slower beats are as likely to be waves, clicks or calls.
const SLOWEST_BEAT_HZ: f64 = 1.5;
/// The evidence of lines and beats together that makes a vessel, as a log-likelihood ratio.
pub const VESSEL: f32 = 18.0;

/// An excerpt's typical spectra, against which another's lines are judged.
pub struct Snapshot {
    /// The median over time of each bin's power, as lines and as their background.
    lines: Lines,
    background: Vec<f32>,
    /// The envelope's spectra, and the power of the band that it was taken from.
    beats: Option<[Lines; 3]>,
    carrier: f32,
}

impl Snapshot {
    /// None if the excerpt is too short.
    pub fn new(plan: &Narrowband, excerpt: &Excerpt, carrier_db: f32) -> Option<Self> {
        let power = &excerpt.power;
        (power.len() >= FEWEST_ROWS).then_some(())?;
        let mut column = Vec::new();
        let median = |bin: usize| {
            column.clear();
            column.extend(power.values[bin..].iter().step_by(power.width));
            quantile(&mut column, 0.5)
        };
        let medians: Vec<f32> = (0..power.width).map(median).collect();
        // A median is as steady as the mean of half as many.
        let lines = plan.lofar.lines_in(medians.clone(), power.len() / 2);
        let background = medians.iter().zip(&lines.levels_db).map(|(it, db)| it / ratio(*db)).collect();
        let beats = plan.demon.as_ref().map(|demon| demon.spectra(&excerpt.envelope));
        Some(Self { lines, background, beats, carrier: ratio(carrier_db) })
    }

    fn background_at(&self, hz: f64) -> f32 {
        self.background[((hz / self.lines.bin_hz).round() as usize).min(self.background.len() - 1)]
    }
}

fn ratio(db: f32) -> f32 {
    10f32.powf(db / 10.0)
}

/// The excess power of the strongest line that `lines` surely have near a frequency, or 0.
fn excess_near(lines: &Lines, hz: f64) -> f32 {
    let reach = DRIFT * hz + lines.bin_hz;
    let [first, last] = [hz - reach, hz + reach].map(|hz| (hz / lines.bin_hz).round() as usize);
    let top = lines.levels_db.iter().take(last + 1).skip(first).copied().fold(0.0, f32::max);
    (ratio(top) - 1.0 - 2.5 / (lines.averages.max(1) as f32).sqrt()).max(0.0)
}

/// What a swell has of its own.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// The frequencies of its lines and of its beats, the strongest first.
    pub lines_hz: Vec<f64>,
    beats_hz: Vec<f64>,
    pub propeller: Option<Propeller>,
    /// The log-likelihood ratio of those against noise.
    pub evidence: f32,
}

impl Signature {
    /// The signature of the `excerpt` at a swell's `top`, against its `feet`.
    pub fn new(plan: &Narrowband, band: Span, excerpt: &Excerpt, top: &Snapshot, feet: &[Snapshot]) -> Result<Self> {
        let mut signature = Self::default();
        for track in tracks(&plan.lofar, &excerpt.power, band)? {
            let broadband = |foot: &Snapshot| top.background_at(track.hz) / foot.background_at(track.hz);
            let rises = |foot: &Snapshot| {
                let rise = broadband(foot) * track.excess / excess_near(&foot.lines, track.hz);
                rise >= RISE.max(broadband(foot).sqrt())
            };
            if feet.iter().all(rises) {
                signature.lines_hz.push(track.hz);
                if feet.iter().all(|foot| broadband(foot) >= BROADBAND_RISE) {
                    signature.evidence += track.evidence;
                }
            }
        }
        let Some(spectra @ [whole, halves @ ..]) = &top.beats else { return Ok(signature) };
        let is_own = |peak: &Peak| {
            feet.iter().all(|foot| {
                let there = foot.beats.as_ref().map_or(0.0, |beats| excess_near(&beats[0], peak.hz));
                // An envelope is a power, so its lines go with the square of the band's.
                let rise = (top.carrier / foot.carrier).powi(2) * peak.excess / there;
                rise >= RISE && peak.excess >= there / 2.0
            })
        };
        let halves = halves.each_ref().map(|half| (half.peaks(BEAT[1]), half.bin_hz));
        let lasts = |peak: &Peak| {
            let is_near = |other: &Peak, bin_hz: f64| (other.hz - peak.hz).abs() < bin_hz + DRIFT * peak.hz;
            halves.iter().all(|(peaks, bin_hz)| peaks.iter().any(|other| is_near(other, *bin_hz)))
        };
        for peak in whole.peaks(BEAT[0]) {
            if peak.hz >= SLOWEST_BEAT_HZ && lasts(&peak) && is_own(&peak) {
                signature.beats_hz.push(peak.hz);
                signature.evidence += peak.significance.powi(2) / 2.0;
            }
        }
        signature.propeller = Reading::new(spectra, &is_own).propeller;
        Ok(signature)
    }

    /// Whether most of its strongest lines and beats are also another's, at some Doppler shift.
    pub fn is_like(&self, other: &Self) -> bool {
        const COMPARED: [usize; 2] = [12, 3];
        let pairs = [(&self.lines_hz, &other.lines_hz, 0.4), (&self.beats_hz, &other.beats_hz, 0.08)];
        let shared = |shift: f64| -> usize {
            let count = |((ours, theirs, error_hz), most): (&(&Vec<f64>, &Vec<f64>, f64), usize)| {
                let is_theirs = |hz: &&f64| {
                    theirs.iter().take(3 * most).any(|it| (it * shift - **hz).abs() < error_hz + 5e-4 * it)
                };
                ours.iter().take(most).filter(is_theirs).count()
            };
            pairs.iter().zip(COMPARED).map(count).sum()
        };
        let all: usize = pairs.iter().zip(COMPARED).map(|(pair, most)| pair.0.len().min(most)).sum();
        (-16..=16).any(|step| 2 * shared(1.0 + DRIFT * f64::from(step) / 16.0) >= all)
    }
}
