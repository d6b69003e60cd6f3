//! The signals of an array: its channels, the same without the noise that they share, and beams.

use std::ops::Range;

use echosift_signal::{FilterBank, SpatialFilter};
use rayon::prelude::*;

use super::scene::Scene;
use super::whiten::Whitener;

/// Adds the signals that are made from several channels. Returns the signals of each view: each channel
/// and each beam alone, then the channels together.
pub fn add_signals(scene: &mut Scene, whitener: Whitener) -> Vec<Range<usize>> {
    let (channels, held) = (scene.channels, scene.held.indices(scene.len()));
    let alone = |signal: usize| signal..signal + 1;
    if channels == 1 {
        return vec![alone(0)];
    }
    let size =
        ((4.0 * scene.reach) as usize).max(scene.whitened / 4).clamp(32, 4096).next_power_of_two();
    let (filter, carrier) = (SpatialFilter::new(&scene.signals, size), scene.baseband.bottom + 0.5);
    let steered = scene.geometry.iter().filter(|it| 2.0 * it.aperture() < filter.size() as f64);
    let steered = steered.flat_map(|geometry| geometry.beams(carrier.abs() + 0.5));
    let beams: Vec<Vec<f64>> = [vec![0.0; channels]].into_iter().chain(steered).collect();
    let mut signals = filter.apply(&beams, carrier);
    let summed = if filter.is_shared() { channels..2 * channels } else { 0..channels };
    scene.ringing = if filter.is_shared() { filter.size() as f64 / 2.0 } else { 0.0 };

    // Shared noise comes and goes and changes its direction, so what is left of it is whitened again.
    // A channel that copies another has nothing left, and must not be raised.
    let size = scene.whitened.next_power_of_two();
    let bank = FilterBank::new(size, true, 0..size);
    let whitener = Whitener { bank, first_bin: None, least: 0.7, ..whitener };
    let first = held.start.saturating_add_signed(whitener.samples.start);
    signals.par_iter_mut().for_each(|signal| {
        let whitened = whitener.whiten(bytemuck::cast_slice(&signal[held.clone()]), first);
        whitened.into_iter().for_each(|whitened| *signal = whitened);
    });
    scene.signals.extend(signals);
    (0..channels).chain(summed.end..scene.signals.len()).map(alone).chain([summed]).collect()
}
