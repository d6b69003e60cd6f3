//! A ridge classifier on one view of the points.
//!
//! Values may be missing, and their being missing must teach nothing. So an expert uses only the
//! columns that all its classes have, abstains on a point that lacks most of the view, and has no
//! opinion on a class that it never saw.

use std::ops::Range;

use echosift_simd::median;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::item::{Boundary, Item};
use super::landmarks::{Landmarks, rounded};
use crate::ridge::{Problem, members};

/// The cost of a fit grows with the square of this, and a model's size in step with it.
const MOST_LANDMARKS: usize = 1024;
/// The radial kernel is `exp(-FALL d)`, for a mean squared difference `d` that is about 2 between
/// unrelated points. So wide a kernel bends the boundary only where the data insist.
const FALL: f32 = 0.25;
const RADIAL_RIDGE: f64 = 0.05;
/// For each column.
const LINEAR_RIDGE: f64 = 0.3;
/// The share of the view's mean variance that is added to each column's before scaling, so that a
/// column that hardly varies is not blown up into a feature.
const VARIANCE_FLOOR: f32 = 0.1;

/// What an expert makes of some points: a row for each point and a column for each class.
pub struct Opinion {
    /// About 1 for the point's own class and 0 for the others, less their mean.
    pub fit: Array2<f32>,
    /// The log of the distance to the class's nearest landmark, over what is usual in that class.
    pub remoteness: Array2<f32>,
    /// The points that it has an opinion on. The rows of the others are zero.
    pub heard: Vec<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expert {
    scaling: Scaling,
    boundary: Boundary,
    landmarks: Landmarks,
    /// A row for each landmark, or for each column and the intercept. A column for each class.
    coefficients: Vec<f32>,
    /// For each class, the median log distance from a member to the nearest of another group.
    usual: Vec<Option<f32>>,
}

impl Expert {
    /// The expert and its opinion of each point when that point's group is left out, unless the
    /// view has nothing by which to tell two classes apart.
    pub fn fit(
        points: ArrayView2<'_, f32>,
        view: Range<usize>,
        items: &[Item],
        classes: usize,
        boundary: Boundary,
    ) -> Option<(Self, Opinion)> {
        let rows = rows_with(points, &view);
        let items: Vec<_> = rows.iter().map(|&row| items[row]).collect();
        let by_class = members(items.iter().map(|item| item.class));
        if by_class.len() < 2 {
            return None;
        }
        let scaling = Scaling::fit(points, view, &rows, &by_class)?;
        let scaled = scaling.apply(points, &rows);
        let kept = spread_over_classes(&by_class);
        let kept_classes = kept.iter().map(|&row| items[row].class).collect();
        let landmarks = Landmarks::new(scaled.select(Axis(0), &kept), kept_classes);
        let mut distances = landmarks.distances(&scaled);

        let groups: Vec<_> = items.iter().map(|item| item.group).collect();
        let problem = problem(&items, &by_class, classes, &groups);
        let design = design(boundary, &scaled, &distances).mapv(f64::from);
        let solution = match boundary {
            Boundary::Linear => {
                let penalty = LINEAR_RIDGE * scaled.ncols() as f64 * Array2::eye(design.ncols());
                problem.solve(design, penalty)
            }
            Boundary::Radial if kept.len() == rows.len() => {
                problem.solve_kernel(design, RADIAL_RIDGE)
            }
            Boundary::Radial => {
                // Distances in `f32` leave the kernel just short of positive definite.
                let kernel = design.select(Axis(0), &kept) + 1e-3 * Array2::<f64>::eye(kept.len());
                problem.solve(design, RADIAL_RIDGE * kernel)
            }
        };

        for ((row, landmark), distance) in distances.indexed_iter_mut() {
            if groups[row] == groups[kept[landmark]] {
                *distance = f32::INFINITY;
            }
        }
        let nearest = nearest(&distances, &landmarks.classes, classes);
        let mut usual = vec![None; classes];
        for rows in &by_class {
            let class = items[rows[0]].class;
            let logs = rows.iter().map(|&row| nearest[[row, class]]).filter(|log| log.is_finite());
            usual[class] = Some(median(logs)).filter(|log| !log.is_nan());
        }
        let coefficients = solution.coefficients.iter().map(|&value| value as f32).collect();
        let expert = Self { scaling, boundary, landmarks, coefficients, usual };
        let held_out = solution.held_out.mapv(|value| value as f32);
        let opinion = expert.opinion_from(points.nrows(), &rows, &held_out, &nearest);
        Some((expert, opinion))
    }

    pub fn opinion(&self, points: ArrayView2<'_, f32>) -> Opinion {
        let classes = self.usual.len();
        let rows = rows_with(points, &self.scaling.view);
        let scaled = self.scaling.apply(points, &rows);
        let distances = self.landmarks.distances(&scaled);
        let design = design(self.boundary, &scaled, &distances);
        let coefficients = ArrayView2::from_shape((design.ncols(), classes), &self.coefficients);
        let fit =
            design.dot(&coefficients.expect("there is a coefficient for each input and class"));
        self.opinion_from(
            points.nrows(),
            &rows,
            &fit,
            &nearest(&distances, &self.landmarks.classes, classes),
        )
    }

