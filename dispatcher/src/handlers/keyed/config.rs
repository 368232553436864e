//! The table and the settings of a collection.

use std::any::type_name;
use std::fmt::Debug;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::time::Duration;

use derive_where::derive_where;
use foldhash::quality::FixedState;
use sprag_fsm::{Action, Lifecycle, State, Table};

use super::{Instance, KeyedOutbox, SharedOutbox};
use crate::{Incarnation, MachineId, MachineView, compute_fingerprint};

const DEFAULT_RETENTION: Duration = Duration::from_mins(10);

pub(crate) type CreateData<K, L> = Arc<dyn Fn(&K) -> L + Send + Sync>;

/// The settings that all machines of a collection share.
#[derive_where(Clone)]
pub(crate) struct MachineConfig<K, L: Lifecycle> {
    pub table: &'static Table<L>,
    /// `None` if no event creates a machine.
    pub create_data: Option<CreateData<K, L>>,
    /// How long a finished machine is retained. `None` keeps it among the active ones.
    pub retention: Option<Duration>,
    /// Bit `index % 64` is set for each final state, so most steps need not search the table.
    final_state_filter: u64,
    pub quarantines_on_panic: bool,
    /// Whether a step needs cleaning up after a panic.
    pub catches_panics: bool,
    /// Distinguishes this collection's incarnations from those of others in a router. A snapshot
    /// stores it, so it need not be stable between builds.
    pub collection: u32,
}

impl<K, L: Lifecycle> MachineConfig<K, L> {
    pub fn new(table: &'static Table<L>, create_data: Option<CreateData<K, L>>) -> Self {
        let final_states = table.states().iter().filter(|&&state| table.is_final(state));
        Self {
            final_state_filter: final_states
                .fold(0, |filter, state| filter | 1 << (state.index() % 64)),
            table,
            create_data,
            retention: Some(DEFAULT_RETENTION),
            quarantines_on_panic: false,
            catches_panics: table.can_defer(),
            collection: FixedState::default().hash_one((table.name(), type_name::<L>())) as u32,
        }
    }

    #[inline(always)]
    pub fn create_outbox<'a, E, C, T>(
        &self,
        key: &'a K,
        machine: &Instance<L>,
        out: &'a mut SharedOutbox<K, E, C, T>,
    ) -> KeyedOutbox<'a, K, E, C, T> {
        let incarnation = Some(Incarnation::new(self.collection, machine.serial));
        KeyedOutbox { key, out, incarnation, has_used_timers: false }
    }

    pub fn create_view<'a>(&self, key: &'a K, machine: &'a Instance<L>) -> MachineView<'a>
    where
        K: Hash + Debug,
    {
        MachineView {
            key: Some(key),
            id: Some(self.identify_machine(key, machine)),
            ..MachineView::new(self.table, machine.state, &machine.data)
        }
    }

    #[inline(always)]
    pub fn is_final(&self, state: L::State) -> bool {
        self.final_state_filter & 1 << (state.index() % 64) != 0 && self.table.is_final(state)
    }

    pub fn identify_machine(&self, key: &K, machine: &Instance<L>) -> MachineId
    where
        K: Hash,
    {
        let incarnation = Incarnation::new(self.collection, machine.serial);
        MachineId { key_fingerprint: compute_fingerprint(key), incarnation }
    }

    /// Whether a machine that has finished in `state` can handle any event.
    pub fn has_final_rows(&self, state: L::State) -> bool {
        let rows = self.table.rows();
        let first = rows.partition_point(|row| row.from().index() < state.index());
        let mut own_rows = rows[first..].iter().take_while(|row| row.from() == state);
        own_rows.any(|row| row.action() != Action::Defer)
    }
}
