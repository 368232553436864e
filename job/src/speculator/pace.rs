//! How fast one attempt runs, and what replacing it would save.

use std::time::Duration;

use crate::Progress;

/// Keeps the estimate finite for an attempt that reports no progress.
const LEAST_PROGRESS: f64 = 0.0001;

/// An attempt whose estimate and progress stay the same for longer is estimated afresh.
const LONGEST_SILENCE: Duration = Duration::from_secs(9);

/// An attempt has stalled once its progress has stood still for this long, plus twice the time
/// of a whole attempt. The grace keeps a short job on a busy machine from being speculated.
const STALL_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pace {
    pub start: Duration,
    /// Its whole running time, if it goes on as it has so far.
    estimate: Option<Duration>,
    reported: Since<Progress>,
    /// What the last scan saw.
    scanned: Option<Since<(Option<Duration>, Progress)>>,
}

/// A value, and the time from which it has been the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Since<T> {
    value: T,
    time: Duration,
}

impl<T: PartialEq> Since<T> {
    /// Notes the present value, and gives the time for which it has not changed.
    fn note(&mut self, value: T, now: Duration) -> Duration {
        if self.value != value {
            *self = Self { value, time: now };
        }
        now.saturating_sub(self.time)
    }
}

impl Pace {
    pub fn new(start: Duration) -> Self {
        let reported = Since { value: Progress::default(), time: start };
        Self { start, estimate: None, reported, scanned: None }
    }

    pub fn report(&mut self, progress: Progress, now: Duration) {
        self.reported.note(progress, now);
        let elapsed = now.checked_sub(self.start).filter(|elapsed| !elapsed.is_zero());
        self.estimate = elapsed.map(|elapsed| {
            let millis =
                elapsed.as_millis() as f64 / LEAST_PROGRESS.max(progress.fraction().into());
            Duration::from_millis(millis as u64)
        });
    }

    /// How much sooner than this attempt a new one would end, if it took `typical`.
    pub fn saving(&mut self, progress: Progress, typical: Duration, now: Duration) -> Duration {
        let by_estimate = self
            .estimate
            .map_or(Duration::ZERO, |estimate| (self.start + estimate).saturating_sub(now));
        self.make_up_report_if_silent(progress, now);

        // Hadoop trusts an attempt that is overdue, so it never replaces one that hangs at 100%,
        // as a command does whose input fitted in its pipe. We expect it to hang as long again.
        let still = self.reported.note(progress, now);
        let by_stall = if still > STALL_GRACE + 2 * typical { still } else { Duration::ZERO };

        by_estimate.max(by_stall).saturating_sub(typical)
    }

    fn make_up_report_if_silent(&mut self, progress: Progress, now: Duration) {
        let value = (self.estimate, progress);
        let scanned = self.scanned.get_or_insert(Since { value, time: now });
        if scanned.note(value, now) > LONGEST_SILENCE {
            scanned.time = now;
            self.report(progress, now);
        }
    }
}
