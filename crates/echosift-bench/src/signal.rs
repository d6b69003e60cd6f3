//! The feature and resampling stages. As with the peers, plans are made before the clock starts.

use anyhow::Result;
use echosift_signal::{FrameFeatures, Lpcc, LpccOptions, Mfcc, MfccOptions, Resampler};

use crate::job::{Job, spread};

fn features(job: &Job, plan: &dyn FrameFeatures) -> Result<()> {
    let samples = job.array("samples")?.values;
    job.time(|| Ok(plan.compute(&samples)), |frames| spread(&frames.values))
}

pub fn mfcc(job: &Job) -> Result<()> {
    features(job, &Mfcc::new(job.count("rate")? as f64, &MfccOptions::default())?)
}

pub fn lpcc(job: &Job) -> Result<()> {
    features(job, &Lpcc::new(job.count("rate")? as f64, &LpccOptions::default())?)
}

pub fn resample(job: &Job) -> Result<()> {
    let samples = job.array("samples")?.values;
    let plan = Resampler::new(job.count("rate")? as f64, job.count("new_rate")? as f64)?;
    job.time(|| Ok(plan.apply(&samples)), |samples| spread(&samples))
}
