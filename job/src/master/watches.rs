//! The master's timers.

use std::time::Duration;

use super::message::{Own, OwnEvent};
use super::{MasterEvent, Out};
use crate::settings::{SettingError, Settings, keys};
use crate::{AttemptId, Watch};

/// The keys of the master's timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Timer {
    /// Runs for `mapreduce.task.timeout` from an attempt's launch or last report.
    Silence(AttemptId),
    /// Runs for `mapreduce.task.exit.timeout` from an attempt's last word.
    Finishing(AttemptId),
    /// Runs while a failed job waits for its tasks to die.
    FailWait,
    /// Runs until the speculator's next look for slow tasks.
    Speculation,
}

#[derive(Clone, Debug)]
pub(super) struct Watches {
    pub(super) task_timeout: Duration,
    pub(super) exit_timeout: Duration,
    pub(super) fail_wait_timeout: Duration,
    /// A timer can expire between any two events. It waits here until the machines are at rest,
    /// and can still be cancelled meanwhile.
    expired: Vec<Timer>,
}

impl Watches {
    pub(super) fn new(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self {
            task_timeout: settings.get(&keys::TASK_TIMEOUT)?,
            exit_timeout: settings.get(&keys::TASK_EXIT_TIMEOUT)?,
            fail_wait_timeout: settings.get(&keys::FAIL_WAIT_TIMEOUT)?,
            expired: Vec::new(),
        })
    }

    pub(super) fn set(&mut self, watch: Watch, timer: Timer, after: Duration, out: &mut Out) {
        match watch {
            Watch::Start => self.start(timer, after, out),
            Watch::Cancel => self.cancel(timer, out),
        }
    }

    pub(super) fn start(&mut self, timer: Timer, after: Duration, out: &mut Out) {
        self.expired.retain(|&expired| expired != timer);
        out.start_timer(timer, after, MasterEvent::Own(OwnEvent(Own::Expired(timer))));
    }

    pub(super) fn cancel(&mut self, timer: Timer, out: &mut Out) {
        self.expired.retain(|&expired| expired != timer);
        out.cancel_timer(timer);
    }

    pub(super) fn note_expiry(&mut self, timer: Timer) {
        self.expired.push(timer);
    }

    pub(super) fn take_expired(&mut self) -> Option<Timer> {
        self.expired.pop()
    }
}
