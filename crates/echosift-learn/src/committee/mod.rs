//! Ridge classifiers on several views of the same points, fused into calibrated probabilities, with
//! a test for points that are unlike every class.
//!
//! The weight of each view, the calibration and the limit of "unknown" are all fitted to scores
//! that the training points get when their own group is left out.

mod expert;
mod item;
mod landmarks;
mod novelty;

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::expert::{Expert, Opinion};
pub use self::item::{Boundary, Item};
use self::novelty::Novelty;
use crate::calibration::{Case, fuse};
use crate::ridge::members;
use crate::{argmax, softmax};

/// A class that has one group is cut into this many blocks of time.
const BLOCKS: usize = 5;
/// The experts' total weight when nothing can be held out: a perfect fit to one of two classes then
/// has a probability of 0.88.
const UNTESTED_WEIGHT: f32 = 2.0;

/// What cross-validation inside the training data found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Findings {
    /// Each view's share of the vote.
    pub shares: Vec<f32>,
    /// The share of held-out sounds that were named rightly, if any could be held out. The shares
    /// of the vote were fitted to the same sounds, so it errs on the high side.
    pub accuracy: Option<f32>,
    /// The clips of the class that has fewest.
    #[serde(default)]
    pub fewest: usize,
    /// The classes of one group, for which blocks of time stood in.
    pub blocked: Vec<usize>,
}

/// A trained committee.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Committee {
    width: usize,
    experts: Vec<Expert>,
    weights: Vec<f32>,
    /// What each class's score starts from.
    offsets: Vec<f32>,
    novelty: Novelty,
    /// What the training found.
    pub findings: Findings,
}

impl Committee {
    /// Trains an expert on each range of columns. A value that is not finite is missing. Panics
    /// unless there is an item for each point, and two classes or more.
    pub fn fit(
        points: &[f32],
        width: usize,
        views: &[Range<usize>],
        items: &[Item],
        boundary: Boundary,
    ) -> Self {
        let points = ArrayView2::from_shape((items.len(), width), points)
            .expect("each point needs one item");
        let classes = items.iter().map(|item| item.class + 1).max().unwrap_or(0);
        assert!(classes >= 2, "there must be two classes to tell apart");
        let (items, blocked) = with_blocks(items);
        let fit = |(index, view): (usize, &Range<usize>)| {
            Some((index, Expert::fit(points, view.clone(), &items, classes, boundary)?))
        };
        let (used, (experts, opinions)): (Vec<_>, (Vec<_>, Vec<_>)) =
            views.par_iter().enumerate().filter_map(fit).unzip();

        let sounds = members(items.iter().map(|item| (item.clip, item.group, item.class)));
        let mut counts = Array1::<f64>::from_elem(classes, 0.5);
        sounds.iter().for_each(|rows| counts[items[rows[0]].class] += 1.0);
        // A class of one piece is unheard of once that is left out, so its scores say nothing.
        let testable =
            groups_by_class(&items).into_iter().map(|groups| groups.len() > 1).collect::<Vec<_>>();
        let sounds: Vec<_> =
            sounds.into_iter().filter(|rows| testable[items[rows[0]].class]).collect();
        let sound_classes: Vec<_> = sounds.iter().map(|rows| items[rows[0]].class).collect();
        let (weights, offsets) = weigh(&opinions, &sounds, &sound_classes, &counts);

        let votes = Votes::count(&opinions, &weights, &offsets, items.len());
        let (mut right, mut signs) = (0, Vec::new());
        for (rows, &class) in sounds.iter().zip(&sound_classes) {
            let best = argmax(&pooled(&votes.scores, rows).to_vec());
            right += usize::from(best == class);
            signs.push([&votes.fit, &votes.remoteness].map(|sign| pooled(sign, rows)[best]));
        }
        let mut shares = vec![0.0; views.len()];
        let total: f32 = weights.iter().sum();
        used.iter().zip(&weights).for_each(|(&view, weight)| shares[view] = weight / total);
        let accuracy = (!sounds.is_empty()).then(|| right as f32 / sounds.len() as f32);
        let clips = members(items.iter().map(|item| (item.class, item.clip)));
        let clips_of = |class| clips.iter().filter(|rows| items[rows[0]].class == class).count();
        let fewest = (0..classes).map(clips_of).min().unwrap_or(0);
        let novelty = Novelty::fit(&signs, blocked.is_empty(), 1.0 - accuracy.unwrap_or(0.0));
        Self {
            width,
            experts,
            weights,
            offsets,
            novelty,
            findings: Findings { shares, accuracy, fewest, blocked },
        }
    }

