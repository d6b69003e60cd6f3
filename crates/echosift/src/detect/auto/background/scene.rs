//! A whitened tile, and its spectrograms at any resolution. Times and lengths are in its samples.

use std::ops::Range;

use echosift_signal::{Frames, Geometry, Interval, Transforms};
use echosift_simd::prelude::*;
use num_complex::Complex32;

/// A spectrogram's window length: a power of two. Frames overlap by half, and a length of 1 stands for
/// the samples themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resolution(pub usize);

impl Resolution {
    pub fn hop(self) -> usize {
        self.0.div_ceil(2)
    }

    /// The time that frames stand for: a hop about the middle of each.
    pub fn time(self, frames: Range<usize>) -> Interval {
        let hops = Interval::new(frames.start as f64, frames.end as f64);
        hops.scaled(self.hop() as f64).shifted((self.0 - self.hop()) as f64 / 2.0)
    }

    pub fn band(self, bins: Range<usize>) -> Interval {
        let shift = if self.0 == 1 { 0.0 } else { 0.5 };
        let [low, high] = [bins.start, bins.end].map(|bin| (bin as f64 - shift) / self.0 as f64);
        Interval::new(low.max(0.0), high)
    }

    /// The bins that a band touches.
    pub fn bins_in(self, band: Interval) -> Range<usize> {
        band.scaled(self.0 as f64).shifted(0.5).widened(-1e-6).indices(self.0)
    }
}

/// Signals whose mean power is searched as one: a channel, a beam, or all the channels.
pub struct View {
    pub signals: Range<usize>,
    /// For each long window, what evens out the lines in each bin.
    pub line_gains: Vec<(Resolution, Vec<f32>)>,
}

/// How a scene lies in the stream.
pub struct Baseband {
    /// Samples a second, which is also the width of the band.
    pub rate: f64,
    /// The frequency of the bottom of the band, in widths of the band.
    pub bottom: f64,
    /// Samples for each frame of the stream.
    pub ratio: f64,
    /// The place of the first sample in the stream's baseband.
    pub origin: isize,
    /// The channel of the tile behind each of the scene.
    pub live: Vec<usize>,
}

impl Baseband {
    /// The scene's time at a frame's start.
    pub fn time(&self, frame: f64) -> f64 {
        (frame - 0.5) * self.ratio + 0.5 - self.origin as f64
    }

    pub fn frame(&self, time: f64) -> f64 {
        (time + self.origin as f64 - 0.5) / self.ratio + 0.5
    }
}

pub struct Scene<'a> {
    /// Complex baseband, in which the background is white noise of power 1.
    pub signals: Vec<Vec<Complex32>>,
    /// How many of the signals, from the first, are channels.
    pub channels: usize,
    /// Those of one signal in the order of the signals, then any of several.
    pub views: Vec<View>,
    pub baseband: Baseband,
    /// The time in which there is sound, with zeros on either side, and the part that is searched.
    pub held: Interval,
    pub searched: Interval,
    /// The longest sound that it holds whole, and the lengths asked for.
    pub longest: f64,
    pub duration: Option<Interval>,
    /// The resolutions that are searched, shortest first, and the longest whose bins all are.
    pub ladder: Vec<Resolution>,
    pub longest_whole: f64,
    /// The whitening frame, how many of those are behind the floor, and the reach of the swell.
    pub whitened: usize,
    pub floor_frames: usize,
    pub swell: f64,
    pub geometry: Option<Geometry>,
    /// The greatest delay between two channels.
    pub reach: f64,
    /// For how long the signals that are no channels ring on each side of a sound.
    pub ringing: f64,
    pub transforms: &'a Transforms,
}

impl Scene<'_> {
    pub fn len(&self) -> usize {
        self.signals[0].len()
    }

    /// How many bins are searched: only low sounds hold their pitch for long.
    pub fn bins(&self, Resolution(size): Resolution) -> usize {
        if size as f64 > self.longest_whole { size / 4 } else { size }
    }

    pub fn frames(&self, resolution: Resolution) -> usize {
        (self.len() - resolution.0) / resolution.hop() + 1
    }

    /// The frames that stand for some of a time.
    pub fn frames_in(&self, resolution: Resolution, time: Interval) -> Range<usize> {
        let hops = time.shifted(-resolution.time(0..0).low).scaled(1.0 / resolution.hop() as f64);
        hops.widened(-1e-6).indices(self.frames(resolution))
    }

    /// Fills `power` with rows of one signal from `frame` on, before [`Scene::normalise`].
    pub fn raw_power(
        &self,
        signal: usize,
        at: (Resolution, usize, Range<usize>),
        power: &mut [f32],
    ) {
        let (resolution @ Resolution(size), frame, bins) = at;
        let length = (power.len() / bins.len() - 1) * resolution.hop() + size;
        let samples = &self.signals[signal][frame * resolution.hop()..][..length];
        match size {
            1 => {
                dispatch!(Level::new(), _simd => power.iter_mut().zip(samples).for_each(|(to, it)| *to = it.norm_sqr()))
            }
            _ => self.transforms.spectrogram(size).power_into(
                bytemuck::cast_slice(samples),
                bins,
                power,
            ),
        }
    }

    /// Gives the background a power of 1, in a sum of [`Scene::raw_power`] over a view.
    pub fn normalise(view: &View, resolution: Resolution, bins: Range<usize>, power: &mut [f32]) {
        let scale = (view.signals.len() as f32).recip();
        dispatch!(Level::new(), _simd => match view.line_gains.iter().find(|it| it.0 == resolution) {
            Some((_, gains)) => for row in power.chunks_exact_mut(bins.len()) {
                row.iter_mut().zip(&gains[bins.clone()]).for_each(|(it, gain)| *it *= gain * scale);
            },
            None if view.signals.len() == 1 => {}
            None => power.iter_mut().for_each(|power| *power *= scale),
        });
    }

    /// The power of some cells over the background's, a row for each frame.
    pub fn power(
        &self,
        view: &View,
        at: Resolution,
        frames: Range<usize>,
        bins: Range<usize>,
    ) -> Frames {
        let mut each = view.signals.clone().map(|signal| {
            let mut power = Frames::zeros(frames.len(), bins.len());
            self.raw_power(signal, (at, frames.start, bins.clone()), &mut power.values);
            power
        });
        let mut sum = each.next().expect("a view has a signal");
        each.for_each(|power| echosift_simd::add_scaled(&mut sum.values, 1.0, &power.values));
        Self::normalise(view, at, bins, &mut sum.values);
        sum
    }

    /// The spectrum of a stretch of time over the background's, at its finest.
    pub fn periodogram(&self, view: &View, time: Interval) -> Vec<f32> {
        let mut power = self.transforms.periodogram(&self.signals[view.signals.clone()], time);
        if let Some((_, gains)) =
            view.line_gains.iter().rfind(|it| it.0.0 as f64 <= 1.25 * time.width())
        {
            let step = (power.len() / gains.len()).max(1);
            for (power, gain) in power[step / 2..].chunks_mut(step).zip(&gains[1..]) {
                power.iter_mut().for_each(|power| *power *= gain);
            }
        }
        power
    }
}

impl Drop for Scene<'_> {
    fn drop(&mut self) {
        super::whiten::SPARE.set(std::mem::take(&mut self.signals[0]));
    }
}
