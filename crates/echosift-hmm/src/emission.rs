//! What a model needs of its emission.

use rand::Rng;

use crate::engine::{Source, Statistics};
use crate::{Result, Training};

/// How states produce observations: [`Discrete`](crate::Discrete), [`Mixture`](crate::Mixture),
/// [`Poisson`](crate::Poisson) or [`Multinomial`](crate::Multinomial).
///
/// For any other kind, give its log-likelihoods as [`Supplied`](crate::Supplied).
pub trait Emission: Sealed<Self::Value> {
    /// What a sequence is a slice of.
    type Value;

    /// How many states there are.
    fn states(&self) -> usize;
}

/// The part of [`Emission`] that only this crate sees.
pub trait Sealed<V> {
    /// The sequences as the engine takes them, once they are known to suit this emission.
    fn source<'a>(&'a self, sequences: &'a [&'a [V]]) -> Source<'a>;

    /// Fails if the sequence does not suit this emission.
    fn check(&self, sequence: &[V]) -> Result<()>;

    /// Fails if the options do not suit this emission.
    fn check_training(&self, training: &Training) -> Result<()>;

    /// The M-step. It may change the statistics.
    fn maximise(&mut self, found: &mut Statistics, training: &Training);

    /// Appends one observation of `state`.
    fn emit(&self, state: usize, random: &mut dyn Rng, values: &mut Vec<V>);
}

/// Borrows each sequence. All that follows is then compiled once, in this crate.
pub(crate) fn slices<V>(sequences: &[impl AsRef<[V]>]) -> Vec<&[V]> {
    sequences.iter().map(AsRef::as_ref).collect()
}
