//! Choosing which levels get which colours, so that sounds are plain in any recording.

use crate::Palette;
use crate::gram::{Gram, SILENCE_DB};

use echosift_simd::quantile;

/// A fall of this much within [`CLIFF_ROWS`] of the rows, never regained, is a filter's cut-off.
const CLIFF_DB: f32 = 20.0;
const CLIFF_ROWS: f32 = 0.05;
/// The most cells that a quantile looks at.
const SAMPLED_CELLS: usize = 100_000;

/// The levels of the first colour and the last.
pub(crate) type Limits = [f32; 2];

fn is_sound(level: &f32) -> bool {
    *level > SILENCE_DB
}

fn sound_quantile(mut levels: Vec<f32>, share: f64) -> f32 {
    levels.retain(is_sound);
    quantile(&mut levels, share)
}

/// The slow shape of a recording's spectrum.
pub(crate) struct Background {
    /// A level for each row.
    levels: Vec<f32>,
    /// The rows below a codec's or filter's cut-off.
    live: usize,
}

impl Background {
    /// Each row's quieter moments, then the median of its neighbours. A steady tone is thus no part
    /// of the background, and stays in the picture.
    pub fn of(gram: &Gram) -> Self {
        let quiet = |row: usize| {
            sound_quantile(
                gram.levels.chunks_exact(gram.rows).map(|column| column[row]).collect(),
                0.3,
            )
        };
        let quiet: Vec<f32> = (0..gram.rows).map(quiet).collect();
        let smooth = |row: usize| {
            // The window stays centred, so that it follows a slope to the end.
            let reach = (gram.rows / 12).min(row).min(gram.rows - 1 - row);
            sound_quantile(quiet[row - reach..=row + reach].to_vec(), 0.5)
        };
        let mut levels: Vec<f32> = (0..gram.rows).map(smooth).collect();

        let step = (CLIFF_ROWS * gram.rows as f32).ceil() as usize;
        let is_cliff = |&row: &usize| {
            !levels[row + step..].iter().any(|level| *level > levels[row] - CLIFF_DB)
        };
        // The steep foot of a spectrum is not a cut-off.
        let cliff = (gram.rows / 6..gram.rows.saturating_sub(step)).find(is_cliff);
        if let Some(row) = cliff {
            // Below its cut-off a codec leaves holes, which are not the background either.
            let first = row.saturating_sub(2 * step);
            let edge = levels[first..=row].iter().copied().fold(f32::NAN, f32::max);
            levels[first..].fill(edge);
        }
        Self { levels, live: cliff.map_or(gram.rows, |row| row + 1) }
    }

    /// How far apart its loud and quiet frequencies are.
    pub fn span_db(&self) -> f32 {
        let mut levels: Vec<f32> =
            self.levels[..self.live].iter().copied().filter(is_sound).collect();
        quantile(&mut levels, 0.98) - quantile(&mut levels, 0.1)
    }

    /// Turns levels into decibels over the background.
    pub fn remove(&self, gram: &mut Gram) {
        for column in gram.levels.chunks_mut(gram.rows) {
            let cells = column.iter_mut().zip(&self.levels);
            cells
                .filter(|(level, under)| is_sound(level) && is_sound(under))
                .for_each(|(level, under)| *level -= under);
        }
    }

    /// Some of the levels of the rows that carry sound.
    pub fn sample(&self, gram: &Gram) -> Vec<f32> {
        let columns =
            gram.levels.chunks(gram.rows).step_by(gram.levels.len().div_ceil(SAMPLED_CELLS));
        let mut sample = Vec::with_capacity(columns.len() * self.live);
        columns.for_each(|column| sample.extend_from_slice(&column[..self.live]));
        sample.retain(is_sound);
        sample
    }
}

/// Limits for levels as they are: all but the extremes.
pub(crate) fn absolute_limits(sample: &mut [f32]) -> Limits {
    let high = quantile(sample, 0.9995);
    let low = quantile(sample, 0.05).max(high - 80.0);
    or_silent([low, high.max(low + 20.0)])
}

/// Limits for levels over the background: noise stays dark, and `peak` gets the last colour.
pub(crate) fn relative_limits(sample: &mut [f32], peak: f32) -> Limits {
    let (lower, low) = (quantile(sample, 0.1), quantile(sample, 0.4));
    // Averaging calms the noise, and lets fainter sounds show.
    let least = (3.2 * (low - lower)).clamp(10.0, 22.0);
    or_silent([low, low + (peak - low).max(least).min(60.0)])
}

fn or_silent(limits: Limits) -> Limits {
    if limits[0].is_nan() { [-120.0, -60.0] } else { limits }
}

impl Gram {
    pub fn columns(&self) -> usize {
        self.levels.len() / self.rows
    }

    /// The picture, with time to the right and frequency up.
    pub fn png(&self, [low, high]: Limits, palette: Palette, shades: u8) -> Vec<u8> {
        let shades_by_column =
            Palette::shades(self.levels.iter().map(|level| (level - low) / (high - low)), shades);
        let mut pixels = Vec::with_capacity(self.levels.len());
        for row in (0..self.rows).rev() {
            pixels.extend(shades_by_column.chunks_exact(self.rows).map(|column| column[row]));
        }
        palette.png_of_shades(&pixels, self.columns(), shades)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gram(level: impl Fn(usize, usize) -> f32) -> Gram {
        Gram { rows: 100, levels: (0..5000).map(|at| level(at / 100, at % 100)).collect() }
    }

    #[test]
    fn a_slope_goes_while_a_steady_tone_and_a_call_stay() {
        let mut gram = gram(|column, row| {
            let sound = row == 70 || (column == 9 && row == 30);
            -0.6 * row as f32 + if sound { 15.0 } else { 0.0 }
        });
        Background::of(&gram).remove(&mut gram);
        assert!(gram.levels[70] > 10.0 && gram.levels[930] > 14.0);
        assert!(gram.levels[..60].iter().all(|level| level.abs() < 1.0));
    }

    #[test]
    fn the_empty_band_above_a_cut_off_takes_no_colours() {
        let mut gram =
            gram(|column, row| column as f32 / 5.0 - if row < 60 { 60.0 } else { 150.0 });
        let background = Background::of(&gram);
        assert!(absolute_limits(&mut background.sample(&gram))[0] >= -60.0);
        background.remove(&mut gram);
        assert!(gram.levels[80] < -80.0);
    }

    #[test]
    fn a_codecs_holes_do_not_make_the_noise_between_them_loud() {
        let depth = |row: usize| (6.0 * row.saturating_sub(50) as f32).min(60.0);
        let mut gram = gram(|column, row| if column % 2 == 0 { -60.0 - depth(row) } else { -60.0 });
        Background::of(&gram).remove(&mut gram);
        assert!(gram.levels.iter().all(|level| *level < 1.0));
    }

    #[test]
    fn silence_has_finite_limits() {
        let gram = gram(|_, _| SILENCE_DB);
        let mut sample = Background::of(&gram).sample(&gram);
        for [low, high] in [absolute_limits(&mut sample), relative_limits(&mut sample, f32::NAN)] {
            assert!(SILENCE_DB < low && low < high);
        }
    }
}
