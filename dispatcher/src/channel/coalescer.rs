//! Status updates, of which only the latest matters.

use std::hash::Hash;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use derive_where::derive_where;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::buffer::{CoalescedEvent, ControlMessage, IngressBuffer};
use super::sync::{block_until, compute_deadline};
use crate::{Message, SendError, Sender};

/// By shard and key, so that a value never replaces one in another shard's queue.
type LatestEvents<K, E> = Arc<Mutex<HashMap<(usize, K), E>>>;

/// Keeps at most one queued event for each key, carrying the latest value. Made by
/// [`Sender::coalescer`]; its clones share their keys.
///
/// A new value replaces the old one at its position in the queue. So it never waits, and it may be
/// delivered ahead of plain events that were sent before it.
#[derive_where(Clone)]
pub struct Coalescer<K, E> {
    sender: Sender<E>,
    latest: LatestEvents<K, E>,
}

impl<K, E> Coalescer<K, E> {
    pub(super) fn new(sender: Sender<E>) -> Self {
        Self { sender, latest: Arc::default() }
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, E: Send + 'static> Coalescer<K, E> {
    /// Replaces the queued event for `key`, or queues one, blocking while the dispatcher is full.
    pub fn send(&self, key: K, event: E) -> Result<(), SendError<E>> {
        self.send_timeout(key, event, Duration::MAX)
    }

    /// As [`send`](Self::send), without blocking.
    pub fn try_send(&self, key: K, event: E) -> Result<(), SendError<E>> {
        self.send_timeout(key, event, Duration::ZERO)
    }

    /// As [`send`](Self::send), blocking for at most `timeout`.
    pub fn send_timeout(&self, key: K, event: E, timeout: Duration) -> Result<(), SendError<E>> {
        let mut unsent = Some(event);
        let refusal =
            match block_until(compute_deadline(timeout), self.write_event(key, &mut unsent)) {
                Poll::Ready(()) => SendError::Stopped,
                Poll::Pending => SendError::Full,
            };
        unsent.map(refusal).map_or(Ok(()), Err)
    }

    /// As [`send`](Self::send), as a future.
    pub async fn send_async(&self, key: K, event: E) -> Result<(), SendError<E>> {
        let mut unsent = Some(event);
        self.write_event(key, &mut unsent).await;
        unsent.map(SendError::Stopped).map_or(Ok(()), Err)
    }

    /// Takes the event out of `unsent`, unless the dispatcher has stopped.
    async fn write_event(&self, key: K, unsent: &mut Option<E>) {
        let Some(event) = unsent else { return };
        let key = (self.sender.shared.find_shard(event), key);
        // Kept until the locks are released, because dropping it runs the user's code.
        let mut replaced = None;
        let write = |buffer: &mut IngressBuffer<E>, free_count: usize| {
            let mut latest = self.latest.lock();
            let Some(event) = unsent.take_if(|_| free_count > 0 || latest.contains_key(&key))
            else {
                return false;
            };
            *buffer.get_count_mut(&event) += 1;
            replaced = latest.insert(key.clone(), event);
            match &replaced {
                Some(old_event) => *buffer.get_count_mut(old_event) -= 1,
                None => {
                    let slot = Slot { latest: Arc::clone(&self.latest), key: key.clone() };
                    buffer.push_message(Message::Driver(ControlMessage::Coalesced(Box::new(slot))));
                }
            }
            true
        };
        self.sender.write_when_ready(key.0, write).await.ok();
    }
}

/// A queued key. It has a value in `latest` until it is taken.
struct Slot<K, E> {
    latest: LatestEvents<K, E>,
    key: (usize, K),
}

impl<K: Eq + Hash + Send, E: Send> CoalescedEvent<E> for Slot<K, E> {
    fn take_event(self: Box<Self>) -> E {
        self.latest.lock().remove(&self.key).expect("a queued key has a value")
    }

    fn copy_event(&self, clone_event: fn(&E) -> E) -> E {
        clone_event(&self.latest.lock()[&self.key])
    }
}
