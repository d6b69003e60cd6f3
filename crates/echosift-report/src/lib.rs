//! Plots and the HTML review report.
