//! The lock of an ingress queue. Its critical sections take a few nanoseconds.
//!
//! Locking costs one atomic exchange, which is more than the rest of a send. So a thread that sends
//! many times in a row receives the lock's *bias*, and then enters with plain loads and stores. Any
//! other thread first revokes the bias: either the owner acknowledges that at its next send, or a
//! process-wide memory barrier takes the place of the fence that the owner omitted.
//!
//! Unlocking is a plain store, so it cannot wake a waiter. One waiter polls, and sleeps between
//! polls in case the holder is not running. The others block on a mutex behind it.

#![expect(unsafe_code, reason = "the bias saves a third of the time of a stream of events")]

use std::hint::spin_loop;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicUsize, compiler_fence};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::barrier::{is_barrier_available, issue_barrier};
use super::sync::{SPIN_DURATION, spin_until};
use super::thread_flag::{ThreadFlag, get_thread_id};

/// A waiter sleeps only after this long, because a sleep delays it by 100 µs or more.
const YIELD_DURATION: Duration = Duration::from_micros(300);
const BACKOFF_SLEEP: Duration = Duration::from_micros(50);
/// A sender that collides with another waits this long. The other then sends many events for each
/// transfer of the cache line.
const CONTENTION_BACKOFF: Duration = Duration::from_micros(5);
/// About the cost of a barrier.
const ACKNOWLEDGEMENT_TIMEOUT: Duration = Duration::from_micros(5);
/// The sends that must follow a barrier before the next bias, which amortises its cost.
const MIN_SENDS_PER_BARRIER: usize = 2048;
/// The sends with which a thread earns the bias, if no other thread locks in between. A slower
/// sender would only make the worker wait for each revocation.
const MIN_CONSECUTIVE_SENDS: usize = 32;

const NO_OWNER: usize = 0;

/// The kind of thread that is locking. During a revocation it is added to `owner`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Locker {
    Sender = 1,
    Other = 2,
}

struct LockState<T> {
    value: T,
    last_sender: usize,
    consecutive_sends: usize,
    sends_since_barrier: usize,
}

pub(crate) struct BiasedLock<T> {
    /// The address of the flag of the thread that has the bias. Only a holder of `state` sets it.
    owner: AtomicUsize,
    state: SpinMutex<LockState<T>>,
    owner_flag: Mutex<Option<&'static ThreadFlag>>,
    waiters: Mutex<()>,
}

enum Access<'a, T> {
    Biased(&'static ThreadFlag),
    Locked(#[expect(dead_code, reason = "it unlocks on drop")] SpinMutexGuard<'a, LockState<T>>),
}

pub(crate) struct BiasedGuard<'a, T> {
    lock: &'a BiasedLock<T>,
    access: Access<'a, T>,
    not_send_or_sync: PhantomData<*mut T>,
}

impl<T> BiasedLock<T> {
    pub fn new(value: T) -> Self {
        let state =
            LockState { value, last_sender: 0, consecutive_sends: 0, sends_since_barrier: 0 };
        Self {
            owner: NO_OWNER.into(),
            state: SpinMutex::new(state),
            owner_flag: Mutex::new(None),
            waiters: Mutex::new(()),
        }
    }

