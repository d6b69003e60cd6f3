//! The edges of a sound, in time and in frequency, by a two-state HMM on its power.

use std::ops::Range;

use echosift_hmm::Chain;

use super::piece::{Contour, Extent, Region};
use super::scene::{Resolution, Scene, View};
use super::tone::fit_tone;
use super::tracks::{Track, strongest};

/// The probability of going from noise to sound, or back, between two values of a profile.
const SWITCH: f64 = 0.007;
/// What lies this far below a sound's mean power is outside it, however far above the noise.
const DYNAMIC_RANGE: f64 = 300.0;
/// The HMM's sound is at most this far above its noise, so that fainter parts stay within.
const CONTRAST: f64 = 30.0;

/// Below this power in a step, the edges of a region of at most `TONAL` cells are refitted as a tone's.
const FAINT: f64 = 100.0;
const TONAL: f64 = 8.0;
/// Above this power, the ends of a track are found again in steps finer than its frames.
const STRONG: f64 = 8.0;

/// Powers along time or frequency.
pub(super) struct Profile<'a> {
    pub power: &'a [f32],
    /// The independent values behind each.
    pub weight: f64,
    /// The power of the background.
    pub noise: f64,
}

impl Profile<'_> {
    fn mean(&self, range: Range<usize>) -> f64 {
        echosift_simd::sum(&self.power[range.clone()]) / range.len() as f64
    }

    /// The run of sound that has most of its evidence in `seed`. The two states differ in the
    /// variance of the signal; that of sound is fitted to the run, and the run decoded again.
    pub fn run(&self, seed: Range<usize>) -> Range<usize> {
        let transitions = vec![1.0 - SWITCH, SWITCH, SWITCH, 1.0 - SWITCH];
        let chain = Chain::new(vec![1.0 - SWITCH, SWITCH], transitions).expect("the rows sum to 1");
        let mut run =
            seed.start.min(self.power.len() - 1)..seed.end.clamp(seed.start + 1, self.power.len());
        for _ in 0..3 {
            let mean = self.mean(run.clone());
            let noise = self.noise.max(mean / DYNAMIC_RANGE);
            let sound = mean.clamp(1.02 * noise, CONTRAST * noise);
            let slope = (self.weight * (1.0 / noise - 1.0 / sound)) as f32;
            let cost = (self.weight * (sound / noise).ln()) as f32;
            let ratios: Vec<[f32; 2]> =
                self.power.iter().map(|power| [0.0, (power * slope - cost).min(1e4)]).collect();
            let Ok(path) = chain.decode(ratios.as_flattened()) else { break };
            let evidence = |found: &Range<usize>| {
                (found.start.max(run.start)..found.end.min(run.end))
                    .map(|index| self.power[index])
                    .sum::<f32>()
            };
            let mut end = 0;
            let runs = path.states.chunk_by(|a, b| a == b).filter_map(|states| {
                end += states.len();
                (states[0] == 1).then(|| end - states.len()..end)
            });
            match runs
                .filter(|found| evidence(found) > 0.0)
                .max_by(|a, b| evidence(a).total_cmp(&evidence(b)))
            {
                Some(found) if found != run => run = found,
                _ => break,
            }
        }
        run
    }

    /// Of a spectrum: the band of sound that has most of its evidence in `seed`, its peak and its power.
    pub fn band(&self, seed: Extent) -> (Extent, f64, f64) {
        let size = self.power.len() as f64;
        let bins = self.run(bins_of(seed, self.power.len()));
        let band = Extent::new((bins.start as f64 - 0.5) / size, (bins.end as f64 - 0.5) / size);
        let peak = bins.start + strongest(&self.power[bins.clone()]);
        (band, peak as f64 / size, self.mean(bins))
    }
}

/// The bins of a spectrum that a band covers.
fn bins_of(band: Extent, size: usize) -> Range<usize> {
    Extent::new(band.low * size as f64 + 0.5, band.high * size as f64 + 0.5).samples(size)
}

/// The mean of a spectrum over a band.
pub(super) fn mean_in(spectrum: &[f32], band: Extent) -> f64 {
    let bins = &spectrum[bins_of(band, spectrum.len())];
    echosift_simd::sum(bins) / bins.len() as f64
}

/// A stretch of time in equal steps.
pub(super) struct Steps {
    pub samples: Range<usize>,
    pub step: usize,
}

impl Steps {
    pub fn around(scene: &Scene, time: Extent, margin: f64, step: f64) -> Self {
        let step = (step.round() as usize).clamp(1, scene.len());
        let samples = time.widened(margin).samples(scene.len());
        // On a grid that is fixed in the stream, so that neighbouring tiles find the same edges.
        let start = (samples.start + scene.origin) / step * step;
        let start = start.saturating_sub(scene.origin).min(scene.len() - step);
        Self { samples: start..start + (samples.end - start).max(step) / step * step, step }
    }

    pub fn indices(&self, time: Extent) -> Range<usize> {
        let position = |time: f64| (time - self.samples.start as f64) / self.step as f64;
        Extent::new(position(time.low), position(time.high)).samples(self.samples.len() / self.step)
    }

