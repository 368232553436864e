//! How a service responds to a command.

use std::fmt::{self, Debug};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;

use derive_where::derive_where;

use super::command::{Attempt, CommandRef, UNWOUND_COMMANDS};
use super::shared::{Role, Shared};
use crate::{CommandId, Message, Sender};

/// Accompanies each command, for the service to respond with.
///
/// The command is unfinished until this and all its clones are dropped. Until then it is in every
/// snapshot, it counts towards back-pressure, and a drain waits for it. The responder can move to
/// another thread or task. It is also a [`Sender`] that a drain does not refuse, for progress
/// reports.
///
/// A thread or task that panics while it holds a responder fails the dispatcher.
#[derive_where(Clone)]
pub struct Responder<E> {
    sender: Sender<E>,
}

impl<E> Responder<E> {
    pub(crate) fn new(shared: &Arc<Shared<E>>, attempt: Arc<Attempt>) -> Self {
        Self { sender: Sender { shared: Arc::clone(shared), attempt: Some(attempt) } }
    }

    /// Returns the command's id, which is the same in every retry and after a restore. Pass it to
    /// the other system as an idempotency key.
    pub fn get_id(&self) -> CommandId {
        self.get_attempt().command.id
    }

    /// Whether the command was [cancelled](crate::Outbox::cancel_commands) or this try was
    /// superseded, so that its responses are dropped.
    pub fn is_cancelled(&self) -> bool {
        self.shared.is_stale(self.get_attempt())
    }

    /// Sends the command's result, without blocking. Unless a clone remains, this finishes the
    /// command atomically: a snapshot has either the command or its result.
    ///
    /// Returns `event` only if the dispatcher's owner has already taken its last snapshot.
    pub fn answer(mut self, event: E) -> Option<E> {
        let attempt =
            self.sender.attempt.take().expect("only `answer` and `drop` take the attempt");
        self.shared.answer_attempt(attempt, event)
    }

    fn get_attempt(&self) -> &Attempt {
        self.sender.attempt.as_ref().expect("only `answer` and `drop` take the attempt")
    }
}

impl<E> Shared<E> {
    /// Whether the responses of `attempt` must be dropped.
    pub fn is_stale(&self, attempt: &Attempt) -> bool {
        attempt.is_superseded.load(Acquire) || self.is_cancelled(&attempt.command)
    }

    pub fn is_cancelled(&self, command: &CommandRef) -> bool {
        self.services[command.service_index].is_cancelled(command.ticket)
    }

    /// See [`Responder::answer`].
    pub fn answer_attempt(&self, attempt: Arc<Attempt>, event: E) -> Option<E> {
        if self.is_stale(&attempt) {
            self.dropped_response_count.fetch_add(1, Relaxed);
            self.release_attempt(attempt);
            return None;
        }
        let is_last = Arc::strong_count(&attempt) == 1;
        let refused = self.write_response(&attempt.command, event, is_last);
        if is_last {
            attempt.release_throttle_permit(&self.backlog)
        } else {
            self.release_attempt(attempt)
        }
        refused
    }

    /// Drops a reference to `attempt`. The last one finishes its command, unless that may not have
    /// run to its end.
    pub fn release_attempt(&self, attempt: Arc<Attempt>) {
        let Some(attempt) = Arc::into_inner(attempt) else { return };
        attempt.release_throttle_permit(&self.backlog);
        if attempt.is_superseded.into_inner() || attempt.is_interrupted.into_inner() {
            return;
        }
        match self.get_current_role() {
            Some(Role::ExitingService(_)) => {}
            Some(Role::Service(_)) if thread::panicking() => {
                UNWOUND_COMMANDS.with_borrow_mut(|commands| commands.push(attempt.command));
            }
            _ => self.finish_command(&attempt.command),
        }
    }

    pub fn finish_command(&self, command: &CommandRef) {
        let finish = Message::Finish(command.ticket);
        self.write_lossless(command.shard_index, |buffer| buffer.push_message(finish));
    }

    /// Queues `event`, atomically with the end of `command` if `is_last`. Returns it if refused.
    fn write_response(&self, command: &CommandRef, event: E, is_last: bool) -> Option<E> {
        let &CommandRef { ticket, shard_index: own_index, .. } = command;
        let (event_index, mut unsent) = (self.find_shard(&event), Some(event));
        if event_index == own_index {
            self.write_lossless(own_index, |buffer| {
                unsent
                    .take()
                    .map(|event| buffer.push_message(Message::Response { ticket, event, is_last }))
            });
            return unsent;
        }
        // A snapshot also locks the shards in ascending order.
        self.write_lossless(event_index.min(own_index), |lower| {
            self.write_lossless(event_index.max(own_index), |upper| {
                let (event_buffer, own_buffer) =
                    if event_index < own_index { (lower, upper) } else { (upper, lower) };
                unsent.take().into_iter().for_each(|event| event_buffer.push_event(event));
                if is_last {
                    own_buffer.push_message(Message::Finish(ticket));
                }
            })
        });
        unsent
    }
}

impl<E> Deref for Responder<E> {
    type Target = Sender<E>;

    fn deref(&self) -> &Sender<E> {
        &self.sender
    }
}

impl<E> Drop for Responder<E> {
    fn drop(&mut self) {
        let Sender { shared, attempt } = &self.sender;
        // The dispatcher's own threads catch their panics, and can also report the message.
        if thread::panicking()
            && shared.get_current_role().is_none()
            && let Some(attempt) = attempt
        {
            attempt.is_interrupted.store(true, Release);
            shared.panicked_service.get_or_init(|| attempt.command.service_index);
            shared.halt();
        }
    }
}

impl<E> Debug for Responder<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Responder").field("id", &self.get_id()).finish_non_exhaustive()
    }
}
