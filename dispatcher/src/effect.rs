//! The requests that a handler records in its outbox, other than follow-up events.

use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use derive_where::derive_where;

/// A request from a handler to its driver.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
// Both timer variants then begin alike. Otherwise moving one reads across the fields of the other,
// which defeats store forwarding.
#[repr(u8)]
pub enum Effect<E, C, T> {
    /// Work for a service.
    Command(C),
    /// Cancels the unfinished commands that match.
    CancelCommands(CommandFilter<C>),
    /// Starts a timer, replacing any with the same key.
    StartTimer {
        /// The timer's key.
        key: T,
        /// The delay until it fires.
        after: Duration,
        /// The event that it delivers.
        event: E,
    },
    /// Starts a fixed-rate timer, replacing any with the same key.
    StartPeriodicTimer {
        /// The timer's key.
        key: T,
        /// The delay until it first fires.
        after: Duration,
        /// The event that it delivers.
        event: E,
        /// The interval between its deadlines.
        period: Period<E>,
    },
    /// Cancels a timer, if it is pending.
    CancelTimer(T),
    /// An event to handle before any queued one.
    Raise(E),
    /// Begins a drain.
    Stop,
}

/// A periodic timer skips the deadlines that it has missed by more than this, so that downtime
/// does not cause a burst.
pub const MAX_CATCH_UP: Duration = Duration::from_secs(1);

/// The interval of a periodic timer whose event has type `E`.
#[derive_where(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Period<E> {
    pub(crate) duration: Duration,
    /// Stored here so that only handlers with periodic timers need `E: Clone`.
    #[derive_where(skip)]
    pub(crate) clone_event: fn(&E) -> E,
}

impl<E> Period<E> {
    /// Creates a period of length `duration`.
    ///
    /// # Panics
    /// If `duration` is zero.
    #[track_caller]
    pub fn new(duration: Duration) -> Self
    where
        E: Clone,
    {
        assert!(!duration.is_zero(), "the `period` of a timer must be greater than zero");
        Self { duration, clone_event: E::clone }
    }

    /// Returns the interval.
    pub fn get_duration(self) -> Duration {
        self.duration
    }
}

/// A predicate that selects commands to cancel. It is equal only to its own clones.
#[derive_where(Clone)]
pub struct CommandFilter<C>(pub(crate) Arc<dyn Fn(&C) -> bool + Send + Sync>);

impl<C> CommandFilter<C> {
    /// Returns whether `command` is selected.
    pub fn matches(&self, command: &C) -> bool {
        self.0(command)
    }
}

impl<C> PartialEq for CommandFilter<C> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<C> Eq for CommandFilter<C> {}

impl<C> Hash for CommandFilter<C> {
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        Arc::as_ptr(&self.0).addr().hash(hasher);
    }
}

impl<C> Debug for CommandFilter<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CommandFilter").finish_non_exhaustive()
    }
}
