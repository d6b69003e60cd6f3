//! Ridge regression that also gives what each group of rows would have scored, had it been left
//! out. That is grouped cross-validation in closed form, for the price of one fit.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};

/// What is regressed, a row for each point.
pub struct Problem<'a> {
    pub targets: Array2<f64>,
    /// How much each row's error counts. All are positive.
    pub weights: Array1<f64>,
    pub groups: &'a [usize],
}

/// A fit.
pub struct Solution {
    /// A row for each column of the design, and a column for each target.
    pub coefficients: Array2<f64>,
    /// Each row's prediction by a fit to the other groups.
    pub held_out: Array2<f64>,
}

impl Problem<'_> {
    /// Minimises `sum_i w_i |y_i - x_i B|^2 + trace(B' P B)`, for a positive definite penalty `P`.
    ///
    /// With `H` the hat matrix and `r` the residuals, a group's held-out residuals are
    /// `(I - H_gg)^-1 r_g`.
    pub fn solve(&self, mut design: Array2<f64>, penalty: Array2<f64>) -> Solution {
        let roots = self.weights.mapv(f64::sqrt).insert_axis(Axis(1));
        design *= &roots;
        let targets = &self.targets * &roots;
        let whitener = inverse_factor(design.t().dot(&design) + penalty);
        // H is `white white'`.
        let white = design.dot(&whitener.t());
        let projected = white.t().dot(&targets);
        let residuals = targets - white.dot(&projected);
        let held_out = self.hold_out(|rows| {
            let (white, residuals) = (white.select(Axis(0), rows), residuals.select(Axis(0), rows));
            let widened = if white.nrows() <= white.ncols() {
                divide(Array2::eye(white.nrows()) - white.dot(&white.t()), &residuals)
            } else {
                // The same by Woodbury's identity, with a smaller matrix to invert.
                let inner = Array2::eye(white.ncols()) - white.t().dot(&white);
                white.dot(&divide(inner, &white.t().dot(&residuals))) + residuals
            };
            widened / roots.select(Axis(0), rows)
        });
        Solution { coefficients: whitener.t().dot(&projected), held_out }
    }

    /// What [`solve`](Self::solve) gives for the design `K` and the penalty `ridge K`, in a fifth
    /// of the time: `B = G Y` with `G = (K + ridge / w)^-1`, and held-out residuals `G_gg^-1 B_g`.
    pub fn solve_kernel(&self, mut kernel: Array2<f64>, ridge: f64) -> Solution {
        kernel.diag_mut().zip_mut_with(&self.weights, |value, weight| *value += ridge / weight);
        let factor = inverse_factor(kernel).reversed_axes().as_standard_layout().into_owned();
        let coefficients = factor.dot(&factor.t().dot(&self.targets));
        let held_out = self.hold_out(|rows| {
            let factor = factor.select(Axis(0), rows);
            divide(factor.dot(&factor.t()), &coefficients.select(Axis(0), rows))
        });
        Solution { coefficients, held_out }
    }

    /// The targets less the held-out residuals of each group's rows.
    fn hold_out(&self, residuals: impl Fn(&[usize]) -> Array2<f64>) -> Array2<f64> {
        let mut held_out = self.targets.clone();
        for rows in members(self.groups.iter().copied()) {
            for (&row, residual) in rows.iter().zip(residuals(&rows).rows()) {
                held_out.row_mut(row).scaled_add(-1.0, &residual);
            }
        }
        held_out
    }
}

/// The places at which each key is found, in the order of the keys.
pub fn members<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<Vec<usize>> {
    let mut members = BTreeMap::<K, Vec<usize>>::new();
    keys.enumerate().for_each(|(place, key)| members.entry(key).or_default().push(place));
    members.into_values().collect()
}

/// `matrix^-1 right`, for a positive definite matrix.
fn divide(matrix: Array2<f64>, right: &Array2<f64>) -> Array2<f64> {
    let factor = inverse_factor(matrix);
    factor.t().dot(&factor.dot(right))
}

