//! The edges of a sound, in time and in frequency, by a two-state HMM on its power.

use std::f32::consts::TAU;
use std::ops::Range;

use echosift_hmm::Chain;
use num_complex::Complex32;

use super::knob;
use super::piece::{Contour, Extent, Region};
use super::scene::{Resolution, Scene, View};
use super::tracks::{Track, strongest};

/// The probability of going from noise to sound, or back, between two values of a profile.
const SWITCH: f64 = 0.007;
/// What lies this far below a sound's mean power is outside it, however far above the noise.
const DYNAMIC_RANGE: f64 = 300.0;
/// The HMM's sound is at most this far above its noise, so that fainter parts stay within.
const CONTRAST: f64 = 30.0;

/// Powers along time or frequency.
struct Profile<'a> {
    power: &'a [f32],
    /// The independent values behind each.
    weight: f64,
    /// The power of the background.
    noise: f64,
}

impl Profile<'_> {
    fn mean(&self, range: Range<usize>) -> f64 {
        echosift_simd::sum(&self.power[range.clone()]) / range.len() as f64
    }

    /// The run of sound that has most of its evidence in `seed`. The two states differ in the
    /// variance of the signal; that of sound is fitted to the run, and the run decoded again.
    fn run(&self, seed: Range<usize>) -> Range<usize> {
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
}

/// A stretch of time in equal steps.
struct Steps {
    samples: Range<usize>,
    step: usize,
}

impl Steps {
    fn around(scene: &Scene, time: Extent, margin: f64, step: f64) -> Self {
        let step = (step.round() as usize).clamp(1, scene.len());
        let samples = time.widened(margin).samples(scene.len());
        // On a grid that is fixed in the stream, so that neighbouring tiles find the same edges.
        let start = (samples.start + scene.origin) / step * step;
        let start = start.saturating_sub(scene.origin).min(scene.len() - step);
        Self { samples: start..start + (samples.end - start).max(step) / step * step, step }
    }

    fn indices(&self, time: Extent) -> Range<usize> {
        let position = |time: f64| (time - self.samples.start as f64) / self.step as f64;
        Extent::new(position(time.low), position(time.high)).samples(self.samples.len() / self.step)
    }

    fn time(&self, indices: Extent) -> Extent {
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
        step = band
            .width()
            .recip()
            .min(time.width() / (energy / 10.0).clamp(knob("STEPS", 6.0), 32.0));
        let steps = Steps::around(scene, time, (1.5 * time.width()).max(16.0 * step), step);
        (time, _) = edges(scene, view, &Contour::level(band.middle()), &steps, time, noise);

        let samples = time.samples(scene.len());
        let size = ((8.0 / band.width()) as usize)
            .min(2 * samples.len())
            .next_power_of_two()
            .clamp(16, 1 << 17);
        let spectrum = scene.spectrum(view, samples.clone(), size);
        let weight = (samples.len() * view.len()) as f64 / size as f64;
        let profile = Profile { power: &spectrum, weight, noise };
        let bins = profile.run(
            Extent::new(band.low * size as f64 + 0.5, band.high * size as f64 + 0.5).samples(size),
        );
        band = Extent::new(bins.start as f64 - 0.5, bins.end as f64 - 0.5);
        band = Extent::new(band.low / size as f64, band.high / size as f64);
        (peak, power) = (
            (bins.start + strongest(&spectrum[bins.clone()])) as f64 / size as f64,
            profile.mean(bins),
        );
        if round > 0 && time.likeness(before.0) > 0.7 && band.likeness(before.1) > 0.5 {
            break;
        }
    }
    let width = band.width();
    let grain = (1usize << (time.width() / width).sqrt().max(4.0).log2().floor() as u32)
        .min(scene.longest_window);
    let mut region =
        Region { time, contour: Contour::level(band.middle()), width, peak, power, grain };
    let faint = region.energy() * step.max(1.0) / time.width() < knob("FAINT", 20.0);
    if faint && region.cells() < knob("TONAL", 8.0) && time.width() >= 4.0 {
        fit_tone(scene, view, &mut region);
    }
    region
}

