//! The failures that end a dispatcher.

use std::any::Any;
use std::fmt::{self, Debug, Display};
use std::io::{self, Write};
use std::time::Duration;

use crate::{Handler, Snapshot};

/// The cause that ended a dispatcher before its work was done.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure<Error> {
    /// The handler returned an error that [`on_error`](crate::Builder::on_error) did not absorb.
    #[error("the handler failed: {0}")]
    Handler(Error),
    /// The handler panicked with this message. Its data may be partly changed.
    #[error("the handler panicked: {0}")]
    Panicked(String),
    /// A service panicked. Its command is unfinished.
    #[error("the service `{service}` panicked: {message}")]
    ServicePanicked {
        /// The service's name.
        service: String,
        /// The panic's message.
        message: String,
    },
    /// A task of an async service was cancelled. Its command is unfinished.
    #[error(
        "a task of the service `{service}` was cancelled: stop the dispatcher before dropping the \
         Tokio runtime"
    )]
    TaskCancelled {
        /// The service's name.
        service: String,
    },
    /// No service accepts a command. It is the first of [`Snapshot::commands`].
    #[error("no service wants a command that the handler issued: add one with `Builder::service`")]
    NoService,
    /// The handler's own events exceeded [`Limits::max_queued`](crate::Limits::max_queued).
    #[error(
        "more than {limit} follow-up events are queued, the last of kind `{event_kind}`: look for \
         a loop of sends, or increase `max_queued`"
    )]
    TooManyFollowUps {
        /// The [name](Handler::kind_name) of the last event's kind.
        event_kind: &'static str,
        /// The limit that was exceeded.
        limit: usize,
    },
    /// Unfinished commands exceeded [`Limits::max_queued`](crate::Limits::max_queued).
    #[error(
        "more than {limit} commands are unfinished, most of them at the service `{service}`: look \
         for responses that issue commands in a loop, or increase `max_queued`"
    )]
    TooManyCommands {
        /// The service with the most unfinished commands.
        service: String,
        /// The limit that was exceeded.
        limit: usize,
    },
    /// A drain did not finish within this timeout.
    #[error("drain timed out after {0:?}; increase `timeout`")]
    DrainTimedOut(Duration),
}

impl<Error> Failure<Error> {
    /// Formats the failure for any type of error.
    pub(crate) fn format_with(&self, format_error: impl FnOnce(&Error) -> String) -> String {
        let printable = match *self {
            Self::Handler(ref error) => Failure::Handler(format_error(error)),
            Self::Panicked(ref message) => Failure::Panicked(message.clone()),
            Self::ServicePanicked { ref service, ref message } => {
                Failure::ServicePanicked { service: service.clone(), message: message.clone() }
            }
            Self::TaskCancelled { ref service } => {
                Failure::TaskCancelled { service: service.clone() }
            }
            Self::NoService => Failure::NoService,
            Self::TooManyFollowUps { event_kind, limit } => {
                Failure::TooManyFollowUps { event_kind, limit }
            }
            Self::TooManyCommands { ref service, limit } => {
                Failure::TooManyCommands { service: service.clone(), limit }
            }
            Self::DrainTimedOut(timeout) => Failure::DrainTimedOut(timeout),
        };
        printable.to_string()
    }
}

/// A dispatcher that failed: the cause, and everything that it held.
pub struct Failed<H: Handler> {
    /// The first failure.
    pub cause: Failure<H::Error>,
    /// The handler, the undelivered events and the unfinished commands.
    pub remains: Box<Snapshot<H>>,
}

impl<H: Handler<Error: Debug>> Debug for Failed<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cause, remains } = self;
        f.debug_struct("Failed").field("cause", cause).field("remains", remains).finish()
    }
}

impl<H: Handler<Error: Display>> Display for Failed<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.cause, self.remains.format_pending())
    }
}

impl<H: Handler<Error: Debug + Display>> std::error::Error for Failed<H> {}

/// Runs `work`, and converts a panic into its message.
pub(crate) fn catch_panic<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .map_err(|payload| format_panic(&*payload))
}

pub(crate) fn format_panic(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("(not text)").to_owned()
}

/// Unlike `eprintln!`, does not panic if standard error is closed.
pub(crate) fn print_warning(message: impl Display) {
    writeln!(io::stderr(), "{message}").ok();
}
