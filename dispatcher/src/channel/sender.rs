//! Sending events from outside the handler.

use std::collections::VecDeque;
use std::fmt::{self, Debug};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::task::{Context, Poll};
use std::time::Duration;

use super::buffer::IngressBuffer;
use super::command::Attempt;
use super::ingress::{Bound, Closed, Phase, SendPolicy};
use super::shared::{Role, Shared};
use super::sync::{EventListener, block_on, block_until, compute_deadline, poll_until, wait_until};
use crate::{Coalescer, Message, SendError, Stats};

/// Sends events to a dispatcher, and waits when it is full. Clone it freely.
///
/// The futures work on any executor. One that is dropped before it completes has sent nothing.
pub struct Sender<E> {
    pub(super) shared: Arc<Shared<E>>,
    /// In a [`Responder`](crate::Responder), the try of the command to which it responds.
    pub(super) attempt: Option<Arc<Attempt>>,
}

impl<E> Sender<E> {
    /// Sends `event`, blocking while the dispatcher is full. On the handler's own thread it never
    /// blocks.
    #[inline(always)]
    pub fn send(&self, event: E) -> Result<(), SendError<E>> {
        self.send_timeout(event, Duration::MAX)
    }

    /// Sends `event` if the dispatcher is not full.
    #[inline(always)]
    pub fn try_send(&self, event: E) -> Result<(), SendError<E>> {
        self.send_timeout(event, Duration::ZERO)
    }

    /// Sends `event`, blocking for at most `timeout`.
    #[inline(always)]
    pub fn send_timeout(&self, event: E, timeout: Duration) -> Result<(), SendError<E>> {
        self.try_push(event).or_else(|event| self.send_blocking(event, timeout))
    }

