//! The timer requests that a table makes of its context.

use core::hash::Hasher;
use core::time::Duration;

use fnv::FnvHasher;

/// A context that can run timers. Only tables that declare a timeout need one.
#[diagnostic::on_unimplemented(
    message = "this table has a timeout, so its context `{Self}` must implement `Timeouts<{E}>`"
)]
pub trait Timeouts<E> {
    /// Asks for `event` to be delivered to this machine once `after` has passed.
    fn start_timeout(&mut self, key: StateTimeout, after: Duration, event: E);

    /// Cancels the timer of `key`. There may be none: it has fired, or its timeout was disabled.
    fn cancel_timeout(&mut self, key: StateTimeout);
}

/// A context that can run fixed-rate timers. Only tables with `timeout .. every` need one.
#[diagnostic::on_unimplemented(
    message = "this table has a periodic timeout, so its context `{Self}` must implement \
        `PeriodicTimeouts<{E}>`"
)]
pub trait PeriodicTimeouts<E>: Timeouts<E> {
    /// Requests `event` for this machine at each multiple of `period` from now, until
    /// [`cancel_timeout`](Timeouts::cancel_timeout) is called with `key`.
    fn start_periodic_timeout(&mut self, key: StateTimeout, period: Duration, event: E);
}

/// Tells apart the timeouts that one machine has running: its state's and its groups'.
///
/// A key stands for the table's name and a level of nesting, so a saved one outlives the renaming
/// of a state, and machines of different tables can share a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct StateTimeout {
    table: u32,
    level: u32,
}

impl StateTimeout {
    /// The key of the timeout at [`level`](Self::level) in the table whose name is `table`.
    pub fn new(table: &str, level: u32) -> Self {
        // Keys are saved, so the hash must be the same on every platform and in every version.
        let mut hasher = FnvHasher::default();
        hasher.write(table.as_bytes());
        Self { table: hasher.finish() as u32, level }
    }

    /// 0 for a state's timeout, 1 for an outermost group's, 2 for a group inside that, and so on.
    pub fn level(self) -> u32 {
        self.level
    }
}
