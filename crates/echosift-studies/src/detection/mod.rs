//! The detection paper's table and figures, on its simulated scenes.

mod passive;
mod tank;

use std::time::Instant;

use anyhow::Result;
use echosift::detect::{Marks, State};

use crate::page::Page;

/// The detection paper: Table 1 with its times, and Figures 4, 5, 6 and 8.
#[derive(clap::Args)]
pub struct Args {
    /// How many simulated records stand behind each figure
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    trials: u64,

    /// Run only these parts
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Part>,

    #[command(flatten)]
    page: Page,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Table,
    Example,
    Snr,
    Channels,
    Tank,
}

pub fn run(Args { trials, only, page }: Args) -> Result<()> {
    type Run = fn(&Page, u64) -> Result<()>;
    let parts: [(Part, Run); 5] = [
        (Part::Table, passive::table),
        (Part::Example, |page, _| passive::example(page)),
        (Part::Snr, passive::over_snr),
        (Part::Channels, passive::over_channels),
        (Part::Tank, tank::compare),
    ];
    let started = Instant::now();
    for (_, run) in parts.iter().filter(|(part, _)| only.is_empty() || only.contains(part)) {
        run(&page, trials)?;
    }
    if !only.is_empty() {
        return Ok(());
    }
    let (seconds, threads) = (started.elapsed().as_secs_f64(), rayon::current_num_threads());
    page.block(
        "time",
        &format!("With {trials} trials, the whole study took {seconds:.0} s on {threads} threads."),
    )
}

/// Each sample's vote or, if the scheme has none, 1 for signal and 0 for noise.
fn votes(marks: &Marks) -> impl Iterator<Item = f64> {
    let plain = |state: &State| f32::from(*state == State::Signal);
    let vote = move |(at, state)| marks.votes.get(at).copied().unwrap_or(plain(state)).into();
    marks.states.iter().enumerate().map(vote)
}
