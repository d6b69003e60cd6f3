//! Joins the parts of one sound: its harmonics, its echoes, and the stretches of a broken contour.

use echosift_signal::{Interval, Region};

use super::outline::Outline;
use super::pursuit::Part;
use super::timeline::Timeline;
use crate::detect::auto::background::Scene;
use crate::detect::auto::parameters::*;

/// Some parts taken as one.
#[derive(Clone, Debug, Default)]
pub struct Sound {
    pub body: Region,
    /// Over the background's power in one cell.
    pub energy: f64,
    /// The greatest of its parts'.
    pub significance: f64,
    pub shape: f64,
    /// The part that speaks for it.
    pub main: usize,
    /// The channel, if no other heard any of it.
    pub only: Option<usize>,
    /// The number of pulses in the train that it is, or is a part of; otherwise 0.
    pub pulses: usize,
    /// Whether it was seen in the overview, and so may outlast the tile.
    pub is_long: bool,
}

impl Sound {
    /// Takes in another, which may move its `edges`.
    pub fn join(&mut self, other: &Self, edges: bool) {
        if edges {
            (self.body, self.shape) = (self.body.hull(other.body), self.shape.max(other.shape));
            self.only = self.only.filter(|_| self.only == other.only);
        }
        self.energy += other.energy;
        self.significance = self.significance.max(other.significance);
        self.pulses = self.pulses.max(other.pulses);
    }
}

/// Each part, from the strongest down, joins the sound that it is tied to best or starts its own.
pub fn group(scene: &Scene, parts: &[Part]) -> Vec<Sound> {
    let alone = |(main, part): (usize, &Part)| {
        let Part { outline: Outline { body, energy, .. }, significance, shape, .. } = *part;
        let (only, is_long) =
            (part.arrivals.as_ref().and_then(|it| it.only), part.arrivals.is_none());
        Sound { body, energy, significance, shape, main, only, pulses: 0, is_long }
    };
    let mut sounds: Vec<Sound> = parts.iter().enumerate().map(alone).collect();
    sounds.sort_by(|a, b| b.is_long.cmp(&a.is_long).then(b.energy.total_cmp(&a.energy)));
    let outlines: Vec<&Outline> = sounds.iter().map(|sound| &parts[sound.main].outline).collect();
    // For each part, a stronger one that it has joined, or itself.
    let mut joined: Vec<usize> = (0..sounds.len()).collect();
    let (mut timeline, ringing) =
        (Timeline::new(scene.len() as f64), scene.whitened as f64 + 2.0 * scene.ringing);
    for (rank, own) in outlines.iter().enumerate() {
        let (mut closest, mut contours) = (None::<(f64, usize)>, Vec::new());
        for other in timeline.near(own.footprint.time.widened(ringing.max(own.body.time.width()))) {
            let owner =
                std::iter::successors(Some(other), |&it| (joined[it] != it).then(|| joined[it]))
                    .last()
                    .unwrap_or(other);
            let (sound, goes_on) = (&sounds[owner], goes_on(own, outlines[other]));
            contours.extend((goes_on && !sound.is_long).then_some(owner));
            let shared = own.body.time.overlap(sound.body.time);
            let is_tied = goes_on
                || is_harmonic(scene, own.body, sound)
                || is_skirt(own, outlines[other], sound, ringing)
                || sound.is_long && is_splatter(own, outlines[other]);
            closest = closest
                .filter(|(most, _)| !is_tied || *most > shared)
                .or(is_tied.then_some((shared, owner)));
        }
        timeline.insert(own.footprint.time, rank);
        let Some((_, mut owner)) = closest else { continue };
        // The stretch between two others makes one contour of them.
        if let Some((&first, &second)) =
            contours.iter().min().zip(contours.iter().max()).filter(|(a, b)| a != b)
        {
            let other = sounds[second].clone();
            sounds[first].join(&other, true);
            (joined[second], owner) = (first, first);
        }
        let (part, sound) = (sounds[rank].clone(), &mut sounds[owner]);
        let power = |sound: &Sound| sound.energy / sound.body.time.width();
        joined[rank] = owner;
        if !sound.is_long || part.is_long {
            sound.join(&part, power(&part) * MOVES_EDGES > power(sound));
        } else if parts[sound.main].arrivals.is_none() && sound.body.band.holds(own.peak) {
            // The overview knows a long sound's extent, and the tile its channels and shape.
            (sound.main, sound.only, sound.shape) = (part.main, part.only, part.shape);
        }
    }
    sounds.into_iter().zip(0..).filter(|(_, rank)| joined[*rank] == *rank).map(|it| it.0).collect()
}

