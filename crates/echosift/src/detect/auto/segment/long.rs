//! Sounds that are too long for a tile, found in the overview of the stream around it.
//!
//! Such a sound stands well over its bin's usual level in every row, without a break. A chorus has
//! gaps, and a ship or a fading line raises the usual level with it.

use std::ops::Range;

use echosift_learn::argmax;
use echosift_signal::{Frames, Interval, Region};
use echosift_simd::prelude::*;

use super::outline::Outline;
use super::pursuit::Part;
use crate::detect::Overview;
use crate::detect::auto::background::{Baseband, usual_levels};
use crate::detect::auto::parameters::*;

/// The bins by which a sound may move from one row to the next.
const GLIDE: usize = 4;

/// The long sounds around some frames, wherever they start. `zero_hz` is the samples' own zero.
pub fn long_parts(
    overview: &Overview,
    frames: Range<u64>,
    baseband: &Baseband,
    zero_hz: f64,
) -> Vec<Part> {
    let ((rows, first), plan) = (overview.around(frames), overview.plan());
    let time = |row: usize| baseband.time(overview.frame(first + row as u64));
    let frequency = |bin: usize| (zero_hz + plan.frequency(bin)) / baseband.rate - baseband.bottom;
    let part = |(rows, spectrum): (Range<usize>, Vec<f32>)| {
        let (summit, time) = (argmax(&spectrum), Interval::new(time(rows.start), time(rows.end)));
        let band = |depth: f32| {
            let mut bins =
                (0..spectrum.len()).filter(|&bin| spectrum[bin] * depth > spectrum[summit]);
            let low = bins.next().unwrap_or(summit);
            Interval::new(frequency(low), frequency(bins.next_back().unwrap_or(low) + 1))
        };
        let (row, bin) = (time.width() / rows.len() as f64, frequency(1) - frequency(0));
        let (body, peak) =
            (Region { time, band: band(EDGE_DEPTHS[1]) }, frequency(summit) + bin / 2.0);
        // In a tile, the band beside it was notched with it.
        let footprint = Region { time: time.widened(row), band: band(1e6).widened(2.0 * bin) };
        let energy = echosift_simd::sum(&spectrum) * row * bin;
        let outline =
            Outline { body, footprint, valleys: [true; 2], energy, peak, ..Outline::default() };
        Part { outline, arrivals: None, significance: energy, shape: 0.0 }
    };
    long_sounds(&rows, plan.groups(), plan.averages, plan.lengths()).into_iter().map(part).collect()
}

