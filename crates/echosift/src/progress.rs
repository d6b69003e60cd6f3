//! How long jobs talk to whoever started them: a terminal, a notebook or nobody.

use crate::{Error, Message, Result};

/// Receives news of a job, from any of its threads.
pub trait Progress: Sync {
    /// A stage of `steps` steps starts, and ends the one before.
    fn begin(&self, _stage: &str, _steps: u64) {}

    /// Some steps of the stage are done.
    fn advance(&self, _steps: u64) {}

    /// Something that the user should know, though the job goes on.
    fn warn(&self, _message: &str) {}

    /// A message as text, with its options as the user types them.
    fn spell(&self, message: &Message) -> String {
        message.to_string()
    }

    /// Warns with a message that may name options.
    fn advise(&self, message: Message) {
        self.warn(&self.spell(&message));
    }

    /// An input failed, and the job goes on without it.
    fn fail(&self, message: &str) {
        self.warn(message);
    }

    /// Whether the job should stop. Jobs ask between steps.
    fn cancelled(&self) -> bool {
        false
    }

    /// Advances, then fails if the job should stop.
    fn step(&self, steps: u64) -> Result<()> {
        self.advance(steps);
        if self.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// Ignores all news.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {}
