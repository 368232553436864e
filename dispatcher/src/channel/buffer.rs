//! The input that a shard has accepted since its worker last took a batch.

use std::collections::VecDeque;
use std::mem::{self, MaybeUninit};

use crate::{Batch, DriverMessage, Message};

/// The latest value for one key of a [`Coalescer`](crate::Coalescer).
pub(crate) trait CoalescedEvent<E>: Send {
    fn take_event(self: Box<Self>) -> E;

    fn copy_event(&self, clone_event: fn(&E) -> E) -> E;
}

/// The thread driver's own messages. A sender does not know the handler's type, so the function
/// that reads the handler travels on the shard's request channel, in the same order.
pub(crate) enum ControlMessage<E> {
    /// An event whose value is fetched when it is delivered.
    Coalesced(Box<dyn CoalescedEvent<E>>),
    /// An event, to be answered through the next request.
    Ask(E),
    /// The position of the next request.
    Request,
}

impl<E> DriverMessage<E> for ControlMessage<E> {
    fn into_event(self) -> Option<E> {
        match self {
            Self::Coalesced(coalesced) => Some(coalesced.take_event()),
            Self::Ask(event) => Some(event),
            Self::Request => None,
        }
    }
}

/// A clone is only converted [into its event](DriverMessage::into_event), for a snapshot.
impl<E: Clone> Clone for ControlMessage<E> {
    fn clone(&self) -> Self {
        match self {
            Self::Coalesced(coalesced) => Self::Ask(coalesced.copy_event(E::clone)),
            Self::Ask(event) => Self::Ask(event.clone()),
            Self::Request => Self::Request,
        }
    }
}

pub(crate) type IngressBatch<E> = Batch<E, ControlMessage<E>>;

/// The batch that senders are filling, with running counts of all accepted events.
pub(crate) struct IngressBuffer<E> {
    pub batch: IngressBatch<E>,
    /// `None` when there is only one kind, which saves an indirect call.
    get_kind: Option<fn(&E) -> usize>,
    /// By kind.
    pub accepted_counts: Box<[u64]>,
}

impl<E> IngressBuffer<E> {
    /// The number of events in one page.
    const PAGE_LENGTH: usize = 4096_usize.div_ceil(size_of::<E>().next_power_of_two());

    pub fn new(kind_count: usize, get_kind: fn(&E) -> usize) -> Self {
        let get_kind = (kind_count > 1).then_some(get_kind);
        Self { batch: Batch::new(), get_kind, accepted_counts: vec![0; kind_count].into() }
    }

    #[inline(always)]
    pub fn push_event(&mut self, event: E) {
        // Counted after the move, so that taking its address does not force it onto the stack.
        let event = self.batch.events.push_mut(event);
        self.accepted_counts[self.get_kind.map_or(0, |get_kind| get_kind(event))] += 1;
        if self.batch.events.len() % Self::PAGE_LENGTH == Self::PAGE_LENGTH.min(4) - 1 {
            self.write_next_page();
        }
    }

    /// The worker read this buffer last, so each first write to a cache line misses. Writing a page
    /// at once overlaps the misses.
    #[cold]
    fn write_next_page(&mut self) {
        let spare = self.batch.events.spare_capacity_mut();
        spare.iter_mut().take(Self::PAGE_LENGTH).for_each(|slot| *slot = MaybeUninit::zeroed());
    }

    /// Moves the first `count` of `events` into the batch.
    pub fn push_events(&mut self, events: &mut VecDeque<E>, count: usize) {
        match self.get_kind {
            None => self.accepted_counts[0] += count as u64,
            Some(_) => events.range(..count).for_each(|event| *self.get_count_mut(event) += 1),
        }
        if count == events.len() {
            // A vector is appended with one copy.
            let mut contiguous = Vec::from(mem::take(events));
            self.batch.events.append(&mut contiguous);
            *events = contiguous.into();
        } else {
            self.batch.events.extend(events.drain(..count));
        }
    }

    pub fn push_message(&mut self, message: Message<E, ControlMessage<E>>) {
        if let Message::Response { event, .. } | Message::Driver(ControlMessage::Ask(event)) =
            &message
        {
            *self.get_count_mut(event) += 1;
        }
        self.batch.push_message(message);
    }

    pub fn push_forwarded(&mut self, event: E) {
        *self.get_count_mut(&event) += 1;
        self.batch.forwarded.push(event);
    }

    /// Returns the accepted count for the kind of `event`.
    #[inline]
    pub fn get_count_mut(&mut self, event: &E) -> &mut u64 {
        &mut self.accepted_counts[self.get_kind.map_or(0, |get_kind| get_kind(event))]
    }
}
