//! Joins pieces into sounds: a piece and its skirts, parts that touch, harmonics, and the pulses of
//! a train.

use super::piece::{Extent, Piece, Region};
use super::trains::join_trains;

/// The most surprise that each further line of a comb, or harmonic, adds.
const LINE: f64 = 5.0;
/// Two sounds stay apart if the power between them falls by this factor.
const VALLEY: f64 = 4.0;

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
    /// The surprise of its rhythm, or of the comb of lines that shows one.
    pub pattern: f64,
    /// The width of its main piece.
    pub width: f64,
    harmonic: bool,
}

/// Disjoint sets of pieces.
pub(super) struct Sounds<'a> {
    pieces: &'a [Piece],
    parents: Vec<usize>,
    pub sounds: Vec<Sound>,
    /// The greatest length asked for.
    asked: f64,
    longest: f64,
}

impl Sounds<'_> {
    pub fn root(&mut self, mut piece: usize) -> usize {
        while self.parents[piece] != piece {
            self.parents[piece] = self.parents[self.parents[piece]];
            piece = self.parents[piece];
        }
        piece
    }

    pub fn of(&mut self, piece: usize) -> &mut Sound {
        let root = self.root(piece);
        &mut self.sounds[root]
    }

    /// Joins two pieces' sounds, unless that makes one longer than the longest.
    pub fn join(&mut self, first: usize, second: usize) {
        let (first, second) = (self.root(first), self.root(second));
        let (a, b) = (&self.sounds[first], &self.sounds[second]);
        let time = a.time.union(b.time);
        if first == second || time.width() > self.longest.max(a.time.width()).max(b.time.width()) {
            return;
        }
        // A call that touches a line too long to be wanted is not thrown out with it.
        let stands_out = |line: &Sound, call: &Sound| {
            let line = &self.pieces[line.main].region;
            line.time.width() > self.asked
                && call.time.width() <= self.asked
                && call.band.width() > 2.0 * line.band().width()
        };
        if stands_out(a, b) || stands_out(b, a) {
            return;
        }
        let (main_a, main_b) = (&self.pieces[a.main], &self.pieces[b.main]);
        let main = if main_a.region.energy() >= main_b.region.energy() { a.main } else { b.main };
        self.sounds[first] = Sound {
            time,
            band: a.band.union(b.band),
            main,
            surprise: a.surprise.max(b.surprise),
            energy: a.energy + b.energy,
            shared: a.shared || b.shared || main_a.hearing.only != main_b.hearing.only,
            harmonic: a.harmonic || b.harmonic,
            pattern: a.pattern.max(b.pattern),
            width: self.pieces[main].region.width,
        };
        self.parents[second] = first;
    }
}

