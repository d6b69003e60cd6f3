//! Follows narrow lines through an excerpt, as the Doppler shift and the engine's speed move them.
//!
//! Each peak of the mean spectrum starts a hidden Markov model whose states are the bins around it.

use std::f32::consts::{LN_2, LN_10};
use std::ops::Range;

use echosift_hmm::Chain;
use echosift_signal::{Frames, Lofar, largest, median, quantile};

use crate::{Result, Span};

/// The significance of a peak that is followed, and how many of the strongest are.
const SEED: f32 = 4.0;
const MOST_SEEDS: usize = 60;
/// How far a line may move from its mean, as a share of it: the Doppler shift at 23 knots.
pub const DRIFT: f64 = 0.008;
/// The probability of moving to each neighbouring bin.
const MOVE: f64 = 0.06;
/// The power of the line that is sought, and the most that a cell counts for, in backgrounds. The
/// ceiling keeps a few loud calls from making a line.
const LINE: f32 = 3.0;
const CEILING: f32 = 7.0;
/// A line must stand over its flanks, which the calls of a chorus are too short to do. They start so
/// many hertz away, and this share of its frequency more, and are so many hertz wide.
const FLANK: (f64, f64, f64) = (0.9, 0.003, 1.0);
/// The hertz on each side of a line from which its background is judged.
const AROUND_HZ: f64 = 8.0;
/// The log-likelihood ratio that a line needs, and its median power in each half of the excerpt.
const EVIDENCE: f32 = 10.0;
const LASTING: f32 = 1.8;

/// A line that lasts.
#[derive(Clone, Debug)]
pub struct Track {
    /// Its frequency in the middle of the excerpt.
    pub hz: f64,
    /// Its median power as a multiple of the background's, without that.
    pub excess: f32,
    /// The log-likelihood ratio of its path against noise.
    pub evidence: f32,
}

/// A LOFARgram: each cell's power over that of the background in its row.
pub struct Gram {
    ratios: Frames,
    bin_hz: f64,
}

impl Gram {
    pub fn new(lofar: &Lofar, power: &Frames) -> Self {
        /// The background is a mean of clipped logs, which lies so many nats under the mean.
        const BIAS: f32 = 0.7;
        let mut ratios = Frames::zeros(0, power.width);
        for row in power.rows() {
            let levels = lofar.lines_in(row.to_vec(), 1).levels_db;
            ratios.values.extend(levels.iter().map(|db| db * LN_10 / 10.0 - BIAS));
        }
        echosift_simd::exp_in_place(&mut ratios.values);
        Self { ratios, bin_hz: lofar.bin_hz() }
    }

    /// The lines within `band`, the strongest first.
    pub fn tracks(&self, lofar: &Lofar, band: Span) -> Result<Vec<Track>> {
        let (ratios, rows) = (&self.ratios.values, self.ratios.len());
        let mut mean = vec![0.0; self.ratios.width];
        for row in self.ratios.rows() {
            // The root keeps the order of strong lines, which the ceiling alone would level.
            let add =
                |(sum, it): (&mut f32, &f32)| *sum += it.min((CEILING * it).sqrt()) / rows as f32;
            mean.iter_mut().zip(row).for_each(add);
        }
        let mut seeds = lofar.lines_in(mean, rows).peaks(SEED);
        seeds.retain(|peak| (band.low..=band.high).contains(&peak.hz));

        let (mut found, mut taken) = (Vec::new(), vec![false; ratios.len()]);
        for seed in seeds.iter().take(MOST_SEEDS) {
            let free = |cell: usize| if taken[cell] { 0.0 } else { ratios[cell] };
            let (cells, moves) = self.follow(seed.hz, free)?;
            let gap = ((FLANK.0 + FLANK.1 * seed.hz) / self.bin_hz).round() as usize;
            let flank = gap..gap + (FLANK.2 / self.bin_hz).round() as usize;
            let background = self.flanks(&cells, &flank).max(1.0);
            let power = |cell: &usize| free(*cell) / background;
            let evidence = moves + cells.iter().map(power).map(log_likelihood_ratio).sum::<f32>();
            let (first, second) = cells.split_at(rows / 2);
            let weaker = median(first.iter().map(power)).min(median(second.iter().map(power)));
            if evidence < EVIDENCE || weaker < LASTING {
                continue;
            }
            let middle =
                || cells[rows / 3..rows - rows / 3].iter().flat_map(|&cell| self.beside(cell, 1));
            let weight = |cell: usize| f64::from(ratios[cell]);
            let moment: f64 =
                middle().map(|cell| weight(cell) * (cell % self.ratios.width) as f64).sum();
            let hz = moment / middle().map(weight).sum::<f64>() * self.bin_hz;
            found.push(Track { hz, excess: self.excess_along(&cells, hz), evidence });
            cells
                .iter()
                .flat_map(|&cell| self.beside(cell, gap))
                .for_each(|cell| taken[cell] = true);
        }
        found.sort_by(|a, b| b.excess.total_cmp(&a.excess));
        Ok(found)
    }

