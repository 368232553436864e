//! The machines of one table of a tree as a [`Handler`].

use std::fmt::Debug;
use std::hash::Hash;

use sprag_fsm::{Event, EventKind, KindOf};

use super::envelope::{Envelope, PROTOCOL_KINDS, REPORT_KIND};
use super::record::ChildRecord;
use super::scope::NodeScope;
use crate::handlers::event_union::get_kind_name;
use crate::{
    Address, ChildTables, Endpoint, EndpointName, EventUnion, Handler, Incarnation, MachineId,
    MachineView, Node, NodeError, NodeOutbox, Nodes, OutboxOf, RestoredTimers, Schema, Shardable,
    TableSchema, compute_fingerprint,
};

/// A collection with fewer machines is in the cache.
const MIN_PREFETCHED_LENGTH: usize = 1024;

impl<R, L, E, C, T> Handler for Nodes<R, L, T>
where
    R: Clone + Eq + Hash + Debug + Send + Sync + 'static,
    L: for<'a> Node<Context<'a> = NodeOutbox<'a, L, R, E, C, T>, Children: ChildTables<L, E>>,
    E: EventUnion<Envelope<L>> + 'static,
    C: 'static,
    T: Clone + Eq + Hash + 'static,
{
    type Event = (Address<R>, E);
    type Command = (Address<R>, C);
    type Timer = (Address<R>, T);
    type Error = NodeError<R, L, E>;

    #[inline(always)]
    fn handle(
        &mut self,
        (address, event): Self::Event,
        out: &mut OutboxOf<Self>,
    ) -> Result<(), Self::Error> {
        self.keyed.forget_expired_timer(out);
        // What a failed step emitted is already rolled back. The rest must reach the other machines.
        self.handle_envelope(address, event, out).map_err(|error| {
            out.commit();
            *error
        })
    }

    #[inline]
    fn accepts((_, event): &Self::Event) -> bool {
        event.as_part().is_some_and(|it| !it.is_for_parent()) || L::Children::is_for_parent(event)
    }

    fn is_finished(&self) -> bool {
        self.waiting.len() == 0 && self.keyed.are_all_final()
    }

    fn format_warning(error: &Self::Error) -> Option<String> {
        (!matches!(error, NodeError::Foreign { .. })).then(|| error.to_string())
    }

    fn format_error(error: &Self::Error) -> String {
        error.to_string()
    }

    fn is_deferred_error(error: &Self::Error) -> bool {
        matches!(error, NodeError::Machine(error) if error.is_about_deferred())
    }

    #[inline]
    fn is_addressed_to_issuer((issuer, _): &Self::Command, (address, _): &Self::Event) -> bool {
        issuer == address
    }

    #[inline]
    fn reaches_issuer(
        &self,
        issuer: Incarnation,
        (address, event): &Self::Event,
        out: &OutboxOf<Self>,
    ) -> Option<bool> {
        self.keyed.is_issuer_reachable(issuer, address, event.as_part()?.get_event()?, out)
    }

    #[inline]
    fn prefetch_events(&mut self, events: &[Self::Event]) {
        if self.len() >= MIN_PREFETCHED_LENGTH {
            let is_own = |event: &E| event.as_part().is_some_and(|it| !it.is_for_parent());
            let own_events = events.iter().filter(|(_, event)| is_own(event));
            self.keyed.machines.prefetch_keys(own_events.map(|(address, _)| address));
        }
    }

    fn get_schema(&self) -> Schema {
        Schema::Keyed(TableSchema::new(self.get_table()))
    }

    fn visit_machines(&self, visit: &mut dyn FnMut(MachineView<'_>)) {
        self.keyed.visit_all(visit);
        for (address, machine) in self.waiting.iter() {
            let view = self.keyed.config.create_view(address, machine);
            visit(MachineView { state: "(waiting)", is_final: false, ..view });
        }
    }

    fn identify_issuer(
        (address, _): &Self::Command,
        incarnation: Incarnation,
    ) -> Option<MachineId> {
        Some(MachineId { key_fingerprint: compute_fingerprint(address), incarnation })
    }

    fn identify_recipient((address, event): &Self::Event) -> Option<u64> {
        let parent = address.get_parent().filter(|_| L::Children::is_for_parent(event));
        Some(compute_fingerprint(parent.unwrap_or(address)))
    }

    fn can_inject_failure(_: &Self::Event) -> bool {
        true
    }

    fn name_endpoint(
        &self,
        (address, event): &Self::Event,
        endpoint: Endpoint,
    ) -> Option<EndpointName> {
        let is_child = event
            .as_part()
            .is_some_and(|envelope| envelope.is_for_parent() == (endpoint == Endpoint::Sender));
        let is_parent = match endpoint {
            Endpoint::Sender => L::Children::is_from_parent(event),
            Endpoint::Recipient => L::Children::is_for_parent(event),
        };
        let named = if is_child { address } else { address.get_parent().filter(|_| is_parent)? };
        let is_guess = !is_child && !self.records.contains_key(named);
        Some(EndpointName { name: format!("{} {named:?}", self.get_table().name()), is_guess })
    }

    fn expire_machine(&mut self, id: MachineId) {
        self.keyed.remove_retained(id);
    }

    fn reconcile_timers(
        &mut self,
        stored: &Schema,
        timers: &mut RestoredTimers<Self::Timer, Self::Event>,
    ) -> Result<(), String> {
        self.restore_error.take().map_or(Ok(()), Err)?;
        let mut record = ChildRecord::default();
        self.keyed.reconcile_machines(stored, &mut NodeScope::new(&mut record), timers)
    }

    const KINDS: usize = KindOf::<L>::ALL.len() + PROTOCOL_KINDS.len();

    #[inline]
    fn kind_of((_, event): &Self::Event) -> usize {
        let envelope = event.as_part();
        match envelope.and_then(Envelope::get_event) {
            Some(event) => event.kind().index(),
            None => {
                KindOf::<L>::ALL.len() + envelope.map_or(REPORT_KIND, Envelope::get_protocol_kind)
            }
        }
    }

    fn kind_name(kind: usize) -> &'static str {
        let protocol_kind = kind.checked_sub(KindOf::<L>::ALL.len());
        protocol_kind.map_or_else(|| get_kind_name::<L>(kind), |index| PROTOCOL_KINDS[index])
    }
}

