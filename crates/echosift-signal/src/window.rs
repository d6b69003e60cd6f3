//! Tapers for frames.

use std::f32::consts::{FRAC_PI_2, PI};

use serde::{Deserialize, Serialize};

use crate::fft::phasors;

/// A taper, in the periodic form that SciPy's `get_window` and librosa use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Window {
    /// Side lobes from -31 dB, falling fast.
    #[default]
    Hann,
    /// Side lobes from -43 dB, falling slowly.
    Hamming,
    /// Side lobes from -58 dB, falling fast; a wider main lobe.
    Blackman,
    /// No taper.
    Rectangular,
}

impl Window {
    /// The weight of each sample of a frame.
    pub fn weights(self, length: usize) -> Vec<f32> {
        let [constant, first, second] = match self {
            _ if length == 1 => [1.0, 0.0, 0.0],
            Self::Hann => [0.5, 0.5, 0.0],
            Self::Hamming => [0.54, 0.46, 0.0],
            Self::Blackman => [0.42, 0.5, 0.08],
            Self::Rectangular => [1.0, 0.0, 0.0],
        };
        let cosines = phasors(1.0 / length as f64).take(length).map(|phasor| phasor.re);
        cosines
            .map(|cos| (constant - first * cos + second * (2.0 * cos * cos - 1.0)) as f32)
            .collect()
    }
}

/// The window of Vorbis, for filtering frame by frame: its squares add up to 1 at half overlap, and
/// its side lobes fall as fast as Hann's.
pub fn overlapping_window(length: usize) -> Vec<f32> {
    let weight =
        |index: usize| (FRAC_PI_2 * (PI * index as f32 / length as f32).sin().powi(2)).sin();
    (0..length).map(weight).collect()
}
