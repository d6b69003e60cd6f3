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
fn neighbours_are_exactly_those_of_a_full_sort() {
    let shapes: [fn(usize, f32) -> f32; 9] = [
        |_, value| value,
        |_, value| (value * 3.0).floor(),
        |_, value| 1e4 + value,
        |index, value| if index % 97 == 0 { 1e6 * value } else { 1e-3 * value },
        |_, _| 0.0,
        |_, value| (value * 2.0).floor(),
        |_, value| (value - 0.5).recip(),
        |_, value| 1e-21 * value,
        |_, value| 1e19 * value,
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
            let expected = queries.chunks(width).flat_map(|query| {
                let distance =
                    |point: usize| squared_distance(query, &points[point * width..][..width]);
                let mut order: Vec<_> = (0..count).collect();
                order.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
                order.into_iter().take(k)
            });
            let knn = Knn::fit(&points, width, &vec![0; count], k);
            assert_eq!(knn.nearest(&queries), expected.collect::<Vec<_>>());
        }
    }
}
