//! The order of deliveries in a threaded run, kept so that the simulator can repeat it.

use std::sync::Arc;
use std::time::Duration;

use derive_where::derive_where;
use parking_lot::Mutex;

/// Where a delivered event came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Source<T> {
    /// A sender or a service.
    Outside,
    /// The handler itself, or the snapshot that the run started from.
    Queue,
    /// The timer with this key.
    Timer(T),
    /// [`Outbox::raise`](crate::Outbox::raise), during the preceding delivery.
    Raised,
}

/// One delivery of a recorded run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Step<E, T> {
    /// The time that the handler saw.
    pub at: Duration,
    /// Where the event came from.
    pub source: Source<T>,
    /// The event.
    pub event: E,
}

/// Collects the steps of a run: see [`Builder::record`](crate::Builder::record). It grows until
/// they are [taken](Self::take). Its clones share the same steps.
#[derive(Debug)]
#[derive_where(Clone, Default)]
pub struct Recording<E, T> {
    steps: Arc<Mutex<Vec<Step<E, T>>>>,
}

impl<E, T> Recording<E, T> {
    /// An empty recording.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the steps so far, for [`Simulator::replay`](crate::Simulator::replay).
    pub fn take(&self) -> Vec<Step<E, T>> {
        std::mem::take(&mut self.steps.lock())
    }

    pub(crate) fn push(&self, step: Step<E, T>) {
        self.steps.lock().push(step);
    }
}

/// Why a recorded step did not succeed.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError<Error> {
    /// The handler returned an error. If it did so in the recorded run too, carry on.
    #[error("{0}")]
    Handler(Error),
    /// The recorded event is not among the simulator's queued events or timers.
    #[error(
        "the event recorded at {at:?} is not pending here: start from the recorded run's first \
         state, and check that the handler is deterministic"
    )]
    Diverged {
        /// The time of the step.
        at: Duration,
    },
}
