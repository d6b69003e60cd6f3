//! Progress bars, warnings and notes, all on standard error.

use std::io::Write;
use std::time::{Duration, Instant};

use echosift::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// Standard error, with a progress bar if it is a terminal.
pub struct Terminal {
    bar: ProgressBar,
    started: Instant,
}

impl Terminal {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        Self { bar, started: Instant::now() }
    }

    /// Prints a line above the bar.
    pub fn note(&self, message: &str) {
        // A closed standard error must not end the job.
        let _ = self.bar.suspend(|| writeln!(std::io::stderr(), "{message}"));
    }

    /// Runs `print`, which writes to standard output, with the bar out of the way.
    pub fn above_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    /// Takes the bar off the screen until the next stage.
    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

impl Progress for Terminal {
    fn begin(&self, stage: &str, steps: u64) {
        self.bar.reset();
        self.bar.set_length(steps);
        self.bar.set_message(stage.to_owned());
    }

    fn advance(&self, steps: u64) {
        if self.bar.is_hidden() && self.started.elapsed() > PATIENCE {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(steps);
    }

    fn warn(&self, message: &str) {
        self.note(&format!("warning: {message}"));
    }
}
