//! Why an attempt failed.

use std::io;
use std::path::{Path, PathBuf};

use sprag_job::AttemptId;
use sprag_job::settings::SettingError;

/// Any error of a mapper's or reducer's own.
pub type UserError = Box<dyn std::error::Error + Send + Sync>;

/// Why an attempt failed. Each message is whole: it includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AttemptError {
    /// The supervisor asked the attempt to stop.
    #[error("the attempt was cancelled")]
    Cancelled,
    /// A map's output is missing or damaged. The reduce is not at fault: the map must run again.
    #[error("cannot read the output of map attempt {map}: {cause}")]
    LostMapOutput {
        /// The attempt that wrote it.
        map: AttemptId,
        /// What went wrong.
        cause: io::Error,
    },
    /// A file could not be read.
    #[error("cannot read {}: {cause}", file.display())]
    Read {
        /// The file.
        file: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A file could not be written.
    #[error("cannot write {}: {cause}", file.display())]
    Write {
        /// The file.
        file: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A setting has a value that the attempt cannot use.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A mapper, combiner or reducer failed, be it Rust code or a command.
    #[error("{who} failed on {input}: {cause}")]
    User {
        /// Its role and its name or command.
        who: String,
        /// The split, record or partition that it was given.
        input: String,
        /// What went wrong.
        cause: UserError,
    },
}

impl AttemptError {
    pub(crate) fn reading(file: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Read { file: file.to_owned(), cause }
    }

    pub(crate) fn writing(file: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Write { file: file.to_owned(), cause }
    }
}

pub(crate) type Result<T, E = AttemptError> = std::result::Result<T, E>;

/// The start of a record, quoted for a message.
pub(crate) fn excerpt(record: &[u8]) -> String {
    const SHOWN: usize = 200;
    let start = bstr::BStr::new(&record[..record.len().min(SHOWN)]);
    format!("{start:?}{}", if record.len() > SHOWN { "..." } else { "" })
}
