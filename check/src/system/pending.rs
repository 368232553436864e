//! The commands that services have, and the events that the dispatcher has yet to deliver.

use std::hash::{Hash, Hasher};

use sprag_dispatcher::{MachineId, compute_fingerprint};

use super::assumptions::Shard;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    Waiting,
    /// Its service may already be running it, so it may still take effect. Its responses are dropped.
    Cancelled,
    /// It has taken effect without an answer. A crash may precede the record that it has finished.
    Performed,
}

/// Which earlier commands of its service a command waits for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CommandOrder {
    All,
    /// Those of its own key, since shards issue commands concurrently.
    SameKey,
    None,
}

#[derive(Clone, PartialEq)]
pub(super) struct PendingCommand<C> {
    /// Of all the other fields.
    fingerprint: u64,
    pub command: C,
    /// With an erased serial number while that machine exists, and an expired one afterwards.
    pub issuer: Option<MachineId>,
    /// The index of the service among the actors.
    pub service: u16,
    pub order: CommandOrder,
    pub stage: Stage,
    /// Whether the snapshot that is being taken has it as started.
    pub is_started: bool,
}

impl<C: Hash> PendingCommand<C> {
    pub fn new(service: u16, order: CommandOrder, command: C, issuer: Option<MachineId>) -> Self {
        let (stage, is_started) = (Stage::Waiting, false);
        Self { fingerprint: 0, command, issuer, service, order, stage, is_started }
            .update_fields(|_| {})
    }

    /// Changes some fields, and updates the fingerprint.
    #[must_use]
    pub fn update_fields(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        let Self { command, issuer, service, order, stage, is_started, .. } = &self;
        self.fingerprint = compute_fingerprint(&(
            command,
            issuer,
            service,
            *order as u8,
            *stage as u8,
            is_started,
        ));
        self
    }
}

impl<C> PendingCommand<C> {
    pub fn get_fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub fn is_ordered(&self) -> bool {
        self.order != CommandOrder::None
    }

    /// Identifies its queue. Equal commands share one even where order is not kept.
    #[inline]
    pub fn get_queue_id(&self) -> u64 {
        match self.order {
            CommandOrder::None => self.fingerprint,
            CommandOrder::All => self.service.into(),
            CommandOrder::SameKey => {
                u64::from(self.service) ^ self.issuer.map_or(0, |id| id.key_fingerprint)
            }
        }
    }
}

impl<C> Hash for PendingCommand<C> {
    #[inline]
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        hasher.write_u64(self.fingerprint);
    }
}

/// Who sent an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Origin {
    /// It was sent to the simulator that the system resumes from.
    Resumed,
    Handler,
    Timer,
    Actor(u16),
    /// A stray, or the reaction to a failed hook or a crash.
    Outside,
}

/// Events with the same channel are delivered in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Channel {
    pub origin: Origin,
    /// The shard that sent a follow-up, or the id of a private channel, or zero.
    pub source: u64,
    pub target: Shard,
    /// Whether it has the events of one turn only.
    pub is_private: bool,
}

impl Channel {
    pub fn new(origin: Origin) -> Self {
        Self { origin, source: 0, target: 0, is_private: false }
    }
}

/// Where an event is in the queue of a restored snapshot.
///
/// The order in which different senders reached that queue is chosen only as they are delivered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct QueueRank {
    /// All events of a lower generation precede it.
    pub generation: u32,
    pub segment: Segment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Segment {
    /// The rest of the round that the snapshot interrupted.
    Round,
    /// External events that were in that round, or else are `Unread`.
    EarlyExternal,
    FollowUp,
    Unread,
}

impl QueueRank {
    fn precedes(self, other: Self) -> bool {
        self < other
            && (self.generation < other.generation || self.segment != Segment::EarlyExternal)
    }
}

/// Why a fault holds an event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Hold {
    /// The later events of its sender are held too.
    Delayed,
    /// It is a copy or a late timer's event, and holds no other.
    Detached,
}

#[derive(Clone, PartialEq, Hash)]
pub(super) struct PendingEvent<E, C> {
    pub channel: Channel,
    pub event: E,
    /// The only machine that it may reach.
    pub issuer: Option<MachineId>,
    /// The command that it responds to, while that is unfinished.
    pub command: Option<PendingCommand<C>>,
    pub status: EventStatus,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct EventStatus {
    /// Whether it is the last response, without which its command is unfinished.
    pub is_last: bool,
    /// Whether it was sent after the current round began, and so waits for the next.
    pub misses_round: bool,
    /// How many follow-ups of its shard precede it, in a sharded dispatcher.
    pub wait_count: u32,
    pub rank: Option<QueueRank>,
    pub hold: Option<Hold>,
    /// Whether it has not reached the dispatcher, for the snapshot that is being taken.
    pub is_unsent: bool,
    /// Its segment and its index among the arrivals, for the snapshot that is being taken.
    pub arrival: Option<(Segment, u16)>,
    /// Whether it is in the snapshot that a rollback will restore.
    pub is_saved: bool,
}

impl<E, C> PendingEvent<E, C> {
    pub fn new(channel: Channel, event: E) -> Self {
        Self { channel, event, issuer: None, command: None, status: EventStatus::default() }
    }

    /// Whether faults on outside events apply to it.
    pub fn is_external(&self) -> bool {
        matches!(self.channel.origin, Origin::Actor(_) | Origin::Resumed)
    }

    /// Whether it is a follow-up from another shard.
    pub fn is_forwarded(&self) -> bool {
        self.channel.origin == Origin::Handler
            && !self.channel.is_private
            && self.channel.source != 0
    }

    /// Whether it is in a restored queue ahead of anything for `shard` that has `rank`.
    pub fn precedes(&self, shard: Shard, rank: Option<QueueRank>) -> bool {
        let is_ahead = |own: QueueRank| rank.is_none_or(|other| own.precedes(other));
        self.status.rank.is_some_and(is_ahead) && self.channel.target == shard
    }
}