/// The pairs of items whose times come within each one's reach, nearest first.
pub(super) fn neighbours(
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
            pattern: piece.rhythm,
            width: piece.region.width,
        };
        let all: Vec<usize> = (0..pieces.len()).collect();
        let sounds = pieces.iter().enumerate().map(alone).collect();
        let longest =
            self.duration.map_or(self.longest, |asked| self.longest.min(4.0 * asked.high));
        let mut sounds = Sounds {
            pieces,
            parents: all.clone(),
            sounds,
            longest,
            asked: self.duration.map_or(f64::MAX, |asked| asked.high),
        };
        let region = |piece: usize| &pieces[piece].region;
        let reach = |piece: usize| {
            let ringing = if region(piece).energy() > 1e4 { 2.0 * self.ringing } else { 0.0 };
            (2.0 * region(piece).grain as f64 + 0.5 * region(piece).time.width()).max(ringing)
        };
        let mut pairs = neighbours(&all, |piece| region(piece).time, reach);

        // What outlasts the longest sound is a swell of the background.
        let mut skirt: Vec<bool> =
            pieces.iter().map(|piece| piece.region.time.width() > 1.25 * self.longest).collect();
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
        // Twice, since a sound that is known to have harmonics takes in more.
        for &(first, second) in pairs.iter().chain(&pairs) {
            self.join_lines(&mut sounds, first, second);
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

    /// Joins two pieces if they are harmonics of one sound, or teeth of one comb.
    fn join_lines(&self, sounds: &mut Sounds, first: usize, second: usize) {
        let (lines, comb) =
            (sounds.pieces, are_teeth(&sounds.pieces[first].region, &sounds.pieces[second].region));
        let (a, b) = (sounds.of(first).clone(), sounds.of(second).clone());
        let known = a.harmonic || b.harmonic;
        let together = -a.time.gap(b.time) >= 0.5 * a.time.width().min(b.time.width());
        if a.main == b.main
            || !together
            || !(comb || self.are_harmonics(&lines[first].region, &lines[second].region, known))
        {
            return;
        }
        sounds.join(first, second);
        if sounds.root(first) != sounds.root(second) {
            return;
        }
        let joined = sounds.of(first);
        joined.harmonic |= !comb;
        let (strong, faint, line) =
            if a.energy > b.energy { (&a, &b, second) } else { (&b, &a, first) };
        if faint.time == lines[line].region.time {
            joined.pattern += a.surprise.min(b.surprise).clamp(0.0, LINE);
            // The edges of a much fainter line are the less sure.
            if faint.energy < 0.5 * strong.energy {
                joined.time = strong.time;
            }
        }
    }

    /// Whether `weak` is only what was left around `strong` when that was taken out.
    fn is_skirt(&self, strong: &Region, weak: &Region) -> bool {
        let (grain, length) = (strong.grain as f64, strong.time.width());
        let (time_gap, band) = (strong.time.gap(weak.time), strong.band_during(weak.time));
        // The band's two ends meet.
        let band_gap = band.gap(weak.band()).min(1.0 - band.union(weak.band()).width());
        let beside = time_gap <= 2.0 * grain + 0.1 * length
            && band_gap <= 4.0 / grain + 0.5 * weak.width.max(strong.width);
        let rung = if weak.power < strong.power / 1000.0 { 4.0 * self.ringing } else { 0.0 };
        let within = weak.time.width() <= 2.0 * length + 4.0 * grain + rung;
        let faint = weak.power - 1.0 < (strong.power - 1.0) / 50.0
            && weak.energy() < strong.energy() / 20.0;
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
        // The filter's own scatter spreads a little of any sound over its whole frame.
        let scatter = time_gap < 1.5 * self.ringing
            && band_gap < 0.0
            && weak.time.width() < 4.0 * self.ringing
            && weak.power < strong.power / 4e3;
        (beside && within && faint) || splatter || rings || scatter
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
        let overtone = high.energy() < 0.5 * low.energy()
            && high.time.width() < 1.5 * low.time.width()
            && low.width.max(high.width) < 0.5 * hz(low, 0.5);
        if shared.width() < 0.7 * shorter
            || (!overtone && ((!known && longer > 3.0 * shorter) || !tonal(low) || !tonal(high)))
        {
            return false;
        }
        let keeps = |ratio: f64| {
            let tolerance =
                (0.45 * (high.width + ratio * low.width)).min(0.35 * hz(low, 0.5) / ratio.max(1.5));
            let [low_bend, high_bend] =
                [low, high].map(|region| region.contour.during(shared).width());
            let followed = |region: &Region| region.is_track() || region.cells() < 12.0;
            let apart =
                (high_bend - ratio * low_bend).abs() - 0.6 * high_bend.max(ratio * low_bend);
            if followed(low) && followed(high) && apart > high.width {
                return false;
            }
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
            upper > f64::from(lower)
                && upper <= if known { 10.0 } else { 4.0 }
                && keeps(upper / f64::from(lower))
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

/// Whether two lines are teeth of one comb: they last together, and beat only some tens of times.
fn are_teeth(a: &Region, b: &Region) -> bool {
    let shared = a.time.within(b.time);
    let spacing = (a.contour.at(shared.middle()) - b.contour.at(shared.middle())).abs();
    let narrow =
        a.band().width().max(b.band().width()) < spacing && a.cells().max(b.cells()) < 12.0;
    narrow && a.time.likeness(b.time) > 0.4 && spacing * shared.width() < 30.0 && spacing < 0.1
}

/// Whether two pieces that touch are only where two sounds, with these main pieces, fade into each
/// other. A contour that fades and returns is still one.
fn is_valley(pieces: [&Region; 2], mains: [&Region; 2]) -> bool {
    let lowest = |regions: [&Region; 2]| regions[0].power.min(regions[1].power) - 1.0;
    let apart = mains[0].time.gap(mains[1].time) > 0.0;
    apart
        && lowest(mains) > VALLEY * lowest(pieces)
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
    let clarity = |region: &Region| region.energy() / region.cells().sqrt();
    let begun =
        short.time.low - long.time.low > short.time.width() && shared > 0.5 * short.time.width();
    if short.power > 2.0 * long.power
        && (clarity(short) > 0.3 * clarity(long) || long.power < 2.0)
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
    let bridge = if faintest < 10.0 { 0.3 * longer.min(3.0 * shorter) } else { 0.05 * shorter };
    let gap = first.time.gap(second.time);
    // A track may go on sweeping through the gap.
    let sweep = |region: &Region, other: &Region| {
        region.band_during(other.time.widened(gap.max(0.0) + 2.0 * grain)).width() - region.width
    };
    let sweep = if gap > -grain { sweep(first, second).max(sweep(second, first)) } else { 0.0 };
    let band_gap = first.band_during(second.time).gap(second.band_during(first.time));
    gap <= blur * grain + bridge && band_gap <= 2.0 * blur / grain + 0.3 * narrow.width + sweep
}
