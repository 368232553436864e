//! The context of a machine in a tree. `requests.rs` has the methods for its children.

use std::marker::PhantomData;
use std::time::Duration;

use sprag_fsm::{Context, Observation, PeriodicTimeouts, StateTimeout, Timeouts};

use super::envelope::{Envelope, Payload};
use super::journal::{Change, Journal, JournalMark};
use super::record::ChildRecord;
use crate::{Address, EventUnion, KeyedOutbox, Mark, Node, NodeKey, RequestError};

/// The context of the machines of the table `L` in a [`Nodes`](crate::Nodes). `R` is the type of
/// root key. The types of event (`E`), command (`C`) and timer key (`T`) are those of all tables.
///
/// If a hook fails, nothing that it requested takes effect. A request that cannot be met has no
/// effect, and is [reported](crate::NodeError::Refused) after the step.
///
/// ```
#[doc = include_str!("doctest_tables.txt")]
/// fn restart_crashed(_: &mut Pipeline, out: &mut Out<Pipeline>, index: usize, outcome: Outcome) {
///     match outcome {
///         Outcome::Crashed => out.restart_child(index, Job),
///         Outcome::Failed => out.cancel_children(),
///         Outcome::Succeeded | Outcome::Cancelled => {}
///     }
/// }
/// ```
pub struct NodeOutbox<'a, L, R, E, C, T = StateTimeout> {
    pub(super) keyed: KeyedOutbox<'a, Address<R>, E, C, T>,
    pub(super) record: &'a mut ChildRecord<R>,
    pub(super) journal: &'a mut Journal,
    /// Whether the machine had finished before this delivery.
    pub(super) was_finished: bool,
    pub(super) table: PhantomData<fn() -> L>,
}

impl<'a, L: Node, R: Clone, E: From<Envelope<L>>, C, T> NodeOutbox<'a, L, R, E, C, T> {
    /// Returns this machine's key.
    pub fn get_key(&self) -> NodeKey<R, L> {
        NodeKey::from_address(self.get_address().clone())
    }

    /// Returns this machine's address, which has its root key and its index.
    pub fn get_address(&self) -> &'a Address<R> {
        self.keyed.key()
    }

    /// As [`Outbox::now`](crate::Outbox::now).
    pub fn now(&self) -> Duration {
        self.keyed.now()
    }

    /// Sends `event` to this machine.
    pub fn send(&mut self, event: L::Event) {
        self.keyed.send(Self::wrap_event(event));
    }

    /// Sends `event` to the machine `key`, in any tree. It creates a root, but never a child.
    pub fn send_to<Other: Node>(&mut self, key: &NodeKey<R, Other>, event: Other::Event)
    where
        E: From<Envelope<Other>>,
    {
        self.keyed.out.send(key.wrap_event(event));
    }

    /// Whether this machine is a child that had not finished before this event.
    pub fn has_parent(&self) -> bool {
        !self.get_address().is_root() && !self.was_finished
    }

    /// Sends `message` to the parent, which gets it before this machine's completion.
    #[inline]
    pub fn send_to_parent(&mut self, message: L::Message) {
        if self.has_parent() {
            self.keyed.send(Envelope::<L>(Payload::Message(message)));
        } else {
            self.refuse_request(RequestError::NoParent);
        }
    }

    /// As [`Outbox::raise`](crate::Outbox::raise), for this machine.
    pub fn raise(&mut self, event: L::Event) {
        self.keyed.raise(Self::wrap_event(event));
    }

    /// As [`KeyedOutbox::command`]. The command is cancelled if this machine is aborted or crashes.
    pub fn command(&mut self, command: L::Command)
    where
        C: From<L::Command>,
    {
        self.keyed.command(command.into());
    }

    /// As [`KeyedOutbox::cancel_commands`].
    pub fn cancel_commands(&mut self, filter: impl Fn(&L::Command) -> bool + Send + Sync + 'static)
    where
        R: PartialEq + Send + Sync + 'static,
        C: EventUnion<L::Command>,
    {
        self.keyed.cancel_commands(move |command| command.as_part().is_some_and(&filter));
    }

    /// As [`KeyedOutbox::start_timer`].
    pub fn start_timer(&mut self, timer: T, after: Duration, event: L::Event) {
        self.keyed.start_timer(timer, after, Self::wrap_event(event));
    }

    /// As [`KeyedOutbox::start_periodic_timer`].
    #[track_caller]
    pub fn start_periodic_timer(&mut self, timer: T, period: Duration, event: L::Event)
    where
        E: Clone,
    {
        self.keyed.start_periodic_timer(timer, period, Self::wrap_event(event));
    }

    /// As [`KeyedOutbox::cancel_timer`].
    pub fn cancel_timer(&mut self, timer: T) {
        self.keyed.cancel_timer(timer);
    }

    /// As [`Outbox::stop`](crate::Outbox::stop).
    pub fn stop(&mut self) {
        self.keyed.stop();
    }

    fn wrap_event(event: L::Event) -> Envelope<L> {
        Envelope(Payload::Event(event))
    }
}

impl<L, R, E, C, T> NodeOutbox<'_, L, R, E, C, T> {
    #[cold]
    pub(super) fn refuse_request(&mut self, error: RequestError) {
        self.journal.changes.push(Change::Refusal(error));
    }
}

/// A position that a [`NodeOutbox`] can be rolled back to.
#[derive(Clone, Copy, Debug)]
pub struct NodeMark(Mark, JournalMark);

impl<L, R, E, C, T> Context for NodeOutbox<'_, L, R, E, C, T> {
    type Mark = NodeMark;

    #[inline]
    fn mark(&self) -> NodeMark {
        NodeMark(self.keyed.mark(), self.journal.get_mark(self.record))
    }

    fn roll_back(&mut self, NodeMark(outbox_mark, journal_mark): NodeMark) {
        self.keyed.roll_back(outbox_mark);
        self.journal.roll_back(self.record, journal_mark);
    }

    fn commit(&mut self) {
        self.keyed.commit();
        self.journal.committed = self.journal.get_mark(self.record);
    }

    #[inline(always)]
    fn observe(&mut self, describe: impl FnOnce() -> Observation) {
        self.keyed.observe(describe);
    }
}

impl<L: Node, R: Clone, E: From<Envelope<L>>, C, T: From<StateTimeout>> Timeouts<L::Event>
    for NodeOutbox<'_, L, R, E, C, T>
{
    fn start_timeout(&mut self, key: StateTimeout, after: Duration, event: L::Event) {
        self.keyed.start_timeout(key, after, Self::wrap_event(event));
    }

    fn cancel_timeout(&mut self, key: StateTimeout) {
        Timeouts::<Envelope<L>>::cancel_timeout(&mut self.keyed, key);
    }
}

impl<L: Node, R: Clone, E: From<Envelope<L>> + Clone, C, T: From<StateTimeout>>
    PeriodicTimeouts<L::Event> for NodeOutbox<'_, L, R, E, C, T>
{
    fn start_periodic_timeout(&mut self, key: StateTimeout, period: Duration, event: L::Event) {
        self.keyed.start_periodic_timeout(key, period, Self::wrap_event(event));
    }
}
