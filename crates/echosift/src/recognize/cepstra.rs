//! The cepstra that the paper's methods work on.

use echosift_signal::{
    FrameFeatures, FrameOptions, Frames, Lpcc, LpccOptions, MelOptions, Mfcc, MfccOptions,
};
use serde::{Deserialize, Serialize};

use super::{AnalysisOptions, FeatureKind};
use crate::{Error, Result};

/// How far below a piece's highest mel level its lowest may lie. What is quieter still is the
/// recorder's or the codec's doing, and would swamp the cepstra. Stored models rely on this value.
const RANGE_DB: f32 = 80.0;

/// A kind of cepstrum, with all its settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cepstra {
    /// Mel-frequency cepstral coefficients.
    Mfcc(MfccOptions),
    /// Cepstral coefficients of linear prediction.
    Lpcc(LpccOptions),
}

impl Cepstra {
    /// The settings that some options stand for.
    pub fn new(kind: FeatureKind, options: &AnalysisOptions) -> Result<Self> {
        options.validate()?;
        let AnalysisOptions { band, coefficients, filters, .. } = *options;
        let frames = FrameOptions { frame_s: options.frame, hop_s: options.hop };
        match kind {
            FeatureKind::Mfcc => {
                let (low_hz, high_hz) =
                    (band.map_or(0.0, |band| band.low), band.map(|band| band.high));
                let mel = MelOptions { frames, low_hz, high_hz, filters, ..MelOptions::default() };
                Ok(Self::Mfcc(MfccOptions { mel, coefficients }))
            }
            FeatureKind::Lpcc if band.is_some() => Err(Error::Usage(
                "LPCC describes all frequencies up to half the rate, so it takes no `band`".into(),
            )),
            FeatureKind::Lpcc => {
                let order = (coefficients - 1).max(1);
                Ok(Self::Lpcc(LpccOptions {
                    frames,
                    order,
                    coefficients,
                    ..LpccOptions::default()
                }))
            }
        }
    }

    /// Plans for a sample rate.
    pub fn transform(&self, rate: f64) -> Result<Transform> {
        Ok(match self {
            Self::Mfcc(options) => Transform::Mfcc(Box::new(Mfcc::new(rate, options)?)),
            Self::Lpcc(options) => Transform::Lpcc(Lpcc::new(rate, options)?),
        })
    }
}

/// [`Cepstra`] planned for a sample rate.
pub enum Transform {
    /// Mel-frequency cepstra.
    Mfcc(Box<Mfcc>),
    /// Cepstra of linear prediction.
    Lpcc(Lpcc),
}

impl Transform {
    /// The features, frame by frame.
    pub fn plan(&self) -> &dyn FrameFeatures {
        match self {
            Self::Mfcc(mfcc) => &**mfcc,
            Self::Lpcc(lpcc) => lpcc,
        }
    }

    /// The cepstra of a piece: at least one row.
    pub fn of_piece(&self, samples: &[f32]) -> Frames {
        let lack = self.plan().framing().length().saturating_sub(samples.len());
        match self {
            // A sound shorter than a frame goes in the middle of one, where the window lets it through.
            _ if lack > 0 => self
                .of_piece(&[&vec![0.0; lack / 2], samples, &vec![0.0; lack.div_ceil(2)]].concat()),
            Self::Mfcc(mfcc) => mfcc.compute_within(samples, RANGE_DB),
            Self::Lpcc(lpcc) => lpcc.compute(samples),
        }
    }
}
