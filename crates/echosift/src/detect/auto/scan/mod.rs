//! The second stage: every view of a scene is searched at every resolution, for boxes and for tracks.

mod boxes;
mod budget;
mod emission;
mod null;
#[cfg(test)]
mod tests;
mod tracks;

use std::ops::Range;

use echosift_signal::Region;
use rayon::prelude::*;

use self::boxes::BoxScan;
pub use self::boxes::Cells;
pub use self::budget::{Budget, track_bins, uncertainty};
pub use self::emission::{Emission, Flanks};
pub use self::null::NullDistribution;
use self::tracks::TrackScan;
use super::background::{Resolution, Scene};

/// The cells that are transformed and searched at a time, and the samples that all resolutions go
/// through at a time. Both stay in a cache.
const CHUNK: usize = 1 << 12;
const STRETCH: usize = 1 << 15;

/// Some cells that the background would hardly give.
pub struct Candidate {
    pub view: usize,
    pub resolution: Resolution,
    pub cells: Cells,
}

impl Candidate {
    pub fn region(&self) -> Region {
        let Cells { frames, bins, .. } = &self.cells;
        Region {
            time: self.resolution.time(frames.clone()),
            band: self.resolution.band(bins.clone()),
        }
    }
}

pub fn scan(scene: &Scene, budget: &Budget) -> Vec<Candidate> {
    let mut scans: Vec<Scan> =
        scene.ladder.iter().map(|&at| Scan::new(scene, budget, at)).collect();
    let stretch = STRETCH / scene.signals.len().min(8);
    for end in (stretch..scene.len() + stretch).step_by(stretch) {
        scans.par_iter_mut().for_each(|scan| scan.advance(scene, end));
    }
    let mut candidates = Vec::new();
    for Scan { resolution, views, .. } in scans {
        for (view, (boxes, tracks)) in views.into_iter().enumerate() {
            let found =
                boxes.finish().into_iter().chain(tracks.into_iter().flat_map(|it| it.found));
            candidates.extend(found.map(|cells| Candidate { view, resolution, cells }));
        }
    }
    candidates
}

/// The search of all views at one resolution.
struct Scan {
    resolution: Resolution,
    /// The frames still to be searched.
    frames: Range<usize>,
    views: Vec<(BoxScan, Option<TrackScan>)>,
    /// Room for a chunk of one signal, and of a sum of signals.
    room: [Vec<f32>; 2],
}

impl Scan {
    fn new(scene: &Scene, budget: &Budget, at: Resolution) -> Self {
        let frames = scene.frames_in(at, scene.searched);
        let searches = |view: usize| {
            let emission = budget.emission(scene.views[view].signals.len());
            let least = budget.threshold + budget.track_trials(scene, view, at);
            let tracks = track_bins(scene, at).map(|bins| TrackScan::new(emission, bins, least));
            (BoxScan::new(scene, budget, view, at, frames.start), tracks)
        };
        let views = (0..scene.views.len()).map(searches).collect();
        let room = [(); 2].map(|()| vec![0.0; CHUNK.max(8 * scene.bins(at))]);
        Self { resolution: at, frames, views, room }
    }

    /// Searches the chunks that start before sample `end`.
    fn advance(&mut self, scene: &Scene, end: usize) {
        let (at, width, last) =
            (self.resolution, scene.bins(self.resolution), scene.views.len() - 1);
        // The view of several signals is the last, and has the spectra of the others to add up.
        let summed = Some(&scene.views[last].signals).filter(|signals| signals.len() > 1);
        while !self.frames.is_empty() && self.frames.start * at.hop() < end {
            let (first, rows) =
                (self.frames.start, self.frames.len().min(self.room[0].len() / width));
            let [power, sum] = self.room.each_mut().map(|room| &mut room[..rows * width]);
            let mut search = |view: usize, power: &mut [f32]| {
                Scene::normalise(&scene.views[view], at, 0..width, power);
                let (boxes, tracks) = &mut self.views[view];
                boxes.push(power, first);
                tracks.iter_mut().for_each(|tracks| tracks.push(power, width, first));
            };
            let mut view = 0;
            for signal in 0..scene.signals.len() {
                scene.raw_power(signal, (at, first, 0..width), power);
                if summed.is_some_and(|signals| signals.contains(&signal)) {
                    echosift_simd::add_scaled(sum, 1.0, power);
                }
                if scene.views[view].signals == (signal..signal + 1) {
                    search(view, power);
                    view += 1;
                }
            }
            if summed.is_some() {
                search(last, sum);
                sum.fill(0.0);
            }
            self.frames.start += rows;
        }
    }
}
