//! Keeps a search or a walk within its time and memory, and reports its progress.

use std::time::{Duration, Instant};

use crate::memory::MemoryMonitor;
use crate::{Bound, Progress};

pub(crate) type ProgressCallback = Box<dyn Fn(&Progress) + Send + Sync>;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
const MAX_QUOTA: usize = 1 << 15;
/// More chunks than threads, so that a slow chunk does not leave the other threads idle.
const CHUNKS_PER_THREAD: usize = 4;

#[derive(Clone, Copy, Default)]
pub(crate) struct Limits {
    pub depth: Option<usize>,
    pub states: Option<usize>,
    pub time: Option<Duration>,
    pub memory: Option<u64>,
}

impl Limits {
    pub fn get_walk_depth(&self) -> usize {
        self.depth.unwrap_or(10_000)
    }
}

/// The instant at which one phase of a check ends, if `max_time` is set.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    start_time: Instant,
    max_time: Option<Duration>,
    end_time: Option<Instant>,
}

impl Deadline {
    pub fn start(max_time: Option<Duration>) -> Self {
        let start_time = Instant::now();
        Self { start_time, max_time, end_time: None }.map_limit(|limit| limit)
    }

    /// Returns the deadline at `adjust(max_time)` from the same start.
    pub fn map_limit(self, adjust: impl FnOnce(Duration) -> Duration) -> Self {
        let end_time = self.max_time.and_then(|limit| self.start_time.checked_add(adjust(limit)));
        Self { end_time, ..self }
    }

    /// Returns the deadline that is `extra_time` past `max_time`.
    pub fn extend(self, extra_time: Duration) -> Self {
        self.map_limit(|limit| limit.saturating_add(extra_time))
    }

    #[inline]
    pub fn has_passed(&self) -> bool {
        self.end_time.is_some_and(|end_time| Instant::now() >= end_time)
    }

    pub fn check_time(&self) -> Result<(), Bound> {
        self.max_time.filter(|_| self.has_passed()).map_or(Ok(()), |limit| Err(Bound::Time(limit)))
    }

    pub fn get_elapsed(&self) -> Duration {
        self.start_time.elapsed()
    }
}

/// Issues work in quotas, and samples the clock and the memory after each.
///
/// A state may be a byte or a megabyte, and only the operating system knows which. So the quota
/// starts at one, and doubles only while the last one took little time and little memory.
pub(crate) struct ResourceMonitor<'a> {
    on_progress: Option<&'a ProgressCallback>,
    pub deadline: Deadline,
    pub memory: MemoryMonitor,
    last_sample_time: Instant,
    last_report_time: Instant,
    quota: usize,
    done_count: usize,
}

impl<'a> ResourceMonitor<'a> {
    pub fn start(
        deadline: Deadline,
        max_memory: Option<u64>,
        on_progress: Option<&'a ProgressCallback>,
    ) -> Self {
        let now = Instant::now();
        Self {
            on_progress,
            deadline,
            memory: MemoryMonitor::start(max_memory),
            last_sample_time: now,
            last_report_time: now,
            quota: 1,
            done_count: 0,
        }
    }

    /// Returns how many items may be processed before the next call of `record_work`.
    pub fn get_remaining_quota(&self) -> usize {
        self.quota - self.done_count
    }

    /// Returns how many items to give a thread at a time.
    pub fn get_chunk_length(&self) -> usize {
        self.quota.div_ceil(rayon::current_num_threads() * CHUNKS_PER_THREAD)
    }

    /// Counts `item_count` items as done, and fails if there is no time or memory for more.
    pub fn record_work(&mut self, item_count: usize, progress: Progress) -> Result<(), Bound> {
        self.done_count += item_count;
        if self.done_count < self.quota {
            return Ok(());
        }
        let (now, is_growth_small) = (Instant::now(), self.memory.sample_growth());
        self.quota = match is_growth_small && now - self.last_sample_time < SAMPLE_INTERVAL {
            true => MAX_QUOTA.min(self.quota * 2),
            false => self.quota.div_ceil(2),
        };
        (self.done_count, self.last_sample_time) = (0, now);
        if now - self.last_report_time >= REPORT_INTERVAL {
            self.report_progress(progress);
        }
        self.deadline.check_time()?;
        self.memory.reserve_bytes(0)
    }

    /// Sets the elapsed time of `progress`, and passes it to the user's callback.
    pub fn report_progress(&mut self, mut progress: Progress) -> Progress {
        self.last_report_time = Instant::now();
        progress.elapsed = self.deadline.get_elapsed();
        if let Some(on_progress) = self.on_progress {
            on_progress(&progress);
        }
        progress
    }
}
