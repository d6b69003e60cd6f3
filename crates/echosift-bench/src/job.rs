//! A stage's inputs, and the stopwatch.

use std::fs::File;
use std::hint::black_box;
use std::io::BufReader;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};

/// An array in C order.
pub struct Array<T> {
    pub values: Vec<T>,
    pub shape: Vec<usize>,
}

impl<T> Array<T> {
    /// The slices along the first axis.
    pub fn rows(&self) -> Vec<&[T]> {
        self.values.chunks(self.values.len() / self.shape[0]).collect()
    }
}

pub struct Job {
    pub folder: PathBuf,
    /// Runs are repeated until this much time has gone.
    pub budget_s: f64,
}

impl Job {
    pub fn array<T: npyz::Deserialize>(&self, name: &str) -> Result<Array<T>> {
        let path = self.folder.join(name).with_extension("npy");
        let read = || -> std::io::Result<_> {
            let file = npyz::NpyFile::new(BufReader::new(File::open(&path)?))?;
            let shape = file.shape().iter().map(|&length| length as usize).collect();
            Ok(Array { values: file.into_vec()?, shape })
        };
        read().with_context(|| path.display().to_string())
    }

    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(self.array::<i64>(name)?.values[0].try_into()?)
    }

    /// Prints the best time of `run`, and what `check` makes of its result.
    pub fn time<T>(
        &self,
        mut run: impl FnMut() -> Result<T>,
        check: impl FnOnce(T) -> Vec<f64>,
    ) -> Result<()> {
        let (began, mut best) = (Instant::now(), f64::INFINITY);
        loop {
            let start = Instant::now();
            let result = black_box(run()?);
            best = best.min(start.elapsed().as_secs_f64());
            if began.elapsed().as_secs_f64() >= self.budget_s {
                println!("{}", serde_json::json!({ "seconds": best, "check": check(result) }));
                return Ok(());
            }
        }
    }
}

/// Up to a thousand of the values, evenly spread, as `harness.spread` picks them.
pub fn spread<T: Copy + Into<f64>>(values: &[T]) -> Vec<f64> {
    values.iter().step_by(values.len() / 1000 + 1).map(|&value| value.into()).collect()
}
