//! Joins pulses into trains, where the lengths asked for call for that, and parts trains that follow
//! one another.

use std::ops::Range;

use super::MOST_MISFIT;
use super::piece::{Extent, Piece, Region};
use super::sound::{Sound, Sounds, neighbours};
use super::tracks::strongest;

/// The longest gap in a train: as a share of the shortest length asked for, or in intervals if it
/// keeps a beat.
const GAP: f64 = 0.5;
const PAUSE: f64 = 2.5;
/// A train ends where its power drops at once by this factor, or rises again by it.
const BREAK: f32 = 20.0;
/// A pulse with this energy is there, however faint beside the others.
const HEARD: f64 = 14.0;
/// A beat with this evidence makes a train, however many pulses are around it.
const SURE: f64 = 10.0;
/// What is parted from a train needs this power over the background's, or it is only noise on the beat.
const OWN: f64 = 3.0;

/// Joins the sounds that have these `members` with their like nearby, and returns the new members.
/// Leaves out the trains that are only a stretch of a crowd of pulses, such as the snaps of shrimp.
pub(super) fn join_trains(
    members: &[Vec<usize>],
    sounds: &mut Sounds,
    asked: Extent,
    surroundings: f64,
) -> Vec<Vec<usize>> {
    let mut parts: Vec<Sound> =
        members.iter().map(|members| sounds.of(members[0]).clone()).collect();
    parts.sort_by(|a, b| a.time.low.total_cmp(&b.time.low));
    let pieces = sounds.pieces;
    let alike = |a: &Sound, b: &Sound| {
        let widths = pieces[a.main].region.width / pieces[b.main].region.width;
        a.band.likeness(b.band) > 0.25 && (0.2..5.0).contains(&widths)
    };
    let pause = |part: &Sound| part.beat.map(|beat| PAUSE * beat.interval);
    let reach = |part: usize| pause(&parts[part]).unwrap_or(GAP * asked.low / 2.0);
    let pairs = neighbours(parts.len(), |part| parts[part].time, reach);
    for (a, b) in pairs.iter().map(|&(first, second)| (&parts[first], &parts[second])) {
        let near = a.time.gap(b.time)
            <= pause(a).into_iter().chain(pause(b)).reduce(f64::max).unwrap_or(GAP * asked.low);
        let pulsed = |part: &Sound| part.beat.is_some() || part.time.width() < asked.low;
        let together = sounds.of(a.main).time.union(sounds.of(b.main).time).width();
        if near && keep_one_beat(a, b) {
            sounds.unite(a.main, b.main);
        } else if near && pulsed(a) && pulsed(b) && alike(a, b) && together <= 1.25 * asked.high {
            sounds.join(a.main, b.main);
        }
    }

    let mut trains: Vec<(usize, &Sound)> =
        parts.iter().map(|part| (sounds.root(part.main), part)).collect();
    let in_time = trains.clone();
    trains.sort_by_key(|&(root, _)| root);
    let mut crowds = Vec::new();
    for pulses in trains.chunk_by(|a, b| a.0 == b.0) {
        let (root, Sound { time, beat, .. }) = (pulses[0].0, sounds.of(pulses[0].0).clone());
        let filled: f64 = pulses.iter().map(|(_, pulse)| pulse.time.width()).sum();
        let sure = beat
            .map_or(pulses.len() < 2 || filled > 0.5 * time.width(), |beat| beat.evidence > SURE);
        if sure {
            continue;
        }
        let before = |time: f64| in_time.partition_point(|(_, pulse)| pulse.time.low < time);
        let around = &in_time[before(time.low - surroundings)..before(time.high + surroundings)];
        let others =
            around.iter().filter(|(other, pulse)| *other != root && alike(pulse, pulses[0].1));
        let expected =
            others.count() as f64 * (time.width() + 2.0 * GAP * asked.low) / (2.0 * surroundings);
        let count = beat.map_or(pulses.len() as f64, |beat| time.width() / beat.interval + 1.0);
        if expected > 0.5 && count < 2.0 * expected + 4.0 * expected.sqrt() {
            crowds.push(root);
        }
    }
    let mut members = sounds.members(members.iter().flatten().copied());
    members.retain(|members| crowds.binary_search(&sounds.root(members[0])).is_err());
    members
}

/// Whether two trains that are near are parts of one, in time or in frequency.
fn keep_one_beat(a: &Sound, b: &Sound) -> bool {
    let agree = |tolerance: f64| {
        a.beat.zip(b.beat).is_some_and(|(first, second)| {
            (first.interval - second.interval).abs()
                < tolerance * first.interval.max(second.interval)
        })
    };
    if a.band.gap(b.band) < 0.0 { agree(0.2) } else { agree(0.02) && a.time.likeness(b.time) > 0.7 }
}

