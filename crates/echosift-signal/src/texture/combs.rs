//! Features of a spectrum of lines. Lines move with a ship's speed and from ship to ship, so they
//! are located only roughly, on a scale of octaves.

use crate::Lines;
use crate::demon::evidence;
use crate::lofar::between_bins;

/// Places an octave at which lines are summed up.
const PLACES_PER_OCTAVE: f64 = 6.0;
/// Fundamentals tried between one place and the next.
const TRIES: usize = 48;
const TEETH: usize = 8;

/// Adds, for each place from `low_hz` to `high_hz`: the strongest line nearby, and the strongest
/// comb of harmonics that starts nearby.
pub fn describe(lines: &Lines, low_hz: f64, high_hz: f64, heard_hz: f64, features: &mut Vec<f32>) {
    let evidence = evidence(&lines.significance());
    let places = ((high_hz / low_hz).log2() * PLACES_PER_OCTAVE).max(1.0) as usize;
    let edge = |place: usize| low_hz * (place as f64 / PLACES_PER_OCTAVE).exp2();
    let step = (1.0 / (PLACES_PER_OCTAVE * TRIES as f64)).exp2();
    let top_hz = lines.high_hz().min(heard_hz);
    let mut profiles = [const { Vec::new() }; 2];
    for place in 0..places {
        let (first, last) = (edge(place) / lines.bin_hz, edge(place + 1) / lines.bin_hz);
        let (mut line, mut comb) = (0f32, 0f32);
        if first >= 2.0 && edge(place + 1) <= top_hz * 1.01 {
            let inside = evidence.iter().take(last as usize + 1).skip(first as usize + 1);
            line = inside.fold(line, |line, &value| line.max(value));
            for bin in std::iter::successors(Some(first), |bin| Some(bin * step)).take(TRIES) {
                let teeth = (1..=TEETH).map(|tooth| between_bins(&evidence, bin * tooth as f64));
                line = line.max(between_bins(&evidence, bin));
                comb = comb.max(teeth.sum::<f32>() / TEETH as f32);
            }
        } else {
            (line, comb) = (f32::NAN, f32::NAN);
        }
        profiles[0].push(line);
        profiles[1].push(2.0 * comb);
    }
    for profile in &profiles {
        features.extend(smoothed(profile));
    }
}

/// Each value blended with its neighbours that are not missing.
fn smoothed(profile: &[f32]) -> impl Iterator<Item = f32> {
    profile.iter().enumerate().map(|(place, &own)| {
        let or_own =
            |other: Option<&f32>| other.copied().filter(|other| other.is_finite()).unwrap_or(own);
        0.5 * own
            + 0.25 * (or_own(profile.get(place.wrapping_sub(1))) + or_own(profile.get(place + 1)))
    })
}
