//! Refusals, each of which returns what it refused.

use std::fmt::{self, Debug};

/// An event that a dispatcher did not accept.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub enum SendError<E> {
    /// The dispatcher was full until the timeout. A send without a timeout never returns this.
    #[error("the dispatcher is full: try again later, or use a send that waits")]
    Full(E),
    /// The dispatcher is draining, has stopped or has failed. For a [`Responder`](crate::Responder),
    /// also that its command was cancelled or its try superseded.
    #[error("the dispatcher has stopped taking events: its owner's `join` gives the reason")]
    Stopped(E),
}

impl<E> SendError<E> {
    /// The event that was refused.
    pub fn into_event(self) -> E {
        let (Self::Full(event) | Self::Stopped(event)) = self;
        event
    }
}

impl<E> Debug for SendError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "Full(..)",
            Self::Stopped(_) => "Stopped(..)",
        })
    }
}

/// Why a [`Request`](crate::Request) has no answer.
#[derive(PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AskError<E, Error> {
    /// It was not accepted. The refusal holds its event, if it had one.
    #[error("{0}")]
    Refused(SendError<Option<E>>),
    /// The handler returned an error for its event.
    #[error("{0}")]
    Handler(Error),
    /// It was accepted, and the dispatcher ended before answering.
    #[error("the dispatcher ended before it answered: its owner has whatever was not delivered")]
    Abandoned,
    /// It was accepted, and then timed out. Its event will still be delivered.
    #[error("the dispatcher accepted the request, but did not answer in time")]
    TimedOut,
    /// The function that reads the handler panicked. Dispatch continues.
    #[error("the function that reads the handler panicked: {0}")]
    Panicked(String),
}

impl<E, Error: Debug> Debug for AskError<E, Error> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(refusal) => f.debug_tuple("Refused").field(refusal).finish(),
            Self::Handler(error) => f.debug_tuple("Handler").field(error).finish(),
            Self::Abandoned => f.write_str("Abandoned"),
            Self::TimedOut => f.write_str("TimedOut"),
            Self::Panicked(message) => f.debug_tuple("Panicked").field(message).finish(),
        }
    }
}