    /// A row for each point, of two values a class, for [`judge`](Self::judge). It starts with the
    /// classes' log probabilities, up to a constant. The rows of a sound's pieces may be averaged.
    pub fn scores(&self, points: &[f32]) -> Vec<f32> {
        let shape = (points.len() / self.width, self.width);
        let points =
            ArrayView2::from_shape(shape, points).expect("the points have the trained width");
        let opinions: Vec<_> =
            self.experts.par_iter().map(|expert| expert.opinion(points)).collect();
        let Votes { scores, mut fit, remoteness } =
            Votes::count(&opinions, &self.weights, &self.offsets, shape.0);
        fit.zip_mut_with(&remoteness, |fit, &remoteness| {
            *fit = self.novelty.leeway(*fit, remoteness)
        });
        // A point on which every expert abstains is not known to be of any class.
        let unheard =
            (0..shape.0).filter(|&point| !opinions.iter().any(|opinion| opinion.heard[point]));
        unheard.for_each(|point| fit.row_mut(point).fill(-1.0));
        ndarray::concatenate![Axis(1), scores, fit].iter().copied().collect()
    }

    /// For a row of scores: each class's probability, and whether the sound is unlike even the
    /// likeliest.
    pub fn judge(&self, scores: &[f32]) -> (Vec<f64>, bool) {
        let (scores, leeways) = scores.split_at(self.offsets.len());
        (softmax(scores), leeways[argmax(scores)] < 0.0)
    }
}

/// The experts' opinions taken together: a row for each point and a column for each class.
struct Votes {
    scores: Array2<f32>,
    /// These two are means over the experts that did not abstain.
    fit: Array2<f32>,
    remoteness: Array2<f32>,
}

impl Votes {
    fn count(opinions: &[Opinion], weights: &[f32], offsets: &[f32], points: usize) -> Self {
        let mut fit = Array2::zeros((points, offsets.len()));
        let (mut remoteness, mut present) = (fit.clone(), Array2::from_elem((points, 1), 1e-9));
        for (opinion, &weight) in opinions.iter().zip(weights) {
            fit.scaled_add(weight, &opinion.fit);
            remoteness.scaled_add(weight, &opinion.remoteness);
            present
                .iter_mut()
                .zip(&opinion.heard)
                .for_each(|(sum, &heard)| *sum += weight * f32::from(heard));
        }
        Self {
            scores: &fit + &ndarray::aview1(offsets),
            fit: fit / &present,
            remoteness: remoteness / &present,
        }
    }
}

/// The weight of each expert, and the offset of each class, from held-out opinions on `sounds`.
fn weigh(
    opinions: &[Opinion],
    sounds: &[Vec<usize>],
    classes: &[usize],
    counts: &Array1<f64>,
) -> (Vec<f32>, Vec<f32>) {
    let even = |total: f32| total / opinions.len() as f32;
    if sounds.is_empty() || opinions.is_empty() {
        return (vec![even(UNTESTED_WEIGHT); opinions.len()], vec![0.0; counts.len()]);
    }
    // How common a class is among the examples says only a little of how common it is at sea, so a
    // class counts as the square root of its size.
    let sizes = counts.mapv(f64::sqrt);
    let mean_weight =
        classes.iter().map(|&class| sizes[class].recip()).sum::<f64>() / classes.len() as f64;
    let priors = (&sizes / sizes.mean().unwrap_or(1.0)).mapv(f64::ln);
    let case = |(rows, &class): (&Vec<usize>, &usize)| {
        let fits = opinions.iter().flat_map(|opinion| pooled(&opinion.fit, rows)).map(f64::from);
        let scores = Array2::from_shape_vec(
            (opinions.len() + 1, counts.len()),
            fits.chain(priors.iter().copied()).collect(),
        );
        Case {
            scores: scores.expect("each has a score a class"),
            class,
            weight: sizes[class].recip() / mean_weight,
        }
    };
    let mut weights = fuse(&sounds.iter().zip(classes).map(case).collect::<Vec<_>>()).to_vec();
    let offsets =
        (priors * weights.pop().unwrap_or(0.0)).iter().map(|&offset| offset as f32).collect();
    // Where validation finds no skill, the experts still break the tie, with no confidence.
    let tie_break = even((0.1 - weights.iter().sum::<f64>() as f32).max(0.0));
    (weights.iter().map(|&weight| weight as f32 + tie_break).collect(), offsets)
}

fn pooled(table: &Array2<f32>, rows: &[usize]) -> Array1<f32> {
    table.select(Axis(0), rows).sum_axis(Axis(0)) / rows.len() as f32
}

/// The distinct groups of each class.
fn groups_by_class(items: &[Item]) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::new(); items.iter().map(|item| item.class + 1).max().unwrap_or(0)];
    for rows in members(items.iter().map(|item| (item.class, item.group))) {
        groups[items[rows[0]].class].push(items[rows[0]].group);
    }
    groups
}

/// Cuts each group that is some class's only one into blocks of time. Also returns those classes.
fn with_blocks(items: &[Item]) -> (Vec<Item>, Vec<usize>) {
    let groups = groups_by_class(items);
    let blocked: Vec<_> = (0..groups.len()).filter(|&class| groups[class].len() == 1).collect();
    let mut cut = items.to_vec();
    for rows in members(items.iter().map(|item| (item.group, item.class))) {
        let group = items[rows[0]].group;
        let blocks =
            if blocked.iter().any(|&class| groups[class][0] == group) { BLOCKS } else { 1 };
        for (place, &row) in rows.iter().enumerate() {
            cut[row].group = group * BLOCKS + place * blocks / rows.len();
        }
    }
    (cut, blocked)
}
