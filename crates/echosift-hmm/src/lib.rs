//! Vectorised hidden Markov models: inference, Baum-Welch and a genetic start.
//!
//! An [`Hmm`] is a [`Chain`] of hidden states and an emission: [`Discrete`] symbols, a [`Mixture`]
//! of Gaussians with any [`Covariance`], or [`Poisson`] or [`Multinomial`] counts. A sequence is a
//! flat slice: `u32` symbols, or `f32` frames one after another. Matrices are flat too, row after row.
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
//! [`Chain::decode`] and [`Chain::posteriors`], or to a model whose emission is [`Supplied`].
//!
//! The same input gives the same bytes at any thread count. Methods that take many sequences are
//! faster a frame than those that take one, and agree with them to rounding.

mod baum_welch;
mod chain;
mod counts;
mod covariance;
mod discrete;
mod emission;
mod engine;
mod error;
mod genetic;
mod inference;
mod lattice;
mod limits;
mod mixture;
mod model;
mod start;
mod stochastic;
mod supplied;
mod training;
mod trellis;

pub use baum_welch::{Fit, Stop};
pub use chain::{Chain, Topology};
pub use counts::{Multinomial, Poisson};
pub use covariance::Covariance;
pub use discrete::Discrete;
pub use emission::Emission;
pub use engine::{Statistics, THREADED_CELLS};
pub use error::{Error, Result};
pub use genetic::Genetic;
pub use inference::{Path, Posteriors};
pub use lattice::{Lattice, Motion, Tonal};
pub use limits::MAX_STATES;
pub use mixture::Mixture;
pub use model::{Hmm, Sample};
pub use supplied::Supplied;
pub use training::{Priors, Training, Update};
pub use trellis::{Kinematics, Trail, Trellis};
