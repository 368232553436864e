//! What a hook can do with its machine's children.

use std::collections::VecDeque;
use std::hash::Hash;

use super::envelope::{Control, Envelope, Payload};
use super::journal::Change;
use super::record::{ChildRecord, Slot};
use super::tables::{TableList, get_short_name};
use crate::{
    Address, ChildCounts, ChildStatus, ChildTables, Node, NodeOutbox, Parent, RequestError,
};

impl<L: Node<Children: ChildTables<L, E>>, R: Clone + Hash, E, C, T> NodeOutbox<'_, L, R, E, C, T> {
    /// Spawns a child for each item of `children`, which is that child's data. Children are
    /// numbered from 0 in the order spawned, in one sequence for all tables.
    pub fn spawn_children<Child: Node>(&mut self, children: impl IntoIterator<Item = Child>)
    where
        L: Parent<Child>,
        E: From<Envelope<Child>>,
    {
        let children = children.into_iter();
        self.record.reserve_slots(children.size_hint().0);
        self.keyed.out.events.try_reserve(children.size_hint().0).ok();
        children.for_each(|data| self.spawn_child(data));
    }

    /// Spawns one child with `data`.
    #[inline]
    pub fn spawn_child<Child: Node>(&mut self, data: Child)
    where
        L: Parent<Child>,
        E: From<Envelope<Child>>,
    {
        self.append_child(data, self.record.get_spawn_status());
    }

    /// Spawns a child that is not aborted when this machine ends. It starts at once, whatever the
    /// limit, and the methods for all children skip it. While this machine lasts, it gets the
    /// child's messages and completion.
    pub fn spawn_detached<Child: Node>(&mut self, data: Child)
    where
        L: Parent<Child>,
        E: From<Envelope<Child>>,
    {
        self.append_child(data, ChildStatus::Detached);
    }

    /// Spawns a child with `data` at the `index` of one that has finished, of any table. It has a
    /// new generation, so no event for the old child reaches it.
    pub fn restart_child<Child: Node>(&mut self, index: usize, data: Child)
    where
        L: Parent<Child>,
        E: From<Envelope<Child>>,
    {
        let (Some(table), Some(old_slot)) = (self.find_table::<Child>(), self.find_slot(index))
        else {
            return;
        };
        if !old_slot.0.is_finished() {
            return self.refuse_request(RequestError::NotFinished(index));
        }
        let status = self.record.get_spawn_status();
        self.journal.changes.push(Change::Restart(index, old_slot));
        self.record.replace_slot(index, Slot(status, table), 1);
        self.send_spawn(index, status, data);
    }

    /// Lets at most `limit` children run at once. Further ones wait, and start in the order of
    /// their indices. Call it before spawning: it stops no child that is running.
    pub fn set_child_limit(&mut self, limit: usize) {
        if L::Children::COUNT > 0 {
            self.journal.changes.push(Change::Limit(self.record.limit.replace(limit)));
        }
    }

    /// Sends `event` to the child `index`. One that is waiting gets it when it starts.
    pub fn send_to_child<Child: Node>(&mut self, index: usize, event: Child::Event)
    where
        L: Parent<Child>,
        E: From<Envelope<Child>>,
    {
        match (self.find_table::<Child>(), self.find_slot(index)) {
            (Some(table), Some(slot)) if slot.1 == table => {
                self.send_envelope(index, Envelope::<Child>(Payload::ParentEvent(event)).into());
            }
            (Some(_), Some(_)) => self.refuse_request(RequestError::WrongTable(index)),
            _ => {}
        }
    }

    /// Sends `event` to each waiting or running child of its table.
    pub fn send_to_children<Child: Node<Event: Clone>>(&mut self, event: Child::Event)
    where
        L: Parent<Child>,
        E: From<Envelope<Child>>,
    {
        let Some(selected_table) = self.find_table::<Child>() else { return };
        let create_event = |table| {
            (table == selected_table)
                .then(|| Envelope::<Child>(Payload::ParentEvent(event.clone())).into())
        };
        broadcast_event(self.record, self.keyed.key(), &mut self.keyed.out.events, create_event);
    }

    /// Gives the child `index` its [`CANCEL`](Node::CANCEL) event, so that it can clean up. One
    /// that is waiting never starts. Its completion follows when it has finished.
    pub fn cancel_child(&mut self, index: usize) {
        self.send_control(index, Control::Cancel);
    }

    /// As [`cancel_child`](Self::cancel_child), for each child that is waiting or running.
    pub fn cancel_children(&mut self) {
        self.broadcast_control(Control::Cancel);
    }

    /// Removes the child `index` without running a hook, cancels its timers and commands, and
    /// aborts its children. Its completion follows.
    pub fn abort_child(&mut self, index: usize) {
        self.send_control(index, Control::Abort);
    }

    /// As [`abort_child`](Self::abort_child), for each child that is waiting or running.
    pub fn abort_children(&mut self) {
        self.broadcast_control(Control::Abort);
    }

    /// Returns the number of children in each status. While a completion is being handled, they
    /// include its outcome.
    #[inline]
    pub fn count_children(&self) -> ChildCounts {
        *self.record.get_counts()
    }

    /// As [`count_children`](Self::count_children), for the children of one table.
    pub fn count_children_of<Child: Node>(&self) -> ChildCounts
    where
        L: Parent<Child>,
    {
        let table = L::Children::find_table::<Child>();
        table.map(|table| self.record.get_table_counts(table)).unwrap_or_default()
    }

    /// [`ChildCounts::are_all_finished`], as a guard.
    #[inline]
    pub fn are_children_finished(&self) -> bool {
        self.count_children().are_all_finished()
    }

    /// [`ChildCounts::have_all_succeeded`], as a guard.
    #[inline]
    pub fn have_children_succeeded(&self) -> bool {
        self.count_children().have_all_succeeded()
    }

    /// Whether at least `quorum` children have succeeded.
    #[inline]
    pub fn has_quorum(&self, quorum: usize) -> bool {
        self.count_children().succeeded >= quorum
    }

    /// [`ChildCounts::can_reach_quorum`], as a guard.
    #[inline]
    pub fn can_reach_quorum(&self, quorum: usize) -> bool {
        self.count_children().can_reach_quorum(quorum)
    }

    /// Returns the status of the child `index`.
    pub fn get_child_status(&self, index: usize) -> Option<ChildStatus> {
        self.record.get_slot(index).map(|slot| slot.0)
    }

    /// Returns the index that the next child will have.
    pub fn get_next_index(&self) -> usize {
        self.record.len()
    }

    #[inline]
    fn append_child<Child: Node>(&mut self, data: Child, status: ChildStatus)
    where
        E: From<Envelope<Child>>,
    {
        let (Some(table), index) = (self.find_table::<Child>(), self.record.len()) else { return };
        if index >= u32::MAX as usize {
            return self.refuse_request(RequestError::TooManyChildren);
        }
        self.record.push_slot(Slot(status, table));
        self.send_spawn(index, status, data);
    }

    #[inline]
    fn send_spawn<Child: Node>(&mut self, index: usize, status: ChildStatus, data: Child)
    where
        E: From<Envelope<Child>>,
    {
        let is_waiting = status == ChildStatus::Waiting;
        let payload = if is_waiting { Payload::SpawnWaiting(data) } else { Payload::Spawn(data) };
        self.send_envelope(index, Envelope(payload).into());
    }

    fn send_control(&mut self, index: usize, control: Control) {
        let slot = self.find_slot(index).filter(|slot| !slot.0.is_finished());
        if let Some(event) = slot.and_then(|slot| L::Children::create_control(slot.1, control)) {
            self.send_envelope(index, event);
        }
    }

    fn broadcast_control(&mut self, control: Control) {
        let create_event = |table| L::Children::create_control(table, control);
        broadcast_event(self.record, self.keyed.key(), &mut self.keyed.out.events, create_event);
    }

    #[inline]
    fn send_envelope(&mut self, index: usize, event: E) {
        let address = self.record.create_address(self.keyed.key(), index);
        self.keyed.out.send((address, event));
    }

    #[inline]
    fn find_table<Child: Node>(&mut self) -> Option<u8> {
        let table = L::Children::find_table::<Child>();
        if table.is_none() {
            self.refuse_request(RequestError::UnlistedTable(get_short_name::<Child>()));
        }
        table
    }

    fn find_slot(&mut self, index: usize) -> Option<Slot> {
        let slot = self.record.get_slot(index);
        if slot.is_none() {
            self.refuse_request(RequestError::NoSuchChild(index));
        }
        slot
    }
}

/// Queues `create_event(table)` for each waiting or running child of the machine at `address`.
pub(super) fn broadcast_event<R: Clone + Hash, E>(
    record: &mut ChildRecord<R>,
    address: &Address<R>,
    queue: &mut VecDeque<(Address<R>, E)>,
    create_event: impl Fn(u8) -> Option<E>,
) {
    queue.reserve(record.get_counts().count_unfinished());
    record.visit_attached(address, |child, table| {
        if let Some(event) = create_event(table) {
            queue.push_back((child, event));
        }
    });
}
