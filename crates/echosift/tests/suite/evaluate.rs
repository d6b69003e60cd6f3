use std::collections::BTreeSet;

use echosift::evaluate::{EvaluateOptions, Evaluation, Split, evaluate};
use echosift::io::Output;
use echosift::recognize::{ClassifierKind, Clip, Method, TrainOptions};
use echosift::{Result, Silent, generator};
use rand::RngExt;

use crate::clips::{RATE, dataset, small, sound, tone, tones};

/// The pipeline that is best at recognising a recording that it has heard.
fn nearest(method: Method) -> TrainOptions {
    TrainOptions {
        classifier: Some(ClassifierKind::Knn),
        neighbours: 1,
        words: 64,
        ..small(method)
    }
}

fn run(clips: Vec<Clip>) -> Result<Evaluation> {
    evaluate(&dataset(clips), &[nearest(Method::Moments)], &EvaluateOptions::default(), &Silent)
}

/// Recordings that each have their own steady background, in groups of two with the same one, under
/// labels that say nothing of it.
fn meaningless(groups: u64) -> Vec<Clip<'static>> {
    let clip = |index: u64| {
        let (group, mut random) = (index / 2, generator(1, index / 2));
        let background: [f64; 3] = std::array::from_fn(|_| random.random_range(100.0..3800.0));
        let clip = Clip::memory(
            format!("clip{index}"),
            sound(RATE, 1.5, index, |_| background),
            format!("class{}", group % 4),
        );
        Clip { group: Some(format!("vessel{group}")), ..clip }
    };
    (0..2 * groups).map(clip).collect()
}

#[test]
fn meaningless_labels_score_chance_by_group_and_high_by_random_pieces() {
    let pipelines = [
        nearest(Method::Moments),
        nearest(Method::Boaw),
        TrainOptions { states: 10, jumps: 5, ..small(Method::Hmm) },
    ];
    let options = EvaluateOptions { paper_protocol: true, ..EvaluateOptions::default() };
    let first = evaluate(&dataset(meaningless(40)), &pipelines, &options, &Silent).unwrap();
    assert_eq!((first.split, first.groups, first.compared.len()), (Split::Group, 40, 2));
    for evaluation in std::iter::once(&first).chain(&first.compared) {
        let (honest, paper) = (evaluation.accuracy, evaluation.paper_protocol.unwrap());
        // Chance is 0.25, with a standard deviation of 0.07 over 40 groups.
        assert!(
            honest < 0.45 && paper.piece_accuracy > 0.75,
            "{}: {honest} and {paper:?}",
            evaluation.pipeline
        );
        assert_eq!((evaluation.pieces, paper.train_pieces, paper.test_pieces), (240, 240, 240));
    }
}

#[test]
fn a_group_that_spans_the_given_folds_does_not_leak() {
    let mut clips = meaningless(24);
    // The two recordings of each vessel stand in neighbouring folds.
    clips
        .iter_mut()
        .enumerate()
        .for_each(|(index, clip)| clip.fold = Some((index % 5).to_string()));
    let evaluation = run(clips.clone()).unwrap();
    assert!(evaluation.split == Split::Fold && evaluation.warnings[0].contains("in several folds"));
    assert!(evaluation.accuracy < 0.5, "{}", evaluation.accuracy);

    clips.iter_mut().for_each(|clip| clip.group = None);
    assert!(run(clips.clone()).unwrap().accuracy > 0.75);
    clips[3].fold = None;
    assert!(run(clips).unwrap_err().to_string().contains("clip3 has no fold"));
}

#[test]
fn the_figures_add_up_with_unequal_classes() {
    let mut clips = tones(4);
    clips.extend(
        (0..6).map(|seed| Clip::memory(format!("more{seed}"), tone(300.0, 1.0, 60 + seed), "low")),
    );
    clips.push(Clip::memory("mislabelled", tone(300.0, 1.0, 70), "high"));
    let options = TrainOptions {
        classifier: Some(ClassifierKind::Knn),
        neighbours: 5,
        noise: true,
        ..small(Method::Moments)
    };
    let evaluation =
        evaluate(&dataset(clips), &[options], &EvaluateOptions::default(), &Silent).unwrap();
    assert_eq!(evaluation.confusion, [[4, 1, 0], [0, 10, 0], [0, 0, 4]]);
    assert_eq!(evaluation.recall, [Some(0.8), Some(1.0), Some(1.0)]);
    assert_eq!((evaluation.accuracy, evaluation.balanced_accuracy), (18.0 / 19.0, 2.8 / 3.0));
    // Noisy copies are never tested.
    assert_eq!((evaluation.split, evaluation.pieces), (Split::File, 38));
    let wrong = evaluation.recordings.last().unwrap();
    assert_eq!(
        [&wrong.answer.file, &wrong.truth, &wrong.answer.nearest],
        ["mislabelled", "high", "low"]
    );

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("evaluation.json");
    evaluation.save(Output::create(&path, [folder.path()]).unwrap()).unwrap();
    assert_eq!(Evaluation::load(&path).unwrap(), evaluation);
}

#[test]
fn identical_audio_is_caught() {
    let mut clips = tones(4);
    clips.push(Clip { name: "copy".into(), ..clips[0].clone() });
    clips.push(Clip { name: "relabelled".into(), label: "high".into(), ..clips[1].clone() });
    let evaluation = run(clips).unwrap();
    assert!(evaluation.warnings[0].starts_with("clip0 and copy are identical"));
    assert!(
        evaluation.warnings[1]
            .starts_with("clip1 and relabelled are identical audio under two labels")
    );
    assert_eq!(evaluation.recordings.len(), 11);
}

#[test]
fn copies_and_overlapping_parts_tie_their_groups_together() {
    let mut clips = tones(4);
    let grouped =
        |group: &str, clip: &Clip<'static>| Clip { group: Some(group.into()), ..clip.clone() };
    clips.push(Clip { name: "copy".into(), ..grouped("clip3", &clips[0]) });
    clips.push(Clip { start_s: Some(0.4), ..grouped("clip4", &clips[1]) });
    let evaluation = run(clips).unwrap();
    assert_eq!(evaluation.groups, 10);
    for tied in [["clip0", "clip3"], ["clip1", "clip4"]] {
        let outcomes =
            evaluation.recordings.iter().filter(|outcome| tied.contains(&&*outcome.answer.file));
        assert_eq!(outcomes.map(|outcome| &outcome.fold).collect::<BTreeSet<_>>().len(), 1);
    }
}

#[test]
fn a_class_with_a_single_group_is_named_and_missed() {
    let mut clips = tones(3);
    clips.retain(|clip| clip.label != "middle");
    clips
        .iter_mut()
        .filter(|clip| clip.label == "low")
        .for_each(|clip| clip.group = Some("alone".into()));
    let evaluation = run(clips.clone()).unwrap();
    assert!(evaluation.warnings[0].starts_with("class low has a single group"));
    assert_eq!(evaluation.recall, [Some(1.0), Some(0.0)]);

    clips.iter_mut().for_each(|clip| clip.group = Some(clip.label.clone()));
    assert!(run(clips).unwrap_err().to_string().contains("no class is in two groups"));
}
