//! Shares the false alarms between all the tests, which puts their results on one scale.
//!
//! A result's significance is minus the natural logarithm of the number of events an hour that
//! noise would give, were the threshold put at that result. For one kind of test that is minus the
//! logarithm of its own false alarm probability, less the logarithm of its trials: how often it is
//! made in an hour, over its share.

use super::emission::Emission;
use super::null::NullDistribution;
use crate::detect::auto::background::{Resolution, Scene};
use crate::detect::auto::parameters::*;

/// Tracks are sought in at most so many bins: long windows suit low frequencies.
const TRACK_BINS: usize = 512;

/// The tests of one tile.
pub struct Budget {
    /// The significance that a candidate needs, and that an event does.
    pub threshold: f64,
    pub asked: f64,
    pub samples_per_hour: f64,
    /// For a view of one signal, and of all the channels.
    emissions: [Emission; 2],
}

/// The test of boxes of one size.
#[derive(Clone, Copy)]
pub struct BoxTest {
    pub null: NullDistribution,
    pub trials: f64,
}

impl BoxTest {
    pub fn significance(self, mean_power: f64) -> f64 {
        self.null.significance(mean_power) - self.trials
    }
}

impl Budget {
    /// For the scene of a tile of so many frames.
    pub fn new(scene: &Scene, frames: usize, false_alarms_per_hour: f64) -> Self {
        let samples = frames as f64 * scene.baseband.ratio;
        let short = (SHORT_RECORD.0 / frames as f64).min(1.0).powi(2) * SHORT_RECORD.1;
        let samples_per_hour = samples / (samples / scene.baseband.rate / 3600.0 + short);
        // Past one event in a hundred samples, every cell would be a candidate.
        let threshold = -false_alarms_per_hour.max(LENIENT_RATE).min(samples_per_hour / 100.0).ln();
        let emissions = [1, scene.channels].map(Emission::new);
        Self { threshold, asked: -false_alarms_per_hour.ln(), samples_per_hour, emissions }
    }

    pub fn emission(&self, signals: usize) -> Emission {
        self.emissions[usize::from(signals > 1)]
    }

    pub fn box_test(
        &self,
        scene: &Scene,
        view: usize,
        at: Resolution,
        shape: [usize; 2],
    ) -> BoxTest {
        let ([frames, bins], signals) = (shape, scene.views[view].signals.len());
        // A box that is far shorter than asked for gets a small share.
        let weight = |at: Resolution, frames: usize| {
            let fits = scene.duration.is_none_or(|it| (2 * frames * at.hop()) as f64 >= it.low);
            if fits { 1.0 } else { 0.02 }
        };
        let weights = |&at: &Resolution| {
            lengths(scene, at).map(|it| weight(at, it)).sum::<f64>() * at.0.min(2) as f64
        };
        let share =
            share(scene, view) * weight(at, frames) / scene.ladder.iter().map(weights).sum::<f64>();
        let rows = self.samples_per_hour / (at.hop() * frames.div_ceil(2)) as f64;
        let trials = (rows * scene.bins(at).div_ceil(bins.div_ceil(2)) as f64 / share).ln();

        let floor_bins = ((bins * scene.whitened) as f64 / at.0 as f64).max(8.0);
        let floor_cells = 0.5 * (scene.floor_frames * signals) as f64 * floor_bins;
        let variance = 1.0 / floor_cells + uncertainty(scene, (frames * at.hop()) as f64);
        let null = match at.0 {
            1 => NullDistribution::of_samples(frames * signals),
            _ => NullDistribution::of_cells(frames, bins, signals),
        };
        BoxTest { null: null.with_uncertainty(variance), trials: trials + BOX_OVERLAP }
    }

    pub fn track_trials(&self, scene: &Scene, view: usize, at: Resolution) -> f64 {
        let scans = scene.ladder.iter().filter_map(|&at| track_bins(scene, at)).count().max(1);
        let cells = self.samples_per_hour / at.hop() as f64 * scene.bins(at).min(TRACK_BINS) as f64;
        (cells * scans as f64 / share(scene, view)).ln() + TRACK_OVERLAP
    }
}

/// A view's share of the false alarms. Of an array, a third goes to the channels' summed energy, a
/// third to the beams and a third to the channels alone.
fn share(scene: &Scene, view: usize) -> f64 {
    match &scene.views[view].signals {
        _ if scene.channels == 1 => 1.0,
        signals if signals.len() > 1 => 1.0 / 3.0,
        signals if signals.start < scene.channels => 1.0 / (3 * scene.channels) as f64,
        _ => 1.0 / (3 * (scene.views.len() - scene.channels - 1)) as f64,
    }
}

/// The variance of the true background about its estimate, over so many samples. A floor lags behind a
/// drifting sea, so the longer a faint sound is, the likelier that it is such a lag.
pub fn uncertainty(scene: &Scene, length: f64) -> f64 {
    (UNCERTAINTY[0] + UNCERTAINTY[1] * length / scene.swell).min(UNCERTAINTY[2]).powi(2)
}

/// The lengths of boxes, in frames: 1, 2, 4, ...
pub fn lengths(scene: &Scene, at: Resolution) -> impl Iterator<Item = usize> + use<> {
    let longest = scene.duration.map_or(scene.longest, |it| scene.longest.min(2.0 * it.high));
    (0..=(longest as usize / at.hop()).max(1).ilog2()).map(|octave| 1 << octave)
}

/// The bins in which tracks are sought, if any: a track takes some frames, each of 3 ms or more.
pub fn track_bins(scene: &Scene, at: Resolution) -> Option<usize> {
    let shortest = (0.003 * scene.baseband.rate).clamp(32.0, 180.0);
    (shortest..=scene.longest / 2.0)
        .contains(&(at.0 as f64))
        .then(|| scene.bins(at).min(TRACK_BINS))
}
