//! What an array heard of a sound: which channels, with what delays, and from where.

use echosift_learn::argmax;
use echosift_signal::{Component, DelayFinder, Interval, Region};
use num_complex::Complex32;

use crate::detect::auto::background::{Scene, View};

/// A channel hears a sound if noise would match it as well only once in `exp` of this.
const HEARD: f64 = 7.0;

pub struct Arrivals {
    /// The channel, if no other heard it.
    pub only: Option<usize>,
    /// For each channel that heard it, in samples after the time at which it was outlined.
    pub delays: Vec<Option<f64>>,
    /// Its strongest frequencies, if the geometry is known.
    pub components: Vec<Component>,
}

impl Arrivals {
    /// Measures a sound that was outlined in one view.
    pub fn measure(scene: &Scene, View { signals, .. }: &View, body: Region) -> Self {
        let (channels, bottom) = (scene.channels, scene.baseband.bottom);
        if channels == 1 {
            return Self { only: Some(0), delays: vec![Some(0.0)], components: Vec::new() };
        }
        let samples = body.time.widened(0.5 / body.band.width()).indices(scene.len());
        let reach = scene.reach.ceil() as usize + 1;
        let size = (samples.len() + 2 * reach).next_power_of_two();
        let ([forward, inverse], bins) =
            (scene.transforms.single(size), body.band.scaled(size as f64).indices(size));
        // The band of a signal's samples, with so many more on each side, and its energy.
        let spectrum = |signal: usize, margin: usize| {
            let mut values = vec![Complex32::ZERO; size];
            let held = samples.start.saturating_sub(margin)..scene.len().min(samples.end + margin);
            let place = &mut values[margin.saturating_sub(samples.start)..][..held.len()];
            place.copy_from_slice(&scene.signals[signal][held]);
            forward.process(&mut values);
            (0..bins.start).chain(bins.end..size).for_each(|bin| values[bin ^ (size / 2)] *= 0.0);
            (echosift_simd::sum_of_squares(bytemuck::cast_slice(&values)) / size as f64, values)
        };
        let (cells, lags) = (
            (samples.len() * bins.len()) as f64 / size as f64,
            2.0 * scene.reach * body.band.width(),
        );
        // By how many standard deviations each channel's energy exceeds the noise's.
        let deflection =
            |channel| ((spectrum(channel, 0).0 - cells) / cells.max(1.0).sqrt()) as f32;
        let deflections: Vec<f32> = (0..channels).map(deflection).collect();
        let is_beam = signals.len() == 1 && signals.start >= channels;
        let loudest =
            if signals.len() == 1 && !is_beam { signals.start } else { argmax(&deflections) };
        let reference =
            if is_beam && deflections[loudest] < 20.0 { signals.start } else { loudest };

        // Complex samples that were not placed on their carrier say nothing by their phase.
        let carrier = (bottom >= 0.0).then_some(bottom + 0.5);
        let finder = DelayFinder::new(&spectrum(reference, 0).1, &**inverse, reach, carrier);
        let (least, mut delays, mut kept) = (HEARD + lags.max(1.0).ln(), Vec::new(), Vec::new());
        for channel in 0..channels {
            let (energy, spectrum) = spectrum(channel, reach);
            // A loud sound that the channels hear differently still matches somewhere by chance.
            let least =
                least.max((least * energy / cells.max(1.0)).min(0.2 * (energy - cells - lags)));
            delays.push(if channel == reference {
                Some(0.0)
            } else {
                finder.delay(&spectrum, least)
            });
            kept.extend(
                scene
                    .geometry
                    .iter()
                    .map(|_| bins.clone().map(|bin| spectrum[bin ^ (size / 2)]).collect()),
            );
        }

        let elsewhere = (deflections.iter().sum::<f32>() - deflections[loudest])
            / (channels as f32 - 1.0).sqrt();
        let alone = reference == loudest && deflections[loudest] > 5.0 && elsewhere < 3.5;
        let only = (alone && delays.iter().flatten().count() == 1).then_some(loudest);
        let frequency = |bin: usize| bottom + (bins.start + bin) as f64 / size as f64;
        Self {
            only,
            delays,
            components: only.map_or_else(|| Component::strongest(&kept, frequency), |_| Vec::new()),
        }
    }

    /// From a time's start at the first channel to its end at the last.
    pub fn spread(&self, time: Interval) -> Interval {
        self.delays.iter().flatten().fold(time, |all, &delay| all.hull(time.shifted(delay)))
    }

    /// Takes the sound out of every signal, at the time when it arrived there.
    pub fn erase(&self, scene: &mut Scene, Region { time, band }: Region) {
        let (channels, others) = scene.signals.split_at_mut(scene.channels);
        for (channel, delay) in channels.chunks_mut(1).zip(&self.delays) {
            let time = match *delay {
                // A delay that is small beside the sound may be wrong by as much.
                Some(delay) if delay.abs() < time.width() => time.hull(time.shifted(delay)),
                Some(delay) => time.shifted(delay),
                None => self.spread(time),
            };
            scene.transforms.erase(channel, Region { time, band });
        }
        scene
            .transforms
            .erase(others, Region { time: self.spread(time).widened(scene.ringing), band });
    }
}
