//! From a box that a person drew to the sound in it.

use echosift_io::{Audio, Channel};

use super::{Auto, Family, LENIENT_RATE, completed};
use crate::detect::{DetectOptions, Detector, Format, Tile};
use crate::likeness::Bounds;
use crate::{Result, Span};

/// A box's sounds that score this share of its best are all part of its example.
const PART_OF_IT: f64 = 0.7;

/// The sound inside `drawn` as the detector finds it, or else the box itself. Boxes are often loose,
/// and clips padded.
pub(crate) fn tightened(audio: &Audio, drawn: Bounds) -> Result<Bounds> {
    let held = drawn.held_at(audio.rate);
    let shown = drawn.shown_at(audio.rate);
    let frame = |seconds: f64| ((seconds * audio.rate) as usize).min(audio.frames());
    let frames =
        frame(shown.start_s - 8.0 * shown.seconds())..frame(shown.end_s + 8.0 * shown.seconds());
    let (start_s, mut near) = (frames.start as f64 / audio.rate, audio.excerpt(frames));
    if let Channel::Number(number) = drawn.channel {
        near.channels = vec![near.channels.swap_remove(number - 1)];
    }
    let family = Family::around(&[shown]);
    let band =
        Span { high: family.searched_band().high.min(audio.rate / 2.0), ..family.searched_band() };
    let duration = Span { low: shown.seconds() / 6.0, high: 2.0 * shown.seconds() };
    let options = DetectOptions {
        band: Some(band),
        duration: Some(duration),
        false_alarms_per_hour: LENIENT_RATE,
        ..DetectOptions::default()
    };
    let tile = Tile { audio: &near, first_frame: 0, core: 0..near.frames(), seed: 0 };
    let mut inside = Auto::new(&options, Format::of(&near))?.detect(&tile)?;
    inside.retain(|event| {
        let own = Bounds::from(event).shifted(start_s);
        (held.start_s..=held.end_s).contains(&own.middle_s())
            && own.seconds() <= 2.0 * shown.seconds()
    });
    let best = inside.iter().filter_map(|event| event.score).fold(f64::MIN_POSITIVE, f64::max);
    let parts =
        inside.iter().filter(|event| event.score >= Some(PART_OF_IT * best)).map(Bounds::from);
    let hull = parts.reduce(|a, b| Bounds {
        start_s: a.start_s.min(b.start_s),
        end_s: a.end_s.max(b.end_s),
        low_hz: a.low_hz.min(b.low_hz),
        high_hz: a.high_hz.max(b.high_hz),
        ..a
    });
    let Some(sound) = hull.map(|hull| hull.shifted(start_s)) else { return Ok(held) };
    Ok(Bounds { channel: drawn.channel, ..completed(sound, best, held, 1.0) })
}
