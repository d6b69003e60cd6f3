//! One task on one batch of segments: the choice of layout and arithmetic, and the passes themselves.

use std::ops::Range;

use echosift_learn::argmax;
use echosift_simd::prelude::*;

use super::backward::{Backward, Smoothing};
use super::dispatch::vectorised;
use super::emissions::{EmissionRows, Emissions, Source};
use super::extended::Extended;
use super::forward::{Arithmetic, Forward};
use super::layout::{Layout, Pairs, Sequences, States};
use super::scaled::{self, Scaled};
use super::segment::Segment;
use super::statistics::Sums;
use super::transitions::{Edges, Graph, Transitions};
use super::viterbi::{Traced, Viterbi};
use super::workspace::Scratch;

/// What is wanted of the sequences.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Score,
    Decode,
    Posteriors,
    Count,
}

/// What a task found in a segment's own frames.
#[derive(Clone, Default)]
pub struct Inference {
    pub log_likelihood: f64,
    pub states: Vec<u32>,
    pub posteriors: Vec<f32>,
    /// What the segment believes of its first own frame: the prediction's logarithms less the
    /// largest, then the posteriors or the state.
    entry: Vec<f64>,
    /// The same for the frame after its last own one.
    exit: Vec<f64>,
}

impl Inference {
    /// Whether the next segment took over with the beliefs that this one ended on, to rounding.
    pub fn meets(&self, next: &Self, task: Task) -> bool {
        // Viterbi's logarithms round more coarsely than probabilities do.
        let tolerance = if task == Task::Decode { 1e-4 } else { 1e-5 };
        let close =
            |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance + 1e-6 * a.max(*b).abs();
        self.exit.iter().zip(&next.entry).all(close)
    }

    /// Joins on the next segment of a sequence of `frames` frames.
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

    /// The seam of a segment that lies just before `frame`, if any does.
    fn seam(&mut self, segment: &Segment, frame: usize) -> Option<&mut Vec<f64>> {
        if frame == segment.own.start && frame > 0 {
            Some(&mut self.entry)
        } else {
            (frame == segment.own.end && frame < segment.length).then_some(&mut self.exit)
        }
    }
}

/// An inference for each segment, and the counts of them all if those are the task.
pub fn run(
    chain: Transitions,
    source: Source,
    segments: &[Segment],
    task: Task,
) -> (Vec<Inference>, Sums) {
    let batch = Batch { chain, source, segments, task };
    let graphs = chain.graphs;
    vectorised!(simd => match (segments.len(), chain.states()) {
        (1, _) => batch.run::<_, States, _>(simd, &graphs.alone),
        (_, ..=2) => batch.run::<_, Pairs, _>(simd, &graphs.together),
        _ => batch.run::<_, Sequences, _>(simd, &graphs.together),
    })
}

struct Batch<'a> {
    chain: Transitions<'a>,
    source: Source<'a>,
    segments: &'a [Segment],
    task: Task,
}

/// What the forward pass leaves.
struct Lattice<K: 'static> {
    inferences: Vec<Inference>,
    /// Stretches of frames within which no segment, and no segment's own part, starts or ends.
    spans: Vec<Range<usize>>,
    /// Vectors in a row.
    width: usize,
    /// A row a frame, unless only scores are wanted.
    kept: Scratch<K>,
    /// Each segment's best state in its last frame, if paths are wanted.
    last_states: Vec<u32>,
}

