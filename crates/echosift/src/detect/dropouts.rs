//! Dropouts: stretches that a recorder or a converter filled with zeros.
//!
//! Zeros are also what a recording holds where its noise is under one count, and what lies between
//! simulated sounds. So a run of them is judged by the samples beside it: a dropout cuts off a
//! background that had lasted, and that could not have been zero for so long by chance.

use std::ops::Range;

use echosift_io::Audio;

/// The fewest zeros that can be a dropout, and the fewest that are sure to end a sound.
const FEWEST_ZEROS: usize = 8;
const PAUSE: usize = 32;
/// The frames beside a run by which it is judged, and the fewest that will do.
const JUDGED: usize = 1024;
const FEWEST_JUDGED: usize = 64;
/// A sound that lasts this long, or as long as the zeros beside it, may be a background.
const LASTING_S: f64 = 2.0;
/// Zeros that noise would give more often than this, for each frame, are noise.
const CHANCE: f64 = 1e-15;

/// What lies on one side of a run of zeros.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    /// Nothing that is in view.
    Unseen,
    /// Samples so faint that the zeros belong among them.
    Faint,
    /// A sound that fades, is brief or is a pure tone.
    Sound,
    /// Noise that is cut off, and runs out of view too soon to be known to last.
    Glimpse,
    /// Lasting noise that is cut off.
    Background,
}

/// The runs of at least [`FEWEST_ZEROS`] frames in which every channel is zero.
fn zero_runs(audio: &Audio) -> Vec<Range<usize>> {
    let (width, frames) = (audio.values_per_frame(), audio.frames());
    let is_zero = |frame: &usize| {
        let zero =
            |channel: &Vec<f32>| channel[frame * width..][..width].iter().all(|it| *it == 0.0);
        audio.channels.iter().all(zero)
    };
    let (mut runs, mut frame) = (Vec::new(), 0);
    while frame < frames {
        if is_zero(&frame) {
            let start = frame - (0..frame).rev().take_while(is_zero).count();
            frame += (frame..frames).take_while(is_zero).count();
            runs.extend((frame - start >= FEWEST_ZEROS).then_some(start..frame));
        }
        frame += FEWEST_ZEROS;
    }
    runs
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// 1.5 for a tone of steady level, whatever its sweep; 3 for Gaussian noise.
fn kurtosis(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied());
    let moment = |order| mean(values.iter().map(|value| (value - centre).powi(order)));
    moment(4) / moment(2).powi(2)
}

/// Judges one channel's `samples`, the nearest first, beside so many `zeros`.
fn judge(samples: &[f64], zeros: usize) -> Side {
    let steps: Vec<f64> = samples.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let share = |values: &[f64]| {
        (1 + values.iter().filter(|value| **value == 0.0).count()) as f64 / values.len() as f64
    };
    let power = |values: &[f64]| mean(values.iter().map(|value| value * value));
    // Slow noise that reaches zero stays there as long as it stays at any other count.
    let stays = share(samples).max(share(&steps));
    let largest_step = steps.iter().fold(0.0, |most, step| step.abs().max(most));
    let offset = largest_step > 0.0 && samples.iter().all(|it| it.abs() > 4.0 * largest_step);
    if !offset && (stays > 0.5 || stays.powf(zeros as f64) > CHANCE) {
        return Side::Faint;
    }
    // Steps, and not samples, so that swell or an offset does not hide the noise upon it.
    let fades = !offset && power(&steps[..16]) < power(&steps) / 25.0;
    let is_tone = kurtosis(samples) < 1.65 && kurtosis(&steps) < 2.3;
    if fades || is_tone { Side::Sound } else { Side::Background }
}

/// Judges the `frames` from a run of `zeros`, the nearest first, up to the next pause. Where none
/// comes they are `unbounded`, and `open` if the stream then goes on out of view.
fn side(
    audio: &Audio,
    frames: impl ExactSizeIterator<Item = usize> + Clone,
    zeros: usize,
    unbounded: bool,
    open: bool,
) -> Side {
    let (length, open) = (frames.len(), unbounded && open);
    match length {
        0 => return Side::Unseen,
        FEWEST_JUDGED.. => {}
        _ if open => return Side::Unseen,
        _ => return if unbounded { Side::Sound } else { Side::Faint },
    }
    let judged = frames.take(JUDGED).map(|frame| frame * audio.values_per_frame());
    // A dead channel says nothing of the others.
    let live = |channel: &&Vec<f32>| judged.clone().filter(|at| channel[*at] != 0.0).count();
    let channel = audio.channels.iter().max_by_key(live).expect("there is a channel");
    let samples: Vec<f64> = judged.map(|at| channel[at].into()).collect();
    match judge(&samples, zeros) {
        Side::Background if length < zeros.min((LASTING_S * audio.rate) as usize) => {
            if open {
                Side::Glimpse
            } else {
                Side::Sound
            }
        }
        side => side,
    }
}

/// The dropouts in `audio`, in order. `open` says whether the stream goes on before it and after it.
///
/// Where all in view is zero, nothing was recorded, so that is a dropout too.
pub(crate) fn dropouts(audio: &Audio, open: [bool; 2]) -> Vec<Range<usize>> {
    let runs = zero_runs(audio);
    let is_dropout = |&(index, run): &(usize, &Range<usize>)| {
        let pauses = |other: &&Range<usize>| other.len() >= run.len().min(PAUSE);
        let start = runs[..index].iter().rfind(pauses).map(|pause| pause.end);
        let end = runs[index + 1..].iter().find(pauses).map(|pause| pause.start);
        let (before, after) =
            (start.unwrap_or(0)..run.start, run.end..end.unwrap_or(audio.frames()));
        let before = side(audio, before.rev(), run.len(), start.is_none(), open[0]);
        before != Side::Faint && {
            let sides = [before, side(audio, after, run.len(), end.is_none(), open[1])];
            !sides.contains(&Side::Faint)
                && (sides.contains(&Side::Background) || !sides.contains(&Side::Sound))
        }
    };
    runs.iter().enumerate().filter(is_dropout).map(|(_, run)| run.clone()).collect()
}
