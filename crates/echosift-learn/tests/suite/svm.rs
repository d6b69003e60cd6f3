use echosift_learn::{Kernel, Multiclass, Svm, SvmOptions, argmax};

use crate::{WIDTH, assert_close, scikit_learn, uniform};

const KERNELS: [(&str, Kernel); 3] = [
    ("intersection", Kernel::Intersection),
    ("rbf", Kernel::Rbf { gamma: 0.5 }),
    ("linear", Kernel::Linear),
];

#[test]
fn scores_and_decisions_agree_with_scikit_learn() {
    let (points, labels, queries) =
        (scikit_learn("points"), scikit_learn("labels"), scikit_learn("queries"));
    for (name, kernel) in KERNELS {
        for (weights, balanced) in [("plain", false), ("balanced", true)] {
            for (against, multiclass) in
                [("one", Multiclass::OneAgainstOne), ("all", Multiclass::OneAgainstAll)]
            {
                let svm = Svm::fit(
                    &points,
                    WIDTH,
                    &labels,
                    SvmOptions { kernel, cost: 3.0, multiclass, balanced },
                );
                let (ours, theirs) =
                    (svm.scores(&queries), scikit_learn(&format!("{name} {weights} {against}")));
                assert_close(&ours, &theirs, 0.01);
                assert!(ours.chunks(4).map(argmax).eq(theirs.chunks(4).map(argmax)));
            }
        }
    }
}

#[test]
fn intersection_decisions_are_the_weighted_sums_of_minima() {
    let shapes: [fn(f32) -> f32; 3] = [
        |value| (40.0 * value.powi(4)).floor() / 70.0,
        |value| (4.0 * value).floor() - 2.0,
        |value| value,
    ];
    let (width, labels) = (70, (0..96).map(|point| point % 8).collect::<Vec<_>>());
    let options = SvmOptions {
        kernel: Kernel::Intersection,
        cost: 1.0,
        multiclass: Multiclass::OneAgainstOne,
        balanced: false,
    };
    for shape in shapes {
        let draw = |count, seed| -> Vec<_> {
            uniform(count * width, seed).into_iter().map(shape).collect()
        };
        let (svm, queries) = (Svm::fit(&draw(96, 1), width, &labels, options), draw(9, 2));
        let stored = serde_json::to_value(&svm).unwrap();
        let number = |value: &serde_json::Value| value.as_f64().unwrap();
        let mut expected = Vec::new();
        for query in queries.chunks(width) {
            for machine in stored["machines"].as_array().unwrap() {
                let terms = machine["weights"].as_array().unwrap().iter().map(|pair| {
                    let support = &stored["supports"].as_array().unwrap()
                        [number(&pair[0]) as usize * width..];
                    let minima = query.iter().zip(support).map(|(&a, b)| number(b).min(a.into()));
                    number(&pair[1]) * minima.sum::<f64>()
                });
                expected.push((terms.sum::<f64>() + number(&machine["bias"])) as f32);
            }
        }
        assert_close(&svm.decisions(&queries), &expected, 1e-4);
    }
}

#[test]
fn identical_points_in_two_classes_give_finite_scores() {
    for (_, kernel) in KERNELS {
        let options = SvmOptions {
            kernel,
            cost: 10.0,
            multiclass: Multiclass::OneAgainstOne,
            balanced: true,
        };
        let svm = Svm::fit(&[0.0; 6], 2, &[0, 1, 1], options);
        assert!(svm.scores(&[0.0, 0.0, 1.0, 1.0]).iter().all(|score| score.is_finite()));
    }
}

#[test]
fn a_stored_machine_scores_as_before() {
    let (points, labels) = (uniform(90 * 3, 1), (0..90).map(|point| point % 5).collect::<Vec<_>>());
    for (_, kernel) in KERNELS {
        let options = SvmOptions {
            kernel,
            cost: 1.0,
            multiclass: Multiclass::OneAgainstOne,
            balanced: false,
        };
        let svm = Svm::fit(&points, 3, &labels, options);
        let stored: Svm = serde_json::from_str(&serde_json::to_string(&svm).unwrap()).unwrap();
        assert_eq!(stored.decisions(&points), svm.decisions(&points));
    }
}
