//! Finds where a recording's sound stops short of half its rate: it was resampled, filtered or
//! compressed.

use crate::{Framing, Stft, StftOptions, Window};

const FRAME: usize = 2048;
const FRAMES: usize = 8;
const BANDS_PER_OCTAVE: f64 = 6.0;
/// Bands under this bin are too narrow to judge.
const LOWEST_BIN: f64 = 12.0;
/// A cliff falls by this factor in power, 30 dB, within so many bands, and never recovers.
const DROP: f32 = 1e3;
const SLOPE_BANDS: usize = 4;
/// It falls from a plateau of so many bands, which the skirts of a loud tone do not have.
const PLATEAU_BANDS: usize = 7;

/// The frequency of the cliff's edge in cycles a sample, if there is a cliff.
///
/// The quietest frame below is compared with the loudest above, and a band's level is its median.
/// So neither a loud call nor a line looks like the end of the spectrum.
pub fn cliff(samples: &[f32]) -> Option<f64> {
    let length = 1 << samples.len().checked_ilog2()?.min(FRAME.ilog2());
    let hop = ((samples.len() - length) / (FRAMES - 1)).max(length / 2).max(1);
    let plain = StftOptions::new(Framing::new(length, hop), Window::Blackman);
    let stft = Stft::with(StftOptions { remove_dc: true, ..plain });
    let mut power = stft.power(samples, stft.bins());
    let edges =
        (0..).map(|band| length as f64 / 2.0 * (-f64::from(band) / BANDS_PER_OCTAVE).exp2());
    let mut edges: Vec<_> =
        edges.take_while(|&bin| bin >= LOWEST_BIN).map(|bin| bin as usize).collect();
    edges.reverse();

    let bands = edges.len().checked_sub(1)?;
    let (mut quietest, mut loudest) = (vec![f32::MAX; bands], vec![0f32; bands]);
    for row in power.rows_mut().filter(|row| row.iter().any(|&power| power > 0.0)) {
        for (band, edges) in edges.windows(2).enumerate() {
            let bins = &mut row[edges[0]..edges[1]];
            let median = echosift_simd::quantile(bins, 0.5);
            quietest[band] = quietest[band].min(median);
            loudest[band] = loudest[band].max(median);
        }
    }
    let is_edge = |&band: &usize| {
        let beyond = &loudest[(band + SLOPE_BANDS).min(bands - 1)..];
        let floor =
            quietest[band + 1 - PLATEAU_BANDS..=band].iter().copied().fold(f32::MAX, f32::min);
        floor < f32::MAX && beyond.iter().all(|&level| level * DROP < floor)
    };
    // The first band that qualifies may be some way short of the edge.
    let start = (PLATEAU_BANDS - 1..bands.saturating_sub(1)).find(is_edge)?;
    let last = (start..bands).take_while(|&band| loudest[band] > 0.2 * loudest[start]).last()?;
    Some((edges[last] + edges[last + 1]) as f64 / 2.0 / length as f64)
}
