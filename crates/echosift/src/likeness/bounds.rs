//! Where a sound lies in its recording.

use echosift_io::{Channel, Event};

/// A band is seen at least this share of its top wide, and so many cells of its sound's length.
/// Otherwise a tone would be blown up into a blur.
const NARROWEST: (f64, f64) = (1.0 / 3.0, 8.0);
/// Rows are even in the logarithm of frequency plus this share of the band's top: nearly linear in
/// a narrow band, and like a mel scale in a wide one.
const KNEE: f64 = 0.25;

/// A sound's channel, time and band.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// With `All`, it is taken from the channel that hears it best.
    pub channel: Channel,
    /// Its start, in seconds.
    pub start_s: f64,
    /// Its end.
    pub end_s: f64,
    /// The bottom of its band.
    pub low_hz: f64,
    /// The top, which may be infinite.
    pub high_hz: f64,
}

impl From<&Event> for Bounds {
    /// An event with no band has all of its recording's.
    fn from(event: &Event) -> Self {
        let (low_hz, high_hz) =
            (event.low_hz.unwrap_or(0.0), event.high_hz.unwrap_or(f64::INFINITY));
        Self { channel: event.channel, start_s: event.start_s, end_s: event.end_s, low_hz, high_hz }
    }
}

impl Bounds {
    /// Its length.
    pub fn seconds(self) -> f64 {
        self.end_s - self.start_s
    }

    pub(crate) fn middle_s(self) -> f64 {
        self.start_s.midpoint(self.end_s)
    }

    /// Whether most of the shorter of the two lies in the other's time.
    pub(crate) fn shares_time_with(self, other: Self) -> bool {
        let shared_s = self.end_s.min(other.end_s) - self.start_s.max(other.start_s);
        shared_s > self.seconds().min(other.seconds()) / 2.0
    }

    /// With the same middle and another length.
    pub(crate) fn lasting(self, seconds: f64) -> Self {
        Self {
            start_s: self.middle_s() - seconds / 2.0,
            end_s: self.middle_s() + seconds / 2.0,
            ..self
        }
    }

    pub(crate) fn shifted(self, seconds: f64) -> Self {
        Self { start_s: self.start_s + seconds, end_s: self.end_s + seconds, ..self }
    }

    /// Inside what a recording at `rate` holds, and with neither side of no size.
    pub(crate) fn held_at(self, rate: f64) -> Self {
        let high_hz = self.high_hz.clamp(rate / 1e6, rate / 2.0);
        let low_hz = self.low_hz.clamp(0.0, high_hz);
        Self { low_hz, high_hz, end_s: self.end_s.max(self.start_s + 1.0 / rate), ..self }
    }

    /// What a patch shows of it: enough cells to have a shape.
    pub(crate) fn shown_at(self, rate: f64) -> Self {
        let Self { low_hz, high_hz, .. } = self.held_at(rate);
        let least = (NARROWEST.0 * high_hz).max(NARROWEST.1 / self.held_at(rate).seconds());
        let more = (least - (high_hz - low_hz)).max(0.0) / 2.0;
        let wider = Self { low_hz: low_hz - more, high_hz: high_hz + more, ..self }.held_at(rate);
        wider.lasting(wider.seconds().max(NARROWEST.1 / (wider.high_hz - wider.low_hz)))
    }

    /// The frequency at a `height` from 0, the bottom of the band, to 1, its top.
    pub(super) fn frequency(self, height: f64) -> f64 {
        let knee = KNEE * self.high_hz;
        (self.low_hz + knee) * ((self.high_hz + knee) / (self.low_hz + knee)).powf(height) - knee
    }

    /// The logarithms of its length and of the edges of its band, the lower one above the knee.
    pub(crate) fn logarithms(self) -> [f32; 3] {
        [self.seconds(), self.low_hz + KNEE * self.high_hz, self.high_hz].map(|it| it.ln() as f32)
    }
}
