//! The default detector: sounds of any shape against the running background, at a set false alarm
//! rate. docs/detector.md describes it.
//!
//! Each tile goes through these steps:
//!
//! 1. [`whiten`] each channel against its [`background`], into a [`scene`] of unit white noise;
//! 2. [`scan`] it for [`boxes`] and [`tracks`], whose results the [`budget`] puts on one scale;
//! 3. in [`pursuit`], [`outline`] the clearest result, find the rest of its [`voice`] or its
//!    [`pulses`], and take them out, until no result is left;
//! 4. [`link`] the pieces into sounds, and [`rank`] those.

mod array;
mod background;
mod beat;
mod boxes;
mod budget;
mod geometry;
mod kinship;
mod lattice;
mod law;
mod link;
mod outline;
mod piece;
mod plan;
mod pulses;
mod pursuit;
mod rank;
mod ridge;
mod scan;
mod scene;
mod sound;
mod taken;
mod tone;
mod tracks;
mod trains;
mod voice;
mod whiten;

use std::f64::consts::LN_10;
use std::ops::Range;

use echosift_io::{Channel, Event};
use num_complex::Complex32;
use rayon::prelude::*;

use self::array::Array;
use self::budget::Budget;
use self::geometry::Geometry;
use self::link::Linker;
use self::piece::{Extent, Piece};
use self::plan::Plan;
use self::scene::Scene;
use self::sound::Sound;
use self::whiten::{Record, Ringing, Whitener};
use super::{DetectOptions, Detector, Format, Tile, Tiling};
use crate::{Result, Span};

/// A record of at most so many frames is one trial, whatever its rate, and counts as 1/250 hour.
const SHORT_RECORD: usize = 1024;
const SHORT_RECORDS_PER_HOUR: f64 = 250.0;
/// Fewer frames than this hold no background to judge a sound by, and so no event.
const SHORTEST_RECORD: usize = 64;
/// Up to so many baseband samples a second, over all signals, every octave of windows is searched.
const FEW_SAMPLES: f64 = 8200.0;
/// The greatest delay between channels whose positions are unknown, in seconds.
const UNKNOWN_APERTURE: f64 = 0.05;
/// The longest sound that fills the whole band, in seconds, unless `--duration` asks for more.
const LONGEST_BROADBAND: f64 = 4.0;

/// A sound is dropped if its length misses those asked for by this factor; by less, it loses score.
const MOST_MISFIT: f64 = 2.0;

/// The value below which a share of the values lie. Reorders them.
fn quantile(values: &mut [f32], share: f64) -> f32 {
    *values.select_nth_unstable_by((share * values.len() as f64) as usize, f32::total_cmp).1
}

/// The detector of [`Method::Auto`](super::Method::Auto).
pub(super) struct Auto {
    plan: Plan,
    duration: Option<Span>,
    false_alarms_per_hour: f64,
    geometry: Option<Geometry>,
}

/// How a tile's baseband lies in the stream.
struct Baseband {
    /// The length of the whitening transform, and the bins that are kept.
    size: usize,
    bins: Range<usize>,
    /// The samples of the stream's baseband that make the scene.
    samples: Range<isize>,
    /// Samples a second, which is also the width of the band.
    rate: f64,
    bottom_hz: f64,
    /// The channel of the tile behind each of the scene.
    live: Vec<usize>,
    /// The frames behind the background's spectrum.
    background_frames: usize,
    ringing: Ringing,
}

impl Baseband {
    /// Samples for each frame of the stream.
    fn ratio(&self) -> f64 {
        self.bins.len() as f64 / self.size as f64
    }

    /// The scene's time at a frame's start.
    fn time(&self, frame: f64) -> f64 {
        (frame - 0.5) * self.ratio() + 0.5 - self.samples.start as f64
    }

    fn frame(&self, time: f64) -> f64 {
        (time + self.samples.start as f64 - 0.5) / self.ratio() + 0.5
    }
}

impl Auto {
    pub fn new(options: &DetectOptions, format: Format) -> Result<Self> {
        let all: Vec<usize> = (1..=format.channels).collect();
        let numbers = if options.channels.is_empty() { &all } else { &options.channels };
        let geometry =
            options.array.as_deref().map(|path| Geometry::read(path, numbers, options.sound_speed));
        Ok(Self {
            plan: Plan::new(options, format)?,
            duration: options.duration,
            false_alarms_per_hour: options.false_alarms_per_hour,
            geometry: geometry.transpose()?,
        })
    }

