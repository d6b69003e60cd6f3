//! A tonal sound with its harmonics, which are sought along multiples of its contour.

use super::law::Law;
use super::piece::{Contour, Extent, Region, Role};
use super::scan::Lens;
use super::scene::{Resolution, Scene, View};
use super::tracks::{Seed, Tracer};

/// The region may be any of the first so many harmonics.
const DEEPEST: usize = 3;
const HIGHEST: usize = 12;
/// The surprise that the first other harmonic needs, and that each further one does.
const FIRST: f64 = 7.0;
const FURTHER: f64 = 3.5;
/// A region under this power is traced again, and the new trace must gain this much energy.
const FAINT: f64 = 100.0;
const GAIN: f64 = 5.0;
/// The weight of each harmonic in the search for a pitch.
const COMB: [f32; 4] = [1.0, 0.7, 0.45, 0.3];

/// A tonal sound: the harmonic by which it was found, and the others, each with its surprise.
pub(super) struct Voice {
    region: Region,
    others: Vec<(Region, f64)>,
}

impl Voice {
    /// The sound that a region is a part of. A faint one is traced again along all its harmonics at
    /// once, since the clearest sighting of a call is often only the level part of one.
    pub fn of<'a>(
        scene: &Scene,
        lenses: impl Iterator<Item = &'a Lens>,
        view: &View,
        region: Region,
        bottom: f64,
    ) -> Self {
        let (middle, length) = (region.time.middle(), region.time.width());
        let octave = bottom + 2.0 * region.contour.at(middle);
        let retrace =
            is_tonal(&region, bottom) && region.power < FAINT && Extent::UNIT.holds(octave);
        let suits = |lens: &&Lens| {
            let size = lens.resolution.size as f64;
            retrace
                && size >= 32.0
                && size <= length
                && (0.2..=2.5).contains(&(size * region.width))
        };
        let through = |lens: &Lens| {
            let Resolution { size, .. } = lens.resolution;
            let frame = ((middle / (size / 2) as f64 - 0.5) as usize)
                .min(lens.resolution.frames(scene.len()) - 1);
            let seed = Seed {
                frame,
                bin: ((octave * size as f64).round() as usize).min(size - 1),
                power: 0.0,
            };
            let track = Tracer::shaped(scene, lens, &|power| comb(power, bottom)).trace(&seed);
            let contour = scaled(&track.contour(&lens.resolution), 0.5, bottom);
            let (time, width) = (lens.resolution.time(track.frames()), 2.0 / size as f64);
            let power = scene.envelope(view, &contour, time.samples(scene.len()), size / 2);
            let power = echosift_simd::sum(&power) / power.len().max(1) as f64;
            let region = Region { time, contour, width, power, grain: size, ..region };
            Self { others: partials(scene, view, &region, bottom), region }
        };
        let covers = |voice: &Self| {
            !voice.others.is_empty() && -voice.region.time.gap(region.time) > 0.6 * length
        };
        let retraced: Vec<Self> = lenses.filter(suits).map(through).filter(covers).collect();
        let plain = Self { others: partials(scene, view, &region, bottom), region };
        retraced.into_iter().fold(plain, |best, voice| {
            if voice.merit() > best.merit() + GAIN { voice } else { best }
        })
    }

    pub fn parts(self) -> Vec<(Region, Role)> {
        let other = |(after, (region, surprise))| (region, Role::Harmonic { after, surprise });
        std::iter::once((self.region, Role::Alone))
            .chain((1..).zip(self.others).map(other))
            .collect()
    }

    /// Its energy, less what the choice of a path through noise would gain.
    fn merit(&self) -> f64 {
        let energy: f64 =
            self.others.iter().map(|(other, _)| other.energy() - 0.3 * other.cells()).sum();
        self.region.energy() + energy - 2.0 * self.region.cells()
    }
}

/// Turns a spectrum into the power of the harmonics of a pitch, by the bin of the second. It has the
/// mean and the variance of one bin's power in noise.
fn comb(power: &mut [f32], bottom: f64) {
    let (spectrum, offset) = (power.to_vec(), bottom as f32 * power.len() as f32);
    for (bin, power) in power.iter_mut().enumerate() {
        let (mut excess, mut variance) = (0.0, 0.0);
        for (number, weight) in (1u8..).zip(COMB) {
            let place = (offset + bin as f32) * f32::from(number) / 2.0 - offset;
            if let Some(own) = spectrum.get((place + 0.5) as usize).filter(|_| place > -0.5) {
                excess += weight * (own - 1.0);
                variance += weight * weight;
            }
        }
        *power = (1.0 + excess / f32::sqrt(variance)).max(0.0);
    }
}

