//! A keyed collection as a [`Handler`].

use std::fmt::Debug;
use std::hash::Hash;

use sprag_fsm::{EventKind, KindOf, Lifecycle};

use super::{Keyed, KeyedError, KeyedOutbox};
use crate::handlers::event_union::{get_kind_index, get_kind_name};
use crate::{
    EventUnion, Handler, Incarnation, MachineId, MachineView, OutboxOf, RestoredTimers, Schema,
    Shardable, TableSchema, compute_fingerprint,
};

impl<K, L, E, C, T> Handler for Keyed<K, L, T>
where
    K: Clone + Eq + Hash + Debug + 'static,
    L: for<'a> Lifecycle<Context<'a> = KeyedOutbox<'a, K, E, C, T>>,
    E: EventUnion<L::Event> + 'static,
    C: 'static,
    T: Clone + Eq + Hash + 'static,
{
    type Event = (K, E);
    type Command = (K, C);
    type Timer = (K, T);
    type Error = KeyedError<K, L, E>;

    #[inline(always)]
    fn handle(
        &mut self,
        (key, event): (K, E),
        out: &mut OutboxOf<Self>,
    ) -> Result<(), Self::Error> {
        self.forget_expired_timer(out);
        match event.into_part() {
            Err(event) => Err(KeyedError::Foreign { key, event }),
            Ok(event) if self.config.catches_panics => {
                self.step_catching_panic(key, event, &mut (), out)
            }
            Ok(event) => self.step(&key, event, &mut (), out),
        }
    }

    #[inline]
    fn accepts((_, event): &(K, E)) -> bool {
        event.as_part().is_some()
    }

    fn is_finished(&self) -> bool {
        self.are_all_final()
    }

    /// An error of one machine must not stop the others. A foreign event is a routing error.
    fn format_warning(error: &Self::Error) -> Option<String> {
        (!matches!(error, KeyedError::Foreign { .. })).then(|| error.to_string())
    }

    fn format_error(error: &Self::Error) -> String {
        error.to_string()
    }

    fn is_deferred_error(error: &Self::Error) -> bool {
        error.is_about_deferred()
    }

    #[inline]
    fn is_addressed_to_issuer((issuer_key, _): &(K, C), (key, _): &(K, E)) -> bool {
        issuer_key == key
    }

    #[inline]
    fn reaches_issuer(
        &self,
        issuer: Incarnation,
        (key, event): &(K, E),
        out: &OutboxOf<Self>,
    ) -> Option<bool> {
        self.is_issuer_reachable(issuer, key, event.as_part()?, out)
    }

    #[inline]
    fn prefetch_events(&mut self, events: &[(K, E)]) {
        self.machines
            .prefetch_keys(events.iter().filter(|it| Self::accepts(it)).map(|(key, _)| key));
    }

    fn get_schema(&self) -> Schema {
        Schema::Keyed(TableSchema::new(self.table()))
    }

    fn visit_machines(&self, visit: &mut dyn FnMut(MachineView<'_>)) {
        self.visit_all(visit);
    }

    fn identify_issuer((key, _): &(K, C), incarnation: Incarnation) -> Option<MachineId> {
        Some(MachineId { key_fingerprint: compute_fingerprint(key), incarnation })
    }

    fn identify_recipient((key, _): &(K, E)) -> Option<u64> {
        Some(compute_fingerprint(key))
    }

    fn expire_machine(&mut self, id: MachineId) {
        self.remove_retained(id);
    }

    fn reconcile_timers(
        &mut self,
        stored: &Schema,
        timers: &mut RestoredTimers<(K, T), (K, E)>,
    ) -> Result<(), String> {
        self.reconcile_machines(stored, &mut (), timers)
    }

    const KINDS: usize = KindOf::<L>::ALL.len();

    #[inline]
    fn kind_of((_, event): &(K, E)) -> usize {
        get_kind_index::<L>(event)
    }

    fn kind_name(kind: usize) -> &'static str {
        get_kind_name::<L>(kind)
    }
}

impl<K, L, E, C, T> Shardable for Keyed<K, L, T>
where
    Self: Handler<Event = (K, E), Command = (K, C)>,
    K: Clone + Eq + Hash,
    L: Lifecycle,
    T: Clone + Eq + Hash,
{
    type Key = K;

    #[inline]
    fn key((key, _): &(K, E)) -> &K {
        key
    }

    fn get_command_key((key, _): &(K, C)) -> Option<&K> {
        Some(key)
    }

    fn split(self, shards: usize, shard_of: &dyn Fn(&K) -> usize) -> Vec<Self> {
        let mut parts = Vec::from_iter((0..shards).map(|_| self.clone_empty()));
        self.partition_machines(&mut parts, |key| (shard_of(&key), key));
        parts
    }

    fn merge(&mut self, other: Self) {
        other.partition_machines(std::slice::from_mut(self), |key| (0, key));
    }
}
