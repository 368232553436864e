//! Shuttle's primitives, with the interfaces of parking_lot's and event-listener's.

use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

pub(crate) use shuttle::{sync::atomic, thread, thread_local};

pub(crate) struct Mutex<T>(shuttle::sync::Mutex<T>);

/// The inner guard is absent only while the mutex is temporarily unlocked.
pub(crate) struct MutexGuard<'a, T>(Option<shuttle::sync::MutexGuard<'a, T>>, &'a Mutex<T>);

pub(crate) struct Condvar(shuttle::sync::Condvar);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub fn lock_as_sender(&self) -> MutexGuard<'_, T> {
        self.lock()
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard(Some(self.0.lock().unwrap()), self)
    }
}

impl<T> MutexGuard<'_, T> {
    pub fn unlocked(guard: &mut Self, work: impl FnOnce()) {
        guard.0 = None;
        work();
        *guard = guard.1.lock();
    }

    pub fn bump(guard: &mut Self) {
        Self::unlocked(guard, || {});
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().unwrap()
    }
}

impl Condvar {
    pub fn new() -> Self {
        Self(shuttle::sync::Condvar::new())
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        guard.0 = Some(self.0.wait(guard.0.take().unwrap()).unwrap());
    }

    /// Never times out, so a lost wake-up shows as a deadlock.
    pub fn wait_until<T>(&self, guard: &mut MutexGuard<'_, T>, _: Instant) {
        self.wait(guard);
    }
}

pub(crate) fn spin_until(_: Duration, is_done: impl Fn() -> bool) -> bool {
    is_done()
}

/// The number of notifications so far, and the wakers for the next.
#[derive(Clone)]
pub(crate) struct Event(Arc<Mutex<(u64, Vec<Waker>)>>);

pub(crate) struct EventListener {
    event: Event,
    initial_count: u64,
}

impl Event {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new((0, Vec::new()))))
    }

    pub fn listen(&self) -> EventListener {
        let (notifications, _) = *self.0.lock();
        EventListener { event: self.clone(), initial_count: notifications }
    }

    pub fn notify(&self, _all: usize) {
        let (notifications, wakers) = &mut *self.0.lock();
        *notifications += 1;
        wakers.drain(..).for_each(Waker::wake);
    }
}

impl Future for EventListener {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let (notifications, wakers) = &mut *self.event.0.lock();
        if *notifications > self.initial_count {
            return Poll::Ready(());
        }
        wakers.push(cx.waker().clone());
        Poll::Pending
    }
}