fn is_tonal(region: &Region, bottom: f64) -> bool {
    region.width < 0.25 * (bottom + region.contour.during(region.time).low)
        && (region.is_track() || region.cells() < 16.0)
}

/// A multiple of a contour's frequencies.
fn scaled(contour: &Contour, ratio: f64, bottom: f64) -> Contour {
    let frequencies = contour.frequencies.iter().map(|own| (bottom + own) * ratio - bottom);
    Contour { frequencies: frequencies.collect(), ..*contour }
}

/// The harmonics that were heard, each with its surprise. `bottom` is the frequency of the bottom of
/// the band, in widths of the band.
fn partials(scene: &Scene, view: &View, region: &Region, bottom: f64) -> Vec<(Region, f64)> {
    let passed = region.contour.during(region.time);
    let pitch = bottom + passed.low;
    if !is_tonal(region, bottom) {
        return Vec::new();
    }
    let bends = passed.width() > region.width;
    let family = |own: usize| {
        let (mut heard, mut missed) = (Vec::new(), 0);
        // From the region outwards, so that a gap ends the search.
        for number in (1..own).rev().chain(own + 1..=HIGHEST) {
            let (ratio, spacing) = (number as f64 / own as f64, 1.0 / own as f64);
            let least = if heard.is_empty() { FIRST } else { FURTHER };
            match listen(scene, view, region, bottom, ratio, spacing, least) {
                Some(partial) => {
                    heard.push(partial);
                    missed = 0;
                }
                None => missed += usize::from(number > own),
            }
            // Steady tones keep a ratio by chance, so they must be an octave apart.
            if missed > usize::from(bends) || (!bends && heard.is_empty()) {
                break;
            }
        }
        heard
    };
    let total = |heard: &Vec<(Region, f64)>| {
        heard.iter().map(|(_, surprise)| surprise - FURTHER).sum::<f64>()
    };
    let families = (1..=if bends { DEEPEST } else { 2 })
        .filter(|&own| region.width < 0.25 * pitch / own as f64)
        .map(family);
    families.rev().max_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or_default()
}

/// The sound at a multiple of a region's frequency, if it stands out of what lies on both sides.
fn listen(
    scene: &Scene,
    view: &View,
    region: &Region,
    bottom: f64,
    ratio: f64,
    spacing: f64,
    least: f64,
) -> Option<(Region, f64)> {
    let scaled = |ratio: f64| scaled(&region.contour, ratio, bottom);
    let within = |contour: &Contour| Extent::UNIT.holds(contour.during(region.time).middle());
    let contour = Some(scaled(ratio)).filter(within)?;
    // An error in the contour grows with the multiple.
    let width = region.width * (ratio / 2.0).max(1.0);
    let samples = region.time.samples(scene.len());
    let step = (width.recip() as usize).min(samples.len() / 4).max(1);
    let heard = |contour: &Contour| {
        let mut power = scene.envelope(view, contour, samples.clone(), step);
        // A harmonic lasts, unlike a click or another sound that crosses it.
        let most = 3.0 * super::quantile(&mut power, 0.35).max(1.5);
        (
            power.iter().map(|&power| f64::from(power.min(most))).sum::<f64>() / power.len() as f64,
            power.len(),
        )
    };
    let (power, cells) = heard(&contour);
    let law = Law::of_samples(cells * view.len());
    if law.surprise(power) < least {
        return None;
    }
    let offset =
        (0.5 * spacing).min(2.5 * width / (bottom + region.contour.at(region.time.middle())));
    let sides = [-offset, offset].map(|side| scaled(ratio + side));
    let sides = sides.map(|side| if within(&side) { heard(&side).0 } else { 1.0 });
    let between = sides[0].midpoint(sides[1]).max(0.8 * sides[0].max(sides[1])).max(1.0);
    let surprise = law.surprise(power / between);
    let peak = contour.at(region.time.middle());
    let power = 1.0 + (power - 1.0) / (width * step as f64).max(1.0);
    (surprise >= least)
        .then(|| (Region { contour, width, peak, power, ..region.clone() }, surprise))
}
