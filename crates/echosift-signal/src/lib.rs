//! Framing, spectra, cepstra, resampling, matched filters and beams.
//!
//! Everything works on slices of one channel. Complex samples come in as (real, imaginary) pairs
//! of `f32`, the way recordings store them. Each transform is a plan: make it once, then share it
//! between calls and threads.
//!
//! ```
//! use echosift_signal::{FrameFeatures, Mfcc, MfccOptions, Resampler};
//!
//! let clip: Vec<f32> = (0..44_100).map(|n| (n as f32 * 0.05).sin()).collect();
//! let clip = Resampler::new(44_100.0, 16_000.0)?.apply(&clip);
//! let features = Mfcc::new(16_000.0, &MfccOptions::default())?.compute(&clip).with_deltas(2);
//! assert_eq!((features.len(), features.width), (98, 39));
//! # Ok::<(), echosift_signal::Error>(())
//! ```

pub mod plan;

mod analytic;
mod beamformer;
mod delay;
mod demon;
mod doppler;
mod error;
mod features;
mod fft;
mod filter_bank;
mod frames;
mod framing;
mod geometry;
mod lanes;
mod locate;
mod lofar;
mod lpcc;
mod matched;
mod mel;
mod mfcc;
mod propeller;
mod pulse;
mod region;
mod resample;
mod spatial;
mod steer;
mod stft;
mod texture;
mod transforms;
mod welch;
mod window;

pub use analytic::{analytic, envelope, remove_dc};
pub use beamformer::{Beamformer, Beamforming, Fan};
pub use delay::DelayFinder;
pub use demon::{Demon, DemonOptions};
pub use doppler::DopplerBank;
pub use echosift_simd::{largest, median, quantile};
pub use error::{Error, Result};
pub use features::{FeatureStream, FrameFeatures};
pub use filter_bank::{Blocks, FilterBank, Record};
pub use frames::Frames;
pub use framing::{FrameOptions, Framing};
pub use geometry::{Component, Geometry};
pub use locate::{Fix, locate};
pub use lofar::{Lines, Lofar, LofarOptions, Peak};
pub use lpcc::{Lpcc, LpccOptions};
pub use matched::MatchedFilter;
pub use mel::{MelOptions, MelScale, MelSpectrogram};
pub use mfcc::{Mfcc, MfccOptions};
pub use num_complex::Complex32;
pub use propeller::{Comb, Propeller, Reading};
pub use pulse::fit_pulse;
pub use region::{Interval, Region};
pub use resample::Resampler;
pub use spatial::SpatialFilter;
pub use steer::{Beam, fractional_delay};
pub use stft::{Stft, StftOptions};
pub use texture::{Texture, TextureOptions, View};
pub use transforms::Transforms;
pub use welch::Welch;
pub use window::{Window, overlapping_window};
