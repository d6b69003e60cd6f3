//! The recursions, on input that has been checked. Nothing that leaves this module is generic, so
//! the kernels are compiled once, here.
//!
//! [`plan`] shares sequences out into batches, and [`batch`] runs [`forward`] and [`backward`] on
//! each, with emissions from [`feed`]. Those two recursions are generic over what the lanes stand
//! for ([`layout`]) and over how a probability is held ([`plain`], [`wide`], [`viterbi`]).
//!
//! The detectors' two-state models have kernels of their own: [`population`] and [`two_state`].

/// `dispatch!` for the best instruction set, of just two on x86-64: AVX2 and the baseline. The
/// kernels are large, and compiling them for the other two would double the crate's build time.
macro_rules! vectorised {
    ($simd:ident => $work:expr) => {{
        let level = Level::new();
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($simd) = level.as_avx2() {
            $work
        } else {
            let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
            $work
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = dispatch!(level, $simd => $work);
        result
    }};
}

mod backward;
mod batch;
mod cache;
mod edges;
mod feed;
mod forward;
mod frames;
mod gaussians;
mod layout;
mod plain;
mod plan;
mod population;
mod table;
mod tiles;
mod two_state;
mod viterbi;
mod wide;

use echosift_simd::prelude::*;

use self::batch::{Finding, Task};
pub(crate) use self::cache::{Cache, Scratch};
use self::edges::Edges;
pub(crate) use self::edges::Graphs;
use self::feed::{Fed, Feed};
use self::forward::Forward;
pub(crate) use self::gaussians::Gaussians;
pub(crate) use self::layout::LANES;
use self::layout::States;
pub use self::plan::THREADED_CELLS;
use self::plan::{Piece, Plan};
pub(crate) use self::population::{Pair, score_pairs};
pub(crate) use self::table::Tables;
use self::two_state::TwoState;
pub(crate) use self::wide::LARGEST_LOG;
use crate::{Chain, Discrete, Error, Mixture, Path, Posteriors, Result};

/// Sequences, with what turns them into likelihoods.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Symbols and their table.
    Symbols(&'a Discrete, &'a [&'a [u32]]),
    /// Frames and their Gaussians.
    Frames(&'a Mixture, &'a [&'a [f32]]),
    /// Log-likelihoods, a row of states a frame.
    Logs(&'a [&'a [f32]]),
}

impl Source<'_> {
    fn lengths(self, states: usize) -> Vec<usize> {
        let frames =
            |sequences: &[&[f32]], width| sequences.iter().map(|s| s.len() / width).collect();
        match self {
            Self::Symbols(_, sequences) => sequences.iter().map(|symbols| symbols.len()).collect(),
            Self::Frames(mixture, sequences) => frames(sequences, mixture.dimensions()),
            Self::Logs(sequences) => frames(sequences, states),
        }
    }
}

/// How often each thing is expected to have happened, given the sequences.
#[derive(Default)]
pub(crate) struct Counts {
    pub start: Vec<f64>,
    pub transitions: Vec<f64>,
    /// As the emission's M-step describes them.
    pub emission: Vec<f64>,
}

impl Counts {
    fn zeros(states: usize, source: Source) -> Self {
        let emission = match source {
            Source::Symbols(emission, _) => emission.symbols() * table::row_length(states),
            Source::Frames(mixture, _) => mixture.weights().len() + 2 * mixture.means().len(),
            Source::Logs(_) => 0,
        };
        let zeros = |length| vec![0.0; length];
        Self {
            start: zeros(states),
            transitions: zeros(states * states),
            emission: zeros(emission),
        }
    }

    fn add(&mut self, more: Self) {
        if self.start.is_empty() {
            *self = more;
            return;
        }
        let add =
            |sums: &mut [f64], more: &[f64]| sums.iter_mut().zip(more).for_each(|(a, b)| *a += b);
        add(&mut self.start, &more.start);
        add(&mut self.transitions, &more.transitions);
        add(&mut self.emission, &more.emission);
    }
}

fn find(chain: &Chain, source: Source, task: Task) -> impl Iterator<Item = Finding> {
    Plan::new(chain.states(), source).run(chain, source, task).0.into_iter()
}

fn possible(log_likelihood: f64) -> Result<f64> {
    if log_likelihood.is_finite() { Ok(log_likelihood) } else { Err(Error::Impossible) }
}

pub(crate) fn score(chain: &Chain, source: Source) -> Vec<f64> {
    find(chain, source, Task::Score).map(|found| found.log_likelihood).collect()
}

pub(crate) fn decode(chain: &Chain, source: Source) -> Result<Vec<Path>> {
    let path = |found: Finding| {
        Ok(Path { log_probability: possible(found.log_likelihood)?, states: found.states })
    };
    find(chain, source, Task::Decode).map(path).collect()
}

pub(crate) fn posteriors(chain: &Chain, source: Source) -> Result<Vec<Posteriors>> {
    let posteriors = |found: Finding| {
        let log_likelihood = possible(found.log_likelihood)?;
        Ok(Posteriors { log_likelihood, probabilities: found.posteriors })
    };
    find(chain, source, Task::Posteriors).map(posteriors).collect()
}

/// The E-step on one set of sequences, with what lasts from one iteration to the next.
pub(crate) struct Expectation {
    plan: Plan,
    two_state: Option<TwoState>,
    counts: Counts,
}

impl Expectation {
    pub fn new(states: usize, source: Source) -> Self {
        let (plan, two_state) = (Plan::new(states, source), TwoState::new(source));
        Self { plan, two_state, counts: Counts::default() }
    }

    /// The log-likelihood of all the sequences, and their counts.
    pub fn run(&mut self, chain: &Chain, source: Source) -> Result<(f64, &mut Counts)> {
        let counts = &mut self.counts;
        if let (Some(kernel), Source::Symbols(emission, _)) = (&mut self.two_state, source)
            && let Some(total) = vectorised!(simd => kernel.expect(simd, chain, emission, counts))
        {
            return Ok((total, counts));
        }
        let findings;
        (findings, *counts) = self.plan.run(chain, source, Task::Count);
        if let Source::Symbols(..) = source {
            counts.emission = table::by_state(&counts.emission, chain.states());
        }
        Ok((possible(findings.iter().map(|found| found.log_likelihood).sum())?, counts))
    }
}

/// `ln p(frame | state)` for the first sequence, a row of states a frame.
pub(crate) fn log_likelihoods(states: usize, source: Source) -> Vec<f32> {
    let mut logs = Vec::new();
    vectorised!(simd => each_row(simd, states, source, &mut |row| {
        logs.extend(row.iter().flat_map(|vector| vector.to_array()).take(states));
    }));
    logs
}

/// `ln p(earlier frames, state)` for each frame, from `weight(to, from)` and log-likelihoods.
pub(crate) fn predictions(
    start: &[f64],
    weight: &dyn Fn(usize, usize) -> f64,
    logs: &[f32],
) -> Vec<f64> {
    let (edges, mut lattice) = (Edges::new(start, weight), Vec::with_capacity(logs.len()));
    vectorised!(simd => {
        let mut forward = Forward::<_, States, wide::Wide>::new(simd, &edges, 0);
        each_row(simd, start.len(), Source::Logs(&[logs]), &mut |row| {
            lattice.extend(forward.prediction(0));
            forward.advance(simd, row.chunks_exact(row.len()), &mut []);
        });
    });
    lattice
}

/// Visits the log-likelihoods of each frame of the first sequence.
#[inline(never)]
fn each_row<S: Simd>(simd: S, states: usize, source: Source, visit: &mut dyn FnMut(&[f32x8<S>])) {
    let (length, width) = (source.lengths(states)[0], states.div_ceil(8));
    let pieces = [Piece { sequence: 0, first: 0, length, own: 0..length }];
    let mut feed = Feed::new(simd, source, states, &pieces, false);
    let mut rows = vec![f32x8::splat(simd, 0.0); LANES * width];
    for first in (0..length).step_by(LANES) {
        let span = first..length.min(first + LANES);
        let rows = &mut rows[..span.len() * width];
        f32x8::fill(simd, &mut feed, span, true, rows);
        rows.chunks(width).for_each(&mut *visit);
    }
}
