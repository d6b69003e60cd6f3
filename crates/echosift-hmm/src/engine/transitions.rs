//! A chain as the recursions read it: for each block of states, only the transitions that exist.

use super::cache::Cache;
use super::float::{OCTAVE, narrow};

/// A chain's probabilities, and what is derived from them.
#[derive(Clone, Copy)]
pub struct Transitions<'a> {
    pub start: &'a [f64],
    /// A row for each state that is left.
    pub matrix: &'a [f64],
    pub graphs: &'a Graphs,
}

impl Transitions<'_> {
    pub fn states(self) -> usize {
        self.start.len()
    }

    pub fn probability(self, from: usize, to: usize) -> f64 {
        self.matrix[from * self.states() + to]
    }
}

/// The transitions between one state and each state of a block, in every arithmetic's terms.
#[derive(Clone, Copy)]
pub struct Tap<W> {
    pub plain: W,
    pub mantissa: W,
    pub exponent: W,
    pub log: W,
    /// The one state.
    pub other: u32,
}

impl<const N: usize> Tap<[f32; N]> {
    pub fn new(other: usize, probabilities: [f64; N]) -> Self {
        let octaves = probabilities.map(|p| match p.is_normal() {
            true => (p.to_bits() >> 52) as f32 - 1023.0,
            false => f32::NEG_INFINITY,
        });
        let mantissa = |p: f64| match p.is_normal() {
            true => f64::from_bits(p.to_bits() << 12 >> 12 | 1f64.to_bits()) as f32,
            false => 0.0,
        };
        Self {
            plain: probabilities.map(narrow),
            mantissa: probabilities.map(mantissa),
            exponent: octaves.map(|octaves| octaves * OCTAVE),
            log: probabilities.map(|p| p.ln() as f32),
            other: other as u32,
        }
    }
}

/// The transitions into each block of states, or out of it.
pub struct Edges<W> {
    pub states: usize,
    /// Block `b` has the taps `bounds[b]..bounds[b + 1]`, an even number.
    pub bounds: Vec<usize>,
    pub taps: Vec<Tap<W>>,
    /// The start probabilities of each block.
    pub start: Vec<Tap<W>>,
    /// For each block, 1 for a state and 0 for the padding after the last.
    pub real: Vec<Tap<W>>,
}

impl<const N: usize> Edges<[f32; N]> {
    /// `weight(own, other)` joins a state of a block to a tap's state.
    pub fn new(start: &[f64], weight: &dyn Fn(usize, usize) -> f64) -> Self {
        let states = start.len();
        let mut edges = Self { states, bounds: vec![0], taps: vec![], start: vec![], real: vec![] };
        for first in (0..states).step_by(N) {
            let block = |value: &dyn Fn(usize) -> f64| -> [f64; N] {
                std::array::from_fn(|at| if first + at < states { value(first + at) } else { 0.0 })
            };
            for other in 0..states {
                let weights = block(&|own| weight(own, other));
                if states <= 2 || weights != [0.0; N] {
                    edges.taps.push(Tap::new(other, weights));
                }
            }
            if edges.taps.len() % 2 == 1 {
                edges.taps.push(Tap::new(0, [0.0; N]));
            }
            let taps = &mut edges.taps[edges.bounds[first / N]..];
            // In scaled numbers the padding is predicted from everything, so that it never underflows.
            for tap in taps.iter_mut() {
                tap.plain[N.min(states - first)..].fill(1.0);
            }
            edges.bounds.push(edges.taps.len());
            edges.start.push(Tap::new(0, block(&|own| start[own])));
            edges.real.push(Tap::new(0, block(&|_| 1.0)));
        }
        edges
    }
}

/// A chain's edges for blocks of `N` states, made when first needed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph<const N: usize> {
    incoming: Cache<Edges<[f32; N]>>,
    outgoing: Cache<Edges<[f32; N]>>,
}

impl<const N: usize> Graph<N> {
    pub fn incoming(&self, chain: Transitions) -> &Edges<[f32; N]> {
        let weight = |to, from| chain.probability(from, to);
        self.incoming.get(|| Edges::new(chain.start, &weight))
    }

    pub fn outgoing(&self, chain: Transitions) -> &Edges<[f32; N]> {
        let weight = |from, to| chain.probability(from, to);
        self.outgoing.get(|| Edges::new(chain.start, &weight))
    }
}

/// The logarithms of the transitions into each state, in rows of whole vectors.
pub struct Arrivals {
    length: usize,
    logs: Vec<f32>,
}

impl Arrivals {
    fn new(chain: Transitions) -> Self {
        let (states, length) = (chain.states(), chain.states().next_multiple_of(8));
        let mut logs = vec![f32::NEG_INFINITY; states * length];
        for (from, row) in chain.matrix.chunks(states).enumerate() {
            for (to, p) in row.iter().enumerate().filter(|&(_, &p)| p > 0.0) {
                logs[to * length + from] = p.ln() as f32;
            }
        }
        Self { length, logs }
    }

    pub fn states(&self) -> usize {
        self.logs.len() / self.length
    }

    #[inline(always)]
    pub fn to_state(&self, state: u32) -> &[f32] {
        &self.logs[state as usize * self.length..][..self.length]
    }
}

/// A chain's edges for every layout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graphs {
    pub together: Graph<2>,
    pub alone: Graph<8>,
    arrivals: Cache<Arrivals>,
}

impl Graphs {
    pub fn arrivals(&self, chain: Transitions) -> &Arrivals {
        self.arrivals.get(|| Arrivals::new(chain))
    }
}
