//! Framing, spectra, cepstra, resampling, matched filters and beams.
