//! A region of time and frequency that holds sound, in the units of a [`Scene`].

use std::ops::Range;

use super::scene::{Scene, View};

/// A stretch of time or a band.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    /// The whole band.
    pub const UNIT: Self = Self::new(0.0, 1.0);

    /// No delay.
    pub const ZERO: Self = Self::new(0.0, 0.0);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub fn around(middle: f64, width: f64) -> Self {
        Self::new(middle - width / 2.0, middle + width / 2.0)
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        (self.low + self.high) / 2.0
    }

    pub fn widened(self, margin: f64) -> Self {
        Self::new(self.low - margin, self.high + margin)
    }

    pub fn within(self, bounds: Self) -> Self {
        Self::new(self.low.clamp(bounds.low, bounds.high), self.high.clamp(bounds.low, bounds.high))
    }

    pub fn holds(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The distance between the two, or minus their overlap.
    pub fn gap(self, other: Self) -> f64 {
        self.low.max(other.low) - self.high.min(other.high)
    }

    /// The overlap as a share of the union.
    pub fn likeness(self, other: Self) -> f64 {
        -self.gap(other) / self.union(other).width()
    }

    /// The samples of a stretch of time: at least one, among the first `length`.
    pub fn samples(self, length: usize) -> Range<usize> {
        let start = (self.low.round() as usize).min(length - 1);
        start..(self.high.round() as usize).clamp(start + 1, length)
    }
}

/// A frequency that changes with time, known at even steps and level beyond them.
#[derive(Clone, Debug)]
pub(super) struct Contour {
    pub start: f64,
    pub step: f64,
    pub frequencies: Vec<f64>,
}

impl Contour {
    pub fn level(frequency: f64) -> Self {
        Self { start: 0.0, step: 1.0, frequencies: vec![frequency] }
    }

    fn position(&self, time: f64) -> f64 {
        ((time - self.start) / self.step).clamp(0.0, (self.frequencies.len() - 1) as f64)
    }

    pub fn at(&self, time: f64) -> f64 {
        let position = self.position(time);
        let before = self.frequencies[position as usize];
        self.frequencies
            .get(position as usize + 1)
            .map_or(before, |after| before + (after - before) * position.fract())
    }

    /// The frequencies passed during a time.
    pub fn during(&self, time: Extent) -> Extent {
        let between =
            self.position(time.low).ceil() as usize..self.position(time.high).ceil() as usize;
        let passed = self.frequencies[between].iter().copied().chain([self.at(time.high)]);
        passed
            .map(|frequency| Extent::around(frequency, 0.0))
            .fold(Extent::around(self.at(time.low), 0.0), Extent::union)
    }
}

/// A band of one width that follows a contour for some time: a box if the contour is level.
#[derive(Clone, Debug)]
pub(super) struct Region {
    pub time: Extent,
    pub contour: Contour,
    pub width: f64,
    /// The frequency that stands highest over the background.
    pub peak: f64,
    /// The mean power.
    pub power: f64,
    /// The length of a window whose cells fit it well: a power of two.
    pub grain: usize,
}

impl Region {
    pub fn boxed(scene: &Scene, time: Extent, band: Extent, peak: f64, power: f64) -> Self {
        let (contour, width) = (Contour::level(band.middle()), band.width());
        let grain = 1usize << (time.width() / width).sqrt().max(4.0).log2().floor() as u32;
        Self { time, contour, width, peak, power, grain: grain.min(scene.longest_window) }
    }

    pub fn is_track(&self) -> bool {
        self.contour.frequencies.len() > 1
    }

    /// Whether it is a track, or a box so narrow for its length that it holds one tone.
    pub fn is_line(&self) -> bool {
        self.is_track() || self.cells() < 64.0
    }

    /// The band during a time, or at the region's nearer end.
    pub fn band_during(&self, time: Extent) -> Extent {
        self.contour.during(time.within(self.time)).widened(self.width / 2.0).within(Extent::UNIT)
    }

    pub fn band(&self) -> Extent {
        self.band_during(self.time)
    }

    /// The number of independent values in it.
    pub fn cells(&self) -> f64 {
        (self.time.width() * self.width).max(1.0)
    }

    /// The energy above the background's.
    pub fn energy(&self) -> f64 {
        (self.power - 1.0).max(0.0) * self.cells()
    }
}

/// A sound, or a part of one.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub region: Region,
    /// Minus the natural logarithm of how often noise would give its like in an hour.
    pub surprise: f64,
    pub role: Role,
    /// Where it was found.
    pub view: View,
    pub hearing: Hearing,
}

/// How a piece was found.
#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Alone,
    /// Along a multiple of the contour of the piece so many places before it, with this surprise.
    Harmonic {
        after: usize,
        surprise: f64,
    },
    /// In a train that began so many pieces before it.
    Pulse {
        after: usize,
        rhythm: Rhythm,
    },
}

/// The beat of a train.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rhythm {
    /// The mean time between pulses.
    pub interval: f64,
    /// The evidence of the beat, less what a search of its surroundings would find by chance.
    pub evidence: f64,
}

/// How a piece reached an array.
#[derive(Clone, Debug, Default)]
pub(super) struct Hearing {
    /// The signal of the one channel that heard it, if no other did.
    pub only: Option<usize>,
    /// Its mean power on the channels that heard it.
    pub power: f64,
    /// Its arrival on each channel, in samples.
    pub delays: Vec<Option<f64>>,
    /// Degrees clockwise from +y.
    pub bearing: Option<f64>,
}