    /// Sends `event` as a future. Wrap it in your executor's timeout to limit the wait.
    #[inline]
    pub fn send_async(&self, event: E) -> Sending<'_, E> {
        Sending { sender: self, event: Some(event), listener: None }
    }

    /// Sends `events` in order, taking the lock once for as many as fit, and blocking for the
    /// rest. A refusal returns those not sent.
    pub fn send_batch(&self, events: impl IntoIterator<Item = E>) -> Result<(), SendError<Vec<E>>> {
        let mut events = Vec::from_iter(events).into();
        block_on(self.send_batch_async(&mut events)).map_err(|_| SendError::Stopped(events.into()))
    }

    /// [`send_batch`](Self::send_batch) as a future. If it is refused or dropped, the events not
    /// sent are still in `events`.
    pub async fn send_batch_async(&self, events: &mut VecDeque<E>) -> Result<(), SendError<()>> {
        while let Some(first) = events.front() {
            let shard_index = self.shared.find_shard(first);
            let mut run_length = match (&self.attempt, &self.shared.router) {
                (Some(_), _) => 1,
                (_, Some(router)) => {
                    events.iter().take_while(|it| router(it) == shard_index).count()
                }
                (None, None) => events.len(),
            };
            let write = |buffer: &mut IngressBuffer<E>, free_count: usize| {
                let count = run_length.min(free_count);
                match events.pop_front_if(|_| count == 1) {
                    Some(event) => self.push_event(buffer, shard_index, event),
                    None => buffer.push_events(events, count),
                }
                run_length -= count;
                run_length == 0
            };
            self.write_when_ready(shard_index, write).await.map_err(|_| SendError::Stopped(()))?;
        }
        Ok(())
    }

    /// A sender that keeps one queued event for each key.
    pub fn coalescer<K>(&self) -> Coalescer<K, E> {
        Coalescer::new(self.clone())
    }

    /// Blocks until no event is queued or being handled and no command is unfinished. Returns
    /// whether that happened within `timeout` and before the dispatcher ended. Pending timers do
    /// not count.
    #[must_use = "the dispatcher may not be idle"]
    pub fn wait_idle(&self, timeout: Duration) -> bool {
        block_until(compute_deadline(timeout), self.idle()) == Poll::Ready(true)
    }

    /// [`wait_idle`](Self::wait_idle) as a future, with no timeout.
    pub async fn idle(&self) -> bool {
        let shared = &self.shared;
        let get_result = || match (shared.activity.is_idle(), shared.is_halted()) {
            (_, true) => Some(false),
            (true, false) => Some(true),
            (false, false) => None,
        };
        wait_until(&shared.idle_or_halted, get_result).await
    }

    /// Begins a drain, as [`Outbox::stop`](crate::Outbox::stop) does, and does not wait for it.
    pub fn close(&self) {
        self.shared.begin_drain();
    }

    /// Whether the dispatcher has ended, for any reason.
    pub fn is_stopped(&self) -> bool {
        self.shared.is_halted()
    }

    /// Completes when the dispatcher has ended, for any reason.
    pub async fn stopped(&self) {
        self.shared.wait_for_halt().await;
    }

    /// The depth of the queue, and counts by kind of event. It costs the same at any depth, and
    /// does not wait for the handler.
    pub fn stats(&self) -> Stats {
        Stats::collect_from(&self.shared)
    }

    #[inline(always)]
    fn try_push(&self, event: E) -> Result<(), E> {
        match (&self.attempt, &*self.shared.shards) {
            (None, [shard]) => shard.ingress.try_push(event, &self.shared.activity),
            (None, _) => self.try_push_sharded(event),
            (Some(_), _) => Err(event),
        }
    }

    #[inline(never)]
    fn try_push_sharded(&self, event: E) -> Result<(), E> {
        let shared = &self.shared;
        shared.shards[shared.find_shard(&event)].ingress.try_push(event, &shared.activity)
    }

    #[cold]
    fn send_blocking(&self, event: E, timeout: Duration) -> Result<(), SendError<E>> {
        let mut sending = self.send_async(event);
        match block_until(compute_deadline(timeout), &mut sending) {
            Poll::Ready(result) => result,
            Poll::Pending => sending.cancel().map(SendError::Full).map_or(Ok(()), Err),
        }
    }

    /// A response for another shard cannot be for the command's issuer, so it is a plain event.
    pub(super) fn push_event(&self, buffer: &mut IngressBuffer<E>, shard_index: usize, event: E) {
        match self.attempt.as_ref().map(|attempt| &attempt.command) {
            Some(command) if command.shard_index == shard_index => {
                buffer.push_message(Message::Response {
                    ticket: command.ticket,
                    event,
                    is_last: false,
                });
            }
            _ => buffer.push_event(event),
        }
    }

    /// Returns the policy for an event that is sent from the current thread.
    pub(super) fn get_policy(&self) -> SendPolicy {
        let (role, attempt) = (self.shared.get_current_role(), self.attempt.as_deref());
        let bound = match (role, attempt) {
            (Some(Role::Worker), _) => Bound::Unbounded,
            // A service's thread would wait for itself if it were throttled.
            (Some(Role::Service(index) | Role::ExitingService(index)), _)
            | (Some(Role::AsyncTask(index)), None) => self.get_service_bound(index, None),
            (_, Some(it)) => self.get_service_bound(it.command.service_index, attempt),
            (None, None) => Bound::Admission,
        };
        let last_phase = if attempt.is_some() { Phase::Draining } else { Phase::Running };
        SendPolicy { last_phase, bound }
    }

    fn get_service_bound(&self, service_index: usize, attempt: Option<&Attempt>) -> Bound {
        let (backlog, capacity) = (&self.shared.backlog, self.shared.limits.capacity);
        let is_blocked = || {
            backlog.is_blocked_by_others(service_index, capacity)
                || attempt.is_some_and(|attempt| attempt.is_throttled(backlog, capacity))
        };
        if is_blocked() {
            backlog.has_waiting_service.store(true, SeqCst);
            // The backlog may have changed before the flag was set.
            if is_blocked() {
                return Bound::Blocked;
            }
        }
        Bound::Buffer
    }

    /// Calls `write` with a shard's buffer and the number of entries that it may add, whenever that
    /// may have increased, until it returns `true`.
    pub(super) fn poll_write(
        &self,
        shard_index: usize,
        get_policy: fn(&Self) -> SendPolicy,
        listener: &mut Option<EventListener>,
        cx: &mut Context<'_>,
        mut write: impl FnMut(&mut IngressBuffer<E>, usize) -> bool,
    ) -> Poll<Result<(), Closed>> {
        let (shared, attempt) = (&self.shared, self.attempt.as_deref());
        let ingress = &shared.shards[shard_index].ingress;
        poll_until(&ingress.bound_changed, listener, cx, || {
            if attempt.is_some_and(|attempt| shared.is_stale(attempt)) {
                shared.dropped_response_count.fetch_add(1, Relaxed);
                return Some(Err(Closed));
            }
            let result = ingress.write_buffer(get_policy(self), &shared.activity, &mut write);
            if let (Err(Closed), Some(attempt)) = (&result, attempt) {
                // A response is missing, so the command must stay unfinished.
                attempt.is_interrupted.store(true, Release);
            }
            result.map(|is_done| is_done.then_some(())).transpose()
        })
    }

    /// [`poll_write`](Self::poll_write) as a future, with the policy for events.
    pub(super) async fn write_when_ready(
        &self,
        shard_index: usize,
        mut write: impl FnMut(&mut IngressBuffer<E>, usize) -> bool,
    ) -> Result<(), Closed> {
        let mut listener = None;
        let poll = |cx: &mut Context<'_>| {
            self.poll_write(shard_index, Self::get_policy, &mut listener, cx, &mut write)
        };
        std::future::poll_fn(poll).await
    }
}

