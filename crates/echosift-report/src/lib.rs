//! Plots, and the pages on which results are reviewed.
//!
//! [`plot`] draws a [`Figure`] of recordings or of samples in memory. [`report`] writes one
//! self-contained page from an event table or an evaluation, and [`Review`] serves the same page
//! with the recordings behind it, and saves each verdict.
//!
//! ```
//! use echosift::{Silent, Waveform};
//! use echosift_report::{Boxes, PlotOptions, Sound, plot};
//!
//! let sweep: Vec<f32> = (0..16_000).map(|n| (4e-5 * (n as f32).powi(2)).sin()).collect();
//! let sound = Waveform::mono(&sweep, 8000.0);
//! let figure = plot(Sound::Memory(&sound), &Boxes::default(), &PlotOptions::default(), &Silent)?;
//! assert!(figure.png()?.starts_with(b"\x89PNG"));
//! # Ok::<(), echosift::Error>(())
//! ```

mod analysis;
mod contrast;
mod gram;
mod grid;
mod page;
mod palette;
mod plot;
mod review;
mod scale;
mod source;

pub use page::{PageOptions, ReportOptions, Written, report};
pub use palette::Palette;
pub use plot::{
    Boxes, Contrast, Figure, ImageFormat, Kind, PlotOptions, Size, Sound, Statistics, plot,
};
pub use review::{Review, ReviewOptions};
