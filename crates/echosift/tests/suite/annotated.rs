//! Training from event tables, and detection with a model.

use std::f64::consts::TAU;
use std::fs;
use std::path::Path;

use echosift::detect::{BACKGROUND, DetectOptions, detect_audio};
use echosift::io::{Audio, Output, ReadOptions};
use echosift::recognize::{AnnotationOptions, Dataset, Model, TrainOptions};
use echosift::{Result, Silent, generator};
use rand::RngExt;

use crate::clips::write;

/// A minute of noise with a sweep of a second at 2, 8, 14... s. They rise and fall in turn.
fn scene(seed: u64) -> Audio {
    let mut random = generator(seed, 0);
    let sounds: Vec<(f64, f64)> = (0..10)
        .map(|_| (random.random_range(140.0..170.0), random.random_range(0.5..1.5)))
        .collect();
    let sample = |frame: usize| {
        let (index, time) = (frame / 6000, (frame % 6000) as f64 / 1e3 - 2.5);
        let ((hz, amplitude), slope) = (sounds[index], if index % 2 == 0 { 45.0 } else { -45.0 });
        let sweep =
            amplitude * (-(2.2 * time).powi(8)).exp() * (TAU * time * (hz + slope * time)).sin();
        (sweep + random.random_range(-1.0..1.0)) as f32
    };
    Audio::real(1e3, vec![(0..60_000).map(sample).collect()])
}

fn open(folder: &Path, table: &str, options: AnnotationOptions) -> Result<Dataset<'static>> {
    write(&folder.join("sea.wav"), &scene(0));
    fs::write(folder.join("table.txt"), table).unwrap();
    Dataset::open_annotated(&folder.join("table.txt"), &options, &ReadOptions::default(), &Silent)
}

/// The middle of each clip of a class.
fn middles(dataset: &Dataset, label: &str) -> Vec<f64> {
    let clips = dataset.clips().iter().filter(|clip| clip.label == label);
    clips.map(|clip| (clip.start_s.unwrap() + clip.end_s.unwrap()) / 2.0).collect()
}

fn rising_rows() -> String {
    let rows = (0..5).map(|index| {
        format!("sea.wav,{},{},90,220,up\n", 1.75 + 12.0 * index as f64, 3.25 + 12.0 * index as f64)
    });
    format!("file,start_s,end_s,low_hz,high_hz,label\n{}", rows.collect::<String>())
}

#[test]
fn a_model_of_five_calls_turns_down_the_other_sounds() {
    let folder = tempfile::tempdir().unwrap();
    let everything = AnnotationOptions { fully_annotated: true, ..AnnotationOptions::default() };
    let dataset = open(folder.path(), &rising_rows(), everything).unwrap();
    let path = folder.path().join("up.model");
    let model = Model::train(&dataset, &TrainOptions::default(), &Silent).unwrap();
    model.save(Output::create(&path, dataset.files()).unwrap()).unwrap();

    let mut options = DetectOptions { model: Some(path), ..DetectOptions::default() };
    let kept = detect_audio(&scene(1), &options, &Silent).unwrap();
    let calls = Vec::from_iter(kept.iter().filter(|event| event.nearest.as_deref() == Some("up")));
    assert_eq!(
        Vec::from_iter(calls.iter().map(|event| (event.start_s / 6.0) as usize)),
        [0, 2, 4, 6, 8]
    );
    assert!(
        calls.iter().filter(|event| event.label == event.nearest).count() >= 4 && kept.len() <= 6,
        "{kept:?}"
    );

    options.keep_background = true;
    let mut rest = detect_audio(&scene(1), &options, &Silent).unwrap();
    rest.retain(|event| !kept.contains(event));
    assert!(rest.len() >= 4);
    let lowest = calls.iter().map(|event| event.score.unwrap()).fold(f64::MAX, f64::min);
    assert!(
        rest.iter()
            .all(|event| event.label.as_deref() == Some(BACKGROUND) && event.score < Some(lowest))
    );
}

#[test]
fn background_is_never_taken_from_what_nobody_looked_at() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = open(folder.path(), &rising_rows(), AnnotationOptions::default()).unwrap_err();
    assert!(refusal.to_string().contains("`fully_annotated`"), "{refusal}");

    let review = "file,start_s,end_s,label,nearest,verdict\nsea.wav,2,3,,,accepted\nsea.wav,8,9,up,up,rejected\n\
        sea.wav,14,15,unknown,up,accepted\nsea.wav,20,21,background,background,\nsea.wav,20,21,up,,unsure\n";
    let dataset = open(folder.path(), review, AnnotationOptions::default()).unwrap();
    assert_eq!(
        ["signal", BACKGROUND, "up"].map(|label| middles(&dataset, label)),
        [vec![2.5], vec![8.5], vec![]]
    );

    let effort = folder.path().join("effort.csv");
    fs::write(&effort, "file,start_s,end_s\nsea.wav,10,36\n").unwrap();
    let dataset = open(
        folder.path(),
        review,
        AnnotationOptions { effort: Some(effort), ..AnnotationOptions::default() },
    )
    .unwrap();
    let found = &middles(&dataset, BACKGROUND)[1..];
    assert!(
        found.iter().all(|time| (10.5..=35.5).contains(time)
            && (time - 14.5).abs() >= 1.0
            && (time - 20.5).abs() >= 1.0),
        "{found:?}"
    );
    assert!(found.iter().any(|time| (time - 32.5).abs() < 0.3), "{found:?}");
}

#[test]
fn labels_that_name_no_recording_need_audio() {
    let (folder, labels) =
        (tempfile::tempdir().unwrap(), "2\t3\tup\n8\t9\tdown\n59.9\t59.9\tdown\n");
    assert!(
        open(folder.path(), labels, AnnotationOptions::default())
            .unwrap_err()
            .to_string()
            .contains("`audio`")
    );
    let audio = AnnotationOptions {
        audio: Some(folder.path().join("sea.wav")),
        ..AnnotationOptions::default()
    };
    assert_eq!(middles(&open(folder.path(), labels, audio.clone()).unwrap(), "down"), [8.5, 59.5]);
    assert!(
        open(folder.path(), "2\t3\tup\n70\t71\tdown\n", audio)
            .unwrap_err()
            .to_string()
            .contains("lasts 60 s")
    );
}
