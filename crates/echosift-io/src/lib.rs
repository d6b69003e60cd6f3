//! Recordings, their clocks, event tables and manifests. This crate knows no algorithms.

mod audio;
mod error;
mod event;

pub use audio::Audio;
pub use error::{Error, Result};
pub use event::{Channel, Event, Verdict};