/// Whether a part sounds when a sound does, in its band or where a harmonic could be.
fn is_harmonic(scene: &Scene, Region { time, band }: Region, sound: &Sound) -> bool {
    let (own, length) = (time.width(), sound.body.time.width());
    let [a, b] = [band, sound.body.band].map(|band| band.shifted(scene.baseband.bottom));
    let [lower, upper] = if a.middle() < b.middle() { [a, b] } else { [b, a] };
    // Neighbouring harmonics are at most 3 to 2 apart, but for the first.
    let [least, most] = [upper.low / lower.high, upper.high / lower.low.max(1e-9)];
    let is_near =
        a.overlap(b) > 0.0 || lower.low >= 0.0 && (least < 1.5 || least.ceil() <= most.min(4.0));
    // A tile sees no more of a long sound than it can hold.
    let seen = if sound.is_long { length.min(scene.longest.max(own)) } else { length };
    is_near
        && time.overlap(sound.body.time) > 0.5 * own.min(length)
        && (0.33..2.0).contains(&(own / seen))
}

/// Whether a part is far weaker than a sound, and lies in the footprint of `other` of its parts,
/// follows on from that as reverberation, or is within the `ringing` of the filters.
fn is_skirt(own: &Outline, other: &Outline, sound: &Sound, ringing: f64) -> bool {
    let (Region { time, band }, weakness) = (own.body, sound.energy / own.energy);
    let is_tail = time.middle() > other.body.time.middle() && !other.valleys[1];
    let touches =
        time.overlap(other.footprint.time) > if is_tail { -0.1 } else { 0.5 } * time.width();
    let is_weak = weakness * (time.width() / sound.body.time.width()).max(1.0) > WEAKER[0];
    let rings =
        time.width() < ringing && other.body.time.widened(0.75 * ringing).holds(time.middle());
    is_weak && touches && band.overlap(other.footprint.band) > 0.0 || rings && weakness > WEAKER[1]
}

/// Whether a part is the start or end of a `long` sound, whose middle a tile takes for a line.
fn is_splatter(own: &Outline, long: &Outline) -> bool {
    let (Region { time, band }, Interval { low, high }) = (own.body, long.body.time);
    let near = time.widened(low - long.footprint.time.low);
    let is_own = long.body.band.holds(own.peak) && band.width() < 3.0 * long.body.band.width();
    let is_spray = own.footprint.band.overlap(long.footprint.band) > -band.width()
        && long.energy > MOVES_EDGES * own.energy;
    (near.holds(low) || near.holds(high)) && (is_own || is_spray)
}

/// Whether a part takes up a contour where another left it. A short gap is allowed only if the part is
/// faint or the contour has moved on, since otherwise it is the next call.
fn goes_on(own: &Outline, other: &Outline) -> bool {
    let (Region { time, band }, theirs) = (own.body, other.body);
    let shared = |a: Interval, b: Interval| a.overlap(b) / a.width().min(b.width());
    let (bands, side) =
        (shared(band, theirs.band), usize::from(time.middle() > theirs.time.middle()));
    let slack = if bands < 0.5 || own.energy < 4.0 * own.body.cells() { 0.2 } else { 0.0 };
    let is_like = band.width() < 3.0 * theirs.band.width()
        && (0.02..3.0).contains(&(time.width() / theirs.time.width()));
    let touches = shared(time.widened(0.5 / band.width()), theirs.time) > -slack && bands > -0.5;
    is_like && touches && (bands < 0.5 || !other.valleys[side])
}
