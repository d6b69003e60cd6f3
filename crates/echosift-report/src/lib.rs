//! Plots and the HTML review report. This crate knows nothing of how results were computed.
//!
//! [`plot`] draws a [`Figure`] of recordings or of samples in memory, and [`report`] writes one
//! self-contained page from an event table or an evaluation.

mod analysis;
mod contrast;
mod gram;
mod page;
mod palette;
mod plot;
mod scale;
mod source;

pub use page::{ReportOptions, Written, report};
pub use palette::Palette;
pub use plot::{
    Boxes, Contrast, Figure, ImageFormat, Kind, PlotOptions, Size, Sound, Statistics, plot,
};
