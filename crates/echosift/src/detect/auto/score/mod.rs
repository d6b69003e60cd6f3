//! The last stage: how sure each sound is, and how it ranks.

mod clutter;
mod ridge;
#[cfg(test)]
mod tests;

use std::f64::consts::LN_10;

pub use self::clutter::Clutter;
pub use self::ridge::ridge;
use super::background::Scene;
use super::parameters::*;
use super::scan::{Budget, NullDistribution, uncertainty};
use super::segment::Sound;

/// A sound's score, if it is sure enough and about as long as asked for. Up to 0, that is minus the
/// base-10 logarithm of the false alarms an hour. Above 0 it is a ranking: strength, with shape added,
/// less what speaks for its being only a part of something that `spill`s out of the band.
pub fn score(
    scene: &Scene,
    budget: &Budget,
    clutter: &Clutter,
    sound: &Sound,
    spill: f64,
) -> Option<f64> {
    let (length, cells) = (sound.body.time.width(), sound.body.cells().max(1.0));
    let [short, long] = scene.duration.map_or([1.0; 2], |it| [it.low / length, length / it.high]);
    (short <= MOST_MISFIT[0] && long <= MOST_MISFIT[1]).then_some(())?;

    let null = NullDistribution::of_samples(cells.ceil() as usize)
        .with_uncertainty(uncertainty(scene, length));
    let whole = null.significance(1.0 + sound.energy / cells) - budget.samples_per_hour.ln();
    let rhythm = WEIGHTS[2] * (sound.pulses.max(1) as f64).ln();
    // A steady tone has no ridge along time. Its shape is that it lasts, and yet fills few cells.
    let click = 4.0 * scene.whitened as f64;
    let lasts = length / (length + scene.duration.map_or(click, |it| click.min(it.low / 4.0)));
    let tone = lasts * (sound.energy / cells).ln_1p() / (1.0 + (cells / TONE.1).powi(2));
    let shape = sound.shape.max(TONE.0 * tone);
    let over_clutter =
        clutter.significance(sound.body, sound.significance.max(whole), shape + rhythm);
    let significance = (sound.significance + rhythm).min(over_clutter);
    (significance >= budget.asked).then_some(())?;
    if significance <= 0.0 {
        return Some(significance / LN_10);
    }
    // The level in each cell adds up as it would against noise, but over no more than 2,000 cells.
    let extent = (sound.energy / cells).ln_1p() / (1.0 / cells + 5e-4).sqrt();
    let strength = WEIGHTS[0] * (1.0 + sound.energy).log10().powi(2) + WEIGHTS[1] * extent;
    let merit = strength + shape + if scene.duration.is_some() { rhythm } else { 0.0 };
    let misfit = short.max(long).max(1.0).powi(2) * (1.0 + spill.min(3.0));
    Some(merit / misfit)
}
