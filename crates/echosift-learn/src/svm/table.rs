//! Prediction with the intersection kernel, at a cost that does not grow with the support vectors.
//!
//! The kernel is a sum over columns, and in each column a machine's `sum(weight * min(x, support))`
//! is a broken line in `x`, with a knot at each value that a support vector has there. Word counts
//! take few values, so every stretch of every line fits in a small table.

use echosift_simd::prelude::*;

use super::problem::Machine;

/// Machines side by side: three vectors of sums, which stay in registers.
const GROUP: usize = 24;
/// Past this many lines (32 MiB) or knots a column, the columns are not counts, and plain kernel
/// rows do as well.
const MOST_LINES: usize = 1 << 17;
const MOST_KNOTS: usize = 2048;

/// One stretch of the lines of a group of machines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Lines {
    intercepts: [f32; GROUP],
    slopes: [f32; GROUP],
}

/// Where the stretches of a column are.
#[derive(Clone, Debug)]
struct Column {
    first: usize,
    /// The support vectors' distinct values, rising, and then at least one infinity.
    knots: Vec<[f32; 16]>,
}

impl Column {
    fn new(first: usize, mut knots: Vec<f32>) -> Self {
        knots.resize((knots.len() + 1).next_multiple_of(16), f32::INFINITY);
        Self { first, knots: knots.as_chunks().0.to_vec() }
    }

    #[inline(always)]
    fn stretch<S: Simd>(&self, simd: S, value: f32) -> usize {
        // Most counts are small.
        let passed = match self.knots[0][15] < value {
            true => self.knots.partition_point(|knots| knots[15] < value),
            false => 0,
        };
        let below = f32x16::load_array_ref(simd, &self.knots[passed]).simd_lt(value).to_bitmask();
        self.first + 16 * passed + below.count_ones() as usize
    }
}

#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<Column>,
    /// Whether no support vector has a negative value, so that a zero in a query adds nothing.
    skips_zeros: bool,
    /// For each group of machines, the stretches of all columns.
    groups: Vec<Vec<Lines>>,
}

impl Table {
    /// The table of some machines and their support `vectors`, if it is of a modest size.
    pub fn new(vectors: &[f32], width: usize, machines: &[Machine]) -> Option<Self> {
        let supports = vectors.len() / width;
        let (mut columns, mut stretches) = (Vec::new(), 0);
        // By column: the stretch that starts at each support vector's value.
        let mut places = Vec::with_capacity(vectors.len());
        for column in 0..width {
            let values = vectors.iter().skip(column).step_by(width);
            let knots = distinct(values.copied(), &mut places, stretches as u32 + 1)?;
            let first = stretches;
            stretches += knots.len() + 1;
            columns.push((first, knots));
        }
        if stretches * machines.len().div_ceil(GROUP) > MOST_LINES {
            return None;
        }
        let group = |machines: &[Machine]| {
            let mut weights = vec![[0.0; GROUP]; supports];
            for (lane, machine) in machines.iter().enumerate() {
                machine
                    .weights
                    .iter()
                    .for_each(|&(support, weight)| weights[support][lane] = weight);
            }
            let mut lines = vec![Lines::default(); stretches];
            dispatch!(Level::new(), simd => draw(simd, &columns, &places, &weights, &mut lines));
            lines
        };
        Some(Self {
            groups: machines.chunks(GROUP).map(group).collect(),
            skips_zeros: columns
                .iter()
                .all(|(_, knots)| knots.first().is_none_or(|&knot| knot >= 0.0)),
            columns: columns.into_iter().map(|(first, knots)| Column::new(first, knots)).collect(),
        })
    }

    /// Adds each machine's weighted kernels with `query` to its decision. `stretches` is scratch.
    pub fn add(&self, query: &[f32], stretches: &mut Vec<(usize, f32)>, decisions: &mut [f32]) {
        dispatch!(Level::new(), simd => self.add_with(simd, query, stretches, decisions));
    }

