//! Mel-frequency cepstral coefficients.

use serde::{Deserialize, Serialize};

use crate::error::{Result, check_count};
use crate::fft::phasors;
use crate::lanes::{Banded, Lanes, store_rows};
use crate::{FrameFeatures, Frames, Framing, MelOptions, MelSpectrogram};

/// All that defines an [`Mfcc`], apart from the sample rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MfccOptions {
    /// The spectrogram that is transformed.
    pub mel: MelOptions,
    /// How many coefficients are kept, counting the zeroth.
    pub coefficients: usize,
}

impl Default for MfccOptions {
    fn default() -> Self {
        Self { mel: MelOptions::default(), coefficients: 13 }
    }
}

/// A plan for the orthonormal cosine transform (type II) of a [`MelSpectrogram`] in decibels.
///
/// Gain moves only the zeroth coefficient. The values are librosa's, given `center=False`, no
/// `top_db`, the same floor, and `remove_dc` off.
#[derive(Clone, Debug)]
pub struct Mfcc {
    mel: MelSpectrogram,
    cosines: Banded,
    coefficients: usize,
}

impl Mfcc {
    /// Plans for a sample rate.
    pub fn new(rate: f64, options: &MfccOptions) -> Result<Self> {
        let mel = MelSpectrogram::new(rate, &options.mel)?;
        let (filters, coefficients) = (mel.width(), options.coefficients);
        check_count("the number of coefficients (one a filter at most)", coefficients, filters)?;
        let mut cosines = Banded::default();
        for order in 0..coefficients {
            let scale = (if order == 0 { 1.0 } else { 2.0 } / filters as f64).sqrt();
            // cos(pi order (2 filter + 1) / (2 filters))
            let odd = phasors(order as f64 / (4 * filters) as f64).skip(1).step_by(2);
            cosines.push_row(0, odd.take(filters).map(|phasor| scale * phasor.re));
        }
        Ok(Self { mel, cosines, coefficients })
    }

    /// The cepstra of a short clip, on the calling thread, with every level raised to within
    /// `range_db` of the clip's highest. This is librosa's `top_db`.
    pub fn compute_within(&self, samples: &[f32], range_db: f32) -> Frames {
        let (mut groups, mut highest) = (Vec::new(), f32::MIN);
        self.mel.each_level(samples, |group, levels| {
            let each = levels[..self.mel.width()].iter().flat_map(|level| level.0);
            highest = each.fold(highest, f32::max);
            groups.push((group, levels.to_vec()));
        });
        let mut table = Frames::zeros(self.framing().count(samples.len()), self.coefficients);
        let mut cepstra = Lanes::zeros(self.coefficients);
        for (group, mut levels) in groups {
            let each = levels.iter_mut().flat_map(|level| &mut level.0);
            each.for_each(|level| *level = level.max(highest - range_db));
            self.cosines.apply(&levels, &mut cepstra);
            store_rows(&cepstra, group, &mut table.values);
        }
        table
    }
}

impl FrameFeatures for Mfcc {
    fn framing(&self) -> Framing {
        self.mel.framing()
    }

    fn width(&self) -> usize {
        self.coefficients
    }

    fn compute_into(&self, samples: &[f32], rows: &mut [f32]) {
        let mut cepstra = Lanes::zeros(self.coefficients);
        self.mel.each_level(samples, |group, levels| {
            self.cosines.apply(levels, &mut cepstra);
            store_rows(&cepstra, group, rows);
        });
    }
}