/// The rows of each sound that has one of the `lengths`, and the sum of its excess power in each bin.
/// A row holds the bins of so many `groups` of channels, and is the mean of so many frames.
fn long_sounds(
    rows: &[&[f32]],
    groups: usize,
    averages: usize,
    lengths: Range<usize>,
) -> Vec<(Range<usize>, Vec<f32>)> {
    let (count, bins) = (rows.len(), rows.first().map_or(0, |row| row.len() / groups));
    let gains: Vec<f32> = (0..groups)
        .flat_map(|at| gains(rows, at * bins..(at + 1) * bins, groups, averages))
        .collect();
    // The noise of a mean falls with the root of its frames, and so may what stands over it.
    let calm = (averages as f32).sqrt().recip();
    let (loud, mean_excess) = (1.0 + (LONG_SOUND[0] - 1.0) * calm, LONG_SOUND[1] * calm);
    let mut longest = 0;
    paths(rows.iter(), &gains, bins, loud, |_, lengths| {
        longest = lengths.iter().copied().fold(longest, u16::max)
    });
    if usize::from(longest) < lengths.start {
        return Vec::new();
    }
    let (mut power, mut before, mut after) =
        (Frames::<f32>::zeros(0, bins), Vec::<u16>::new(), Vec::<u16>::new());
    paths(rows.iter().rev(), &gains, bins, loud, |_, lengths| after.extend(lengths.iter().rev()));
    paths(rows.iter(), &gains, bins, loud, |row, lengths| {
        power.values.extend(row);
        before.extend(lengths);
    });
    let through = before.iter().zip(after.iter().rev());
    let mut open: Vec<bool> = through.map(|(a, b)| usize::from(a + b) > lengths.start).collect();
    let sound = |first: usize| {
        let (mut cells, mut size) = (std::mem::take(&mut open[first]).then(|| vec![first])?, 0.0);
        let (mut spectrum, mut heights) = (vec![0.0; bins], vec![0.0; count]);
        while let Some(cell) = cells.pop() {
            let (row, bin, excess) = (cell / bins, cell % bins, power.values[cell] - 1.0);
            (size, heights[row], spectrum[bin]) =
                (size + 1.0, heights[row] + excess, spectrum[bin] + excess);
            for row in row.saturating_sub(1)..count.min(row + 2) {
                let near = (bin.saturating_sub(GLIDE)..bins.min(bin + GLIDE + 1))
                    .map(|bin| row * bins + bin);
                cells.extend(near.filter(|&cell| std::mem::take(&mut open[cell])));
            }
        }
        let own = first / bins..heights.iter().rposition(|&height| height > 0.0)? + 1;
        let (energy, top) = (heights.iter().sum::<f32>(), heights[argmax(&heights)]);
        // A blast's reverberation is no long sound.
        let lasts = heights.iter().filter(|&&height| height * 100.0 > top).count() >= lengths.start;
        // It starts and stops, which a swell does not.
        let (guard, length) = (own.len() / 8 + 1, own.len() / 4 + 1);
        let is_quiet = |flank: Range<usize>| {
            let cells = flank.clone().flat_map(|row| power.row(row).iter().zip(&spectrum));
            let excess: f32 = cells.filter(|(_, own)| **own > 0.0).map(|(it, _)| it - 1.0).sum();
            10.0 * excess * own.len() as f32 <= energy * flank.len() as f32
        };
        let stops =
            is_quiet(own.start.saturating_sub(guard + length)..own.start.saturating_sub(guard))
                && is_quiet((own.end + guard).min(count)..(own.end + guard + length).min(count));
        (lasts && stops && own.len() < lengths.end && energy > mean_excess * size)
            .then_some((own, spectrum))
    };
    (0..count * bins).filter_map(sound).collect()
}

/// What turns the cells of one of some groups into their share of the mean power over the background.
fn gains(rows: &[&[f32]], own: Range<usize>, groups: usize, averages: usize) -> Vec<f32> {
    // Enough rows that an average of consecutive ones fits between two long sounds.
    let some = rows.iter().step_by(rows.len() / 256 + 1).map(|row| &row[own.clone()]);
    let some: Vec<&[f32]> = some.filter(|row| row.iter().any(|&power| power > 0.0)).collect();
    let levels = if some.is_empty() {
        vec![f32::INFINITY; own.len()]
    } else {
        usual_levels(&some, LONG_QUIET[usize::from(averages > 1)], averages)
    };
    let least = 1e-10 * levels.iter().copied().fold(1e-25, f32::max);
    levels.iter().map(|level| (level.max(least) * groups as f32).recip()).collect()
}

/// Visits each row's power over the background, and the length of the longest unbroken path of cells
/// over `loud` that ends in each of its bins.
fn paths<'a>(
    rows: impl Iterator<Item = &'a &'a [f32]>,
    gains: &[f32],
    bins: usize,
    loud: f32,
    mut visit: impl FnMut(&[f32], &[u16]),
) {
    let (mut power, mut lengths, mut last) =
        (vec![0.0; bins], vec![0; bins], vec![0; bins + 2 * GLIDE]);
    dispatch!(Level::new(), _simd => for row in rows {
        power.fill(0.0);
        for (row, gains) in row.chunks(bins).zip(gains.chunks(bins)) {
            power.iter_mut().zip(row.iter().zip(gains)).for_each(|(sum, (a, b))| *sum += a * b);
        }
        let near: [&[u16]; 2 * GLIDE + 1] = std::array::from_fn(|shift| &last[shift..][..bins]);
        for (bin, (length, &power)) in lengths[..bins].iter_mut().zip(&power).enumerate() {
            let longest = near.iter().map(|near| near[bin]).fold(0, u16::max);
            *length = if power > loud { longest.min(u16::MAX / 4) + 1 } else { 0 };
        }
        last[GLIDE..][..bins].copy_from_slice(&lengths);
        visit(&power, &lengths);
    });
}
