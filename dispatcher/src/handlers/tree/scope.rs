//! What a tree adds to the step of a keyed collection.

use std::marker::PhantomData;

use super::journal::Journal;
use super::record::ChildRecord;
use crate::handlers::keyed::{MachineConfig, StepScope};
use crate::{Address, KeyedOutbox, Node, NodeOutbox};

/// One delivery to one machine.
pub(super) struct NodeScope<'a, R, L: Node> {
    pub record: &'a mut ChildRecord<R>,
    pub journal: Journal,
    pub can_create: bool,
    pub can_retain: bool,
    /// Whether the machine had finished before this delivery. `None` while no machine is found.
    pub was_finished: Option<bool>,
    /// The machine's latest state, if that is final.
    pub final_state: Option<L::State>,
    /// The result of a child that has finished in this delivery.
    pub result: Option<L::Message>,
}

impl<'a, R, L: Node> NodeScope<'a, R, L> {
    #[inline]
    pub fn new(record: &'a mut ChildRecord<R>) -> Self {
        Self {
            journal: Journal::new(record),
            record,
            can_create: false,
            can_retain: false,
            was_finished: None,
            final_state: None,
            result: None,
        }
    }
}

impl<R, L, E, C, T> StepScope<Address<R>, L, E, C, T> for NodeScope<'_, R, L>
where
    L: for<'a> Node<Context<'a> = NodeOutbox<'a, L, R, E, C, T>>,
    R: 'static,
    E: 'static,
    C: 'static,
    T: 'static,
{
    #[inline(always)]
    fn create_context<'a>(
        &'a mut self,
        keyed: KeyedOutbox<'a, Address<R>, E, C, T>,
    ) -> L::Context<'a> {
        let was_finished = self.was_finished == Some(true);
        let Self { record, journal, .. } = self;
        NodeOutbox { keyed, record, journal, was_finished, table: PhantomData }
    }

    #[inline(always)]
    fn has_used_timers(context: &L::Context<'_>) -> bool {
        context.keyed.has_used_timers
    }

    #[inline(always)]
    fn can_create(&self) -> bool {
        self.can_create
    }

    #[inline(always)]
    fn can_retain(&self) -> bool {
        self.can_retain
    }

    #[inline(always)]
    fn observe_state(&mut self, state: L::State, config: &MachineConfig<Address<R>, L>) {
        self.final_state = config.is_final(state).then_some(state);
        self.was_finished.get_or_insert(self.final_state.is_some());
    }

    #[inline(always)]
    fn observe_finish(&mut self, address: &Address<R>, data: &mut L) {
        if self.was_finished == Some(false) && !address.is_root() {
            self.result = data.take_result();
        }
    }

    fn discard_uncommitted(&mut self) {
        self.journal.roll_back(self.record, self.journal.committed);
    }
}
