//! What tells a vessel from weather and animals: narrow lines, or a propeller's beat, that last and
//! that come and go with the swell. The tones of the recorder or of a distant ship last, but do not
//! rise with it.

use echosift_signal::{FrameFeatures, Frames, Lines, Peak, Propeller, Reading, median};

use super::tracks::{DRIFT, Gram, Track};
use crate::slow::excerpt::{Excerpt, Narrowband};
use crate::{Result, Span};

/// The fewest LOFAR frames that can be judged.
const FEWEST_ROWS: usize = 4;
/// How many times stronger a vessel's own line is at its closest than at the foot of its swell.
const RISE: f32 = 1.6;
/// How many times the broadband noise must have risen around a line, for that to speak for a vessel.
const BROADBAND_RISE: f32 = 1.25;
/// The share of a distant ship's lines that seem to rise as they fade in and out.
const FADING: f32 = 0.25;
/// The significance that a beat needs in each half of the excerpt.
const BEAT: f32 = 3.5;
/// Slower beats are as likely to be waves, clicks or calls.
const SLOWEST_BEAT_HZ: f64 = 1.5;
/// The evidence of lines and beats together that makes a vessel, as a log-likelihood ratio.
pub const VESSEL: f32 = 22.0;

/// An excerpt, ready to be compared with another.
pub struct Snapshot {
    gram: Gram,
    /// The typical power between the lines, bin by bin.
    background: Vec<f32>,
    bin_hz: f64,
    /// The envelope's spectra, and the typical power where its band overlaps that of the lines.
    beats: Option<[Lines; 3]>,
    carrier: f32,
    /// The same frame by frame, in dB over the background.
    beat_gram: Frames,
}

impl Snapshot {
    /// None if the excerpt is too short.
    pub fn new(plan: &Narrowband, excerpt: &Excerpt) -> Option<Self> {
        let Excerpt { power, envelope } = excerpt;
        (power.len() >= FEWEST_ROWS).then_some(())?;
        let medians: Vec<f32> =
            (0..power.width).map(|bin| median(power.rows().map(|row| row[bin]))).collect();
        let levels_db = plan.lofar.lines_in(medians.clone(), power.len()).levels_db;
        let background =
            Vec::from_iter(medians.iter().zip(levels_db).map(|(it, db)| it / ratio(db)));
        let upper = &background[background.len() / 4..];
        let carrier_db: f32 = upper.iter().map(|power| 10.0 * power.max(1e-30).log10()).sum();
        Some(Self {
            gram: Gram::new(&plan.lofar, power),
            bin_hz: plan.lofar.bin_hz(),
            beats: plan.demon.as_ref().map(|demon| demon.spectra(envelope)),
            beat_gram: plan
                .demon
                .as_ref()
                .map(|it| it.analysis(envelope.len()).compute(envelope))
                .unwrap_or_default(),
            carrier: ratio(carrier_db / upper.len() as f32),
            background,
        })
    }

    fn background_at(&self, hz: f64) -> f32 {
        self.background[((hz / self.bin_hz).round() as usize).min(self.background.len() - 1)]
    }

    /// The excess power of the strongest beat that it surely has near a frequency, or 0.
    fn beat_near(&self, hz: f64) -> f32 {
        let Some([lines, ..]) = &self.beats else { return 0.0 };
        let reach = DRIFT * hz + lines.bin_hz;
        let [first, last] = [hz - reach, hz + reach].map(|hz| (hz / lines.bin_hz).round() as usize);
        let top = lines.levels_db.iter().take(last + 1).skip(first).copied().fold(0.0, f32::max);
        (ratio(top) - 1.0 - 1.5 / (lines.averages.max(1) as f32).sqrt()).max(0.0)
    }

    /// Each beat that is in both halves and in most frames, the strongest first, with its evidence: twice the weaker half's.
    fn lasting_beats(&self) -> Vec<(Peak, f32)> {
        let Some([whole, halves @ ..]) = &self.beats else { return Vec::new() };
        let (bin_hz, halves) = (halves[0].bin_hz, halves.each_ref().map(|half| half.peaks(BEAT)));
        let lasting = |peak: Peak| {
            // One call in each half would do for the halves. In noise, the median level is 1.2 dB, give
            // or take 6.3 dB over the root of the frames.
            let (bin, frames) = ((peak.hz / whole.bin_hz).round() as usize, self.beat_gram.len());
            let level = median(self.beat_gram.rows().map(|row| row[bin]));
            (level > 1.2 + 2.5 * 6.3 / (frames as f32).sqrt()).then_some(())?;
            let is_near = |other: &&Peak| (other.hz - peak.hz).abs() < bin_hz + DRIFT * peak.hz;
            let [first, second] = halves.each_ref().map(|half| half.iter().find(is_near));
            Some((peak, first?.significance.min(second?.significance).powi(2)))
        };
        whole
            .peaks(BEAT)
            .into_iter()
            .filter(|peak| peak.hz >= SLOWEST_BEAT_HZ)
            .filter_map(lasting)
            .collect()
    }
}

