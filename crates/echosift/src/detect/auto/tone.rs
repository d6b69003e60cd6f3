//! The edges of a faint pulse of one frequency, from its phase as well as its power.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use num_complex::Complex32;

use super::outline::Steps;
use super::piece::{Contour, Extent, Region};
use super::scene::{Scene, View};
use super::tracks::strongest;

/// How much better than square edges a rounded envelope must fit to be preferred, in nats. Sounds in
/// the sea are mostly rounded, and the pulses of short records mostly square.
const ROUNDED: f32 = -0.5;
const SQUARE: f32 = 1.0;
/// How much better than a swell a ringing envelope must fit.
const RINGING: f32 = 0.5;
/// A short record's background holds some of a strong pulse, so whitening softens its square edges.
/// There the margin grows by a share of the fit above this many nats.
const SOFTENED: f32 = 100.0;
const SOFTENED_SHARE: f32 = 0.06;

/// Sharpens the edges of a faint region if a steady tone explains it, since a tone's phase says
/// more about where it stops than its power does.
///
/// A tone of unknown amplitude and phase on each channel, over `n` steps, has the log-likelihood
/// ratio `sum over channels of |sum of the steps|^2 / n`. Each edge is the mean of its posterior.
pub(super) fn fit_tone(scene: &Scene, view: &View, region: &mut Region) {
    let length = region.time.width();
    let steps = Steps::around(scene, region.time, 1.5 * length, length / 24.0);
    let contour = Contour::level(region.peak);
    let heard: Vec<_> = view
        .clone()
        .map(|signal| scene.follow(signal, &contour, steps.samples.clone(), steps.step))
        .collect();
    let count = heard[0].len();
    let running_sums = |cycles: f32| -> Vec<Vec<Complex32>> {
        let turns: Vec<Complex32> =
            (0..count).map(|index| Complex32::cis(-TAU * cycles * index as f32)).collect();
        let running = |values: &Vec<Complex32>| {
            let sums = values.iter().zip(&turns).scan(Complex32::ZERO, |sum, (value, turn)| {
                *sum += value * turn;
                Some(*sum)
            });
            std::iter::once(Complex32::ZERO).chain(sums).collect()
        };
        heard.iter().map(running).collect()
    };
    let fit = |sums: &[Vec<Complex32>], run: Range<usize>| {
        sums.iter().map(|sums| (sums[run.end] - sums[run.start]).norm_sqr()).sum::<f32>()
            / run.len() as f32
    };

    let first = steps.indices(region.time);
    let (mut run, mut cycles, mut posterior, mut best) = (first.clone(), 0.0, Extent::ZERO, 0.0);
    for reach in [0.8, 0.4, 0.2] {
        let offset = |index: usize| cycles + (index as f32 - 4.0) / 4.0 * reach / run.len() as f32;
        let fits: Vec<f32> =
            (0..9).map(|index| fit(&running_sums(offset(index)), run.clone())).collect();
        cycles = offset(strongest(&fits));
        let sums = running_sums(cycles);
        let starts: Vec<f32> = (0..run.end).map(|start| fit(&sums, start..run.end)).collect();
        run.start = strongest(&starts);
        let ends: Vec<f32> =
            (run.start + 1..=count).map(|end| fit(&sums, run.start..end)).collect();
        run.end = run.start + 1 + strongest(&ends);
        posterior =
            Extent::new(expected_index(&starts), (run.start + 1) as f64 + expected_index(&ends));
        best = fit(&sums, run.clone());
    }
    let (rounded, edges) = fit_rounded(&running_sums(cycles), &run);
    let mut spread = 2.0;
    let short = scene.held.width() <= super::SHORT_RECORD as f64;
    let margin = if short { SQUARE + SOFTENED_SHARE * (best - SOFTENED).max(0.0) } else { ROUNDED };
    if rounded > best + margin {
        (best, posterior, spread) = (rounded, edges, 3.5);
    }
    let energy = f64::from(best) / view.len() as f64 - 1.0;
    let all = heard
        .iter()
        .flat_map(|values| &values[first.clone()])
        .map(|value| value.norm_sqr() - 1.0)
        .sum::<f32>();
    if energy > 0.7 * region.energy().min(f64::from(all) / view.len() as f64)
        && posterior.width() > 0.0
    {
        region.time = steps.time(posterior);
        region.peak += f64::from(cycles) / steps.step as f64;
        region.width = (spread / region.time.width()).min(1.0);
        region.contour = Contour::level(region.peak);
        region.power = 1.0 + energy / region.cells();
    }
}

/// The mean index under the posterior of some log-likelihoods.
fn expected_index(logs: &[f32]) -> f64 {
    let best = logs[strongest(logs)];
    let weights = logs.iter().map(|log| f64::from(log - best).exp());
    weights.clone().enumerate().map(|(index, weight)| index as f64 * weight).sum::<f64>()
        / weights.sum::<f64>()
}

/// The best fit of an envelope that swells and fades, or that is struck and rings down, near a run
/// that fitted with square edges. Most of such a pulse's length lies under the noise.
fn fit_rounded(sums: &[Vec<Complex32>], run: &Range<usize>) -> (f32, Extent) {
    let swell: fn(f32) -> f32 = |part| (PI * part).sin().powi(3);
    let ring: fn(f32) -> f32 = |part| part * (-7.0 * part).exp();
    let (count, mut best) = (sums[0].len() - 1, (0.0, Extent::ZERO));
    for (envelope, centre, cost) in [(swell, 0.5, 0.0), (ring, 0.23, RINGING)] {
        for length in [1.4, 1.7, 2.1, 2.6, 3.2, 3.9].map(|stretch| stretch * run.len() as f32) {
            for shift in -5i8..=5 {
                let start = (run.start + run.end) as f32 / 2.0
                    + (f32::from(shift) * 0.025 - centre) * length;
                let steps = start.round() as usize..((start + length).round() as usize).min(count);
                let weights: Vec<f32> = steps
                    .clone()
                    .map(|step| envelope((step as f32 + 0.5 - start) / length))
                    .collect();
                let matched = |sums: &Vec<Complex32>| {
                    let terms = steps
                        .clone()
                        .zip(&weights)
                        .map(|(step, weight)| (sums[step + 1] - sums[step]) * weight);
                    terms.sum::<Complex32>().norm_sqr()
                };
                let fit = sums.iter().map(matched).sum::<f32>()
                    / weights.iter().map(|weight| weight * weight).sum::<f32>()
                    - cost;
                if fit > best.0 {
                    best = (fit, Extent::new(start.into(), (start + length).into()));
                }
            }
        }
    }
    best
}
