//! Everything that a dispatcher holds, as plain data, as bytes and as a file.

#[cfg(feature = "serde")]
mod codec;
#[cfg(feature = "serde")]
mod envelope;
#[cfg(feature = "serde")]
mod error;
#[cfg(feature = "serde")]
mod file;
#[cfg(feature = "serde")]
mod ignored_fields;
mod inboxes;
#[cfg(feature = "serde")]
mod migration;
#[cfg(feature = "serde")]
mod routes;
#[cfg(feature = "serde")]
mod stored;
mod timers;
#[cfg(feature = "serde")]
mod validation;

use std::collections::VecDeque;
use std::fmt::{self, Debug};
use std::time::Duration;

use derive_where::derive_where;

pub use self::inboxes::{Inboxes, UnfinishedCommand};
#[cfg(feature = "serde")]
pub(crate) use self::routes::match_names;
pub(crate) use self::timers::IndexedTimer;
pub use self::timers::{PendingTimer, RestoredTimers};
#[cfg(feature = "serde")]
pub use self::{
    error::SnapshotError,
    migration::{Migrations, StoredMachine},
    stored::{Restore, Storable},
};
use crate::{Handler, Incarnation};

/// The complete state of a dispatcher: the handler, and all pending work. Any driver can continue
/// from it.
#[must_use = "it holds the handler and any events that were not delivered"]
pub struct Snapshot<H: Handler> {
    /// The handler.
    pub handler: H,
    /// The events that were accepted and not delivered, in order.
    pub queue: Vec<H::Event>,
    /// The machines to which the responses in `queue` are bound.
    pub issuers: Issuers,
    /// The pending timers, in firing order.
    pub timers: Vec<PendingTimer<H::Timer, H::Event>>,
    /// The commands that have not been routed to a service.
    pub commands: Vec<H::Command>,
    /// The unfinished commands of the services, started or not.
    pub inboxes: Inboxes<H::Command>,
    /// When it was taken, on the clock of [`Outbox::now`](crate::Outbox::now).
    pub now: Duration,
}

impl<H: Handler> Snapshot<H> {
    /// Creates a snapshot of `handler` with nothing pending, at time zero.
    pub fn new(handler: H) -> Self {
        Self {
            handler,
            queue: Vec::new(),
            issuers: Issuers::default(),
            timers: Vec::new(),
            commands: Vec::new(),
            inboxes: Inboxes::default(),
            now: Duration::ZERO,
        }
    }

    /// Takes the queued events, each with the machine to which it is bound.
    pub fn drain_queue(
        &mut self,
    ) -> impl Iterator<Item = (H::Event, Option<Incarnation>)> + use<H> {
        let mut issuers = std::mem::take(&mut self.issuers).into_prefix(self.queue.len());
        let events = std::mem::take(&mut self.queue).into_iter();
        events.map(move |event| (event, issuers.pop_front().flatten()))
    }

    /// Replaces the queued events, each with the machine to which it is bound.
    pub fn set_queue(&mut self, events: Vec<(H::Event, Option<Incarnation>)>) {
        let (queue, issuers): (Vec<_>, Vec<_>) = events.into_iter().unzip();
        self.issuers = Issuers::new(issuers, queue.len());
        self.queue = queue;
    }

    pub(crate) fn format_pending(&self) -> String {
        let command_count = self.commands.len() + self.inboxes.len();
        match command_count {
            0 => format!("events not delivered: {}", self.queue.len()),
            _ => format!(
                "events not delivered: {}, commands unfinished: {command_count}",
                self.queue.len()
            ),
        }
    }
}

impl<H: Handler<Event: Clone, Command: Clone> + Clone> Clone for Snapshot<H> {
    fn clone(&self) -> Self {
        Self {
            handler: self.handler.clone(),
            queue: self.queue.clone(),
            issuers: self.issuers.clone(),
            timers: self.timers.clone(),
            commands: self.commands.clone(),
            inboxes: self.inboxes.clone(),
            now: self.now,
        }
    }
}

/// Prints sizes only: it may hold millions of machines, of types that cannot be printed.
impl<H: Handler> Debug for Snapshot<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("queue", &self.queue.len())
            .field("timers", &self.timers.len())
            .field("commands", &self.commands.len())
            .field("inboxes", &self.inboxes.len())
            .field("now", &self.now)
            .finish_non_exhaustive()
    }
}

/// Binds the responses in a snapshot's queue to the machines that issued their commands. It refers
/// to them by index, so it is ignored if the length of the queue has been changed.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Issuers {
    queue_length: usize,
    by_index: Vec<(usize, Incarnation)>,
}

impl Issuers {
    /// `prefix` is parallel to the start of the queue.
    pub(crate) fn new(
        prefix: impl IntoIterator<Item = Option<Incarnation>>,
        queue_length: usize,
    ) -> Self {
        let by_index = prefix.into_iter().enumerate().filter_map(|(index, it)| Some((index, it?)));
        Self { queue_length, by_index: by_index.collect() }
    }

    pub(crate) fn into_prefix(self, queue_length: usize) -> VecDeque<Option<Incarnation>> {
        let mut prefix = VecDeque::new();
        for (index, issuer) in self.by_index {
            if self.queue_length == queue_length && index < queue_length {
                prefix.resize(index, None);
                prefix.push_back(Some(issuer));
            }
        }
        prefix
    }
}

/// The error type of [`AsyncDispatcher::snapshot`](crate::AsyncDispatcher::snapshot). Every
/// snapshot is complete, so it is never returned.
#[derive(thiserror::Error)]
#[derive_where(Debug)]
#[error("the snapshot is incomplete")]
pub struct Incomplete<H: Handler> {
    /// The partial snapshot.
    pub copy: Box<Snapshot<H>>,
}
