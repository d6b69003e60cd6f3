//! The simulated fleet, split by vessel.

use std::f64::consts::TAU;

use anyhow::Result;
use echosift::Silent;
use echosift::evaluate::Folds;
use echosift::io::{Audio, ReadOptions};
use echosift::recognize::{Clip, Corpus, Dataset};
use echosift::signal::Resampler;
use echosift::simulate::fleet::{Fleet, FleetOptions, Passage};
use rayon::prelude::*;

use super::{answers, described};
use crate::page::Page;

/// What recorder number so-and-so makes of a sound.
type Recorder = fn(&Audio, usize) -> Audio;

pub fn run(options: &FleetOptions, page: &Page) -> Result<()> {
    let passages = Fleet::new(options)?.passages;
    let sounds: Vec<_> = passages.par_iter().map(Passage::audio).collect();

    let heard = |recorder: Recorder, shift: usize| {
        let clips =
            passages.par_iter().zip(&sounds).enumerate().map(|(index, (passage, sound))| Clip {
                group: Some(passage.vessel.clone()),
                fold: Some(passage.fold.to_string()),
                ..Clip::memory(
                    &passage.name,
                    recorder(sound, (index + shift) % options.classes),
                    passage.class,
                )
            });
        Dataset::new(clips.collect(), &ReadOptions::default(), &Silent)
    };
    let plain = heard(|sound, _| sound.clone(), 0)?;
    let corpus = described(&plain)?;
    let mut rows =
        vec![vec!["The same for all".into(), accuracy(&corpus, &corpus)?, String::new()]];
    drop(plain);
    let recorders: [(_, Recorder); 2] = [
        ("Each class has its own gain, offset and response", coloured),
        ("Every other class has half the bandwidth", narrowed),
    ];
    for (name, recorder) in recorders {
        let (own, swapped) = (heard(recorder, 0)?, heard(recorder, 1)?);
        let training = described(&own)?;
        let testing = Corpus::new(&swapped, training.describer.front_end().clone(), None, &Silent)?;
        rows.push(vec![
            name.into(),
            accuracy(&training, &training)?,
            accuracy(&training, &testing)?,
        ]);
    }
    page.table("fleet", &["Recorders", "Accuracy", "With the recorders swapped in testing"], &rows)
}

/// Trains on the folds of one corpus, and tests on those of another of the same passages.
fn accuracy(training: &Corpus<'_>, testing: &Corpus<'_>) -> Result<String> {
    let folds = Folds::new(training, 5, 0, &Silent)?;
    let mut right = 0;
    for fold in 0..folds.names.len() {
        let tested = folds.sides(testing, fold).0;
        let answers = answers(training, &folds.sides(training, fold).1, &tested)?;
        right += tested
            .iter()
            .zip(answers)
            .filter(|(recording, answer)| recording.class == answer.0)
            .count();
    }
    Ok(format!("{:.3}", right as f64 / testing.recordings.len() as f64))
}

/// Neighbouring recorders differ by 24 dB in gain, and have opposite 12 dB shelves at two corners
/// of their own.
fn coloured(sound: &Audio, recorder: usize) -> Audio {
    let sign = if recorder.is_multiple_of(2) { 1.0 } else { -1.0 };
    let mut samples = sound.channels[0].clone();
    for (corner_hz, ratio) in [(60.0, 4f32.powf(sign)), (700.0, 4f32.powf(-sign))] {
        let keep = (-TAU * corner_hz * 1.15f64.powi(recorder as i32) / sound.rate).exp() as f32;
        let mut low = 0.0;
        for sample in &mut samples {
            low = keep * low + (1.0 - keep) * *sample;
            *sample += (ratio - 1.0) * low;
        }
    }
    samples.iter_mut().for_each(|sample| *sample = 4f32.powf(sign) * *sample + sign);
    Audio::real(sound.rate, vec![samples])
}

/// Odd recorders run at half the rate. Their files are then brought back to the full rate, so that
/// no header tells.
fn narrowed(sound: &Audio, recorder: usize) -> Audio {
    let mut samples = sound.channels[0].clone();
    if recorder % 2 == 1 {
        for (from, to) in [(2.0, 1.0), (1.0, 2.0)] {
            samples = Resampler::new(from, to).expect("the rates are positive").apply(&samples);
        }
    }
    Audio::real(sound.rate, vec![samples])
}
