//! What can go wrong with a file.

use std::io;
use std::path::{Path, PathBuf};

use crate::Message;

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
        cause: Message,
    },
}

impl Error {
    /// The operating system refused `path`.
    pub fn system(path: impl AsRef<Path>, cause: io::Error) -> Self {
        Self::System { path: path.as_ref().into(), cause }
    }

    /// The content of `path` cannot be used.
    pub fn content(path: impl AsRef<Path>, cause: impl Into<Message>) -> Self {
        Self::Content { path: path.as_ref().into(), cause: cause.into() }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        let (Self::System { path, .. } | Self::Content { path, .. }) = self;
        path
    }

    /// What is wrong, without the file's name.
    pub fn cause(&self) -> Message {
        match self {
            Self::System { cause, .. } => message_of(cause),
            Self::Content { cause, .. } => cause.clone(),
        }
    }

    /// The file's name and the cause.
    pub fn message(&self) -> Message {
        self.cause().about(self.path())
    }

    /// Names the file in a parser's failure. Parsers know no paths, and fail with [`io::Error`].
    pub(crate) fn parsing(path: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            _ if cause.raw_os_error().is_some() => Self::system(path, cause),
            io::ErrorKind::UnexpectedEof => Self::content(path, "the file is cut short"),
            _ => Self::content(path, message_of(&cause)),
        }
    }
}

fn message_of(cause: &io::Error) -> Message {
    let ours = cause.get_ref().and_then(|inner| inner.downcast_ref());
    ours.cloned().unwrap_or_else(|| cause.to_string().into())
}

/// A parser's complaint about what it read.
pub(crate) fn invalid(cause: impl Into<Message>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// Returns from a parser with a formatted complaint.
macro_rules! refuse {
    ($($cause:tt)*) => {
        return Err($crate::error::invalid(format!($($cause)*)))
    };
}
pub(crate) use refuse;

/// A value, or a file's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
