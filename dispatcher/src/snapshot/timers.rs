//! The timers of a snapshot.

use std::time::Duration;

use sprag_fsm::StateTimeout;

use crate::Period;

/// A timer that has neither expired nor been cancelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(bound(deserialize = "T: serde::Deserialize<'de>, \
                               E: serde::Serialize + serde::de::DeserializeOwned"))
)]
pub struct PendingTimer<T, E> {
    /// The key that it was started with.
    pub key: T,
    /// When it fires next, on the clock of [`Outbox::now`](crate::Outbox::now).
    pub due: Duration,
    /// The event that it delivers.
    pub event: E,
    /// Its interval, if it is periodic.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub period: Option<Period<E>>,
}

/// The timers of a snapshot that is being loaded, for
/// [`Handler::reconcile_timers`](crate::Handler::reconcile_timers).
pub struct RestoredTimers<T, E> {
    pub(crate) now: Duration,
    /// State timeouts that no table has claimed, with their positions in the firing order.
    pub(crate) unclaimed: Vec<(StateTimeout, IndexedTimer<T, E>)>,
    pub(crate) kept: Vec<IndexedTimer<T, E>>,
    /// Whether a table found no stored timeout, although one of its machines should have one.
    pub(crate) has_unmatched_table: bool,
}

/// A timer with its index in the snapshot, which orders equal deadlines.
pub(crate) type IndexedTimer<T, E> = (usize, PendingTimer<T, E>);

impl<T, E> RestoredTimers<T, E> {
    /// Takes the state timeouts of the table that was called `table_name`, each with its level.
    pub(crate) fn claim_timeouts(&mut self, table_name: &str) -> Vec<(u32, IndexedTimer<T, E>)> {
        let is_own =
            |(key, _): &mut (StateTimeout, _)| *key == StateTimeout::new(table_name, key.level());
        self.unclaimed.extract_if(.., is_own).map(|(key, timer)| (key.level(), timer)).collect()
    }
}
