//! One task on one batch of pieces: the choice of layout and arithmetic, and the passes themselves.

use std::ops::Range;

use echosift_learn::argmax;
use echosift_simd::prelude::*;

use super::backward::{Backward, Smoothing};
use super::cache::Scratch;
use super::edges::{Edges, Graph};
use super::feed::{Fed, Feed};
use super::forward::{Arithmetic, Forward};
use super::layout::{Layout, Pairs, Sequences, States};
use super::plain::{self, Plain};
use super::plan::Piece;
use super::viterbi::{Traced, Viterbi};
use super::wide::Wide;
use super::{Counts, Source};
use crate::Chain;

/// What is wanted of the sequences.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Score,
    Decode,
    Posteriors,
    Count,
}

/// What a task found in a piece's own frames.
#[derive(Clone, Default)]
pub struct Finding {
    pub log_likelihood: f64,
    pub states: Vec<u32>,
    pub posteriors: Vec<f32>,
    /// What the piece believes of its first own frame: the prediction's logarithms less the
    /// largest, then the posteriors or the state.
    entry: Vec<f64>,
    /// The same for the frame after its last own one.
    exit: Vec<f64>,
}

impl Finding {
    /// Whether the next piece took over with the beliefs that this one ended on, to rounding.
    pub fn meets(&self, next: &Self, task: Task) -> bool {
        // Viterbi's logarithms round more coarsely than probabilities do.
        let tolerance = if task == Task::Decode { 1e-4 } else { 1e-5 };
        let close =
            |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance + 1e-6 * a.max(*b).abs();
        self.exit.iter().zip(&next.entry).all(close)
    }

    /// Joins on the next piece of a sequence of `frames` frames.
    pub fn append(&mut self, next: Self, frames: usize, states: usize) {
        fn extend<T: Copy>(all: &mut Vec<T>, more: &[T], total: usize) {
            if !more.is_empty() {
                all.reserve_exact(total - all.len());
                all.extend_from_slice(more);
            }
        }
        self.log_likelihood += next.log_likelihood;
        extend(&mut self.states, &next.states, frames);
        extend(&mut self.posteriors, &next.posteriors, frames * states);
        self.exit = next.exit;
    }

    /// The seam of a piece that lies just before `frame`, if any does.
    fn seam(&mut self, piece: &Piece, frame: usize) -> Option<&mut Vec<f64>> {
        if frame == piece.own.start && frame > 0 {
            Some(&mut self.entry)
        } else {
            (frame == piece.own.end && frame < piece.length).then_some(&mut self.exit)
        }
    }
}

/// A finding for each piece, and the counts of them all if those are the task.
pub fn run(chain: &Chain, source: Source, pieces: &[Piece], task: Task) -> (Vec<Finding>, Counts) {
    let batch = Batch { chain, source, pieces, task };
    let graphs = chain.graphs();
    vectorised!(simd => match (pieces.len(), chain.states()) {
        (1, _) => batch.run::<_, States, _>(simd, &graphs.alone),
        (_, ..=2) => batch.run::<_, Pairs, _>(simd, &graphs.together),
        _ => batch.run::<_, Sequences, _>(simd, &graphs.together),
    })
}

struct Batch<'a> {
    chain: &'a Chain,
    source: Source<'a>,
    pieces: &'a [Piece],
    task: Task,
}

/// What the forward pass leaves.
struct Lattice<K: 'static> {
    findings: Vec<Finding>,
    /// Stretches of frames within which no piece, and no piece's own part, starts or ends.
    spans: Vec<Range<usize>>,
    /// Vectors in a row.
    width: usize,
    /// A row a frame, unless only scores are wanted.
    kept: Scratch<K>,
    /// Each piece's best state in its last frame, if paths are wanted.
    last_states: Vec<u32>,
}

