//! Trains one two-class machine with LIBSVM's solver, fed with vectorised kernel rows.

use libsvm_rs::qmatrix::QMatrix;
use libsvm_rs::solver::{Solver, SolverVariant};

use super::{Kernel, Machine, SvmOptions};
use crate::panels::Panels;

/// The solver stops when no pair of points breaks the optimality conditions by more than this.
const TOLERANCE: f64 = 1e-3;
/// The most kernel values that one machine keeps: 256 MiB.
const CACHED_VALUES: usize = 64 << 20;

/// The training points, by class.
pub struct Problem<'a> {
    points: Vec<&'a [f32]>,
    members: Vec<Vec<usize>>,
    panels: Vec<Panels>,
    options: SvmOptions,
}

impl<'a> Problem<'a> {
    pub fn new(
        points: &'a [f32],
        width: usize,
        members: Vec<Vec<usize>>,
        options: SvmOptions,
    ) -> Self {
        libsvm_rs::set_quiet(true);
        let points: Vec<_> = points.chunks_exact(width).collect();
        let pack =
            |members: &Vec<usize>| Panels::new(members.iter().map(|&point| points[point]), width);
        Self { panels: members.iter().map(pack).collect(), points, members, options }
    }

    /// The machine for `class` against another class, or against all the rest. Its weights refer to
    /// the training points.
    pub fn solve(&self, class: usize, against: Option<usize>) -> Machine {
        let opposes = |&other: &usize| other != class && against.is_none_or(|only| only == other);
        let sides: Vec<_> =
            std::iter::once(class).chain((0..self.members.len()).filter(opposes)).collect();
        let members: Vec<_> = sides.iter().flat_map(|&side| &self.members[side]).copied().collect();
        let (count, positives) = (members.len(), self.members[class].len());
        let signs: Vec<i8> =
            (0..count).map(|index| if index < positives { 1 } else { -1 }).collect();
        let points: Vec<_> = members.iter().map(|&point| self.points[point]).collect();
        let kernel = self.options.kernel;
        let rows = Rows {
            kernel,
            diagonal: points.iter().map(|point| kernel.diagonal(point)).collect(),
            points,
            panels: sides.iter().map(|&side| &self.panels[side]).collect(),
            positives,
            order: (0..count).collect(),
            swaps: Vec::new(),
            cache: vec![None; count],
            cached: 0,
        };
        // The weights are scikit-learn's "balanced" ones: points / (classes x the side's points).
        let classes = if against.is_some() { self.members.len() } else { 2 };
        let cost = |side: usize| match self.options.balanced {
            true => self.options.cost * self.points.len() as f64 / (classes * side) as f64,
            false => self.options.cost,
        };
        let mut alphas = vec![0.0; count];
        let solution = Solver::solve(
            SolverVariant::Standard,
            count,
            Box::new(rows),
            &vec![-1.0; count],
            &signs,
            &mut alphas,
            cost(positives),
            cost(count - positives),
            TOLERANCE,
            true,
        );
        let weight =
            |index: usize| (members[index], (alphas[index] * f64::from(signs[index])) as f32);
        let weights = (0..count).filter(|&index| alphas[index] > 0.0).map(weight).collect();
        Machine { class, against, weights, bias: -solution.rho as f32 }
    }
}

/// `sign[i] * sign[j] * kernel(i, j)`, computed a row at a time as the solver asks, and kept.
struct Rows<'a> {
    kernel: Kernel,
    /// The positive points, then the negative ones.
    points: Vec<&'a [f32]>,
    /// The same points, a class at a time.
    panels: Vec<&'a Panels>,
    positives: usize,
    diagonal: Vec<f64>,
    /// Which point stands at each of the solver's places. It moves settled points to the end.
    order: Vec<usize>,
    /// Every exchange of places so far. A kept row catches up only when it is next asked for.
    swaps: Vec<(usize, usize)>,
    /// By point: its row, and how many of the swaps that has seen.
    cache: Vec<Option<(Vec<f32>, usize)>>,
    cached: usize,
}

impl Rows<'_> {
    fn compute(&self, point: usize) -> Vec<f32> {
        let (mut row, mut part) = (Vec::with_capacity(self.order.len()), Vec::new());
        for (side, panels) in self.panels.iter().enumerate() {
            self.kernel.row(self.points[point], panels, &mut part);
            let sign = if (side == 0) == (point < self.positives) { 1.0 } else { -1.0 };
            row.extend(part.iter().map(|value| sign * value));
        }
        if self.swaps.is_empty() {
            row
        } else {
            self.order.iter().map(|&other| row[other]).collect()
        }
    }
}

impl QMatrix for Rows<'_> {
    fn get_q(&mut self, place: usize, length: usize) -> &[f32] {
        let point = self.order[place];
        let (mut row, seen) = self.cache[point].take().unwrap_or_else(|| {
            self.cached += self.order.len();
            if self.cached > CACHED_VALUES {
                self.cache.fill(None);
                self.cached = self.order.len();
            }
            (self.compute(point), self.swaps.len())
        });
        self.swaps[seen..].iter().for_each(|&(a, b)| row.swap(a, b));
        &self.cache[point].insert((row, self.swaps.len())).0[..length]
    }

    fn get_qd(&self) -> &[f64] {
        &self.diagonal
    }

    fn swap_index(&mut self, a: usize, b: usize) {
        self.order.swap(a, b);
        self.diagonal.swap(a, b);
        self.swaps.push((a, b));
    }
}
