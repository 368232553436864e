//! Why a keyed collection refused an event.

use std::fmt::{self, Debug};

use sprag_fsm::{Lifecycle, StepError};

/// Why a [`Keyed`](crate::Keyed) did not handle an event (`E`) for one of its machines.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum KeyedError<K: Debug, L: Lifecycle, E> {
    /// The machine refused the event, or its hook failed.
    #[error("{error} (key {key:?})")]
    Step {
        /// The machine's key.
        key: K,
        /// What its table said.
        error: StepError<L>,
    },
    /// The machine reached a final state while it had deferred events.
    #[error("the machine {key:?} finished with {} deferred events{}", events.len(), format_cause(error))]
    FinishedWithDeferred {
        /// The machine's key.
        key: K,
        /// The events, oldest first.
        events: Vec<L::Event>,
        /// The error of its last step, if that failed too.
        error: Option<StepError<L>>,
    },
    /// A hook panicked, and the machine has been set aside.
    #[error("the machine {key:?} is set aside, because a hook panicked: {message}")]
    Panicked {
        /// The machine's key.
        key: K,
        /// The panic's message.
        message: String,
    },
    /// The event is for a machine that was set aside earlier.
    #[error("the machine {key:?} is set aside, and refused an event")]
    SetAside {
        /// The machine's key.
        key: K,
        /// The event, handed back.
        event: E,
    },
    /// The event is for another type of machine.
    #[error("the event for {key:?} is for another type of machine: put both in a `Router`")]
    Foreign {
        /// The event's key.
        key: K,
        /// The event, handed back.
        event: E,
    },
}

impl<K: Debug, L: Lifecycle, E> KeyedError<K, L, E> {
    /// See [`Handler::is_deferred_error`](crate::Handler::is_deferred_error).
    pub(crate) fn is_about_deferred(&self) -> bool {
        matches!(
            self,
            Self::Step { error: StepError::Replay { .. }, .. }
                | Self::FinishedWithDeferred { error: None | Some(StepError::Replay { .. }), .. }
        )
    }
}

/// The message again, so that `unwrap` works on events that are not `Debug`.
impl<K: Debug, L: Lifecycle, E> Debug for KeyedError<K, L, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn format_cause<L: Lifecycle>(error: &Option<StepError<L>>) -> String {
    error.as_ref().map(|error| format!("; {error}")).unwrap_or_default()
}
