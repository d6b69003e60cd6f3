//! Small labelled sounds for the tests of recognition.

use std::f64::consts::TAU;
use std::path::Path;
use std::sync::Mutex;

use echosift::io::{Audio, ReadOptions, write_wav};
use echosift::recognize::{Clip, Dataset, Method, TrainOptions};
use echosift::{Progress, Silent, generator};
use rand::RngExt;

pub const RATE: f64 = 8000.0;
pub const CLASSES: [(&str, f64); 3] = [("high", 2400.0), ("low", 300.0), ("middle", 1000.0)];

/// Faint noise under the tones that `tones` gives for each time.
pub fn sound<const N: usize>(
    rate: f64,
    seconds: f64,
    seed: u64,
    tones: impl Fn(f64) -> [f64; N],
) -> Audio {
    let mut random = generator(seed, 0);
    // The noise has one density at any rate.
    let noise = 0.02 * (rate / RATE).sqrt();
    let sample = |frame: usize| {
        let time = frame as f64 / rate;
        let tones: f64 = tones(time).iter().map(|hz| 0.2 * (TAU * hz * time).sin()).sum();
        (tones + noise * random.random_range(-1.0..1.0)) as f32
    };
    Audio::real(rate, vec![(0..(seconds * rate) as usize).map(sample).collect()])
}

pub fn tone(hz: f64, seconds: f64, seed: u64) -> Audio {
    sound(RATE, seconds, seed, |_| [hz])
}

/// So many clips of each of the [`CLASSES`], a second long.
pub fn tones(each: usize) -> Vec<Clip<'static>> {
    let clip = |index: usize| {
        let (label, hz) = CLASSES[index % 3];
        Clip::memory(format!("clip{index}"), tone(hz + index as f64, 1.0, index as u64), label)
    };
    (0..3 * each).map(clip).collect()
}

pub fn dataset(clips: Vec<Clip>) -> Dataset {
    Dataset::new(clips, &ReadOptions::default(), &Silent).unwrap()
}

/// A method at a size that suits these clips.
pub fn small(method: Method) -> TrainOptions {
    TrainOptions {
        method,
        piece: Some(0.5),
        states: 3,
        jumps: 1,
        mixtures: 2,
        variance_prior: 2.0,
        iterations: 3,
        words: 12,
        neighbours: 3,
        ..TrainOptions::default()
    }
}

pub fn write(path: &Path, audio: &Audio) {
    write_wav(std::fs::File::create(path).unwrap(), audio).unwrap();
}

/// Keeps the warnings of a job.
#[derive(Default)]
pub struct Warnings(Mutex<Vec<String>>);

impl Warnings {
    pub fn text(&self) -> String {
        self.0.lock().unwrap().join("\n")
    }
}

impl Progress for Warnings {
    fn warn(&self, message: &str) {
        self.0.lock().unwrap().push(message.into());
    }
}
