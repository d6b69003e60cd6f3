use echosift_learn::Knn;
use echosift_simd::squared_distance;

use crate::{WIDTH, assert_close, scikit_learn, uniform};

#[test]
fn votes_agree_with_scikit_learn() {
    for k in [1, 3, 10] {
        let knn = Knn::fit(&scikit_learn("points"), WIDTH, &scikit_learn("labels"), k);
        assert_close(
            &knn.scores(&scikit_learn("queries")),
            &scikit_learn(&format!("knn {k}")),
            1e-4,
        );
    }
}

#[test]
fn neighbours_are_those_of_a_full_sort() {
    let shapes: [fn(usize, f32) -> f32; 7] = [
        |_, value| value,
        |_, value| (value * 3.0).floor(),
        |_, value| 1e4 + value,
        |index, value| if index % 97 == 0 { 1e6 * value } else { 1e-3 * value },
        |_, _| 0.0,
        |_, value| (value * 2.0).floor(),
        |_, value| (value - 0.5).recip(),
    ];
    for (width, count, k) in [
        (1, 3, 9),
        (2, 17, 17),
        (13, 500, 1),
        (128, 300, 10),
        (5, 400, 70),
        (3, 2100, 7),
        (2, 2300, 2200),
        (301, 150, 4),
    ] {
        for shape in shapes {
            let draw = |count: usize, seed| -> Vec<f32> {
                uniform(count * width, seed)
                    .into_iter()
                    .enumerate()
                    .map(|(index, value)| shape(index, value))
                    .collect()
            };
            let (points, queries) = (draw(count, 1), draw(37, 2));
            let knn = Knn::fit(&points, width, &vec![0; count], k);
            let nearest = knn.nearest(&queries);
            assert_eq!(nearest.len(), 37 * k.min(count));
            for (query, nearest) in queries.chunks(width).zip(nearest.chunks(k.min(count))) {
                let distance =
                    |point: usize| squared_distance(query, &points[point * width..][..width]);
                let mut order: Vec<_> = (0..count).collect();
                order.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
                // Whole numbers have exact distances, so their ties are real. Others may round apart.
                let exact = points.iter().all(|value| value.fract() == 0.0 && value.abs() < 9.0);
                for (&found, wanted) in nearest.iter().zip(order) {
                    let is_close =
                        (distance(found) - distance(wanted)).abs() <= 1e-5 * distance(wanted);
                    assert!(found == wanted || !exact && is_close, "{found} for {wanted}");
                }
            }
        }
    }
}
