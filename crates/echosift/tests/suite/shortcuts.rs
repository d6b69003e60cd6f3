//! The one-call forms, on borrowed samples and on files.

use echosift::io::Audio;
use echosift::simulate::CallsOptions;
use echosift::{Clip, DetectOptions, Error, Model, Prediction, Span, TrainOptions, Waveform};

use crate::clips::{RATE, tone, write};

fn scene(channels: usize) -> Audio {
    let options =
        CallsOptions { seconds: 10.0, count: Some(3), channels, ..CallsOptions::default() };
    options.scene().unwrap().audio().unwrap()
}

#[test]
fn every_layout_gives_the_events_of_the_audio() {
    let (audio, options) = (scene(2), DetectOptions::default());
    let wanted = echosift::detect(&audio, &options).unwrap();
    assert!(!wanted.is_empty());
    let planes = [&audio.channels[0][..], &audio.channels[1]];
    let frames: Vec<f32> = planes[0].iter().zip(planes[1]).flat_map(|(a, b)| [*a, *b]).collect();
    for waveform in
        [Waveform::planar(&planes, audio.rate), Waveform::interleaved(&frames, 2, audio.rate)]
    {
        assert_eq!(echosift::detect(waveform, &options).unwrap(), wanted);
    }
}

#[test]
fn a_waveform_that_is_no_sound_is_an_error() {
    let samples = &tone(440.0, 1.0, 0).channels[0];
    let ragged = [&samples[..], &samples[1..]];
    let model = two_tones();
    for (waveform, cause) in [
        (Waveform::mono(&[], RATE), "no samples"),
        (Waveform::planar(&[], RATE), "no samples"),
        (Waveform::interleaved(samples, 0, RATE), "no samples"),
        (Waveform::mono(&[0.0, f32::NAN], RATE), "NaN"),
        (Waveform::mono(samples, 0.0), "rate"),
        (Waveform::mono(samples, f64::NAN), "rate"),
        (Waveform::planar(&ragged, RATE), "differ in length"),
        (Waveform::interleaved(&samples[..4001], 2, RATE), "differ in length"),
    ] {
        let clips = [Clip::samples("a", waveform, "a"), Clip::memory("b", tone(9.0, 1.0, 0), "b")];
        for error in [
            echosift::detect(waveform, &DetectOptions::default()).unwrap_err(),
            model.classify(waveform).unwrap_err(),
            echosift::train(clips, &TrainOptions::default()).unwrap_err(),
        ] {
            assert!(error.to_string().contains(cause), "{cause}: {error}");
        }
    }
}

#[test]
fn a_bad_file_in_a_folder_is_not_passed_over() {
    let (folder, options) = (tempfile::tempdir().unwrap(), DetectOptions::default());
    write(&folder.path().join("a.wav"), &scene(1));
    assert!(!echosift::detect_files(folder.path(), &options).unwrap().is_empty());
    std::fs::write(folder.path().join("b.wav"), "RIFF").unwrap();
    let error = echosift::detect_files(folder.path(), &options).unwrap_err();
    assert!(error.to_string().contains("b.wav"), "{error}");
    assert!(echosift::detect_files(folder.path().join("c.wav"), &options).is_err());
}

fn two_tones() -> Model {
    let sounds: Vec<_> =
        (0..12).map(|seed| tone([500.0, 1500.0][seed % 2], 1.0, seed as u64)).collect();
    let clips = sounds.iter().enumerate().map(|(index, sound)| {
        let samples = Waveform::mono(&sound.channels[0], RATE);
        Clip::samples(index.to_string(), samples, ["low", "high"][index % 2])
    });
    echosift::train(clips, &TrainOptions::default()).unwrap()
}

#[test]
fn a_saved_model_names_its_classes_and_not_silence() {
    let folder = tempfile::tempdir().unwrap();
    let [path, sound] = ["tones.model", "high.wav"].map(|name| folder.path().join(name));
    write(&sound, &tone(1500.0, 1.0, 99));
    let model = two_tones();
    model.save_as(&path).unwrap();
    model.save_as(&path).unwrap();
    assert!(model.save_as(&sound).is_err());
    let model = Model::load(path).unwrap();
    assert_eq!(model.classify_file(sound).unwrap().class(), Some("high"));
    let silence = model.classify(Waveform::mono(&[0.0; 8000], RATE)).unwrap();
    assert!(matches!(silence, Prediction::Unknown { .. }));
}

#[test]
fn an_error_lists_its_options() {
    let options = DetectOptions { band: Some(Span::new(9.0, 1.0)), ..DetectOptions::default() };
    let Err(Error::Usage(message)) = echosift::detect(scene(1), &options) else { panic!() };
    assert!(message.options().eq(["band"]));
    assert!(message.starts_with("`band` ") && message.with_flags().starts_with("--band "));
}
