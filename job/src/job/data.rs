//! What a job remembers, and the steps that its hooks share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::outputs::Outputs;
use super::tasks::Tasks;
use crate::cloning::clone_by_fields;
use crate::context::{JobOutbox, Tell};
use crate::plan::Plan;
use crate::{
    ByKind, Command, CommitterCommand, Counters, JobState, Outcome, Task, TaskEvent, TaskId,
    TaskKind, TaskRecord, Watch,
};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct JobData {
    pub plan: Arc<Plan>,
    pub tasks: Tasks,
    pub tally: ByKind<Tally>,
    pub outputs: Outputs,
    /// Records from an earlier master, until their tasks take them over.
    pub recovered: BTreeMap<TaskId, TaskRecord>,
    pub is_set_up: bool,
    /// The reduces are done, and the maps that were still running have been told to stop.
    pub maps_dismissed: bool,
    pub history: History,
}

clone_by_fields!(JobData { tasks, tally, outputs, recovered, is_set_up, maps_dismissed, history } shared { plan });

/// What is kept for people to read. It steers nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct History {
    pub start_time: Option<Duration>,
    pub finish_time: Option<Duration>,
    pub is_cleaned_up: bool,
    pub counters: Counters,
    pub diagnostics: Vec<String>,
}

/// How many tasks of one kind the job has heard end. Events out of place can make a count negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tally {
    /// Tasks that succeeded, less those that had to run again.
    pub succeeded: i32,
    /// Tasks that failed.
    pub failed: i32,
    /// Tasks that were killed.
    pub killed: i32,
}

impl Tally {
    /// Tasks that ended in any way.
    pub fn completed(self) -> i32 {
        self.succeeded + self.failed + self.killed
    }
}

impl JobData {
    pub fn new(plan: Plan) -> Self {
        Self {
            plan: Arc::new(plan),
            tasks: Tasks::default(),
            tally: ByKind::default(),
            outputs: Outputs::default(),
            recovered: BTreeMap::new(),
            is_set_up: false,
            maps_dismissed: false,
            history: History::default(),
        }
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.history.diagnostics.push(text.into());
    }

    pub fn count(&mut self, task: TaskId, outcome: Outcome) {
        let tally = &mut self.tally[task.kind];
        match outcome {
            Outcome::Succeeded => tally.succeeded += 1,
            Outcome::Killed => tally.killed += 1,
            Outcome::Failed => {
                tally.failed += 1;
                self.note(format!("Task failed {}", self.plan.job.task_name(task)));
            }
        }
    }

    /// By the job's own count, which lags behind the tasks' states.
    pub fn has_heard_from_all(&self) -> bool {
        let completed = self.tally.map.completed() + self.tally.reduce.completed();
        usize::try_from(completed) == Ok(self.tasks.all().len())
    }

    pub fn reduces_are_done(&self) -> bool {
        u32::try_from(self.tally.reduce.completed()) == Ok(self.plan.rules.reduces)
    }

    /// Whether losing this many tasks of a kind is more than the job may lose.
    pub fn is_too_many(&self, kind: TaskKind, lost: i32) -> bool {
        let allowed_percent = i64::from(self.plan.rules.max_failed_percent[kind]);
        i64::from(lost) * 100 > allowed_percent * self.tasks.of(kind).len() as i64
    }

    /// Commits once every task has ended.
    pub fn go_on(&mut self, out: &mut JobOutbox) -> JobState {
        let rules = &self.plan.rules;
        let maps_are_needless =
            rules.finish_when_reducers_done && rules.reduces > 0 && self.reduces_are_done();
        if maps_are_needless && !self.maps_dismissed {
            self.maps_dismissed = true;
            kill_unfinished(self.tasks.of(TaskKind::Map), out);
        }
        self.commit_if_complete(out)
    }

    pub fn commit_if_complete(&self, out: &mut JobOutbox) -> JobState {
        if !self.has_heard_from_all() {
            return JobState::Running;
        }
        out.command(Command::Committer(CommitterCommand::CommitJob));
        JobState::Committing
    }

    /// Kills the tasks that are left, and waits for them if there are any.
    pub fn give_up(&mut self, out: &mut JobOutbox) -> JobState {
        let ByKind { map, reduce } = self.tally;
        self.note(format!(
            "Job failed as tasks failed. failedMaps:{} failedReduces:{} killedMaps:{} killedReduces: {}",
            map.failed, reduce.failed, map.killed, reduce.killed
        ));
        self.history.finish_time = Some(out.now());
        if self.tasks.are_all_finished() {
            abort(out, Outcome::Failed);
            return JobState::FailAbort;
        }
        kill_unfinished(self.tasks.all(), out);
        out.command(Command::FailWait(Watch::Start));
        JobState::FailWait
    }
}

pub(crate) fn kill_unfinished(tasks: &[Task], out: &mut JobOutbox) {
    for task in tasks.iter().filter(|task| !task.is_finished()) {
        out.tell_task(task.id(), TaskEvent::Kill);
    }
}

pub(crate) fn abort(out: &mut JobOutbox, outcome: Outcome) {
    out.command(Command::Committer(CommitterCommand::AbortJob(outcome)));
}
