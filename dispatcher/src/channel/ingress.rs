//! The input queue of one shard: a locked buffer that its worker exchanges for an empty one.

use std::hint::cold_path;
use std::time::Instant;

use crossbeam_utils::CachePadded;

use super::activity::Activity;
use super::buffer::{IngressBatch, IngressBuffer};
use super::sync::atomic::AtomicBool;
use super::sync::atomic::Ordering::Relaxed;
use super::sync::{BiasedGuard, BiasedLock, Condvar, Event, Mutex};

/// The progress of a dispatcher's shutdown. It only increases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Running,
    /// External senders are refused.
    Draining,
    /// Nothing more is delivered. Answers are still accepted, for the last snapshot.
    Halted,
    /// The owner has taken the last snapshot.
    Collected,
}

/// The length of the batch at which a sender waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    /// Zero.
    Blocked,
    /// The worker's [admission](crate::Limits::get_admission), which is zero during an overload.
    Admission,
    /// Twice `capacity`, whatever the backlog.
    Buffer,
    Unbounded,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SendPolicy {
    /// The last phase in which the sender is accepted.
    pub last_phase: Phase,
    pub bound: Bound,
}

impl SendPolicy {
    /// For input that must neither wait nor be missing from the last snapshot.
    pub const LOSSLESS: Self = Self { last_phase: Phase::Halted, bound: Bound::Unbounded };
}

/// The dispatcher accepts nothing more from this sender.
pub(crate) struct Closed;

#[derive(Clone, Copy, PartialEq, Eq)]
enum WorkerState {
    /// It will exchange the batch again.
    Alerted,
    Awake,
    /// It has released its claim on the [`Activity`].
    Parked,
}

pub(crate) struct IngressState<E> {
    pub buffer: IngressBuffer<E>,
    admission: usize,
    phase: Phase,
    worker: WorkerState,
}

pub(crate) struct IngressQueue<E> {
    state: CachePadded<BiasedLock<IngressState<E>>>,
    /// Mirrors [`WorkerState::Alerted`], so that a busy worker can poll without locking.
    is_alerted: CachePadded<AtomicBool>,
    /// The worker holds this from its last read of `state` until it waits on `park_condvar`.
    park_mutex: Mutex<()>,
    park_condvar: Condvar,
    /// Notified when a waiting sender should try again.
    pub bound_changed: Event,
    buffer_bound: usize,
}

impl<E> IngressQueue<E> {
    pub fn new(buffer: IngressBuffer<E>, capacity: usize) -> Self {
        let (phase, worker) = (Phase::Running, WorkerState::Awake);
        Self {
            state: BiasedLock::new(IngressState { buffer, admission: capacity, phase, worker })
                .into(),
            is_alerted: AtomicBool::new(false).into(),
            park_mutex: Mutex::new(()),
            park_condvar: Condvar::new(),
            bound_changed: Event::new(),
            buffer_bound: capacity.saturating_mul(2),
        }
    }

    /// The fast path of [`write_buffer`](Self::write_buffer): one external event that is admitted.
    /// It is inlined, so that `event` moves from registers to the buffer.
    #[inline(always)]
    pub fn try_push(&self, event: E, activity: &Activity) -> Result<(), E> {
        let mut state = self.state.lock_as_sender();
        if state.buffer.batch.len() >= state.admission {
            cold_path();
            return Err(event);
        }
        state.buffer.push_event(event);
        self.alert_and_unlock(state, activity);
        Ok(())
    }

