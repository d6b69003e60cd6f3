//! The search for tonal sounds, and the tracing of each from end to end.

use std::ops::Range;

use super::lattice::{Emission, Lattice};
use super::piece::Contour;
use super::scan::Lens;
use super::scene::{Resolution, Scene};

/// The bins that a trace keeps in sight.
const SIGHT: usize = 32;
/// A trace ends where its log-likelihood ratio has fallen this far below its best.
const PATIENCE: f64 = 7.0;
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
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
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

    pub fn passes(&self, seed: &Seed) -> bool {
        self.frames().contains(&seed.frame)
            && self.bins[seed.frame - self.first_frame].abs_diff(seed.bin) <= 3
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
    pub scene: &'a Scene,
    pub lens: &'a Lens,
    /// The most frames to go from a seed in each direction.
    pub reach: usize,
}

/// One frame of a pass.
struct Visit {
    /// The lowest bin in sight.
    offset: usize,
    sums: Vec<f32>,
    powers: [f32; SIGHT],
}

impl Tracer<'_> {
    /// Goes back from the seed to where the track starts, and from there to its end.
    pub fn trace(&self, seed: &Seed) -> Track {
        let back = self.pass((seed.frame.saturating_sub(self.reach)..=seed.frame).rev(), seed.bin);
        let first_frame = seed.frame + 1 - back.bins.len();
        let end = self.lens.resolution.frames(self.scene.len()).min(seed.frame + self.reach);
        Track { first_frame, ..self.pass(first_frame..end, back.bins[back.bins.len() - 1]) }
    }

    /// The forward algorithm from one cell, for as long as it gains, and the likeliest path back.
    fn pass(&self, frames: impl Iterator<Item = usize>, start_bin: usize) -> Track {
        let size = self.lens.resolution.size;
        let centred = |bin: usize| bin.saturating_sub(SIGHT / 2).min(size - SIGHT);
        let mut offset = centred(start_bin);
        let mut lattice = Lattice::new(SIGHT);
        lattice.set(start_bin - offset, 1.0);
        let (mut loaded, mut power, mut levels) = (0..0, Vec::new(), Vec::new());
        let mut visits: Vec<Visit> = Vec::new();
        let (mut evidence, mut total) = (0.0, 1.0);
        let (mut best, mut length, mut last_bin) = (f64::MIN, 0, 0);
        for frame in frames {
            if !loaded.contains(&frame) {
                let first = frame / GROUP * GROUP;
                loaded = first..self.lens.resolution.frames(self.scene.len()).min(first + GROUP);
                power = self.lens.power(self.scene, loaded.clone(), 0..size);
            }
            let row = &power[(frame - loaded.start) * size..][..size];
            // Whole groups of eight, with the two on each side that set their level.
            let near = (offset / 8 * 8).saturating_sub(16)..size.min(offset / 8 * 8 + SIGHT + 24);
            let mut ratios = row[near.clone()].to_vec();
            self.lens.emission.apply(&mut ratios, &mut levels);
            lattice.step(&ratios[offset - near.start..][..SIGHT], 1.0 / total, 0.0);
            total = lattice.totals.iter().sum();
            evidence += f64::from(total).ln();
            let powers = std::array::from_fn(|bin| row[offset + bin]);
            visits.push(Visit { offset, sums: lattice.sums().to_vec(), powers });
            let bin = strongest(&lattice.totals);
            if evidence > best {
                (best, length, last_bin) = (evidence, visits.len(), bin);
            } else if evidence < best - PATIENCE {
                break;
            }
            let moved = centred(offset + bin);
            lattice.shift(moved as isize - offset as isize);
            offset = moved;
        }

        let mut track = Track {
            first_frame: 0,
            bins: vec![0; length],
            powers: vec![0.0; length],
            evidence: best,
        };
        let (mut bin, mut slope) = (last_bin, lattice.slope(&visits[length - 1].sums, last_bin));
        for (index, visit) in visits[..length].iter().enumerate().rev() {
            if index + 1 < length {
                (bin, slope) = lattice.source(
                    &visit.sums,
                    track.bins[index + 1] as isize - visit.offset as isize,
                    slope,
                );
            }
            (track.bins[index], track.powers[index]) = (visit.offset + bin, visit.powers[bin]);
        }
        track
    }
}
