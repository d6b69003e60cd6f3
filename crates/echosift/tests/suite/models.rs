//! Models that users have stored must keep opening, and keep their answers.
//!
//! `tests/models` holds a model of each method for each version of the format, made by
//! `make_models.py`, beside the probabilities that it gave for `probe.wav`. Never replace them.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use echosift::Silent;
use echosift::detect::{DetectOptions, SharedModel};
use echosift::io::{ReadOptions, read};
use echosift::recognize::Model;
use echosift::survey::{Destination, Settings, Shard, Survey};

#[test]
fn stored_models_give_their_old_answers() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models");
    let probe = read(folder.join("probe.wav"), &ReadOptions::default()).unwrap();
    let answers = fs::read_to_string(folder.join("answers.json")).unwrap();
    let answers: Vec<(String, String, f64)> = serde_json::from_str(&answers).unwrap();
    assert!(answers.len() >= 6);
    for (name, nearest, probability) in answers {
        let model = Model::load(folder.join(&name)).unwrap();
        let answer = model.recognize(&[&probe], &Silent).unwrap().remove(0);
        assert_eq!(model.classes()[answer.nearest()], nearest, "{name}");
        assert!(
            (answer.probabilities[answer.nearest()] - probability).abs() < 1e-3,
            "{name}: {answer:?}"
        );
    }
}

#[test]
fn a_survey_does_not_resume_with_another_model_in_memory() {
    let (stored, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models"), tempfile::tempdir().unwrap());
    let shard = Destination {
        shard: Shard::new(1, 1).ok(),
        ..Destination::new(folder.path().join("a.csv"))
    };
    let save = |model: &str| {
        let trained = Some(SharedModel(Arc::new(Model::load(stored.join(model)).unwrap())));
        let settings = Settings::detect(DetectOptions { trained, ..DetectOptions::default() });
        Survey::plan(&[stored.join("probe.wav")], settings, &Silent).unwrap().save(&shard, &Silent)
    };
    save("v1-boaw-svm.model").unwrap();
    save("v1-boaw-svm.model").unwrap();
    assert!(save("v1-boaw-knn.model").unwrap_err().to_string().contains("`restart`"));
}
