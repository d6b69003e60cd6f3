//! The genetic search for a start: whole models are the genes, and a gene's fitness is the
//! log-likelihood of all the sequences.

use std::ops::ControlFlow;

use rand::distr::uniform::{UniformInt, UniformSampler};
use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::chain::{check_min_stay, make_stay};
use crate::emission::{Sealed, slices};
use crate::error::ensure;
use crate::limits::check_not_empty;
use crate::{Chain, Discrete, Emission, Hmm, Mixture, Result, Topology, engine, inference};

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
        check_min_stay(self.min_stay)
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
            let mut table = vec![0.0; states * symbols];
            write_shares(genome.emission(gene), symbols, &mut table);
            Hmm::new(genome.chain(gene)?, Discrete::new(symbols, table)?)
        };
        let fitness = |genes: &[f32]| {
            let genes = genes.chunks(genome.len());
            if states == 2 {
                let pair = |gene| {
                    let mut chain = [0.0; 6];
                    genome.write_chain(gene, 2, &mut chain);
                    engine::Pair { chain, weights: genome.emission(gene) }
                };
                let pairs: Vec<_> = genes.clone().map(pair).collect();
                if let Some(scores) = engine::score_pairs(&pairs, sequences) {
                    return Ok(scores);
                }
            }
            genes.map(|gene| Ok(total_score(&model(gene)?, sequences))).collect()
        };
        model(&self.evolve(
            &genome,
            &|_, random: &mut Generator| weight(random),
            &fitness,
            random,
            observer,
        )?)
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
            let emission = Mixture::with_covariance(
                like.covariance(),
                components,
                dimensions,
                weights,
                means,
                variances,
            )?;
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

    /// The best gene.
    fn evolve(
        &self,
        genome: &Genome,
        draw: &impl Draw,
        fitness: &(dyn Fn(&[f32]) -> Result<Vec<f64>> + Sync),
        random: &mut dyn Rng,
        observer: Observer,
    ) -> Result<Vec<f32>> {
        let (length, random) = (genome.len(), &mut Generator::from_rng(random));
        let population = || vec![0.0; self.genes * length];
        let (mut genes, mut children) = (population(), population());
        genome.draw_genes(&mut genes, draw, random);
        let mut best = (f64::NEG_INFINITY, genes[..length].to_vec());
        for generation in 1.. {
            // Handing work to a pool of one thread would only add two waits.
            let groups: Result<Vec<_>> = match rayon::current_num_threads() {
                1 => genes.chunks(engine::LANES * length).map(fitness).collect(),
                _ => genes.par_chunks(engine::LANES * length).map(fitness).collect(),
            };
            let fitness = groups?.concat();
            let ranking = ranking(&fitness);
            if fitness[ranking[0]] > best.0 {
                best = (fitness[ranking[0]], genes[ranking[0] * length..][..length].to_vec());
            }
            if observer(best.0).is_break() || generation == self.generations {
                break;
            }
            self.breed(genome, &genes, &ranking, &mut children, random);
            genome.mutate(&mut children[self.elite * length..], self.mutation, draw, random);
            std::mem::swap(&mut genes, &mut children);
        }
        Ok(best.1)
    }

    /// The next generation, before its mutations.
    fn breed(
        &self,
        genome: &Genome,
        genes: &[f32],
        ranking: &[usize],
        children: &mut [f32],
        random: &mut Generator,
    ) {
        let length = genome.len();
        let ranked = |rank: usize| &genes[ranking[rank] * length..][..length];
        for (rank, child) in children.chunks_mut(length).enumerate() {
            let first = ranked(if rank < self.elite { rank } else { parent(self.genes, random) });
            if rank >= self.elite && random.random_bool(self.crossover) {
                genome.cross([first, ranked(parent(self.genes, random))], child, random);
            } else {
                child.copy_from_slice(first);
            }
        }
    }
}

/// The search draws so many numbers that it keeps a generator whose calls inline.
type Generator = Xoshiro256PlusPlus;

/// Makes a random value for a column of a gene's emission.
trait Draw: Fn(usize, &mut Generator) -> f32 {}
impl<F: Fn(usize, &mut Generator) -> f32> Draw for F {}

fn total_score<E: Emission>(model: &Hmm<E>, sequences: &[&[E::Value]]) -> f64 {
    inference::score(model.chain.view(), model.emission.source(sequences)).iter().sum()
}

