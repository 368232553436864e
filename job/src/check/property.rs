//! What must hold of a job, whatever happens around it.

use strum::VariantArray;

use super::services::Outside;
use crate::{
    AttemptState, Command, CommitterCommand, Delivery, Entity, JobImpl, JobState, Task, TaskKind,
    TaskState,
};
use sprag_fsm::State;

/// A rule that the checker holds a job to, beyond having no invalid event and finishing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Property {
    OneCommit,
    CommittedTaskStays,
    CountIsRight,
    ResultIsFinal,
    OneFinish,
    OutputIsAborted,
    OutputIsWhole,
    NoContainerLeft,
    UberNeverSpeculates,
    UberRunsOneTask,
    UberRunsMapsFirst,
}

impl Property {
    /// What has happened if it does not hold.
    pub fn breach(self) -> &'static str {
        match self {
            Self::OneCommit => "the job asks twice to be committed",
            Self::CommittedTaskStays => "a task that committed its output leaves SUCCEEDED",
            Self::CountIsRight => "the job's count of completed tasks is wrong",
            Self::ResultIsFinal => "the job leaves a final state",
            Self::OneFinish => "the master is told twice that the job has finished",
            Self::OutputIsAborted => {
                "the job ends without success, and its output has not been aborted"
            }
            Self::OutputIsWhole => "the job succeeds with more output missing than it may lose",
            Self::NoContainerLeft => {
                "the job is over, and an attempt still waits for a container or runs"
            }
            Self::UberNeverSpeculates => "a task of an uber job gets a speculative attempt",
            Self::UberRunsOneTask => "an uber job runs two attempts at once",
            Self::UberRunsMapsFirst => "an uber job starts a map after a reduce",
        }
    }
}

/// Watches a run, and remembers what the properties need of its past.
#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Monitor {
    has_asked_to_commit: bool,
    pub has_finished: bool,
    has_launched_uber_reduce: bool,
    /// The properties that the last step broke, one bit each.
    broken: u16,
}

impl Monitor {
    pub fn holds(&self, property: Property) -> bool {
        self.broken & 1 << property as u16 == 0
    }

    pub fn begin_step(&mut self) {
        self.broken = 0;
    }

    /// Forgets all but the last step's breaches.
    pub fn close(&mut self) {
        *self = Self { has_finished: true, broken: self.broken, ..Self::default() };
    }

    fn require(&mut self, property: Property, holds: bool) {
        self.broken |= u16::from(!holds) << property as u16;
    }

    pub fn see_delivery(&mut self, delivery: Delivery, job: &JobImpl) {
        let has_moved = delivery.to != Some(delivery.from);
        match delivery.target {
            Entity::Job if has_moved => {
                let was_final = JobState::from_name(delivery.from)
                    .is_some_and(|from| job.tables().job().is_final(from));
                self.require(Property::ResultIsFinal, !was_final);
            }
            Entity::Task(task) => {
                let is_undone = has_moved && delivery.from == TaskState::Succeeded.name();
                self.require(
                    Property::CommittedTaskStays,
                    !(is_undone && job.data.plan.output_is_safe(task)),
                );
                let is_speculation = delivery.event == "T_ADD_SPEC_ATTEMPT";
                self.require(Property::UberNeverSpeculates, !(is_speculation && job.is_uber()));
            }
            Entity::Attempt(attempt)
                if job.is_uber() && delivery.event == "TA_CONTAINER_LAUNCHED" =>
            {
                self.require(
                    Property::UberRunsMapsFirst,
                    !(attempt.task.is_map() && self.has_launched_uber_reduce),
                );
                self.require(Property::UberRunsOneTask, count_attempts(job, is_working) <= 1);
                self.has_launched_uber_reduce |= !attempt.task.is_map();
            }
            _ => {}
        }
    }

    pub fn see_command(&mut self, command: Command, job: &JobImpl, outside: &Outside) {
        match command {
            Command::Committer(CommitterCommand::CommitJob) => {
                self.require(Property::OneCommit, !self.has_asked_to_commit);
                self.has_asked_to_commit = true;
            }
            Command::JobFinished => {
                self.require(Property::OneFinish, !self.has_finished);
                self.has_finished = true;
                match job.state() {
                    JobState::Succeeded => {
                        self.require(Property::OutputIsWhole, output_is_whole(job, outside))
                    }
                    // The next master takes over the output.
                    JobState::Reboot => {}
                    _ => self.require(Property::OutputIsAborted, outside.committer.has_aborted),
                }
            }
            _ => {}
        }
    }

    /// Judges what can only be judged when no event is on its way.
    pub fn see_empty_queue(&mut self, job: &JobImpl) {
        if job.state() == JobState::Running {
            let is_right = |kind| {
                let finished = job.tasks(kind).iter().filter(|task| task.is_finished()).count();
                usize::try_from(job.tally(kind).completed()) == Ok(finished)
            };
            self.require(Property::CountIsRight, TaskKind::BOTH.into_iter().all(is_right));
        }
        // A rebooted master leaves its containers to the cluster.
        if self.has_finished && job.state() != JobState::Reboot {
            let is_left = |state| {
                is_working(state)
                    || matches!(state, AttemptState::Unassigned | AttemptState::Assigned)
            };
            self.require(Property::NoContainerLeft, count_attempts(job, is_left) == 0);
        }
    }
}

fn is_working(state: AttemptState) -> bool {
    matches!(state, AttemptState::Running | AttemptState::CommitPending)
}

fn count_attempts(job: &JobImpl, counts: impl Fn(AttemptState) -> bool) -> usize {
    job.data
        .tasks
        .all()
        .iter()
        .flat_map(Task::attempts)
        .filter(|attempt| counts(attempt.state()))
        .count()
}

/// Goes by what the processes wrote and read, not by what the job believes.
fn output_is_whole(job: &JobImpl, outside: &Outside) -> bool {
    TaskKind::BOTH.into_iter().all(|kind| {
        let is_missing = |task: &&Task| {
            let known = &outside.view[task.id()];
            if job.data.plan.output_is_safe(task.id()) {
                !known.is_committed
            } else {
                known.was_skipped
            }
        };
        !job.data.is_too_many(kind, job.tasks(kind).iter().filter(is_missing).count() as i32)
    })
}
