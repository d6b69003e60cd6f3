//! The final surprise of a sound, which ranks it among the others of a real sea.
//!
//! Up to one false alarm an hour, surprise is what Gaussian noise implies. Beyond that, knocks,
//! surges and ringing lines reach powers that Gaussian noise never would, so power counts for less,
//! and what they rarely show counts for more: being compact, a contour, a beat or harmonics.

use super::link::{Sound, neighbours};
use super::piece::{Extent, Traced};

/// Beyond about this surprise, the tail of a spread-out sound's power is a power law.
const TAIL: f64 = 5.0;
/// A sound of this many cells keeps the Gaussian tail twice as far.
const COMPACT: f64 = 13.0;
/// About the logarithm of the number of tests in an hour.
const USUAL_TRIALS: f64 = 20.0;
/// The most evidence that a track adds for each bin that it moves. One that stays in its bin has
/// only seen the same thing again.
const PER_BIN: f64 = 3.0;
/// A track counts in full if it crosses this share of a sound's band.
const CROSSED: f64 = 0.6;

/// Sets the surprise of each sound, given the tracks that were traced before any was taken out.
pub(super) fn rank(sounds: &mut [Sound], tracks: &[Traced]) {
    let count = sounds.len();
    let times: Vec<Extent> =
        sounds.iter().map(|sound| sound.time).chain(tracks.iter().map(Traced::time)).collect();
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[a].low.total_cmp(&times[b].low));
    let mut contours = vec![0.0f64; count];
    // The sounds, and the tracks, that have begun and may not have ended.
    let mut open: [Vec<usize>; 2] = Default::default();
    for item in order {
        let others = &mut open[usize::from(item < count)];
        others.retain(|&other| times[other].high >= times[item].low);
        for &other in &*others {
            let (sound, track) = (item.min(other), item.max(other) - count);
            contours[sound] = contours[sound].max(contour_evidence(&sounds[sound], &tracks[track]));
        }
        open[usize::from(item >= count)].push(item);
    }
    // A part of something larger is not compact.
    let mut attached = vec![false; count];
    let all: Vec<usize> = (0..count).collect();
    for (first, second) in
        neighbours(&all, |sound| times[sound], |sound| times[sound].width() * 0.25)
    {
        for (own, other) in [(first, second), (second, first)] {
            let (sound, other) = (&sounds[own], &sounds[other]);
            attached[own] |= other.energy > sound.energy
                && sound.band.gap(other.band) < 8.0 * sound.band.width();
        }
    }
    for ((sound, contour), attached) in
        sounds.iter_mut().zip(contours).zip(attached).filter(|((sound, _), _)| sound.surprise > 0.0)
    {
        // A narrow sound at an end of the band may be only the fringe of a wide one beyond it.
        let margin = sound.band.low.min(1.0 - sound.band.high);
        let fringe = sound.band.width() < 0.25 && margin < sound.band.width() / 2.0;
        let cells = (sound.time.width() * sound.band.width()).max(if fringe || attached {
            3.0 * COMPACT
        } else {
            2.0
        });
        let tail = TAIL * (1.0 + (COMPACT / cells).powi(2));
        // No box of the scan fits a pure tone or click as well as its outline does.
        let surprise = if cells < 5.0 {
            sound.surprise.max(sound.energy - USUAL_TRIALS)
        } else {
            sound.surprise
        };
        sound.surprise = tail * (surprise / tail).ln_1p() + contour + sound.pattern;
    }
}

/// The surprise of the part of a track that lies in a sound's box.
fn contour_evidence(sound: &Sound, track: &Traced) -> f64 {
    let Traced { contour, shares, trials } = track;
    let bin = 0.5 / contour.step;
    let (time, band) = (sound.time.widened(contour.step), sound.band.widened(bin));
    let steps = shares.iter().zip(&contour.frequencies).enumerate();
    let inside = steps.filter(|&(step, (_, &frequency))| {
        time.holds(contour.start + contour.step * step as f64) && band.holds(frequency)
    });
    let [evidence, first, second] =
        inside.fold([0.0; 3], |[evidence, first, second], (_, (&share, frequency))| {
            let share = f64::from(share);
            [evidence + share, first + share * frequency, second + share * frequency * frequency]
        });
    if evidence <= *trials {
        return 0.0;
    }
    // An even sweep covers sqrt(12) standard deviations.
    let moved = (12.0 * (second / evidence - (first / evidence).powi(2)).max(0.0)).sqrt() / bin;

    // Some path can be found through any burst, but it crosses little of the burst's band.
    let crossed = (moved * bin / sound.band.width() / CROSSED).min(1.0);
    (evidence - trials).min(PER_BIN * moved) * crossed
}
