//! Ranking sounds by examples of what is wanted, and of what is not.

use super::Embedding;

/// The most examples of each sort that count. More add little, and each costs a product a sound.
const MOST_EXAMPLES: usize = 128;
/// Examples whose likeness is within about this much of the best one's count too.
const SOFTNESS: f32 = 0.2;
/// How much less alike than the examples usually are a sound may be, and be one of them.
const LEEWAY: f32 = 0.15;

/// Examples to rank by.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Query {
    wanted: Vec<Embedding>,
    unwanted: Vec<Embedding>,
}

/// At most `most` of some items, evenly spaced.
pub(crate) fn evenly<T>(items: impl IntoIterator<Item = T>, most: usize) -> Vec<T> {
    let items: Vec<T> = items.into_iter().collect();
    let count = items.len();
    let is_kept = |index: usize| index * most % count < most;
    items
        .into_iter()
        .enumerate()
        .filter(|(index, _)| is_kept(*index))
        .map(|(_, item)| item)
        .collect()
}

/// Between the mean and the greatest of some likenesses, so that a call may have several forms.
pub(crate) fn soft_maximum(mut likenesses: Vec<f32>) -> f32 {
    likenesses.iter_mut().for_each(|likeness| *likeness /= SOFTNESS);
    echosift_simd::exp_in_place(&mut likenesses);
    SOFTNESS
        * (likenesses.iter().sum::<f32>() / likenesses.len().max(1) as f32)
            .max(f32::MIN_POSITIVE)
            .ln()
}

impl Query {
    /// Of more than 128 examples of a sort, it keeps that many, evenly spaced.
    pub fn new<'a>(
        wanted: impl IntoIterator<Item = &'a Embedding>,
        unwanted: impl IntoIterator<Item = &'a Embedding>,
    ) -> Self {
        let kept = |all: Vec<&Embedding>| evenly(all, MOST_EXAMPLES).into_iter().cloned().collect();
        Self { wanted: kept(Vec::from_iter(wanted)), unwanted: kept(Vec::from_iter(unwanted)) }
    }

    /// At most 1, and higher for a sound that is more like the wanted examples. A sound that is nearer
    /// to an unwanted example than to any wanted one loses the difference.
    pub fn score(&self, sound: &Embedding) -> f32 {
        let likenesses: Vec<f32> = self.wanted.iter().map(|it| it.likeness(sound)).collect();
        let nearest = likenesses.iter().copied().fold(-1.0, f32::max);
        let rival = self.unwanted.iter().map(|it| it.likeness(sound)).fold(nearest, f32::max);
        let wanted = if likenesses.is_empty() { 0.0 } else { soft_maximum(likenesses) };
        wanted - (rival - nearest)
    }

    /// The score from which a sound is one of the wanted: a little under the median that the examples
    /// get by each other, if there are several.
    pub(crate) fn least_score(&self) -> Option<f32> {
        let score = |own: usize| {
            let others = self.wanted.iter().enumerate().filter(|(other, _)| *other != own);
            soft_maximum(others.map(|(_, other)| other.likeness(&self.wanted[own])).collect())
        };
        let mut scores: Vec<f32> = (0..self.wanted.len()).map(score).collect();
        (scores.len() > 1).then(|| echosift_signal::quantile(&mut scores, 0.5) - LEEWAY)
    }
}
