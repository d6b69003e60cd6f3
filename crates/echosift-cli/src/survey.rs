//! What `detect`, `classify`, `passages` and `levels` share: their inputs, where their results go, and how they end.

use std::path::PathBuf;

use echosift::io::{ReadOptions, TableFormat};
use echosift::survey::{Destination, Settings, Shard, Summary, Survey, Task};

use crate::InputsFailed;
use crate::force::Force;
use crate::table::standard_format;
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[group(id = "survey")]
pub struct Args {
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Save the table, with its effort and settings beside it: .csv, .tsv, .txt (Raven),
    /// .labels.txt (Audacity), .jsonl or .parquet. An interrupted run resumes
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,

    /// The table's format, if not by its extension
    #[arg(long, value_enum)]
    format: Option<TableFormat>,

    /// Do only share I of N, counted from 1; `echosift merge` then makes the table
    #[arg(long, value_name = "I/N", requires = "output", help_heading = "Long runs")]
    pub shard: Option<Shard>,

    /// Discard what an interrupted run left, and start again
    #[arg(long, requires = "output", help_heading = "Long runs")]
    restart: bool,

    #[command(flatten)]
    pub force: Force,

    #[command(flatten)]
    pub read: ReadOptions,
}

pub fn run(args: Args, task: Task, terminal: &Terminal) -> anyhow::Result<()> {
    run_then(args, task, terminal, |_| Ok(()))
}

/// The same, with more to be saved `then`, if any sound was analysed.
pub fn run_then(
    args: Args,
    task: Task,
    terminal: &Terminal,
    then: impl FnOnce(&Summary) -> echosift::Result<()>,
) -> anyhow::Result<()> {
    let then = |summary: &Summary| if summary.analysed_s > 0.0 { then(summary) } else { Ok(()) };
    let Args { inputs, output, format, shard, restart, force, read } = args;
    let survey = Survey::plan(&inputs, Settings { task, read }, terminal)?;
    if let Some(delay) = survey.live_delay_s().filter(|_| output.is_none()) {
        terminal
            .note(&format!("each event is written within {delay:.1} s of sound after its start"));
    }
    let Some(table) = output else {
        let summary = survey.print(terminal, format.unwrap_or_else(standard_format), terminal)?;
        then(&summary)?;
        return conclude(&summary, None, true, terminal);
    };
    let destination = Destination { table, format, shard, restart, force: force.force };
    let summary = survey.save(&destination, terminal)?;
    then(&summary)?;
    let saved = if shard.is_some() { destination.journal() } else { destination.table };
    conclude(&summary, Some(saved), shard.is_none(), terminal)
}

/// Sums the run up, and fails if any of its inputs did or if, being `whole`, it analysed nothing.
pub fn conclude(
    summary: &Summary,
    saved: Option<PathBuf>,
    whole: bool,
    terminal: &Terminal,
) -> anyhow::Result<()> {
    terminal.clear();
    if summary.analysed_s > 0.0 {
        let place = saved.map(|path| format!("{}: ", path.display())).unwrap_or_default();
        let hint = if summary.background > 0 {
            ". To see the background, give --keep-background"
        } else {
            ""
        };
        terminal.note(&format!("{place}{summary}{hint}"));
    }
    anyhow::ensure!(summary.failed == 0, InputsFailed);
    anyhow::ensure!(
        summary.analysed_s > 0.0 || !whole,
        "no sound was analysed, so there is no table"
    );
    Ok(())
}
