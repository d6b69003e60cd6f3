//! The formats of recordings.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The format of a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// RIFF WAVE, with Broadcast WAV and HARP x.wav.
    Wav,
    /// RF64 or BW64.
    Rf64,
    /// Sony Wave64.
    W64,
    /// AIFF or AIFF-C.
    Aiff,
    /// FLAC.
    Flac,
    /// Ogg with Vorbis or FLAC inside.
    Ogg,
    /// MP3.
    Mp3,
    /// MPEG-4, as in `.m4a`, with AAC or ALAC inside.
    Mp4,
    /// One NumPy array.
    Npy,
    /// An archive of NumPy arrays.
    Npz,
    /// A MATLAB file of any version.
    Matlab,
    /// Octave's text format.
    Octave,
    /// Columns of numbers.
    Text,
    /// Samples with no header.
    Raw,
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}
