//! A chain as the recursions read it: for each block of states, only the transitions that exist.

use super::cache::Cache;
use super::layout::OCTAVE;
use super::viterbi::Arrivals;
use super::{plain, wide};
use crate::Chain;

/// States whose sums fill the registers, with a lane a sequence.
pub const PANEL: usize = 4;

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
            plain: probabilities.map(plain::narrow),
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
    /// The same, with each block's [sturdy](wide::is_sturdy) taps first, and how many those are.
    /// Only for lanes of sequences, with more than two states.
    pub sturdy_first: Vec<Tap<W>>,
    pub sturdy: Vec<usize>,
    /// For lanes of sequences, if no block has a zero to skip: the plain weights between each
    /// [`PANEL`] of states and all states.
    pub panels: Vec<Vec<[f32; PANEL]>>,
    /// The start probabilities of each block.
    pub start: Vec<Tap<W>>,
    /// For each block, 1 for a state and 0 for the padding after the last.
    pub real: Vec<Tap<W>>,
}

impl<const N: usize> Edges<[f32; N]> {
    /// `weight(own, other)` joins a state of a block to a tap's state.
    pub fn new(start: &[f64], weight: &dyn Fn(usize, usize) -> f64) -> Self {
        let states = start.len();
        let mut edges = Self {
            states,
            bounds: vec![0],
            taps: vec![],
            sturdy_first: vec![],
            sturdy: vec![],
            panels: vec![],
            start: vec![],
            real: vec![],
        };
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
            if N == 2 && states > 2 {
                let sturdy =
                    |tap: &&Tap<[f32; N]>| tap.plain.iter().all(|&weight| wide::is_sturdy(weight));
                edges.sturdy.push(taps.iter().filter(sturdy).count());
                edges.sturdy_first.extend(taps.iter().filter(sturdy));
                edges.sturdy_first.extend(taps.iter().filter(|tap| !sturdy(tap)));
            }
            // In plain numbers the padding is predicted from everything, so that it raises no doubt.
            for tap in taps.iter_mut() {
                tap.plain[N.min(states - first)..].fill(1.0);
            }
            edges.bounds.push(edges.taps.len());
            edges.start.push(Tap::new(0, block(&|own| start[own])));
            edges.real.push(Tap::new(0, block(&|_| 1.0)));
        }
        if N == 2 && edges.taps.len() >= states * states.div_ceil(N) {
            let panel = |panel: usize| {
                let weight = |at, other| plain::narrow(weight(panel * PANEL + at, other));
                (0..states).map(|other| std::array::from_fn(|at| weight(at, other))).collect()
            };
            edges.panels = (0..states / PANEL).map(panel).collect();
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
    pub fn incoming(&self, chain: &Chain) -> &Edges<[f32; N]> {
        let weight = |to, from| chain.transition(from, to);
        self.incoming.get(|| Edges::new(chain.start(), &weight))
    }

    pub fn outgoing(&self, chain: &Chain) -> &Edges<[f32; N]> {
        let weight = |from, to| chain.transition(from, to);
        self.outgoing.get(|| Edges::new(chain.start(), &weight))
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
    pub fn arrivals(&self, chain: &Chain) -> &Arrivals {
        self.arrivals.get(|| Arrivals::new(chain))
    }
}
