//! How a command ends: its exit status, and the error that may have caused it.

use std::fmt::Display;
use std::process::ExitCode;

use crate::print;

/// The exit statuses that `--help` lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    /// The job failed, a check failed or a transcript differs.
    Failed = 1,
    /// Bad usage or input. It is also the status that clap exits with.
    BadInput = 2,
    /// A check reached a limit before it had covered everything.
    Incomplete = 3,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// What stopped a command. `?` turns any library error into one of bad input.
#[derive(Debug)]
pub struct Error {
    status: Status,
    message: String,
}

impl Error {
    /// The user gave us something that we cannot use.
    pub fn input(message: impl Display) -> Self {
        Self { status: Status::BadInput, message: message.to_string() }
    }

    /// The input was good, but the work could not be done.
    pub fn failed(message: impl Display) -> Self {
        Self { status: Status::Failed, message: message.to_string() }
    }

    /// Prints the error, and gives the status to exit with.
    pub fn report(self) -> Status {
        print::note(format_args!("error: {}", self.message));
        self.status
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::input(error)
    }
}
