//! Observing transitions from another thread or task.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use derive_where::derive_where;
use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_core::Stream;
use parking_lot::Mutex;
use sprag_fsm::Observation;

use super::sync::{block_until, compute_deadline};
use crate::error::catch_panic;

/// The most transitions that are queued for one subscriber.
const MAX_QUEUED: usize = 4096;

/// A subscriber was so far behind that this many transitions were not kept for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the subscriber missed {0} transitions: read faster, or select fewer events")]
pub struct Missed(pub u64);

type Notification<Label> = Result<(Label, Observation), Missed>;

/// The transitions of a dispatcher's machines, each with the label of the event that caused it.
/// Made by [`Client::subscribe`](crate::Client::subscribe).
///
/// As an iterator it blocks, and ends when the dispatcher does. The handler never waits for a
/// subscriber: one that is 4,096 transitions behind is told, at the gap, how many it [`Missed`].
pub struct Subscription<Label> {
    receiver: UnboundedReceiver<(Label, Observation)>,
    missed_count: Arc<Mutex<u64>>,
}

impl<Label> Subscription<Label> {
    /// The next transition, or `None` if the dispatcher ends or `timeout` passes first.
    pub fn next_timeout(&mut self, timeout: Duration) -> Option<Notification<Label>> {
        match block_until(compute_deadline(timeout), self.next_async()) {
            Poll::Ready(notification) => notification,
            Poll::Pending => None,
        }
    }

    /// The next transition, or `None` once the dispatcher has ended. Cancelling loses nothing.
    pub async fn next_async(&mut self) -> Option<Notification<Label>> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// Nothing is queued after a missed transition, so the gap is at the end of the queue.
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Notification<Label>>> {
        let mut missed_count = self.missed_count.lock();
        match Pin::new(&mut self.receiver).poll_next(cx) {
            Poll::Pending | Poll::Ready(None) if *missed_count > 0 => {
                Poll::Ready(Some(Err(Missed(mem::take(&mut missed_count)))))
            }
            poll => poll.map(|transition| transition.map(Ok)),
        }
    }
}

impl<Label> Iterator for Subscription<Label> {
    type Item = Notification<Label>;

    fn next(&mut self) -> Option<Notification<Label>> {
        self.next_timeout(Duration::MAX)
    }
}

/// A worker's end of a [`Subscription`].
pub(crate) trait Subscriber<E>: Send {
    fn is_closed(&self) -> bool;

    /// Sees an event before the handler consumes it.
    fn select_event(&mut self, event: &E);

    /// Receives the steps that the event caused.
    fn publish_steps(&mut self, steps: &[Observation]);
}

#[derive_where(Clone; Label)]
pub(super) struct Publisher<Label, Select> {
    select: Arc<Select>,
    sender: UnboundedSender<(Label, Observation)>,
    missed_count: Arc<Mutex<u64>>,
    /// The label of the event being delivered.
    label: Option<Label>,
}

pub(super) fn create_subscription<Label, Select>(
    select: Select,
) -> (Publisher<Label, Select>, Subscription<Label>) {
    let ((sender, receiver), missed_count) = (mpsc::unbounded(), Arc::default());
    let subscription = Subscription { receiver, missed_count: Arc::clone(&missed_count) };
    (Publisher { select: Arc::new(select), sender, missed_count, label: None }, subscription)
}

impl<E, Label, Select> Subscriber<E> for Publisher<Label, Select>
where
    Label: Clone + Send,
    Select: Fn(&E) -> Option<Label> + Send + Sync,
{
    fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    fn select_event(&mut self, event: &E) {
        // The panic hook has printed the message.
        let label = catch_panic(|| (self.select)(event));
        self.label = label.inspect_err(|_| self.sender.close_channel()).unwrap_or(None);
    }

    fn publish_steps(&mut self, steps: &[Observation]) {
        let Some(label) = self.label.take() else { return };
        let mut missed_count = self.missed_count.lock();
        for &step in steps.iter().filter(|step| step.row.is_some()) {
            if *missed_count > 0 || self.sender.len() >= MAX_QUEUED {
                *missed_count += 1;
            } else {
                self.sender.unbounded_send((label.clone(), step)).ok();
            }
        }
    }
}