    fn longest_broadband(&self) -> usize {
        let seconds = self.duration.map_or(0.0, |asked| 1.25 * asked.high).max(LONGEST_BROADBAND);
        ((seconds * self.plan.format.rate) as usize).max(512).min(self.plan.longest)
    }

    /// The channels that are not constant, whitened over the core and as far around it as its sounds reach.
    fn whiten(&self, tile: &Tile<'_>) -> Option<(Scene, Baseband)> {
        let (plan, first) = (&self.plan, tile.first_frame as usize);
        let size = plan.whitening_size(tile.audio.frames());
        let bins = plan.bins(size);
        let bin_hz = plan.format.rate / size as f64;
        let longest_window: usize = 1 << bins.len().ilog2();
        let frames = first + tile.core.start.saturating_sub(plan.longest / 2)
            ..first + tile.audio.frames().min(tile.core.end + plan.longest);
        let sample = |frame: usize| (frame as u128 * bins.len() as u128 / size as u128) as usize;
        // Frames of every window then fall at fixed places in the stream.
        let origin = sample(frames.start) / longest_window * longest_window;
        let end = sample(frames.end).next_multiple_of(longest_window) + longest_window;
        let samples = origin as isize - longest_window as isize..end as isize;

        let whitener = Whitener::new(
            size,
            plan.format.complex,
            bins.clone(),
            plan.longest,
            self.longest_broadband(),
        );
        let whiten = |(channel, values): (usize, &Vec<f32>)| {
            Some((channel, whitener.whiten(Record { values, first }, samples.clone())?))
        };
        let (live, whitened): (Vec<_>, Vec<_>) =
            tile.audio.channels.par_iter().enumerate().filter_map(whiten).unzip();
        let background_frames = whitened.iter().map(|channel| channel.frames).min()?;
        let (channels, ringing): (Vec<_>, Vec<_>) =
            whitened.into_iter().map(|channel| (channel.samples, channel.ringing)).unzip();
        let baseband = Baseband {
            rate: bins.len() as f64 * bin_hz,
            bottom_hz: plan.lowest_hz() + bins.start as f64 * bin_hz,
            background_frames,
            ringing: ringing.into_iter().reduce(|worst, other| worst.or(&other))?,
            size,
            bins,
            samples,
            live,
        };
        let held =
            Extent::new(baseband.time(frames.start as f64), baseband.time(frames.end as f64));
        Some((Scene::new(channels, held, origin, longest_window), baseband))
    }

    /// Adds the plain sum of the channels, and the beams of a known array. Channels may share their
    /// noise, so each beam is whitened in its turn.
    fn add_beams(&self, scene: &mut Scene, baseband: &Baseband, array: &Array) {
        let mut sum = vec![Complex32::ZERO; scene.len()];
        for channel in &scene.signals {
            sum.iter_mut().zip(channel).for_each(|(sum, sample)| *sum += sample);
        }
        let steered =
            array.geometry.iter().flat_map(|geometry| geometry.beams(scene, array.bottom));
        let beams: Vec<_> = std::iter::once(sum).chain(steered).collect();
        let (size, held) = (baseband.bins.len(), scene.held.samples(scene.len()));
        let in_samples = |frames: usize| (frames as f64 * baseband.ratio()) as usize;
        let whitener = Whitener::new(
            size,
            true,
            0..size,
            in_samples(self.plan.longest),
            in_samples(self.longest_broadband()),
        );
        let whiten = |beam: Vec<Complex32>| {
            let first = held.start.saturating_add_signed(baseband.samples.start);
            let record = Record { values: bytemuck::cast_slice(&beam[held.clone()]), first };
            Some(whitener.whiten(record, baseband.samples.clone())?.samples)
        };
        scene.signals.par_extend(beams.into_par_iter().filter_map(whiten));
    }

    fn budget(&self, tile: &Tile<'_>, scene: &Scene, baseband: &Baseband) -> Budget {
        let short = tile.audio.frames() <= SHORT_RECORD;
        let every_octave = baseband.rate * scene.signals.len() as f64 <= FEW_SAMPLES || short;
        let duration = self
            .duration
            .map(|asked| Extent::new(asked.low * baseband.rate, asked.high * baseband.rate));
        let longest = (self.plan.longest as f64 * baseband.ratio()).min(scene.held.width() / 2.0);
        let samples_per_hour = if short {
            scene.held.width() * SHORT_RECORDS_PER_HOUR
        } else {
            3600.0 * baseband.rate
        };
        Budget {
            // Past one event in a hundred samples, every cell would be a hit.
            threshold: -self.false_alarms_per_hour.min(samples_per_hour / 100.0).ln(),
            longest: duration.map_or(longest, |asked| longest.min(2.0 * asked.high)) as usize,
            windows: plan::windows(scene.longest_window, every_octave),
            samples_per_hour,
            duration,
            most_hits: (scene.len() / 4096).max(256),
            every_octave,
            longest_sound: self.plan.longest as f64 * baseband.ratio(),
            rate: baseband.rate,
            background_cells: (baseband.background_frames, baseband.bins.len()),
        }
    }

