//! The fixed-interval smoother of a position whose acceleration is white noise.

/// The positions that minimise `sum(w (x - z)^2) + sum(second differences of x ^ 2) / variance`, for
/// measurements `(z, w)`. That is what the Rauch-Tung-Striebel smoother gives. Weights must be above 0.
pub(super) fn smooth(measured: &[(f64, f64)], variance: f64) -> Vec<f64> {
    let count = measured.len();
    // The normal equations have five diagonals and are symmetric: each row holds its upper three.
    let mut rows: Vec<[f64; 3]> = measured.iter().map(|it| [it.1, 0.0, 0.0]).collect();
    let mut values: Vec<f64> =
        measured.iter().map(|(position, weight)| position * weight).collect();
    let second = [1.0, -2.0, 1.0];
    for first in 0..count.saturating_sub(2) {
        for (i, j) in (0..3).flat_map(|i| (i..3).map(move |j| (i, j))) {
            rows[first + i][j - i] += second[i] * second[j] / variance;
        }
    }
    for at in 0..count {
        let row = rows[at];
        for below in 1..3.min(count - at) {
            (below..3).for_each(|j| rows[at + below][j - below] -= row[below] / row[0] * row[j]);
            values[at + below] -= row[below] / row[0] * values[at];
        }
    }
    for at in (0..count).rev() {
        let known: f64 = (1..3.min(count - at)).map(|j| rows[at][j] * values[at + j]).sum();
        values[at] = (values[at] - known) / rows[at][0];
    }
    values
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_straight_line_is_kept_and_carried_through_a_gap() {
        let measure =
            |at: i32| if (4..8).contains(&at) { (50.0, 1e-9) } else { (f64::from(at) * 0.7, 3.0) };
        let smoothed = super::smooth(&Vec::from_iter((0..12).map(measure)), 0.1);
        assert!(smoothed.iter().zip(0..).all(|(x, at)| (x - f64::from(at) * 0.7).abs() < 1e-5));
    }
}
