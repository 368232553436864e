//! The primitives of the ingress, wake-up and shutdown protocol. The crate's unit tests replace
//! them with shuttle's, to run the real protocol under many schedules.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};
use std::time::{Duration, Instant};

use atomic::AtomicBool;
use atomic::Ordering::SeqCst;
#[cfg(not(test))]
pub(crate) use {
    super::biased_lock::{BiasedGuard, BiasedLock},
    event_listener::{Event, EventListener},
    parking_lot::{Condvar, Mutex, MutexGuard},
    std::{sync::atomic, thread, thread_local},
};

#[cfg(test)]
pub(crate) use super::shuttle_sync::{
    Condvar, Event, EventListener, Mutex, Mutex as BiasedLock, MutexGuard,
    MutexGuard as BiasedGuard, atomic, spin_until, thread, thread_local,
};

/// How long a thread polls before it parks: about the cost of unparking it.
pub(crate) const SPIN_DURATION: Duration = Duration::from_micros(20);

/// Polls `is_done` for at most `timeout` without parking, and returns its last result.
#[cfg(not(test))]
pub(crate) fn spin_until(timeout: Duration, is_done: impl Fn() -> bool) -> bool {
    let start_time = Instant::now();
    while !is_done() {
        if start_time.elapsed() >= timeout {
            return false;
        }
        thread::yield_now();
    }
    true
}

/// Returns the end of `timeout`, or `None` if that overflows.
pub(crate) fn compute_deadline(timeout: Duration) -> Option<Instant> {
    Instant::now().checked_add(timeout)
}

/// Blocks the thread on `future`. Every wait is written once, as a future, and this is its
/// blocking form.
pub(crate) fn block_until<F: Future>(deadline: Option<Instant>, future: F) -> Poll<F::Output> {
    let mut future = pin!(future);
    let unparker =
        Arc::new(Unparker { thread: thread::current(), is_woken: AtomicBool::new(false) });
    let waker = Waker::from(Arc::clone(&unparker));
    loop {
        let poll = future.as_mut().poll(&mut Context::from_waker(&waker));
        if poll.is_ready() {
            return poll;
        }
        match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            Some(Duration::ZERO) => return Poll::Pending,
            _ if spin_until(SPIN_DURATION, || unparker.is_woken.swap(false, SeqCst)) => {}
            None => thread::park(),
            Some(remaining) => thread::park_timeout(remaining),
        }
    }
}

struct Unparker {
    thread: thread::Thread,
    is_woken: AtomicBool,
}

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, SeqCst);
        self.thread.unpark();
    }
}

/// [`block_until`] with no deadline.
pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    match block_until(None, future) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a wait with no deadline does not time out"),
    }
}

/// Calls `attempt` until it returns a value, again each time that `event` is notified. `listener`
/// keeps the registration between polls.
pub(crate) fn poll_until<R>(
    event: &Event,
    listener: &mut Option<EventListener>,
    cx: &mut Context<'_>,
    mut attempt: impl FnMut() -> Option<R>,
) -> Poll<R> {
    loop {
        if let Some(result) = attempt() {
            *listener = None;
            return Poll::Ready(result);
        }
        match listener {
            // Attempt once more after registering, or a change in between would be missed.
            None => *listener = Some(event.listen()),
            Some(registered) => {
                ready!(Pin::new(registered).poll(cx));
                *listener = None;
            }
        }
    }
}

/// [`poll_until`] as a future.
pub(crate) async fn wait_until<R>(event: &Event, mut attempt: impl FnMut() -> Option<R>) -> R {
    let mut listener = None;
    std::future::poll_fn(|cx| poll_until(event, &mut listener, cx, &mut attempt)).await
}
