//! `echosift review`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::channel;

use echosift_report::{Review, ReviewOptions};

use crate::terminal::Terminal;

pub const PURPOSE: &str =
    "See, hear and judge every row of a table in a browser. Each verdict is saved beside the table";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift review calls.csv
  echosift review selections.txt --audio deployment/ --time-zone America/Halifax
  echosift review calls.csv --port 8750 --no-open     # then: ssh -L 8750:127.0.0.1:8750 HOST")]
pub struct Args {
    /// A table of events or labels. A review that was begun before carries on
    table: PathBuf,

    #[command(flatten)]
    options: ReviewOptions,
}

pub fn run(args: Args, mut terminal: &Terminal) -> anyhow::Result<()> {
    let mut review = Review::start(&args.table, &args.options, terminal)?;
    let (stop, stopped) = channel();
    ctrlc::set_handler(move || _ = stop.send(()))?;
    terminal.clear();
    writeln!(terminal, "{}", review.address())?;
    terminal.flush()?;
    let reviewed = review.reviewed().display().to_string();
    terminal.note(&format!("Verdicts are saved in {reviewed}. Press Ctrl-C to stop."));
    stopped.recv()?;
    Ok(review.close()?)
}