/// The trains in a run of pulses, each with its members.
pub(super) fn split_train(
    pieces: &[Piece],
    members: &[usize],
    interval: f64,
) -> Vec<(Sound, Vec<usize>)> {
    let time = |piece: usize| pieces[piece].region.time;
    let whole =
        members.iter().map(|&piece| time(piece)).reduce(Extent::union).unwrap_or(Extent::ZERO);
    let count = (whole.width() / (2.0 * interval)).clamp(1.0, 4096.0) as usize;
    let place =
        |time: f64| (((time - whole.low) / whole.width() * count as f64) as usize).min(count - 1);
    let mut energies = vec![0.0; count];
    for &piece in members {
        let stretches = &mut energies[place(time(piece).low)..=place(time(piece).high)];
        let share = pieces[piece].region.energy() as f32 / stretches.len() as f32;
        stretches.iter_mut().for_each(|energy| *energy += share);
    }
    // By medians of three, so that neither a knock nor a lost pulse counts.
    let median = |index: usize| {
        let first = index.saturating_sub(1).min(count.saturating_sub(3));
        super::quantile(&mut energies[first..count.min(first + 3)].to_vec(), 0.5)
    };
    let power: Vec<f32> = (0..count).map(median).collect();

    let (mut trains, mut open) = (Vec::new(), Vec::new());
    open.push(0..count);
    while let Some(rest) = open.pop() {
        let own = swell(&power, rest.clone());
        open.extend(
            [rest.start..own.start, own.end..rest.end].into_iter().filter(|rest| !rest.is_empty()),
        );
        let members: Vec<usize> = members
            .iter()
            .copied()
            .filter(|&piece| own.contains(&place(time(piece).middle())))
            .collect();
        let total = |value: fn(&Region) -> f64| {
            members.iter().map(|&piece| value(&pieces[piece].region)).sum::<f64>()
        };
        if !trains.is_empty() && total(Region::energy) < OWN * total(Region::cells) {
            continue;
        }
        // A train's edges are those of the pulses that were heard, whatever else it has taken in.
        let sounds = members.iter().map(|&piece| Sound::of_piece(pieces, piece));
        let pulses =
            sounds.clone().filter(|sound| sound.beat.is_some() || sound.time.width() < interval);
        let mut energies: Vec<f32> =
            pulses.clone().map(|pulse| pulse.energy as f32).chain([0.0]).collect();
        let least = (0.2 * f64::from(super::quantile(&mut energies, 0.6))).min(HEARD);
        let time = pulses
            .filter(|pulse| pulse.energy >= least)
            .map(|pulse| pulse.time)
            .reduce(Extent::union);
        if let (Some(time), Some(sound)) =
            (time, sounds.reduce(|all, part| all.with(&part, pieces)))
        {
            trains.push((Sound { time, ..sound }, members));
        }
    }
    trains
}

/// Leaves one sound where several have seen parts of one train, as its bands or its blur.
pub(super) fn absorb(sounds: &mut Vec<Sound>, pieces: &[Piece], asked: Extent) {
    sounds.sort_by(|a, b| b.energy.total_cmp(&a.energy));
    let mut pairs = neighbours(sounds.len(), |sound| sounds[sound].time, |_| 0.0);
    pairs.sort_unstable();
    let mut covered = vec![0.0; sounds.len()];
    let mut kept = vec![true; sounds.len()];
    for (first, second) in pairs {
        let (strong, weak) = (&sounds[first], &sounds[second]);
        let main = |sound: &Sound| &pieces[sound.main].region;
        let is_train = |sound: &Sound| {
            let pulsed =
                sound.beat.is_some() || 8.0 * main(sound).time.width() < sound.time.width();
            pulsed && sound.time.width() <= MOST_MISFIT * asked.high
        };
        let tonal = |sound: &Sound| {
            let (main, alone) =
                (main(sound), !is_train(sound) && 3.0 * main(sound).energy() > sound.energy);
            alone && main.is_line() && main.time.width() > asked.low / MOST_MISFIT
        };
        let apart = tonal(strong) || (tonal(weak) && weak.energy > strong.energy / 300.0);
        let one_band =
            -strong.band.gap(weak.band) > 0.5 * strong.band.width().min(weak.band.width());
        if !kept[first]
            || !kept[second]
            || apart
            || !one_band
            || !(is_train(strong) || is_train(weak))
            || strong.time.width() > MOST_MISFIT * asked.high
        {
            continue;
        }
        covered[second] -= strong.time.gap(weak.time);
        if covered[second] > 0.6 * weak.time.width() {
            let both = strong.with(weak, pieces);
            let band = if weak.energy < strong.energy / 30.0 { strong.band } else { both.band };
            sounds[first] = Sound { time: strong.time, band, ..both };
            kept[second] = false;
        }
    }
    let mut kept = kept.into_iter();
    sounds.retain(|_| kept.next().unwrap_or(true));
}

/// The stretch around the greatest of some powers, out to where they drop or rise again.
fn swell(power: &[f32], within: Range<usize>) -> Range<usize> {
    let peak = within.start + strongest(&power[within.clone()]);
    let extent = |onward: &mut dyn Iterator<Item = &f32>| {
        let (mut last, mut least, mut to_least, mut steps) = (power[peak], power[peak], 0, 0);
        for &next in onward {
            if next > BREAK * least {
                return to_least;
            } else if BREAK * next < last {
                break;
            }
            (last, steps) = (next, steps + 1);
            if next < least {
                (least, to_least) = (next, steps);
            }
        }
        steps
    };
    peak - extent(&mut power[within.start..peak].iter().rev())
        ..peak + 1 + extent(&mut power[peak + 1..within.end].iter())
}
