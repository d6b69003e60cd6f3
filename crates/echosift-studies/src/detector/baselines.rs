//! Three detectors in common use that need no training. Each turns a spectrogram into one figure a
//! frame, which is smoothed; its peaks, or its runs over a threshold, are the events.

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

/// A detector's figure for each frame of a recording.
pub struct Trace {
    figures: Vec<f32>,
    hop_s: f64,
}

/// The trace of each detector in [`NAMES`], with frames of so many samples a quarter apart and a
/// background taken over `background_s`.
pub fn traces(audio: &Audio, band: Span, frame: usize, background_s: f64) -> [Trace; 3] {
    let stft = Stft::with(StftOptions {
        remove_dc: true,
        ..StftOptions::new(Framing::new(frame, frame / 4), Window::Hann)
    });
    let power = stft.power(&audio.channels[0], stft.bins_within(band.low, band.high, audio.rate));
    let magnitude = |bin: usize| power.rows().map(|row| (row[bin] + 1e-20).sqrt()).collect();
    let magnitudes: Vec<Vec<f32>> = (0..power.width).map(magnitude).collect();
    let hop_s = (frame / 4) as f64 / audio.rate;
    let span = ((background_s / hop_s).round() as usize).max(1);
    // PCEN's smoother is about a tenth as long as the other two's backgrounds.
    let smoothing = (9.375 / span as f32).min(1.0);
    [energy(&magnitudes, span), pcen(&magnitudes, smoothing), power_law(&magnitudes, span)]
        .map(|figures| Trace { figures, hop_s })
}

/// The events of each detector in [`NAMES`].
pub fn detect(audio: &Audio, settings: Settings) -> [Vec<Event>; 3] {
    let Settings { band, frame, length_s, spacing_s } = settings;
    traces(audio, band, frame, BACKGROUND_S).map(|trace| trace.peaks(length_s, spacing_s))
}

impl Trace {
    /// The figures, each as the mean over so many seconds.
    pub fn smooth(&self, seconds: f64) -> Vec<f64> {
        moving_mean(&self.figures, self.frames(seconds))
    }

    fn frames(&self, seconds: f64) -> usize {
        ((seconds / self.hop_s).round() as usize).max(1)
    }

    /// The time of a frame's middle.
    fn time_s(&self, frame: usize) -> f64 {
        (frame + 2) as f64 * self.hop_s
    }

    /// An event of `length_s` at each peak.
    pub fn peaks(&self, length_s: f64, spacing_s: f64) -> Vec<Event> {
        let smooth = self.smooth(length_s);
        let event = |peak: usize| {
            let [start_s, end_s] = [-0.5, 0.5].map(|side| self.time_s(peak) + side * length_s);
            Event { start_s, end_s, score: Some(smooth[peak]), ..Event::default() }
        };
        peaks(&smooth, self.frames(spacing_s)).into_iter().map(event).collect()
    }

    /// An event for each stretch in which the figure, smoothed over `smoothing_s`, passes `threshold`.
    pub fn runs(&self, smoothing_s: f64, threshold: f64) -> Vec<Event> {
        let (mut events, mut first) = (Vec::new(), 0);
        for run in self.smooth(smoothing_s).chunk_by(|a, b| (*a > threshold) == (*b > threshold)) {
            let [start_s, end_s] =
                [first, first + run.len()].map(|frame| self.time_s(frame) - self.hop_s / 2.0);
            let score = Some(run.iter().sum::<f64>() / run.len() as f64);
            events.extend((run[0] > threshold).then(|| Event {
                start_s,
                end_s,
                score,
                ..Event::default()
            }));
            first += run.len();
        }
        events
    }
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
            let (usual_across, usual) =
                (sampled_quantile(&across, 0.5), sampled_quantile(cells, 0.5));
            for ((figure, across), cell) in figure.iter_mut().zip(across).zip(cells) {
                *figure += (across - usual_across).powi(2) * ((cell - usual) / bin_norm).powi(4);
            }
        }
    }
    figure.iter().map(|sum| sum.cbrt()).collect()
}

fn sampled_quantile(values: &[f32], share: f64) -> f32 {
    let mut some: Vec<f32> = values.iter().copied().step_by(values.len().div_ceil(2000)).collect();
    echosift::signal::quantile(&mut some, share)
}

/// A quantile over `span` values, taken every quarter of that and joined by lines.
fn running_quantile(values: &[f32], span: usize, share: f64) -> impl Iterator<Item = f32> {
    let step = span.div_ceil(4);
    let around = |middle: usize| {
        &values[middle.saturating_sub(span / 2)..values.len().min(middle + span / 2)]
    };
    let knots: Vec<f32> = (0..=values.len().div_ceil(step))
        .map(|knot| sampled_quantile(around(knot * step), share))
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
