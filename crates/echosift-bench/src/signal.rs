//! The spectrum, feature and resampling stages. As with the peers, plans are made before the clock starts.

use anyhow::Result;
use echosift_signal::{
    FrameFeatures, Framing, Lpcc, LpccOptions, Mfcc, MfccOptions, Resampler, Stft, Window, plan,
};

use crate::job::{Job, spread};

/// Frames that overlap by half.
fn framing(job: &Job) -> Result<Framing> {
    let length = job.count("frame")?;
    Ok(Framing::new(length, length / 2))
}

pub fn stft(job: &Job) -> Result<()> {
    let (samples, stft) = (job.array("samples")?.values, Stft::new(framing(job)?, Window::Hann));
    job.time(|| Ok(stft.power(&samples, stft.bins())), |power| spread(&power.values))
}

/// The same power spectrogram from realfft, a frame at a time.
pub fn realfft(job: &Job) -> Result<()> {
    let (samples, framing) = (job.array::<f32>("samples")?.values, framing(job)?);
    let (fft, weights) =
        (plan::real_forward(framing.length()), Window::Hann.weights(framing.length()));
    let (mut tapered, mut bins) = (fft.make_input_vec(), fft.make_output_vec());
    let mut scratch = fft.make_scratch_vec();
    let run = || {
        let mut power = Vec::with_capacity(framing.count(samples.len()) * bins.len());
        for frame in samples.windows(framing.length()).step_by(framing.hop()) {
            for ((tapered, sample), weight) in tapered.iter_mut().zip(frame).zip(&weights) {
                *tapered = sample * weight;
            }
            fft.process_with_scratch(&mut tapered, &mut bins, &mut scratch)?;
            power.extend(bins.iter().map(|bin| bin.norm_sqr()));
        }
        Ok(power)
    };
    job.time(run, |power| spread(&power))
}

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
