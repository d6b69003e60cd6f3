//! Naming the source of a sound from labelled examples.
//!
//! A [`Dataset`] lists clips. A [`FrontEnd`] cuts each into short pieces and describes them. A
//! recogniser learns from pieces and scores pieces, and a sound's scores are pooled into one
//! [`Answer`]. A [`Model`] is a front end with a recogniser, and is stored as one file.
//!
//! ```no_run
//! use echosift::recognize::{Dataset, Model, TrainOptions};
//! use echosift::{Silent, io};
//!
//! let read = io::ReadOptions::default();
//! let dataset = Dataset::open("ships/manifest.csv".as_ref(), &read, &Silent)?;
//! let model = Model::train(&dataset, &TrainOptions::default(), &Silent)?;
//! let answers = model.recognize(&[&io::read("passage.wav", &read)?], &Silent)?;
//! let nearest = &model.classes()[answers[0].nearest()];
//! println!("{}", if answers[0].unknown { "unknown" } else { nearest });
//! # Ok::<(), echosift::Error>(())
//! ```

mod activity;
mod annotations;
mod cepstra;
mod classifier;
mod corpus;
mod cut;
mod dataset;
mod embedded;
mod export;
mod file;
mod front_end;
mod hints;
mod label;
mod lines;
mod markov;
mod markov_start;
mod model;
mod options;
mod recognizer;
mod texture;
mod words;

pub use annotations::AnnotationOptions;
pub use cepstra::{Cepstra, Transform};
use classifier::Classifier;
pub(crate) use corpus::{Corpus, Described, draw_per_class};
pub use cut::Sound;
pub(crate) use cut::{Cut, Cutter};
pub use dataset::{Clip, Dataset, Extent, Source};
pub use embedded::Embedded;
pub use export::export_features;
use front_end::Describer;
pub use front_end::FrontEnd;
pub(crate) use front_end::Piece;
pub use hints::Hints;
pub use label::{BACKGROUND, ClassifyOptions, Label, UNKNOWN};
pub use lines::{LineKind, Spectrum, export_lines};
pub use model::{LabelType, Model};
pub use options::{
    AnalysisOptions, ClassifierKind, Emission, FeatureKind, KernelKind, Method, Multiclass,
    Topology, TrainOptions,
};
pub use recognizer::Answer;
use recognizer::Training;
pub(crate) use recognizer::{Example, Pool, Recognizer};
use texture::Textures;
pub use words::BagOfWords;
