//! The tail of the background, taken from the recording itself.
//!
//! Gaussian noise gives a known number of sounds just over the threshold. A real sea gives many
//! more: faint knocks, snaps and surges that thin out slowly with level. Where there is such clutter
//! like a sound in band and length, the sound must stand out of that too. Clear calls, however many,
//! are not near the threshold and so are not counted, and nor are the pulses of a train.

use echosift_signal::Region;

use crate::detect::auto::background::Scene;
use crate::detect::auto::parameters::*;
use crate::detect::auto::scan::Budget;
use crate::detect::auto::segment::Sound;

pub struct Clutter {
    /// The sounds just over the threshold, by length.
    marginal: Vec<Region>,
    hours: f64,
    /// How many of them, like any one sound, Gaussian noise may have given.
    chance: f64,
    /// The frequency of the bottom of the band, in widths of the band.
    bottom: f64,
}

impl Clutter {
    pub fn new(scene: &Scene, budget: &Budget, sounds: &[Sound]) -> Self {
        let marginal = sounds.iter().filter(|it| it.pulses == 0 && it.significance < MARGINAL);
        let mut marginal: Vec<Region> = marginal.map(|sound| sound.body).collect();
        marginal.sort_by(|a, b| a.time.width().total_cmp(&b.time.width()));
        let hours = scene.searched.width() / budget.samples_per_hour;
        let expected = 0.5 * (-budget.threshold).exp() * hours;
        let chance = expected + 2.0 * expected.sqrt() + 2.0;
        Self { marginal, hours, chance, bottom: scene.baseband.bottom.max(0.0) }
    }

    /// The significance against clutter of a sound whose `strength` is its significance against
    /// Gaussian noise. It stands out by that, or by its `shape`. The tail is exponential in both, and
    /// the longer the denser the clutter is.
    pub fn significance(&self, body: Region, strength: f64, shape: f64) -> f64 {
        let shorter = |length: f64| self.marginal.partition_point(|it| it.time.width() < length);
        let like = &self.marginal
            [shorter(body.time.width() / LIKE_LENGTH)..shorter(body.time.width() * LIKE_LENGTH)];
        // Bands are alike within an octave, and a sample of a few hundred tells the share well enough.
        let reaches = |a: &Region, b: &Region| a.band.low < self.bottom + 2.0 * b.band.high;
        let step = like.len() / 256 + 1;
        let count =
            like.iter().step_by(step).filter(|it| reaches(it, &body) && reaches(&body, it)).count();
        let rate = ((count * step) as f64 - self.chance).max(0.0) / self.hours;
        let [by_strength, by_shape] = CLUTTER_TAIL.map(|tail| tail * rate / (rate + CLUTTER_RATE));
        (strength / (1.0 + by_strength)).max(shape / (1e-3 + by_shape)) - rate.ln_1p()
    }
}
