//! What log-mel spectra, MFCC and LPCC have in common: a row of features for each frame, from a
//! whole clip or from a stream of blocks.

use rayon::prelude::*;

use crate::frames::DELTA_REACH;
use crate::{Frames, Framing};

/// About how many samples of frames make a thread's task: some milliseconds of work.
const TASK_SAMPLES: usize = 1 << 22;

/// A plan that turns each frame into a row of features. A row depends on its own frame alone, to
/// the bit, and is finite if the samples are.
pub trait FrameFeatures: Send + Sync {
    /// Which samples make which row.
    fn framing(&self) -> Framing;

    /// The values in a row.
    fn width(&self) -> usize;

    /// Fills `rows`, which has room for just the frames of `samples`, on the calling thread.
    fn compute_into(&self, samples: &[f32], rows: &mut [f32]);

    /// The features of a clip: no rows if it is shorter than a frame. Long clips use all threads.
    fn compute(&self, samples: &[f32]) -> Frames {
        let (framing, width) = (self.framing(), self.width());
        let mut frames = Frames::zeros(framing.count(samples.len()), width);
        let per_task = (TASK_SAMPLES / framing.length()).next_multiple_of(8).max(8);
        if frames.len() <= per_task {
            self.compute_into(samples, &mut frames.values);
        } else {
            frames.values.par_chunks_mut(per_task * width).enumerate().for_each(|(task, rows)| {
                let first = task * per_task;
                self.compute_into(&samples[framing.span(first..first + rows.len() / width)], rows);
            });
        }
        frames
    }
}

/// Features with deltas for a recording that arrives in blocks. Wherever the blocks are cut, the
/// rows are those of `features.compute(whole).with_deltas(delta_orders)`.
pub struct FeatureStream<'a> {
    features: &'a dyn FrameFeatures,
    delta_orders: usize,
    /// Samples from the start of the next frame on.
    samples: Vec<f32>,
    /// Samples still to come before the next frame starts, when the hop is longer than a frame.
    to_skip: usize,
    /// Rows without deltas: `context` that were given out already, then those that wait for theirs.
    rows: Frames,
    context: usize,
}

impl<'a> FeatureStream<'a> {
    /// A stream that has seen no samples.
    pub fn new(features: &'a dyn FrameFeatures, delta_orders: usize) -> Self {
        let rows = Frames::zeros(0, features.width());
        Self { features, delta_orders, samples: Vec::new(), to_skip: 0, rows, context: 0 }
    }

    /// Takes the next block, and returns the rows that it completes.
    pub fn push(&mut self, block: &[f32]) -> Frames {
        let skipped = self.to_skip.min(block.len());
        self.samples.extend_from_slice(&block[skipped..]);
        let fresh = self.features.compute(&self.samples);
        let next = self.features.framing().start(fresh.len());
        self.to_skip = self.to_skip - skipped + next.saturating_sub(self.samples.len());
        self.samples.drain(..next.min(self.samples.len()));
        self.rows.values.extend(fresh.values);

        let reach = DELTA_REACH * self.delta_orders;
        let ready = self.rows.len().saturating_sub(reach).max(self.context);
        let complete = self.rows.with_deltas(self.delta_orders).excerpt(self.context..ready);
        self.context = reach.min(ready);
        self.rows.values.drain(..(ready - self.context) * self.rows.width);
        complete
    }

    /// The last rows, whose deltas waited for the end.
    pub fn finish(self) -> Frames {
        self.rows.with_deltas(self.delta_orders).excerpt(self.context..self.rows.len())
    }
}
