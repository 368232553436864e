//! Why a step did not go through.

use alloc::vec::Vec;
use core::fmt;

use derive_where::derive_where;

use crate::{Event, KindOf, Lifecycle, Step};

/// Why a step did not go through.
///
/// After any error but [`Replay`](Self::Replay) the state is as it was, no exit or entry has run,
/// and the context holds nothing that the step emitted.
#[derive(thiserror::Error)]
#[derive_where(Clone, PartialEq, Eq; L::Event, L::Error)]
pub enum StepError<L: Lifecycle> {
    /// The table has no row for the event in this state.
    #[error("Invalid event: {} at {state}", event.name())]
    Invalid {
        /// The machine's state.
        state: L::State,
        /// The event, handed back.
        event: L::Event,
    },
    /// Each row for the event has a guard, and none of them held.
    #[error("No guard let {} through at {state}", event.name())]
    Guarded {
        /// The machine's state.
        state: L::State,
        /// The event, handed back.
        event: L::Event,
    },
    /// The row defers the event, and the queue is at its limit.
    #[error("Cannot defer {} at {state}: the limit of {limit} is reached", event.name())]
    DeferredFull {
        /// The machine's state.
        state: L::State,
        /// The event, handed back.
        event: L::Event,
        /// How many events the table lets wait.
        limit: usize,
    },
    /// The row's hook failed. What it changed in the data before failing stays changed.
    #[error("The hook for {event} at {state} failed: {error}")]
    Hook {
        /// The machine's state.
        state: L::State,
        /// The kind of the event, whose payload the hook consumed.
        event: KindOf<L>,
        /// What the hook returned.
        error: L::Error,
    },
    /// The row's hook chose a target that the row does not declare.
    #[error("The hook for {event} at {state} chose {target}, which its row does not declare")]
    UndeclaredTarget {
        /// The machine's state.
        state: L::State,
        /// The kind of the event, whose payload the hook consumed.
        event: KindOf<L>,
        /// What the hook chose: the same as `state` if it chose to stay.
        target: L::State,
    },
    /// The step itself was committed, but some of the deferred events that it released failed.
    #[error("{} led to {}, but deferred events failed: {failures:?}", step.event, step.to)]
    Replay {
        /// The step that was committed.
        step: Step<L>,
        /// The error of each deferred event that failed, in order.
        failures: Vec<StepError<L>>,
    },
}

impl<L: Lifecycle> StepError<L> {
    /// The event, if it was refused before any hook could consume it.
    pub fn into_event(self) -> Option<L::Event> {
        match self {
            Self::Invalid { event, .. }
            | Self::Guarded { event, .. }
            | Self::DeferredFull { event, .. } => Some(event),
            Self::Hook { .. } | Self::UndeclaredTarget { .. } | Self::Replay { .. } => None,
        }
    }
}

/// The message again, so that `unwrap` works on events that are not `Debug`.
impl<L: Lifecycle> fmt::Debug for StepError<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
