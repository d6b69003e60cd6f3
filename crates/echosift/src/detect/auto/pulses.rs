//! The train of pulses that a region belongs to, or that it is a blurred sighting of.

use std::ops::Range;

use num_complex::Complex32;

use super::MOST_MISFIT;
use super::beat::{self, Beat};
use super::budget::Budget;
use super::outline::{Profile, Steps, mean_in, outline_box};
use super::piece::{Contour, Extent, Region, Rhythm, Role};
use super::scene::{Scene, View};

/// A train has at least so many pulses.
const FEWEST: usize = 5;
/// Pulses that come faster than this, a second, are heard as a tone or a buzz.
const FASTEST: f64 = 40.0;
/// The evidence that a beat needs beyond the logarithm of the number of places searched.
const MARGIN: f64 = 9.0;
/// About how many beats, by band, pulse length and interval, can start at one sample.
const BEATS: f64 = 100.0;
/// A pulse with this energy is outlined by itself.
const CLEAR: f64 = 60.0;
/// The most steps in a search.
const MOST_STEPS: f64 = 8192.0;

/// Pulses that keep a beat.
pub(super) struct Train {
    pulses: Vec<Region>,
    rhythm: Rhythm,
    /// The surprise of the beat alone, among all those that an hour has room for.
    pub surprise: f64,
    /// Whether it holds the region that led to it.
    pub meets: bool,
}

impl Train {
    pub fn parts(self) -> Vec<(Region, Role)> {
        let part = |(after, pulse)| (pulse, Role::Pulse { after, rhythm: self.rhythm });
        self.pulses.into_iter().enumerate().map(part).collect()
    }
}

/// Looks for trains, and remembers where it found none.
#[derive(Default)]
pub(super) struct TrainSearch {
    /// The time and the band of each search around a pulse that was in vain.
    barren: Vec<(Extent, Extent)>,
}

/// A beat in the power of one band.
struct Sighting {
    beat: Beat,
    /// Windows are two of these steps long.
    steps: Steps,
}

impl Sighting {
    fn middles(&self) -> impl Iterator<Item = f64> + Clone {
        let Steps { samples, step } = &self.steps;
        self.beat.pulses.iter().map(move |pulse| (samples.start + (pulse + 1) * step) as f64)
    }
}

impl TrainSearch {
    /// The clearest train around a region, which may be a pulse or a blur of it, if `--duration`
    /// asks for trains and not for their pulses.
    pub fn around(
        &mut self,
        scene: &Scene,
        view: &View,
        budget: &Budget,
        region: &Region,
    ) -> Option<Train> {
        let (length, band) = (region.time.width(), region.band());
        let shortest_interval = budget.rate / FASTEST;
        let asked = budget.duration?;
        let longest = (1.25 * asked.high).min(budget.longest_sound);
        let pulse = length < asked.low / MOST_MISFIT;
        let reach = if pulse { longest } else { longest.min(4.0 * length) };
        if reach < FEWEST as f64 * shortest_interval {
            return None;
        }
        let time = region.time.widened(reach);
        let finest = time.width() / MOST_STEPS;
        let steps = if pulse {
            let known = |(searched, within): &(Extent, Extent)| {
                searched.holds(region.time.middle()) && within.likeness(band) > 0.5
            };
            if self.barren.iter().any(known) {
                return None;
            }
            let step = (0.5 / region.width).max(length / 6.0).max(finest);
            step..step
        } else {
            finest.max(length / 512.0)
                ..(0.125 / region.width).max(0.5 / band.width()).min(length / 24.0)
        };
        let search = |frequency: f64, steps: Range<f64>| {
            let intervals = shortest_interval..reach / FEWEST as f64;
            sight(scene, view, time, frequency, steps, intervals)
        };
        let frequency = if pulse { band.middle() } else { region.peak };
        let Some(first) = search(frequency, steps) else {
            if pulse {
                self.barren.push((region.time.widened(reach / 2.0), band));
            }
            return None;
        };
        // The first look may have been off the middle of the pulses' band.
        let rough = outline(scene, view, &first, frequency);
        let (step, peak) = (first.steps.step as f64, rough[rough.len() / 2].peak);
        let better = search(peak, (step / 2.0).max(finest)..2.0 * step)
            .filter(|second| second.beat.evidence > first.beat.evidence);
        let (pulses, Sighting { beat, steps }) = match better {
            Some(second) => (outline(scene, view, &second, peak), second),
            None => (rough, first),
        };
        let (first, last) = (pulses[0].time, pulses[pulses.len() - 1].time);
        let interval = (last.low - first.low) / (pulses.len() - 1) as f64;
        let rhythm = Rhythm { interval, evidence: beat.evidence - chance(&steps) };
        let surprise = beat.evidence - (budget.samples_per_hour * BEATS).ln();
        let whole = first.union(last);
        let meets = -whole.gap(region.time) > 0.3 * length.min(whole.width());
        let stands = meets || surprise >= budget.threshold;
        (stands && first.width() < asked.low).then_some(Train { pulses, rhythm, surprise, meets })
    }
}

