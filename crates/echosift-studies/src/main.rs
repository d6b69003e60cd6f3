//! Regenerates the accuracy figures of the docs. Each study is a module with an `Args` type and a
//! `run` function, and prints Markdown.

use clap::Parser;

/// Regenerate the accuracy figures of the docs.
#[derive(Parser)]
enum Study {}

fn main() -> anyhow::Result<()> {
    Study::try_parse().map_or_else(|error| error.exit(), |study| match study {})
}
