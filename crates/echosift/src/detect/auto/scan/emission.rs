//! How much likelier each cell of a spectrogram is on a track than in noise.

use std::ops::{Add, Mul};

use echosift_simd::prelude::*;

const LANES: usize = echosift_hmm::Lattice::LANES;

/// The signal-to-noise ratio in a cell that the emissions are made for.
const SNR: f32 = 2.5;
/// More power than this counts no more, so that a track is long rather than loud.
const CEILING: f32 = 25.0;
/// The level around a cell may be this much above 1 before the cell is turned down for it.
const ALLOWANCE: f32 = 0.3;
/// A cell adds at most this to the level around its neighbours, so that one track does not hide another.
const CLIP: f32 = 30.0;

/// The level beside each cell of a spectrogram: the mean of every second bin from 3 to 13 bins away.
/// Rows wrap round, as the spectrum of complex samples does.
#[derive(Default)]
pub struct Flanks {
    padded: Vec<f32>,
    threes: Vec<f32>,
}

impl Flanks {
    /// Replaces each vector of cells with `map(cells, level)`. No cell adds more than `clip` to a
    /// level. `width` is a multiple of [`LANES`].
    #[inline(always)]
    pub fn map<S: Simd>(
        &mut self,
        simd: S,
        power: &mut [f32],
        width: usize,
        clip: f32,
        mut map: impl FnMut(f32x16<S>, f32x16<S>) -> f32x16<S>,
    ) {
        let pitch = width + 2 * LANES;
        let length = power.len() / width * pitch;
        self.padded.resize(length + LANES, 0.0);
        self.threes.resize(length, 0.0);
        for (row, padded) in power.chunks_exact(width).zip(self.padded.chunks_exact_mut(pitch)) {
            let (row, padded) = (row.as_chunks::<LANES>().0, padded.as_chunks_mut::<LANES>().0);
            for (target, cells) in padded[1..].iter_mut().zip(row) {
                f32x16::load_array_ref(simd, cells).min(clip).store_array(target);
            }
            (padded[0], padded[row.len() + 1]) = (padded[row.len()], padded[1]);
        }
        for (index, target) in self.threes.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            sum_at(simd, &self.padded[LANES * index..][..LANES + 4], [0, 2, 4]).store_array(target);
        }
        for (row, threes) in power.chunks_exact_mut(width).zip(self.threes.chunks_exact(pitch)) {
            for (index, cells) in row.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let near = &threes[LANES + LANES * index - 13..][..LANES + 22];
                map(
                    f32x16::load_array_ref(simd, cells),
                    sum_at(simd, near, [0, 6, 16, 22]) * (1.0 / 12.0),
                )
                .store_array(cells);
            }
        }
    }
}

#[inline(always)]
fn sum_at<S: Simd, const N: usize>(simd: S, values: &[f32], offsets: [usize; N]) -> f32x16<S> {
    let mut sum = f32x16::from_slice(simd, &values[offsets[0]..][..LANES]);
    for offset in &offsets[1..] {
        sum += f32x16::from_slice(simd, &values[*offset..][..LANES]);
    }
    sum
}

/// The likelihood ratio of a cell on a track to one in noise.
#[derive(Clone, Copy)]
pub struct Emission {
    /// Stretches the mean power of several channels to the spread of one's.
    pub stretch: f32,
    scale: f32,
}

impl Emission {
    pub fn new(channels: usize) -> Self {
        let count = channels as f64;
        let stretch = if channels == 1 { 1.0 } else { 1.2 * count.sqrt() as f32 };
        let unscaled = Self { stretch, scale: 1.0 };
        // Whatever the curve, a mean of 1 in noise makes the forward sum a martingale.
        let (mut total, mut weighted) = (0.0, 0.0);
        for step in 0..200 {
            let power = (f64::from(step) + 0.5) / 200.0 * (1.0 + 20.0 / count.sqrt());
            let density = ((count - 1.0) * power.ln() - count * (power - 1.0)).exp();
            let stretched = (1.0 + (power as f32 - 1.0) * stretch).clamp(0.0, CEILING);
            total += density;
            weighted += density * f64::from(unscaled.ratio(stretched));
        }
        Self { stretch, scale: (total / weighted) as f32 }
    }

    /// The first terms of `I0(2 sqrt(SNR power))`, which is the ratio for a steady tone.
    #[inline(always)]
    fn ratio<T>(self, power: T) -> T
    where
        T: Copy + Mul<Output = T> + Mul<f32, Output = T> + Add<f32, Output = T>,
    {
        let x = power * SNR;
        (x * (x * (x * (x * (1.0 / 576.0) + 1.0 / 36.0) + 0.25) + 1.0) + 1.0) * self.scale
    }

    /// Turns rows of powers into likelihood ratios. A track must stand out from the bins around it,
    /// so that a knock, which raises them all, is no evidence.
    #[inline(always)]
    pub fn apply<S: Simd>(self, simd: S, power: &mut [f32], width: usize, flanks: &mut Flanks) {
        let allowed = 1.0 + ALLOWANCE / self.stretch;
        flanks.map(
            simd,
            power,
            width,
            CLIP,
            #[inline(always)]
            |cells, level| {
                let power = cells * (allowed * self.stretch) / level.max(allowed);
                self.ratio((power + (1.0 - self.stretch)).max(0.0).min(CEILING))
            },
        );
    }
}
