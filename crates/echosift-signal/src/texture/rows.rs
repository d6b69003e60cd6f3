//! Arithmetic on the rows of a spectrogram, which have a fixed length so that it vectorises.

use std::array::from_fn;

/// The bands of every spectrogram.
pub const BANDS: usize = 32;

/// A value for each band.
pub type Row = [f32; BANDS];

#[inline(always)]
pub fn zip(left: &Row, right: &Row, combine: impl Fn(f32, f32) -> f32) -> Row {
    let mut row = [0.0; BANDS];
    for band in 0..BANDS {
        row[band] = combine(left[band], right[band]);
    }
    row
}

/// `sum += weight * row`.
#[inline(always)]
pub fn add(sum: &mut Row, weight: f32, row: &Row) {
    *sum = zip(sum, row, |sum, value| sum + weight * value);
}

/// The mean of the rows under these weights, which sum to 1.
#[inline(always)]
pub fn weighted_mean(rows: &[Row], weights: impl IntoIterator<Item = f32>) -> Row {
    let mut sum = [0.0; BANDS];
    rows.iter().zip(weights).for_each(|(row, weight)| add(&mut sum, weight, row));
    sum
}

#[inline(always)]
pub fn mean(rows: &[Row]) -> Row {
    weighted_mean(rows, std::iter::repeat(1.0 / rows.len() as f32))
}

/// Each band's lower and upper neighbour. The bands at the ends stand in for their own.
#[inline(always)]
pub fn neighbours(row: &Row) -> (Row, Row) {
    let (mut below, mut above) = (*row, *row);
    below[1..].copy_from_slice(&row[..BANDS - 1]);
    above[..BANDS - 1].copy_from_slice(&row[1..]);
    (below, above)
}

/// The rise from band to band.
#[inline(always)]
pub fn slope(row: &Row) -> Row {
    let (below, above) = neighbours(row);
    zip(&above, &below, |above, below| 0.5 * (above - below))
}

/// `(before + 2 own + after) / 4`.
#[inline(always)]
pub fn blend(before: &Row, own: &Row, after: &Row) -> Row {
    zip(&zip(before, after, |before, after| before + after), own, |sides, own| {
        0.25 * sides + 0.5 * own
    })
}

/// A row blended with its neighbouring bands.
#[inline(always)]
pub fn blur(row: &Row) -> Row {
    let (below, above) = neighbours(row);
    blend(&below, row, &above)
}

/// The means of `N` runs of bands.
#[inline(always)]
pub fn pool<const N: usize>(row: &Row) -> [f32; N] {
    let run = BANDS / N;
    from_fn(|index| row[index * run..][..run].iter().sum::<f32>() / run as f32)
}

/// A list of features, in which those of bands that were not recorded are missing.
pub struct Features<'a> {
    pub values: &'a mut Vec<f32>,
    /// How many bands, from the bottom, were recorded.
    pub heard: usize,
}

impl Features<'_> {
    /// Adds a value for each of `N` runs of bands.
    pub fn push<const N: usize>(&mut self, values: [f32; N]) {
        let heard = self.heard * N / BANDS;
        self.values.extend((0..N).map(|run| if run < heard { values[run] } else { f32::NAN }));
    }

    /// Adds the logarithms of values that may be zero. The floor is where they stop mattering.
    pub fn push_logs<const N: usize>(&mut self, values: [f32; N], floor: f32) {
        self.push(values.map(|value| (value.max(0.0) + floor).ln()));
    }
}
