//! Plots, and the pages on which results are reviewed.
//!
//! [`plot`] draws a [`Figure`] of recordings or of samples in memory. [`report`] writes one
//! self-contained page from an event table or an evaluation, and [`Review`] serves the same page
//! with the recordings behind it, and saves each verdict.

mod analysis;
mod contrast;
mod gram;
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
