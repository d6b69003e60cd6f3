//! Recordings, their clocks, event tables and manifests. This crate knows no algorithms.
//!
//! A [`Recording`] streams samples from any supported format. [`read_events`] and [`EventWriter`]
//! carry events to and from other tools, and every file that is written goes through [`Output`].
//!
//! ```
//! use echosift_io::{Audio, ReadOptions, Recording};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("AMAR613.20190604T182000Z.csv");
//! # std::fs::write(&path, "0.5\n-0.25\n".repeat(4000))?;
//! let options = ReadOptions { rate: Some(8000.0), ..ReadOptions::default() };
//! let mut recording = Recording::open(&path, &options)?;
//! let clock = recording.info().clock.as_ref().expect("its name holds a time");
//! assert_eq!(clock.at(4000, 8000.0).to_string(), "2019-06-04T18:20:00.5Z");
//!
//! let mut block = Audio::empty(8000.0, 1, false);
//! recording.read(2, &mut block)?;
//! assert_eq!(block.channels, [[0.5, -0.25]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
pub use clock::{Clock, ClockSource, Stretch, zone as time_zone};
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