impl Batch<'_> {
    #[inline(never)]
    fn run<S: Simd, L, const N: usize>(&self, simd: S, graph: &Graph<N>) -> (Vec<Finding>, Counts)
    where
        L: Layout<S, Weights = [f32; N], V: Fed<S> + Traced<S>>,
    {
        let (chain, keeps) = (self.chain, self.task == Task::Count);
        let feed = &mut Feed::new(simd, self.source, chain.states(), self.pieces, keeps);
        let incoming = graph.incoming(chain);
        let outgoing =
            (self.task != Task::Score && self.task != Task::Decode).then(|| graph.outgoing(chain));
        if self.task == Task::Decode {
            let lattice = self.forward::<S, L, Viterbi>(simd, incoming, feed);
            return (
                self.trace(simd, lattice.expect("logarithms hold anything")),
                Counts::default(),
            );
        }
        if self.may_be_plain()
            && let Some(lattice) = self.forward::<S, L, Plain>(simd, incoming, feed)
        {
            return self.backward::<S, L, Plain>(simd, outgoing, feed, lattice);
        }
        let lattice = self.forward::<S, L, Wide>(simd, incoming, feed);
        self.backward::<S, L, Wide>(
            simd,
            outgoing,
            feed,
            lattice.expect("wide numbers hold anything"),
        )
    }

    /// Whether plain numbers are worth a try. Symbols' probabilities are seldom far apart. Densities
    /// usually are, which matters unless every state is within easy reach of the best.
    fn may_be_plain(&self) -> bool {
        match self.source {
            Source::Symbols(..) => true,
            Source::Frames(..) => {
                self.chain.transitions().iter().all(|&p| p >= plain::WITHIN_REACH)
            }
            Source::Logs(_) => false,
        }
    }

    /// A bit for each lane whose piece passes the test. A piece that runs alone has all the lanes.
    fn lanes(&self, test: impl Fn(&Piece) -> bool) -> u64 {
        let bits =
            self.pieces.iter().rev().fold(0, |bits, piece| bits << 1 | u64::from(test(piece)));
        if self.pieces.len() == 1 { bits * 0xff } else { bits }
    }

    fn spans(&self, longest: usize) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        let mut start = 0;
        let marks =
            || self.pieces.iter().flat_map(|piece| [piece.own.start, piece.own.end, piece.length]);
        while let Some(end) = marks().filter(|&mark| mark > start).min() {
            spans
                .extend((start..end).step_by(longest).map(|first| first..end.min(first + longest)));
            start = end;
        }
        spans
    }

    /// Nothing, if the arithmetic cannot hold these pieces.
    fn forward<S: Simd, L: Layout<S, V: Fed<S>>, A: Arithmetic<S, L>>(
        &self,
        simd: S,
        edges: &Edges<L::Weights>,
        feed: &mut Feed<S>,
    ) -> Option<Lattice<A::Kept>> {
        let mut forward = Forward::<S, L, A>::new(simd, edges, self.lanes(|piece| piece.first > 0));
        let (width, spans, zero) = (forward.width(), self.spans(L::SPAN), L::V::splat(simd, 0.0));
        let kept_width = if self.task == Task::Score { 0 } else { width };
        let frames = spans.last().map_or(0, |span| span.end);
        let mut kept = Scratch::new(frames * kept_width, forward.filler(simd));
        let mut emissions = Scratch::new(L::SPAN.min(frames) * width, zero);
        let mut findings = vec![Finding::default(); self.pieces.len()];
        let mut last_states = vec![0; self.pieces.len()];
        for span in &spans {
            let emissions = &mut emissions[..span.len() * width];
            L::V::fill(simd, feed, span.clone(), A::LOGS, emissions);
            if !forward.advance(
                simd,
                emissions.chunks_exact(width),
                &mut kept[span.start * kept_width..span.end * kept_width],
            ) {
                return None;
            }
            let end = span.end;
            if self.lanes(|piece| [piece.own.start, piece.own.end, piece.length].contains(&end))
                == 0
            {
                continue;
            }
            let so_far = forward.log_likelihoods(simd);
            for (lane, (piece, finding)) in self.pieces.iter().zip(&mut findings).enumerate() {
                if end == piece.own.start || end == piece.own.end {
                    finding.log_likelihood =
                        so_far[lane] + feed.taken(lane) - finding.log_likelihood;
                }
                if let Some(seam) = finding.seam(piece, end) {
                    seam.extend(forward.prediction(lane));
                    let top = seam[argmax(seam)];
                    seam.iter_mut().for_each(|log| *log -= top);
                }
                if end == piece.length && self.task == Task::Decode {
                    let logs: Vec<_> = forward.logs(&forward.alpha, lane).collect();
                    last_states[lane] = argmax(&logs) as u32;
                }
            }
        }
        Some(Lattice { findings, spans, width, kept, last_states })
    }

    fn trace<S: Simd, V: Traced<S>>(&self, simd: S, lattice: Lattice<V>) -> Vec<Finding> {
        let Lattice { mut findings, width, kept, last_states, .. } = lattice;
        let path = |(piece, last): (&Piece, u32)| vec![last; piece.length];
        let mut paths: Vec<_> = self.pieces.iter().zip(last_states).map(path).collect();
        V::trace(simd, self.chain.graphs().arrivals(self.chain), &kept, width, &mut paths);
        for ((finding, piece), path) in findings.iter_mut().zip(self.pieces).zip(paths) {
            finding.states = path;
            for frame in [piece.own.start, piece.own.end] {
                let state = finding.states.get(frame).copied().map(f64::from);
                finding.seam(piece, frame).into_iter().for_each(|seam| seam.extend(state));
            }
            finding.states.truncate(piece.own.end);
            finding.states.drain(..piece.own.start);
        }
        findings
    }

    /// Goes back along the outgoing `edges`, if there are any.
    fn backward<S: Simd, L: Layout<S, V: Fed<S>>, A: Smoothing<S, L>>(
        &self,
        simd: S,
        edges: Option<&Edges<L::Weights>>,
        feed: &mut Feed<S>,
        lattice: Lattice<A::Kept>,
    ) -> (Vec<Finding>, Counts) {
        let Lattice { mut findings, spans, width, kept, .. } = lattice;
        let Some(edges) = edges else { return (findings, Counts::default()) };
        let (states, counting) = (edges.states, self.task == Task::Count);
        let mut counts =
            if counting { Counts::zeros(states, self.source) } else { Counts::default() };
        let mut backward = Backward::<S, L, A>::new(simd, edges);
        let mut rows = Scratch::new(kept.len().min(L::SPAN * width), L::V::splat(simd, 0.0));
        for span in spans.into_iter().rev() {
            let rows = &mut rows[..span.len() * width];
            // Lanes with no frames here start afresh too, which keeps their numbers in range.
            let ending = !self.lanes(|piece| piece.length > span.end);
            let owned = self.lanes(|piece| piece.own.contains(&span.start));
            backward.retreat(
                simd,
                &kept[span.start * width..span.end * width],
                ending,
                owned,
                rows,
            );

            for (lane, (piece, finding)) in self.pieces.iter().zip(&mut findings).enumerate() {
                let at =
                    |row: &[L::V], state: usize| row[state / L::STATES][lane + state % L::STATES];
                let first = (0..states).map(|state| f64::from(at(rows, state)));
                if let Some(seam) = finding.seam(piece, span.start) {
                    seam.extend(first);
                } else if counting && piece.first + span.start == 0 {
                    counts.start.iter_mut().zip(first).for_each(|(count, p)| *count += p);
                }
                if !counting && piece.own.contains(&span.start) {
                    finding.posteriors.resize(piece.own.len() * states, 0.0);
                    let frames = finding.posteriors[(span.start - piece.own.start) * states..]
                        .chunks_exact_mut(states);
                    for (frame, row) in frames.zip(rows.chunks_exact(width)) {
                        frame.iter_mut().enumerate().for_each(|(state, p)| *p = at(row, state));
                    }
                }
            }
            if counting && (span.start == 0 || backward.is_full()) {
                backward.count(simd, self.chain.transitions(), &mut counts.transitions);
            }
            if counting {
                L::V::count(simd, feed, span, rows, &mut counts.emission);
            }
        }
        if counting {
            feed.finish(simd, &mut counts.emission);
        }
        (findings, counts)
    }
}
