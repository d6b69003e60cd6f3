//! The recursions, on input that has been checked. They know nothing of the crate's models, which
//! lend them [`Transitions`] and a [`Source`]. Nothing that leaves this module is generic, so the
//! kernels are compiled once, here.
//!
//! Each file imports only from the lines above its own:
//!
//! | Files | Their job |
//! |---|---|
//! | `cache`, `workspace`, `dispatch`, `float`, `segment`, `statistics` | Memory, numbers, records |
//! | `transpose`, `transitions` | Frames and the chain, as the kernels read them |
//! | `layout`, `emissions` | What the lanes stand for; `p(frame given state)` in them |
//! | `forward`, then `backward` | The two recursions, for any layout and arithmetic |
//! | `scaled`, `extended`, `viterbi` | The arithmetics: how a probability is held |
//! | `forward_backward`, `lattices` | The passes over one batch of sequences |
//! | `schedule` | Sequences shared out among lanes and threads |
//! | `two_state`, `population` | Kernels for the two-state models of the paper's detectors |
//! | `e_step` | The expectation of Baum-Welch |

mod backward;
mod cache;
mod dispatch;
mod e_step;
mod emissions;
mod extended;
mod float;
mod forward;
mod forward_backward;
mod lattices;
mod layout;
mod population;
mod scaled;
mod schedule;
mod segment;
mod statistics;
mod transitions;
mod transpose;
mod two_state;
mod viterbi;
mod workspace;

pub(crate) use self::cache::Cache;
pub(crate) use self::e_step::EStep;
pub(crate) use self::emissions::{Densities, Source, Symbols, Tables};
pub(crate) use self::float::{LANES, LARGEST_LOG};
pub(crate) use self::forward_backward::{Inference, Task};
pub(crate) use self::lattices::{log_likelihoods, predictions};
pub(crate) use self::population::{Pair, score_pairs};
pub use self::schedule::THREADED_CELLS;
pub(crate) use self::schedule::infer;
pub use self::statistics::Statistics;
pub(crate) use self::transitions::{Graphs, Transitions};
