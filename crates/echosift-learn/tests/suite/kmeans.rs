use echosift_learn::{KMeans, KMeansOptions, Scaler};
use echosift_simd::squared_distance;

use crate::{WIDTH, assert_close, scikit_learn, uniform};

fn options(centres: usize) -> KMeansOptions {
    KMeansOptions { centres, iterations: 10, seed: 1 }
}

#[test]
fn iterations_agree_with_scikit_learn() {
    let points: Vec<f32> = scikit_learn("points");
    let mut model = KMeans::from_centres(points[..9 * WIDTH].to_vec(), WIDTH);
    (0..3).for_each(|_| _ = model.iterate(&points));
    assert_close(model.centres(), &scikit_learn("centres"), 1e-4);
}

#[test]
fn each_point_gets_its_nearest_centre_even_far_from_zero() {
    for (width, centres, count) in [(1, 2, 5), (13, 25, 333), (40, 6, 4200)] {
        let points: Vec<_> = uniform(count * width, 2).iter().map(|value| value + 1000.0).collect();
        let model = KMeans::fit(&points, width, options(centres));
        assert_eq!(model.len(), centres);
        for (point, nearest) in points.chunks(width).zip(model.assign(&points)) {
            let distances: Vec<_> = model
                .centres()
                .chunks(width)
                .map(|centre| squared_distance(point, centre))
                .collect();
            assert!(
                distances.iter().all(|distance| distances[nearest as usize] <= distance + 1e-5)
            );
        }
    }
}

#[test]
fn few_distinct_points_become_the_centres() {
    let mut points = vec![5.0; 20_000];
    (points[7], points[19_000]) = (1.0, 9.0);
    let mut centres = KMeans::fit(&points, 1, options(8)).centres().to_vec();
    centres.sort_by(f32::total_cmp);
    assert_eq!(centres, [1.0, 5.0, 9.0]);
    assert_eq!(KMeans::fit(&[3.0, 4.0], 2, options(usize::MAX)).centres(), [3.0, 4.0]);
}

#[test]
fn threads_do_not_change_the_centres() {
    let points = uniform(30_000 * 3, 3);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| KMeans::fit(&points, 3, options(10)))
    });
    assert_eq!(one, three);
}

#[test]
fn scaling_standardises_and_leaves_a_constant_column_at_zero() {
    let mut points = [1.0, 0.1, 5.0, 0.1];
    Scaler::fit(&points, 2).apply(&mut points);
    assert_eq!(points, [-1.0, 0.0, 1.0, 0.0]);
}
