//! The progress of unfinished commands, shared between the shards and a service.

use std::cell::RefCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;
use foldhash::HashSet;
use parking_lot::Mutex;

use super::backlog::Backlog;
use crate::{CommandId, Ticket};

thread_local! {
    /// The commands whose last responder a panic on this service thread has dropped. They are
    /// finished only if the service catches that panic itself.
    pub(crate) static UNWOUND_COMMANDS: RefCell<Vec<CommandRef>> = const { RefCell::new(Vec::new()) };
}

/// Identifies an unfinished command within a dispatcher.
#[derive(Clone, Copy)]
pub(crate) struct CommandRef {
    pub id: CommandId,
    pub ticket: Ticket,
    pub shard_index: usize,
    pub service_index: usize,
}

/// Which of a service's commands have started or been cancelled. It has no entry for an ordinary
/// command, whose cache line would move between two threads.
pub(crate) struct ServiceProgress {
    /// By shard. A shard's commands start in order, so those with a lower sequence have started.
    start_bounds: Box<[CachePadded<AtomicU64>]>,
    cancelled: Mutex<HashSet<Ticket>>,
    has_cancelled: AtomicBool,
}

impl ServiceProgress {
    pub fn new(shard_count: usize) -> Self {
        let start_bounds = (0..shard_count).map(|_| CachePadded::default()).collect();
        Self { start_bounds, cancelled: Mutex::default(), has_cancelled: false.into() }
    }

    /// Calls must be serialised, and in the order of the service's queue.
    pub fn set_started(&self, command: &CommandRef, has_started: bool) {
        let bound = command.ticket.sequence + u64::from(has_started);
        self.start_bounds[command.shard_index].store(bound, Release);
    }

    pub fn has_started(&self, shard_index: usize, ticket: Ticket) -> bool {
        ticket.sequence < self.start_bounds[shard_index].load(Acquire)
    }

    pub fn set_cancelled(&self, ticket: Ticket, is_cancelled: bool) {
        let mut cancelled = self.cancelled.lock();
        _ = if is_cancelled { cancelled.insert(ticket) } else { cancelled.remove(&ticket) };
        self.has_cancelled.store(!cancelled.is_empty(), SeqCst);
    }

    #[inline]
    pub fn is_cancelled(&self, ticket: Ticket) -> bool {
        self.has_cancelled.load(SeqCst) && self.cancelled.lock().contains(&ticket)
    }
}

/// One try of a command, shared by the clones of its responder.
pub(crate) struct Attempt {
    pub command: CommandRef,
    /// A superseded attempt neither responds nor finishes the command.
    pub is_superseded: AtomicBool,
    /// A response was refused, or a holder panicked. Dropping the attempt then leaves the command
    /// unfinished.
    pub is_interrupted: AtomicBool,
    /// How many times it has sent since the backlog exceeded `capacity`.
    overload_send_count: AtomicUsize,
    /// The backlog at the first of those sends.
    initial_backlog: AtomicUsize,
    has_throttle_permit: AtomicBool,
}

impl Attempt {
    pub fn new(command: CommandRef) -> Self {
        Self {
            command,
            is_superseded: false.into(),
            is_interrupted: false.into(),
            overload_send_count: 0.into(),
            initial_backlog: 0.into(),
            has_throttle_permit: false.into(),
        }
    }

    /// Whether a send must wait even though the backlog is its own service's. That applies only to
    /// the cause of the backlog, such as a command that reads a stream: one that has sent more than
    /// `capacity` times during an overload, while the backlog grew by as much.
    pub fn is_throttled(&self, backlog: &Backlog, capacity: usize) -> bool {
        let total = backlog.get_total();
        if total <= capacity {
            self.overload_send_count.store(0, Relaxed);
            return false;
        }
        let send_count = self.overload_send_count.fetch_add(1, Relaxed);
        if send_count == 0 {
            self.initial_backlog.store(total, Relaxed);
        }
        let growth = total.saturating_sub(self.initial_backlog.load(Relaxed));
        let permits = &backlog.services[self.command.service_index].throttle_permits;
        if send_count.min(growth) > capacity
            && !self.has_throttle_permit.load(Relaxed)
            && permits.try_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok()
            && self.has_throttle_permit.swap(true, Relaxed)
        {
            // A clone on another thread acquired one first.
            permits.fetch_add(1, Relaxed);
        }
        self.has_throttle_permit.load(Relaxed)
    }

    pub fn release_throttle_permit(&self, backlog: &Backlog) {
        if self.has_throttle_permit.load(Relaxed) {
            backlog.services[self.command.service_index].throttle_permits.fetch_add(1, Relaxed);
        }
    }
}
