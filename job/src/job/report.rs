//! What can be read from a job.

use std::time::Duration;

use crate::settings::Settings;
use crate::uber::UberDecision;
use crate::{
    Attempt, AttemptId, Completion, Counters, ExternalJobState, JobId, JobImpl, JobState, Tables,
    Tally, Task, TaskId, TaskKind,
};

/// The share of a job's progress that is setting up, and the share that is cleaning up.
const CHORE_WEIGHT: f32 = 0.05;
const TASKS_WEIGHT: f32 = 0.9;

impl JobImpl {
    /// Its name.
    pub fn id(&self) -> JobId {
        self.data.plan.job
    }

    /// Its state in the table, unless one was [forced](Self::forced).
    pub fn state(&self) -> JobState {
        self.forced_state.unwrap_or(self.state)
    }

    /// Its state as clients see it. A result stays hidden, behind the last state that was not one,
    /// until the master has [unregistered](Self::mark_unregistered).
    pub fn external_state(&self) -> ExternalJobState {
        let state = self.unveiled_state();
        self.stand_in.filter(|_| state.is_final()).unwrap_or(state)
    }

    pub(super) fn unveiled_state(&self) -> ExternalJobState {
        let plan = &self.data.plan;
        self.state().external(plan.earlier_masters + 1 >= plan.rules.max_masters)
    }

    /// The tables that it runs.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// Its own copy of the settings, with an uber job's overrides.
    pub fn settings(&self) -> &Settings {
        &self.data.plan.settings
    }

    /// The uber decision, once the job is initialised.
    pub fn uber(&self) -> Option<&UberDecision> {
        self.data.plan.uber.as_ref()
    }

    /// Whether its tasks run one after another in the master's process.
    pub fn is_uber(&self) -> bool {
        self.data.plan.is_uber()
    }

    /// Its maps or its reduces, by index.
    pub fn tasks(&self, kind: TaskKind) -> &[Task] {
        self.data.tasks.of(kind)
    }

    /// One of its tasks.
    pub fn task(&self, id: TaskId) -> Option<&Task> {
        self.data.tasks.get(id)
    }

    /// An attempt of one of its tasks.
    pub fn attempt(&self, id: AttemptId) -> Option<&Attempt> {
        self.data.tasks.attempt(id)
    }

    /// How many tasks of a kind it has heard end.
    pub fn tally(&self, kind: TaskKind) -> Tally {
        self.data.tally[kind]
    }

    /// Whether this attempt has its task's permission to commit.
    pub(crate) fn can_commit(&self, attempt: AttemptId) -> bool {
        self.task(attempt.task).is_some_and(|task| task.data.committing == Some(attempt))
    }

    /// The attempts that have ended, in the order that the job heard of them. Entries are never
    /// removed, but a success turns obsolete when there is newer word of its task.
    pub fn completions(&self) -> &[Completion] {
        self.data.outputs.completions()
    }

    /// How much of the job is done, from 0 to 1. This takes constant time.
    pub fn progress(&self) -> f32 {
        if self.state() == JobState::Succeeded {
            return 1.0;
        }
        let kinds = TaskKind::BOTH.into_iter().filter(|&kind| !self.tasks(kind).is_empty());
        let weight = TASKS_WEIGHT / kinds.clone().count() as f32;
        let chores = u8::from(self.data.is_set_up) + u8::from(self.data.history.is_cleaned_up);
        let chores = CHORE_WEIGHT * f32::from(chores);
        kinds.fold(chores, |sum, kind| sum + weight * self.progress_of(kind))
    }

    /// The mean progress of its maps or its reduces, or 0 if it has none.
    pub fn progress_of(&self, kind: TaskKind) -> f32 {
        self.data.tasks.progress(kind)
    }

    /// Its own counters, plus those of each task's [best attempt](Task::best_attempt).
    pub fn counters(&self) -> Counters {
        let mut counters = self.data.history.counters.clone();
        for attempt in self.data.tasks.all().iter().filter_map(Task::best_attempt) {
            counters.merge(attempt.counters());
        }
        counters
    }

    /// What went wrong, oldest first. Each attempt keeps its own.
    pub fn diagnostics(&self) -> &[String] {
        &self.data.history.diagnostics
    }

    /// When it was started, by this master or the first.
    pub fn start_time(&self) -> Option<Duration> {
        self.data.history.start_time
    }

    /// When its result was settled.
    pub fn finish_time(&self) -> Option<Duration> {
        self.data.history.finish_time
    }
}
