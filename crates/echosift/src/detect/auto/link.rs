//! Joins pieces into sounds: a piece and its skirts, parts that touch, harmonics, and the pulses of
//! a train.

use super::knob;
use super::piece::{Extent, Piece, Region};

/// What the rules need to know of the scene.
pub(super) struct Linker {
    /// The longest sound, in samples.
    pub longest: f64,
    /// The lengths asked for.
    pub duration: Option<Extent>,
    /// How long the whitening filter rings.
    pub ringing: f64,
    /// The frequency of the bottom of the band, in widths of the band.
    pub bottom: f64,
}

/// Pieces that belong together.
#[derive(Clone)]
pub(super) struct Sound {
    pub time: Extent,
    pub band: Extent,
    /// The index of the piece with the most energy.
    pub main: usize,
    pub surprise: f64,
    /// The energy over the background's, on a channel that heard it.
    pub energy: f64,
    /// Whether several channels heard it.
    pub shared: bool,
    harmonic: bool,
}

/// Disjoint sets of pieces.
struct Sounds<'a> {
    pieces: &'a [Piece],
    parents: Vec<usize>,
    sounds: Vec<Sound>,
    longest: f64,
}

impl Sounds<'_> {
    fn root(&mut self, mut piece: usize) -> usize {
        while self.parents[piece] != piece {
            self.parents[piece] = self.parents[self.parents[piece]];
            piece = self.parents[piece];
        }
        piece
    }

    fn of(&mut self, piece: usize) -> &mut Sound {
        let root = self.root(piece);
        &mut self.sounds[root]
    }

    /// Joins two pieces' sounds, unless that makes one longer than the longest.
    fn join(&mut self, first: usize, second: usize) {
        let (first, second) = (self.root(first), self.root(second));
        let (a, b) = (&self.sounds[first], &self.sounds[second]);
        let time = a.time.union(b.time);
        if first == second || time.width() > self.longest.max(a.time.width()).max(b.time.width()) {
            return;
        }
        let (main_a, main_b) = (&self.pieces[a.main], &self.pieces[b.main]);
        self.sounds[first] = Sound {
            time,
            band: a.band.union(b.band),
            main: if main_a.region.energy() >= main_b.region.energy() { a.main } else { b.main },
            surprise: a.surprise.max(b.surprise),
            energy: a.energy + b.energy,
            shared: a.shared || b.shared || main_a.hearing.only != main_b.hearing.only,
            harmonic: a.harmonic || b.harmonic,
        };
        self.parents[second] = first;
    }
}

/// The pairs of items whose times come within each one's reach, nearest first.
fn neighbours(
    items: &[usize],
    time: impl Fn(usize) -> Extent,
    reach: impl Fn(usize) -> f64,
) -> Vec<(usize, usize)> {
    let mut spans: Vec<(Extent, usize)> =
        items.iter().map(|&item| (time(item).widened(reach(item)), item)).collect();
    spans.sort_by(|a, b| a.0.low.total_cmp(&b.0.low));
    let mut pairs = Vec::new();
    for (index, &(span, first)) in spans.iter().enumerate() {
        let later = spans[index + 1..].iter().take_while(|(other, _)| other.low <= span.high);
        pairs.extend(later.map(|&(_, second)| (first.min(second), first.max(second))));
    }
    pairs.sort_by(|a, b| time(a.0).gap(time(a.1)).total_cmp(&time(b.0).gap(time(b.1))));
    pairs
}

