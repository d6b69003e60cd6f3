use echosift_learn::{Boundary, Committee, Item, argmax};

use crate::uniform;

const WIDTH: usize = 40;
const VIEWS: [std::ops::Range<usize>; 2] = [0..20, 20..40];

/// Noise, in which `mark` changes each point given its class. Each point is a group of its own.
fn points(
    count: usize,
    classes: usize,
    seed: u64,
    mark: impl Fn(usize, &mut [f32]),
) -> (Vec<f32>, Vec<Item>) {
    let mut points = uniform(count * WIDTH, seed);
    points.chunks_mut(WIDTH).enumerate().for_each(|(index, point)| mark(index % classes, point));
    (
        points,
        (0..count)
            .map(|index| Item { class: index % classes, clip: index, group: index })
            .collect(),
    )
}

/// Raises five columns of the first view.
fn raised(by: f32) -> impl Fn(usize, &mut [f32]) {
    move |class, point| point[5 * class..][..5].iter_mut().for_each(|value| *value += by)
}

fn fit((points, items): &(Vec<f32>, Vec<Item>), boundary: Boundary) -> Committee {
    Committee::fit(points, WIDTH, &VIEWS, items, boundary)
}

/// The share that is right, the mean probability stated, and the share called unknown.
fn test(committee: &Committee, (points, items): &(Vec<f32>, Vec<Item>)) -> [f64; 3] {
    let scores = committee.scores(points);
    let mut sums = [0.0; 3];
    for (row, item) in scores.chunks(scores.len() / items.len()).zip(items) {
        let (probabilities, unknown) = committee.judge(row);
        let best = argmax(&probabilities);
        let figures = [f64::from(best == item.class), probabilities[best], f64::from(unknown)];
        sums = std::array::from_fn(|index| sums[index] + figures[index] / items.len() as f64);
    }
    sums
}

#[test]
fn the_telling_view_gets_the_vote_and_the_probabilities_come_true() {
    for boundary in [Boundary::Linear, Boundary::Radial] {
        let committee = fit(&points(300, 3, 0, raised(0.25)), boundary);
        assert!(committee.findings.shares[0] > 0.75, "{:?}", committee.findings);
        let [right, stated, unknown] = test(&committee, &points(1500, 3, 1, raised(0.25)));
        assert!(
            right > 0.7 && (right - stated).abs() < 0.05 && unknown < 0.1,
            "{right} {stated} {unknown}"
        );
    }
}

#[test]
fn a_class_that_was_never_seen_is_unknown() {
    let committee = fit(&points(90, 3, 0, raised(1.0)), Boundary::Radial);
    assert!(test(&committee, &points(300, 3, 1, raised(1.0)))[2] < 0.1);
    assert!(test(&committee, &points(300, 1, 2, |_, point| raised(1.0)(3, point)))[2] > 0.9);
}

#[test]
fn only_the_radial_boundary_learns_a_class_of_two_forms() {
    let forms = |class: usize, point: &mut [f32]| {
        let side = if point[39] > 0.5 { 1.0 } else { -1.0 };
        raised(side)(class, point);
    };
    let right =
        |boundary| test(&fit(&points(120, 2, 0, forms), boundary), &points(400, 2, 1, forms))[0];
    assert!(right(Boundary::Radial) > 0.95 && right(Boundary::Linear) < 0.7);
}

#[test]
fn which_values_are_missing_teaches_nothing() {
    // The whole second view, or a third of it.
    for first in [20, 33] {
        let lacking = |which| {
            move |class, point: &mut [f32]| {
                raised(0.4)(class, point);
                point[if class == which { first } else { WIDTH }..].fill(f32::NAN);
            }
        };
        let committee = fit(&points(200, 2, 0, lacking(0)), Boundary::Radial);
        let [own, swapped] =
            [0, 1].map(|which| test(&committee, &points(400, 2, 1, lacking(which)))[0]);
        assert!(own > 0.9 && own == swapped, "{own} {swapped}");
    }
}

#[test]
fn pieces_of_one_group_do_not_vouch_for_each_other() {
    // Thirty random points of random class, five copies of each.
    let (distinct, _) = points(30, 2, 0, |_, _| {});
    let copies: Vec<_> = distinct.chunks(WIDTH).flat_map(|point| point.repeat(5)).collect();
    let accuracy = |size: usize| {
        let items =
            (0..150).map(|index| Item { class: index / 5 % 2, clip: index, group: index / size });
        fit(&(copies.clone(), items.collect()), Boundary::Radial).findings.accuracy.unwrap()
    };
    assert!(accuracy(5) < 0.75 && accuracy(1) == 1.0);
}

#[test]
fn the_smallest_and_the_largest_sets_work() {
    let fresh = points(200, 2, 1, raised(2.0));
    let pair = fit(&points(2, 2, 0, raised(2.0)), Boundary::Radial);
    assert_eq!(pair.findings.accuracy, None);
    assert!(test(&pair, &fresh)[0] > 0.9);

    let (values, mut items) = points(20, 2, 0, raised(2.0));
    items.iter_mut().for_each(|item| item.group = 0);
    let blocks = fit(&(values, items), Boundary::Linear);
    assert_eq!((&blocks.findings.blocked[..], blocks.findings.accuracy), (&[0, 1][..], Some(1.0)));

    // More points than an expert keeps.
    let (values, items) = points(1100, 2, 0, raised(2.0));
    let many = Committee::fit(&values, WIDTH, &VIEWS[..1], &items, Boundary::Radial);
    assert!(test(&many, &fresh)[0] > 0.999);

    let constant = fit(&points(10, 2, 0, |_, point| point.fill(1.0)), Boundary::Radial);
    assert!((test(&constant, &fresh)[1] - 0.5).abs() < 1e-6);
}
