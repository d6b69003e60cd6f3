//! What of the recordings a slow analysis looks at.

use serde::{Deserialize, Serialize};

use super::Feed;
use crate::calibration::Calibration;
use crate::detect::{Chosen, DetectOptions, Format, Samples, chosen_channels, selection};
use crate::{Error, Result, Span};

/// The band, channels and time to analyse, and what turns samples into pressure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct Scope {
    /// Look only between these frequencies, in Hz.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LO:HI"))]
    pub band: Option<Span>,

    /// Analyse only these channels, counted from 1.
    #[cfg_attr(feature = "clap", arg(long, value_name = "LIST", value_delimiter = ','))]
    pub channels: Vec<usize>,

    /// Analyse each file from this time on.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub start: Option<f64>,

    /// Analyse each file up to this time.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS"))]
    pub end: Option<f64>,

    /// What turns samples into pressure.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub calibration: Calibration,
}

impl Scope {
    /// A detection of the same scope. These options mean there what they do here, under the same rules.
    pub(crate) fn as_detection(&self) -> DetectOptions {
        let Self { band, channels, start, end, calibration } = self.clone();
        DetectOptions { band, channels, start, end, calibration, ..DetectOptions::default() }
    }

    /// The index of each channel to read from samples of this format, if the scope suits them.
    pub(crate) fn channels_of(&self, recorded: Format) -> Result<Vec<usize>> {
        if recorded.complex {
            return Err(Error::Data("the samples are complex, and this needs real ones".into()));
        }
        crate::detect::check_band(&self.as_detection(), recorded)?;
        chosen_channels(&self.channels, recorded.channels)
    }

    /// Runs `job` on the feed of some `channels` of samples in memory.
    pub(crate) fn with_feed<T>(
        &self,
        samples: &dyn Samples,
        channels: &[usize],
        job: impl FnOnce(Feed<'_>) -> Result<T>,
    ) -> Result<T> {
        let (frames, holes) = selection(samples, &self.as_detection(), channels)?;
        let (format, holes) = (Format { channels: channels.len(), ..samples.format() }, &holes[..]);
        job(Feed {
            format,
            frames,
            live: false,
            open: Box::new(move || Box::new(Chosen { samples, channels, holes })),
        })
    }
}