impl Linker {
    /// `pieces` are in the order in which they were taken out, so the clearer of two comes first.
    pub fn link(&self, pieces: &[Piece]) -> Vec<Sound> {
        let alone = |(main, piece): (usize, &Piece)| Sound {
            time: piece.region.time,
            band: piece.region.band(),
            main,
            surprise: piece.surprise,
            energy: (piece.hearing.power - 1.0).max(0.0) * piece.region.cells(),
            shared: piece.hearing.only.is_none(),
            harmonic: false,
        };
        let all: Vec<usize> = (0..pieces.len()).collect();
        let sounds = pieces.iter().enumerate().map(alone).collect();
        let longest =
            self.duration.map_or(self.longest, |asked| self.longest.min(4.0 * asked.high));
        let mut sounds = Sounds { pieces, parents: all.clone(), sounds, longest };
        let region = |piece: usize| &pieces[piece].region;
        let reach = |piece: usize| {
            let ringing = if region(piece).energy() > 1e4 { self.ringing } else { 0.0 };
            (2.0 * region(piece).grain as f64 + 0.5 * region(piece).time.width()).max(ringing)
        };
        let mut pairs = neighbours(&all, |piece| region(piece).time, reach);

        let mut skirt = vec![false; pieces.len()];
        pairs.iter().for_each(|&(first, second)| {
            skirt[second] |= self.is_skirt(region(first), region(second))
        });
        pairs.retain(|&(first, second)| !skirt[first] && !skirt[second]);
        let mut touching = pairs.clone();
        touching.retain(|&(first, second)| touch(region(first), region(second)));
        touching.sort_by_key(|&(_, second)| second);
        for (first, second) in touching {
            let mains = [first, second].map(|piece| region(sounds.of(piece).main));
            if !is_valley([region(first), region(second)], mains) {
                sounds.join(first, second);
            }
        }
        for _ in 0..2 {
            for &(first, second) in &pairs {
                let known = sounds.of(first).harmonic || sounds.of(second).harmonic;
                if self.are_harmonics(region(first), region(second), known) {
                    sounds.join(first, second);
                    sounds.of(first).harmonic = true;
                }
            }
        }
        let roots = |sounds: &Sounds, skirt: &[bool]| -> Vec<usize> {
            all.iter()
                .copied()
                .filter(|&piece| sounds.parents[piece] == piece && !skirt[piece])
                .collect()
        };
        if let Some(asked) = self.duration {
            let parts: Vec<usize> = roots(&sounds, &skirt);
            join_trains(&parts, &mut sounds, asked, self.longest / 2.0)
                .into_iter()
                .for_each(|root| skirt[root] = true);
        }
        let mut members: Vec<(usize, &Region)> =
            all.iter().map(|&piece| (sounds.root(piece), region(piece))).collect();
        members.retain(|&(root, _)| !skirt[root]);
        members.sort_by_key(|&(root, _)| root);
        let sound = |members: &[(usize, &Region)]| Sound {
            band: main_band(members),
            ..sounds.sounds[members[0].0].clone()
        };
        members.chunk_by(|a, b| a.0 == b.0).map(sound).collect()
    }

    /// Whether `weak` is only what was left around `strong` when that was taken out.
    fn is_skirt(&self, strong: &Region, weak: &Region) -> bool {
        let (grain, length) = (strong.grain as f64, strong.time.width());
        let (time_gap, band) = (strong.time.gap(weak.time), strong.band_during(weak.time));
        // The band's two ends meet.
        let band_gap = band.gap(weak.band()).min(1.0 - band.union(weak.band()).width());
        let beside = time_gap <= 2.0 * grain + 0.1 * length
            && band_gap <= 4.0 / grain + 0.5 * weak.width.max(strong.width);
        let within = weak.time.width() <= 2.0 * length + 4.0 * grain;
        let faint = weak.power - 1.0 < (strong.power - 1.0) / 50.0;
        let cell = strong.energy() / strong.cells().sqrt();
        let at_an_end = [strong.time.low, strong.time.high]
            .iter()
            .any(|&end| Extent::around(end, 2.0 * grain).gap(weak.time) < 0.0);
        let splatter =
            at_an_end && weak.time.width() < grain && weak.energy() < (strong.power - 1.0) / 10.0;
        let rings = time_gap < self.ringing
            && weak.width < strong.width / 8.0
            && weak.time.width() < 2.0 * self.ringing
            && weak.energy() < cell / 100.0;
        (beside && within && faint) || splatter || rings
    }

    /// Whether two tonal pieces keep the ratio of two harmonics. Steady tones do that by chance, so
    /// they must be an octave apart, unless one is `known` to have harmonics.
    fn are_harmonics(&self, a: &Region, b: &Region, known: bool) -> bool {
        let shared = a.time.within(b.time);
        let (shorter, longer) =
            (a.time.width().min(b.time.width()), a.time.width().max(b.time.width()));
        let hz = |region: &Region, share: f64| {
            self.bottom + region.contour.at(shared.low + share * shared.width())
        };
        let (low, high) = if hz(a, 0.5) < hz(b, 0.5) { (a, b) } else { (b, a) };
        let tonal = |region: &Region| region.width < 0.2 * hz(low, 0.5);
        if shared.width() < 0.7 * shorter
            || (!known && longer > 3.0 * shorter)
            || !tonal(low)
            || !tonal(high)
        {
            return false;
        }
        let keeps = |ratio: f64| {
            let tolerance = 0.3 * (high.width + ratio * low.width);
            let places = [0.15, 0.3, 0.5, 0.7, 0.85];
            places
                .iter()
                .filter(|&&share| (hz(high, share) - ratio * hz(low, share)).abs() < tolerance)
                .count()
                >= 4
        };
        let bends = |region: &Region| region.contour.during(shared).width() > 1.5 * region.width;
        if !known && !bends(low) && !bends(high) {
            return keeps(2.0);
        }
        (1..=6).any(|lower| {
            let upper = (f64::from(lower) * hz(high, 0.5) / hz(low, 0.5)).round();
            upper > f64::from(lower) && upper <= 10.0 && keeps(upper / f64::from(lower))
        })
    }
}

