//! The genetic search for a start: whole models are the genes, and a gene's fitness is the
//! log-likelihood of all the sequences.

use std::ops::ControlFlow;

use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::emission::{Sealed, slices};
use crate::error::ensure;
use crate::training::check_not_empty;
use crate::{Chain, Discrete, Emission, Hmm, Mixture, Result, Topology, engine};

/// The most parameters in one generation, which bounds its memory.
const MAX_POPULATION: usize = 1 << 27;

/// Settings of the genetic search. The defaults of `genes`, `generations`, `mutation` and
/// `min_stay` are those of the GA-HMM paper, which leaves the others open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Genetic {
    /// How many models a generation has.
    pub genes: usize,
    /// How many generations are scored, the first, random one included.
    pub generations: usize,
    /// The probability that a parameter of a child is drawn afresh.
    pub mutation: f64,
    /// The probability that a child has two parents, not one.
    pub crossover: f64,
    /// How many of the fittest genes pass unchanged to the next generation.
    pub elite: usize,
    /// The least probability of staying in a state.
    pub min_stay: f64,
}

impl Default for Genetic {
    fn default() -> Self {
        Self {
            genes: 200,
            generations: 10,
            mutation: 0.01,
            crossover: 0.9,
            elite: 1,
            min_stay: 0.5,
        }
    }
}

/// Is given each generation's best fitness, and may end the search with the best gene so far.
type Observer<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

impl Genetic {
    /// Fails if a setting is out of its range.
    pub fn check(&self) -> Result<()> {
        ensure!(self.genes > 0, Option, "the genetic search needs at least one gene");
        ensure!(self.generations > 0, Option, "the genetic search needs at least one generation");
        ensure!(self.elite <= self.genes, Option, "the elite cannot outnumber the genes");
        for (name, p) in [("mutation", self.mutation), ("crossover", self.crossover)] {
            ensure!((0.0..=1.0).contains(&p), Option, "{name} must be from 0 to 1, not {p}");
        }
        crate::chain::check_min_stay(self.min_stay)
    }

    /// The fittest discrete model that the search finds.
    pub fn search(
        &self,
        states: usize,
        symbols: usize,
        topology: Topology,
        sequences: &[impl AsRef<[u32]>],
        random: &mut dyn Rng,
    ) -> Result<Hmm<Discrete>> {
        let observer = &mut |_| ControlFlow::Continue(());
        self.search_observed(states, symbols, topology, &slices(sequences), random, observer)
    }

    /// As [`search`](Self::search), but `observer` is given each generation's best fitness, and may
    /// end the search with the best gene so far.
    pub fn search_observed(
        &self,
        states: usize,
        symbols: usize,
        topology: Topology,
        sequences: &[&[u32]],
        random: &mut dyn Rng,
        observer: Observer,
    ) -> Result<Hmm<Discrete>> {
        let alphabet = Discrete::weighted(states, symbols, &mut || 1.0)?;
        sequences.iter().try_for_each(|sequence| alphabet.check(sequence))?;
        check_not_empty(sequences)?;
        let genome = Genome::new(self, states, topology, symbols)?;
        let model = |gene: &[f32]| {
            let table = Discrete::new(symbols, shares(genome.emission(gene), symbols).collect())?;
            Hmm::new(genome.chain(gene)?, table)
        };
        let fitness = |genes: &[f32]| {
            let genes = genes.chunks(genome.len());
            if states == 2 {
                let pair = |gene| Ok((genome.chain(gene)?, genome.emission(gene)));
                let pairs = genes.clone().map(pair).collect::<Result<Vec<_>>>()?;
                if let Some(scores) = engine::score_pairs(&pairs, sequences) {
                    return Ok(scores);
                }
            }
            genes.map(|gene| Ok(total_score(&model(gene)?, sequences))).collect()
        };
        model(&self.evolve(&genome, &|_, random| weight(random), &fitness, random, observer)?)
    }

    /// The fittest continuous model that the search finds, with an observer as for
    /// [`search_observed`](Self::search_observed). Genes differ in their chains, and in their
    /// means, which are drawn from the frames. The weights and variances are those of `like`.
    pub fn search_mixture(
        &self,
        like: &Mixture,
        topology: Topology,
        sequences: &[&[f32]],
        random: &mut dyn Rng,
        observer: Observer,
    ) -> Result<Hmm<Mixture>> {
        sequences.iter().try_for_each(|sequence| like.check(sequence))?;
        check_not_empty(sequences)?;
        let (components, dimensions) = (like.components(), like.dimensions());
        let genome = Genome::new(self, like.states(), topology, components * dimensions)?;
        let values = sequences.concat();
        let draw = |column: usize, random: &mut Generator| {
            let frame = random.random_range(0..values.len() / dimensions);
            values[frame * dimensions + column % dimensions]
        };
        let model = |gene: &[f32]| {
            let means = genome.emission(gene).iter().copied().map(f64::from).collect();
            let (weights, variances) = (like.weights().to_vec(), like.variances().to_vec());
            let emission = Mixture::new(components, dimensions, weights, means, variances)?;
            Hmm::new(genome.chain(gene)?, emission)
        };
        let fitness = |genes: &[f32]| {
            genes
                .chunks(genome.len())
                .map(|gene| Ok(total_score(&model(gene)?, sequences)))
                .collect()
        };
        model(&self.evolve(&genome, &draw, &fitness, random, observer)?)
    }

