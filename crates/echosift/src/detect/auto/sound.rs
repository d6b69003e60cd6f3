//! Sounds, as sets of pieces that grow by joining.

use super::piece::{Extent, Piece, Rhythm, Role};

/// The most surprise that each further harmonic adds.
const HARMONIC: f64 = 12.0;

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
    /// Whether it is known to have harmonics, and the surprise of those found along its contour.
    pub harmonic: bool,
    pub overtones: f64,
    pub beat: Option<Rhythm>,
}

impl Sound {
    pub fn of_piece(pieces: &[Piece], main: usize) -> Self {
        let piece = &pieces[main];
        let (overtones, beat) = match piece.role {
            Role::Alone => (0.0, None),
            Role::Harmonic { surprise, .. } => (surprise.min(HARMONIC), None),
            Role::Pulse { rhythm, .. } => (0.0, Some(rhythm)),
        };
        Self {
            time: piece.region.time,
            band: piece.region.band(),
            main,
            surprise: piece.surprise,
            energy: (piece.hearing.power - 1.0).max(0.0) * piece.region.cells(),
            shared: piece.hearing.only.is_none(),
            harmonic: overtones > 0.0,
            overtones,
            beat,
        }
    }

    pub fn with(&self, other: &Self, pieces: &[Piece]) -> Self {
        let (own, others) = (&pieces[self.main], &pieces[other.main]);
        let beats = self.beat.into_iter().chain(other.beat);
        Self {
            time: self.time.union(other.time),
            band: self.band.union(other.band),
            main: if own.region.energy() >= others.region.energy() {
                self.main
            } else {
                other.main
            },
            surprise: self.surprise.max(other.surprise),
            energy: self.energy + other.energy,
            shared: self.shared || other.shared || own.hearing.only != others.hearing.only,
            harmonic: self.harmonic || other.harmonic,
            overtones: self.overtones + other.overtones,
            beat: beats.max_by(|a, b| a.evidence.total_cmp(&b.evidence)),
        }
    }
}

/// Disjoint sets of pieces.
pub(super) struct Sounds<'a> {
    pub pieces: &'a [Piece],
    parents: Vec<usize>,
    sounds: Vec<Sound>,
    /// The greatest length asked for, and the greatest that joining may give.
    asked: f64,
    longest: f64,
}

impl<'a> Sounds<'a> {
    /// Each piece alone, or with the harmonics or the train that it was found with.
    pub fn new(pieces: &'a [Piece], asked: f64, longest: f64) -> Self {
        let sounds = (0..pieces.len()).map(|piece| Sound::of_piece(pieces, piece)).collect();
        let mut sounds =
            Self { pieces, parents: (0..pieces.len()).collect(), sounds, asked, longest };
        for (index, piece) in pieces.iter().enumerate() {
            if let Role::Harmonic { after, .. } | Role::Pulse { after, .. } = piece.role {
                sounds.unite(index - after, index);
            }
        }
        sounds
    }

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

    /// Joins two pieces' sounds, unless that makes one too long. Returns whether it did.
    pub fn join(&mut self, first: usize, second: usize) -> bool {
        let (a, b) = (self.of(first).clone(), self.of(second).clone());
        let longest = self.longest.max(a.time.width()).max(b.time.width());
        // A call that touches a line too long to be wanted is not thrown out with it.
        let stands_out = |line: &Sound, call: &Sound| {
            let line = &self.pieces[line.main].region;
            line.time.width() > self.asked
                && call.time.width() <= self.asked
                && call.band.width() > 2.0 * line.band().width()
        };
        let fits =
            a.time.union(b.time).width() <= longest && !stands_out(&a, &b) && !stands_out(&b, &a);
        fits && self.unite(first, second)
    }

    /// Joins two pieces' sounds. Returns whether they were apart.
    pub fn unite(&mut self, first: usize, second: usize) -> bool {
        let (first, second) = (self.root(first), self.root(second));
        if first != second {
            self.sounds[first] = self.sounds[first].with(&self.sounds[second], self.pieces);
            self.parents[second] = first;
        }
        first != second
    }

    /// The pieces of each sound, of those that are given.
    pub fn members(&mut self, pieces: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
        let mut rooted: Vec<(usize, usize)> =
            pieces.map(|piece| (self.root(piece), piece)).collect();
        rooted.sort_unstable();
        let sounds = rooted.chunk_by(|a, b| a.0 == b.0);
        sounds.map(|members| members.iter().map(|&(_, piece)| piece).collect()).collect()
    }
}

/// The pairs of items whose times come within each one's reach, nearest first.
pub(super) fn neighbours(
    count: usize,
    time: impl Fn(usize) -> Extent,
    reach: impl Fn(usize) -> f64,
) -> Vec<(usize, usize)> {
    let mut spans: Vec<(Extent, usize)> =
        (0..count).map(|item| (time(item).widened(reach(item)), item)).collect();
    spans.sort_by(|a, b| a.0.low.total_cmp(&b.0.low));
    let mut pairs = Vec::new();
    for (index, &(span, first)) in spans.iter().enumerate() {
        let later = spans[index + 1..].iter().take_while(|(other, _)| other.low <= span.high);
        pairs.extend(later.map(|&(_, second)| (first.min(second), first.max(second))));
    }
    pairs.sort_by(|a, b| time(a.0).gap(time(a.1)).total_cmp(&time(b.0).gap(time(b.1))));
    pairs
}
