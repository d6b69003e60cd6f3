//! Sets up each two-class machine for the solver, and keeps the kernel rows that it asks for.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use super::smo::{self, LANES, Rows};
use crate::panels::Panels;

/// The most kernel values that one machine keeps, and that all machines share: 256 MiB each.
const CACHED_VALUES: usize = 64 << 20;

/// The training points, by class.
pub struct Problem<'a> {
    points: Vec<&'a [f32]>,
    labels: &'a [usize],
    members: Vec<Vec<usize>>,
    /// The points of each class, laid out for kernel rows.
    classes: Vec<Panels>,
    diagonal: Vec<f32>,
    /// Each point's kernel with its own class, which every machine of that class needs.
    among_own: Vec<OnceLock<Vec<f32>>>,
    /// How many values those rows hold.
    shared: AtomicUsize,
    /// The row stores of finished machines. Fresh memory costs about as much as filling it.
    stores: Mutex<Vec<Vec<f32>>>,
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
        Self {
            classes: members.iter().map(pack).collect(),
            diagonal: points.iter().map(|point| options.kernel.diagonal(point) as f32).collect(),
            among_own: vec![OnceLock::new(); points.len()],
            shared: AtomicUsize::new(0),
            stores: Mutex::default(),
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
        let stores = || self.stores.lock().expect("pushing and popping do not panic");
        let mut store = stores().pop().unwrap_or_default();
        store.clear();
        let mut cache =
            Cache { problem: self, sides, members: &members, store, starts: vec![None; count] };
        let (weights, bias) = smo::solve(&mut cache, diagonal, positives, costs);
        stores().push(cache.store);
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
            self.options.kernel.append(self.points[point], &self.classes[class], row)
        };
        let own = &self.among_own[point];
        if self.labels[point] != class
            || (own.get().is_none() && self.shared.load(Relaxed) > CACHED_VALUES)
        {
            return compute(row);
        }
        row.extend(own.get_or_init(|| {
            let mut own = Vec::new();
            compute(&mut own);
            self.shared.fetch_add(own.capacity(), Relaxed);
            own
        }));
    }
}

/// One machine's kernel rows. Few points ever become support vectors, so few rows are computed.
struct Cache<'a> {
    problem: &'a Problem<'a>,
    /// The positive class, then the negative ones.
    sides: Vec<usize>,
    members: &'a [usize],
    /// The rows that were asked for, one after another.
    store: Vec<f32>,
    /// Where each member's row starts.
    starts: Vec<Option<usize>>,
}

impl Rows for Cache<'_> {
    fn pair(&mut self, first: usize, second: usize) -> [&[f32]; 2] {
        let length = self.members.len().next_multiple_of(LANES);
        if self.store.len() > CACHED_VALUES {
            self.store.clear();
            self.starts.fill(None);
        }
        let starts = [first, second].map(|index| {
            *self.starts[index].get_or_insert_with(|| {
                let start = self.store.len();
                for &class in &self.sides {
                    self.problem.append_kernels(self.members[index], class, &mut self.store);
                }
                self.store.resize(start + length, 0.0);
                start
            })
        });
        starts.map(|start| &self.store[start..][..length])
    }
}

/// How two-class machines decide among many classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Multiclass {
    /// A machine for each pair of classes, and a vote.
    OneAgainstOne,
    /// A machine for each class against the rest.
    OneAgainstAll,
}

/// How to train a support vector machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SvmOptions {
    /// How alike two points are.
    pub kernel: Kernel,
    /// The cost of a point inside the margin, usually called C. Positive.
    pub cost: f64,
    /// How to decide among many classes.
    pub multiclass: Multiclass,
    /// Whether a point's cost is inverse to the size of its side, so that rare classes count as
    /// much as common ones.
    pub balanced: bool,
}

/// One two-class decision: `bias + sum(weight * kernel(x, support))`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Machine {
    /// The class for which a positive decision speaks.
    pub class: usize,
    /// The class for which a negative one does; `None` for all the rest.
    pub against: Option<usize>,
    /// Pairs of a support vector's index and its weight.
    pub weights: Vec<(usize, f32)>,
    pub bias: f32,
}
