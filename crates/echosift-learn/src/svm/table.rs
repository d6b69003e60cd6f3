//! Prediction with the intersection kernel, at a cost that does not grow with the support vectors.
//!
//! The kernel is a sum over columns, and in each column a machine's `sum(weight * min(x, support))`
//! is a broken line in `x`, with a knot at each value that a support vector has there. Word counts
//! take few values, so every stretch of every line fits in a small table.

use echosift_simd::prelude::*;

use super::{Kernel, Svm};

/// Past this many values (32 MiB) the columns are not counts, and plain kernel rows do as well.
const LARGEST: usize = 8 << 20;

/// The lines of one column.
#[derive(Clone, Debug)]
struct Column {
    /// The distinct values of the support vectors, rising.
    knots: Vec<f32>,
    /// For each stretch between knots, and each eight machines: their intercepts and slopes.
    lines: Vec<[[f32; 8]; 2]>,
}

#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<Column>,
}

impl Table {
    /// The table of `svm`, if its kernel allows one of a modest size.
    pub fn new(svm: &Svm) -> Option<Self> {
        if svm.kernel != Kernel::Intersection {
            return None;
        }
        let vectors = svm.machines.len().div_ceil(8);
        let mut room = LARGEST;
        let columns = (0..svm.width).map(|column| {
            let values: Vec<_> =
                svm.supports.iter().skip(column).step_by(svm.width).copied().collect();
            let mut knots = values.clone();
            knots.sort_unstable_by(f32::total_cmp);
            knots.dedup();
            room = room.checked_sub((knots.len() + 1) * vectors * 16)?;
            let places: Vec<_> =
                values.iter().map(|value| knots.partition_point(|knot| knot < value)).collect();

            let mut lines = vec![[[0.0; 8]; 2]; (knots.len() + 1) * vectors];
            let mut weights = vec![0.0; knots.len()];
            for (index, machine) in svm.machines.iter().enumerate() {
                weights.fill(0.0);
                for &(support, weight) in &machine.weights {
                    weights[places[support]] += f64::from(weight);
                }
                // Supports below x add weight * support, and those above add weight * x.
                let (mut intercept, mut slope) = (0.0, weights.iter().sum::<f64>());
                lines[index / 8][1][index % 8] = slope as f32;
                for (place, (weight, &knot)) in weights.iter().zip(&knots).enumerate() {
                    intercept += weight * f64::from(knot);
                    slope -= weight;
                    let [intercepts, slopes] = &mut lines[(place + 1) * vectors + index / 8];
                    (intercepts[index % 8], slopes[index % 8]) = (intercept as f32, slope as f32);
                }
            }
            Some(Column { knots, lines })
        });
        Some(Self { columns: columns.collect::<Option<_>>()? })
    }

    /// Adds each machine's weighted kernels with `query` to its decision.
    pub fn add(&self, query: &[f32], decisions: &mut Vec<f32>) {
        let machines = decisions.len();
        decisions.resize(machines.next_multiple_of(8), 0.0);
        dispatch!(Level::new(), simd => self.add_with(simd, query, decisions.as_chunks_mut().0));
        decisions.truncate(machines);
    }

    #[simd]
    fn add_with<S: Simd>(&self, simd: S, query: &[f32], decisions: &mut [[f32; 8]]) {
        for (column, &value) in self.columns.iter().zip(query) {
            let stretch = column.knots.partition_point(|&knot| knot < value);
            let lines = &column.lines[stretch * decisions.len()..];
            for (decisions, [intercepts, slopes]) in decisions.iter_mut().zip(lines) {
                let line = f32x8::from_slice(simd, slopes)
                    .mul_add(value, f32x8::from_slice(simd, intercepts));
                (f32x8::from_slice(simd, decisions) + line).store_slice(decisions);
            }
        }
    }
}
