//! The final surprise of a sound, which ranks it among the others of a real sea.
//!
//! Up to one false alarm an hour, surprise is what Gaussian noise implies. Beyond that, knocks,
//! surges and ringing lines reach powers that Gaussian noise never would. So power counts for
//! little, and the rest is the clearest of the shapes that they rarely have: one tone or click, a
//! glide with its harmonics, or a beat. Their weights were set on simulated sounds in real backgrounds.

use super::outline::mean_in;
use super::piece::{Extent, Piece};
use super::ridge::ridge;
use super::scene::Scene;
use super::sound::Sound;

/// Beyond about this surprise, the tail of a sound's power is a power law.
const TAIL: f64 = 5.0;
/// The cells that one tone or click fills.
const COMPACT: f64 = 3.0;
/// What noise gives a cell at its strongest, as energy.
const STRONGEST_NOISE: f64 = 10.0;
/// What having harmonics, or a beat, adds by itself.
const PATTERN: f64 = 5.0;
/// A longer train is no surer than one with this evidence.
const CLEAREST_BEAT: f64 = 60.0;
/// The least width of the strips beside a sound, as a share of the band.
const STRIP: f64 = 0.04;
/// The power over the background's that a strip may have by chance.
const ALLOWANCE: f64 = 0.3;

/// `scene` holds all its sounds again.
pub(super) fn rank(scene: &Scene, sound: &Sound, main: &Piece) -> f64 {
    if sound.surprise <= 0.0 {
        return sound.surprise;
    }
    let (view, cells) = (&main.view, sound.time.width() * sound.band.width());
    let cells = if sound.harmonic { cells.min(2.0 * main.region.cells()) } else { cells };
    let compact = 32.0 * ((sound.energy - STRONGEST_NOISE).max(0.0) / 20.0).ln_1p()
        / (1.0 + (cells / COMPACT).powf(1.2));
    let harmonics = if sound.harmonic { PATTERN + 1.2 * sound.overtones } else { 0.0 };
    let glide = ridge(scene, view, sound.time, sound.band) + harmonics;
    let beat = sound.beat.map_or(0.0, |beat| PATTERN + beat.evidence.min(CLEAREST_BEAT));
    let power = 0.5 * TAIL * (sound.surprise / TAIL).ln_1p();
    (power + compact.max(glide).max(beat)) / (1.0 + 2.0 * spill(scene, sound, main).min(2.0))
}

/// The power just above or below a sound, as a share of its own. A sound that spills out of its
/// box, or out of the band, is only a part of something larger.
fn spill(scene: &Scene, sound: &Sound, main: &Piece) -> f64 {
    let Sound { time, band, .. } = *sound;
    let least = STRIP.max(time.width().recip()).min(0.25);
    let size = ((4.0 / band.width().min(main.region.width)).min(2.0 * time.width()) as usize)
        .next_power_of_two()
        .clamp(16, 4096);
    let spectrum = scene.spectrum(&main.view, time.samples(scene.len()), size);
    let excess = |low: f64, high: f64| mean_in(&spectrum, Extent::new(low, high)) - 1.0;
    let strip = |low: f64, high: f64| excess(low.clamp(0.0, 1.0 - least), high.clamp(least, 1.0));
    let width = band.width().max(8.0 / time.width());
    let beside = strip(band.low - width, band.low).max(strip(band.high, band.high + width));
    (beside - ALLOWANCE).max(0.0) / excess(band.low, band.high).max(0.2)
}
