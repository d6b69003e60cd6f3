//! Why a plan could not be made.

/// Why a plan could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The options are wrong at any sample rate.
    #[error("{0}")]
    Options(String),
    /// The sample rate or the samples do not allow what was asked.
    #[error("{0}")]
    Data(String),
}

/// A plan, or an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn check_rate(rate: f64) -> Result<()> {
    if rate.is_finite() && rate > 0.0 {
        return Ok(());
    }
    Err(Error::Data(format!("the sample rate must be a positive number, not {rate}")))
}

pub(crate) fn check_count(name: &str, count: usize, most: usize) -> Result<()> {
    if (1..=most).contains(&count) {
        return Ok(());
    }
    Err(Error::Options(format!("{name} must be from 1 to {most}, not {count}")))
}