impl Batch<'_> {
    #[inline(never)]
    fn run<S: Simd, L, const N: usize>(&self, simd: S, graph: &Graph<N>) -> (Vec<Inference>, Sums)
    where
        L: Layout<S, Weights = [f32; N], V: EmissionRows<S> + Traced<S>>,
    {
        let (chain, keeps) = (self.chain, self.task == Task::Count);
        let feed = &mut Emissions::new(simd, self.source, chain.states(), self.segments, keeps);
        let incoming = graph.incoming(chain);
        let outgoing =
            (self.task != Task::Score && self.task != Task::Decode).then(|| graph.outgoing(chain));
        if self.task == Task::Decode {
            let lattice = self.forward::<S, L, Viterbi>(simd, incoming, feed);
            return (self.trace(simd, lattice.expect("logarithms hold anything")), Sums::default());
        }
        if self.may_be_scaled()
            && let Some(lattice) = self.forward::<S, L, Scaled>(simd, incoming, feed)
        {
            return self.backward::<S, L, Scaled>(simd, outgoing, feed, lattice);
        }
        let lattice = self.forward::<S, L, Extended>(simd, incoming, feed);
        self.backward::<S, L, Extended>(
            simd,
            outgoing,
            feed,
            lattice.expect("extended numbers hold anything"),
        )
    }

    /// Whether scaled numbers are worth a try. Symbols' probabilities are seldom far apart. Densities
    /// usually are, which matters unless every state is within easy reach of the best.
    fn may_be_scaled(&self) -> bool {
        match self.source {
            Source::Symbols(..) => true,
            Source::Frames(..) => self.chain.matrix.iter().all(|&p| p >= scaled::WITHIN_REACH),
            Source::Logs(_) => false,
        }
    }

    /// A bit for each lane whose segment passes the test. A segment that runs alone has all the lanes.
    fn lanes(&self, test: impl Fn(&Segment) -> bool) -> u64 {
        let bits = self
            .segments
            .iter()
            .rev()
            .fold(0, |bits, segment| bits << 1 | u64::from(test(segment)));
        if self.segments.len() == 1 { bits * 0xff } else { bits }
    }

    fn spans(&self, longest: usize) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        let mut start = 0;
        let marks = || {
            self.segments
                .iter()
                .flat_map(|segment| [segment.own.start, segment.own.end, segment.length])
        };
        while let Some(end) = marks().filter(|&mark| mark > start).min() {
            spans
                .extend((start..end).step_by(longest).map(|first| first..end.min(first + longest)));
            start = end;
        }
        spans
    }

    /// Nothing, if the arithmetic cannot hold these segments.
    fn forward<S: Simd, L: Layout<S, V: EmissionRows<S>>, A: Arithmetic<S, L>>(
        &self,
        simd: S,
        edges: &Edges<L::Weights>,
        feed: &mut Emissions<S>,
    ) -> Option<Lattice<A::Kept>> {
        let mut forward =
            Forward::<S, L, A>::new(simd, edges, self.lanes(|segment| segment.first > 0));
        let (width, spans, zero) = (forward.width(), self.spans(L::SPAN), L::V::splat(simd, 0.0));
        let kept_width = if self.task == Task::Score { 0 } else { width };
        let frames = spans.last().map_or(0, |span| span.end);
        let mut kept = Scratch::new(frames * kept_width, forward.filler(simd));
        let mut emissions = vec![zero; L::SPAN.min(frames) * width];
        let mut inferences = vec![Inference::default(); self.segments.len()];
        let mut last_states = vec![0; self.segments.len()];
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
            if self.lanes(|segment| {
                [segment.own.start, segment.own.end, segment.length].contains(&end)
            }) == 0
            {
                continue;
            }
            let so_far = forward.log_likelihoods(simd);
            for (lane, (segment, inference)) in
                self.segments.iter().zip(&mut inferences).enumerate()
            {
                if end == segment.own.start || end == segment.own.end {
                    inference.log_likelihood =
                        so_far[lane] + feed.taken(lane) - inference.log_likelihood;
                }
                if let Some(seam) = inference.seam(segment, end) {
                    seam.extend(forward.prediction(lane));
                    let top = seam[argmax(seam)];
                    seam.iter_mut().for_each(|log| *log -= top);
                }
                if end == segment.length && self.task == Task::Decode {
                    let logs: Vec<_> = forward.logs(&forward.alpha, lane).collect();
                    last_states[lane] = argmax(&logs) as u32;
                }
            }
        }
        Some(Lattice { inferences, spans, width, kept, last_states })
    }

    fn trace<S: Simd, V: Traced<S>>(&self, simd: S, lattice: Lattice<V>) -> Vec<Inference> {
        let Lattice { mut inferences, width, kept, last_states, .. } = lattice;
        let path = |(segment, last): (&Segment, u32)| vec![last; segment.length];
        let mut paths: Vec<_> = self.segments.iter().zip(last_states).map(path).collect();
        V::trace(simd, self.chain.graphs.arrivals(self.chain), &kept, width, &mut paths);
        for ((inference, segment), path) in inferences.iter_mut().zip(self.segments).zip(paths) {
            inference.states = path;
            for frame in [segment.own.start, segment.own.end] {
                let state = inference.states.get(frame).copied().map(f64::from);
                inference.seam(segment, frame).into_iter().for_each(|seam| seam.extend(state));
            }
            inference.states.truncate(segment.own.end);
            inference.states.drain(..segment.own.start);
        }
        inferences
    }

    /// Goes back along the outgoing `edges`, if there are any.
    fn backward<S: Simd, L: Layout<S, V: EmissionRows<S>>, A: Smoothing<S, L>>(
        &self,
        simd: S,
        edges: Option<&Edges<L::Weights>>,
        feed: &mut Emissions<S>,
        lattice: Lattice<A::Kept>,
    ) -> (Vec<Inference>, Sums) {
        let Lattice { mut inferences, spans, width, kept, .. } = lattice;
        let Some(edges) = edges else { return (inferences, Sums::default()) };
        let (states, counting) = (edges.states, self.task == Task::Count);
        let mut counts =
            if counting { Sums::zeros(states, self.source.sums(states)) } else { Sums::default() };
        let mut backward = Backward::<S, L, A>::new(simd, edges);
        let mut rows = vec![L::V::splat(simd, 0.0); kept.len().min(L::SPAN * width)];
        for span in spans.into_iter().rev() {
            let rows = &mut rows[..span.len() * width];
            // Lanes with no frames here start afresh too, which keeps their numbers in range.
            let ending = !self.lanes(|segment| segment.length > span.end);
            let owned = self.lanes(|segment| segment.own.contains(&span.start));
            backward.retreat(
                simd,
                &kept[span.start * width..span.end * width],
                ending,
                owned,
                rows,
            );

            for (lane, (segment, inference)) in
                self.segments.iter().zip(&mut inferences).enumerate()
            {
                let at =
                    |row: &[L::V], state: usize| row[state / L::STATES][lane + state % L::STATES];
                let first = (0..states).map(|state| f64::from(at(rows, state)));
                if let Some(seam) = inference.seam(segment, span.start) {
                    seam.extend(first);
                } else if counting && segment.first + span.start == 0 {
                    counts.start.iter_mut().zip(first).for_each(|(count, p)| *count += p);
                }
                if !counting && segment.own.contains(&span.start) {
                    inference.posteriors.resize(segment.own.len() * states, 0.0);
                    let frames = inference.posteriors[(span.start - segment.own.start) * states..]
                        .chunks_exact_mut(states);
                    for (frame, row) in frames.zip(rows.chunks_exact(width)) {
                        frame.iter_mut().enumerate().for_each(|(state, p)| *p = at(row, state));
                    }
                }
            }
            if counting && (span.start == 0 || backward.is_full()) {
                backward.count(simd, self.chain.matrix, &mut counts.transitions);
            }
            if counting {
                L::V::count(simd, feed, span, rows, &mut counts.emission);
            }
        }
        if counting {
            feed.finish(simd, &mut counts.emission);
        }
        (inferences, counts)
    }
}
