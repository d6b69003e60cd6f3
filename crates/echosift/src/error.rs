//! The ways in which a job can fail, sorted by whose move it is.

use std::fmt;
use std::ops::RangeInclusive;

use echosift_io::{Message, TableFormat};

/// Why a job failed. Its [`message`](Self::message) lists the options that it names.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options are wrong whatever the data.
    #[error("{0}")]
    Usage(Message),
    /// The data do not allow the job. Whoever knows the file's name adds it with [`Error::in_file`].
    #[error("{0}")]
    Data(Message),
    /// A file could not be read, used or written.
    #[error(transparent)]
    File(#[from] echosift_io::Error),
    /// [`Progress::cancelled`](crate::Progress::cancelled) asked for a stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Fails as wrong usage, with the message of the first rule that does not hold.
    pub fn require(rules: &[(bool, &'static str)]) -> Result<()> {
        let broken = rules.iter().find(|(holds, _)| !holds);
        broken.map_or(Ok(()), |(_, message)| Err(Self::Usage((*message).into())))
    }

    /// What to tell the user.
    pub fn message(&self) -> Message {
        match self {
            Self::Usage(message) | Self::Data(message) => message.clone(),
            Self::File(error) => error.message(),
            Self::Cancelled => self.to_string().into(),
        }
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
            echosift_signal::Error::Options(cause) => Self::Usage(cause.into()),
            echosift_signal::Error::Data(cause) => Self::Data(cause.into()),
        }
    }
}

impl From<echosift_hmm::Error> for Error {
    fn from(error: echosift_hmm::Error) -> Self {
        match error {
            echosift_hmm::Error::Option(cause) => Self::Usage(cause.into()),
            other => Self::Data(other.to_string().into()),
        }
    }
}

/// A value, or a job's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The format that the name of a table to be written asks for. A name that asks for none is wrong usage.
pub fn output_format(path: &std::path::Path) -> Result<TableFormat> {
    TableFormat::of(path).map_err(|error| Error::Usage(error.message()))
}

/// Names the file in an error of the operating system.
pub(crate) fn failure(path: &std::path::Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| echosift_io::Error::system(path, cause).into()
}

/// Refuses a value of `option` that is given and not `allowed`.
pub(crate) fn check<T: PartialOrd + fmt::Display>(
    option: &str,
    value: impl Into<Option<T>>,
    allowed: RangeInclusive<T>,
) -> Result<()> {
    match value.into() {
        Some(value) if !allowed.contains(&value) => {
            Err(Error::Usage(Message::option(option).and(format!(
                " must be from {} to {}, not {value}",
                allowed.start(),
                allowed.end()
            ))))
        }
        _ => Ok(()),
    }
}