    #[simd]
    fn add_with<S: Simd>(
        &self,
        simd: S,
        query: &[f32],
        stretches: &mut Vec<(usize, f32)>,
        decisions: &mut [f32],
    ) {
        stretches.clear();
        for (values, columns) in query.chunks(64).zip(self.columns.chunks(64)) {
            let mut wanted = 0u64;
            for (place, &value) in values.iter().enumerate() {
                wanted |= u64::from(value != 0.0 || !self.skips_zeros) << place;
            }
            while wanted != 0 {
                let place = wanted.trailing_zeros() as usize;
                stretches.push((columns[place].stretch(simd, values[place]), values[place]));
                wanted &= wanted - 1;
            }
        }
        for (lines, decisions) in self.groups.iter().zip(decisions.chunks_mut(GROUP)) {
            let mut sums = [f32x8::splat(simd, 0.0); GROUP / 8];
            for &(stretch, value) in &*stretches {
                let Lines { intercepts, slopes } = &lines[stretch];
                for (sum, (intercepts, slopes)) in
                    sums.iter_mut().zip(intercepts.chunks_exact(8).zip(slopes.chunks_exact(8)))
                {
                    *sum += f32x8::from_slice(simd, slopes)
                        .mul_add(value, f32x8::from_slice(simd, intercepts));
                }
            }
            let sums = sums.map(|sum| sum.to_array());
            decisions
                .iter_mut()
                .zip(sums.as_flattened())
                .for_each(|(decision, sum)| *decision += sum);
        }
    }
}

/// The distinct values, rising. Appends to `places` each value's rank among them, plus `first`.
fn distinct(
    values: impl Iterator<Item = f32>,
    places: &mut Vec<u32>,
    first: u32,
) -> Option<Vec<f32>> {
    // Each knot goes with the order in which it was met, since its rank may still change.
    let (mut knots, start) = (Vec::<(f32, u32)>::new(), places.len());
    for value in values {
        let rank = knots.partition_point(|knot| knot.0 < value);
        if knots.get(rank).is_none_or(|knot| knot.0 != value) {
            if knots.len() == MOST_KNOTS {
                return None;
            }
            knots.insert(rank, (value, knots.len() as u32));
        }
        places.push(knots[rank].1);
    }
    let mut ranks = vec![0; knots.len()];
    knots.iter().zip(first..).for_each(|(knot, rank)| ranks[knot.1 as usize] = rank);
    places[start..].iter_mut().for_each(|place| *place = ranks[*place as usize]);
    Some(knots.into_iter().map(|knot| knot.0).collect())
}

/// Supports below `x` add `weight * support` to a line, and those above add `weight * x`.
#[inline(always)]
fn draw<S: Simd>(
    simd: S,
    columns: &[(usize, Vec<f32>)],
    places: &[u32],
    weights: &[[f32; GROUP]],
    lines: &mut [Lines],
) {
    for ((first, knots), places) in columns.iter().zip(places.chunks(weights.len().max(1))) {
        // The slopes first hold the weight at each knot.
        for (&place, weights) in places.iter().zip(weights) {
            let sums = lines[place as usize].slopes.chunks_exact_mut(8);
            for (sums, weights) in sums.zip(weights.chunks_exact(8)) {
                (f32x8::from_slice(simd, sums) + f32x8::from_slice(simd, weights))
                    .store_slice(sums);
            }
        }
        let lines = &mut lines[*first..=first + knots.len()];
        let mut below = [0.0; GROUP];
        for (line, knot) in lines[1..].iter_mut().zip(knots) {
            below.iter_mut().zip(&line.slopes).for_each(|(sum, weight)| *sum += weight * knot);
            line.intercepts = below;
        }
        let mut above = [0.0; GROUP];
        for line in lines.iter_mut().rev() {
            let weights = std::mem::replace(&mut line.slopes, above);
            above.iter_mut().zip(&weights).for_each(|(sum, weight)| *sum += weight);
        }
    }
}