/// Sharpens the edges of a faint region if a steady tone explains it, since a tone's phase says
/// more about where it stops than its power does.
///
/// A tone of unknown amplitude and phase on each channel, over `n` steps, has the log-likelihood
/// ratio `sum over channels of |sum of the steps|^2 / n`. Each edge is the mean of its posterior.
fn fit_tone(scene: &Scene, view: &View, region: &mut Region) {
    let length = region.time.width();
    let steps = Steps::around(scene, region.time, 1.5 * length, length / 24.0);
    let contour = Contour::level(region.peak);
    let heard: Vec<_> = view
        .clone()
        .map(|signal| scene.follow(signal, &contour, steps.samples.clone(), steps.step))
        .collect();
    let count = heard[0].len();
    let running_sums = |cycles: f32| -> Vec<Vec<Complex32>> {
        let turns: Vec<Complex32> =
            (0..count).map(|index| Complex32::cis(-TAU * cycles * index as f32)).collect();
        let running = |values: &Vec<Complex32>| {
            let sums = values.iter().zip(&turns).scan(Complex32::ZERO, |sum, (value, turn)| {
                *sum += value * turn;
                Some(*sum)
            });
            std::iter::once(Complex32::ZERO).chain(sums).collect()
        };
        heard.iter().map(running).collect()
    };
    let fit = |sums: &[Vec<Complex32>], run: Range<usize>| {
        sums.iter().map(|sums| (sums[run.end] - sums[run.start]).norm_sqr()).sum::<f32>()
            / run.len() as f32
    };

    let first = steps.indices(region.time);
    let (mut run, mut cycles, mut posterior, mut best) = (first.clone(), 0.0, Extent::ZERO, 0.0);
    for reach in [0.8, 0.4, 0.2] {
        let offset = |index: usize| cycles + (index as f32 - 4.0) / 4.0 * reach / run.len() as f32;
        let fits: Vec<f32> =
            (0..9).map(|index| fit(&running_sums(offset(index)), run.clone())).collect();
        cycles = offset(strongest(&fits));
        let sums = running_sums(cycles);
        let starts: Vec<f32> = (0..run.end).map(|start| fit(&sums, start..run.end)).collect();
        run.start = strongest(&starts);
        let ends: Vec<f32> =
            (run.start + 1..=count).map(|end| fit(&sums, run.start..end)).collect();
        run.end = run.start + 1 + strongest(&ends);
        posterior =
            Extent::new(expected_index(&starts), (run.start + 1) as f64 + expected_index(&ends));
        best = fit(&sums, run.clone());
    }
    let energy = f64::from(best) / view.len() as f64 - 1.0;
    let all = heard
        .iter()
        .flat_map(|values| &values[first.clone()])
        .map(|value| value.norm_sqr() - 1.0)
        .sum::<f32>();
    if energy > 0.7 * region.energy().min(f64::from(all) / view.len() as f64)
        && posterior.width() > 0.0
    {
        region.time = steps.time(posterior);
        region.peak += f64::from(cycles) / steps.step as f64;
        region.width = (2.0 / region.time.width()).min(1.0);
        region.contour = Contour::level(region.peak);
        region.power = 1.0 + energy / region.cells();
    }
}

/// The mean index under the posterior of some log-likelihoods.
fn expected_index(logs: &[f32]) -> f64 {
    let best = logs[strongest(logs)];
    let weights = logs.iter().map(|log| f64::from(log - best).exp());
    weights.clone().enumerate().map(|(index, weight)| index as f64 * weight).sum::<f64>()
        / weights.sum::<f64>()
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
    if power > knob("STRONG", 8.0) {
        let steps = Steps::around(scene, time, size, size / if power > 30.0 { 8.0 } else { 4.0 });
        (time, power) = edges(scene, view, &contour, &steps, time, 1.0);
        power = 1.0 + (power - 1.0) / (width * steps.step as f64);
    }
    let loudest = track.first_frame + strongest(&track.powers);
    let peak = contour.at(resolution.time(loudest..loudest + 1).within(time).middle());
    Region { time, contour, width, peak, power, grain: resolution.size }
}