    #[inline]
    pub fn lock(&self) -> BiasedGuard<'_, T> {
        let mut state = self.lock_state(Locker::Other);
        state.consecutive_sends = 0;
        self.create_guard(Access::Locked(state))
    }

    /// As [`lock`](Self::lock), for a thread that may lock again and again.
    #[inline(always)]
    pub fn lock_as_sender(&self) -> BiasedGuard<'_, T> {
        self.create_guard(match ThreadFlag::get_current().filter(|flag| self.try_enter(flag)) {
            Some(flag) => Access::Biased(flag),
            None => self.lock_unbiased_sender(),
        })
    }

    #[inline(always)]
    fn create_guard<'a>(&'a self, access: Access<'a, T>) -> BiasedGuard<'a, T> {
        BiasedGuard { lock: self, access, not_send_or_sync: PhantomData }
    }

    /// Enters a section if the thread of `flag` has the bias, and is not in a section already.
    #[inline(always)]
    fn try_enter(&self, flag: &ThreadFlag) -> bool {
        if flag.is_in_section.load(Relaxed) {
            return false;
        }
        flag.is_in_section.store(true, Relaxed);
        compiler_fence(SeqCst);
        let is_owner = self.owner.load(Acquire) == flag.get_address();
        if !is_owner {
            flag.is_in_section.store(false, Release);
        }
        is_owner
    }

    #[inline(never)]
    fn lock_unbiased_sender(&self) -> Access<'_, T> {
        let mut state = self.lock_state(Locker::Sender);
        let is_same_sender =
            std::mem::replace(&mut state.last_sender, get_thread_id()) == get_thread_id();
        state.consecutive_sends =
            if is_same_sender { state.consecutive_sends.saturating_add(1) } else { 0 };
        state.sends_since_barrier = state.sends_since_barrier.saturating_add(1);
        if state.consecutive_sends >= MIN_CONSECUTIVE_SENDS
            && state.sends_since_barrier >= MIN_SENDS_PER_BARRIER
            && is_barrier_available()
            && let Some(flag) = ThreadFlag::get_or_allocate()
            && !flag.is_in_section.load(Relaxed)
        {
            // Unlocking `state` publishes these to the next thread that revokes.
            flag.is_in_section.store(true, Relaxed);
            *self.owner_flag.lock() = Some(flag);
            self.owner.store(flag.get_address(), Relaxed);
            return Access::Biased(flag);
        }
        Access::Locked(state)
    }

    #[inline]
    fn lock_state(&self, locker: Locker) -> SpinMutexGuard<'_, LockState<T>> {
        let is_unbiased = || self.owner.load(Relaxed) == NO_OWNER;
        let state = is_unbiased().then(|| self.state.try_lock()).flatten();
        state.filter(|_| is_unbiased()).unwrap_or_else(|| self.lock_contended(locker))
    }

    #[cold]
    fn lock_contended(&self, locker: Locker) -> SpinMutexGuard<'_, LockState<T>> {
        let has_collided = self.acknowledge_revocation() != Some(Locker::Other);
        if locker == Locker::Sender && has_collided {
            spin_until(CONTENTION_BACKOFF, || false);
        }
        let mut state = {
            let _first_waiter = self.waiters.lock();
            poll_with_backoff(|| self.state.try_lock())
        };
        if self.owner.load(Acquire) != NO_OWNER && self.revoke_bias(locker) {
            state.sends_since_barrier = 0;
        }
        state
    }

    /// Gives up the current thread's bias if it is being revoked, and returns by whom.
    fn acknowledge_revocation(&self) -> Option<Locker> {
        let flag = ThreadFlag::get_current().filter(|flag| !flag.is_in_section.load(Relaxed))?;
        let owner = self.owner.load(Relaxed);
        let is_revoker = |locker: &Locker| owner == flag.get_address() + *locker as usize;
        let revoker = [Locker::Sender, Locker::Other].into_iter().find(is_revoker)?;
        self.owner.compare_exchange(owner, NO_OWNER, Release, Relaxed).ok().map(|_| revoker)
    }

    /// Waits until the owner is outside its section and cannot enter again. Returns whether that
    /// needed a barrier. The caller holds `state`.
    fn revoke_bias(&self, locker: Locker) -> bool {
        let flag = self.owner_flag.lock().expect("an owner has a flag");
        let is_own_bias = ThreadFlag::get_current().is_some_and(|own| std::ptr::eq(own, flag));
        self.owner.fetch_add(locker as usize, SeqCst);
        let start_time = Instant::now();
        let mut needs_barrier = !is_own_bias;
        while needs_barrier && start_time.elapsed() < ACKNOWLEDGEMENT_TIMEOUT {
            needs_barrier = self.owner.load(Acquire) != NO_OWNER;
        }
        if needs_barrier {
            issue_barrier();
        }
        if needs_barrier || is_own_bias {
            poll_with_backoff(|| (!flag.is_in_section.load(Acquire)).then_some(()));
            self.owner.store(NO_OWNER, Relaxed);
        }
        needs_barrier
    }
}

impl<T> Deref for BiasedGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: As in `deref_mut`.
        unsafe { &(*self.lock.state.as_mut_ptr()).value }
    }
}

impl<T> DerefMut for BiasedGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: A lock has at most one guard. `Locked` holds `state` while there is no owner.
        // `Biased` belongs to the owner, which set `is_in_section` before it read `owner`, and which
        // has no other section. A revoker changes `owner` first. Then either the owner acknowledges,
        // outside any section, or after the barrier the owner sees the change or the revoker sees
        // `is_in_section` and waits. The revoker does not access `state` until then.
        unsafe { &mut (*self.lock.state.as_mut_ptr()).value }
    }
}

impl<T> Drop for BiasedGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Access::Biased(flag) = self.access {
            flag.is_in_section.store(false, Release);
        }
    }
}

fn poll_with_backoff<R>(mut attempt: impl FnMut() -> Option<R>) -> R {
    let start_time = Instant::now();
    loop {
        match attempt() {
            Some(result) => return result,
            None if start_time.elapsed() < SPIN_DURATION => spin_loop(),
            None if start_time.elapsed() < YIELD_DURATION => thread::yield_now(),
            None => thread::sleep(BACKOFF_SLEEP),
        }
    }
}
