//! What can go wrong with a file.

use std::fmt::Display;
use std::io;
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
        cause: io::Error,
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
    pub fn system(path: impl AsRef<Path>, cause: io::Error) -> Self {
        Self::System { path: path.as_ref().into(), cause }
    }

    /// The content of `path` cannot be used.
    pub fn content(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::Content { path: path.as_ref().into(), cause: cause.to_string() }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        let (Self::System { path, .. } | Self::Content { path, .. }) = self;
        path
    }

    /// What is wrong, without the file's name.
    pub fn cause(&self) -> String {
        match self {
            Self::System { cause, .. } => cause.to_string(),
            Self::Content { cause, .. } => cause.clone(),
        }
    }

    /// Names the file in a parser's failure. Parsers know no paths, and fail with [`io::Error`].
    pub(crate) fn parsing(path: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            _ if cause.raw_os_error().is_some() => Self::system(path, cause),
            io::ErrorKind::UnexpectedEof => Self::content(path, "the file is cut short"),
            _ => Self::content(path, cause),
        }
    }
}

/// A parser's complaint about what it read.
pub(crate) fn invalid(cause: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

/// Returns from a parser with a formatted complaint.
macro_rules! refuse {
    ($($cause:tt)*) => {
        return Err($crate::error::invalid(format_args!($($cause)*)))
    };
}
pub(crate) use refuse;

/// A value, or a file's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