/// The genes from the fittest down, and equals in their order.
fn ranking(fitness: &[f64]) -> Vec<usize> {
    let mut genes: Vec<_> = (0..fitness.len()).collect();
    genes.sort_by(|&a, &b| fitness[b].total_cmp(&fitness[a]));
    genes
}

/// The rank of the better of two random genes: the chance of being a parent is linear in rank.
#[inline(always)]
fn parent(genes: usize, random: &mut Generator) -> usize {
    up_to(genes - 1, random).min(up_to(genes - 1, random))
}

/// `random_range(0..=last)` for a `last` within [`MAX_POPULATION`], in a form that inlines.
#[inline(always)]
fn up_to(last: usize, random: &mut Generator) -> usize {
    let drawn = UniformInt::<u32>::sample_single_inclusive(0, last as u32, random);
    drawn.expect("the range holds zero") as usize
}

/// A uniform number in (0, 1].
fn weight(random: &mut Generator) -> f32 {
    1.0 - random.random::<f32>()
}

/// Fills `shares` with each weight's share of its row.
#[inline(always)]
fn write_shares(weights: &[f32], width: usize, shares: &mut [f64]) {
    for row in 0..shares.len() / width {
        let (weights, shares) =
            (&weights[row * width..][..width], &mut shares[row * width..][..width]);
        let scale = weights.iter().copied().map(f64::from).sum::<f64>().recip();
        shares
            .iter_mut()
            .zip(weights)
            .for_each(|(share, &weight)| *share = f64::from(weight) * scale);
    }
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

    /// Writes the start probabilities, and then the transitions. Inlined, it is quick for a constant
    /// number of `states`.
    #[inline(always)]
    fn write_chain(&self, gene: &[f32], states: usize, chain: &mut [f64]) {
        write_shares(gene, states, chain);
        make_stay(&mut chain[states..], states, self.min_stay);
    }

    fn chain(&self, gene: &[f32]) -> Result<Chain> {
        let mut start = vec![0.0; self.open.len()];
        self.write_chain(gene, self.states, &mut start);
        let transitions = start.split_off(self.states);
        Chain::new(start, transitions)
    }

    fn emission<'a>(&self, gene: &'a [f32]) -> &'a [f32] {
        &gene[self.open.len()..]
    }

    /// A random value for a place in a gene.
    #[inline(always)]
    fn fresh(&self, place: usize, draw: &impl Draw, random: &mut Generator) -> f32 {
        match self.open.get(place) {
            Some(&open) => f32::from(open) * weight(random),
            None => draw(place - self.open.len(), random),
        }
    }

    /// Out of line, this loop keeps the generator in registers.
    #[inline(never)]
    fn draw_genes(&self, genes: &mut [f32], draw: &impl Draw, random: &mut Generator) {
        for gene in genes.chunks_mut(self.len()) {
            let (chain, emission) = gene.split_at_mut(self.open.len());
            (0..).zip(chain).for_each(|(place, value)| *value = self.fresh(place, draw, random));
            (0..).zip(emission).for_each(|(column, value)| *value = draw(column, random));
        }
    }

    /// The gaps between mutations are geometric, so only those that happen cost a draw.
    #[inline(never)]
    fn mutate(
        &self,
        genes: &mut [f32],
        probability: f64,
        draw: &impl Draw,
        random: &mut Generator,
    ) {
        let (length, mean) = (self.len(), (-probability).ln_1p().recip().abs() as f32);
        let gap = |random: &mut Generator| (-weight(random).ln() * mean) as u32 as usize;
        let mut index = gap(random);
        while probability > 0.0 && index < genes.len() {
            genes[index] = self.fresh(index % length, draw, random);
            index = (index + 1).saturating_add(gap(random));
        }
    }

    /// One-point crossover in each row: from a random place on, it is the second parent's.
    #[inline(always)]
    fn cross(&self, [first, second]: [&[f32]; 2], child: &mut [f32], random: &mut Generator) {
        let mut start = 0;
        for row in 0..2 * self.states + 1 {
            let width = if row <= self.states { self.states } else { self.width };
            let (cut, end) = (start + width - up_to(width, random), start + width);
            child[start..cut].copy_from_slice(&first[start..cut]);
            child[cut..end].copy_from_slice(&second[cut..end]);
            start = end;
        }
    }
}
