//! The strongest ridge of each slope in a spectrogram. A whistle or an upcall shows in these
//! whatever else the clip holds, since a maximum ignores the rest and a ridge ignores clicks.

use std::array::from_fn;

use super::levels::Levels;
use super::rows::{BANDS, Features, Row, zip};

/// A ridge stands over the bands this far above and below it.
const FLANK: usize = 3;
/// The points along a ridge.
const POINTS: usize = 8;
/// Bands from one point to the next.
const SLOPES: [f32; 9] = [-1.8, -1.2, -0.75, -0.35, 0.0, 0.35, 0.75, 1.2, 1.8];
/// Frames from one point to the next, for short ridges and for long ones.
const STRIDES: [usize; 2] = [1, 3];
/// Empty bands on each side, for the ridges that leave the spectrogram.
const MARGIN: usize = 8;

/// Adds, for each length, slope and run of four bands, the greatest mean height along a ridge.
#[inline(always)]
pub fn describe(levels: &Levels, features: &mut Features<'_>) {
    // `ln(1 + power / background)`, in which the dips of the noise count for nothing.
    let mut heights: Vec<_> = levels
        .rows
        .iter()
        .map(|row| zip(row, &levels.median, |level, median| level - median))
        .collect();
    echosift_simd::exp_in_place(heights.as_flattened_mut());
    heights.as_flattened_mut().iter_mut().for_each(|ratio| *ratio += 1.0);
    echosift_simd::ln_in_place(heights.as_flattened_mut());

    for stride in STRIDES {
        let mut ridges = vec![[0.0; BANDS + 2 * MARGIN]; heights.len().div_ceil(stride) + POINTS];
        for (frames, ridge) in heights.chunks(stride).zip(&mut ridges[POINTS / 2..]) {
            let own = super::rows::mean(frames);
            let below: Row = from_fn(|band| own[band.saturating_sub(FLANK)]);
            let above: Row = from_fn(|band| own[(band + FLANK).min(BANDS - 1)]);
            let flanks = zip(&below, &above, |below, above| {
                0.5 * higher(below, above) + 0.25 * (below + above)
            });
            ridge[MARGIN..][..BANDS]
                .copy_from_slice(&zip(&own, &flanks, |own, flanks| own - flanks));
        }
        for slope in SLOPES {
            let middle = (POINTS - 1) as f32 / 2.0;
            let shifts: [usize; POINTS] =
                from_fn(|point| (MARGIN as f32 + slope * (point as f32 - middle)).round() as usize);
            let mut best = [f32::MIN; BANDS];
            for points in ridges.windows(POINTS) {
                let mut sum = [0.0; BANDS];
                for (point, shift) in points.iter().zip(shifts) {
                    let shifted =
                        point[shift..].first_chunk().expect("the margin holds every shift");
                    sum = zip(&sum, shifted, |sum, height| sum + height);
                }
                best = zip(&best, &sum, higher);
            }
            features.push::<8>(from_fn(|run| {
                best[4 * run..][..4].iter().copied().fold(f32::MIN, higher) / POINTS as f32
            }));
        }
    }
}

/// Unlike `f32::max`, this is one vector instruction.
#[inline(always)]
fn higher(left: f32, right: f32) -> f32 {
    if left > right { left } else { right }
}
