//! Find signals in underwater recordings without training data, and name their source from a few
//! labelled examples.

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
mod slow;
mod span;

pub use calibration::{Calibration, Response};
pub use echosift_hmm as hmm;
pub use echosift_io as io;
pub use echosift_io::Message;
pub use echosift_learn as learn;
pub use echosift_signal as signal;
pub use error::{Error, Result};
pub use progress::{Progress, Silent};
pub use random::{Generator, generator, subseed};
pub use slow::Scope;
pub use span::Span;
