//! Sharing sequences out among vector lanes and threads.
//!
//! Sequences of like length run side by side. A long one is cut into segments that do, each with a
//! margin of its neighbours' frames: a chain forgets where it started, so by the end of the margin
//! the segment has caught up. That is checked at every seam, and where it fails the margins grow until
//! the sequence runs whole.
//!
//! The schedule depends on the lengths alone, and results are joined in its order, so the number of
//! threads never shows in them.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::emissions::Source;
use super::float::LANES;
use super::forward_backward::{self, Inference, Task};
use super::segment::Segment;
use super::statistics::Sums;
use super::transitions::Transitions;

const FIRST_MARGIN: usize = 64;
/// A segment owns at most this many margins' worth of frames, which keeps its lattice in the cache.
const MARGINS_PER_SEGMENT: usize = 16;
/// A shorter sequence is never cut.
pub const SHORTEST_CUT: usize = 4 * FIRST_MARGIN * LANES;
/// Rows of more states fill the lanes well enough by themselves.
const MAX_CUT_STATES: usize = 32;
/// The most frames times states of a segment that shares its lanes, which bounds a batch's memory.
const MAX_SHARED_CELLS: usize = 1 << 18;
/// Inference and training on fewer frames times states than this stay on the calling thread, since
/// they are over before another would wake.
pub const THREADED_CELLS: usize = 1 << 17;

/// What the task finds for each sequence.
pub fn infer(chain: Transitions, source: Source, task: Task) -> Vec<Inference> {
    Schedule::new(chain.states(), source).run(chain, source, task).0
}

/// Which segments run together.
pub struct Schedule {
    lengths: Vec<usize>,
    states: usize,
    /// The fewest lanes that a batch must fill to beat running its sequences alone.
    least_lanes: usize,
    margin: usize,
    /// The segments of cut sequences in their order, then whole sequences from the longest down.
    segments: Vec<Segment>,
    batches: Vec<Range<usize>>,
}

impl Schedule {
    pub fn new(states: usize, source: Source) -> Self {
        // Alone, a sequence fills about as many lanes as it has states.
        Self::with_margin(source.lengths(states), states, states.clamp(2, 6), FIRST_MARGIN)
    }

    fn with_margin(lengths: Vec<usize>, states: usize, least_lanes: usize, margin: usize) -> Self {
        let (mut segments, mut whole) = (Vec::new(), Vec::new());
        let longest = MARGINS_PER_SEGMENT * margin;
        let may_cut = states <= MAX_CUT_STATES && longest * states <= MAX_SHARED_CELLS;
        for (sequence, &length) in lengths.iter().enumerate().filter(|&(_, &length)| length > 0) {
            if !may_cut || length < SHORTEST_CUT * (margin / FIRST_MARGIN) {
                whole.push(Segment { sequence, first: 0, length, own: 0..length });
                continue;
            }
            let owned = length.div_ceil(length.div_ceil(longest).next_multiple_of(LANES));
            segments.extend((0..length).step_by(owned).map(|start| {
                let (first, end) = (start.saturating_sub(margin), length.min(start + owned));
                let length = length.min(end + margin) - first;
                Segment { sequence, first, length, own: start - first..end - first }
            }));
        }
        // No segment with a margin is left to run alone.
        let mut batches: Vec<_> = (0..segments.len().div_ceil(LANES)).map(|_| 0..0).collect();
        let count = batches.len();
        for (index, batch) in batches.iter_mut().enumerate() {
            *batch = index * segments.len() / count..(index + 1) * segments.len() / count;
        }
        let mut next = segments.len();
        whole.sort_by_key(|segment| Reverse(segment.length));
        segments.append(&mut whole);
        while let Some(longest) = segments.get(next).map(|segment| segment.length) {
            let together = &segments[next..segments.len().min(next + LANES)];
            let frames: usize = together.iter().map(|segment| segment.length).sum();
            let shared = frames >= longest * least_lanes && longest * states <= MAX_SHARED_CELLS;
            let end = next + if shared { together.len() } else { 1 };
            batches.push(next..end);
            next = end;
        }
        Self { lengths, states, least_lanes, margin, segments, batches }
    }

    /// What the task finds for each sequence, and its counts over all. The schedule keeps any wider
    /// margin that this took, for the next run.
    pub fn run(
        &mut self,
        chain: Transitions,
        source: Source,
        task: Task,
    ) -> (Vec<Inference>, Sums) {
        loop {
            if let Some(results) = self.attempt(chain, source, task) {
                return results;
            }
            *self = Self::with_margin(
                std::mem::take(&mut self.lengths),
                self.states,
                self.least_lanes,
                8 * self.margin,
            );
        }
    }

    fn attempt(
        &self,
        chain: Transitions,
        source: Source,
        task: Task,
    ) -> Option<(Vec<Inference>, Sums)> {
        let mut inferences = vec![Inference::default(); self.lengths.len()];
        let mut counts = Sums::default();
        let run = |batch: &Range<usize>| {
            forward_backward::run(chain, source, &self.segments[batch.clone()], task)
        };
        let cells = self.lengths.iter().sum::<usize>() * self.states;
        let threaded = self.batches.len() > 1 && cells >= THREADED_CELLS;
        let threads = if threaded { rayon::current_num_threads() } else { 1 };
        // Waves bound the memory of results that wait to be joined, and find a bad seam early.
        for wave in self.batches.chunks(if threads > 1 { 16 * threads } else { 1 }) {
            let results: Vec<_> = match wave {
                [only] => vec![run(only)],
                _ => wave.par_iter().with_max_len(1).map(run).collect(),
            };
            for (batch, (found, counted)) in wave.iter().zip(results) {
                counts.add(counted);
                for (segment, found) in self.segments[batch.clone()].iter().zip(found) {
                    let inference = &mut inferences[segment.sequence];
                    if segment.own.start == 0 {
                        *inference = found;
                    } else if inference.meets(&found, task) {
                        inference.append(found, self.lengths[segment.sequence], self.states);
                    } else {
                        return None;
                    }
                }
            }
        }
        Some((inferences, counts))
    }
}
