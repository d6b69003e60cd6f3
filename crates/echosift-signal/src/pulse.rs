//! The edges of a faint pulse of one frequency, from its phase as well as its power.
//!
//! A pulse with the envelope `w` and an unknown amplitude and phase in each signal has the
//! log-likelihood ratio `sum over signals of |sum of w x|^2 / sum of w^2`. The envelopes tried are
//! trapezoids, from a square to a triangle, and each edge is the mean of its posterior.

use std::f64::consts::TAU;

use num_complex::Complex32;

use crate::Interval;

/// The steps in the length that the pulse seemed to have.
const STEPS: f64 = 12.0;
/// How much likelier an abrupt pulse is than one with any one slope.
const ABRUPT: f64 = 16.0;

/// The time of a pulse that was seen at about `time` and `frequency`, in baseband with white noise of
/// power 1, and the energy in all the signals that it explains. It is sought within `bounds`.
pub fn fit_pulse(
    signals: &[Vec<Complex32>],
    bounds: Interval,
    time: Interval,
    frequency: f64,
) -> Option<(Interval, f64)> {
    let step = (time.width() / STEPS).round().max(1.0) as usize;
    let samples = time.widened(time.width().max(4.0)).within(bounds).indices(signals[0].len());
    let count = samples.len() / step;
    // Each signal moved down by `frequency` and summed in steps, with noise of power 1.
    let turn = Complex32::cis((-TAU * (frequency - 0.5)) as f32);
    let mixed = |signal: &Vec<Complex32>| {
        let mut phase = Complex32::from((step as f32).sqrt().recip());
        let mut turned = |sample: &Complex32| {
            phase *= turn;
            sample * phase
        };
        signal[samples.clone()]
            .chunks_exact(step)
            .map(|part| part.iter().map(&mut turned).sum())
            .collect()
    };
    let coarse: Vec<Vec<Complex32>> = signals.iter().map(mixed).collect();
    let seen = time.shifted(-(samples.start as f64));
    let seen = Interval::new(seen.low / step as f64, seen.high / step as f64).indices(count.max(1));
    let turned = |values: &[Complex32], cycles: f32| -> Vec<Complex32> {
        let turn = Complex32::cis(-std::f32::consts::TAU * cycles);
        values
            .iter()
            .scan(Complex32::ONE, |phase, value| {
                Some(value * std::mem::replace(phase, *phase * turn))
            })
            .collect()
    };
    let fit = |cycles: f32| {
        let sums = coarse
            .iter()
            .map(|values| turned(&values[seen.clone()], cycles).iter().sum::<Complex32>());
        (sums.map(|sum| sum.norm_sqr()).sum::<f32>(), cycles)
    };
    let offsets =
        (-4i8..=4).filter(|_| count > 0).map(|index| f32::from(index) / 6.0 / seen.len() as f32);
    let (_, cycles) = offsets.map(fit).max_by(|a, b| a.0.total_cmp(&b.0))?;

    // A trapezoid is one box slid along another, so its sum is four terms of the twice running sum.
    let running = |values: Vec<Complex32>| -> Vec<Complex32> {
        let sums = values.into_iter().scan(Complex32::ZERO, |sum, value| {
            *sum += value;
            Some(*sum)
        });
        [Complex32::ZERO].into_iter().chain(sums).collect()
    };
    let sums: Vec<_> =
        coarse.iter().map(|values| running(running(turned(values, cycles)))).collect();
    let mut fits = Vec::new();
    for long in seen.len().div_ceil(3)..=(3 * seen.len() / 2).min(count) {
        let mut slopes = [0.0, 0.15, 0.35, 0.6, 1.0]
            .map(|share| 1 + (share * (long - 1) as f32).round() as usize)
            .to_vec();
        slopes.dedup();
        for short in slopes {
            let length = long + short - 1;
            let norm =
                ((short * short * long) as f32 - (short.pow(3) - short) as f32 / 3.0).recip();
            let centred = (seen.start + seen.end).saturating_sub(length) / 2;
            for start in centred.saturating_sub(seen.len() / 3)
                ..(centred + seen.len() / 3 + 2).min((count + 1).saturating_sub(length))
            {
                let sum = |sums: &Vec<Complex32>| {
                    sums[start + long + short] - sums[start + long] - sums[start + short]
                        + sums[start]
                };
                fits.push((
                    sums.iter().map(|sums| sum(sums).norm_sqr()).sum::<f32>() * norm,
                    start,
                    length,
                    short,
                ));
            }
        }
    }
    let best = fits.iter().map(|fit| fit.0).fold(0.0, f32::max);
    let (mut weights, mut low, mut high) = (0.0, 0.0, 0.0);
    for &(fit, start, length, short) in fits.iter().filter(|fit| fit.0 > best - 8.0) {
        // Short slopes straddle an edge that is really abrupt, and long ones cut off a gentle start.
        let (weight, foot) = (
            f64::from(fit - best).exp() * if short == 1 { ABRUPT } else { 1.0 },
            (3.5 * short as f64 / length as f64 - 1.62) * (short - 1) as f64,
        );
        weights += weight;
        low += weight * (start as f64 - foot);
        high += weight * ((start + length) as f64 + foot);
    }
    let [low, high] = [low, high].map(|sum| samples.start as f64 + sum / weights * step as f64);
    let energy = f64::from(best) - signals.len() as f64;
    (weights > 0.0).then(|| (Interval::new(low, high).within(bounds), energy))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abrupt_and_rounded_pulses_get_their_ends() {
        let square: fn(f32) -> f32 = |_| 1.0;
        let hann: fn(f32) -> f32 = |part| (std::f32::consts::PI * part).sin().powi(2);
        // The first and last 7 samples of the rounded pulse are over 18 dB under its peak.
        for (envelope, seen, most) in [(square, 8.0, 5.0), (hann, -10.0, 7.0)] {
            let sample = |at: usize| {
                let part = (at as f32 - 99.5) / 60.0;
                Complex32::from_polar(
                    if (0.0..1.0).contains(&part) { 2.0 * envelope(part) } else { 0.0 },
                    0.7 * at as f32,
                )
            };
            let (signals, all) = ([(0..300).map(sample).collect()], Interval::new(0.0, 300.0));
            let seen = Interval::new(100.0, 160.0).widened(seen);
            let (time, _) = fit_pulse(&signals, all, seen, 0.5 + 0.7 / TAU + 0.002).unwrap();
            assert!(
                (time.low - 100.0).abs() < most && (time.high - 160.0).abs() < most,
                "{time:?}"
            );
        }
    }
}
