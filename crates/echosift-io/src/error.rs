//! What can go wrong with a file.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A file that could not be read or written, and why.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    System {
        /// The file.
        path: PathBuf,
        /// The refusal.
        cause: std::io::Error,
    },
    /// The content is damaged, ambiguous, unsupported or past a limit.
    #[error("{}: {cause}", path.display())]
    Content {
        /// The file.
        path: PathBuf,
        /// What is wrong and, where an option settles it, which.
        cause: String,
    },
}

impl Error {
    /// The operating system refused `path`.
    pub fn system(path: impl AsRef<Path>, cause: std::io::Error) -> Self {
        Self::System { path: path.as_ref().into(), cause }
    }

    /// The content of `path` cannot be used.
    pub fn content(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::Content { path: path.as_ref().into(), cause: cause.to_string() }
    }
}

/// A value, or a file's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
