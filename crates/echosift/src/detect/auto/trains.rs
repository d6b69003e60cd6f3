//! Joins pulses into trains, where the lengths asked for call for that.

use super::link::{Sound, Sounds, neighbours};
use super::piece::{Extent, Region};
use super::scene::{Scene, View};
use num_complex::Complex32;

/// The longest gap in a train, as a share of the shortest length asked for.
const GAP: f64 = 0.5;
/// The surprise that each pulse adds by keeping the beat.
const BEAT: f64 = 4.0;

/// Joins sounds that are shorter than asked for with their like nearby. Returns the roots of the
/// trains that are only a stretch of a crowd of pulses, such as the snaps of shrimp.
pub(super) fn join_trains(
    roots: &[usize],
    sounds: &mut Sounds,
    asked: Extent,
    surroundings: f64,
) -> Vec<usize> {
    let parts = sounds.sounds.clone();
    let alike = |a: &Sound, b: &Sound| {
        let widths = a.width / b.width;
        a.band.likeness(b.band) > 0.25 && (0.2..5.0).contains(&widths)
    };
    let reach = GAP * asked.low;
    for (first, second) in neighbours(roots, |root| parts[root].time, |_| reach / 2.0) {
        let (a, b) = (&parts[first], &parts[second]);
        let together = sounds.of(first).time.union(sounds.of(second).time).width();
        if a.time.width().min(b.time.width()) < asked.low
            && alike(a, b)
            && together <= 1.25 * asked.high
        {
            sounds.join(first, second);
        }
    }

    let mut pulses: Vec<(usize, &Sound)> =
        roots.iter().map(|&root| (sounds.root(root), &parts[root])).collect();
    pulses.sort_by(|a, b| a.1.time.low.total_cmp(&b.1.time.low));
    let mut trains = pulses.clone();
    trains.sort_by_key(|&(train, _)| train);
    for members in trains.chunk_by(|a, b| a.0 == b.0).filter(|members| is_regular(members)) {
        sounds.sounds[members[0].0].pattern += BEAT * members.len() as f64;
    }
    let by_chance = |members: &&[(usize, &Sound)]| {
        let train = &sounds.sounds[members[0].0];
        let filled: f64 = members.iter().map(|(_, pulse)| pulse.time.width()).sum();
        if members.len() < 2 || filled > 0.5 * train.time.width() || is_regular(members) {
            return false;
        }
        let before = |time: f64| pulses.partition_point(|(_, pulse)| pulse.time.low < time);
        let around =
            &pulses[before(train.time.low - surroundings)..before(train.time.high + surroundings)];
        let others = around
            .iter()
            .filter(|(root, pulse)| *root != members[0].0 && alike(pulse, &parts[members[0].0]));
        let expected =
            others.count() as f64 * (train.time.width() + 2.0 * reach) / (2.0 * surroundings);
        expected > 0.5 && (members.len() as f64) < 2.0 * expected + 4.0 * expected.sqrt()
    };
    trains.chunk_by(|a, b| a.0 == b.0).filter(by_chance).map(|members| members[0].0).collect()
}

/// Whether most pulses come about as long after the last as that came after the one before.
fn is_regular(pulses: &[(usize, &Sound)]) -> bool {
    let steady = |three: &&[(usize, &Sound)]| {
        let [a, b, c] = [0, 1, 2].map(|index| three[index].1.time.middle());
        ((c - b) - (b - a)).abs() < 0.1 * (c - a)
    };
    let count = pulses.windows(3).filter(steady).count();
    count >= 4 && 5 * count >= 2 * pulses.len()
}

/// The surprise of a beat in the power of a box, as pulses too faint to be found alone would give.
pub(super) fn rhythm(scene: &Scene, view: &View, region: &Region) -> f64 {
    const FEWEST_PULSES: f64 = 5.0;
    if region.is_track() || region.cells() < 32.0 {
        return 0.0;
    }
    let step = region.width.recip().max(region.time.width() / 512.0).round() as usize;
    let power =
        scene.envelope(view, &region.contour, region.time.samples(scene.len()), step.max(1));
    let mean = power.iter().sum::<f32>() / power.len() as f32;
    let mut spectrum: Vec<Complex32> = power.iter().map(|power| (power - mean).into()).collect();
    let size = (2 * power.len()).next_power_of_two();
    spectrum.resize(size, Complex32::ZERO);
    scene.transform(size).forward.process(&mut spectrum);
    let lines: Vec<f32> = spectrum[..size / 2].iter().map(Complex32::norm_sqr).collect();
    let slowest = (FEWEST_PULSES * size as f64 / power.len() as f64) as usize;
    // Against the octaves around it, since the power of any burst varies most slowly.
    let contrast = |line: usize| {
        lines[line] / super::quantile(&mut lines[line / 3..lines.len().min(2 * line)].to_vec(), 0.5)
    };
    let Some(fast) = lines.get(slowest..).filter(|fast| !fast.is_empty()) else { return 0.0 };
    let evidence =
        f64::from(contrast(slowest + super::tracks::strongest(fast))) * std::f64::consts::LN_2;
    // A spectrum of zeros gives no number.
    let surprise = 3.0 * (evidence - (size as f64).ln() - 2.0);
    if surprise > 0.0 { surprise.min(20.0 * BEAT) } else { 0.0 }
}
