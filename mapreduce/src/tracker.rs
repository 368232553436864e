//! Keeps an attempt's counters and progress, and passes them to its supervisor.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sprag_job::{Counter, Counters, Phase, Progress, Status};

use crate::error::Result;
use crate::{Attempt, AttemptError};

/// Shared by the attempt's threads.
pub(crate) struct Tracker<'a> {
    pub(crate) attempt: &'a Attempt<'a>,
    status: Mutex<Status>,
}

impl<'a> Tracker<'a> {
    pub(crate) fn new(attempt: &'a Attempt<'a>) -> Self {
        Self { attempt, status: Mutex::default() }
    }

    pub(crate) fn add(&self, counter: Counter, amount: u64) {
        self.status.lock().counters.add(counter, amount.cast_signed());
    }

    pub(crate) fn add_user(&self, group: &str, name: &str, amount: i64) {
        self.status.lock().counters.add_user(group, name, amount);
    }

    /// Says that `done` of a phase is behind. The phases have the shares that Hadoop gives them.
    pub(crate) fn advance(&self, phase: Phase, done: f32) -> Result<()> {
        let (thirds_before, thirds) = match phase {
            Phase::Map => (0.0, 2.0),
            Phase::Sort if !self.attempt.id.task.is_map() => (1.0, 1.0),
            _ => (2.0, 1.0),
        };
        {
            let mut status = self.status.lock();
            let progress = Progress::new((thirds_before + thirds * done) / 3.0);
            status.progress = status.progress.max(progress);
            status.phase = phase;
        }
        self.report()
    }

    /// Says that the attempt is alive, and learns whether it should stop.
    pub(crate) fn report(&self) -> Result<()> {
        self.attempt.supervisor.report(&self.status.lock());
        if self.attempt.supervisor.is_cancelled() { Err(AttemptError::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn finish(&self) -> Result<Counters> {
        self.advance(Phase::Cleanup, 1.0)?;
        Ok(self.status.lock().counters.clone())
    }
}

/// Tells a loop when to report: after every slow step, and now and then among fast ones.
pub(crate) struct Pace {
    steps_left: u32,
    last_report: Instant,
}

impl Pace {
    const INTERVAL: Duration = Duration::from_millis(5);
    /// Reading the clock costs about as much as a fast step.
    const STEPS_BETWEEN_LOOKS: u32 = 64;

    pub(crate) fn new() -> Self {
        Self { steps_left: 0, last_report: Instant::now() }
    }

    #[inline]
    pub(crate) fn is_due(&mut self) -> bool {
        if self.steps_left > 0 {
            self.steps_left -= 1;
            return false;
        }
        let is_due = self.last_report.elapsed() >= Self::INTERVAL;
        if is_due {
            self.last_report = Instant::now();
        } else {
            self.steps_left = Self::STEPS_BETWEEN_LOOKS;
        }
        is_due
    }
}