    /// The best gene. `draw` makes a value for a column of the emission.
    fn evolve(
        &self,
        genome: &Genome,
        draw: &impl Fn(usize, &mut Generator) -> f32,
        fitness: &(dyn Fn(&[f32]) -> Result<Vec<f64>> + Sync),
        random: &mut dyn Rng,
        observer: Observer,
    ) -> Result<Vec<f32>> {
        let (length, random) = (genome.len(), &mut Generator::from_rng(random));
        let fresh = |index: usize, random: &mut Generator| match genome.open.get(index) {
            Some(&open) => f32::from(open) * weight(random),
            None => draw(index - genome.open.len(), random),
        };
        let mut genes = vec![0.0; self.genes * length];
        for gene in genes.chunks_mut(length) {
            gene.iter_mut().enumerate().for_each(|(index, value)| *value = fresh(index, random));
        }
        let mut children = genes.clone();
        let mut best = (f64::NEG_INFINITY, genes[..length].to_vec());
        for generation in 1.. {
            let groups = genes.par_chunks(engine::LANES * length).map(fitness);
            let fitness = groups.collect::<Result<Vec<_>>>()?.concat();
            let mut ranking: Vec<_> = (0..self.genes).collect();
            ranking.sort_by(|&a, &b| fitness[b].total_cmp(&fitness[a]));
            let ranked = |rank: usize| &genes[ranking[rank] * length..][..length];
            if fitness[ranking[0]] > best.0 {
                best = (fitness[ranking[0]], ranked(0).to_vec());
            }
            if observer(best.0).is_break() || generation == self.generations {
                break;
            }
            // The better of two random genes: the chance of being a parent is linear in rank.
            let parent = |random: &mut Generator| {
                ranked(random.random_range(0..self.genes).min(random.random_range(0..self.genes)))
            };
            for (rank, child) in children.chunks_mut(length).enumerate() {
                child.copy_from_slice(if rank < self.elite {
                    ranked(rank)
                } else {
                    parent(random)
                });
                if rank >= self.elite && random.random_bool(self.crossover) {
                    genome.cross(child, parent(random), random);
                }
            }
            // The gaps between mutations are geometric, so only those that happen cost a draw.
            let rate = -(-self.mutation).ln_1p();
            let gap = |random: &mut Generator| (-f64::from(weight(random)).ln() / rate) as usize;
            let mut index = (self.elite * length).saturating_add(gap(random));
            while self.mutation > 0.0 && index < children.len() {
                children[index] = fresh(index % length, random);
                index = (index + 1).saturating_add(gap(random));
            }
            std::mem::swap(&mut genes, &mut children);
        }
        Ok(best.1)
    }
}

/// The search draws so many numbers that it keeps a generator whose calls inline.
type Generator = Xoshiro256PlusPlus;

fn total_score<E: Emission>(model: &Hmm<E>, sequences: &[&[E::Value]]) -> f64 {
    engine::score(&model.chain, model.emission.source(sequences)).iter().sum()
}

/// A uniform number in (0, 1].
fn weight(random: &mut Generator) -> f32 {
    1.0 - random.random::<f32>()
}

/// Each weight's share of its row.
fn shares(rows: &[f32], width: usize) -> impl Iterator<Item = f64> {
    rows.chunks(width).flat_map(|row| {
        let scale = row.iter().copied().map(f64::from).sum::<f64>().recip();
        row.iter().map(move |&weight| f64::from(weight) * scale)
    })
}

/// How a model is written as a gene: a row for the start, one for each state's transitions, then
/// one for each state's emission. Probabilities are kept as weights, so that every gene is valid.
struct Genome {
    states: usize,
    /// The length of an emission row.
    width: usize,
    min_stay: f64,
    /// Whether the topology allows each start and transition.
    open: Vec<bool>,
}

impl Genome {
    fn new(settings: &Genetic, states: usize, topology: Topology, width: usize) -> Result<Self> {
        settings.check()?;
        let chain = Chain::uniform(states, topology)?;
        let open = chain.start().iter().chain(chain.transitions()).map(|&p| p > 0.0).collect();
        let genome = Self { states, width, min_stay: settings.min_stay, open };
        let (genes, most) = (settings.genes, MAX_POPULATION / genome.len());
        ensure!(genes <= most, Option, "at most {most} genes of this size fit, not {genes}");
        Ok(genome)
    }

    fn len(&self) -> usize {
        self.open.len() + self.states * self.width
    }

    fn chain(&self, gene: &[f32]) -> Result<Chain> {
        let mut start: Vec<_> = shares(&gene[..self.open.len()], self.states).collect();
        let transitions = start.split_off(self.states);
        Ok(Chain::new(start, transitions)?.staying(self.min_stay))
    }

    fn emission<'a>(&self, gene: &'a [f32]) -> &'a [f32] {
        &gene[self.open.len()..]
    }

    /// One-point crossover in each row: from a random place on, it becomes the other parent's.
    fn cross(&self, child: &mut [f32], other: &[f32], random: &mut Generator) {
        let mut end = 0;
        for row in 0..=2 * self.states {
            let width = if row <= self.states { self.states } else { self.width };
            end += width;
            let cut = end - random.random_range(0..=width);
            child[cut..end].copy_from_slice(&other[cut..end]);
        }
    }
}
