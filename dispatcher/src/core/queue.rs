//! The event queue.
//!
//! In delivery order it consists of the rest of the current round ([`Queue`]), the follow-ups for
//! the next round (the outbox's `events`), and the external input that the driver has accepted
//! ([`Batch`]). Plain events stay in plain vectors. Anything else is a [`Message`], stored beside
//! them with its position.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::{mem, vec};

use derive_where::derive_where;

use super::Ticket;
use super::timers::FiringOrder;
use crate::{Incarnation, Issuers};

/// A buffer for more events than this is freed once the burst that needed it has ended.
const MAX_IDLE_CAPACITY: usize = 1 << 18;

/// Input for a [`Core`](crate::Core), other than a plain event.
#[derive(Clone, Debug)]
pub enum Message<E, M> {
    /// An event from the service that performs a command.
    Response {
        /// Identifies the command.
        ticket: Ticket,
        /// The event to deliver.
        event: E,
        /// Whether this also finishes the command.
        is_last: bool,
    },
    /// Finishes a command.
    Finish(Ticket),
    /// A response that may only reach the machine that issued its command.
    BoundResponse(E, Incarnation),
    /// Pauses the round, and is returned to the driver.
    Driver(M),
}

/// A driver's own kind of [`Message`].
pub trait DriverMessage<E> {
    /// Returns the event that the message carries, if any, for a snapshot.
    fn into_event(self) -> Option<E>;
}

impl<E> DriverMessage<E> for Infallible {
    fn into_event(self) -> Option<E> {
        match self {}
    }
}

/// External input for one round, in the order accepted.
#[derive(Clone, Debug)]
#[derive_where(Default)]
pub struct Batch<E, M = Infallible> {
    pub(crate) events: Vec<E>,
    /// Each with the number of `events` before it.
    messages: Vec<(usize, Message<E, M>)>,
    /// Follow-ups from other shards, which precede `events`.
    pub(crate) forwarded: Vec<E>,
}

impl<E, M> Batch<E, M> {
    /// Creates an empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends an external event.
    #[inline]
    pub fn push_event(&mut self, event: E) {
        self.events.push(event);
    }

    /// Appends a message.
    pub fn push_message(&mut self, message: Message<E, M>) {
        self.messages.push((self.events.len(), message));
    }

    /// Returns the number of external events and messages.
    #[inline]
    pub fn len(&self) -> usize {
        self.events.len() + self.messages.len()
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// The current round.
#[derive(Clone)]
pub(super) struct Queue<E, M> {
    /// Follow-ups, and then external events.
    pub events: vec::IntoIter<E>,
    /// How many external events the round began with.
    pub external_count: usize,
    /// Each with the number of `events` after it.
    pub messages: VecDeque<(usize, Message<E, M>)>,
    /// The timers that precede this fire at the end of the round.
    pub timer_cutoff: Option<FiringOrder>,
    /// Parallel to a prefix of the follow-ups: the machine to which each is bound. It is empty
    /// unless responses were restored or a round was aborted.
    issuers: VecDeque<Option<Incarnation>>,
    /// Empty during a round, and kept for its allocations.
    pub batch: Batch<E, M>,
}

impl<E, M> Queue<E, M> {
    pub fn new(issuers: VecDeque<Option<Incarnation>>) -> Self {
        Self {
            events: vec::IntoIter::default(),
            external_count: 0,
            messages: VecDeque::new(),
            timer_cutoff: None,
            issuers,
            batch: Batch::new(),
        }
    }

    pub fn is_round_complete(&self) -> bool {
        self.events.len() == 0 && self.messages.is_empty()
    }

    /// Starts a round with `follow_ups` and then `batch`. `follow_ups` receives the allocation of
    /// the completed round.
    pub fn load_round(&mut self, follow_ups: &mut VecDeque<E>) {
        let mut spare = VecDeque::from_iter(mem::take(&mut self.events));
        // Moves the head back to the start, so that the conversion to a `Vec` copies nothing.
        spare.clear();
        if spare.capacity() > MAX_IDLE_CAPACITY && follow_ups.len() < spare.capacity() / 4 {
            spare = VecDeque::new();
        }
        let mut events = Vec::from(mem::replace(follow_ups, spare));
        if !self.issuers.is_empty() {
            events = self.extract_bound_responses(events);
        }
        let Batch { events: external, messages, forwarded } = &mut self.batch;
        self.external_count = external.len();
        let count_from_end = |(before, message)| (external.len() - before, message);
        self.messages.extend(messages.drain(..).map(count_from_end));
        events.append(forwarded);
        if events.is_empty() {
            mem::swap(&mut events, external);
        } else {
            events.append(external);
        }
        self.events = events.into_iter();
    }

    /// Moves the bound responses among `follow_ups` to `messages`, and returns the plain events.
    #[cold]
    fn extract_bound_responses(&mut self, follow_ups: Vec<E>) -> Vec<E> {
        let (mut events, mut responses) = (Vec::new(), Vec::new());
        for event in follow_ups {
            match self.issuers.pop_front().flatten() {
                Some(issuer) => {
                    responses.push((events.len(), Message::BoundResponse(event, issuer)))
                }
                None => events.push(event),
            }
        }
        let total = events.len() + self.batch.forwarded.len() + self.batch.events.len();
        self.messages.extend(responses.into_iter().map(|(before, it)| (total - before, it)));
        events
    }

    /// Empties the round into `output`. `convert` returns the event of a message, if it has one.
    pub fn drain_round(
        &mut self,
        output: &mut Vec<(E, Option<Incarnation>)>,
        mut convert: impl FnMut(Message<E, M>) -> Option<(E, Option<Incarnation>)>,
    ) {
        for (count_after, message) in self.messages.drain(..) {
            let count_before = self.events.len() - count_after;
            output.extend(self.events.by_ref().take(count_before).map(|event| (event, None)));
            output.extend(convert(message));
        }
        output.extend(self.events.by_ref().map(|event| (event, None)));
        self.timer_cutoff = None;
    }

    pub fn push_follow_up(
        &mut self,
        follow_ups: &mut VecDeque<E>,
        event: E,
        issuer: Option<Incarnation>,
    ) {
        if issuer.is_some() {
            self.issuers.resize(follow_ups.len(), None);
            self.issuers.push_back(issuer);
        }
        follow_ups.push_back(event);
    }

    pub fn pop_follow_up(
        &mut self,
        follow_ups: &mut VecDeque<E>,
    ) -> Option<(E, Option<Incarnation>)> {
        Some((follow_ups.pop_front()?, self.issuers.pop_front().flatten()))
    }

    /// Turns bound responses into plain events, so that the follow-ups can be reordered.
    pub fn clear_issuers(&mut self) {
        self.issuers.clear();
    }

    pub fn into_issuers(self, queue_length: usize) -> Issuers {
        Issuers::new(self.issuers, queue_length)
    }
}
