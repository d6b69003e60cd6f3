//! A spectrogram from which the gain and the recorder's response are gone, and its plain statistics.

use std::array::from_fn;

use super::rows::{BANDS, Features, Row, add, mean, pool, weighted_mean, zip};
use crate::Stft;

use echosift_simd::quantile;

/// How far under its own mean a band's level may fall, as a ratio of powers: 40 dB.
const DEPTH: f32 = 1e-4;
/// The standard deviation of the window, in octaves, within which a straight line through the
/// spectrum is put down to the recorder.
const SMOOTH_OCTAVES: f32 = 0.7;
/// Quantiles are taken from at most so many frames.
const QUANTILE_FRAMES: usize = 256;
/// The frames over which an envelope's spectrum is taken, and the first bin of each band of it.
pub const RHYTHM_FRAMES: usize = 256;
const RHYTHM_EDGES: [usize; 12] = [1, 2, 3, 4, 6, 9, 14, 22, 34, 53, 82, 128];

pub struct Levels {
    /// The natural log of each band's power over that band's mean.
    pub rows: Vec<Row>,
    /// How much of the sound of interest each frame holds. They sum to 1.
    pub weights: Vec<f32>,
    /// The weighted mean spectrum, less its smooth part: resonances and harmonics.
    pub detail: Row,
    /// Each band's steady background.
    pub median: Row,
    /// The levels that are exceeded 90% and 10% of the time.
    deciles: [Row; 2],
    /// The exponential of half of `rows`.
    amplitudes: Vec<Row>,
}

impl Levels {
    /// From a spectrogram's powers, of which the lowest `heard` bands were recorded.
    #[inline(always)]
    pub fn new(mut rows: Vec<Row>, octaves: &Row, heard: usize) -> Self {
        if heard < BANDS {
            for row in &mut rows {
                let last = row[heard - 1];
                row[heard..].fill(last);
            }
        }
        let powers = mean(&rows);
        let least = 1e-12 * powers.iter().sum::<f32>() + 1e-30;
        let gains = powers.map(|power| 1.0 / (power + least));
        rows.iter_mut().for_each(|row| *row = zip(row, &gains, |power, gain| power * gain + DEPTH));
        let amplitudes: Vec<_> =
            rows.iter().map(|row| zip(row, row, |power, _| power.sqrt())).collect();
        echosift_simd::ln_in_place(rows.as_flattened_mut());

        let recorded = from_fn(|band| f32::from(band < heard));
        let loudness = |row| {
            pool::<1>(&zip(row, &recorded, |amplitude, recorded| amplitude.sqrt() * recorded))[0]
        };
        let weights = foreground(amplitudes.iter().map(loudness).collect());
        let spectrum =
            zip(&weighted_mean(&rows, weights.iter().copied()), &gains, |level, gain| {
                level - gain.ln()
            });

        let (mut deciles, mut median) = ([[0.0; BANDS]; 2], [0.0; BANDS]);
        let sampled = rows.iter().step_by(rows.len().div_ceil(QUANTILE_FRAMES));
        let mut levels = Vec::new();
        for band in 0..BANDS {
            levels.clear();
            levels.extend(sampled.clone().map(|row| row[band]));
            [deciles[0][band], median[band], deciles[1][band]] =
                [0.1, 0.5, 0.9].map(|share| quantile(&mut levels, share));
        }
        Self {
            rows,
            weights,
            detail: detail(&spectrum, octaves, heard),
            median,
            deciles,
            amplitudes,
        }
    }

    /// How each band's level is distributed, and the detail of the spectrum.
    #[inline(always)]
    pub fn distribution(&self, features: &mut Features<'_>) {
        let (centre, share) = (mean(&self.rows), 1.0 / self.rows.len() as f32);
        let (mut variance, mut peakiness) = ([0.0; BANDS], [0.0; BANDS]);
        for (row, amplitudes) in self.rows.iter().zip(&self.amplitudes) {
            add(
                &mut variance,
                share,
                &zip(row, &centre, |level, centre| (level - centre) * (level - centre)),
            );
            add(&mut peakiness, share, &zip(amplitudes, amplitudes, |a, b| (a * b) * (a * b)));
        }
        let below = zip(&self.median, &self.deciles[0], |median, low| median - low);
        let above = zip(&self.deciles[1], &self.median, |high, median| high - median);
        for spread in [
            below,
            above,
            variance.map(f32::sqrt),
            centre.map(f32::abs),
            peakiness.map(|mean| mean.max(1.0).ln()),
        ] {
            features.push_logs(pool::<16>(&spread), 0.05);
        }
        features.push(self.detail);
    }

    /// The spectrum of the envelope in each quarter of the bands.
    pub fn rhythm(&self, stft: &Stft, features: &mut Features<'_>) {
        let quarters: Vec<_> = self.amplitudes.iter().map(pool::<4>).collect();
        let shares: [_; 4] = from_fn(|quarter| {
            let mean = quarters.iter().map(|row| row[quarter]).sum::<f32>() / quarters.len() as f32;
            let margin = [0.0; RHYTHM_FRAMES * 3 / 4].into_iter();
            let swings = quarters.iter().map(|row| row[quarter] / mean - 1.0);
            let envelope: Vec<_> = margin.clone().chain(swings).chain(margin).collect();
            let mut spectrum = [0.0; RHYTHM_FRAMES / 2];
            let scale = 1.0 / (quarters.len() * RHYTHM_FRAMES) as f32;
            for row in stft.power(&envelope, 0..spectrum.len()).rows() {
                echosift_simd::add_scaled(&mut spectrum, scale, row);
            }
            spectrum
        });
        for edges in RHYTHM_EDGES.windows(2) {
            features.push_logs(
                shares.map(|spectrum| spectrum[edges[0]..edges[1]].iter().sum::<f32>()),
                1e-4,
            );
        }
    }
}

/// Each frame's share of what the loudness has over its floor.
fn foreground(mut loudness: Vec<f32>) -> Vec<f32> {
    let floor = quantile(&mut loudness.clone(), 0.05);
    loudness.iter_mut().for_each(|value| *value = (*value - floor).max(0.0) + 1e-3 * floor + 1e-9);
    let total = echosift_simd::sum(&loudness) as f32;
    loudness.iter().map(|value| value / total).collect()
}

/// A spectrum less the straight line fitted around each band, on a scale of octaves.
fn detail(spectrum: &Row, octaves: &Row, heard: usize) -> Row {
    from_fn(|band| {
        let band = band.min(heard - 1);
        let away = octaves.map(|octave| octave - octaves[band]);
        let mut weights = away.map(|away| -0.5 * (away / SMOOTH_OCTAVES).powi(2));
        echosift_simd::exp_in_place(&mut weights);
        let [mut total, mut first, mut second, mut level, mut tilt] = [0.0, 0.0, 1e-6, 0.0, 0.0];
        for other in 0..heard {
            let (weight, away, rise) =
                (weights[other], away[other], spectrum[other] - spectrum[band]);
            total += weight;
            first += weight * away;
            second += weight * away * away;
            level += weight * rise;
            tilt += weight * away * rise;
        }
        (first * tilt - second * level) / (total * second - first * first)
    })
}
