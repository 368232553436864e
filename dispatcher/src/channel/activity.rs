//! Detects when a dispatcher has no work left.

use super::sync::atomic::AtomicUsize;
use super::sync::atomic::Ordering::SeqCst;

const DRAINING: usize = 1 << (usize::BITS - 1);

/// Counts the workers that are awake or have unfinished commands, and the busy service threads.
///
/// A thread claims for the work that it causes before it releases its own claim, and a sender
/// claims for a parked worker while it holds the ingress lock. So the count is zero only when
/// nothing is queued, running or in transit. The draining flag shares the word, so that both are
/// read atomically.
pub(crate) struct Activity(AtomicUsize);

/// The state after a claim was released.
pub(crate) enum ActivityState {
    Busy,
    Idle,
    Drained,
}

impl Activity {
    pub fn new(claim_count: usize) -> Self {
        Self(AtomicUsize::new(claim_count))
    }

    pub fn add_claim(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    pub fn release_claim(&self) -> ActivityState {
        match self.0.fetch_sub(1, SeqCst) - 1 {
            0 => ActivityState::Idle,
            DRAINING => ActivityState::Drained,
            _ => ActivityState::Busy,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.0.load(SeqCst) & !DRAINING == 0
    }

    pub fn begin_drain(&self) {
        self.0.fetch_or(DRAINING, SeqCst);
    }

    pub fn is_draining(&self) -> bool {
        self.0.load(SeqCst) & DRAINING != 0
    }
}
