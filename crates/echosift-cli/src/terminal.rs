//! Progress bars, warnings and notes, all on standard error.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use echosift::{Message, Progress};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

/// Standard error, with a progress bar if it is a terminal.
pub struct Terminal {
    bar: ProgressBar,
    started: Instant,
    failed: AtomicBool,
}

impl Terminal {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        Self { bar, started: Instant::now(), failed: AtomicBool::new(false) }
    }

    /// Prints a line above the bar.
    pub fn note(&self, message: &str) {
        // A file's name must not steer the terminal, nor a closed standard error end the job.
        let message = message.replace(|it: char| it.is_control() && it != '\n', " ");
        let _ = self.bar.suspend(|| writeln!(std::io::stderr(), "{message}"));
    }

    /// Whether some input was reported to have failed.
    pub fn saw_failure(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }

    /// Takes the bar off the screen until the next stage.
    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

/// Writes to standard output, with the bar out of the way.
impl Write for &Terminal {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.bar.suspend(|| std::io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stdout().flush()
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

    fn spell(&self, message: &Message) -> String {
        message.with_flags()
    }

    fn fail(&self, message: &str) {
        self.failed.store(true, Ordering::Relaxed);
        self.note(&format!("error: {message}"));
    }
}
