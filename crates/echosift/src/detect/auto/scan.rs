//! Searches every view of a scene at every resolution, for boxes and for tracks.

use std::ops::Range;

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Gamma};

use super::boxes::{BoxScan, Hit, Shape};
use super::budget::Budget;
use super::lattice::Emission;
use super::quantile;
use super::scene::{Resolution, Scene, View};
use super::tracks::{Seed, TrackScan};

/// The cells transformed and searched at a time, which stay in the cache.
const CHUNK: usize = 1 << 13;

/// One view at one resolution.
pub(super) struct Lens {
    pub view: View,
    pub resolution: Resolution,
    pub emission: Emission,
    pub shapes: Vec<Shape>,
    /// What [`Shape::trials`] is for a box, for a track.
    pub track_trials: f64,
    /// For each bin, the factor that shrinks a mean over channels towards 1. Empty for one channel.
    damping: Vec<f32>,
}

impl Lens {
    /// The power of some cells, a row for each frame.
    pub fn power(&self, scene: &Scene, frames: Range<usize>, bins: Range<usize>) -> Vec<f32> {
        let mut power = scene.power(&self.view, &self.resolution, frames, bins.clone());
        if let Some(damping) = self.damping.get(bins.clone()) {
            for row in power.chunks_exact_mut(bins.len()) {
                row.iter_mut()
                    .zip(damping)
                    .for_each(|(power, factor)| *power = 1.0 + (*power - 1.0) * factor);
            }
        }
        power
    }
}

/// What one lens has seen.
pub(super) struct Sightings {
    pub lens: Lens,
    pub hits: Vec<Hit>,
    pub seeds: Vec<Seed>,
    /// Whether some hits were left out.
    pub thinned: bool,
}

pub(super) fn scan(scene: &Scene, budget: &Budget) -> Vec<Sightings> {
    let resolutions: Vec<Resolution> =
        budget.windows.iter().map(|&size| scene.resolution(size)).collect();
    let views = views(scene);
    let lenses: Vec<_> =
        views.iter().flat_map(|view| resolutions.iter().map(move |each| (view, each))).collect();
    lenses
        .into_par_iter()
        .map(|((view, share), resolution)| look(scene, budget, view, *share, resolution))
        .collect()
}

/// The views, each with its share of the false alarms. Of an array, a third goes to the channels
/// alone, a third to the beams, and a third to the channels' summed energy.
fn views(scene: &Scene) -> Vec<(View, f64)> {
    let (channels, all) = (scene.channels, scene.signals.len());
    if channels == 1 {
        return vec![(0..1, 1.0)];
    }
    let alone = |signals: Range<usize>| {
        let share = 1.0 / (3 * signals.len()) as f64;
        signals.map(move |signal| (signal..signal + 1, share))
    };
    alone(0..channels).chain(alone(channels..all)).chain([(0..channels, 1.0 / 3.0)]).collect()
}

fn look(
    scene: &Scene,
    budget: &Budget,
    view: &View,
    share: f64,
    resolution: &Resolution,
) -> Sightings {
    let size = resolution.size;
    let mut lens = Lens {
        view: view.clone(),
        resolution: resolution.clone(),
        emission: Emission::new(view.len()),
        shapes: Vec::new(),
        track_trials: budget.track_trials(size.max(2)) - share.ln(),
        damping: damping(scene, view, resolution),
    };
    let mut boxes = BoxScan::new(size, view.len(), scene.origin / resolution.hop(), budget, share);
    let mut tracks = budget
        .tracks(size)
        .map(|bins| TrackScan::new(lens.emission, bins, budget.threshold + lens.track_trials));
    let (frames, chunk) = (resolution.frames(scene.len()), (CHUNK / size).max(16));
    for first in (0..frames).step_by(chunk) {
        let power = lens.power(scene, first..frames.min(first + chunk), 0..size);
        boxes.push(&power);
        if let Some(tracks) = &mut tracks {
            tracks.push(&power, size);
        }
    }
    let (hits, thinned);
    thinned = boxes.thinned();
    (lens.shapes, hits) = boxes.finish(budget.threshold);
    Sightings { lens, hits, thinned, seeds: tracks.map_or_else(Vec::new, |tracks| tracks.seeds) }
}

/// Where the channels share their noise, its mean over them varies more than the tests expect.
/// This measures by how much, zone by zone, without comparing every pair of channels. The scale
/// of a gamma law's tail goes as its variance, so the excess is divided by the ratio of variances.
fn damping(scene: &Scene, view: &View, resolution: &Resolution) -> Vec<f32> {
    const UPPER: f64 = 0.95;
    const STRETCHES: usize = 8;
    let size = resolution.size;
    let held =
        scene.held.low as usize / resolution.hop()..resolution.frames(scene.held.high as usize);
    let length = (held.len() / STRETCHES).min((8192 / size).max(8));
    let cells = STRETCHES * length * size;
    if view.len() == 1 || cells < 1024 {
        return Vec::new();
    }
    let starts = (0..STRETCHES).map(|index| held.start + index * held.len() / STRETCHES);
    let power: Vec<f32> = starts
        .flat_map(|start| scene.power(view, resolution, start..start + length, 0..size))
        .collect();
    let law = Gamma::new(view.len() as f64, view.len() as f64).expect("there are channels");
    let expected = (law.inverse_cdf(UPPER) / law.inverse_cdf(0.5) - 1.0) as f32;
    let zones = (1 << (cells / 1024).ilog2()).min(size).min(128);
    let margin = 4.0 / ((cells / zones) as f32).sqrt();
    let factor = |zone: usize| {
        let rows = power.chunks_exact(size / zones).skip(zone).step_by(zones);
        let mut cells: Vec<f32> = rows.flatten().copied().collect();
        let spread = quantile(&mut cells, UPPER) / quantile(&mut cells, 0.5) - 1.0;
        (spread / expected - margin)
            .max(1.0)
            .min(view.len() as f32)
            .powi(-2)
            .max(0.5 / view.len() as f32)
    };
    (0..zones).flat_map(|zone| std::iter::repeat_n(factor(zone), size / zones)).collect()
}
