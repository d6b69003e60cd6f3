//! Sequential minimal optimisation of a two-class machine, with a point in each vector lane.
//!
//! With `w[t]` the signed weight of point `t` and `y[t]` its side (1 or -1), the dual problem is to
//! maximise `sum(y w) - w'Kw / 2` where `sum(w) = 0` and `0 <= y[t] w[t] <= cost`. Its gradient is
//! `y - Kw`. Each step moves weight to the point of highest gradient that can take more, from the
//! point that promises the largest gain (the second-order rule of Fan, Chen and Lin, as in LIBSVM).

use echosift_simd::prelude::*;

pub const LANES: usize = 8;
/// The solution is reached when no weight can move up a gradient steeper than this.
const TOLERANCE: f32 = 1e-3;
/// The curvature that is assumed between two identical points.
const LEAST_CURVATURE: f32 = 1e-12;
/// Only an absurd cost needs more steps than this; the weights are then used as they stand.
const MOST_STEPS: usize = 2_000_000;

/// The source of `K`.
pub trait Rows {
    /// Two rows, each padded to whole vectors.
    fn pair(&mut self, first: usize, second: usize) -> [&[f32]; 2];
}

/// The weights and the bias. The first `positives` points are of side 1 and have the first cost.
pub fn solve(
    rows: &mut dyn Rows,
    mut diagonal: Vec<f32>,
    positives: usize,
    costs: [f64; 2],
) -> (Vec<f64>, f32) {
    let (count, padded) = (diagonal.len(), diagonal.len().next_multiple_of(LANES));
    diagonal.resize(padded, 0.0);
    let mut state = State {
        positives,
        costs,
        diagonal,
        weights: vec![0.0; count],
        gradients: (0..padded).map(|point| if point < positives { 1.0 } else { -1.0 }).collect(),
        full: vec![f32::INFINITY; padded],
        drained: vec![f32::INFINITY; padded],
    };
    (0..count).for_each(|point| state.set_weight(point, 0.0));
    dispatch!(Level::new(), simd => optimise(simd, &mut state, rows));
    let bias = state.bias();
    (state.weights, bias)
}

struct State {
    positives: usize,
    costs: [f64; 2],
    diagonal: Vec<f32>,
    weights: Vec<f64>,
    gradients: Vec<f32>,
    /// Infinite where a weight cannot rise, else 0: subtracting it takes a point out of a search.
    full: Vec<f32>,
    /// Infinite where a weight cannot fall, else 0.
    drained: Vec<f32>,
}

#[simd]
fn optimise<S: Simd>(simd: S, state: &mut State, rows: &mut dyn Rows) {
    // At the start every positive point has the highest gradient.
    let mut taker = 0;
    for _ in 0..MOST_STEPS.max(100 * state.weights.len()) {
        let Some(giver) = state.best_giver(simd, taker, rows.pair(taker, taker)[0]) else { return };
        let pair = rows.pair(taker, giver);
        let curvature = state.diagonal[taker] + state.diagonal[giver] - 2.0 * pair[0][giver];
        let ideal =
            (state.gradients[taker] - state.gradients[giver]) / curvature.max(LEAST_CURVATURE);
        let (most, least) = (state.bounds(taker).1, state.bounds(giver).0);
        let (room, stock) = (most - state.weights[taker], state.weights[giver] - least);
        let step = f64::from(ideal).min(room).min(stock);
        state.set_weight(taker, if step == room { most } else { state.weights[taker] + step });
        state.set_weight(giver, if step == stock { least } else { state.weights[giver] - step });
        let Some(next) = state.update_gradients(simd, step as f32, pair) else { return };
        taker = next;
    }
}

impl State {
    fn bounds(&self, point: usize) -> (f64, f64) {
        if point < self.positives { (0.0, self.costs[0]) } else { (-self.costs[1], 0.0) }
    }

    fn set_weight(&mut self, point: usize, weight: f64) {
        let (least, most) = self.bounds(point);
        self.weights[point] = weight;
        self.full[point] = if weight >= most { f32::INFINITY } else { 0.0 };
        self.drained[point] = if weight <= least { f32::INFINITY } else { 0.0 };
    }

