//! From mean spectra to the level in each band.

use std::ops::Range;

use echosift_signal::Welch;

use super::{Band, Bands, Levels, LevelsOptions};
use crate::calibration::Response;
use crate::detect::Format;
use crate::slow::spectra::{Mean, each_mean};
use crate::slow::{Fate, Feed};
use crate::{Error, Result};

/// The most samples in a frame. At rates above this, frames are shorter than a second.
const LONGEST_FRAME: u64 = 1 << 21;
/// Where a broadband level starts, unless that is over a tenth of the way up the spectrum.
const BROADBAND_FROM_HZ: f64 = 10.0;

/// The options, set up for recordings of one format.
pub(crate) struct Meter {
    options: LevelsOptions,
    response: Option<Response>,
    rate: f64,
    /// The index in the recording of each channel to read.
    pub channels: Vec<usize>,
    /// The frames in an interval.
    pub interval: u64,
    analysis: Analysis,
}

/// A length of frame, and the bands that it resolves.
struct Analysis {
    welch: Welch,
    bin_hz: f64,
    bands: Vec<Band>,
    /// What turns each bin's power into pressure squared.
    gains: Vec<f64>,
}

impl Meter {
    /// Fails if the options, which must be valid, do not suit the format.
    pub fn new(
        options: &LevelsOptions,
        response: Option<Response>,
        recorded: Format,
    ) -> Result<Self> {
        let (channels, rate) = (options.scope.channels_of(recorded)?, recorded.rate);
        let interval = ((options.every * rate).round() as u64).max(1);
        let analysis = Analysis::new(options, response.as_ref(), rate, interval)?;
        Ok(Self { options: options.clone(), response, rate, channels, interval, analysis })
    }

    /// Measures the intervals of `frames`, which start with one. `take` gets each channel's levels with
    /// their frames and neither file nor times, and the fate of the frames that were just read.
    pub fn measure(
        &self,
        feed: &Feed<'_>,
        frames: Range<u64>,
        mut take: impl FnMut(Vec<(Range<u64>, Levels)>, Option<(Range<u64>, Fate)>) -> Result<()>,
    ) -> Result<()> {
        let length = feed.frames.end - feed.frames.start;
        let is_short = length < self.analysis.welch.framing().length() as u64;
        let short = is_short
            .then(|| Analysis::new(&self.options, self.response.as_ref(), self.rate, length));
        let short = short.transpose()?;
        let analysis = short.as_ref().unwrap_or(&self.analysis);
        let (first, last) = (analysis.bands[0], analysis.bands[analysis.bands.len() - 1]);
        each_mean(feed, frames, self.interval, &analysis.welch, |means, fate| {
            let mut all = Vec::new();
            for Mean { frames, power } in means {
                all.extend(power.into_iter().zip(&self.channels).map(|(power, index)| {
                    let levels = Levels {
                        channel: index + 1,
                        bands: self.options.bands,
                        span_hz: (first.low_hz, last.high_hz),
                        calibrated: self.response.is_some(),
                        levels_db: analysis.levels(power),
                        ..Levels::default()
                    };
                    (frames.clone(), levels)
                }));
            }
            take(all, fate)
        })
    }
}

impl Analysis {
    /// The analysis whose frames are a second long, or `longest` if that is less.
    fn new(
        options: &LevelsOptions,
        response: Option<&Response>,
        rate: f64,
        longest: u64,
    ) -> Result<Self> {
        let length = (rate.round() as u64).min(longest).clamp(2, LONGEST_FRAME) as usize;
        let (bin_hz, top) = (rate / length as f64, rate / 2.0);
        let asked = options.scope.band.map(<(f64, f64)>::from);
        let mut bands = match options.bands {
            Bands::Broadband => {
                let (low, high) = asked.unwrap_or((BROADBAND_FROM_HZ.min(top / 10.0), top));
                options.bands.within(low, high)
            }
            _ => options.bands.within(0.0, top),
        };
        // Decidecades go by rounded names, such as 63, 125 and 160 Hz, and need two bins each.
        let (slack, fewest_bins) =
            if options.bands == Bands::Decidecade { (1.011, 2.0) } else { (1.0, 0.99) };
        let (low, high) = asked.unwrap_or((0.0, top));
        bands.retain(|band| {
            (low / slack..=high * slack).contains(&band.centre_hz)
                && band.width() >= fewest_bins * bin_hz
        });
        if bands.is_empty() || longest < 2 {
            let seconds = length as f64 / rate;
            return Err(Error::Data(format!(
                "{seconds:.3} s of sound at {rate} Hz resolve none of the bands from {low} to {high} Hz"
            ).into()));
        }
        let welch = Welch::new(length);
        let gain = |bin: usize| response.map_or(1.0, |it| it.gain(bin as f64 * bin_hz));
        Ok(Self { gains: (0..welch.bins()).map(gain).collect(), welch, bin_hz, bands })
    }

    /// A bin that lies across an edge is shared in proportion. Digital silence has no level.
    fn levels(&self, mut power: Vec<f64>) -> Vec<Option<f32>> {
        power.iter_mut().zip(&self.gains).for_each(|(power, gain)| *power *= gain);
        let level = |band: &Band| {
            let [low, high] = [band.low_hz, band.high_hz].map(|hz| hz / self.bin_hz + 0.5);
            let share = |bin: usize| high.min(bin as f64 + 1.0) - low.max(bin as f64);
            let bins = low as usize..power.len().min(high as usize + 1);
            let level = 10.0 * bins.map(|bin| share(bin) * power[bin]).sum::<f64>().log10();
            level.is_finite().then(|| ((level * 100.0).round() / 100.0) as f32)
        };
        self.bands.iter().map(level).collect()
    }
}
