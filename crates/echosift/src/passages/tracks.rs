//! Follows narrow lines through an excerpt, as the Doppler shift and the engine's speed move them.
//!
//! Each peak of the mean spectrum starts a hidden Markov model whose states are the bins around it.

use echosift_hmm::Chain;
use echosift_signal::{Frames, Lofar, quantile};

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

/// The lines within `band` in some rows of LOFAR `power`, the strongest first.
pub fn tracks(lofar: &Lofar, power: &Frames, band: Span) -> Result<Vec<Track>> {
    let (rows, bins, bin_hz) = (power.len(), power.width, lofar.bin_hz());
    // Each cell over its row's background, which is a mean of logs and so lies 0.6 nats low.
    let mut ratios = Frames::zeros(0, bins);
    for row in power.rows() {
        let levels = lofar.lines_in(row.to_vec(), 1).levels_db;
        ratios.values.extend(levels.iter().map(|db| db * std::f32::consts::LN_10 / 10.0 - 0.7));
    }
    echosift_simd::exp_in_place(&mut ratios.values);
    let mut mean = vec![0.0; bins];
    for row in ratios.rows() {
        // The root keeps the order of strong lines, which the ceiling alone would level.
        mean.iter_mut().zip(row).for_each(|(sum, it)| *sum += it.min((CEILING * it).sqrt()) / rows as f32);
    }
    let mut seeds = lofar.lines_in(mean, rows).peaks(SEED);
    seeds.retain(|peak| (band.low..=band.high).contains(&peak.hz));

    let (mut found, mut taken) = (Vec::new(), vec![false; rows * bins]);
    for seed in seeds.iter().take(MOST_SEEDS) {
        let (centre, reach) = ((seed.hz / bin_hz).round() as usize, 1 + (DRIFT * seed.hz / bin_hz) as usize);
        let states = centre.saturating_sub(reach)..bins.min(centre + reach + 1);
        let emission = |cell: usize| match taken[cell] {
            true => -2.0 * LINE.ln_1p(),
            false => ratios.values[cell].min(CEILING) * LINE / (1.0 + LINE) - LINE.ln_1p(),
        };
        // Among cells at the ceiling, the path keeps to the strongest.
        let emission = |cell: usize| emission(cell) + 0.1 * (ratios.values[cell] / CEILING).max(1.0).ln();
        let cells = (0..rows).flat_map(|row| states.clone().map(move |bin| row * bins + bin));
        let path = drift(states.len())?.decode(&cells.map(emission).collect::<Vec<_>>())?;
        let cells: Vec<usize> =
            path.states.iter().enumerate().map(|(row, &state)| row * bins + states.start + state as usize).collect();
        let median = |cells: &[usize]| {
            let free = |&cell: &usize| if taken[cell] { 0.0 } else { ratios.values[cell] };
            quantile(&mut cells.iter().map(free).collect::<Vec<_>>(), 0.5)
        };
        let (first, second) = cells.split_at(rows / 2);
        let evidence = path.log_probability as f32;
        if evidence < EVIDENCE || median(first).min(median(second)) < LASTING {
            continue;
        }
        let middle = cells[rows / 3..rows - rows / 3].iter().flat_map(|&cell| beside(cell, 1, bins));
        let weigh = |cell: usize| (f64::from(ratios.values[cell]), (cell % bins) as f64);
        let (sum, moment) = middle.map(weigh).fold((0.0, 0.0), |(s, m), (w, bin)| (s + w, m + w * bin));
        found.push(Track { hz: moment / sum * bin_hz, excess: median(&cells) - 1.0, evidence });
        cells.iter().flat_map(|&cell| beside(cell, 3, bins)).for_each(|cell| taken[cell] = true);
    }
    found.sort_by(|a, b| b.excess.total_cmp(&a.excess));
    Ok(found)
}

/// The cells of a row within `reach` of one.
fn beside(cell: usize, reach: usize, bins: usize) -> std::ops::Range<usize> {
    let bin = cell % bins;
    cell - bin.min(reach)..cell + (bins - bin).min(reach + 1)
}

/// A chain that stays in its state, or moves to one beside it.
fn drift(states: usize) -> Result<Chain> {
    let transition = |cell: usize| match (cell / states, (cell / states).abs_diff(cell % states)) {
        (from, 0) => 1.0 - MOVE * f64::from(u8::from(from > 0) + u8::from(from + 1 < states)),
        (_, 1) => MOVE,
        _ => 0.0,
    };
    Ok(Chain::new(vec![1.0 / states as f64; states], (0..states * states).map(transition).collect())?)
}
