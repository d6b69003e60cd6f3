//! Search by example: a lenient detection, whose sounds are then ranked by their likeness.
//!
//! [`sources`] lists the examples that the user gave, and [`examples`] makes queries of them.

mod examples;
mod sources;
mod tighten;

use std::sync::Arc;

use echosift_io::{Audio, Event, UNKNOWN};

pub use self::examples::Examples;
use self::examples::Family;
pub(crate) use self::sources::Unnamed;
pub(crate) use self::tighten::tightened;
use super::auto::Auto;
use super::{DetectOptions, Detector, Format, Tile, Tiling};
use crate::likeness::{Bounds, COLUMN, Embedding, soft_maximum, strip, thumbnail};
use crate::{Error, Result, Span};

/// The detection gives at least so many false alarms an hour, for the likeness to sort.
const LENIENT_RATE: f64 = 2000.0;
/// The box of a faint sound holds only a part of it, so it is also seen this many columns to each side.
const SHIFTS: [usize; 5] = [0, 4, 8, 12, 16];
/// A sound gains this many times the inverse sinh of the detector's score over a usual one. Noise can
/// look like anything, and a clear sound cannot.
const CLARITY: (f64, f64) = (0.15, 20.0);
/// The score of a sound of which the detector sees only about half.
const HALF_SEEN: f64 = 25.0;
/// The likeness from which a sound is expected to last as long as the examples.
const ALIKE: f64 = 0.5;

/// The detector of [`DetectOptions::like`].
pub(super) struct Like {
    examples: Arc<Examples>,
    /// The place of each family that the format holds, and what finds its candidates.
    searches: Vec<(usize, Auto)>,
    least_score: Option<f64>,
}

impl Like {
    pub fn new(examples: Arc<Examples>, options: &DetectOptions, format: Format) -> Result<Self> {
        if format.complex {
            return Err(Error::Data("the samples are complex, and `like` needs real ones".into()));
        }
        let mut searches = Vec::new();
        for (place, family) in examples.families.iter().enumerate() {
            let Span { low, high } = family.searched_band();
            let Ok(band) = Span::try_from((low, high.min(format.rate / 2.0))) else { continue };
            let lenient = DetectOptions {
                band: options.band.or(Some(band)),
                duration: options.duration.or(Some(family.searched_duration())),
                false_alarms_per_hour: options.false_alarms_per_hour.max(LENIENT_RATE),
                ..options.clone()
            };
            searches.push((place, Auto::new(&lenient, format)?));
        }
        if searches.is_empty() {
            let cause = format!(
                "it holds nothing above {} Hz, and the examples lie higher",
                format.rate / 2.0
            );
            return Err(Error::Data(cause.into()));
        }
        Ok(Self { examples, searches, least_score: options.min_likeness })
    }
}

/// The ends of a faint sound lie under the noise. So the fainter it is, by the detector's `score`,
/// the further its edges move out to the `expected` ones, as far as it is `like` what is expected.
fn completed(seen: Bounds, score: f64, expected: Bounds, like: f64) -> Bounds {
    let doubt = like.clamp(0.0, 1.0) / (1.0 + (score.max(0.0) / HALF_SEEN).powi(2));
    let start_s = seen.start_s - doubt * (seen.start_s - expected.start_s).max(0.0);
    Bounds { start_s, end_s: seen.end_s + doubt * (expected.end_s - seen.end_s).max(0.0), ..seen }
}

