//! Plots and reports, through the library's public calls. The page itself is tested in a browser,
//! under `tests/browser` at the top of the repository.

mod plots;
mod reports;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use echosift::Progress;
use echosift::io::{Audio, write_wav};
use echosift::simulate::{NoiseKind, Scene};

fn noise(rate: f64, channels: usize, seconds: f64) -> Audio {
    Scene::noise(NoiseKind::White, rate, channels, seconds, 1).unwrap().audio().unwrap()
}

fn save(folder: &Path, name: &str, audio: &Audio) -> PathBuf {
    let path = folder.join(name);
    write_wav(File::create(&path).unwrap(), audio).unwrap();
    path
}

/// Keeps the warnings and failures of a job.
#[derive(Default)]
struct Warnings(Mutex<String>);

impl Progress for Warnings {
    fn warn(&self, message: &str) {
        self.0.lock().unwrap().push_str(message);
    }
}

impl Warnings {
    fn text(&self) -> String {
        self.0.lock().unwrap().clone()
    }
}
