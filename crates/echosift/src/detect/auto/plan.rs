//! The scales of an analysis: how long a sound may be, how the stream is cut, which windows are used.

use std::ops::Range;

use crate::detect::{DetectOptions, Format, Tiling};
use crate::{Error, Result, Span};

/// The values in a tile, over all its channels, unless the longest sound needs more.
const USUAL_VALUES: usize = 6 << 20;
/// The values in a tile whatever is asked for.
const MOST_VALUES: usize = 32 << 20;
/// The context on each side of a tile, and its shortest core, in lengths of the longest sound.
const CONTEXT: f64 = 1.75;
const SHORTEST_CORE: f64 = 2.0;
/// The fewest bins of the whitening transform that are kept, however narrow the band.
const FEWEST_BINS: usize = 16;

/// What is fixed for a whole stream.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub format: Format,
    /// The frequency that zero stands for.
    pub centre_hz: f64,
    /// The band searched.
    pub band: Span,
    /// The length of the longest sound, in frames. What lasts much longer is background.
    pub longest: usize,
}

impl Plan {
    pub fn new(options: &DetectOptions, format: Format) -> Result<Self> {
        let Format { rate, channels, complex } = format;
        let centre_hz = if complex { options.centre_frequency } else { 0.0 };
        let band = options.band.unwrap_or(format.frequencies(centre_hz));
        let values_per_frame = (channels * (1 + usize::from(complex))) as f64;
        // Sounds in low bands last longer: a blue whale's call is 20 s, a dolphin's whistle 2 s.
        let wanted = (rate * if rate < 8000.0 { 20.0 } else { 10.0 }).max(2048.0);
        let usual = wanted.min(USUAL_VALUES as f64 / values_per_frame / 7.0).max(1.5 * rate);
        let most = MOST_VALUES as f64 / values_per_frame / (2.0 * CONTEXT + SHORTEST_CORE);
        let longest = options
            .duration
            .map_or(usual, |duration| usual.max(1.25 * duration.high * rate))
            .min(most);
        if let Some(duration) = options.duration.filter(|duration| duration.low * rate > longest) {
            return Err(Error::Data(format!(
                "sounds of {} s are too long for {channels} channel(s) at {rate} Hz, where the limit is {:.1} s; \
                 choose fewer --channels or resample the recording",
                duration.low,
                longest / rate
            )));
        }
        Ok(Self { format, centre_hz, band, longest: longest as usize })
    }

    pub fn tiling(&self) -> Tiling {
        let context = (CONTEXT * self.longest as f64) as usize;
        let room = USUAL_VALUES / (self.format.channels * (1 + usize::from(self.format.complex)));
        let core = room
            .saturating_sub(2 * context)
            .clamp(SHORTEST_CORE as usize * self.longest, 16 * self.longest);
        Tiling { core, before: context, after: context }
    }

    /// The length of the whitening transform for a tile of so many frames: fine enough to isolate
    /// ship tones, and short enough that the background is a mean of dozens of spectra.
    pub fn whitening_size(&self, frames: usize) -> usize {
        let about_a_second = ((1.4 * self.format.rate) as usize).max(128);
        1 << (self.longest / 16).min(frames / 24).min(about_a_second).max(32).ilog2()
    }

    /// The frequency of the whitening transform's lowest bin.
    pub fn lowest_hz(&self) -> f64 {
        self.format.frequencies(self.centre_hz).low
    }

    /// The bins of a whitening transform that hold the band. Their count is even.
    pub fn bins(&self, size: usize) -> Range<usize> {
        let all = if self.format.complex { size } else { size / 2 };
        let position = |hz: f64| (hz - self.lowest_hz()) / self.format.rate * size as f64;
        let (low, high) =
            (position(self.band.low).round() as usize, position(self.band.high).round() as usize);
        let count = (high - low).next_multiple_of(2).clamp(FEWEST_BINS, all);
        let first = ((low + high).saturating_sub(count) / 2).min(all - count);
        first..first + count
    }
}

/// The window lengths at which a baseband is searched, up to `longest` samples. A length of 1
/// stands for the samples themselves.
///
/// A sound is never more than an octave from a window that suits it, which costs at most 1 dB.
/// Where samples are few, every octave is affordable.
pub(super) fn windows(longest: usize, every_octave: bool) -> Vec<usize> {
    let factor = if every_octave { 2 } else { 4 };
    let ladder = std::iter::successors(Some(8), |size| Some(size * factor));
    std::iter::once(1).chain(ladder.take_while(|&size| size <= longest)).collect()
}