impl Family {
    /// Each candidate's embedding, seen like the examples at the shift that fits them best, and that view.
    fn embed(&self, audio: &Audio, candidates: &[Bounds]) -> Vec<(Embedding, Bounds)> {
        let aligned = |own: &Bounds| {
            let (view, extra) = (self.view(*own), SHIFTS[SHIFTS.len() - 1] / 2);
            let columns = strip(audio, view, extra);
            let shifted = |shift: usize| &columns[shift..][..columns[0].len()];
            let fits = SHIFTS.map(|shift| {
                let own = thumbnail(shifted(shift));
                soft_maximum(
                    self.thumbnails.iter().map(|it| echosift_simd::dot(it, &own)).collect(),
                )
            });
            let shift = SHIFTS[echosift_learn::argmax(&fits)];
            (
                shifted(shift).to_vec(),
                view.shifted((shift as f64 - extra as f64) * COLUMN * view.seconds()),
            )
        };
        let batch = |candidates: &[Bounds]| {
            let (patches, views): (Vec<_>, Vec<_>) = candidates.iter().map(aligned).unzip();
            let sounds = patches.iter().map(Vec::as_slice).zip(candidates.iter().copied());
            Embedding::of(&Vec::from_iter(sounds), audio.rate).into_iter().zip(views)
        };
        candidates.chunks(8).flat_map(batch).collect()
    }

    /// The candidate with the label that it is most like, and its likeness as its score.
    fn judge(&self, event: Event, (sound, view): &(Embedding, Bounds)) -> Event {
        let scores: Vec<f32> = self.queries.iter().map(|(_, query)| query.score(sound)).collect();
        let best = echosift_learn::argmax(&scores);
        let clarity = CLARITY.0 * (event.score.unwrap_or(0.0) / CLARITY.1).asinh();
        let label = self.queries[best].0.clone();
        let Bounds { start_s, end_s, .. } = completed(
            (&event).into(),
            event.score.unwrap_or(0.0),
            *view,
            f64::from(scores[best]) / ALIKE,
        );
        let start_s = start_s.max(0.0);
        // `nearest` marks a row as a guess, with a label or without. Until it is reviewed no model
        // is trained on it, and a summary counts it only if it is alike enough.
        Event {
            start_s,
            end_s,
            score: Some(f64::from(scores[best]) + clarity),
            nearest: Some(label.clone().unwrap_or(UNKNOWN.into())),
            label,
            ..event
        }
    }
}

/// Keeps the best of the rows that are one sound: each search looks in one band, so those are the
/// rows of which one lies mostly in the other's time, unless they are in bands or on channels apart.
fn one_row_a_sound(mut rows: Vec<(usize, Event)>) -> Vec<Event> {
    rows.sort_by(|a, b| b.1.score.partial_cmp(&a.1.score).expect("scores are finite"));
    let mut kept: Vec<(usize, Event)> = Vec::new();
    for (family, event) in rows {
        let own = Bounds::from(&event);
        let is_same = |(other_family, other): &(usize, Event)| {
            let other = Bounds::from(other);
            let in_one_band = family == *other_family
                || own.low_hz.max(other.low_hz) < own.high_hz.min(other.high_hz);
            own.shares_time_with(other) && in_one_band && own.channel == other.channel
        };
        if !kept.iter().any(is_same) {
            kept.push((family, event));
        }
    }
    kept.into_iter().map(|(_, event)| event).collect()
}

impl Detector for Like {
    fn tiling(&self) -> Tiling {
        let widest = |a: Tiling, b: Tiling| Tiling {
            core: a.core.min(b.core),
            before: a.before.max(b.before),
            after: a.after.max(b.after),
        };
        self.searches
            .iter()
            .map(|(_, search)| search.tiling())
            .reduce(widest)
            .expect("there is a search")
    }

    fn columns(&self) -> Vec<&'static str> {
        let mut queries = self.examples.families.iter().flat_map(|family| &family.queries);
        let label = queries.any(|(label, _)| label.is_some()).then_some("label");
        self.searches[0].1.columns().into_iter().chain(label).chain(["nearest"]).collect()
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        let mut rows = Vec::new();
        for (place, search) in &self.searches {
            let (family, candidates) = (&self.examples.families[*place], search.detect(tile)?);
            let sounds =
                family.embed(tile.audio, &Vec::from_iter(candidates.iter().map(Bounds::from)));
            let judged = candidates
                .into_iter()
                .zip(&sounds)
                .map(|(event, sound)| family.judge(event, sound));
            rows.extend(
                judged.filter(|event| event.score >= self.least_score).map(|event| (*place, event)),
            );
        }
        Ok(one_row_a_sound(rows))
    }
}