/// `L^-1`, where `L` is the lower triangular Cholesky factor: `matrix = L L'`.
fn inverse_factor(mut matrix: Array2<f64>) -> Array2<f64> {
    invert_in_place(matrix.view_mut());
    matrix
}

/// Works by halves, so that nearly all the arithmetic is in matrix products.
fn invert_in_place(mut matrix: ArrayViewMut2<'_, f64>) {
    if matrix.nrows() <= 1 {
        // Rounding can take a pivot that is nearly zero below it.
        matrix.mapv_inplace(|pivot| pivot.max(1e-12).sqrt().recip());
        return;
    }
    let half = matrix.nrows() / 2;
    let (mut first, mut above, mut below, mut second) = matrix.multi_slice_mut((
        s![..half, ..half],
        s![..half, half..],
        s![half.., ..half],
        s![half.., half..],
    ));
    invert_in_place(first.view_mut());
    let lower = below.dot(&first.t());
    subtract_product(lower.view(), lower.t(), 1.0, &mut second);
    invert_in_place(second.view_mut());
    subtract_product(second.view(), lower.dot(&first).view(), 0.0, &mut below);
    above.fill(0.0);
}

/// `target = kept target - left right`.
fn subtract_product(
    left: ArrayView2<'_, f64>,
    right: ArrayView2<'_, f64>,
    kept: f64,
    target: &mut ArrayViewMut2<'_, f64>,
) {
    ndarray::linalg::general_mat_mul(-1.0, &left, &right, kept, target);
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn random(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(seed);
        Array2::from_shape_simple_fn((rows, columns), || random.random_range(-1.0..1.0))
    }

    fn problem(groups: &[usize]) -> Problem<'_> {
        let weights = random(groups.len(), 1, 2).remove_axis(Axis(1)) + 1.5;
        Problem { targets: random(groups.len(), 3, 1), weights, groups }
    }

    fn assert_close(left: &Array2<f64>, right: &Array2<f64>) {
        assert!((left - right).iter().all(|gap| gap.abs() < 1e-7), "{left} is not {right}");
    }

    #[test]
    fn the_gradient_vanishes_and_held_out_rows_equal_refits() {
        // Group 0 has more rows than the design has columns, and the others have fewer.
        let groups: Vec<_> = (0..31).map(|row| if row % 2 == 0 { 0 } else { row % 5 }).collect();
        let (problem, design) = (problem(&groups), random(31, 7, 0));
        let solution = problem.solve(design.clone(), 0.3 * Array2::eye(7));
        let errors = &problem.targets - design.dot(&solution.coefficients);
        let pull = design.t().dot(&(errors * problem.weights.view().insert_axis(Axis(1))));
        assert_close(&pull, &(0.3 * &solution.coefficients));

        for rows in members(groups.iter()) {
            let others: Vec<_> = (0..31).filter(|row| !rows.contains(row)).collect();
            let rest = Problem {
                targets: problem.targets.select(Axis(0), &others),
                weights: problem.weights.select(Axis(0), &others),
                groups: &others.iter().map(|&row| groups[row]).collect::<Vec<_>>(),
            };
            let refit = rest.solve(design.select(Axis(0), &others), 0.3 * Array2::eye(7));
            let expected = design.select(Axis(0), &rows).dot(&refit.coefficients);
            assert_close(&solution.held_out.select(Axis(0), &rows), &expected);
        }
    }

    #[test]
    fn the_kernel_form_equals_the_general_one() {
        let groups: Vec<_> = (0..20).map(|row| row % 6).collect();
        let points = random(20, 40, 3);
        let kernel = points.dot(&points.t());
        let general = problem(&groups).solve(kernel.clone(), 0.5 * &kernel);
        let quick = problem(&groups).solve_kernel(kernel, 0.5);
        assert_close(&quick.coefficients, &general.coefficients);
        assert_close(&quick.held_out, &general.held_out);
    }
}
