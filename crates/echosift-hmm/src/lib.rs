//! Vectorised hidden Markov models: inference, Baum-Welch and a genetic start.
//!
//! An [`Hmm`] is a [`Chain`] of hidden states and an emission, [`Discrete`] or [`Mixture`] (one
//! diagonal Gaussian a state, or several). A sequence is a flat slice: `u32` symbols, or `f32`
//! frames one after another. Matrices are flat too, row after row.
//!
//! ```
//! use echosift_hmm::{Chain, Hmm, Mixture, Topology, Training};
//! use rand::SeedableRng;
//!
//! let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
//! let chain = Chain::new(vec![0.5, 0.5], vec![0.95, 0.05, 0.1, 0.9])?;
//! let truth = Hmm::new(chain, Mixture::gaussian(1, vec![0.0, 4.0], vec![1.0, 1.0])?)?;
//! let sequences: Vec<_> = (0..20).map(|_| truth.sample(300, None, &mut random).values).collect();
//!
//! let emission = Mixture::kmeans(2, 1, 1, &sequences, &mut random)?;
//! let mut model = Hmm::new(Chain::uniform(2, Topology::Ergodic)?, emission)?;
//! model.fit(&sequences, &Training::default())?;
//!
//! assert!((model.score(&sequences[0])? - truth.score(&sequences[0])?).abs() < 5.0);
//! assert_eq!(model.decode(&sequences[0])?.states.len(), 300);
//! # Ok::<(), echosift_hmm::Error>(())
//! ```
//!
//! With an emission model of your own, pass its log-likelihoods to [`Chain::score`],
//! [`Chain::decode`] and [`Chain::posteriors`].
//!
//! The same input gives the same bytes at any thread count. Methods that take many sequences are
//! faster a frame than those that take one, and agree with them to rounding.

mod chain;
mod discrete;
mod emission;
mod engine;
mod error;
mod genetic;
mod lattice;
mod mixture;
mod model;
mod start;
mod stochastic;
mod training;
mod trellis;

pub use chain::{Chain, MAX_STATES, Topology};
pub use discrete::Discrete;
pub use emission::Emission;
pub use engine::THREADED_CELLS;
pub use error::{Error, Result};
pub use genetic::Genetic;
pub use lattice::{Lattice, Motion, Tonal};
pub use mixture::Mixture;
pub use model::{Hmm, Path, Posteriors, Sample};
pub use training::{Fit, Priors, Stop, Training, Update};
pub use trellis::{Kinematics, Trail, Trellis};
