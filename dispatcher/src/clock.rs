//! Real and virtual time behind one interface.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant, SystemTime};

/// The time since the Unix epoch, so that a deadline is still valid after a restart. The wall
/// clock is read once; setting it later moves no timer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RealTime {
    start_instant: Instant,
    start_time: Duration,
}

impl RealTime {
    /// Never reads earlier than `min_time`, so that time is monotonic across a restore.
    pub fn start(min_time: Duration) -> Self {
        let wall_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { start_instant: Instant::now(), start_time: wall_time.max(min_time) }
    }

    pub fn now(&self) -> Duration {
        self.start_time.saturating_add(self.start_instant.elapsed())
    }

    pub fn to_instant(self, time: Duration) -> Option<Instant> {
        self.start_instant.checked_add(time.saturating_sub(self.start_time))
    }
}

/// Saturates at 584 years.
pub(crate) fn to_nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

#[derive(Clone, Copy, Debug)]
enum TimeSource {
    Virtual(Duration),
    Real(RealTime),
}

/// A clock that is constant during a delivery. Reading real time costs more than most deliveries
/// do, so it is read on demand and cached. The fields are atomic only to keep the outbox `Sync`.
#[derive(Debug)]
pub(crate) struct Clock {
    source: TimeSource,
    cached_nanos: AtomicU64,
    was_read_by_handler: AtomicBool,
}

const NOT_CACHED: u64 = 0;

impl Clock {
    pub fn new_virtual(now: Duration) -> Self {
        Self {
            source: TimeSource::Virtual(now),
            cached_nanos: NOT_CACHED.into(),
            was_read_by_handler: false.into(),
        }
    }

    pub fn set_virtual(&mut self, now: Duration) {
        self.source = TimeSource::Virtual(now);
    }

    pub fn set_real(&mut self, time: RealTime) {
        self.source = TimeSource::Real(time);
    }

    pub fn now(&self) -> Duration {
        match (self.source, self.cached_nanos.load(Relaxed)) {
            (TimeSource::Virtual(now), _) => now,
            (TimeSource::Real(time), NOT_CACHED) => {
                let now = time.now();
                self.cached_nanos.store(to_nanos(now), Relaxed);
                now
            }
            (TimeSource::Real(_), nanos) => Duration::from_nanos(nanos),
        }
    }

    /// As [`now`](Self::now), and records that the handler's behaviour may depend on the time.
    pub fn read_for_handler(&self) -> Duration {
        self.was_read_by_handler.store(true, Relaxed);
        self.now()
    }

    pub fn was_read_by_handler(&self) -> bool {
        self.was_read_by_handler.load(Relaxed)
    }

    #[inline]
    pub fn clear_cache(&mut self) {
        *self.cached_nanos.get_mut() = NOT_CACHED;
    }
}

impl Clone for Clock {
    fn clone(&self) -> Self {
        Self {
            source: self.source,
            cached_nanos: self.cached_nanos.load(Relaxed).into(),
            was_read_by_handler: self.was_read_by_handler().into(),
        }
    }
}