    pub fn time(&self, indices: Extent) -> Extent {
        let time = |index: f64| self.samples.start as f64 + index * self.step as f64;
        Extent::new(time(indices.low), time(indices.high))
    }
}

/// The run of sound along a contour, and its mean power.
fn edges(
    scene: &Scene,
    view: &View,
    contour: &Contour,
    steps: &Steps,
    seed: Extent,
    noise: f64,
) -> (Extent, f64) {
    let power = scene.envelope(view, contour, steps.samples.clone(), steps.step);
    let profile = Profile { power: &power, weight: view.len() as f64, noise };
    let run = profile.run(steps.indices(seed));
    (steps.time(Extent::new(run.start as f64, run.end as f64)), profile.mean(run))
}

/// Fits a box to the sound that was sighted in one, by turns in time and in frequency.
pub(super) fn outline_box(
    scene: &Scene,
    view: &View,
    mut time: Extent,
    mut band: Extent,
    noise: f64,
) -> Region {
    let (mut peak, mut power) = (band.middle(), 1.0);
    let mut step = 1.0;
    for round in 0..6 {
        let before = (time, band);
        // A strong sound can be cut finer than its bandwidth asks, at the price of more noise.
        let energy = (power - 1.0) * (time.width() * band.width()).max(1.0) * view.len() as f64;
        step = band.width().recip().min(time.width() / (energy / 10.0).clamp(6.0, 32.0));
        let steps = Steps::around(scene, time, (1.5 * time.width()).max(16.0 * step), step);
        (time, _) = edges(scene, view, &Contour::level(band.middle()), &steps, time, noise);

        let samples = time.samples(scene.len());
        let size = ((if power > 100.0 { 24.0 } else { 8.0 } / band.width()) as usize)
            .min(2 * samples.len())
            .next_power_of_two()
            .clamp(16, 1 << 17);
        let spectrum = scene.spectrum(view, samples.clone(), size);
        let weight = (samples.len() * view.len()) as f64 / size as f64;
        (band, peak, power) = Profile { power: &spectrum, weight, noise }.band(band);
        if round > 0 && time.likeness(before.0) > 0.7 && band.likeness(before.1) > 0.5 {
            break;
        }
    }
    let mut region = Region::boxed(scene, time, band, peak, power);
    let faint = region.energy() * step.max(1.0) / time.width() < FAINT;
    if faint && region.cells() < TONAL && time.width() >= 2.0 {
        fit_tone(scene, view, &mut region);
    }
    region
}

/// Whether the power in and around a region flickers more than that of a steady sound in noise would.
/// Pulses that come faster than some 30 a second are heard as a tone, and are left as one.
pub(super) fn is_pulsed(scene: &Scene, view: &View, region: &Region, rate: f64) -> bool {
    let flickers = |count: f64| {
        let step = (region.time.width() / count).max(0.012 * rate).max(1.0);
        if step * region.width > 0.4 || region.time.width() < 16.0 * step {
            return false;
        }
        let power =
            scene.envelope(view, &region.contour, region.time.samples(scene.len()), step as usize);
        let excess = (echosift_simd::sum(&power) / power.len() as f64 - 1.0).max(0.0);
        let mut changes: Vec<f32> =
            power.windows(2).map(|pair| (pair[1] - pair[0]).powi(2) / 2.0).collect();
        // One click across the region is no flicker.
        let most = super::quantile(&mut changes, 0.9);
        let variance = changes.iter().map(|change| f64::from(change.min(most))).sum::<f64>()
            / changes.len() as f64;
        variance > 1.5 * ((1.0 + 2.0 * excess) / view.len() as f64 + 0.15 * excess * excess)
    };
    // Noise of any steady level has a variance of its mean squared.
    let crackles = || {
        let step = region.width.recip().round().max(1.0) as usize;
        let power = scene.envelope(view, &region.contour, region.time.samples(scene.len()), step);
        echosift_simd::sum_of_squares(&power) * power.len() as f64
            > 3.0 * echosift_simd::sum(&power).powi(2)
    };
    flickers(48.0)
        || flickers(192.0)
        || (region.cells() > 200.0 && region.power < 10.0 && crackles())
}

/// The region of a track. A strong one shows in frames that it only touches, and can carry the
/// trace across a gap, so its edges are found again in finer steps.
pub(super) fn outline_track(
    scene: &Scene,
    view: &View,
    resolution: &Resolution,
    track: &Track,
) -> Region {
    let (size, contour) = (resolution.size as f64, track.contour(resolution));
    let mut time = resolution.time(track.frames());
    // Two bins hold the power that one shows, and a third more of the noise.
    let (width, mut power) = (2.0 / size, 1.0 + 0.75 * (track.mean_power() - 1.0));
    if power > STRONG {
        let steps = Steps::around(scene, time, size, size / if power > 30.0 { 8.0 } else { 4.0 });
        (time, power) = edges(scene, view, &contour, &steps, time, 1.0);
        power = 1.0 + (power - 1.0) / (width * steps.step as f64);
    }
    let loudest = track.first_frame + strongest(&track.powers);
    let peak = contour.at(resolution.time(loudest..loudest + 1).within(time).middle());
    Region { time, contour, width, peak, power, grain: resolution.size }
}
