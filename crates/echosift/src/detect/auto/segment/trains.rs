//! Pulse trains: like pulses with an even rhythm.

use echosift_signal::{Interval, median};

use super::grouping::Sound;
use crate::detect::auto::parameters::FEWEST_PULSES;

/// Finds the trains whose pauses are shorter than `gap`. Their pulses are joined if sounds of some
/// lengths are `asked` for, and otherwise only told how many they are.
pub fn find_trains(sounds: Vec<Sound>, asked: Option<Interval>, gap: f64) -> Vec<Sound> {
    let (mut pulses, mut sounds): (Vec<_>, Vec<_>) =
        sounds.into_iter().partition(|it| it.body.time.width() < gap);
    let middle = |pulse: &Sound| pulse.body.time.middle();
    pulses.sort_by(|a, b| middle(a).total_cmp(&middle(b)));
    let mut trains = Vec::new();
    for chain in chains(pulses, gap) {
        let intervals: Vec<f64> =
            chain.windows(2).map(|it| middle(&it[1]) - middle(&it[0])).collect();
        // A train ends at a pause that is long beside the intervals around it.
        let is_pause = |&at: &usize| {
            intervals[at] > 4.5 * median(intervals[at.saturating_sub(4)..].iter().take(9).copied())
        };
        let mut start = 0;
        for end in (0..intervals.len()).filter(is_pause).chain([intervals.len()]) {
            let changes = intervals[start..end].windows(2).map(|it| (it[1] / it[0]).ln().abs());
            let members = &chain[std::mem::replace(&mut start, end + 1)..=end];
            // Chance arrivals change their interval by a factor of 3 as often as not.
            let most = (0.9 * (1.0 - (3.5 / members.len() as f64).sqrt())).min(0.75);
            let is_train = members.len() >= FEWEST_PULSES[usize::from(asked.is_none())]
                && median(changes) < most;
            let pulses = if is_train { members.len() } else { 0 };
            match is_train && asked.is_some() {
                true => trains.push(train(members)),
                false => sounds.extend(members.iter().map(|it| Sound { pulses, ..it.clone() })),
            }
        }
    }
    let Some(asked) = asked else { return sounds };
    // Pulses that change, or are too faint to be found alone, give other trains or a haze beside one.
    let is_haze = |it: &mut Sound| it.body.time.width() >= gap && it.energy < 2.0 * it.body.cells();
    trains.sort_by(|a, b| b.energy.total_cmp(&a.energy));
    let (mut whole, hazes): (Vec<Sound>, Vec<Sound>) =
        (Vec::new(), sounds.extract_if(.., is_haze).collect());
    for sound in trains.into_iter().chain(hazes) {
        let goes_with = |train: &&mut Sound| {
            let (own, other) = (sound.body.time, train.body.time);
            let follows = own.overlap(other) > -0.2 * gap && own.hull(other).width() < asked.high;
            (own.overlap(other) > 0.5 * own.width() || follows)
                && train.body.band.overlap(sound.body.band) > 0.0
        };
        match whole.iter_mut().find(goes_with) {
            Some(train) => train.join(&sound, true),
            None => if sound.pulses > 0 { &mut whole } else { &mut sounds }.push(sound),
        }
    }
    [sounds, whole].concat()
}

/// Puts each pulse after the recent one that it is most like, in band and in level.
fn chains(pulses: Vec<Sound>, gap: f64) -> Vec<Vec<Sound>> {
    let (mut open, mut closed) = (Vec::<Vec<Sound>>::new(), Vec::new());
    for pulse in pulses {
        let (time, band) = (pulse.body.time, pulse.body.band);
        closed.extend(open.extract_if(.., |it| -it[it.len() - 1].body.time.overlap(time) > gap));
        let likeness = |chain: &Vec<Sound>| {
            let recent = chain
                .iter()
                .rev()
                .take(3)
                .filter(|it| (0.1..10.0).contains(&(it.energy / pulse.energy)));
            let bands =
                recent.map(|it| it.body.band.overlap(band) / it.body.band.hull(band).width());
            // A long chain is likelier to go on than a stray pulse is to start one.
            bands.filter(|&shared| shared > 0.25).fold(0.0, f64::max) * chain.len().min(4) as f64
        };
        match open.iter_mut().map(|it| (likeness(it), it)).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((likeness, chain)) if likeness > 0.0 => chain.push(pulse),
            _ => open.push(vec![pulse]),
        }
    }
    closed.into_iter().chain(open).collect()
}

/// A train has the band of its usual pulse, and the evidence of them all.
fn train(pulses: &[Sound]) -> Sound {
    let strongest =
        pulses.iter().max_by(|a, b| a.energy.total_cmp(&b.energy)).expect("it has pulses");
    let mut train = Sound { energy: 0.0, pulses: pulses.len(), ..strongest.clone() };
    pulses.iter().for_each(|pulse| train.join(pulse, true));
    train.body.band.low = median(pulses.iter().map(|pulse| pulse.body.band.low));
    train.body.band.high = median(pulses.iter().map(|pulse| pulse.body.band.high));
    train
}
