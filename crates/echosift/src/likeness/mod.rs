//! How alike two sounds are: one embedding, for search by example, kinds of sound and recognition.
//!
//! A sound's [`Bounds`] are cut from its recording as a whitened spectrogram of a fixed size
//! (`patch`), which a small `network` turns into an [`Embedding`]. A [`Query`] ranks embeddings by
//! examples, and [`kinds`] groups them. docs/search.md describes the method.
//!
//! ```
//! use echosift::likeness::{Bounds, Origin, Query, embed};
//! use echosift::simulate::CallsOptions;
//!
//! let scene = CallsOptions::default().scene()?;
//! let bounds: Vec<Bounds> = scene.truth.iter().map(Bounds::from).collect();
//! let embeddings = embed(Origin::Memory(&scene.audio()?), &bounds, &echosift::Silent)?;
//! let like_the_first = Query::new([&embeddings[0]], []);
//! assert!(like_the_first.score(&embeddings[0]) > like_the_first.score(&embeddings[1]));
//! # Ok::<(), echosift::Error>(())
//! ```

mod bounds;
mod embedding;
mod excerpts;
mod kinds;
mod network;
mod patch;
mod query;

pub use bounds::Bounds;
pub use embedding::{Embedding, VERSION};
pub(crate) use embedding::{THUMBNAIL, thumbnail};
pub(crate) use excerpts::each_excerpt;
pub use excerpts::{Origin, embed, embed_files};
pub use kinds::{Kinds, MOST_KINDS, kinds};
pub(crate) use network::{OUTPUTS, describe};
pub(crate) use patch::{COLUMN, patch, strip};
pub use query::Query;
pub(crate) use query::{evenly, soft_maximum};
