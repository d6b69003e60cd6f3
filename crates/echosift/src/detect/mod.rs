//! Finding sounds without training data.

mod options;
mod tile;

pub use options::{DetectOptions, Method};
pub use tile::{Detector, Format, Tile, Tiling};
