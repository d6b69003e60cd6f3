//! Three detectors in common use that need no training. Each turns a spectrogram into one figure a
//! frame, which is smoothed over the length of the sound sought; its peaks are the events.

use echosift::Span;
use echosift::io::{Audio, Event};
use echosift::signal::{Framing, Stft, StftOptions, Window};

/// The stretch over which a background is taken.
const BACKGROUND_S: f64 = 30.0;

pub const NAMES: [&str; 3] = ["Energy", "PCEN", "Power law"];

/// What a user sets to suit a kind of sound.
#[derive(Clone, Copy)]
pub struct Settings {
    pub band: Span,
    /// Samples in a frame. Frames are a quarter of that apart.
    pub frame: usize,
    /// The length of the sound.
    pub length_s: f64,
    /// The least time between events.
    pub spacing_s: f64,
}

/// The events of each detector in [`NAMES`].
pub fn detect(audio: &Audio, settings: Settings) -> [Vec<Event>; 3] {
    let Settings { band, frame, length_s, spacing_s } = settings;
    let stft = Stft::with(StftOptions {
        remove_dc: true,
        ..StftOptions::new(Framing::new(frame, frame / 4), Window::Hann)
    });
    let power = stft.power(&audio.channels[0], stft.bins_within(band.low, band.high, audio.rate));
    let magnitudes: Vec<Vec<f32>> =
        (0..power.width).map(|bin| power.rows().map(|row| row[bin].sqrt()).collect()).collect();
    let hop_s = (frame / 4) as f64 / audio.rate;
    let frames = |seconds: f64| ((seconds / hop_s).round() as usize).max(1);
    let span = frames(BACKGROUND_S);
    // PCEN's smoother has a time constant of 3.2 s.
    [
        energy(&magnitudes, span),
        pcen(&magnitudes, (hop_s / 3.2) as f32),
        power_law(&magnitudes, span),
    ]
    .map(|figure| {
        let smooth = moving_mean(&figure, frames(length_s));
        let event = |peak: usize| {
            let middle_s = (peak + 2) as f64 * hop_s;
            let (start_s, end_s) = (middle_s - length_s / 2.0, middle_s + length_s / 2.0);
            Event { start_s, end_s, score: Some(smooth[peak]), ..Event::default() }
        };
        peaks(&smooth, frames(spacing_s)).into_iter().map(event).collect()
    })
}

/// The energy in the band over its running 20th percentile, like Raven's band-limited detector.
fn energy(magnitudes: &[Vec<f32>], span: usize) -> Vec<f32> {
    let total: Vec<f32> = (0..magnitudes[0].len())
        .map(|frame| magnitudes.iter().map(|bin| bin[frame].powi(2)).sum())
        .collect();
    total
        .iter()
        .zip(running_quantile(&total, span, 0.2))
        .map(|(total, floor)| total / floor)
        .collect()
}

/// The greatest bin after per-channel energy normalisation (Lostanlen et al. 2019):
/// `sqrt(x / smoothed^0.98 + 2) - sqrt(2)`.
fn pcen(magnitudes: &[Vec<f32>], smoothing: f32) -> Vec<f32> {
    let mut greatest = vec![0.0f32; magnitudes[0].len()];
    for bin in magnitudes {
        let start = &bin[..bin.len().min((1.0 / smoothing) as usize)];
        let mut smoothed = start.iter().sum::<f32>() / start.len() as f32;
        for (greatest, &magnitude) in greatest.iter_mut().zip(bin) {
            smoothed += smoothing * (magnitude - smoothed);
            *greatest = greatest.max(magnitude / smoothed.powf(0.98));
        }
    }
    greatest.iter().map(|ratio| (ratio + 2.0).sqrt() - 2f32.sqrt()).collect()
}

/// After the generalised power law (Helble et al. 2012). Each cell's distance from its bin's median
/// is scaled once by its frame's norm and once by its bin's; these, less their medians, are raised
/// to the second and the fourth power, multiplied, and summed over the bins.
fn power_law(magnitudes: &[Vec<f32>], span: usize) -> Vec<f32> {
    let distance = |bin: &Vec<f32>| -> Vec<f32> {
        bin.iter()
            .zip(running_quantile(bin, span, 0.5))
            .map(|(value, median)| (value / median - 1.0).abs())
            .collect()
    };
    let distances: Vec<Vec<f32>> = magnitudes.iter().map(distance).collect();
    let frame_norm =
        |frame: usize| distances.iter().map(|bin| bin[frame].powi(2)).sum::<f32>().sqrt();
    let frame_norms: Vec<f32> = (0..distances[0].len()).map(frame_norm).collect();
    let mut figure = vec![0.0; frame_norms.len()];
    for bin in &distances {
        for ((figure, cells), norms) in
            figure.chunks_mut(2 * span).zip(bin.chunks(2 * span)).zip(frame_norms.chunks(2 * span))
        {
            let bin_norm =
                (cells.iter().map(|cell| cell * cell).sum::<f32>() / cells.len() as f32).sqrt();
            let across: Vec<f32> =
                cells.iter().zip(norms).map(|(cell, norm)| cell / norm).collect();
            let (usual_across, usual) = (quantile(&across, 0.5), quantile(cells, 0.5));
            for ((figure, across), cell) in figure.iter_mut().zip(across).zip(cells) {
                *figure += (across - usual_across).powi(2) * ((cell - usual) / bin_norm).powi(4);
            }
        }
    }
    figure.iter().map(|sum| sum.cbrt()).collect()
}

fn quantile(values: &[f32], share: f64) -> f32 {
    let mut some: Vec<f32> = values.iter().copied().step_by(values.len().div_ceil(2000)).collect();
    let place = (share * some.len() as f64) as usize;
    *some.select_nth_unstable_by(place, f32::total_cmp).1
}

/// A quantile over `span` values, taken every quarter of that and joined by lines.
fn running_quantile(values: &[f32], span: usize, share: f64) -> impl Iterator<Item = f32> {
    let step = span.div_ceil(4);
    let around = |middle: usize| {
        &values[middle.saturating_sub(span / 2)..values.len().min(middle + span / 2)]
    };
    let knots: Vec<f32> = (0..=values.len().div_ceil(step))
        .map(|knot| quantile(around(knot * step), share))
        .collect();
    (0..values.len()).map(move |index| {
        let (before, after) = (knots[index / step], knots[index / step + 1]);
        before + (after - before) * (index % step) as f32 / step as f32
    })
}

fn moving_mean(values: &[f32], length: usize) -> Vec<f64> {
    let mut sums = vec![0.0];
    values.iter().for_each(|&value| sums.push(sums[sums.len() - 1] + f64::from(value)));
    let mean = |index: usize| {
        sums[values.len().min(index + length.div_ceil(2))] - sums[index.saturating_sub(length / 2)]
    };
    (0..values.len()).map(|index| mean(index) / length as f64).collect()
}

/// Local maxima, highest first, of which none is within `spacing` of a higher one that is kept.
fn peaks(values: &[f64], spacing: usize) -> Vec<usize> {
    let is_peak =
        |&index: &usize| values[index] > values[index - 1] && values[index] >= values[index + 1];
    let mut peaks: Vec<usize> = (1..values.len() - 1).filter(is_peak).collect();
    peaks.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    let mut taken = vec![false; values.len()];
    peaks.retain(|&peak| {
        let free = !taken[peak];
        if free {
            taken[peak.saturating_sub(spacing - 1)..values.len().min(peak + spacing)].fill(true);
        }
        free
    });
    peaks
}