impl<E> Clone for Sender<E> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), attempt: self.attempt.clone() }
    }
}

impl<E> Drop for Sender<E> {
    fn drop(&mut self) {
        if let Some(attempt) = self.attempt.take() {
            self.shared.release_attempt(attempt);
        }
    }
}

impl<E> Debug for Sender<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").field("is_stopped", &self.is_stopped()).finish_non_exhaustive()
    }
}

/// The future of [`Sender::send_async`].
#[must_use = "nothing is sent until it is awaited"]
pub struct Sending<'a, E> {
    sender: &'a Sender<E>,
    event: Option<E>,
    listener: Option<EventListener>,
}

impl<E> Sending<'_, E> {
    /// Abandons the send, and returns the event unless the future has completed.
    pub fn cancel(self) -> Option<E> {
        self.event
    }

    #[cold]
    fn poll_slow_path(&mut self, event: E, cx: &mut Context<'_>) -> Poll<Result<(), SendError<E>>> {
        let Self { sender, event: unsent, listener } = self;
        let shard_index = sender.shared.find_shard(&event);
        *unsent = Some(event);
        let write = |buffer: &mut IngressBuffer<E>, free_count| {
            let event = unsent.take_if(|_| free_count > 0);
            event.map(|event| sender.push_event(buffer, shard_index, event)).is_some()
        };
        let poll = sender.poll_write(shard_index, Sender::get_policy, listener, cx, write);
        poll.map(|_| unsent.take().map(SendError::Stopped).map_or(Ok(()), Err))
    }
}

/// The event is only moved, never pinned.
impl<E> Unpin for Sending<'_, E> {}

impl<E> Future for Sending<'_, E> {
    type Output = Result<(), SendError<E>>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let event = self.event.take().expect("a send is not polled after it has completed");
        match self.sender.try_push(event) {
            Ok(()) => Poll::Ready(Ok(())),
            Err(event) => self.poll_slow_path(event, cx),
        }
    }
}
