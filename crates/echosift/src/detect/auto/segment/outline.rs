//! The edges of a sound, from a part of it: in frequency and in time by turns.

use echosift_learn::argmax;
use echosift_signal::{Interval, Region, fit_pulse};
use echosift_simd::prelude::*;

use super::edges::{Edges, Profile, Valley};
use crate::detect::auto::background::{Resolution, Scene, View};
use crate::detect::auto::parameters::*;

/// The most values in a profile along time, and across frequency.
const VALUES: [usize; 2] = [112, 64];
const WHOLE_BAND: Interval = Interval { low: 0.0, high: 1.0 };

#[derive(Default)]
pub struct Outline {
    /// The sound proper, and the same with its skirts and reverberation.
    pub body: Region,
    pub footprint: Region,
    /// Whether a valley parts it from what comes before, and after.
    pub valleys: [bool; 2],
    /// Over the background's power in one cell.
    pub energy: f64,
    /// The frequency at which it stands highest.
    pub peak: f64,
    /// Its power at the ends of the band searched, weighed, over its mean power.
    pub spill: f64,
    /// The band in which something else is loudest during it, and the log-likelihood ratio of that.
    pub beside: (Interval, f64),
}

pub struct Outliner<'a> {
    pub scene: &'a Scene<'a>,
    pub view: &'a View,
    pub seed: Region,
}

/// The mean of each `group` of values.
fn means(values: &[f32], group: usize) -> Vec<f32> {
    let mut means = vec![0.0; values.len().div_ceil(group)];
    dispatch!(Level::new(), simd => for (mean, group) in means.iter_mut().zip(values.chunks(group)) {
        let sum = if group.len() < 8 { group.iter().sum() } else { vector::sum(simd, group) };
        *mean = sum / group.len() as f32;
    });
    means
}

