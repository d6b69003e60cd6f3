//! Support vector machines for many classes. `problem` sets up each two-class machine and `smo`
//! solves it.

mod kernel;
mod problem;
mod smo;

use std::hint::select_unpredictable;
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::kernel::Kernel;
use self::problem::{Machine, Problem};
pub use self::problem::{Multiclass, SvmOptions};
use crate::panels::Panels;

/// A trained support vector machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Svm {
    kernel: Kernel,
    classes: usize,
    width: usize,
    supports: Vec<f32>,
    machines: Vec<Machine>,
    #[serde(skip)]
    panels: OnceLock<Panels>,
}

impl Svm {
    /// Trains on labelled points. Panics unless there are two classes or more, each with a point.
    pub fn fit(points: &[f32], width: usize, labels: &[usize], options: SvmOptions) -> Self {
        let classes = crate::class_count(points, width, labels);
        let contests: Vec<_> = match options.multiclass {
            Multiclass::OneAgainstOne => {
                (0..classes).flat_map(|a| (a + 1..classes).map(move |b| (a, Some(b)))).collect()
            }
            Multiclass::OneAgainstAll => (0..classes).map(|class| (class, None)).collect(),
        };
        let problem = Problem::new(points, width, labels, classes, options);
        let contests = contests.into_par_iter().with_max_len(1);
        let mut machines: Vec<_> =
            contests.map(|(class, against)| problem.solve(class, against)).collect();
        let supports = match options.kernel {
            Kernel::Linear => merge_supports(points, width, &mut machines),
            _ => keep_supports(points, width, &mut machines),
        };
        Self { kernel: options.kernel, classes, width, supports, machines, panels: OnceLock::new() }
    }

    /// For each query, each machine's decision. One against one, the machines are in the order
    /// (0, 1), (0, 2), ..., (1, 2), ..., and a positive decision is for the first class.
    pub fn decisions(&self, queries: &[f32]) -> Vec<f32> {
        self.map_decisions(queries, self.machines.len(), |decisions, row| {
            row.copy_from_slice(decisions)
        })
    }

    /// For each query, a score for each class. One against all, it is the class's decision. One
    /// against one, it is its votes, plus less than a third for its summed decisions to break ties,
    /// as in scikit-learn's `decision_function`.
    pub fn scores(&self, queries: &[f32]) -> Vec<f32> {
        self.map_decisions(queries, self.classes, |decisions, scores| {
            let mut margins = vec![0.0f32; self.classes];
            for (machine, &decision) in self.machines.iter().zip(decisions) {
                let Some(against) = machine.against else {
                    return scores.copy_from_slice(decisions);
                };
                scores[select_unpredictable(decision >= 0.0, machine.class, against)] += 1.0;
                margins[machine.class] += decision;
                margins[against] -= decision;
            }
            for (score, margin) in scores.iter_mut().zip(margins) {
                *score += margin / (3.0 * (margin.abs() + 1.0));
            }
        })
    }

    /// Fills a row of `columns` zeros from each query's decisions.
    fn map_decisions(
        &self,
        queries: &[f32],
        columns: usize,
        fill: impl Fn(&[f32], &mut [f32]) + Sync,
    ) -> Vec<f32> {
        let pack = || Panels::new(self.supports.chunks_exact(self.width), self.width);
        let supports = self.panels.get_or_init(pack);
        let mut rows = vec![0.0; queries.len() / self.width * columns];
        let tasks = queries.par_chunks_exact(self.width).zip(rows.par_chunks_mut(columns));
        let buffers = || (Vec::new(), Vec::new());
        tasks.with_min_len(16).for_each_init(buffers, |(kernels, decisions), (query, row)| {
            kernels.clear();
            self.kernel.append(query, supports, kernels);
            decisions.clear();
            decisions.extend(self.machines.iter().map(|machine| {
                let terms =
                    machine.weights.iter().map(|&(support, weight)| weight * kernels[support]);
                machine.bias + terms.sum::<f32>()
            }));
            fill(decisions, row);
        });
        rows
    }
}

/// The points on which some machine rests. The machines are renumbered to match.
fn keep_supports(points: &[f32], width: usize, machines: &mut [Machine]) -> Vec<f32> {
    let mut supports = Vec::new();
    let mut places = vec![None; points.len() / width];
    for (point, _) in machines.iter_mut().flat_map(|machine| &mut machine.weights) {
        *point = *places[*point].get_or_insert_with(|| {
            supports.extend_from_slice(&points[*point * width..][..width]);
            supports.len() / width - 1
        });
    }
    supports
}

/// One support vector a machine: under the linear kernel, the weighted sum of its own does as well.
fn merge_supports(points: &[f32], width: usize, machines: &mut [Machine]) -> Vec<f32> {
    let mut supports = Vec::new();
    for (index, machine) in machines.iter_mut().enumerate() {
        supports.extend((0..width).map(|column| {
            let term = |&(point, weight): &(usize, f32)| {
                f64::from(weight) * f64::from(points[point * width + column])
            };
            machine.weights.iter().map(term).sum::<f64>() as f32
        }));
        machine.weights = vec![(index, 1.0)];
    }
    supports
}
