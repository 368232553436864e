//! What can be wrong with a value.

use super::Source;
use super::substitution::{MAX_DEPTH, MAX_LENGTH, MAX_REFERENCES};

/// A value that cannot be used. The message names the key, the value and where it came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{key} is {value:?} ({origin}): {problem}")]
#[non_exhaustive]
pub struct SettingError {
    /// The key's current name.
    pub key: Box<str>,
    /// Its value.
    pub value: Box<str>,
    /// Where the value came from.
    pub origin: Source,
    /// What is wrong with it.
    pub problem: Problem,
}

/// The cause of a [`SettingError`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The value is not of the key's type, which this describes.
    #[error("expected {0}")]
    Expected(&'static str),
    /// These references lead back to the first of them.
    #[error("its references form a loop ({}); give one of those keys a plain value", .0.join(" -> "))]
    Loop(Vec<String>),
    /// Substitution passed one of its limits.
    #[error(
        "its references expand past the limit of {MAX_REFERENCES} references, \
         {MAX_DEPTH} levels or {MAX_LENGTH} bytes"
    )]
    TooLarge,
    /// The code that reads the key cannot use the value, for this reason.
    #[error("{0}")]
    Refused(String),
}