    /// The [`Track::excess`] of the best path near a frequency, whether or not it is a line.
    pub fn excess_near(&self, hz: f64) -> Result<f32> {
        Ok(self.excess_along(&self.follow(hz, |cell| self.ratios.values[cell])?.0, hz))
    }

    /// A strong line may swing faster than a path can follow. It is then the greatest cell near its
    /// frequency, less what the greatest of so many cells of noise is.
    fn excess_along(&self, cells: &[usize], hz: f64) -> f32 {
        let bins = near(hz, self.bin_hz, self.ratios.width);
        let greatest =
            median(self.ratios.rows().map(|row| largest(row[bins.clone()].iter().copied())));
        let on_path = median(cells.iter().map(|&cell| self.ratios.values[cell]));
        (on_path.max(greatest - (bins.len() as f32).ln()) - 1.0).max(0.0)
    }

    /// The cells of the likeliest path near a frequency, and the log-probability of its moves.
    fn follow(&self, hz: f64, power: impl Fn(usize) -> f32) -> Result<(Vec<usize>, f32)> {
        let (bins, states) = (self.ratios.width, near(hz, self.bin_hz, self.ratios.width));
        // Among cells at the ceiling, the path keeps to the strongest.
        let emission = |cell: usize| {
            log_likelihood_ratio(power(cell)) + 0.3 * (power(cell) / CEILING).max(1.0).ln()
        };
        let cells =
            (0..self.ratios.len()).flat_map(|row| states.clone().map(move |bin| row * bins + bin));
        let path = drift(states.len())?.decode(&Vec::from_iter(cells.map(emission)))?;
        let cell = |(row, &state): (usize, &u32)| row * bins + states.start + state as usize;
        let cells: Vec<usize> = path.states.iter().enumerate().map(cell).collect();
        let moves =
            path.log_probability as f32 - cells.iter().map(|&cell| emission(cell)).sum::<f32>();
        Ok((cells, moves))
    }

    /// The mean power on the louder side of a path, judged by its median.
    fn flanks(&self, cells: &[usize], flank: &Range<usize>) -> f32 {
        let side = |above: bool| {
            let own = cells.iter().flat_map(|&cell| {
                let near = self.beside(cell, flank.end - 1);
                near.filter(move |&other| {
                    (other > cell) == above && flank.contains(&other.abs_diff(cell))
                })
            });
            median(own.map(|cell| self.ratios.values[cell]).chain([0.0])) / LN_2
        };
        side(false).max(side(true))
    }

    /// The cells of a row within `reach` of one.
    fn beside(&self, cell: usize, reach: usize) -> Range<usize> {
        let bin = cell % self.ratios.width;
        cell - bin.min(reach)..cell + (self.ratios.width - bin).min(reach + 1)
    }
}

/// The bins, of so many, through which a line of this frequency may move.
fn near(hz: f64, bin_hz: f64, bins: usize) -> Range<usize> {
    let (centre, reach) =
        (((hz / bin_hz).round() as usize).min(bins - 1), 1 + (DRIFT * hz / bin_hz) as usize);
    centre.saturating_sub(reach)..bins.min(centre + reach + 1)
}

/// How strong some lines are in each row of LOFAR `power`, whatever the noise does. Each line counts alike.
pub fn tonal_power(power: &Frames, bin_hz: f64, lines_hz: &[f64]) -> Vec<f32> {
    let (mut sums, reach) = (vec![0.0; power.len()], (AROUND_HZ / bin_hz) as usize);
    for bins in lines_hz.iter().map(|hz| near(*hz, bin_hz, power.width)) {
        let around = bins.start.saturating_sub(reach)..power.width.min(bins.end + reach);
        let excess = |row: &[f32]| {
            let background = median(row[around.clone()].iter().copied()) / LN_2;
            row[bins.clone()].iter().map(|power| power - background).sum::<f32>()
        };
        let own: Vec<f32> = power.rows().map(excess).collect();
        let scale = quantile(&mut own.clone(), 0.9);
        echosift_simd::add_scaled(&mut sums, if scale > 0.0 { scale.recip() } else { 0.0 }, &own);
    }
    sums
}

/// Of a cell's power, for a fading line against noise: both are exponential.
fn log_likelihood_ratio(power: f32) -> f32 {
    power.min(CEILING) * LINE / (1.0 + LINE) - LINE.ln_1p()
}

/// A chain that stays in its state, or moves to one beside it.
fn drift(states: usize) -> Result<Chain> {
    let transition = |cell: usize| match (cell / states, (cell / states).abs_diff(cell % states)) {
        (from, 0) => 1.0 - MOVE * f64::from(u8::from(from > 0) + u8::from(from + 1 < states)),
        (_, 1) => MOVE,
        _ => 0.0,
    };
    Ok(Chain::new(
        vec![1.0 / states as f64; states],
        (0..states * states).map(transition).collect(),
    )?)
}
