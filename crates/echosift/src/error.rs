//! The ways in which a job can fail, sorted by whose move it is.

/// Why a job failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options are wrong whatever the data.
    #[error("{0}")]
    Usage(String),
    /// The data do not allow the job. Whoever knows the file's name adds it with [`Error::in_file`].
    #[error("{0}")]
    Data(String),
    /// A file could not be read, used or written.
    #[error(transparent)]
    File(#[from] echosift_io::Error),
    /// [`Progress::cancelled`](crate::Progress::cancelled) asked for a stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Fails as wrong usage, with the message of the first rule that does not hold.
    pub fn require(rules: &[(bool, &str)]) -> Result<()> {
        let broken = rules.iter().find(|(holds, _)| !holds);
        broken.map_or(Ok(()), |(_, message)| Err(Self::Usage((*message).into())))
    }

    /// Names the file whose data were at fault.
    pub fn in_file(self, path: impl AsRef<std::path::Path>) -> Self {
        match self {
            Self::Data(cause) => echosift_io::Error::content(path, cause).into(),
            other => other,
        }
    }
}

impl From<echosift_signal::Error> for Error {
    fn from(error: echosift_signal::Error) -> Self {
        match error {
            echosift_signal::Error::Options(cause) => Self::Usage(cause),
            echosift_signal::Error::Data(cause) => Self::Data(cause),
        }
    }
}

impl From<echosift_hmm::Error> for Error {
    fn from(error: echosift_hmm::Error) -> Self {
        match error {
            echosift_hmm::Error::Option(cause) => Self::Usage(cause),
            other => Self::Data(other.to_string()),
        }
    }
}

/// A value, or a job's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the file in an error of the operating system.
pub(crate) fn failure(path: &std::path::Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| echosift_io::Error::system(path, cause).into()
}
