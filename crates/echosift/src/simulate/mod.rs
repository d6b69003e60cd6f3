//! Simulated recordings with their truth.
//!
//! Each kind of scene has an options type whose `scene` method plans it. A [`Scene`] holds no
//! samples: it renders any stretch on demand, and the same frame always has the same value.
//!
//! ```
//! use echosift::simulate::{CallsOptions, Kind};
//!
//! let options = CallsOptions { seconds: 20.0, kinds: vec![Kind::Sweep], ..Default::default() };
//! let scene = options.scene()?;
//! let audio = scene.audio()?;
//! assert_eq!(audio.frames(), 160_000);
//! assert_eq!(scene.truth.len(), 4);
//! # Ok::<(), echosift::Error>(())
//! ```

pub mod fleet;

mod background;
mod calls;
mod deployment;
mod noise;
mod pulse;
mod save;
mod scene;
mod sound;
mod sources;
mod tank;
mod targets;
mod traffic;
mod wave;

pub use background::Background;
pub use calls::CallsOptions;
pub use deployment::DeploymentOptions;
pub use noise::{Noise, NoiseKind};
pub use pulse::PulseOptions;
pub use scene::Scene;
pub use sound::{Kind, Sound};
pub use sources::SourcesOptions;
pub use tank::TankOptions;
pub use targets::TargetsOptions;
pub use traffic::TrafficOptions;
pub use wave::Wave;
