//! The first stage: a tile becomes a [`Scene`], in which the background is white noise of power 1.

mod floor;
mod lines;
mod scene;
mod spatial;
mod swell;
#[cfg(test)]
pub mod tests;
mod whiten;

use echosift_signal::{FilterBank, Geometry, Interval, Transforms};
use rayon::prelude::*;

pub use self::lines::usual_levels;
pub use self::scene::{Baseband, Resolution, Scene, View};
use self::whiten::{BLOCK_FRAMES, Whitener};
use super::parameters::*;
use super::plan::Plan;
use crate::detect::Tile;

/// The channels that are not constant, whitened over the core and as far around it as its sounds reach.
pub fn scene<'a>(
    plan: &Plan,
    tile: &Tile<'_>,
    geometry: Option<&Geometry>,
    transforms: &'a Transforms,
) -> Option<Scene<'a>> {
    let (first, length) = (tile.first_frame as usize, tile.audio.frames());
    let (size, bins) = plan.whitening(length);
    let (ratio, whitened) = (bins.len() as f64 / size as f64, bins.len());
    let (rate, longest) = (ratio * plan.format.rate, plan.longest.min(length / 2) as f64 * ratio);
    let (ladder, longest_whole) = plan.ladder(longest, rate);

    // With margins of whole windows, the frames of each fall at fixed places in the stream.
    let window = ladder[ladder.len() - 1].max(whitened.next_power_of_two());
    let reached = [tile.core.start.saturating_sub(plan.longest), tile.core.end + plan.longest];
    let reached = reached.map(|frame| first + frame.min(length));
    let [start, end] =
        reached.map(|frame| (frame as u128 * whitened as u128 / size as u128) as usize);
    let origin = (start / window * window) as isize - window as isize;
    let samples = origin..(end.next_multiple_of(window) + window) as isize;

    let swell_s = plan.duration.map_or(0.0, |asked| (asked.low * asked.high).sqrt()).max(SWELL_S);
    let blocks = |frames: f64| (frames * 2.0 / (size * BLOCK_FRAMES) as f64).round() as usize;
    let whitener = Whitener {
        bank: FilterBank::new(size, plan.format.complex, bins.clone()),
        first_bin: (!plan.format.complex).then_some(bins.start),
        floor_reach: blocks(FLOOR_REACH * plan.longest as f64).max(8),
        swell_reach: blocks((swell_s * plan.format.rate).min(length as f64 / 8.0)).max(3),
        least: 0.0,
        samples,
    };
    let channels = tile.audio.channels.par_iter().enumerate();
    let (live, signals): (Vec<_>, Vec<_>) =
        channels.filter_map(|(index, it)| Some((index, whitener.whiten(it, first)?))).unzip();
    signals.first()?;

    let geometry = geometry.map(|geometry| geometry.select(&live, rate));
    let reach = geometry.as_ref().map_or(UNKNOWN_APERTURE_S * rate, |it| 1.1 * it.aperture());
    let baseband = Baseband { rate, bottom: plan.hz(bins.start, size) / rate, ratio, origin, live };
    let time = |[start, end]: [usize; 2]| {
        Interval::new(baseband.time(start as f64), baseband.time(end as f64))
    };
    let (held, core) = (time(reached), time([first + tile.core.start, first + tile.core.end]));
    let mut scene = Scene {
        channels: signals.len(),
        signals,
        views: Vec::new(),
        baseband,
        held,
        searched: core.widened(longest / 2.0).within(held),
        longest: longest.min(held.width() / 2.0),
        duration: plan.duration.map(|asked| Interval::new(asked.low, asked.high).scaled(rate)),
        ladder: ladder.into_iter().map(Resolution).collect(),
        longest_whole,
        whitened,
        floor_frames: (2 * length / size).min(2 * whitener.floor_reach * BLOCK_FRAMES),
        swell: swell_s * rate,
        geometry,
        reach: reach.min(longest / 2.0),
        ringing: 0.0,
        transforms,
    };
    let views = spatial::add_signals(&mut scene, whitener);
    scene.views = views.into_par_iter().map(|signals| lines::view(&scene, signals)).collect();
    Some(scene)
}
