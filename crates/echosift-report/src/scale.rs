//! How values are laid along an axis.

/// The values from one end of an axis to the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    pub low: f64,
    pub high: f64,
    /// Whether equal distances are equal ratios. `low` is then above zero.
    pub log: bool,
}

impl Scale {
    pub fn linear(low: f64, high: f64) -> Self {
        Self { low, high, log: false }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// How far along the axis a value lies: 0 at `low`, 1 at `high`.
    pub fn share(self, value: f64) -> f64 {
        match self.log {
            true => (value.max(f64::MIN_POSITIVE) / self.low).ln() / (self.high / self.low).ln(),
            false => (value - self.low) / self.width(),
        }
    }

    /// The value that lies a share of the way along.
    pub fn at(self, share: f64) -> f64 {
        match self.log {
            true => self.low * (self.high / self.low).powf(share),
            false => self.low + share * self.width(),
        }
    }
}
