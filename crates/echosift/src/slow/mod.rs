//! The slow layer: sound reduced, a tile at a time, to what changes over seconds and hours.
//!
//! A [`Feed`] reads any stretch of a stream in tiles, around its holes and dropouts. From those come
//! the mean [`spectra`] of intervals, a row of [`octaves`] a second, and the narrow-band [`excerpt`] of
//! a few minutes. Each is small at any rate. [`levels`](crate::levels) and
//! [`passages`](crate::passages) see nothing but these, and the columns of the long-term average are
//! such spectra too. The detector finds the sounds that outlast its
//! tiles in an [`overview`].

pub(crate) mod excerpt;
mod feed;
pub(crate) mod octaves;
pub(crate) mod overview;
mod scope;
pub(crate) mod spectra;

pub(crate) use feed::{Fate, Feed};
pub use scope::Scope;
