//! Why a job could not be run.

use std::io;
use std::path::PathBuf;

use sprag_dispatcher::SpawnError;
use sprag_job::settings::SettingError;

use crate::InputError;

/// Why a job could not be run. A job that runs and fails is no error: its
/// [`JobReport`](super::JobReport) says so.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// A setting is malformed, or has a value that the job cannot use.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The input cannot be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A job never overwrites anything.
    #[error("the output {} already exists; remove it, or name another folder", .0.display())]
    OutputExists(PathBuf),
    /// The output is an address, such as `hdfs://host/counts`.
    #[error("the output {} is not on a file system of this machine; name a folder", .0.display())]
    RemoteOutput(PathBuf),
    /// The output cannot be made where it is wanted.
    #[error("cannot create the output {}: {cause}", output.display())]
    BadOutput {
        /// The output folder.
        output: PathBuf,
        /// What is in the way.
        cause: io::Error,
    },
    /// This process was started as a container, and tried to run a job instead of an attempt.
    #[error("this process is a container of another job; begin `main` with `serve_container`")]
    InsideContainer,
    /// The master's threads could not be started.
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    /// The master, or the observer, panicked.
    #[error("the job's master broke down: {0}")]
    Breakdown(String),
}