impl Outliner<'_> {
    /// `track` runs through the seed.
    pub fn outline(&self, track: Option<Region>) -> Outline {
        let body = track.map_or(self.seed, |track| track.hull(self.seed));
        let mut outline = Outline { body, footprint: body, ..Outline::default() };
        let mut least = track.map(|track| track.band);
        let mut power = self.across(&mut outline, least);
        for _ in 0..2 {
            let (time, band) = (outline.body.time, outline.footprint.band);
            self.along(&mut outline, &power, track.map(|track| track.time));
            // A track that ran on into the next sound says nothing of this one's band.
            least = least.filter(|_| outline.body.time.overlap(time) > 0.7 * time.width());
            power = self.across(&mut outline, least);
            let now = outline.footprint.band;
            if now.hull(band).width() < 1.1 * band.width() && now.width() > 0.5 * band.width() {
                break;
            }
        }
        self.measure(&mut outline, &power);
        outline
    }

    /// Sharpens the ends of a faint pulse, if one steady frequency explains most of it.
    pub fn sharpen(&self, outline: &mut Outline) {
        let (scene, energy) = (self.scene, outline.energy * self.view.signals.len() as f64);
        let signals = &scene.signals[self.view.signals.clone()];
        if outline.body.cells() <= 12.0
            && energy <= 1000.0
            && let Some((time, explained)) =
                fit_pulse(signals, scene.held, outline.body.time, outline.peak)
            && explained > 0.6 * energy
        {
            (outline.body.time, outline.footprint.time) = (time, outline.footprint.time.hull(time));
        }
    }

    /// Finds the band, which holds `least`, from the spectrum over the body's time, and returns that.
    /// It looks wider until the sound ends, and then closer until it has its edges.
    fn across(&self, outline: &mut Outline, least: Option<Interval>) -> Vec<f32> {
        let (power, seed) = (self.scene.periodogram(self.view, outline.body.time), self.seed.band);
        let (length, size) = (outline.body.time.width(), power.len() as f64);
        let look = |around: Interval, seed: Interval| {
            let bins = Resolution(power.len()).bins_in(around);
            let (group, start) = (bins.len().div_ceil(VALUES[1]), (bins.start as f64 - 0.5) / size);
            let (power, step) = (means(&power[bins], group), group as f64 / size);
            Profile { power, start, step, cells: self.cells(step * length), valley: None }
                .edges(seed)
        };
        let all = Interval::new(0.0, 1.0 - 1.0 / size);
        let margin = 4.0 * outline.body.band.width().max(2.0 / length);
        let mut around = outline.footprint.band.hull(seed).widened(margin).within(all);
        let Edges { mut body, mut footprint, mut summit, .. } = loop {
            let edges = look(around, seed);
            let Interval { low, high } = edges.footprint;
            if (low > around.low || around.low == 0.0)
                && (high < around.high || around.high == all.high)
            {
                break edges;
            }
            around = around.widened(2.0 * around.width()).within(all);
        };
        while body.width() < 6.0 * summit.width() && summit.width() > (1.0 / length).max(1.5 / size)
        {
            around = body.widened(body.width().max(2.0 * summit.width())).within(all);
            let closer = look(around, summit);
            footprint =
                if footprint.width() < around.width() { closer.footprint } else { footprint };
            (body, summit) = (closer.body, closer.summit);
        }
        let body = least.into_iter().fold(body, Interval::hull);
        outline.footprint.band = footprint.hull(body).widened(0.5 / length).within(WHOLE_BAND);
        (outline.body.band, outline.peak) = (body.within(WHOLE_BAND), summit.middle());
        power
    }

    /// Finds the time, from the power in the footprint's band. It looks further until the sound ends.
    fn along(&self, outline: &mut Outline, spectrum: &[f32], track: Option<Interval>) {
        let (scene, Region { time, band }) = (self.scene, outline.body);
        // The width of a flat spectrum that would fluctuate as much as the sound does.
        let (own, size) =
            (&spectrum[Resolution(spectrum.len()).bins_in(band)], spectrum.len() as f64);
        let coarse = means(own, own.len().div_ceil(32).max((4.0 * size / time.width()) as usize));
        let even =
            echosift_simd::sum(&coarse).powi(2) / echosift_simd::sum_of_squares(&coarse).max(1e-9);
        let bandwidth = even / coarse.len() as f64 * own.len() as f64 / size;

        // Above the whitening frame, the background is known only at the windows that were searched.
        let band = outline.footprint.band;
        let wanted = if band.width() > 0.5 { 1 } else { (4.0 / band.width()) as usize };
        let rung = *scene.ladder.iter().rfind(|it| it.0 <= wanted).expect("the first is 1");
        let free = wanted.min(scene.whitened).min(scene.ladder[scene.ladder.len() - 1].0);
        let at = rung.max(Resolution(1 << free.ilog2()));
        let (bins, bounds) =
            (at.bins_in(band), self.seed.time.widened(scene.longest).within(scene.held));
        let look = |around: Interval, seed: Interval| {
            let frames = scene.frames_in(at, around.within(bounds));
            let (group, start) = (frames.len().div_ceil(VALUES[0]), at.time(frames.clone()).low);
            let power =
                means(&scene.power(self.view, at, frames, bins.clone()).values, group * bins.len());
            let step = (group * at.hop()) as f64;
            let usual = scene.duration.map(|asked| ((asked.low * asked.high).sqrt() / step) as f32);
            let valley = Some(Valley { cell: (bandwidth * step).recip() as f32, usual });
            Profile { power, start, step, cells: self.cells(step * band.width()), valley }
                .edges(seed)
        };
        let mut around = time.widened(time.width().max(100.0 / band.width()));
        let Edges { mut body, footprint, valleys, summit } = loop {
            let (edges, inner) =
                (look(around, self.seed.time), around.widened(-around.width() / 8.0));
            let earlier =
                edges.footprint.low < inner.low && around.low > bounds.low && !edges.valleys[0];
            let later =
                edges.footprint.high > inner.high && around.high < bounds.high && !edges.valleys[1];
            if !earlier && !later {
                break edges;
            }
            let [earlier, later] =
                [earlier, later].map(|open| 2.0 * f64::from(open) * around.width());
            around = Interval::new(around.low - earlier, around.high + later);
        };
        if body.width() < 8.0 * summit.width() && summit.width() > 1.5 * at.hop() as f64 {
            body = look(body.widened(2.0 * summit.width()).within(footprint), summit).body;
        }
        // A track shows where a faint sound goes on, which is lost in the noise of its whole band.
        if let Some(track) = track.filter(|track| track.width() > 0.0) {
            body.low = if valleys[0] { body.low } else { body.low.min(track.low) };
            body.high = if valleys[1] { body.high } else { body.high.max(track.high) };
        }
        (outline.body.time, outline.valleys) = (body.within(scene.held), valleys);
        outline.footprint.time = footprint.hull(body);
    }

    /// Fills in the rest, from the spectrum over the body's time.
    fn measure(&self, outline: &mut Outline, power: &[f32]) {
        let (size, reached) = (power.len(), outline.footprint.band);
        let cell = size as f64 / outline.body.time.width();
        let excess =
            |values: &[f32]| (echosift_simd::sum(values) / values.len() as f64 - 1.0).max(0.0);
        let own = &power[Resolution(size).bins_in(outline.body.band)];
        // The periodogram's taper takes in a tenth more than the body.
        outline.energy = (excess(own) * 1.1 * own.len() as f64 / cell).max(0.1);
        let bottom = f64::from(reached.low < 0.04) * excess(&power[..size / 12]);
        let top = f64::from(reached.high > 0.96) * excess(&power[size - size / 12..]);
        outline.spill = (SPILL[0] * bottom + SPILL[1] * top) / excess(own).max(0.1);

        let group = ((own.len() / 2).min(size / 8).max((4.0 * cell) as usize)).clamp(1, size);
        let band = |at: usize| WHOLE_BAND.shifted(at as f64).scaled(group as f64 / size as f64);
        let (mut others, taken) = (means(power, group), reached.widened(reached.width() / 4.0));
        // The two ends of the band meet.
        let is_taken =
            |at| [-1.0, 0.0, 1.0].iter().any(|&by| band(at).overlap(taken.shifted(by)) > 0.0);
        (0..others.len()).filter(|&at| is_taken(at)).for_each(|at| others[at] = 0.0);
        let (at, cells) = (argmax(&others), self.cells(group as f64 / cell));
        let there = others[at].max(1.0);
        outline.beside = (band(at).within(WHOLE_BAND), (cells * (there - 1.0 - there.ln())).into());
    }

    /// What so many cells of each signal are worth, over a background that is itself uncertain.
    fn cells(&self, cells: f64) -> f32 {
        (1.0 / (cells * self.view.signals.len() as f64) + PROFILE_UNCERTAINTY.powi(2)).recip()
            as f32
    }
}