    /// A sound's event, if the tile owns it and it is what was asked for.
    fn event(
        &self,
        tile: &Tile<'_>,
        scene: &Scene,
        baseband: &Baseband,
        sound: &Sound,
        main: &Piece,
    ) -> Option<Event> {
        let frames = tile.audio.frames() as f64;
        let frame = |time: f64| (baseband.frame(time) - tile.first_frame as f64).round();
        let (start, end) =
            (frame(sound.time.low).clamp(0.0, frames - 1.0), frame(sound.time.high).min(frames));
        let (start_s, end_s) = (start / tile.audio.rate, end.max(start + 1.0) / tile.audio.rate);
        let misfit = self.duration.map_or(1.0, |asked| {
            (asked.low / (end_s - start_s)).max((end_s - start_s) / asked.high)
        });
        let asked = self.plan.band;
        let hz = |frequency: f64| {
            (baseband.bottom_hz + frequency * baseband.rate).clamp(asked.low, asked.high)
        };
        let (low_hz, high_hz) = (hz(sound.band.low), hz(sound.band.high));
        if !tile.core.contains(&(start as usize)) || misfit > MOST_MISFIT || low_hz >= high_hz {
            return None;
        }
        let surprise = rank::rank(scene, sound, main);
        let surprise = surprise.min(surprise / misfit.max(1.0).powi(2));
        let only = main.hearing.only.filter(|_| !sound.shared);
        let mut delays_s = Vec::new();
        if only.is_none() && main.hearing.delays.iter().flatten().count() > 1 {
            delays_s.resize(tile.audio.channels.len(), None);
            for (&channel, delay) in baseband.live.iter().zip(&main.hearing.delays) {
                delays_s[channel] = delay.map(|delay| delay / baseband.rate);
            }
        }
        let cells = (sound.time.width() * sound.band.width()).max(1.0);
        Some(Event {
            channel: only.map_or(Channel::All, |signal| Channel::Number(baseband.live[signal] + 1)),
            start_s,
            end_s,
            low_hz: Some(low_hz),
            high_hz: Some(high_hz),
            score: Some(surprise / LN_10),
            peak_hz: Some(hz(main.region.peak).clamp(low_hz, high_hz)),
            snr_db: Some(10.0 * (sound.energy / cells).max(1e-3).log10()),
            bearing_deg: main.hearing.bearing,
            delays_s,
            ..Event::default()
        })
    }
}

impl Detector for Auto {
    fn tiling(&self) -> Tiling {
        self.plan.tiling()
    }

    fn columns(&self) -> Vec<&'static str> {
        let array = self.plan.format.channels > 1;
        let columns = [
            ("peak_hz", true),
            ("snr_db", true),
            ("bearing_deg", self.geometry.is_some()),
            ("delays_s", array),
        ];
        columns.into_iter().filter_map(|(name, filled)| filled.then_some(name)).collect()
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        if tile.audio.frames() < SHORTEST_RECORD {
            return Ok(Vec::new());
        }
        let Some((mut scene, baseband)) = self.whiten(tile) else { return Ok(Vec::new()) };
        let geometry =
            self.geometry.as_ref().map(|geometry| geometry.select(&baseband.live, baseband.rate));
        let reach = geometry
            .as_ref()
            .map_or(UNKNOWN_APERTURE * baseband.rate, |geometry| 1.1 * geometry.aperture());
        let longest = self.plan.longest as f64 * baseband.ratio();
        let bottom = baseband.bottom_hz / baseband.rate;
        let array = Array {
            geometry,
            reach: reach.min(scene.held.width() / 4.0).min(longest / 2.0),
            bottom,
        };
        if scene.channels > 1 {
            self.add_beams(&mut scene, &baseband, &array);
        }
        let budget = self.budget(tile, &scene, &baseband);
        let pieces = pursuit::pursue(&mut scene, &budget, &array);
        let linker =
            Linker { longest, duration: budget.duration, ringing: &baseband.ringing, bottom };
        scene.restore();
        let event = |sound: &Sound| self.event(tile, &scene, &baseband, sound, &pieces[sound.main]);
        Ok(linker.link(&pieces).iter().filter_map(event).collect())
    }
}
