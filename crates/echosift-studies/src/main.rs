//! Regenerates the accuracy figures of the docs. Each study is a module with an `Args` type and a
//! `run` function, and prints Markdown.

mod chart;
mod detection;
mod page;

use clap::Parser;

/// Regenerate the accuracy figures of the docs.
#[derive(Parser)]
enum Study {
    Detection(detection::Args),
}

fn main() -> anyhow::Result<()> {
    match Study::parse() {
        Study::Detection(args) => detection::run(args),
    }
}