fn ratio(db: f32) -> f32 {
    10f32.powf(db / 10.0)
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
    /// The signature within `band` of a swell's `top` against its `feet`, if that is a vessel's.
    /// A line speaks for one only at a frequency where the sound `is_steady`.
    pub fn new(
        plan: &Narrowband,
        band: Span,
        is_steady: impl Fn(f64) -> bool,
        top: &Snapshot,
        feet: impl FnOnce() -> Result<Vec<Snapshot>>,
    ) -> Result<Option<Self>> {
        let (tracks, beats) = (top.gram.tracks(&plan.lofar, band)?, top.lasting_beats());
        let all =
            tracks.iter().map(|it| it.evidence).chain(beats.iter().map(|it| it.1)).sum::<f32>();
        if all < VESSEL {
            return Ok(None);
        }
        let (feet, mut signature, mut foreign) = (feet()?, Self::default(), 0.0);
        for Track { hz, excess, evidence } in tracks {
            let (mut is_own, mut is_broadband) = (true, true);
            for foot in &feet {
                let broadband = top.background_at(hz) / foot.background_at(hz);
                // A vessel's line rises at least as its noise does, and another's not at all.
                is_own &=
                    broadband * excess >= RISE.max(broadband.sqrt()) * foot.gram.excess_near(hz)?;
                is_broadband &= broadband >= BROADBAND_RISE;
            }
            signature.lines_hz.extend(is_own.then_some(hz));
            signature.evidence +=
                if is_own && is_broadband && is_steady(hz) { evidence } else { 0.0 };
            foreign += if is_own { 0.0 } else { evidence };
        }
        let is_own = |peak: &Peak| {
            feet.iter().all(|foot| {
                // An envelope is a power, so its lines go with the square of the band's.
                let broadband = (top.carrier / foot.carrier).powi(2);
                broadband * peak.excess >= RISE.max(broadband / 2.0) * foot.beat_near(peak.hz)
            })
        };
        for (peak, evidence) in beats {
            signature.beats_hz.extend(is_own(&peak).then_some(peak.hz));
            *if is_own(&peak) { &mut signature.evidence } else { &mut foreign } += evidence;
        }
        if signature.evidence < VESSEL + FADING * foreign {
            return Ok(None);
        }
        signature.propeller = top.beats.as_ref().and_then(|it| Reading::new(it, &is_own).propeller);
        Ok(Some(signature))
    }

    /// Whether it has another's propeller or, failing a reading, most of its strongest lines and beats.
    pub fn is_like(&self, other: &Self) -> bool {
        const COMPARED: [usize; 2] = [12, 3];
        if let (Some(ours), Some(theirs)) = (self.propeller, other.propeller) {
            return ours.blades == theirs.blades
                && (ours.shaft_hz / theirs.shaft_hz - 1.0).abs() < 2.0 * DRIFT;
        }
        let pairs =
            [(&self.lines_hz, &other.lines_hz, 0.4), (&self.beats_hz, &other.beats_hz, 0.08)];
        let shared = |step: i32| -> usize {
            let shift = 1.0 + DRIFT * f64::from(step) / 16.0;
            let count =
                |((ours, theirs, error_hz), most): (&(&Vec<f64>, &Vec<f64>, f64), usize)| {
                    let is_theirs = |hz: &&f64| {
                        theirs
                            .iter()
                            .take(3 * most)
                            .any(|it| (it * shift - **hz).abs() < error_hz + 1e-3 * it)
                    };
                    ours.iter().take(most).filter(is_theirs).count()
                };
            pairs.iter().zip(COMPARED).map(count).sum()
        };
        let all: usize =
            pairs.iter().zip(COMPARED).map(|(pair, most)| pair.0.len().min(most)).sum();
        // Dense lines meet by chance too: at the best of as many shifts that no speed could give.
        let best = |from: i32| (from..=from + 32).map(shared).max().unwrap_or(0);
        let chance = best(48).min(best(-80));
        2 * best(-16) >= all + chance
    }
}
