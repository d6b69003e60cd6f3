//! The search for tonal sounds, and the tracing of each from end to end.

use std::collections::VecDeque;
use std::ops::Range;

use super::lattice::{Emission, Lattice};
use super::piece::Contour;
use super::scan::Lens;
use super::scene::{Resolution, Scene};

/// The bins that a trace keeps in sight.
const SIGHT: usize = 32;
/// A trace ends when so many frames have not added to its log-likelihood ratio.
const PATIENCE: usize = 7;
/// What each frame must add, in nats. Without it a trace wanders on through noise.
const TOLL: f64 = 0.4;
/// The most frames that a trace goes from its seed. A longer track is found in pieces, and is seen
/// better through a longer window.
const REACH: usize = 96;
/// The frames transformed at a time.
const GROUP: usize = 8;

/// A cell at which the sum over all paths has passed the threshold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seed {
    pub frame: usize,
    pub bin: usize,
    pub power: f32,
}

/// The search of one spectrogram, which is pushed through it a few frames at a time.
pub(super) struct TrackScan {
    emission: Emission,
    lattice: Lattice,
    threshold: f32,
    frame: usize,
    ratios: Vec<f32>,
    levels: Vec<f32>,
    pub seeds: Vec<Seed>,
}

impl TrackScan {
    /// Searches the lowest `bins`, for a log-likelihood ratio of `threshold`.
    pub fn new(emission: Emission, bins: usize, threshold: f64) -> Self {
        let (lattice, threshold) = (Lattice::new(bins), threshold.clamp(5.0, 70.0).exp() as f32);
        Self {
            emission,
            lattice,
            threshold,
            frame: 0,
            ratios: vec![0.0; bins],
            levels: Vec::new(),
            seeds: Vec::new(),
        }
    }

    pub fn push(&mut self, power: &[f32], size: usize) {
        let bins = self.ratios.len();
        for power in power.chunks_exact(size) {
            self.ratios.copy_from_slice(&power[..bins]);
            self.emission.apply(&mut self.ratios, &mut self.levels);
            if self.lattice.step(&self.ratios, 1.0, 1.0) >= self.threshold {
                while let Some(first) =
                    self.lattice.totals.iter().position(|&total| total >= self.threshold)
                {
                    let bin = first + strongest(&self.lattice.totals[first..bins.min(first + 6)]);
                    self.seeds.push(Seed { frame: self.frame, bin, power: power[bin] });
                    (bin.saturating_sub(8)..bins.min(bin + 9))
                        .for_each(|bin| self.lattice.set(bin, 0.0));
                }
            }
            self.frame += 1;
        }
    }
}

/// The index of the greatest value.
pub(super) fn strongest(values: &[f32]) -> usize {
    let better = |best: (usize, f32), (index, &value): (usize, &f32)| {
        if value > best.1 { (index, value) } else { best }
    };
    values.iter().enumerate().fold((0, f32::MIN), better).0
}

/// A path through a spectrogram.
pub(super) struct Track {
    pub first_frame: usize,
    pub bins: Vec<usize>,
    /// The power in each of its cells.
    pub powers: Vec<f32>,
    /// The log-likelihood ratio, summed over the paths near it.
    pub evidence: f64,
}

impl Track {
    pub fn frames(&self) -> Range<usize> {
        self.first_frame..self.first_frame + self.bins.len()
    }

    pub fn mean_power(&self) -> f64 {
        echosift_simd::sum(&self.powers) / self.powers.len() as f64
    }

    pub fn passes(&self, seed: &Seed, within: usize) -> bool {
        self.frames().contains(&seed.frame)
            && self.bins[seed.frame - self.first_frame].abs_diff(seed.bin) <= within
    }

    /// The path, smoothed over three frames.
    pub fn contour(&self, resolution: &Resolution) -> Contour {
        let frequency = |index: usize| {
            let side = usize::from(index > 0 && index + 1 < self.bins.len());
            let near = &self.bins[index - side..=index + side];
            near.iter().sum::<usize>() as f64 / (near.len() * resolution.size) as f64
        };
        Contour {
            start: resolution.time(self.first_frame..self.first_frame + 1).middle(),
            step: resolution.hop() as f64,
            frequencies: (0..self.bins.len()).map(frequency).collect(),
        }
    }
}

/// Follows tracks through one spectrogram of what is left of a scene.
pub(super) struct Tracer<'a> {
    scene: &'a Scene,
    lens: &'a Lens,
    /// What is made of each frame's powers before they are traced.
    shape: &'a dyn Fn(&mut [f32]),
    /// The groups of frames last used, each with its first frame.
    recent: VecDeque<(usize, Vec<f32>)>,
}

