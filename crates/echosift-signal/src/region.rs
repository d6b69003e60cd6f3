//! Places in complex baseband. Time counts samples, and frequency runs from 0 to 1 across the
//! band, so that the area of a region is its number of independent cells.

use std::ops::Range;

/// A stretch of time or of frequency.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    /// From `low` to `high`.
    pub fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// `high - low`.
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// The point halfway.
    pub fn middle(self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// Whether a value lies in it or at one of its ends.
    pub fn holds(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// With `margin` more on each side.
    pub fn widened(self, margin: f64) -> Self {
        Self::new(self.low - margin, self.high + margin)
    }

    /// With both ends multiplied.
    pub fn scaled(self, by: f64) -> Self {
        Self::new(self.low * by, self.high * by)
    }

    /// With both ends moved.
    pub fn shifted(self, by: f64) -> Self {
        Self::new(self.low + by, self.high + by)
    }

    /// The least that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The part that lies in `bounds`, or the nearest point of them.
    pub fn within(self, bounds: Self) -> Self {
        let [low, high] = [self.low, self.high].map(|end| end.max(bounds.low).min(bounds.high));
        Self::new(low, high)
    }

    /// The width that both share, or minus the gap between them.
    pub fn overlap(self, other: Self) -> f64 {
        self.high.min(other.high) - self.low.max(other.low)
    }

    /// The whole numbers below `end` whose unit steps it touches: at least one.
    pub fn indices(self, end: usize) -> Range<usize> {
        let first = (self.low as usize).min(end - 1);
        first..(self.high.ceil() as usize).clamp(first + 1, end)
    }
}

/// A box in time and frequency.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Region {
    /// In samples.
    pub time: Interval,
    /// In widths of the whole band, from its bottom.
    pub band: Interval,
}

impl Region {
    /// Its area, which is its number of independent cells.
    pub fn cells(self) -> f64 {
        self.time.width() * self.band.width()
    }

    /// The least that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self { time: self.time.hull(other.time), band: self.band.hull(other.band) }
    }

    /// The area that both share.
    pub fn shared_cells(self, other: Self) -> f64 {
        self.time.overlap(other.time).max(0.0) * self.band.overlap(other.band).max(0.0)
    }
}
