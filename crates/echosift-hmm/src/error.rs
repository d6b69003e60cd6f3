//! What can go wrong.

/// Why a model could not be built or used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The parameters describe no model.
    #[error("invalid model: {0}")]
    Model(String),
    /// The sequences do not suit the model.
    #[error("invalid observations: {0}")]
    Data(String),
    /// An option is out of its range.
    #[error("{0}")]
    Option(String),
    /// A sequence has probability zero, so it has no path and no posteriors.
    #[error("no path through the model can produce the sequence")]
    Impossible,
}

/// The result of this crate's functions.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns an error of the given kind, with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
