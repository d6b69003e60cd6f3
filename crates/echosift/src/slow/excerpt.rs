//! A few minutes of sound as narrow-band spectra, one a second, and as an envelope.

use std::ops::Range;

use echosift_signal::{Demon, DemonOptions, FrameFeatures, Frames, Lofar, LofarOptions, Resampler};

use super::Feed;
use crate::{Result, Span};

/// The samples that are reduced at a time, over all channels.
const BLOCK_SAMPLES: usize = 1 << 21;

/// The plan for one rate.
pub(crate) struct Narrowband {
    /// Brings a high rate down to what the spectra need.
    resampler: Option<Resampler>,
    pub lofar: Lofar,
    /// None if the band is too low to carry a propeller's beat.
    pub demon: Option<Demon>,
}

/// Sums over the channels.
pub(crate) struct Excerpt {
    /// The power of each LOFAR frame.
    pub power: Frames,
    pub envelope: Vec<f32>,
}

impl Narrowband {
    pub fn new(rate: f64, band: Option<Span>) -> Result<Self> {
        let usual = LofarOptions::default();
        // Lines are sought over the usual width, from the bottom of the band.
        let high_hz = band.map_or(usual.high_hz, |it| it.high.min(it.low + usual.high_hz));
        let reduced = rate / (rate / (2.2 * high_hz.max(usual.high_hz))).floor().max(1.0);
        Ok(Self {
            resampler: (reduced < rate).then(|| Resampler::new(rate, reduced)).transpose()?,
            lofar: Lofar::new(reduced, &LofarOptions { high_hz, ..usual })?,
            demon: Demon::new(
                rate,
                &DemonOptions { band_hz: band.map(Into::into), ..Default::default() },
            )
            .ok(),
        })
    }

    /// Reduces some frames of each of some feeds, one after another, `with_envelope` or without.
    pub fn excerpt<'a, 'b: 'a>(
        &self,
        parts: impl Iterator<Item = (&'a Feed<'b>, Range<u64>)>,
        with_envelope: bool,
    ) -> Result<Excerpt> {
        let mut excerpt =
            Excerpt { power: Frames::zeros(0, self.lofar.width()), envelope: Vec::new() };
        for (feed, frames) in parts {
            let second = feed.format.rate as usize;
            let core = (BLOCK_SAMPLES / feed.format.channels / second).max(4) * second;
            feed.walk(frames, [core, second], |_, _, tile| {
                let Some(tile) = tile.filter(|tile| tile.core.len() >= second / 2) else {
                    return Ok(());
                };
                let (rows, points) = (excerpt.power.values.len(), excerpt.envelope.len());
                for samples in &tile.audio.channels {
                    let seen = &samples[tile.core.start..samples.len().min(tile.core.end + second)];
                    let reduced = self.resampler.as_ref().map(|it| it.apply(seen));
                    let power = self.lofar.power(reduced.as_deref().unwrap_or(seen));
                    add_from(&mut excerpt.power.values, rows, &power.values);
                    if let Some(demon) = self.demon.as_ref().filter(|_| with_envelope) {
                        let own = &seen[..seen.len().min(tile.core.len() + demon.framing().hop())];
                        add_from(&mut excerpt.envelope, points, &demon.envelope(own));
                    }
                }
                Ok(())
            })?;
        }
        Ok(excerpt)
    }
}

fn add_from(sums: &mut Vec<f32>, start: usize, values: &[f32]) {
    sums.resize(start + values.len(), 0.0);
    echosift_simd::add_scaled(&mut sums[start..], 1.0, values);
}
