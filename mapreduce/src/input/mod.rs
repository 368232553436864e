//! From the paths that a user names to the records that a map reads.

mod bzip2_blocks;
mod files;
mod pattern;
mod reader;
mod records;
mod splits;

use std::io;
use std::path::PathBuf;

use sprag_job::MAX_TASKS;
use sprag_job::settings::{SettingError, keys};

pub(crate) use files::local_path;
pub(crate) use reader::SplitReader;
pub(crate) use records::{Chunks, Delimiter, MAX_RECORD};
pub use splits::{Input, Split, SplitRule, SplitSize};

/// Why a job's input cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// Nothing has that name.
    #[error("the input {} does not exist", .0.display())]
    Missing(PathBuf),
    /// A glob matches nothing.
    #[error("the input pattern {0} matches no file (names that start with _ or . are skipped)")]
    NoMatch(String),
    /// A glob is malformed.
    #[error(
        "the input pattern {pattern} {problem}; write \\ before a character to take it as it is"
    )]
    BadPattern {
        /// The glob.
        pattern: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The input is an address, such as `hdfs://host/logs`.
    #[error("the input {0} is not on a file system of this machine; copy or mount it first")]
    Remote(String),
    /// An input folder holds a folder, and the settings do not say what to do with it.
    #[error(
        "the input holds a folder, {}; read it with -D {}=true, or skip it with -D {}=true",
        .0.display(), keys::INPUT_RECURSIVE, keys::INPUT_IGNORE_SUBDIRS
    )]
    Folder(PathBuf),
    /// A file or folder cannot be read, or a file is in a format that sprag does not read.
    #[error("cannot read the input {}: {cause}", path.display())]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// The input would need more than [`MAX_TASKS`] maps.
    #[error(
        "the input makes more than {MAX_TASKS} splits of {size}; use larger splits or fewer files"
    )]
    TooManySplits {
        /// The size of a split.
        size: SplitSize,
    },
    /// A setting is malformed.
    #[error(transparent)]
    Setting(#[from] SettingError),
}

impl InputError {
    fn unreadable(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self::Unreadable { path: path.into(), cause }
    }
}
