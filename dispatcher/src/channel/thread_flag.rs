//! A flag for each thread that has received a lock's bias, which other threads can read even after
//! that thread has exited.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

/// Only the thread that has it writes it. Flags are reused and never freed.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct ThreadFlag {
    pub is_in_section: AtomicBool,
}

static UNUSED_FLAGS: Mutex<Vec<&'static ThreadFlag>> = Mutex::new(Vec::new());

thread_local! {
    /// It has no destructor, so reading it is one load.
    static CURRENT_FLAG: Cell<Option<&'static ThreadFlag>> = const { Cell::new(None) };
    static RELEASE_ON_EXIT: ReleaseOnDrop = const { ReleaseOnDrop };
}

struct ReleaseOnDrop;

impl Drop for ReleaseOnDrop {
    fn drop(&mut self) {
        UNUSED_FLAGS.lock().extend(CURRENT_FLAG.take());
    }
}

impl ThreadFlag {
    #[inline(always)]
    pub fn get_current() -> Option<&'static Self> {
        CURRENT_FLAG.get()
    }

    /// Returns `None` only if the thread is exiting.
    pub fn get_or_allocate() -> Option<&'static Self> {
        if Self::get_current().is_none() && RELEASE_ON_EXIT.try_with(|_| ()).is_ok() {
            let unused = UNUSED_FLAGS.lock().pop();
            CURRENT_FLAG.set(unused.or_else(|| Some(Box::leak(Box::default()))));
        }
        Self::get_current()
    }

    /// Returns a nonzero multiple of 64.
    #[inline(always)]
    pub fn get_address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// Distinguishes the running threads, including those without a flag.
#[inline]
pub(super) fn get_thread_id() -> usize {
    CURRENT_FLAG.with(|cell| cell.as_ptr().addr())
}
