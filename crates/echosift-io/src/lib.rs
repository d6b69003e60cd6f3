//! Recordings, their clocks, event tables and manifests. This crate knows no algorithms.
//!
//! A [`Recording`] streams samples from any supported format. [`read_events`] and [`EventWriter`]
//! carry events to and from other tools, and every file that is written goes through [`Output`].

pub mod limits;

mod audio;
mod clock;
mod error;
mod event;
mod find;
mod locate;
mod message;
mod names;
mod output;
mod recording;
mod table;
mod write;

pub use audio::Audio;
pub use clock::zone as time_zone;
pub use clock::{Clock, ClockSource, Stretch};
pub use error::{Error, Result};
pub use event::{Channel, Event, Verdict};
pub use find::{Found, find_recordings};
pub use locate::{Location, Locator, same_recording};
pub use message::Message;
pub use names::{NameParts, name_of};
pub use output::{Output, Target};
pub use recording::{Format, Info, Pinging, ReadOptions, Recording, SampleFormat, TimeAxis, read};
pub use table::*;
pub use write::{write_npy, write_wav, write_wav_frames, write_wav_header};