impl<R, L, E, C, T> Shardable for Nodes<R, L, T>
where
    Self: Handler<Event = (Address<R>, E), Command = (Address<R>, C)>,
    R: Clone + Eq + Hash,
    L: Node,
    T: Clone + Eq + Hash,
{
    type Key = R;

    #[inline]
    fn key((address, _): &(Address<R>, E)) -> &R {
        address.get_root()
    }

    fn get_command_key((address, _): &(Address<R>, C)) -> Option<&R> {
        Some(address.get_root())
    }

    fn split(self, shards: usize, shard_of: &dyn Fn(&R) -> usize) -> Vec<Self> {
        let create_part = |_| Self::from_keyed(self.keyed.clone_empty(), self.retains_children);
        let mut parts = Vec::from_iter((0..shards).map(create_part));
        self.partition_trees(&mut parts, shard_of);
        parts
    }

    fn merge(&mut self, other: Self) {
        other.partition_trees(std::slice::from_mut(self), &|_| 0);
    }
}

impl<R: Clone + Eq + Hash, L: Node, T: Clone + Eq + Hash> Nodes<R, L, T> {
    /// Moves everything into `shards[shard_of(root_key)]`.
    fn partition_trees(self, shards: &mut [Self], shard_of: &dyn Fn(&R) -> usize) {
        let find_shard = |address: &Address<R>| shard_of(address.get_root());
        for (address, machine) in self.waiting.into_entries() {
            shards[find_shard(&address)].waiting.insert(address, machine);
        }
        for (address, events) in self.held_events {
            shards[find_shard(&address)].held_events.insert(address, events);
        }
        for (address, record) in self.records {
            shards[find_shard(&address)].records.insert(address, record);
        }
        shards.iter_mut().take(1).for_each(|first| first.late_count += self.late_count);
        let mut keyed_shards = Vec::from_iter(shards.iter_mut().map(|shard| &mut shard.keyed));
        self.keyed.partition_machines(&mut keyed_shards, |it| (find_shard(&it), it));
    }
}
