//! The parts of [`Handler`](crate::Handler) that do not depend on the machines' context.

use std::fmt::Debug;
use std::hash::Hash;

use foldhash::HashMap;
use sprag_fsm::Lifecycle;

use super::{Keyed, KeyedOutbox, SharedOutbox, StepScope};
use crate::handlers::reconcile::{RestorePlan, take_requested_timer};
use crate::{Incarnation, MachineId, MachineView, Outbox, RestoredTimers, Schema};

impl<K: Clone + Eq + Hash + Debug, L: Lifecycle, T: Clone + Eq + Hash> Keyed<K, L, T> {
    #[inline(always)]
    pub(crate) fn forget_expired_timer<E, C>(&mut self, out: &SharedOutbox<K, E, C, T>) {
        if let Some(timer) = &out.expired_timer {
            self.own_timers.remove(timer);
        }
    }

    pub(crate) fn are_all_final(&self) -> bool {
        self.quarantined.len() == 0 && self.iter().all(|(_, state, _)| self.table().is_final(state))
    }

    #[inline]
    pub(crate) fn is_issuer_reachable<E, C>(
        &self,
        issuer: Incarnation,
        key: &K,
        event: &L::Event,
        out: &SharedOutbox<K, E, C, T>,
    ) -> Option<bool> {
        issuer.is_in_collection(self.config.collection).then(|| {
            let recipient = self.machines.get(key).or_else(|| self.quarantined.get(key));
            let recipient = recipient.or_else(|| self.find_retained(key, event, out));
            recipient.is_some_and(|machine| issuer.matches_serial(machine.serial))
        })
    }

    pub(crate) fn visit_all(&self, visit: &mut dyn FnMut(MachineView<'_>)) {
        let active = self.machines.iter().chain(self.quarantined.iter()).map(|it| (it, false));
        let retained = self.finished.iter().map(|(key, machine, _)| ((key, machine), true));
        for ((key, machine), is_retained) in active.chain(retained) {
            visit(MachineView { is_retained, ..self.config.create_view(key, machine) });
        }
    }

    pub(crate) fn remove_retained(&mut self, id: MachineId) {
        let is_selected = |key, machine| self.config.identify_machine(key, machine) == id;
        let selected = self.finished.iter().find(|(key, machine, _)| is_selected(key, machine));
        if let Some(key) = selected.map(|(key, ..)| key.clone()) {
            self.finished.remove(&key);
        }
    }

    pub(crate) fn reconcile_machines<E, C>(
        &mut self,
        stored: &Schema,
        scope: &mut impl StepScope<K, L, E, C, T>,
        timers: &mut RestoredTimers<(K, T), (K, E)>,
    ) -> Result<(), String> {
        let Some(stored) = stored.get_table() else { return Ok(()) };
        let plan = RestorePlan::new(self.table(), stored);
        let claimed = plan.claim_timeouts(stored, self.iter().map(|it| it.1), timers).into_iter();
        let mut pending = HashMap::from_iter(
            claimed.map(|(level, timer)| ((timer.1.key.0.clone(), level), timer)),
        );
        let (table, mut out) = (self.table(), Outbox::at(timers.now));
        self.machines.iter_mut().try_for_each(|(key, machine)| {
            let take_stored = |level| pending.remove(&(key.clone(), level));
            let request = |timeout| {
                table.start_timeout(
                    timeout,
                    &mut machine.data,
                    &mut scope.create_context(KeyedOutbox::new(key, &mut out)),
                );
                take_requested_timer(&mut out)
            };
            plan.reconcile_machine(machine.state, &mut timers.kept, take_stored, request)
                .map_err(|cause| format!("{cause} (key {key:?})"))
        })
    }
}
