//! The clustering and classifier stages.

use anyhow::Result;
use echosift_learn::{KMeans, Kernel, Knn, Multiclass, Svm, SvmOptions, argmax};

use crate::job::{Array, Job, spread};

pub fn kmeans(job: &Job) -> Result<()> {
    let (points, iterations) = (job.array("points")?, job.count("iterations")?);
    let start = KMeans::from_centres(job.array("centres")?.values, points.shape[1]);
    let run = || {
        let mut model = start.clone();
        for _ in 0..iterations {
            model.iterate(&points.values);
        }
        Ok(model)
    };
    job.time(run, |model| spread(model.centres()))
}

/// Labelled points, and points to label.
struct Problem {
    train: Array<f32>,
    labels: Vec<usize>,
    test: Array<f32>,
    svm: SvmOptions,
}

impl Problem {
    fn read(job: &Job) -> Result<Self> {
        let labels =
            job.array::<i32>("labels")?.values.iter().map(|&label| label as usize).collect();
        let svm = SvmOptions {
            kernel: Kernel::Intersection,
            cost: job.count("cost")? as f64,
            multiclass: Multiclass::OneAgainstOne,
            balanced: false,
        };
        Ok(Self { train: job.array("train")?, labels, test: job.array("test")?, svm })
    }

    fn fit(&self) -> Svm {
        Svm::fit(&self.train.values, self.train.shape[1], &self.labels, self.svm)
    }

    /// The best class of each test point.
    fn winners(&self, scores: &[f32]) -> Vec<u32> {
        scores.chunks(scores.len() / self.test.shape[0]).map(|row| argmax(row) as u32).collect()
    }
}

pub fn svm_fit(job: &Job) -> Result<()> {
    let problem = Problem::read(job)?;
    job.time(
        || Ok(problem.fit()),
        |svm| spread(&problem.winners(&svm.scores(&problem.test.values))),
    )
}

pub fn svm_predict(job: &Job) -> Result<()> {
    let problem = Problem::read(job)?;
    let svm = problem.fit();
    // A fresh copy has yet to build its look-up tables, so that time counts.
    let run = || Ok(problem.winners(&svm.clone().scores(&problem.test.values)));
    job.time(run, |winners| spread(&winners))
}

pub fn knn(job: &Job) -> Result<()> {
    let (problem, neighbours) = (Problem::read(job)?, job.count("neighbours")?);
    let Problem { train, labels, test, .. } = &problem;
    let run = || {
        let knn = Knn::fit(&train.values, train.shape[1], labels, neighbours);
        Ok(problem.winners(&knn.scores(&test.values)))
    };
    job.time(run, |winners| spread(&winners))
}