    /// Calls `write` with the buffer and the number of entries that `policy` lets it add.
    pub fn write_buffer<R>(
        &self,
        policy: SendPolicy,
        activity: &Activity,
        write: impl FnOnce(&mut IngressBuffer<E>, usize) -> R,
    ) -> Result<R, Closed> {
        let mut state = self.state.lock();
        if state.phase > policy.last_phase {
            return Err(Closed);
        }
        let max_length = match policy.bound {
            Bound::Blocked => 0,
            Bound::Admission => state.admission,
            Bound::Buffer => self.buffer_bound,
            Bound::Unbounded => usize::MAX,
        };
        let free_count = max_length.saturating_sub(state.buffer.batch.len());
        let result = write(&mut state.buffer, free_count);
        if free_count > 0 {
            self.alert_and_unlock(state, activity);
        }
        Ok(result)
    }

    /// Blocks all senders until the guard is dropped.
    pub fn lock_state(&self) -> BiasedGuard<'_, IngressState<E>> {
        self.state.lock()
    }

    /// Makes the worker exchange the batch, even if it is empty.
    pub fn alert_worker(&self, activity: &Activity) {
        self.alert_and_unlock(self.state.lock(), activity);
    }

    #[inline(always)]
    fn alert_and_unlock(&self, mut state: BiasedGuard<'_, IngressState<E>>, activity: &Activity) {
        let previous_state = state.worker;
        if previous_state != WorkerState::Alerted {
            cold_path();
            state.worker = WorkerState::Alerted;
            self.is_alerted.store(true, Relaxed);
            if previous_state == WorkerState::Parked {
                activity.add_claim();
                drop(state);
                self.unpark_worker();
            }
        }
    }

    #[cold]
    fn unpark_worker(&self) {
        drop(self.park_mutex.lock());
        self.park_condvar.notify_one();
    }

    #[inline]
    pub fn is_alerted(&self) -> bool {
        self.is_alerted.load(Relaxed)
    }

    /// Exchanges the batch for `empty_batch`, and sets the admission for the next. `get_admission`
    /// runs under the lock, so an alert that follows a change of its result is not lost.
    pub fn exchange_batch(
        &self,
        empty_batch: &mut IngressBatch<E>,
        get_admission: impl FnOnce() -> usize,
    ) {
        let mut state = self.state.lock();
        let length = state.buffer.batch.len();
        let was_full = length >= state.admission;
        std::mem::swap(&mut state.buffer.batch, empty_batch);
        state.admission = if state.phase == Phase::Running { get_admission() } else { 0 };
        let can_unblock = (was_full && state.admission > 0) || length >= self.buffer_bound;
        state.worker = WorkerState::Awake;
        self.is_alerted.store(false, Relaxed);
        drop(state);
        if can_unblock {
            self.bound_changed.notify(usize::MAX);
        }
    }

    /// Parks the worker until an alert or `deadline`. `release_claim` releases the worker's claim,
    /// which it holds again when this returns.
    pub fn park_worker(
        &self,
        deadline: Option<Instant>,
        activity: &Activity,
        release_claim: impl FnOnce(),
    ) {
        let mut state = self.state.lock();
        if state.worker == WorkerState::Alerted {
            return;
        }
        state.worker = WorkerState::Parked;
        drop(state);
        release_claim();

        let mut guard = self.park_mutex.lock();
        while self.stays_parked(deadline, activity) {
            match deadline {
                None => self.park_condvar.wait(&mut guard),
                Some(deadline) => {
                    self.park_condvar.wait_until(&mut guard, deadline);
                }
            }
        }
    }

    fn stays_parked(&self, deadline: Option<Instant>, activity: &Activity) -> bool {
        let is_overdue = deadline.is_some_and(|deadline| deadline <= Instant::now());
        let mut state = self.state.lock();
        if is_overdue && state.worker == WorkerState::Parked {
            state.worker = WorkerState::Awake;
            activity.add_claim();
        }
        state.worker == WorkerState::Parked
    }

    /// Advances to `phase`, and wakes every waiting sender.
    pub fn advance_phase(&self, phase: Phase) {
        let mut state = self.state.lock();
        state.phase = state.phase.max(phase);
        state.admission = 0;
        drop(state);
        self.bound_changed.notify(usize::MAX);
    }
}
