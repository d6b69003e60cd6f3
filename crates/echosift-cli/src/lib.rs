//! The `echosift` command: arguments in, results out. Each command is a module with a
//! `PURPOSE`, an `Args` type and a `run` function; the algorithms are in the `echosift` library.
//!
//! ```
//! assert_eq!(echosift_cli::run(["echosift", "--version"].map(Into::into)), 0);
//! assert_eq!(echosift_cli::run(["echosift", "detect"].map(Into::into)), 2);
//! ```

mod classify;
mod cluster;
mod completions;
mod convert;
mod demo;
mod detect;
mod evaluate;
mod features;
mod force;
mod help;
mod info;
mod levels;
mod lines;
mod merge;
mod passages;
mod plot;
mod report;
mod review;
mod score;
mod simulate;
mod states;
mod summary;
mod survey;
mod table;
mod terminal;
mod track;
mod train;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::{ArgAction, CommandFactory, Parser};

use crate::terminal::Terminal;

/// Find signals in underwater recordings without training data, and name their source.
#[derive(Parser)]
#[command(name = "echosift", bin_name = "echosift", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// How many threads to use [default: one a core]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<NonZeroUsize>,

    /// Replace an output that has been changed, or that echosift did not write
    #[arg(long, global = true, help_heading = "General")]
    force: bool,

    /// Print help with every option
    #[arg(long, global = true, help_heading = "General", action = ArgAction::HelpLong)]
    help_all: Option<bool>,
}

// Setting up the options of every command would take a sixth of the start-up time.
#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(about = demo::PURPOSE)]
    Demo(demo::Args),
    #[command(about = info::PURPOSE)]
    Info(info::Args),
    #[command(about = detect::PURPOSE)]
    Detect(Box<detect::Args>),
    #[command(about = passages::PURPOSE)]
    Passages(passages::Args),
    #[command(about = levels::PURPOSE)]
    Levels(levels::Args),
    #[command(about = track::PURPOSE)]
    Track(Box<track::Args>),
    #[command(about = cluster::PURPOSE)]
    Cluster(cluster::Args),
    #[command(about = train::PURPOSE)]
    Train(train::Args),
    #[command(about = classify::PURPOSE)]
    Classify(classify::Args),
    #[command(about = evaluate::PURPOSE)]
    Evaluate(evaluate::Args),
    #[command(about = features::PURPOSE)]
    Features(features::Args),
    #[command(about = score::PURPOSE)]
    Score(score::Args),
    #[command(about = simulate::PURPOSE)]
    Simulate(simulate::Args),
    #[command(about = plot::PURPOSE)]
    Plot(Box<plot::Args>),
    #[command(about = review::PURPOSE)]
    Review(review::Args),
    #[command(about = report::PURPOSE)]
    Report(report::Args),
    #[command(about = summary::PURPOSE)]
    Summary(summary::Args),
    #[command(about = convert::PURPOSE)]
    Convert(convert::Args),
    #[command(about = merge::PURPOSE)]
    Merge(merge::Args),
    #[command(about = completions::PURPOSE)]
    Completions(completions::Args),
}

impl Command {
    fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        match self {
            Self::Demo(args) => demo::run(args, terminal),
            Self::Info(args) => info::run(args, terminal),
            Self::Detect(args) => detect::run(*args, terminal),
            Self::Passages(args) => passages::run(args, terminal),
            Self::Levels(args) => levels::run(args, terminal),
            Self::Cluster(args) => cluster::run(args, terminal),
            Self::Track(args) => track::run(*args, terminal),
            Self::Merge(args) => merge::run(args, terminal),
            Self::Completions(args) => completions::run(args),
            Self::Summary(args) => summary::run(args, terminal),
            Self::Convert(args) => convert::run(args, terminal),
            Self::Plot(args) => plot::run(*args, terminal),
            Self::Review(args) => review::run(args, terminal),
            Self::Report(args) => report::run(args, terminal),
            Self::Train(args) => train::run(args, terminal),
            Self::Classify(args) => classify::run(args, terminal),
            Self::Evaluate(args) => evaluate::run(args, terminal),
            Self::Features(args) => features::run(args, terminal),
            Self::Score(args) => score::run(args, terminal),
            Self::Simulate(args) => simulate::run(args, terminal),
        }
    }
}

/// Ends a command that has named the inputs that failed, and done the rest.
#[derive(Debug, thiserror::Error)]
#[error("some inputs failed")]
struct InputsFailed;

/// Runs a command line, program name first. Returns the exit status: 0 when all went well, 1 when
/// some input failed, 2 for wrong usage.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let words = Vec::from_iter(arguments);
    let arguments = match Arguments::try_parse_from(&words) {
        Ok(arguments) => arguments,
        Err(message) => {
            let message = help::abridged(message, Arguments::command(), &words);
            // With the terminal gone there is nobody left to tell.
            let _ = message.print();
            return if message.use_stderr() { 2 } else { 0 };
        }
    };
    let terminal = Terminal::new();
    let threads = arguments.threads.map_or(0, NonZeroUsize::get);
    let outcome = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .map_err(anyhow::Error::from)
        .and_then(|pool| pool.install(|| arguments.command.run(&terminal)));
    terminal.clear();
    let Err(error) = outcome else { return 0 };
    let error = match error.downcast::<echosift::io::Error>() {
        Ok(file) => echosift::Error::from(file).into(),
        Err(other) => other,
    };
    if is_closed_pipe(&error) {
        return 0;
    }
    let ours: Option<&echosift::Error> = error.downcast_ref();
    if !error.is::<InputsFailed>() {
        let text = ours.map_or_else(|| format!("{error:#}"), |it| it.message().with_flags());
        terminal.note(&format!("error: {text}"));
    }
    1 + u8::from(matches!(ours, Some(echosift::Error::Usage(_))))
}

/// Whether the reader of standard output left, as `head` does once it has enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(echosift::Error::File(echosift::io::Error::System { cause, .. })) => Some(cause),
        _ => error.downcast_ref::<std::io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe)
}
