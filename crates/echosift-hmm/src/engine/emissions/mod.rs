//! `p(frame | state)` on the way forward, and the emission's statistics on the way back.
//!
//! Each file imports only from the lines above its own:
//!
//! | Files | Their job |
//! |---|---|
//! | `tile`, `symbols` | 64 frames in vectors; a table of symbols' probabilities |
//! | `diagonal`, `full`, then `counts` | The kernels of each distribution of frames |
//! | `densities` | A mixture of any of them |
//! | `source`, `frames` | Sequences with their emission; a batch's frames as tiles |
//! | `rows` | All of these as the rows that the recursions take |

mod counts;
mod densities;
mod diagonal;
mod frames;
mod full;
mod rows;
mod source;
mod symbols;
mod tile;

pub use self::densities::Densities;
pub use self::rows::{EmissionRows, Emissions};
pub use self::source::Source;
pub use self::symbols::{Symbols, Tables};
