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
