//! Plots and the HTML review report. This crate knows nothing of how results were computed.
//!
//! [`report`] writes one self-contained page from an event table or an evaluation.

mod contrast;
mod gram;
mod page;
mod palette;
mod scale;
mod source;

pub use page::{ReportOptions, Written, report};
pub use palette::Palette;
