//! The Rust side of `benchmarks/speed`, which writes a stage's inputs as `.npy` files, runs
//! `echosift-bench STAGE FOLDER SECONDS`, and reads the best time and some check values as JSON.

mod hmm;
mod job;
mod learn;
mod signal;

use anyhow::{Result, bail};

use job::Job;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [stage, folder, seconds] = &arguments[..] else {
        bail!("usage: echosift-bench STAGE FOLDER SECONDS");
    };
    let job = Job { folder: folder.into(), budget_s: seconds.parse()? };
    match stage.as_str() {
        "genetic" => hmm::genetic(&job),
        "discrete-em" => hmm::em(&job, hmm::discrete(&job)?),
        "discrete-forward" => hmm::forward(&job, hmm::discrete(&job)?),
        "discrete-viterbi" => hmm::viterbi(&job, hmm::discrete(&job)?),
        "mixture-em" => hmm::em(&job, hmm::mixture(&job)?),
        "mixture-forward" => hmm::forward(&job, hmm::mixture(&job)?),
        "poisson-em" => hmm::em(&job, hmm::poisson(&job)?),
        "multinomial-em" => hmm::em(&job, hmm::multinomial(&job)?),
        "stft" => signal::stft(&job),
        "realfft" => signal::realfft(&job),
        "mfcc" => signal::mfcc(&job),
        "lpcc" => signal::lpcc(&job),
        "resample" => signal::resample(&job),
        "kmeans" => learn::kmeans(&job),
        "svm-fit" => learn::svm_fit(&job),
        "svm-predict" => learn::svm_predict(&job),
        "knn" => learn::knn(&job),
        _ => bail!("there is no stage {stage}"),
    }
}
