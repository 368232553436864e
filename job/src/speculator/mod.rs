//! Finds stragglers: Hadoop's `DefaultSpeculator` and `LegacyTaskRuntimeEstimator`.
//!
//! The [`Speculator`] has no thread and no clock. Its owner passes on the job's
//! [`SpeculatorCommand`]s, calls [`scan`](Speculator::scan) from time to time, and sends
//! `T_ADD_SPEC_ATTEMPT` to each task that the scan names.
//!
//! ```
//! use std::time::Duration;
//! use sprag_job::{JobId, JobImpl, Tables, settings::Settings, speculator::Speculator};
//!
//! let settings = Settings::default();
//! let mut speculator = Speculator::new(&settings)?;
//! let job = JobImpl::new(JobId::default(), settings, Tables::repaired());
//! speculator.job_created(&job);
//!
//! let scan = speculator.scan(&job, Duration::from_secs(5));
//! assert_eq!(scan.tasks, []); // nothing runs yet
//! assert_eq!(scan.next_in, Duration::from_secs(1));
//! # Ok::<(), sprag_job::settings::SettingError>(())
//! ```

mod pace;
mod tasks;

use std::time::Duration;

use crate::settings::{SettingError, Settings, keys};
use crate::{ByKind, JobImpl, SpeculatorCommand, TaskId, TaskKind};
use tasks::{Cap, WatchedTasks};

/// An interval of 0 would scan without end on a clock that stands still.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);

/// Estimates when each running attempt will end, and picks tasks that deserve a second one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Speculator {
    tasks: ByKind<WatchedTasks>,
    cap: Cap,
    retry_after_none: Duration,
    retry_after_some: Duration,
}

/// The result of a [scan](Speculator::scan).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scan {
    /// The tasks to give a second attempt: at most one map, and then at most one reduce.
    pub tasks: Vec<TaskId>,
    /// How long to wait before the next scan.
    pub next_in: Duration,
}

impl Speculator {
    /// Reads the keys under `mapreduce.job.speculative`.
    pub fn new(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self {
            tasks: ByKind::default(),
            cap: Cap::read(settings)?,
            retry_after_none: settings.get(&keys::RETRY_AFTER_NO_SPECULATE)?,
            retry_after_some: settings.get(&keys::RETRY_AFTER_SPECULATE)?,
        })
    }

    /// Hadoop's `JOB_CREATE`: starts to watch the tasks of a job that has been initialised.
    pub fn job_created(&mut self, job: &JobImpl) {
        for kind in TaskKind::BOTH {
            self.tasks[kind] = WatchedTasks::new(job.tasks(kind).len());
        }
    }

    /// Takes in what the job sent at `now`.
    pub fn observe(&mut self, command: SpeculatorCommand, job: &JobImpl, now: Duration) {
        match command {
            SpeculatorCommand::NeedUpdate(task, change) => self.tasks[task.kind].add_need(change),
            SpeculatorCommand::AttemptStart(id) => self.tasks[id.task.kind].start(id, now),
            SpeculatorCommand::StatusUpdate(id, progress) => {
                if let Some(attempt) = job.attempt(id) {
                    self.tasks[id.task.kind].update(attempt, progress, now);
                }
            }
        }
    }

    /// Picks, of each kind, the task that a new attempt would bring forward the most.
    /// It looks at each task once.
    pub fn scan(&mut self, job: &JobImpl, now: Duration) -> Scan {
        let pick = |kind| self.tasks[kind].pick(job, kind, self.cap, now);
        let tasks: Vec<TaskId> = TaskKind::BOTH.into_iter().filter_map(pick).collect();
        let interval = if tasks.is_empty() { self.retry_after_none } else { self.retry_after_some };
        Scan { tasks, next_in: interval.max(SHORTEST_INTERVAL) }
    }
}
