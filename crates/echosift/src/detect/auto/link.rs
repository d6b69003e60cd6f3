//! Joins pieces into sounds: a piece and its skirts, parts that touch, harmonics, and the pulses of
//! a train.

use super::kinship::{are_harmonics, are_teeth, is_skirt, is_valley, touch};
use super::piece::{Extent, Piece, Region, Role};
use super::sound::{Sound, Sounds, neighbours};
use super::trains::{absorb, join_trains, split_train};
use super::whiten::Ringing;

/// Joining gives no sound longer than this many times the greatest length asked for.
const OVERRUN: f64 = 4.0;
/// A part is faint beside a sound if its power is under this share of the sound's, and under `CLEAR`.
const FAINT: f64 = 0.5;
const CLEAR: f64 = 8.0;

/// What the rules need to know of the scene.
pub(super) struct Linker<'a> {
    /// The longest sound, in samples.
    pub longest: f64,
    /// The lengths asked for.
    pub duration: Option<Extent>,
    pub ringing: &'a Ringing,
    /// The frequency of the bottom of the band, in widths of the band.
    pub bottom: f64,
}

impl Linker<'_> {
    /// `pieces` are in the order in which they were taken out, so the clearer of two comes first.
    pub fn link(&self, pieces: &[Piece]) -> Vec<Sound> {
        let asked = self.duration.map_or(f64::INFINITY, |asked| asked.high);
        let mut sounds = Sounds::new(pieces, asked, self.longest.min(OVERRUN * asked));
        let region = |piece: usize| &pieces[piece].region;
        let reach = |piece: usize| {
            let ringing =
                if region(piece).energy() > 1e4 { 2.0 * self.ringing.length } else { 0.0 };
            (2.0 * region(piece).grain as f64 + 0.5 * region(piece).time.width()).max(ringing)
        };
        let mut pairs = neighbours(pieces.len(), |piece| region(piece).time, reach);

        // What outlasts the longest sound is a swell of the background.
        let mut skirt: Vec<bool> =
            pieces.iter().map(|piece| piece.region.time.width() > 1.25 * self.longest).collect();
        for &(first, second) in &pairs {
            skirt[second] |= match pieces[second].role {
                Role::Harmonic { after, .. } => skirt[second - after],
                _ => is_skirt(region(first), region(second), self.ringing),
            };
        }
        pairs.retain(|&(first, second)| !skirt[first] && !skirt[second]);
        let mut in_order = pairs.clone();
        in_order.sort_by_key(|&(_, second)| second);
        in_order.into_iter().for_each(|(first, second)| join_touching(&mut sounds, first, second));
        // Twice, since a sound that is known to have harmonics takes in more.
        for &(first, second) in pairs.iter().chain(&pairs) {
            self.join_lines(&mut sounds, first, second);
        }

        let mut members = sounds.members((0..pieces.len()).filter(|&piece| !skirt[piece]));
        if let Some(asked) = self.duration {
            members = join_trains(&members, &mut sounds, asked, self.longest / 2.0);
        }
        let mut linked = Vec::new();
        for members in members {
            let whole = sounds.of(members[0]).clone();
            let parts = match whole.beat {
                Some(beat) => split_train(pieces, &members, beat.interval),
                None => vec![(whole, members)],
            };
            linked.extend(
                parts
                    .into_iter()
                    .map(|(sound, members)| Sound { band: main_band(pieces, &members), ..sound }),
            );
        }
        if let Some(asked) = self.duration {
            absorb(&mut linked, pieces, asked);
        }
        linked
    }

    /// Joins two pieces if they are harmonics of one sound, or teeth of one comb.
    fn join_lines(&self, sounds: &mut Sounds, first: usize, second: usize) {
        let lines = [first, second].map(|piece| &sounds.pieces[piece].region);
        let pulse = |piece: usize| matches!(sounds.pieces[piece].role, Role::Pulse { .. });
        if lines[0].time.likeness(lines[1].time) < 0.45 || pulse(first) || pulse(second) {
            return;
        }
        let (a, b) = (sounds.of(first).clone(), sounds.of(second).clone());
        let together = -a.time.gap(b.time) >= 0.5 * a.time.width().min(b.time.width());
        let comb = are_teeth(lines[0], lines[1]);
        if a.main != b.main
            && together
            && (comb || are_harmonics(lines[0], lines[1], self.bottom, a.harmonic || b.harmonic))
            && sounds.join(first, second)
        {
            let joined = sounds.of(first);
            joined.harmonic |= !comb;
            // The edges of a much fainter line are the less sure.
            let (strong, faint, line) = if a.energy > b.energy { (a, b, 1) } else { (b, a, 0) };
            if faint.time == lines[line].time && faint.energy < 0.5 * strong.energy {
                joined.time = strong.time;
            }
        }
    }
}

/// Joins two pieces if they touch. A faint part does not move the edges of a clear sound.
fn join_touching(sounds: &mut Sounds, first: usize, second: usize) {
    let pieces = sounds.pieces;
    let parts = [first, second].map(|piece| &pieces[piece].region);
    // A train takes in what is left of its pulses, and nothing longer.
    // A faint harmonic may be only another sound's crossing.
    let crosses = |own: usize, other: &Region| {
        let Piece { region, role, .. } = &pieces[own];
        match role {
            Role::Alone => false,
            Role::Harmonic { .. } => region.power < CLEAR && other.energy() > 2.0 * region.energy(),
            Role::Pulse { .. } => other.time.width() > 3.0 * region.time.width(),
        }
    };
    if crosses(first, parts[1]) || crosses(second, parts[0]) || !touch(parts[0], parts[1]) {
        return;
    }
    let [own, other] = [first, second].map(|piece| sounds.of(piece).clone());
    let mains = [&own, &other].map(|sound| &pieces[sound.main].region);
    let faint =
        mains[1].power - 1.0 < (FAINT * (mains[0].power - 1.0)).min(CLEAR) && other.beat.is_none();
    if faint && other.time.width() > 1.5 * own.time.width() {
        return;
    }
    if faint && mains[1].energy() < mains[0].energy() {
        sounds.join(first, second);
        sounds.of(first).time = own.time;
    } else if !is_valley(parts, mains) {
        sounds.join(first, second);
    }
}

/// The band of a sound's pieces, but for a stray few that a long sound has picked up.
fn main_band(pieces: &[Piece], members: &[usize]) -> Extent {
    const STRAY: f64 = 0.03;
    let edge = |edge: fn(Extent) -> f64| {
        let mut edges: Vec<_> = members
            .iter()
            .map(|&piece| &pieces[piece].region)
            .map(|part| (edge(part.band()), part.energy().sqrt()))
            .collect();
        edges.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut spare = STRAY * edges.iter().map(|(_, weight)| weight).sum::<f64>();
        let inner = edges.iter().find(|(_, weight)| {
            spare -= weight;
            spare < 0.0
        });
        inner.unwrap_or(&edges[0]).0
    };
    Extent::new(edge(|band| band.low), -edge(|band| -band.high))
}