/// One frame of a pass.
struct Visit {
    /// The lowest bin in sight.
    offset: usize,
    powers: [f32; SIGHT],
}

impl<'a> Tracer<'a> {
    pub fn new(scene: &'a Scene, lens: &'a Lens) -> Self {
        Self::shaped(scene, lens, &|_| {})
    }

    pub fn shaped(scene: &'a Scene, lens: &'a Lens, shape: &'a dyn Fn(&mut [f32])) -> Self {
        Self { scene, lens, shape, recent: VecDeque::new() }
    }

    fn row(&mut self, frame: usize) -> &[f32] {
        let (first, size) = (frame / GROUP * GROUP, self.lens.resolution.size);
        let group =
            self.recent.iter().position(|(known, _)| *known == first).unwrap_or_else(|| {
                let end = self.lens.resolution.frames(self.scene.len()).min(first + GROUP);
                self.recent.truncate(REACH / GROUP);
                let mut power = self.lens.power(self.scene, first..end, 0..size);
                power.chunks_exact_mut(size).for_each(self.shape);
                self.recent.push_front((first, power));
                0
            });
        &self.recent[group].1[(frame - first) * size..][..size]
    }

    /// Goes back from the seed to where the track starts, and on from it to where it ends.
    pub fn trace(&mut self, seed: &Seed) -> Track {
        let mut track = self.pass((seed.frame.saturating_sub(REACH)..=seed.frame).rev(), seed.bin);
        track.first_frame = seed.frame + 1 - track.bins.len();
        track.bins.reverse();
        track.powers.reverse();
        let later =
            seed.frame + 1..self.lens.resolution.frames(self.scene.len()).min(seed.frame + REACH);
        let onward = (!later.is_empty()).then(|| self.pass(later, seed.bin));
        if let Some(onward) = onward.filter(|onward| onward.evidence > 0.0) {
            track.bins.extend(onward.bins);
            track.powers.extend(onward.powers);
            track.evidence += onward.evidence;
        }
        track
    }

    /// The forward algorithm from one cell, for as long as it gains, and the likeliest path back.
    fn pass(&mut self, frames: impl Iterator<Item = usize>, start_bin: usize) -> Track {
        let size = self.lens.resolution.size;
        let centred = |bin: usize| bin.saturating_sub(SIGHT / 2).min(size - SIGHT);
        let mut offset = centred(start_bin);
        let mut lattice = Lattice::new(SIGHT);
        lattice.set(start_bin - offset, 1.0);
        let (emission, mut levels) = (self.lens.emission, Vec::new());
        let (mut visits, mut sums) = (Vec::new(), Vec::new());
        let mut ratios = Vec::new();
        let (mut evidence, mut total) = (0.0, 1.0);
        let (mut best, mut length, mut last_bin) = (f64::MIN, 0, 0);
        for frame in frames {
            let row = self.row(frame);
            // Whole groups of eight, with the two on each side that set their level.
            let near = (offset / 8 * 8).saturating_sub(16)..size.min(offset / 8 * 8 + SIGHT + 24);
            row[near.clone()].clone_into(&mut ratios);
            emission.apply(&mut ratios, &mut levels);
            lattice.step(&ratios[offset - near.start..][..SIGHT], 1.0 / total, 0.0);
            total = lattice.totals.iter().sum();
            evidence += f64::from(total).ln();
            let powers = *row[offset..].first_chunk().expect("the sight lies within the row");
            visits.push(Visit { offset, powers });
            sums.extend_from_slice(lattice.sums());
            let bin = strongest(&lattice.totals);
            if evidence - best > TOLL * (visits.len() - length) as f64 {
                (best, length, last_bin) = (evidence, visits.len(), bin);
            } else if visits.len() > length + PATIENCE {
                break;
            }
            let moved = centred(offset + bin);
            if moved.abs_diff(offset) > SIGHT / 8 {
                lattice.shift(moved as isize - offset as isize);
                offset = moved;
            }
        }

        let mut track = Track {
            first_frame: 0,
            bins: vec![0; length],
            powers: vec![0.0; length],
            evidence: best,
        };
        let sums: Vec<&[f32]> = sums.chunks_exact(lattice.sums().len()).collect();
        let (mut bin, mut slope) = (last_bin, lattice.slope(sums[length - 1], last_bin));
        for (index, visit) in visits[..length].iter().enumerate().rev() {
            if index + 1 < length {
                (bin, slope) = lattice.source(
                    sums[index],
                    track.bins[index + 1] as isize - visit.offset as isize,
                    slope,
                );
            }
            (track.bins[index], track.powers[index]) = (visit.offset + bin, visit.powers[bin]);
        }
        track
    }
}
