//! What an array heard of a piece: which channels, with what delays, and from where.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};

use super::geometry::{Component, Geometry};
use super::piece::{Extent, Hearing, Region};
use super::scene::{Excerpt, Scene, View, narrow};
use super::tracks::strongest;

/// A channel hears a sound if noise would match it as well only once in `exp` of this.
const HEARD: f64 = 7.0;
/// The most frequencies from which a bearing is found.
const COMPONENTS: usize = 192;

/// The channels of a scene.
pub(super) struct Array {
    /// In samples.
    pub geometry: Option<Geometry>,
    /// The greatest delay between two channels, in samples.
    pub reach: f64,
    /// The frequency of the bottom of the band, in widths of the band.
    pub bottom: f64,
}

impl Array {
    /// Measures a region that was found in a view, and takes it out of the scene wherever it lies.
    /// The region's time grows to run from the first arrival to the end of the last.
    pub fn take(&self, scene: &mut Scene, view: &View, region: &mut Region) -> Hearing {
        let channels = scene.channels;
        if channels == 1 {
            scene.erase(0, region, Extent::ZERO);
            return Hearing { only: Some(0), power: region.power, ..Hearing::default() };
        }
        let powers: Vec<f32> =
            (0..channels).map(|channel| mean_power(scene, channel, region)).collect();
        let loudest =
            if view.len() == 1 && view.start < channels { view.start } else { strongest(&powers) };
        let excess = |power: f32| f64::from(power - 1.0) * region.cells().sqrt();
        let reference = if view.start >= channels && excess(powers[loudest]) < 20.0 {
            view.start
        } else {
            loudest
        };
        let template = scene.extract(reference, region, Extent::ZERO);
        let delays = self.delays(scene, &template, region, reference);

        let others = (0..channels).filter(|&channel| channel != loudest);
        let elsewhere = others.clone().map(|channel| excess(powers[channel])).sum::<f64>()
            / ((channels - 1) as f64).sqrt();
        let alone = view.end <= channels
            && others.clone().all(|channel| delays[channel].is_none())
            && elsewhere < 3.5
            && excess(powers[loudest]) > 5.0;
        let arrivals = delays
            .iter()
            .flatten()
            .fold(Extent::ZERO, |all, &delay| all.union(Extent::around(delay, 0.0)));
        let geometry = self.geometry.as_ref().filter(|_| !alone);
        let bearing =
            geometry.and_then(|geometry| geometry.bearing(&self.components(scene, region)));
        for signal in 0..scene.signals.len() {
            match delays.get(signal) {
                Some(&Some(delay)) => scene.erase(
                    signal,
                    region,
                    Extent::around(delay, 0.0).union(blur(delay, region)),
                ),
                Some(None) if alone && signal != loudest => {}
                _ => scene.erase(signal, region, arrivals),
            }
        }
        if reference < channels && view.len() == 1 {
            region.time =
                Extent::new(region.time.low + arrivals.low, region.time.high + arrivals.high);
        }

        let mean = powers.iter().sum::<f32>() / channels as f32;
        let first = delays.iter().flatten().copied().fold(f64::MAX, f64::min);
        Hearing {
            only: alone.then_some(loudest),
            power: f64::from(if alone || view.end <= channels && view.len() == 1 {
                powers[loudest]
            } else {
                mean
            }),
            delays: delays.iter().map(|delay| delay.map(|delay| delay - first)).collect(),
            bearing,
        }
    }

    /// Where each channel matches the template best, if it matches at all. One correlation a channel.
    fn delays(
        &self,
        scene: &Scene,
        template: &Excerpt,
        region: &Region,
        reference: usize,
    ) -> Vec<Option<f64>> {
        let reach = self.reach.ceil() as usize + 1;
        let size = (template.samples.len() + 2 * reach).next_power_of_two();
        let transform = scene.transform(size);
        let mut spectrum = template.samples.clone();
        spectrum.resize(size, Complex32::ZERO);
        let scale =
            (spectrum.iter().map(Complex32::norm_sqr).sum::<f32>().sqrt() * size as f32).recip();
        transform.forward.process(&mut spectrum);
        let threshold = HEARD + (2.0 * self.reach * region.band().width()).max(1.0).ln();

        let delay = |channel: usize| {
            let mut cross = vec![Complex32::ZERO; size];
            let samples = &scene.signals[channel][template.start.saturating_sub(reach)..];
            cross[reach.saturating_sub(template.start)..]
                .iter_mut()
                .zip(samples)
                .for_each(|(to, from)| *to = *from);
            transform.forward.process(&mut cross);
            cross
                .iter_mut()
                .zip(&spectrum)
                .for_each(|(bin, template)| *bin *= template.conj() * scale);
            let mut matches = cross.clone();
            transform.inverse.process(&mut matches);
            // Of matches that are about as good, as a tone's are at every delay, take the nearest.
            let merit = |(lag, value): (usize, &Complex32)| {
                let distance = (lag.abs_diff(reach) as f32 / reach as f32).sqrt();
                value.norm_sqr().sqrt() * (1.0 - 0.1 * distance) - 2.0 * distance
            };
            let best =
                strongest(&matches[..=2 * reach].iter().enumerate().map(merit).collect::<Vec<_>>());
            (f64::from(matches[best].norm_sqr()) > threshold)
                .then(|| self.refine(&cross, best as f64, reach as f64))
        };
        (0..scene.channels)
            .map(|channel| if channel == reference { Some(0.0) } else { delay(channel) })
            .collect()
    }

