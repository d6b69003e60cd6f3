//! Sets up each two-class machine for the solver, and keeps the kernel rows that it asks for.

use std::sync::OnceLock;

use super::smo::{self, LANES, Rows};
use super::{Machine, SvmOptions};
use crate::panels::Panels;

/// The most kernel values that one machine keeps, and that all machines share: 256 MiB each.
const CACHED_VALUES: usize = 64 << 20;

/// The training points, by class.
pub struct Problem<'a> {
    points: Vec<&'a [f32]>,
    labels: &'a [usize],
    members: Vec<Vec<usize>>,
    panels: Vec<Panels>,
    diagonal: Vec<f32>,
    /// Each point's kernel with its own class, which every machine of that class needs. Empty if
    /// that would take too much memory.
    among_own: Vec<OnceLock<Vec<f32>>>,
    options: SvmOptions,
}

impl<'a> Problem<'a> {
    pub fn new(
        points: &'a [f32],
        width: usize,
        labels: &'a [usize],
        classes: usize,
        options: SvmOptions,
    ) -> Self {
        let mut members = vec![Vec::new(); classes];
        labels.iter().enumerate().for_each(|(point, &label)| members[label].push(point));
        assert!(classes > 1 && members.iter().all(|points| !points.is_empty()), "a class is empty");
        let points: Vec<_> = points.chunks_exact(width).collect();
        let pack =
            |members: &Vec<usize>| Panels::new(members.iter().map(|&point| points[point]), width);
        let shared =
            members.iter().map(|members| members.len().pow(2)).sum::<usize>() <= CACHED_VALUES;
        Self {
            panels: members.iter().map(pack).collect(),
            diagonal: points.iter().map(|point| options.kernel.diagonal(point) as f32).collect(),
            among_own: vec![OnceLock::new(); if shared { points.len() } else { 0 }],
            points,
            labels,
            members,
            options,
        }
    }

    /// The machine for `class` against another class, or against all the rest. Its weights refer to
    /// the training points.
    pub fn solve(&self, class: usize, against: Option<usize>) -> Machine {
        let opposes = |&other: &usize| other != class && against.is_none_or(|only| only == other);
        let sides: Vec<_> =
            std::iter::once(class).chain((0..self.members.len()).filter(opposes)).collect();
        let members: Vec<_> = sides.iter().flat_map(|&side| &self.members[side]).copied().collect();
        let (count, positives) = (members.len(), self.members[class].len());
        // The weights are scikit-learn's "balanced" ones: points / (classes x the side's points).
        let classes = if against.is_some() { self.members.len() } else { 2 };
        let costs = [positives, count - positives].map(|side| match self.options.balanced {
            true => self.options.cost * self.points.len() as f64 / (classes * side) as f64,
            false => self.options.cost,
        });
        let diagonal = members.iter().map(|&point| self.diagonal[point]).collect();
        let mut cache = Cache {
            problem: self,
            sides,
            members: &members,
            rows: vec![Vec::new(); count],
            kept: 0,
        };
        let (weights, bias) = smo::solve(&mut cache, diagonal, positives, costs);
        let supports = members.iter().zip(weights).filter(|(_, weight)| *weight != 0.0);
        Machine {
            class,
            against,
            weights: supports.map(|(&point, weight)| (point, weight as f32)).collect(),
            bias,
        }
    }

    /// Appends the kernel between a point and each point of a class.
    fn append_kernels(&self, point: usize, class: usize, row: &mut Vec<f32>) {
        let compute = |row: &mut Vec<f32>| {
            self.options.kernel.append(self.points[point], &self.panels[class], row)
        };
        match self.among_own.get(point).filter(|_| self.labels[point] == class) {
            Some(shared) => row.extend(shared.get_or_init(|| {
                let mut own = Vec::new();
                compute(&mut own);
                own
            })),
            None => compute(row),
        }
    }
}

/// One machine's kernel rows. Few points ever become support vectors, so few rows are computed.
struct Cache<'a> {
    problem: &'a Problem<'a>,
    /// The positive class, then the negative ones.
    sides: Vec<usize>,
    members: &'a [usize],
    /// Empty until asked for.
    rows: Vec<Vec<f32>>,
    kept: usize,
}

impl Rows for Cache<'_> {
    fn pair(&mut self, first: usize, second: usize) -> [&[f32]; 2] {
        let count = self.members.len();
        if self.kept > CACHED_VALUES {
            self.rows.fill_with(Vec::new);
            self.kept = 0;
        }
        for index in [first, second] {
            let row = &mut self.rows[index];
            if row.is_empty() {
                row.reserve_exact(count + 64);
                self.sides.iter().for_each(|&class| {
                    self.problem.append_kernels(self.members[index], class, row)
                });
                row.resize(count.next_multiple_of(LANES), 0.0);
                self.kept += count;
            }
        }
        [&self.rows[first], &self.rows[second]]
    }
}