    /// The point whose weight gains most by moving to `taker`, unless the solution is reached.
    #[inline(always)]
    fn best_giver<S: Simd>(&self, simd: S, taker: usize, row: &[f32]) -> Option<usize> {
        let top = f32x8::splat(simd, self.gradients[taker]);
        let (own, mut steepest, mut best) =
            (self.diagonal[taker], f32x8::splat(simd, 0.0), Best::above(simd, 0.0));
        let points = vectors(&self.gradients).zip(vectors(&self.drained));
        for ((gradient, drained), (diagonal, kernel)) in
            points.zip(vectors(&self.diagonal).zip(vectors(row)))
        {
            let slope =
                (top - f32x8::from_slice(simd, gradient) - f32x8::from_slice(simd, drained))
                    .max(0.0);
            let curvature = f32x8::from_slice(simd, kernel)
                .mul_add(-2.0, f32x8::from_slice(simd, diagonal) + own);
            steepest = steepest.max(slope);
            best.see(slope * slope / curvature.max(LEAST_CURVATURE));
        }
        best.point(0.0).filter(|_| steepest.reduce_max() >= TOLERANCE)
    }

    /// Accounts for a step between the points of two rows, and finds the next point to take weight.
    #[inline(always)]
    fn update_gradients<S: Simd>(
        &mut self,
        simd: S,
        step: f32,
        rows: [&[f32]; 2],
    ) -> Option<usize> {
        let mut best = Best::above(simd, f32::NEG_INFINITY);
        let points = self.gradients.chunks_exact_mut(LANES).zip(vectors(&self.full));
        for ((gradient, full), (taker, giver)) in points.zip(vectors(rows[0]).zip(vectors(rows[1])))
        {
            let change = f32x8::from_slice(simd, giver) - f32x8::from_slice(simd, taker);
            let updated = change.mul_add(step, f32x8::from_slice(simd, gradient));
            updated.store_slice(gradient);
            best.see(updated - f32x8::from_slice(simd, full));
        }
        best.point(f32::NEG_INFINITY)
    }

    /// The gradient that all weights off their bounds share. If there are none, the middle of the
    /// range that the others leave for it.
    fn bias(&self) -> f32 {
        let (mut sum, mut free, mut low, mut high) = (0.0, 0.0, f32::NEG_INFINITY, f32::INFINITY);
        for (point, &gradient) in self.gradients[..self.weights.len()].iter().enumerate() {
            match (self.full[point] > 0.0, self.drained[point] > 0.0) {
                (false, false) => (sum, free) = (sum + f64::from(gradient), free + 1.0),
                (false, true) => low = low.max(gradient),
                (true, _) => high = high.min(gradient),
            }
        }
        if free > 0.0 { (sum / free) as f32 } else { (low + high) / 2.0 }
    }
}

fn vectors(values: &[f32]) -> std::slice::ChunksExact<'_, f32> {
    values.chunks_exact(LANES)
}

/// The search for the highest of a run of vectors.
struct Best<S: Simd> {
    values: f32x8<S>,
    /// The vector in which each lane met its highest value.
    places: u32x8<S>,
    next: u32x8<S>,
}

impl<S: Simd> Best<S> {
    #[inline(always)]
    fn above(simd: S, floor: f32) -> Self {
        let zeros = u32x8::splat(simd, 0);
        Self { values: f32x8::splat(simd, floor), places: zeros, next: zeros }
    }

    #[inline(always)]
    fn see(&mut self, values: f32x8<S>) {
        self.places = values.simd_gt(self.values).select(self.next, self.places);
        self.values = self.values.max(values);
        self.next += 1;
    }

    /// Where the highest value is, if any was above the floor.
    #[inline(always)]
    fn point(&self, floor: f32) -> Option<usize> {
        let highest = self.values.reduce_max();
        let lane = self.values.simd_eq(highest).to_bitmask().trailing_zeros() as usize % LANES;
        (highest > floor).then_some(self.places[lane] as usize * LANES + lane)
    }
}