    /// The delay within a sample of `lag - zero`, from a cross-spectrum: first the peak of the
    /// correlation's envelope, then the nearest crest of its carrier.
    fn refine(&self, cross: &[Complex32], mut lag: f64, zero: f64) -> f64 {
        let size = cross.len();
        let frequency = |bin: usize| (bin ^ (size / 2)) as f64 / size as f64 - 0.5;
        let at = |lag: f64| -> Complex32 {
            let (turn, mut phase) =
                (Complex64::cis(TAU * lag / size as f64), Complex64::cis(-TAU * lag / 2.0));
            let rising = cross[size / 2..].iter().chain(&cross[..size / 2]);
            rising.fold(Complex32::ZERO, |sum, bin| {
                let term = bin * narrow(phase);
                phase *= turn;
                sum + term
            })
        };
        let [before, here, after] =
            [-0.5, 0.0, 0.5].map(|offset| f64::from(at(lag + offset).norm()));
        if before + after < 1.999 * here {
            lag += (0.25 * (before - after) / (before - 2.0 * here + after)).clamp(-0.75, 0.75);
        }
        let weights = cross.iter().map(|bin| f64::from(bin.norm_sqr()));
        let centroid =
            weights.clone().enumerate().map(|(bin, weight)| frequency(bin) * weight).sum::<f64>()
                / weights.sum::<f64>();
        let (shift, delay) = (self.bottom + 0.5, lag - zero);
        // Complex samples that were not placed on their carrier say nothing by their phase.
        if self.bottom < 0.0 {
            return delay;
        }
        let cycles = f64::from(at(lag).arg()) / TAU + shift * delay;
        delay - (cycles - cycles.round()) / (shift + centroid).max(1.0 / size as f64)
    }

    /// The strongest frequencies of a region, on every channel.
    fn components(&self, scene: &Scene, region: &Region) -> Vec<Component> {
        let anywhere = Extent::ZERO.widened(self.reach);
        let mut spectra: Vec<_> = (0..scene.channels)
            .map(|channel| scene.extract(channel, region, anywhere).samples)
            .collect();
        let size = spectra[0].len().next_power_of_two();
        let mut power = vec![0.0; size];
        for spectrum in &mut spectra {
            spectrum.resize(size, Complex32::ZERO);
            scene.transform(size).forward.process(spectrum);
            power.iter_mut().zip(spectrum).for_each(|(power, bin)| *power += bin.norm_sqr());
        }
        let mut bins: Vec<usize> = (0..size).collect();
        bins.sort_by(|&a, &b| power[b].total_cmp(&power[a]));
        let floor = 1e-2 * power[bins[0]];
        let component = |bin: usize| Component {
            frequency: self.bottom + (bin ^ (size / 2)) as f64 / size as f64,
            channels: spectra.iter().map(|spectrum| spectrum[bin]).collect(),
        };
        bins.into_iter()
            .take(COMPONENTS)
            .take_while(|&bin| power[bin] >= floor)
            .map(component)
            .collect()
    }
}

/// A delay that is small beside the region may be wrong by as much, so the region is also taken
/// out where it was found.
fn blur(delay: f64, region: &Region) -> Extent {
    Extent::around(if delay.abs() < region.time.width() { 0.0 } else { delay }, 0.0)
}

/// The mean power of one signal over a region.
fn mean_power(scene: &Scene, signal: usize, region: &Region) -> f32 {
    let samples = region.time.samples(scene.len());
    let step = (region.width.recip().round() as usize).clamp(1, samples.len());
    let power = scene.envelope(&(signal..signal + 1), &region.contour, samples, step);
    power.iter().sum::<f32>() / power.len() as f32
}
