//! Regenerates the accuracy figures of the docs. Each study is a module with an `Args` type and a
//! `run` function, and prints Markdown.

mod chart;
mod default_recogniser;
mod detection;
mod detector;
mod page;
mod recognition;

use clap::Parser;

/// Regenerate the accuracy figures of the docs.
#[derive(Parser)]
enum Study {
    DefaultRecogniser(default_recogniser::Args),
    Detection(detection::Args),
    Recognition(recognition::Args),
    RecognitionTiming(recognition::TimingArgs),
    Detector(detector::Args),
}

fn main() -> anyhow::Result<()> {
    match Study::parse() {
        Study::DefaultRecogniser(args) => default_recogniser::run(args),
        Study::Detection(args) => detection::run(args),
        Study::Recognition(args) => recognition::run(args),
        Study::RecognitionTiming(args) => recognition::run_timing(args),
        Study::Detector(args) => detector::run(&args),
    }
}
