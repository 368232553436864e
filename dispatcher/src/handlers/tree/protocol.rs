//! What each envelope does.

use std::fmt::Debug;
use std::hash::Hash;

use super::envelope::{Envelope, Payload, PayloadOf, Report};
use super::record::Slot;
use super::scope::NodeScope;
use super::step::{Delivery, DeliveryResult, TreeOutbox};
use super::tables::TableList;
use crate::handlers::keyed::Instance;
use crate::{
    Address, ChildStatus, ChildTables, EventUnion, MAX_TREE_DEPTH, Node, NodeError, NodeOutbox,
    Nodes, Outcome,
};

impl<R, L, E, C, T> Nodes<R, L, T>
where
    R: Clone + Eq + Hash + Debug + Send + Sync + 'static,
    L: for<'a> Node<Context<'a> = NodeOutbox<'a, L, R, E, C, T>, Children: ChildTables<L, E>>,
    E: EventUnion<Envelope<L>> + 'static,
    C: 'static,
    T: Clone + Eq + Hash + 'static,
{
    #[inline(always)]
    pub(super) fn handle_envelope(
        &mut self,
        address: Address<R>,
        event: E,
        out: &mut TreeOutbox<R, E, C, T>,
    ) -> DeliveryResult<R, L, E> {
        if L::Children::is_for_parent(&event) {
            return self.handle_report(&address, event, out);
        }
        match event.into_part() {
            Ok(Envelope(payload)) if self.is_waiting(&address) => {
                self.handle_waiting(address, payload, out)
            }
            Ok(Envelope(Payload::Event(event) | Payload::ParentEvent(event))) => {
                self.handle_event(&address, event, address.is_root(), out)
            }
            Ok(Envelope(Payload::Spawn(data))) => {
                let machine = self.admit_child(&address, data, out)?;
                self.start_child(&address, machine, out)
            }
            Ok(Envelope(payload)) => self.handle_control(address, payload, out),
            Err(event) => Self::refuse_foreign(address, event),
        }
    }

    #[inline(always)]
    fn is_waiting(&self, address: &Address<R>) -> bool {
        self.waiting.len() > 0 && self.waiting.get(address).is_some()
    }

    #[cold]
    fn refuse_foreign(address: Address<R>, event: E) -> DeliveryResult<R, L, E> {
        Err(NodeError::Foreign { address, event }.into())
    }

    #[inline(never)]
    fn handle_event(
        &mut self,
        address: &Address<R>,
        event: L::Event,
        can_create: bool,
        out: &mut TreeOutbox<R, E, C, T>,
    ) -> DeliveryResult<R, L, E> {
        if can_create && self.keyed.config.create_data.is_none() {
            return Err(NodeError::NoRoots { address: address.clone(), event }.into());
        }
        let index = self.keyed.machines.find_next_index(address);
        self.with_delivery(address, self.find_record(address), out, |delivery| {
            delivery.scope.can_create = can_create;
            delivery.step_machine(index, || event)
        })
    }

    #[inline(never)]
    fn start_child(
        &mut self,
        address: &Address<R>,
        machine: Instance<L>,
        out: &mut TreeOutbox<R, E, C, T>,
    ) -> DeliveryResult<R, L, E> {
        self.with_delivery(address, self.find_record(address), out, |it| it.start_child(machine))
    }

    #[inline(never)]
    fn handle_control(
        &mut self,
        address: Address<R>,
        payload: PayloadOf<L>,
        out: &mut TreeOutbox<R, E, C, T>,
    ) -> DeliveryResult<R, L, E> {
        match (payload, L::CANCEL) {
            (Payload::SpawnWaiting(data), _) => {
                let machine = self.admit_child(&address, data, out)?;
                self.waiting.fit_capacity();
                self.waiting.push(address, machine);
                Ok(())
            }
            // The child was cancelled while it waited.
            (Payload::StartWaiting, _) => Ok(()),
            (Payload::RequestCancel, Some(event)) => self.handle_event(&address, event, false, out),
            (Payload::RequestCancel | Payload::Abort, _) => {
                self.with_delivery(&address, self.find_record(&address), out, |it| {
                    it.abort_machine()
                })
            }
            (payload, _) => Self::refuse_foreign(address, Envelope(payload).into()),
        }
    }

    /// Handles an envelope for a child that waits for its parent's limit.
    #[inline(never)]
    fn handle_waiting(
        &mut self,
        address: Address<R>,
        payload: PayloadOf<L>,
        out: &mut TreeOutbox<R, E, C, T>,
    ) -> DeliveryResult<R, L, E> {
        match payload {
            Payload::Event(event) | Payload::ParentEvent(event) => {
                self.held_events.entry(address).or_default().push(event);
                Ok(())
            }
            Payload::StartWaiting => {
                for event in self.take_held_events(&address) {
                    out.raise((address.clone(), Envelope::<L>(Payload::Event(event)).into()));
                }
                self.take_waiting(&address)
                    .map_or(Ok(()), |machine| self.start_child(&address, machine, out))
            }
            Payload::RequestCancel | Payload::Abort => {
                self.take_waiting(&address);
                self.late_count += self.take_held_events(&address).len() as u64;
                out.send((address, Envelope::<L>(Payload::Finished(Outcome::Cancelled)).into()));
                Ok(())
            }
            Payload::Spawn(_) | Payload::SpawnWaiting(_) => {
                Err(NodeError::AddressInUse { address }.into())
            }
            payload => Self::refuse_foreign(address, Envelope(payload).into()),
        }
    }

    /// Clears `address` of a finished machine, and returns the child to put there.
    #[inline(always)]
    fn admit_child(
        &mut self,
        address: &Address<R>,
        data: L,
        out: &mut TreeOutbox<R, E, C, T>,
    ) -> Result<Instance<L>, Box<NodeError<R, L, E>>> {
        if address.get_depth() > MAX_TREE_DEPTH {
            out.send((address.clone(), Envelope::<L>(Payload::Finished(Outcome::Crashed)).into()));
            return Err(NodeError::TooDeep { address: address.clone() }.into());
        }
        let occupant = self.keyed.machines.find_next_index(address);
        let is_unfinished = |index| !self.keyed.config.is_final(self.keyed.machines[index].state);
        if occupant.is_some_and(is_unfinished) {
            return Err(NodeError::AddressInUse { address: address.clone() }.into());
        }
        if let Some(index) = occupant {
            self.keyed.machines.remove_index(index);
            self.records.swap_remove(address);
        }
        self.keyed.remove_inactive(address);
        Ok(self.keyed.create_instance(data))
    }

    fn take_waiting(&mut self, address: &Address<R>) -> Option<Instance<L>> {
        self.waiting.fit_capacity();
        self.waiting.remove(address)
    }

    fn take_held_events(&mut self, address: &Address<R>) -> Vec<L::Event> {
        self.held_events.swap_remove(address).unwrap_or_default()
    }

    /// Handles an envelope from the child at `child_address`, as its parent.
    #[inline(never)]
    fn handle_report(
        &mut self,
        child_address: &Address<R>,
        event: E,
        out: &mut TreeOutbox<R, E, C, T>,
    ) -> DeliveryResult<R, L, E> {
        // Without a record, the parent belongs to another table that has such children.
        let Some((address, segment)) = child_address.split_last() else { return Ok(()) };
        let (record_hint, machine_hint) = self.parent_hints;
        let record_index = match self.records.get_index(record_hint) {
            Some((hinted_address, _)) if hinted_address == address => Some(record_hint),
            _ => self.find_record(address),
        };
        let Some(record_index) = record_index else { return Ok(()) };
        let record = &mut self.records[record_index];
        match (L::Children::get_report(&event), record.find_unfinished(segment)) {
            (Some(Report::Message), Some(_)) => {}
            (Some(Report::Finished { outcome, has_descendants }), Some(Slot(_, table))) => {
                record
                    .set_slot(segment.index as usize, Slot(ChildStatus::Finished(outcome), table));
                record.orphan_count += usize::from(has_descendants);
            }
            (report, _) => {
                self.handle_orphan_report(address, record_index, report, out);
                return Ok(());
            }
        }
        let Some(event) = L::Children::convert_report(event, segment.index as usize) else {
            return Err(NodeError::UnhandledMessage { address: child_address.clone() }.into());
        };
        let index = self.keyed.machines.find_hinted_index(address, machine_hint);
        self.parent_hints = (record_index, index.unwrap_or(0));
        self.with_delivery(
            address,
            Some(record_index),
            out,
            #[inline(always)]
            |it| it.step_machine(index, || event),
        )
    }

    /// Handles a report from a child that has no unfinished slot in the record at `record_index`.
    #[inline(never)]
    fn handle_orphan_report(
        &mut self,
        address: &Address<R>,
        record_index: usize,
        report: Option<Report>,
        out: &mut TreeOutbox<R, E, C, T>,
    ) {
        match report {
            Some(Report::Finished { has_descendants: true, .. }) => {}
            Some(Report::Finished { .. } | Report::Released) => {
                let orphan_count = &mut self.records[record_index].orphan_count;
                *orphan_count = orphan_count.saturating_sub(1);
                self.release_record(address, record_index, out);
            }
            Some(Report::Message) | None => self.late_count += 1,
        }
    }

    #[inline(always)]
    fn find_record(&self, address: &Address<R>) -> Option<usize> {
        if L::Children::COUNT == 0 { None } else { self.records.get_index_of(address) }
    }

    /// Calls `deliver` on the machine at `address`, whose record is at `record_index`.
    #[inline(always)]
    fn with_delivery(
        &mut self,
        address: &Address<R>,
        record_index: Option<usize>,
        out: &mut TreeOutbox<R, E, C, T>,
        deliver: impl FnOnce(&mut Delivery<'_, R, L, E, C, T>) -> DeliveryResult<R, L, E>,
    ) -> DeliveryResult<R, L, E> {
        let Self { keyed, records, spare_record, late_count, retains_children, .. } = self;
        let record = record_index.map_or(spare_record, |index| &mut records[index]);
        let can_retain = address.is_root() || *retains_children;
        let scope = NodeScope { can_retain, ..NodeScope::new(record) };
        out.commit();
        let result = deliver(&mut Delivery { address, keyed, scope, late_count, out });
        if let Some(index) = record_index {
            if !self.records[index].has_descendants() {
                self.release_record(address, index, out);
            }
        } else if L::Children::COUNT > 0 {
            // Even an empty one may have cached `address`.
            let record = std::mem::take(&mut self.spare_record);
            self.records.extend((!record.is_empty()).then(|| (address.clone(), record)));
        }
        result
    }

    /// Tells the parent once no descendant remains, and drops the record once it is empty.
    #[inline(never)]
    fn release_record(
        &mut self,
        address: &Address<R>,
        index: usize,
        out: &mut TreeOutbox<R, E, C, T>,
    ) {
        let record = &mut self.records[index];
        if record.owes_release && !record.has_descendants() {
            record.owes_release = false;
            out.send((address.clone(), Envelope::<L>(Payload::Released).into()));
        }
        if record.is_empty() {
            self.records.swap_remove_index(index);
        }
    }
}