/// The band of a sound's pieces, but for a stray few that a long sound has picked up.
fn main_band(members: &[(usize, &Region)]) -> Extent {
    const STRAY: f64 = 0.03;
    let edge = |edge: fn(Extent) -> f64| {
        let mut edges: Vec<_> =
            members.iter().map(|(_, part)| (edge(part.band()), part.energy().sqrt())).collect();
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

/// Whether two pieces that touch are only where two sounds, with these main pieces, fade into each
/// other. A contour that fades and returns is still one.
fn is_valley(pieces: [&Region; 2], mains: [&Region; 2]) -> bool {
    let lowest = |regions: [&Region; 2]| regions[0].power.min(regions[1].power) - 1.0;
    let apart = mains[0].time.gap(mains[1].time) > 0.0;
    apart
        && lowest(mains) > knob("VALLEY", 4.0) * lowest(pieces)
        && !mains.iter().chain(&pieces).all(|part| part.is_track())
}

/// Whether two pieces are parts of one sound. A click that crosses a whistle is not.
fn touch(first: &Region, second: &Region) -> bool {
    let (narrow, wide) = if first.width < second.width { (first, second) } else { (second, first) };
    let (short, long) =
        if first.time.width() < second.time.width() { (first, second) } else { (second, first) };
    let shared = -first.time.gap(second.time);
    if wide.width > 4.0 * narrow.width {
        let within = shared > 0.7 * narrow.time.width();
        let end_to_end =
            shared < 0.3 * short.time.width() && 3.0 * short.time.width() > long.time.width();
        if !within && !end_to_end {
            return false;
        }
    }
    // A clear sound is no part of a faint one that began well before it or far outlasts it.
    let begun =
        short.time.low - long.time.low > short.time.width() && shared > 0.5 * short.time.width();
    if short.power > 2.0 * long.power
        && short.energy() > 0.2 * long.energy()
        && (begun || long.time.width() > 6.0 * short.time.width())
    {
        return false;
    }
    // Taking out the first blurred its surroundings by a cell. Faint sounds also break up by
    // chance, whereas a gap between two strong boxes is real.
    let (grain, faintest) = (first.grain as f64, first.power.min(second.power));
    let alike = faintest > 10.0 && faintest > 0.2 * first.power.max(second.power);
    let blur = if alike && !first.is_track() && !second.is_track() { 0.25 } else { 1.5 };
    let (shorter, longer) = (short.time.width(), long.time.width());
    let bridge = if faintest < 10.0 {
        knob("BRIDGE", 0.3) * longer.min(3.0 * shorter)
    } else {
        0.05 * shorter
    };
    let gap = first.time.gap(second.time);
    // A track may go on sweeping through the gap.
    let sweep = |region: &Region, other: &Region| {
        region.band_during(other.time.widened(gap.max(0.0) + 2.0 * grain)).width() - region.width
    };
    let sweep = if gap > -grain { sweep(first, second).max(sweep(second, first)) } else { 0.0 };
    let band_gap = first.band_during(second.time).gap(second.band_during(first.time));
    gap <= blur * grain + bridge && band_gap <= 2.0 * blur / grain + 0.3 * narrow.width + sweep
}

/// Joins sounds that are shorter than asked for with their like nearby. Returns the roots of the
/// trains that are only a stretch of a crowd of pulses, such as the snaps of shrimp.
fn join_trains(
    roots: &[usize],
    sounds: &mut Sounds,
    asked: Extent,
    surroundings: f64,
) -> Vec<usize> {
    let (pieces, parts) = (sounds.pieces, sounds.sounds.clone());
    let alike = |a: &Sound, b: &Sound| {
        let widths = pieces[a.main].region.width / pieces[b.main].region.width;
        a.band.likeness(b.band) > 0.25 && (0.2..5.0).contains(&widths)
    };
    let reach = knob("GAP", 0.5) * asked.low;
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
