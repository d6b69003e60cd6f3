//! The simulated fleet, split by vessel.

use std::f64::consts::TAU;

use anyhow::Result;
use echosift::io::Audio;
use echosift::recognize::Clip;
use echosift::signal::Resampler;
use echosift::simulate::fleet::{Fleet, FleetOptions, Passage};
use rayon::prelude::*;

use super::{answers, folds, trained};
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
        clips.collect::<Vec<_>>()
    };
    let [plain] = accuracies([heard(|sound, _| sound.clone(), 0)])?;
    let mut rows = vec![vec!["The same for all".into(), plain, String::new()]];
    let recorders: [(_, Recorder); 2] = [
        ("Each class has its own gain, offset and response", coloured),
        ("Every other class has half the bandwidth", narrowed),
    ];
    for (name, recorder) in recorders {
        let [own, swapped] = accuracies([heard(recorder, 0), heard(recorder, 1)])?;
        rows.push(vec![name.into(), own, swapped]);
    }
    page.table("fleet", &["Recorders", "Accuracy", "With the recorders swapped in testing"], &rows)
}

/// Trains on the folds of the first version of the passages, and tests on those of each.
fn accuracies<const N: usize>(versions: [Vec<Clip<'_>>; N]) -> Result<[String; N]> {
    let mut right = [0; N];
    for fold in folds(&versions[0])? {
        let model = trained(&versions[0], fold)?;
        for (right, clips) in right.iter_mut().zip(&versions) {
            for (class, answer) in answers(&model, clips, fold)? {
                *right += usize::from(model.classes()[answer.nearest()] == *class);
            }
        }
    }
    Ok(right.map(|right| format!("{:.3}", right as f64 / versions[0].len() as f64)))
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