/// The evidence that a search in these steps may find by chance.
fn chance(steps: &Steps) -> f64 {
    ((steps.samples.len() / steps.step) as f64).ln() + MARGIN
}

/// The clearest beat around a frequency, in steps that double over a range.
fn sight(
    scene: &Scene,
    view: &View,
    time: Extent,
    frequency: f64,
    steps: Range<f64>,
    intervals: Range<f64>,
) -> Option<Sighting> {
    let Steps { samples, mut step } = Steps::around(scene, time, 0.0, steps.start);
    let contour = Contour::level(frequency);
    let mut heard: Vec<Vec<Complex32>> =
        view.clone().map(|signal| scene.follow(signal, &contour, samples.clone(), step)).collect();
    let mut best: Option<Sighting> = None;
    while heard[0].len() > 4 * FEWEST {
        let mut power = vec![0.0; heard[0].len() - 1];
        for values in &mut heard {
            let mut sums: Vec<Complex32> =
                values.windows(2).map(|pair| (pair[0] + pair[1]) * 0.5f32.sqrt()).collect();
            for (power, sum) in power.iter_mut().zip(&sums) {
                *power += sum.norm_sqr() / view.len() as f32;
            }
            *values = sums.drain(..).step_by(2).collect();
        }
        let in_steps = |samples: f64| (samples / step as f64) as usize;
        let beat =
            beat::likeliest(&power, view.len(), in_steps(intervals.start)..in_steps(intervals.end));
        let found = Sighting { beat, steps: Steps { samples: samples.clone(), step } };
        let least = best.as_ref().map_or(0.0, |best| best.beat.evidence).max(chance(&found.steps));
        if found.beat.pulses.len() >= FEWEST && found.beat.evidence > least {
            best = Some(found);
        }
        step *= 2;
        if step as f64 > 1.4 * steps.end {
            break;
        }
    }
    best
}

/// The pulses of a sighting, of which the faint have the length and band of their mean.
fn outline(scene: &Scene, view: &View, sighting: &Sighting, frequency: f64) -> Vec<Region> {
    let (step, middles) = (sighting.steps.step, sighting.middles());
    let weight = (middles.clone().count() * view.len()) as f64;
    let intervals = middles.clone().zip(middles.clone().skip(1)).map(|(first, next)| next - first);
    let side = (intervals.fold(f64::MAX, f64::min) / (2 * step) as f64).clamp(1.0, 32.0) as usize;
    let near = |middle: f64| Extent::around(middle, (2 * side * step) as f64).samples(scene.len());
    let level = Contour::level(frequency);
    let envelopes: Vec<_> =
        middles.clone().map(|middle| scene.envelope(view, &level, near(middle), step)).collect();
    let envelope = mean(&envelopes);
    let noise = f64::from(super::quantile(&mut envelope.clone(), 0.2)).max(1.0);
    let run = Profile { power: &envelope, weight, noise }.run(side - 1..side + 1);
    let offset = |index: usize| (index as f64 - side as f64) * step as f64;
    let time = |middle: f64| {
        Extent::new(
            middle + offset(run.start.min(side - 1)),
            middle + offset(run.end.max(side + 1)),
        )
    };

    let size = (2.0 * time(0.0).width()).clamp(16.0, 4096.0) as usize;
    let size = size.next_power_of_two();
    let spectrum = |middle: f64| scene.spectrum(view, time(middle).samples(scene.len()), size);
    let spectra: Vec<_> = middles.clone().map(spectrum).collect();
    let spectrum = mean(&spectra);
    let profile =
        Profile { power: &spectrum, weight: weight * time(0.0).width() / size as f64, noise: 1.0 };
    let (band, peak, _) = profile.band(Extent::around(frequency, 0.5 / step as f64));
    let pulse = |(middle, spectrum): (f64, Vec<f32>)| {
        let mean = Region::boxed(scene, time(middle), band, peak, mean_in(&spectrum, band));
        let own = (mean.energy() > CLEAR).then(|| outline_box(scene, view, mean.time, band, 1.0));
        own.filter(|own| near(middle).len() as f64 > own.time.width() && own.time.holds(middle))
            .unwrap_or(mean)
    };
    middles.zip(spectra).map(pulse).collect()
}

/// The mean of some rows, as long as the first. One at the scene's end may be shorter.
fn mean(rows: &[Vec<f32>]) -> Vec<f32> {
    let mut totals = rows[0].clone();
    for row in &rows[1..] {
        totals.iter_mut().zip(row).for_each(|(total, power)| *total += power);
    }
    let share = (1.0 / rows.len() as f64) as f32;
    totals.iter().map(|total| total * share).collect()
}
