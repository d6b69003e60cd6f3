//! The standard bands: decidecades (ISO 18405; the base-ten third octaves of IEC 61260-1), and hybrid
//! millidecades (Martin et al. 2021, JASA Express Letters 1, 011203).

use serde::{Deserialize, Serialize};

/// A way to divide the spectrum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Bands {
    /// Ten bands a decade, also called third octaves, from 10 Hz up.
    #[default]
    Decidecade,
    /// Hybrid millidecades: bands of 1 Hz up to 434 Hz, and a thousand a decade above.
    Millidecade,
    /// One band: from 10 Hz up, or --band.
    Broadband,
}

/// One band. Its frequencies are rounded to a ten-thousandth of a hertz.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    /// Its lower edge.
    pub low_hz: f64,
    /// Its centre.
    pub centre_hz: f64,
    /// Its upper edge.
    pub high_hz: f64,
}

/// The centre of the last band of 1 Hz, and the first millidecade: the one from `10^2.638` Hz.
const LAST_LINEAR_HZ: usize = 434;
const FIRST_MILLIDECADE: usize = 2638;

impl Band {
    pub(crate) fn new(low_hz: f64, centre_hz: f64, high_hz: f64) -> Self {
        let [low_hz, centre_hz, high_hz] =
            [low_hz, centre_hz, high_hz].map(|hz| (hz * 1e4).round() / 1e4);
        Self { low_hz, centre_hz, high_hz }
    }

    /// `high_hz - low_hz`.
    pub fn width(self) -> f64 {
        self.high_hz - self.low_hz
    }
}

impl Bands {
    /// The bands that lie wholly from `low_hz` to `high_hz`, from the lowest up.
    pub fn within(self, low_hz: f64, high_hz: f64) -> Vec<Band> {
        // The band whose centre is so many parts of a decade above 1 Hz.
        let logarithmic = |centre: f64, parts: f64| {
            let hz = |shift: f64| 10f64.powf((centre + shift) / parts);
            Band::new(hz(-0.5), hz(0.0), hz(0.5))
        };
        let band = |index: usize| match (self, index as f64) {
            (Self::Decidecade, at) => logarithmic(at + 9.0, 10.0),
            (_, hz) if index < LAST_LINEAR_HZ => Band::new(hz - 0.5, hz, hz + 0.5),
            (_, hz) if index == LAST_LINEAR_HZ => {
                Band::new(hz - 0.5, hz, 10f64.powf(FIRST_MILLIDECADE as f64 / 1e3))
            }
            (_, at) => logarithmic(at + (FIRST_MILLIDECADE - LAST_LINEAR_HZ) as f64 - 0.5, 1e3),
        };
        if self == Self::Broadband {
            return Vec::from_iter(
                (low_hz < high_hz).then(|| Band::new(low_hz, (low_hz * high_hz).sqrt(), high_hz)),
            );
        }
        let bands = (1..).map(band).skip_while(|band| band.low_hz < low_hz);
        bands.take_while(|band| band.high_hz <= high_hz).collect()
    }
}
