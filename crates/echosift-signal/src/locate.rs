//! The position of a near source from its times of arrival, by nonlinear least squares.

type Point = [f64; 3];

/// A position, and its standard error as a distance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fix {
    /// Where the source is.
    pub position: Point,
    /// The root mean square distance from the truth that is to be expected.
    pub error: f64,
}

fn distance(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

/// The inverse of a symmetric matrix, by its cofactors.
fn inverse(m: [Point; 3]) -> [Point; 3] {
    let cofactor = |i: usize, j: usize| {
        let ([a, b], [c, d]) = ([(i + 1) % 3, (i + 2) % 3], [(j + 1) % 3, (j + 2) % 3]);
        m[a][c] * m[b][d] - m[a][d] * m[b][c]
    };
    let determinant: f64 = (0..3).map(|j| m[0][j] * cofactor(0, j)).sum();
    std::array::from_fn(|i| std::array::from_fn(|j| cofactor(i, j) / determinant))
}

/// The sum of squared residuals at a point, `J^T J` and `J^T r`. The unknown time of emission is taken
/// out by centring both.
fn normal_equations(arrivals: &[(Point, f64)], at: Point) -> (f64, [Point; 3], Point) {
    let row = |&(place, path): &(Point, f64)| {
        let range = distance(at, place).max(1e-9);
        let [x, y, z] = [0, 1, 2].map(|axis| (at[axis] - place[axis]) / range);
        [x, y, z, path - range]
    };
    let rows: Vec<[f64; 4]> = arrivals.iter().map(row).collect();
    let means =
        [0, 1, 2, 3].map(|i| rows.iter().map(|row| row[i]).sum::<f64>() / rows.len() as f64);
    let product = |i: usize, j: usize| {
        rows.iter().map(|row| (row[i] - means[i]) * (row[j] - means[j])).sum::<f64>()
    };
    (
        product(3, 3),
        [0, 1, 2].map(|i| [0, 1, 2].map(|j| product(i, j))),
        [0, 1, 2].map(|i| product(i, 3)),
    )
}

/// The method of Levenberg and Marquardt. Returns the sum of squares and the point.
fn descend(arrivals: &[(Point, f64)], mut at: Point) -> (f64, Point) {
    let (mut here, mut damping) = (normal_equations(arrivals, at), 0.1);
    for _ in 0..60 {
        let mut matrix = here.1;
        (0..3).for_each(|axis| matrix[axis][axis] += damping);
        let steps = inverse(matrix).map(|row| (0..3).map(|j| row[j] * here.2[j]).sum::<f64>());
        let next = [0, 1, 2].map(|axis| at[axis] + steps[axis]);
        let there = normal_equations(arrivals, next);
        if there.0 < here.0 {
            (at, here, damping) = (next, there, damping / 4.0);
        } else {
            damping *= 8.0;
        }
    }
    (here.0, at)
}

/// Locates a source from each hydrophone's position and the length of the path to it, less any common
/// length. `precision` is the least standard error of a path.
///
/// There is no fix if its error would be half the distance to the hydrophones or more: as with fewer than
/// four, a line of them, or a far source. A level array hears above and below alike, and the fix is above.
pub fn locate(arrivals: &[(Point, f64)], precision: f64) -> Option<Fix> {
    let spare = arrivals.len().checked_sub(4)?;
    let centre = [0, 1, 2]
        .map(|axis| arrivals.iter().map(|it| it.0[axis]).sum::<f64>() / arrivals.len() as f64);
    let radius = arrivals.iter().map(|it| distance(it.0, centre)).fold(0.0, f64::max);
    let is_level = arrivals.iter().all(|it| (it.0[2] - centre[2]).abs() <= 1e-3 * radius);
    let starts = [0.3, 1.5].into_iter().flat_map(|reach| {
        let side =
            move |corner: usize, axis: usize| if corner >> axis & 1 == 1 { reach } else { -reach };
        (0..8).map(move |corner| [0, 1, 2].map(|axis| centre[axis] + radius * side(corner, axis)))
    });
    let solve = |start| {
        let (squares, [x, y, z]) = descend(arrivals, start);
        (squares, [x, y, if is_level { centre[2] + (z - centre[2]).abs() } else { z }])
    };
    let solutions: Vec<(f64, Point)> = starts.map(solve).collect();
    let &(least, position) = solutions.iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
    let variance = (least / spare.max(1) as f64).max(precision * precision);

    // In the plane of a level array, height changes no path to first order. So the error is taken at
    // the least height that would show.
    let (mut probe, range) = (position, distance(position, centre).max(radius));
    if is_level {
        probe[2] = probe[2].max(centre[2] + (2.0 * range * variance.sqrt()).sqrt());
    }
    let mut matrix = normal_equations(arrivals, probe).1;
    (0..3).for_each(|axis| matrix[axis][axis] += variance / (range * range));
    let covariance = inverse(matrix);
    let local = (variance * (0..3).map(|axis| covariance[axis][axis]).sum::<f64>()).sqrt();
    // Another position that fits about as well is part of the error.
    let rivals = solutions.iter().filter(|it| it.0 < least + variance);
    let error = rivals.map(|it| distance(it.1, position)).fold(local, f64::max);
    (local.is_finite() && error < range / 2.0).then_some(Fix { position, error })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_geometry_that_fixes_a_position_gives_one() {
        let solid = [
            [-1.0, -1.0, -0.7],
            [-1.0, -1.0, 0.5],
            [1.0, -1.0, -0.7],
            [0.0; 3],
            [-1.0, 1.0, -0.7],
            [1.0, 1.0, 0.7],
        ];
        let (level, line) = (
            solid.map(|[x, y, z]| [x + z, y, 0.0]),
            solid.map(|[x, y, z]| [x + 2.0 * y + z, 0.0, 0.0]),
        );
        let fix = |places: &[Point], source: Point| {
            let arrivals: Vec<_> =
                places.iter().map(|&place| (place, distance(place, source) + 7.0)).collect();
            locate(&arrivals, 0.003)
        };
        for places in [solid, level] {
            let Fix { position, error } = fix(&places, [0.4, -1.3, 0.6]).unwrap();
            assert!(
                distance(position, [0.4, -1.3, 0.6]) < 1e-4 && (0.003..0.1).contains(&error),
                "{error}"
            );
        }
        assert_eq!(fix(&solid, [300.0, 200.0, 0.0]), None);
        assert_eq!(fix(&line, [0.4, -1.3, 0.6]), None);
        assert_eq!(fix(&solid[..3], [0.4, -1.3, 0.6]), None);
    }
}