    /// Puts the results for some rows into an opinion on `count` points.
    fn opinion_from(
        &self,
        count: usize,
        rows: &[usize],
        fit: &Array2<f32>,
        nearest: &Array2<f32>,
    ) -> Opinion {
        let zeros = Array2::zeros((count, self.usual.len()));
        let mut opinion =
            Opinion { fit: zeros.clone(), remoteness: zeros, heard: vec![false; count] };
        for (place, &row) in rows.iter().enumerate() {
            opinion.heard[row] = true;
            opinion.fit.row_mut(row).assign(&fit.row(place));
            for (class, (&log, usual)) in nearest.row(place).iter().zip(&self.usual).enumerate() {
                let known = usual.filter(|_| log.is_finite());
                opinion.remoteness[[row, class]] = known.map_or(0.0, |usual| log - usual);
            }
        }
        opinion
    }
}

/// The points that have at least half of a view.
fn rows_with(points: ArrayView2<'_, f32>, view: &Range<usize>) -> Vec<usize> {
    let has_half = |point: ArrayView1<'_, f32>| {
        2 * point.slice(ndarray::s![view.clone()]).iter().filter(|value| value.is_finite()).count()
            >= view.len()
    };
    (0..points.nrows()).filter(|&row| has_half(points.row(row))).collect()
}

/// One class against the rest, with all classes of equal weight. The pieces of a clip are much
/// alike, so `n` of them count as the square root of `n`.
fn problem<'a>(
    items: &[Item],
    by_class: &[Vec<usize>],
    classes: usize,
    groups: &'a [usize],
) -> Problem<'a> {
    let mut weights = Array1::zeros(items.len());
    for rows in members(items.iter().map(|item| item.clip)) {
        rows.iter().for_each(|&row| weights[row] = (rows.len() as f64).sqrt().recip());
    }
    let share = weights.sum() / by_class.len() as f64;
    let mut targets = Array2::zeros((items.len(), classes));
    for rows in by_class {
        let (class, total) =
            (items[rows[0]].class, rows.iter().map(|&row| weights[row]).sum::<f64>());
        targets.column_mut(class).fill(-1.0 / by_class.len() as f64);
        for &row in rows {
            targets[[row, class]] += 1.0;
            weights[row] *= share / total;
        }
    }
    Problem { targets, weights, groups }
}

/// What the scores are linear in.
fn design(boundary: Boundary, scaled: &Array2<f32>, distances: &Array2<f32>) -> Array2<f32> {
    match boundary {
        Boundary::Linear => {
            // As large as all the columns together, so that the intercept is hardly penalised.
            let constant = Array2::from_elem((scaled.nrows(), 1), (scaled.ncols() as f32).sqrt());
            ndarray::concatenate![Axis(1), *scaled, constant]
        }
        Boundary::Radial => {
            let mut kernel = distances * -FALL;
            echosift_simd::exp_in_place(
                kernel.as_slice_memory_order_mut().expect("it is a new array"),
            );
            kernel
        }
    }
}

/// The log distance from each point to each class's nearest landmark; infinite if it has none.
fn nearest(distances: &Array2<f32>, landmark_classes: &[usize], classes: usize) -> Array2<f32> {
    let mut nearest = Array2::from_elem((distances.nrows(), classes), f32::INFINITY);
    for (mut nearest, distances) in nearest.rows_mut().into_iter().zip(distances.rows()) {
        for (&distance, &class) in distances.iter().zip(landmark_classes) {
            nearest[class] = nearest[class].min(distance);
        }
    }
    nearest.mapv_into(|distance| (distance + 1e-3).ln())
}

/// The rows to keep as landmarks, in order: as many of each class as can be, evenly spaced.
fn spread_over_classes(by_class: &[Vec<usize>]) -> Vec<usize> {
    let mut smallest_first: Vec<_> = by_class.iter().collect();
    smallest_first.sort_by_key(|rows| rows.len());
    let mut kept = Vec::new();
    for (done, rows) in smallest_first.iter().enumerate() {
        let room = MOST_LANDMARKS.saturating_sub(kept.len()) / (by_class.len() - done);
        let count = room.clamp(1, rows.len());
        kept.extend((0..count).map(|index| rows[index * rows.len() / count]));
    }
    kept.sort_unstable();
    kept
}

/// Which columns of a view are used, and how they are standardised.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Scaling {
    view: Range<usize>,
    /// The place, mean and deviation of each column.
    columns: Vec<(usize, f32, f32)>,
}

impl Scaling {
    /// `by_class` holds places in `rows`.
    fn fit(
        points: ArrayView2<'_, f32>,
        view: Range<usize>,
        rows: &[usize],
        by_class: &[Vec<usize>],
    ) -> Option<Self> {
        let mut columns = Vec::new();
        for column in view.clone() {
            let mut values: Vec<_> = rows.iter().map(|&row| points[[row, column]]).collect();
            let is_common = |places: &Vec<usize>| {
                2 * places.iter().filter(|&&place| values[place].is_finite()).count()
                    >= places.len()
            };
            if by_class.iter().all(is_common) {
                values.retain(|value| value.is_finite());
                let (mean, deviation) = crate::Scaler::moments(&values, 1);
                columns.push((column, mean[0], deviation[0].powi(2)));
            }
        }
        let mean_variance =
            columns.iter().map(|column| column.2).sum::<f32>() / columns.len() as f32;
        let floor = VARIANCE_FLOOR * mean_variance;
        let spread = columns.iter().map(|column| column.2 / (column.2 + floor)).sum::<f32>()
            / columns.len() as f32;
        columns.iter_mut().for_each(|column| column.2 = ((column.2 + floor) * spread).sqrt());
        (mean_variance > 1e-12).then_some(Self { view, columns })
    }

    /// Some of the points, standardised. A missing value takes the mean.
    fn apply(&self, points: ArrayView2<'_, f32>, rows: &[usize]) -> Array2<f32> {
        Array2::from_shape_fn((rows.len(), self.columns.len()), |(row, column)| {
            let (place, mean, deviation) = self.columns[column];
            let value = points[[rows[row], place]];
            if value.is_finite() { rounded((value - mean) / deviation) } else { 0.0 }
        })
    }
}
