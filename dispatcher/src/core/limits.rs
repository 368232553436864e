//! The bounds on work in flight.

/// While follow-ups exceed `capacity`, external senders get this fraction of it in each round.
const MIN_ADMISSION_DIVISOR: usize = 64;

/// The bounds on work in flight. The *backlog* is the number of unfinished commands, plus the
/// events in transit between shards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most external events in one round, and the backlog above which senders wait. The
    /// default is 8,192.
    pub capacity: usize,
    /// The number of queued follow-up events, or of unfinished commands, above which dispatch
    /// fails. The default is 10,000,000.
    pub max_queued: usize,
}

impl Limits {
    /// Returns the backlog above which timers wait: 16 times `capacity`, and at least 131,072.
    pub fn get_timer_limit(&self) -> usize {
        self.capacity.max(Self::default().capacity).saturating_mul(16)
    }

    /// Returns how many external events to accept for the next round. Follow-ups slow external
    /// senders, but do not starve them.
    pub fn get_admission(&self, backlog: usize, follow_up_count: usize) -> usize {
        if backlog > self.capacity {
            return 0;
        }
        let min_admission = self.capacity.div_ceil(MIN_ADMISSION_DIVISOR);
        self.capacity.saturating_sub(follow_up_count).max(min_admission)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { capacity: 8192, max_queued: 10_000_000 }
    }
}
