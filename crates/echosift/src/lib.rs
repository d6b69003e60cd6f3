//! Find signals in underwater recordings without training data, and name their source from a few
//! labelled examples.
//!
//! Detection takes samples where they are, and needs only their rate. A band and a duration help:
//!
//! ```
//! use echosift::{DetectOptions, Span, Waveform};
//!
//! # let scene = echosift::simulate::CallsOptions { seconds: 20.0, count: Some(4), snr: 15.0, ..Default::default() };
//! # let audio = scene.scene()?.audio()?;
//! # let (samples, rate): (&[f32], _) = (&audio.channels[0], audio.rate);
//! let options = DetectOptions { band: Some(Span::new(50.0, 3000.0)), ..Default::default() };
//! let events = echosift::detect(Waveform::mono(samples, rate), &options)?;
//! for event in &events {
//!     println!("{:.2} to {:.2} s, score {:?}", event.start_s, event.end_s, event.score);
//! }
//! # assert!(events.len() >= 3);
//! # Ok::<(), echosift::Error>(())
//! ```
//!
//! A model learns from labelled clips, and may answer that a sound is none of its classes:
//!
//! ```
//! use echosift::{Clip, Prediction, Waveform};
//!
//! # let noise = |n: usize, seed: usize| (echosift::subseed(seed as u64, n as u64) % 1000) as f32 / 1e4;
//! # let tone = |step: f32, seed| Vec::from_iter((0..8000).map(|n| (n as f32 * step).sin() + noise(n, seed)));
//! # let examples = Vec::from_iter((0..12).map(|n| (format!("clip {n}"), tone([0.4, 1.2][n % 2], n), ["tug", "ferry"][n % 2])));
//! # let heard = tone(0.4, 99);
//! let clips = examples.iter().map(|(name, samples, class)| {
//!     Clip::samples(name, Waveform::mono(samples, 8000.0), *class)
//! });
//! let model = echosift::train(clips, &Default::default())?;
//! match model.classify(Waveform::mono(&heard, 8000.0))? {
//!     Prediction::Known { class, probability } => println!("{class} ({probability:.2})"),
//!     Prediction::Unknown { nearest } => println!("unknown, though most like {nearest}"),
//! }
//! # assert_eq!(model.classify(Waveform::mono(&heard, 8000.0))?.class(), Some("tug"));
//! # Ok::<(), echosift::Error>(())
//! ```
//!
//! [`detect_files`], [`train_files`] and [`Model::classify_file`] do the same on files. Each module
//! has the longer forms of one job, which report to a [`Progress`] and can be cancelled.

pub mod detect;
pub mod evaluate;
pub mod levels;
pub mod likeness;
pub mod passages;
pub mod recognize;
pub mod score;
pub mod simulate;
pub mod survey;
pub mod tables;
pub mod track;

mod annotated;
mod calibration;
mod error;
mod intervals;
mod namesakes;
mod pages;
mod progress;
mod random;
mod samples;
mod shortcuts;
mod slow;
mod span;
mod waveform;

pub use calibration::{Calibration, Response};
pub use detect::DetectOptions;
pub use echosift_hmm as hmm;
pub use echosift_io as io;
pub use echosift_io::{Event, Message};
pub use echosift_learn as learn;
pub use echosift_signal as signal;
pub use error::{Error, Result, output_format};
pub use progress::{Progress, Silent};
pub use random::{Generator, generator, subseed};
pub use recognize::{Clip, Model, TrainOptions};
pub use shortcuts::{Prediction, detect, detect_files, train, train_files};
pub use slow::Scope;
pub use span::Span;
pub use waveform::Waveform;

/// The manual's examples must compile.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
