//! What the speculator knows of the tasks of one kind, and its choice among them.

use std::time::Duration;

use super::pace::Pace;
use crate::ExternalAttemptState::{Running, Starting, Succeeded};
use crate::settings::{SettingError, Settings, keys};
use crate::{Attempt, AttemptId, JobImpl, Progress, Task, TaskId, TaskKind};

/// No task is judged until this share of its kind has completed, and at least one.
const COMPLETED_PERCENT_NEEDED: i64 = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct WatchedTasks {
    /// By task index.
    watches: Vec<Watch>,
    /// How many attempts wait for a container. `None` until one has asked.
    need: Option<i64>,
    /// The running times of the attempts that succeeded: their sum and their number.
    total_time: Duration,
    samples: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Watch {
    /// Each attempt that has started, by its number.
    paces: Vec<(u32, Pace)>,
    is_sampled: bool,
}

/// How many tasks of one kind may have a second attempt at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Cap {
    minimum: u32,
    /// The bits of two `f64`, which can be compared and hashed.
    share_of_all: u64,
    share_of_running: u64,
}

impl Cap {
    pub fn read(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self {
            minimum: settings.get(&keys::SPECULATIVE_MINIMUM_TASKS)?,
            share_of_all: settings.get(&keys::SPECULATIVE_CAP_TOTAL)?.to_bits(),
            share_of_running: settings.get(&keys::SPECULATIVE_CAP_RUNNING)?.to_bits(),
        })
    }

    fn of(self, all: usize, running: usize) -> usize {
        let share = |bits, tasks| (f64::from_bits(bits) * tasks as f64) as usize;
        (self.minimum as usize)
            .max(share(self.share_of_all, all))
            .max(share(self.share_of_running, running))
    }
}

enum Standing {
    NotRunning,
    /// It has two live attempts.
    Speculating,
    /// It runs, and a new attempt would end this much sooner.
    Saves(Duration),
}

impl WatchedTasks {
    pub fn new(count: usize) -> Self {
        Self { watches: vec![Watch::default(); count], ..Self::default() }
    }

    pub fn add_need(&mut self, change: i32) {
        *self.need.get_or_insert(0) += i64::from(change);
    }

    pub fn start(&mut self, attempt: AttemptId, now: Duration) {
        if let Some(watch) = self.watches.get_mut(attempt.task.index as usize) {
            // Most tasks need one attempt, and a vector would make room for four.
            watch.paces.reserve_exact(1);
            watch.paces.push((attempt.number, Pace::new(now)));
        }
    }

    pub fn update(&mut self, attempt: &Attempt, progress: Progress, now: Duration) {
        let Some(watch) = self.watches.get_mut(attempt.id().task.index as usize) else { return };
        let is_sampled = watch.is_sampled;
        let Some(pace) = watch.pace(attempt) else { return };
        match attempt.external_state() {
            Running => pace.report(progress, now),
            Succeeded if !is_sampled => {
                self.total_time += now.saturating_sub(pace.start);
                self.samples += 1;
                watch.is_sampled = true;
            }
            _ => {}
        }
    }

    /// The task with the most to save; of equals, the first.
    pub fn pick(
        &mut self,
        job: &JobImpl,
        kind: TaskKind,
        cap: Cap,
        now: Duration,
    ) -> Option<TaskId> {
        let tasks = job.tasks(kind);
        let completed = i64::from(job.tally(kind).completed());
        let knows_enough =
            completed >= 1 && completed * 100 >= COMPLETED_PERCENT_NEEDED * tasks.len() as i64;
        // While attempts wait for containers, a second attempt would only hold them up.
        if self.need? > 0 || !knows_enough {
            return None;
        }
        let typical = self.total_time.checked_div(self.samples).unwrap_or_default();

        let (mut running, mut speculating) = (0, 0);
        let (mut best, mut best_saving) = (None, Duration::ZERO);
        for (task, watch) in tasks.iter().zip(&mut self.watches) {
            match watch.standing(task, typical, now) {
                Standing::NotRunning => continue,
                Standing::Speculating => speculating += 1,
                Standing::Saves(saving) if saving > best_saving => {
                    (best, best_saving) = (Some(task.id()), saving);
                }
                Standing::Saves(_) => {}
            }
            running += 1;
        }
        best.filter(|_| speculating < cap.of(tasks.len(), running))
    }
}

impl Watch {
    fn pace(&mut self, attempt: &Attempt) -> Option<&mut Pace> {
        let number = attempt.id().number;
        self.paces.iter_mut().rev().find(|(started, _)| *started == number).map(|(_, pace)| pace)
    }

    fn standing(&mut self, task: &Task, typical: Duration, now: Duration) -> Standing {
        let mut live =
            task.attempts().filter(|it| matches!(it.external_state(), Running | Starting));
        match (live.next(), live.next()) {
            (None, _) => Standing::NotRunning,
            (Some(_), Some(_)) => Standing::Speculating,
            (Some(attempt), None) => {
                let saving =
                    self.pace(attempt).map(|it| it.saving(attempt.progress(), typical, now));
                Standing::Saves(saving.unwrap_or_default())
            }
        }
    }
}
